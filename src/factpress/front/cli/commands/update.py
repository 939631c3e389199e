"""`factpress update`: collect, rebuild, and show what moved."""

import argparse
import os
import sys
import time
from dataclasses import replace

from factpress.base.diagnostics import Failure, failure
from factpress.base.lock import build_lock
from factpress.base.settings import load_project
from factpress.front.cli.differences import print_difference
from factpress.front.cli.printing import Console, print_diagnostics
from factpress.pipeline.runner import require_results, run_tasks
from factpress.pipeline.update.pinning import undo
from factpress.pipeline.update.refresh import refresh
from factpress.share.button.refresh import ButtonBuild
from factpress.trace.diff import compare

PROGRESS_EVERY = 5  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("name", nargs="?", metavar="NAME", help="a collector (default: all of them)")
    what.add_argument("--undo", action="store_true", help="go back to before the last update")
    parser.add_argument("--force", action="store_true", help="accept empty or shrunken data")


class _Console(Console):
    _last_progress = 0.0

    def progress(self, line: str) -> None:
        if time.monotonic() - self._last_progress > PROGRESS_EVERY:
            self._last_progress = time.monotonic()
            self.say(f"   {line}")


def run(arguments: argparse.Namespace) -> int:
    project, console = load_project(), _Console()
    os.chdir(project.root)
    if arguments.undo:
        undo(project)
        console.say("The pins, results and figures are as they were before the last update.")
        return 0 if run_tasks(ButtonBuild(project, console)) else 1
    name, force = arguments.name, arguments.force
    try:
        pinned = refresh(project, name, force=force, progress=console.progress, notice=console.say)
    except KeyboardInterrupt:
        print("Stopped. The next update goes on from here.", file=sys.stderr)
        raise
    for path in pinned:
        console.say(f"Pinned {path}")
    if not pinned:
        console.say("The fresh data is what was pinned already.")
    with build_lock(project, console.waiting):
        built = run_tasks(build := ButtonBuild(project, console))
        try:
            require_results(build, built)
            print_difference(compare(project), "text")
        except Failure as error:  # as without git: the update itself has still worked
            print_diagnostics(replace(found, warning=True) for found in error.diagnostics)
    if pinned and not built:
        message = "The fresh data is pinned, but the build fails, so the last good PDFs stay."
        hint = "mend what is named above, or run: factpress update --undo"
        raise failure(None, None, message, hint)
    return 0 if built else 1
