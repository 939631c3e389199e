"""`factpress audit`: build, then write the audit page and the tinted PDFs."""

import argparse
import os

from factpress.base.lock import build_lock
from factpress.base.settings import load_project
from factpress.front.cli.printing import Console
from factpress.pipeline.runner import built_documents
from factpress.share.button.refresh import ButtonBuild
from factpress.trace.audit import write_audit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    which = "default: those that `factpress` builds"
    parser.add_argument("documents", nargs="*", metavar="DOCUMENT", help=which)


def run(arguments: argparse.Namespace) -> int:
    project, console = load_project(), Console(to_stderr=True)
    os.chdir(project.root)
    names = list(dict.fromkeys(arguments.documents))
    refusal = "only a build that passes can be audited"
    hint = "`factpress why` and `factpress diff` work meanwhile"
    with build_lock(project, console.waiting):
        documents = built_documents(ButtonBuild(project, console), refusal, hint, names)
        console.started("audit")
        files, warnings = write_audit(project, documents)
        console.found(warnings)
    for file in files:
        print(project.relative(file))
    return 0
