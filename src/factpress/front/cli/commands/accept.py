"""`factpress accept`"""

import argparse

from factpress.base.diagnostics import failure
from factpress.base.lock import build_lock
from factpress.base.settings import load_project
from factpress.data.fetch import Fetcher
from factpress.front.cli.printing import Console, counted
from factpress.results.accepting import accept
from factpress.results.discover import discover
from factpress.results.store import Store, listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", help="a slow analysis, step or sweep, such as step:train")
    parser.add_argument("--reason", required=True, help="why its results would be the same")


def run(arguments: argparse.Namespace) -> int:
    if not (reason := " ".join(arguments.reason.split())):
        raise failure(None, None, "the reason is empty", "say why the results would be the same")
    project, console = load_project(), Console()
    with build_lock(project, console.waiting):
        store = Store(project, discover(project), Fetcher(project, offline=True))
        records = accept(store, arguments.task, reason)
    if not records:
        message = f"there is nothing to accept: no record of {arguments.task} is out of date"
        raise failure(None, None, message, "`factpress --dry-run` says what would run")
    changed = sorted({name for record in records for name in record.accepted[-1]["changed"]})
    what = f"the change to {listed(changed)}" if changed else "the files as they are"
    console.say(f"Accepted {what}, in {counted(len(records), 'record')}. Build, then commit.")
    return 0
