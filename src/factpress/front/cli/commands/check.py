"""factpress check"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from factpress.base.diagnostics import CODES, failure, has_errors, hint_among, in_order
from factpress.base.settings import Project, find_project, load_project
from factpress.checks.baseline import BASELINE_FILE
from factpress.checks.baseline.verdict import in_words
from factpress.checks.source.typed.advice import Offer
from factpress.front.cli.printing import Console, counted, print_diagnostics, print_lines
from factpress.pipeline.adopting import obstacles, renew_baseline, survey_build
from factpress.pipeline.checking import Checker
from factpress.pipeline.converting import Conversion
from factpress.pipeline.runner import current_facts, refresh_results


def add_arguments(parser: ArgumentParser) -> None:
    about = "by default, every document; after --baseline, also the codes to renew"
    parser.add_argument("files", nargs="*", metavar="FILE", help=about)
    action = parser.add_mutually_exclusive_group()
    about = f"record what is wrong today in {BASELINE_FILE}, so that only new faults fail"
    action.add_argument("--baseline", action="store_true", help=about)
    about = "write \\val for the typed numbers that are beyond doubt; on a terminal, offer more"
    action.add_argument("--fix", action="store_true", help=about)
    about = "with --fix, show each replacement and make none"
    parser.add_argument("--dry-run", action="store_true", help=about)


def run(arguments: Namespace) -> int:
    if arguments.dry_run and not arguments.fix:
        raise failure(None, None, "--dry-run goes with --fix")
    codes = _codes_among(arguments.files) if arguments.baseline else []
    paths = [Path(file).absolute() for file in arguments.files if file not in codes]
    find = load_project if arguments.fix or not paths else find_project
    found = find(paths[0].parent if paths else None)
    project = found or Project(Path.cwd())
    files = [project.relative(path.parent.resolve() / path.name) for path in paths]
    console = Console(to_stderr=True)
    if arguments.baseline:
        return _record(project, files, codes or CODES, console)
    checker = Checker(project, current_facts(found, console, refresh=True), files)
    if arguments.fix:
        return _fix(Conversion(checker), console, dry_run=arguments.dry_run)
    diagnostics = checker.diagnostics()
    print_diagnostics(diagnostics)
    errors = sum(not diagnostic.warning for diagnostic in diagnostics)
    print(f"{counted(errors, 'mistake')} in {counted(len(checker.files), 'file')} checked.")
    return int(has_errors(diagnostics))


def _codes_among(words: list[str]) -> list[str]:
    for word in words:
        if word not in CODES and not Path(word).suffix and not Path(word).exists():
            raise failure(word, None, "no such file or code", hint_among(word, CODES, "codes"))
    return [word for word in words if word in CODES]


def _record(project: Project, files: list[str], codes: Sequence[str], console: Console) -> int:
    needs_tex = set(codes) != {"typed-number"}
    if needs_tex and not files:
        refresh_results(project, console, ["analysis", "figure"])
    facts = current_facts(project if project.documents else None, console, refresh=False)
    documents = Checker(project, facts, files).documents if needs_tex else []
    builds = [survey_build(project, one.document, facts, console) for one in documents]
    # Read again, since compiling shows the files that macros load.
    checker = Checker(project, facts, files)
    counts = renew_baseline(checker, builds, codes)
    recorded = f"Recorded {in_words(counts) or 'no faults'} in {BASELINE_FILE}."
    print(f"{recorded} Commit it; only new ones will fail.", flush=True)
    stale = (found for adviser in checker.advisers() for found in adviser.findings([]))
    print_diagnostics(in_order([*stale, *(found for b in builds for found in obstacles(b))]))
    for built in builds:
        if not built.compiled:
            print(f"'{built.name}' made no PDF, so its pages were not checked. Mend it and repeat.")
    return 0


def _fix(conversion: Conversion, console: Console, *, dry_run: bool) -> int:
    offers = conversion.offers()
    accepted, doubtful = [x for x in offers if x.is_sure], [x for x in offers if not x.is_sure]
    print_lines(line for offer in accepted for line in _described(offer))
    if not dry_run and sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        accepted += _confirmed(doubtful)
    elif doubtful:
        print(f"Only a terminal is offered {len(doubtful)} more, which could match by chance.")
    if not dry_run:
        conversion.apply(accepted, console)
    verb = "would add" if dry_run else "added"
    print_lines(f"{found.file}: {verb} {found.message}" for found in conversion.packages(accepted))
    print_diagnostics(left := conversion.left(accepted))
    numbers = sum(len(offer.numbers) for offer in accepted)
    done = f"{'Would replace' if dry_run else 'Replaced'} {counted(numbers, 'typed number')}"
    if others := sum(not offer.numbers for offer in accepted):
        done += f" and {counted(others, 'other mistake')}"
    print(f"{done}; {counted(len(left), 'line')} left for you to judge.")
    return 0


def _confirmed(offers: list[Offer]) -> Iterator[Offer]:
    """A match can be chance, so the answer is no unless the author says yes."""
    for offer in offers:
        print_lines(_described(offer))
        try:
            answer = input("Replace it? [y]es, [N]o, [q]uit: ").strip().lower()
        except EOFError:
            return
        if answer in ("q", "quit"):
            return
        if answer in ("y", "yes"):
            yield offer


def _described(offer: Offer) -> list[str]:
    edits = (f"{edit.file}:{edit.line}: {edit.message}" for edit in offer.edits)
    return [*edits, *(f"    {reason}" for reason in offer.reasons)]
