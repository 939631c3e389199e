"""`factpress init`: start a project, or adopt the LaTeX in a folder."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from factpress.base.diagnostics import failure
from factpress.front.cli.printing import Console, print_lines
from factpress.front.init import adopt, start
from factpress.front.init.scaffold import Scaffold
from factpress.front.init.survey import latex_files, survey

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
    root = Path(arguments.folder).resolve()
    if root.exists() and not root.is_dir():
        raise failure(str(root), None, "it is a file, not a folder")
    scaffold = Scaffold(root, with_workflow=arguments.ci)
    if scaffold.is_project():
        scaffold.add_missing()
        added = (
            f"Added {', '.join(scaffold.written)}." if scaffold.written else "Nothing is missing."
        )
        print_lines([f"This is a project already. {added}", *scaffold.notes])
        return 0
    if files := latex_files(root):
        found = survey(root, files)
        report = adopt(scaffold, found, Console(to_stderr=True))
        steps = _AFTER_ADOPTION.format(val=found.commands["val"])
    else:
        report, steps = start(scaffold), _AFTER_STARTER
    enter = "" if root == Path.cwd() else f"cd {shlex.quote(arguments.folder)} && "
    print_lines([*report, *scaffold.notes, f"\nNext:\n  1. Build: {enter}factpress\n{steps}"])
    return 0
