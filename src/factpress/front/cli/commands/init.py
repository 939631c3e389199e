"""`factpress init`: start a project, or adopt the LaTeX in a folder."""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from factpress.base.settings import SETTINGS_FILE, load_project
from factpress.checks.baseline.verdict import in_words
from factpress.front.cli.printing import Console, counted, print_lines
from factpress.front.init import Started, initialise
from factpress.front.init.scaffold import Scaffold, document_setting

_MOST_LISTED = 8  # of the files that are left out

_AFTER_STARTER = """\
  2. Read scripts/growth.py beside paper/main.tex, to see where each number comes from.
  3. Change a height in data/seedlings.csv, and build again."""

_AFTER_ADOPTION = """\
  2. Return a result from scripts/results.py:

         from factpress import analysis

         @analysis
         def study():
             return {{"n": ...}}

  3. Print it with \\{val}{{study.n}}, or run `factpress check --fix` to convert what you typed.
  4. For the compile button and Overleaf, add \\usepackage{{factpress}} to the preamble."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=".", metavar="FOLDER", help="by default, here")
    parser.add_argument("--ci", action="store_true", help="also write a GitHub workflow")


def run(arguments: Namespace) -> int:
    scaffold = Scaffold(Path(arguments.folder).resolve())
    started = None if scaffold.is_project() else initialise(scaffold, Console(to_stderr=True))
    scaffold.add_missing(project := load_project(scaffold.root))
    if arguments.ci:
        scaffold.add_workflow(project)
    if started:
        _describe(started, scaffold, arguments.folder)
    else:
        added = ", ".join(scaffold.written)
        outcome = f"Added {added}." if added else "Nothing is missing."
        print_lines([f"This is a project already. {outcome}", *scaffold.notes])
    return 0


def _describe(started: Started, scaffold: Scaffold, folder: str) -> None:
    found = started.found
    if started.allowed is None:
        lines, steps = ["Started a talk and a paper, on synthetic data:"], _AFTER_STARTER
    else:
        lines = [f"Adopted {counted(len(found.documents), 'document')}:"]
        steps = _AFTER_ADOPTION.format(val=found.renamed.get("val", "val"))
    for name, setup in found.documents.items():
        engine = f", with {setup.engine}" if setup.engine != "pdflatex" else ""
        search = f", searching {', '.join(setup.search)}" if setup.search else ""
        lines.append(f"  {setup.main} -> build/{name}.pdf{engine}{search}")
    if started.allowed is not None:
        lines += _left_out(started)
        lines.append(f"Wrote {', '.join(scaffold.written)}. Nothing else of yours has changed.")
        if allowed := in_words(started.allowed):
            lines.append(f"The baseline allows today's {allowed}. Any new one will fail the build.")
        lines += _to_do(started)
    enter = "" if scaffold.root == Path.cwd() else f"cd {shlex.quote(folder)} && "
    print_lines([*lines, *scaffold.notes, f"\nNext:\n  1. Build: {enter}factpress\n{steps}"])


def _left_out(started: Started) -> Iterator[str]:
    if aside := started.found.set_aside:
        yield f"Left out; to build one, add it under [tool.factpress.documents] in {SETTINGS_FILE}:"
        by_kind: dict[str, list[str]] = {}
        for file, what in aside.items():
            by_kind.setdefault(what, []).append(file)
        for what, files in by_kind.items():
            more = f" and {len(files) - _MOST_LISTED} more" if files[_MOST_LISTED:] else ""
            yield f"  {', '.join(files[:_MOST_LISTED])}{more} ({what})"
    for file, names in started.found.ignored.items():
        ignored = f" Ignored in it: {', '.join(names)}." if names else ""
        yield f"{file} was read for the engine and search folders, and is never run.{ignored}"


def _to_do(started: Started) -> Iterator[str]:
    for name, setup in started.found.documents.items():
        if setup.shell_reason:
            yield (
                f"{setup.main} asks for shell escape ({setup.shell_reason}), which lets it run any "
                f"program.\nIf you trust it, make its line in {SETTINGS_FILE}:"
            )
            yield f"  {document_setting(name, setup, shell_escape=True)}"
        if name in started.unbuilt:
            yield f"{setup.main} made no PDF, so the faults of its pages are not in the baseline:"
            for obstacle in started.unbuilt[name][:2]:
                yield "  " + str(obstacle).replace("\n", "\n  ")
            yield "  Mend that, then run `factpress check --baseline`."
            if not setup.default:
                yield f"  It is built only by `factpress {name}` while it has `default = false`."
