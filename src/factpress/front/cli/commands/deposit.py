"""`factpress deposit`: a release, in a Zenodo draft."""

import json
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from factpress.base.settings import load_project
from factpress.front.cli.commands.release import print_files
from factpress.front.cli.printing import Console
from factpress.share.release.assemble import make_release
from factpress.share.zenodo import NEW, Zenodo, deposit


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--live", action="store_true", help="use zenodo.org, not its sandbox")
    parser.add_argument("--publish", action="store_true", help="publish; it cannot be undone")
    parser.add_argument("--draft", type=_draft, metavar="ID", help=f"the draft to use, or '{NEW}'")
    parser.add_argument("--dry-run", action="store_true", help="show what would be sent")


def _draft(text: str) -> str:
    if not re.fullmatch(r"[\w-]+", text):
        raise ArgumentTypeError("give the number at the end of the draft's address")
    return text


def run(arguments: Namespace) -> int:
    project, console = load_project(), Console(to_stderr=True)
    zenodo = Zenodo(live=arguments.live, report=console.say)
    if arguments.dry_run:
        release = make_release(project, None, console)
        print(f"Would send to {zenodo.host}, made again with the DOI that it reserves:")
        print_files(release)
        print(json.dumps(release.metadata, indent=1, ensure_ascii=False))
        print("A draft keeps its own access, and each field of which CITATION.cff does not speak.")
        return 0
    done = deposit(project, zenodo, console, wanted=arguments.draft, publish=arguments.publish)
    if done.published:
        print(f"Published as doi:{done.doi}, at {done.page}")
    else:
        print(f"The draft holds the release, with doi:{done.doi}. Look it over at {done.page}")
        print(f"To publish it: factpress deposit{' --live' if arguments.live else ''} --publish")
    return 0
