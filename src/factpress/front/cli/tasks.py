"""Run doit's commands and tasks, with or without a dodo.py."""

import os
import runpy
import sys
from collections.abc import Collection
from contextlib import closing
from typing import Any

from factpress.base.diagnostics import did_you_mean, failure
from factpress.base.settings import RESERVED_NAMES, load_project
from factpress.front.cli.answer import Answer
from factpress.front.cli.answering import AnsweringBuild
from factpress.pipeline.runner import doit_namespace, run_doit
from factpress.pipeline.tasks import Build


def start_build(answer: Answer | None) -> Build:
    return AnsweringBuild(load_project(), answer)


def namespace_for_dodo(build: Build) -> dict[str, Any]:
    """A dodo.py may have tasks of its own, for which doit needs a database that lasts."""
    build.project.state.mkdir(parents=True, exist_ok=True)
    namespace = doit_namespace(build)
    namespace["DOIT_CONFIG"]["dep_file"] = str(build.project.state / "doit.sqlite3")
    return namespace


def run_tasks(arguments: list[str], commands: Collection[str], answer: Answer) -> int:
    """Hand the arguments to doit. `commands` are ours, to suggest in place of a mistyped word."""
    with closing(start_build(answer)) as build:
        os.chdir(root := build.project.root)
        namespace = _with_dodo(build) if (root / "dodo.py").is_file() else doit_namespace(build)
        # A dodo.py's own tasks can have names that only doit can work out.
        if arguments and sum(name.startswith("task_") for name in namespace) == 1:
            _refuse_unknown(arguments[0], build, commands)
        return run_doit(namespace, arguments)


def _with_dodo(build: Build) -> dict[str, Any]:
    """Its tasks and settings join ours. It cannot take a document out of the default build."""
    sys.path.insert(0, str(build.project.root))
    own, namespace = runpy.run_path("dodo.py"), namespace_for_dodo(build)
    ours, theirs = namespace["DOIT_CONFIG"], own.get("DOIT_CONFIG", {})
    defaults = dict.fromkeys([*theirs.get("default_tasks", ()), *ours["default_tasks"]])
    config = ours | theirs | {"reporter": ours["reporter"], "default_tasks": list(defaults)}
    return own | namespace | {"DOIT_CONFIG": config}


def _refuse_unknown(word: str, build: Build, commands: Collection[str]) -> None:
    project = build.project
    if word == "ignore":
        hint = "to keep a long analysis or step from rerunning in a clone, mark it as slow"
        raise failure(None, None, "doit's `ignore` would leave stale numbers in the PDFs", hint)
    known = {*project.documents, *RESERVED_NAMES, *(["step"] if project.steps else [])}
    if word.isalpha() and word not in known:
        hint = did_you_mean(word, [*project.documents, *commands]) or "see `factpress --help`"
        raise failure(None, None, f"'{word}' is not a document, a command or a task", hint)
