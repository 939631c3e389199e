"""Start TeX on the preamble of each edited document, before doit and the engine are imported."""

import atexit
import gc
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from factpress.base.diagnostics import Failure
from factpress.base.looks import paused
from factpress.base.settings import load_project
from factpress.pipeline.documents import default_documents, last_sources, workspace_of


def head_start(arguments: Sequence[str]) -> ExitStack:
    """At its end, the context stops any process that the build has not taken.

    It needs no lock: if another build changes what such a process has read, that is not used.
    """
    gc.set_threshold(1_000_000)  # a build makes many objects and little garbage
    atexit.register(gc.freeze)  # or Python would spend 50 ms on freeing them as it ends
    held = ExitStack()
    with suppress(Failure, OSError):  # the build meets the same mistake
        project = load_project()
        if not set(arguments) <= project.documents.keys():
            return held
        for document in [*map(project.document, arguments)] or default_documents(project):
            if not document.is_markdown and last_sources(project, document).changed_files():
                from factpress.tex.prestart import PrestartedTeX

                with paused():
                    held.enter_context(PrestartedTeX(workspace_of(project, document))).fill(1)
    return held
