"""`factpress --dry-run`"""

import argparse

from factpress.base.settings import load_project
from factpress.front.cli.printing import counted, print_lines
from factpress.front.cli.progress import duration
from factpress.pipeline.planning import plan
from factpress.pipeline.tasks import Build


def print_plan(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="factpress")
    parser.add_argument("--dry-run", action="store_true")
    parser.add_argument("-n")
    parser.add_argument("tasks", nargs="*")
    planned = list(plan(Build(load_project()), parser.parse_intermixed_args(arguments).tasks))
    for one in planned:
        last = f"; {duration(one.seconds)} last time" if one.seconds else ""
        print_lines([f"{'.' if one.is_certain else '?'}  {one.task}  ({one.reason}{last})"])
    certain = [one.seconds for one in planned if one.is_certain]
    summary = f"{counted(len(certain), 'task')} would run"
    if timed := list(filter(None, certain)):
        summary += f"; {len(timed):,} of them took {duration(sum(timed))} in all last time"
    print_lines([f"{summary}." if planned else "Everything is up to date."])
    return 0
