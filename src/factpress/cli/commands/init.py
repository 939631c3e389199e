"""factpress init"""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from factpress.cli.printing import counted
from factpress.diagnostics import failure
from factpress.settings import load_project
from factpress.starter import initialise

_AFTER_STARTER = """\
  2. Read scripts/growth.py beside paper/main.tex, to see where each number comes from.
  3. Change a height in data/seedlings.csv, and build again."""

_AFTER_ADOPTION = """\
  2. Return a result from scripts/results.py:

         from factpress import analysis

         @analysis
         def study():
             return {{"n": ...}}

  3. Print it with \\{val}{{study.n}}, or run `factpress check --fix` to convert what you typed."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=".", metavar="FOLDER", help="by default, here")


def run(arguments: Namespace) -> int:
    root = Path(arguments.folder).resolve()
    try:
        started = initialise(root)
    except OSError as error:
        raise failure(error.filename, None, error.strerror or str(error)) from None
    if started.typed_numbers is None:
        print("Started a talk and a paper, on synthetic data:")
    else:
        print(f"Adopted {counted(len(started.documents), 'document')}:")
    for name, main in started.documents.items():
        print(f"  {main} -> build/{name}.pdf")
    steps = _AFTER_STARTER
    if started.typed_numbers is not None:
        print(f"Wrote {', '.join(started.written)}. Nothing else has changed.")
        typed = counted(started.typed_numbers, "typed number")
        print(f"The baseline allows today's {typed}. Any new one will fail the build.")
        steps = _AFTER_ADOPTION.format(val=load_project(root).commands["val"])
    for note in started.notes:
        print(note)
    enter = "" if root == Path.cwd() else f"cd {shlex.quote(arguments.folder)} && "
    print(f"\nNext:\n  1. Build: {enter}factpress\n{steps}")
    return 0
