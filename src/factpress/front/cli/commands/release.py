"""`factpress release`: the PDFs, the archive and the plain LaTeX of a commit."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Mapping

from factpress.base.diagnostics import refuse
from factpress.base.settings import Project, load_project
from factpress.front.cli.printing import Console, counted, tasks_in_words
from factpress.share.release.assemble import Release, make_anonymous, make_release
from factpress.share.release.checkout import copy_of
from factpress.share.release.citation import bare_doi


def add_arguments(parser: ArgumentParser) -> None:
    one = parser.add_mutually_exclusive_group()
    one.add_argument("--doi", help="for the documents and the archived CITATION.cff to carry")
    one.add_argument(
        "--dry-run", action="store_true", help="list what would leave and what would stay, and why"
    )
    one.add_argument(
        "--anonymous",
        nargs="*",
        metavar="DOCUMENT",
        help="write a double-blind submission in build/anonymous/",
    )


def run(arguments: Namespace) -> int:
    project, console = load_project(), Console(to_stderr=True)
    if arguments.dry_run:
        return _dry_run(project, console)
    if arguments.anonymous is not None:
        files = make_anonymous(project, arguments.anonymous, console)
        print("Wrote an anonymous submission in build/anonymous/:", *files, sep="\n  ")
        return 0
    doi = None if arguments.doi is None else bare_doi(arguments.doi)
    release = make_release(project, doi, console)
    print(f"Released commit {release.commit[:12]} in build/release/:")
    print_files(release)
    if taken := release.selection.not_run:
        print(f"Taken from their records, and not computed again: {tasks_in_words(taken)}.")
    if withheld := release.selection.withheld:
        print(f"Withheld, and named by checksum: {', '.join(withheld)}.")
    if staying := release.selection.staying:
        left_out = counted(len(staying), "tracked file")
        print(f"Left out of the archive: {left_out}. `factpress release --dry-run` says why.")
    return 0


def print_files(release: Release) -> None:
    for name, path in release.files.items():
        print(f"  {name:28} {counted(path.stat().st_size, 'byte'):>18}")


def _dry_run(project: Project, console: Console) -> int:
    with copy_of(project, console) as copy:
        selection = copy.select()
        keys = copy.private_keys(selection.door).items()
    _print_by_reason("Files that would leave", selection.leaving)
    _print_by_reason("Private results that would leave", {k: v.why for k, v in keys if v})
    _print_by_reason("Data that would stay, and be named by checksum", selection.withheld)
    _print_by_reason("Tracked files that would stay", selection.staying)
    _print_by_reason("Private results that would stay", {k: v.why for k, v in keys if not v})
    print("Nothing was released.", flush=True)
    refuse(selection.refusals)
    return 0


def _print_by_reason(heading: str, reasons: Mapping[str, str]) -> None:
    groups = defaultdict(list)
    for name, why in reasons.items():
        groups[why].append(name)
    if groups:
        print(f"{heading}:")
    for why, names in groups.items():
        print(f"  Because {why}:", *names, sep="\n    ")
