"""Run doit's commands and tasks, with or without a dodo.py."""

from __future__ import annotations

import gc
import os
import runpy
import sys
from typing import Any

from factpress.build.runner import doit_namespace, run_doit
from factpress.build.tasks import Build
from factpress.cli.printing import Console
from factpress.settings import load_project

RECOMPUTE = "--recompute"


def engine_namespace(recompute: bool = False) -> dict[str, Any]:
    gc.set_threshold(50_000)  # a build makes many objects and little garbage
    return doit_namespace(Build(load_project(), Console(), recompute))


def run_tasks(arguments: list[str]) -> int:
    root = load_project().root
    os.chdir(root)
    namespace = engine_namespace(RECOMPUTE in arguments)
    if (root / "dodo.py").is_file():
        sys.path.insert(0, str(root))
        own = runpy.run_path("dodo.py")
        # The dodo.py may name the engine's tasks too. This run's must win, and its reporter.
        ours = namespace["DOIT_CONFIG"]
        config = ours | own.get("DOIT_CONFIG", {}) | {"reporter": ours["reporter"]}
        namespace = own | namespace | {"DOIT_CONFIG": config}
    return run_doit(namespace, [argument for argument in arguments if argument != RECOMPUTE])
