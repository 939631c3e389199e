"""`factpress why`: a key's or a printed number's way from data to page."""

import argparse

from factpress.base.settings import load_project
from factpress.front.cli.printing import print_lines
from factpress.trace.why import why


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = "a key such as trial.cured, a printed number, a figure, a step's file, or FILE:LINE"
    parser.add_argument("key", metavar="KEY", help=what)


def run(arguments: argparse.Namespace) -> int:
    print_lines(["\n\n".join(map("\n".join, why(load_project(), arguments.key)))])
    return 0
