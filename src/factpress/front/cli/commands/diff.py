"""`factpress diff`: refresh the results, and show what differs from a git revision."""

import argparse
import os
import sys

from factpress.base.diagnostics import Failure, has_errors
from factpress.base.git import Repository
from factpress.base.lock import build_lock
from factpress.base.settings import Project, load_project
from factpress.front.cli.differences import FORMATS, print_difference
from factpress.front.cli.printing import Console
from factpress.pipeline.documents import default_documents
from factpress.pipeline.runner import require_results, run_tasks
from factpress.share.button.refresh import ButtonBuild
from factpress.trace.diff import compare
from factpress.trace.evidence import Evidence
from factpress.trace.marked import write_marked
from factpress.trace.marked.latexdiff import require_latexdiff


def add_arguments(parser: argparse.ArgumentParser) -> None:
    revision = "a commit, branch or tag (default: HEAD)"
    parser.add_argument("revision", nargs="?", default="HEAD", metavar="REV", help=revision)
    parser.add_argument("--format", choices=FORMATS, default="text", help="default: text")
    parser.add_argument("--frozen", action="store_true", help="run no analysis or step")
    marked = "also write build/diff/DOCUMENT.pdf, with changed words and numbers marked"
    parser.add_argument("--pdf", action="store_true", help=marked)


def run(arguments: argparse.Namespace) -> int:
    project, console = load_project(), Console(to_stderr=True)
    os.chdir(project.root)
    commit = Repository(project.root).require(arguments.revision)  # before a build that may be long
    if arguments.pdf:
        require_latexdiff()
    with build_lock(project, console.waiting):
        build = ButtonBuild(project, console, frozen=arguments.frozen)
        require_results(build, run_tasks(build))
        print_difference(compare(project, arguments.revision), arguments.format)
        return _write_pdfs(project, commit, console) if arguments.pdf else 0


def _write_pdfs(project: Project, commit: str, console: Console) -> int:
    """One document that cannot be marked does not stop the others."""
    today, code = Evidence(project), 0
    for document in (one for one in default_documents(project) if not one.is_markdown):
        console.started(f"diff:{document.name}")
        try:
            pdf, findings = write_marked(today, document, commit)
            print(project.relative(pdf), file=sys.stderr)
        except Failure as failed:
            findings = list(failed.diagnostics)
        console.found(findings)
        code = 1 if has_errors(findings) else code
    return code
