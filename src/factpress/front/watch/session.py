"""The loop of watch mode: hear of a change, refresh the results, then each preview."""

import gc
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

from filelock import FileLock, Timeout

from factpress.base.diagnostics import Diagnostic, Failure, failure
from factpress.base.settings import SETTINGS_FILE, Project, load_project
from factpress.data.constants import CONSTANTS_FILE
from factpress.data.pins import PINS_FILE, load_pins
from factpress.front.watch.changes import FolderWatcher, WatchedNames
from factpress.front.watch.preview import Preview, WatchListener
from factpress.pipeline.documents import default_documents
from factpress.pipeline.listener import Listener
from factpress.pipeline.runner import run_tasks
from factpress.results.discover import Catalogue
from factpress.results.facts import Facts, load_facts
from factpress.results.fingerprints import PATH_KINDS
from factpress.results.record import load_record
from factpress.share.button.refresh import ButtonBuild
from factpress.tex.workspace import Cancelled

_SETTINGS = {SETTINGS_FILE, "CITATION.cff", CONSTANTS_FILE, PINS_FILE}


def watch(project: Project, name: str | None, listener: WatchListener) -> None:
    """Follow one document, or all that are built by default, until the process is interrupted."""
    gc.set_threshold(200_000)  # a rebuild makes many objects and little garbage
    session = _Session(project, name, listener)
    with closing(session.changes), session.held:
        session.open_previews()
        session.run()


class _Session:
    def __init__(self, project: Project, name: str | None, listener: WatchListener) -> None:
        self.project, self.name, self.listener = project, name, listener
        self.cancel = threading.Event()
        self.changes = FolderWatcher(self.noticed)
        self.previews: list[Preview] = []
        self.held = ExitStack()  # each preview's lock and waiting processes
        self.facts: Facts | None = None  # None while the results are not current
        self.findings: list[Diagnostic] = []  # of the last refresh of the results
        self.read = set(_SETTINGS)  # the files that the results depend on
        self.names = WatchedNames(project)

    def open_previews(self) -> None:
        self.held.close()
        self.previews = []
        project, name = self.project, self.name
        if not (documents := [project.document(name)] if name else default_documents(project)):
            hint = "name one, or list one under [tool.factpress.documents]"
            raise failure(SETTINGS_FILE, None, "there is no document to watch", hint)
        for document in documents:
            preview = Preview(project, document, self.listener, self.cancel)
            try:
                self.held.enter_context(FileLock(preview.workspace.home / ".lock", blocking=False))
            except Timeout:
                hint = "use the `watch` that is running, or stop it"
                raise failure(None, None, f"'{document.name}' is being watched", hint) from None
            self.held.enter_context(preview.prestarted)
            self.previews.append(preview)

    def run(self) -> None:
        self.follow_inputs()
        files: set[str] = set()
        while True:
            was_cancelled = False
            try:
                self.rebuild(files)
            except Cancelled:
                was_cancelled = True
            except OSError as error:  # such as a file that went between two looks at it
                file = error.filename and self.project.relative(error.filename)
                self.listener.halted([Diagnostic(file, None, error.strerror or str(error))])
            files = self.follow_inputs()
            if not was_cancelled:
                gc.collect()  # now, and not between a save and its preview
            while not (files or was_cancelled):
                files = self.names.of(self.changes.take(wait=True))
            self.cancel.clear()
            files |= self.names.of(self.changes.take(wait=False))

    def rebuild(self, files: set[str]) -> None:
        since, facts = time.monotonic(), self.facts
        if facts is None or any(map(self.may_affect_results, files)):
            # A file that is no known input may be a log of our own output, so only news is told.
            is_quiet, before = bool(self.findings) and self.read.isdisjoint(files), self.findings
            self.findings = self.refresh_results(Listener() if is_quiet else self.listener)
            if not (is_quiet and self.findings == before):
                (self.listener.judged if self.facts else self.listener.halted)(self.findings)
        if self.facts is None:
            for preview in self.previews:
                preview.outcome = None
            return
        edited = [one for one in self.previews if self.facts is not facts or one.is_affected(files)]
        for preview in edited:
            preview.is_due = True  # for all of them first, since a splice may be cancelled
        for preview in edited:
            preview.splice(self.facts, since)
        for preview in [*edited, *self.previews]:
            if preview.is_due:
                preview.full_pass(self.facts, since)

    def refresh_results(self, listener: Listener) -> list[Diagnostic]:
        """Read the settings, and bring the results up to date. Returns the findings."""
        self.facts = None
        try:
            project = load_project(self.project.root)
            if project != self.project or not self.previews:
                self.project = project
                self.open_previews()
            with closing(ButtonBuild(project, listener)) as build:
                has_passed = run_tasks(build, ["analysis", "figure"])
                self.read = _files_read(project, build.catalogue)
                self.facts = load_facts(project, build.catalogue) if has_passed else None
                return build.diagnostics
        except Failure as failed:
            return list(failed.diagnostics)

    def may_affect_results(self, file: str) -> bool:
        """A file that no document reads may be a new script, or match a step's pattern."""
        is_shown = any(file in preview.inputs for preview in self.previews)
        is_read = file in self.read or (file.rpartition("/")[0] or ".") in self.read
        return is_read or (not is_shown and (self.project.root / file).exists())

    def noticed(self, paths: set[Path]) -> None:
        """On the watching thread: stop a pass that this change has overtaken."""
        files = self.names.of(paths)
        is_source = any(file.endswith((".tex", ".j2", ".sty")) for file in files)  # perhaps new
        if is_source or any(not preview.inputs.isdisjoint(files) for preview in self.previews):
            self.cancel.set()

    def follow_inputs(self) -> set[str]:
        """Watch every folder with an input. Returns the inputs that were not watched till now."""
        names = self.read.union(*(preview.inputs for preview in self.previews))
        self.names = WatchedNames(self.project, names)
        added = self.names.folders - self.changes.folders
        if self.names.folders != self.changes.folders:
            self.changes.follow(self.names.folders)
        return self.names.of(path for folder in added for path in folder.glob("*"))


def _files_read(project: Project, catalogue: Catalogue) -> set[str]:
    """The files and folders that the records name, present or not, and those that define them."""
    names = {*_SETTINGS, *(pin.path for pin in load_pins(project.root).values())}
    for producer in catalogue.producers:
        record = load_record(project.root, producer.kind, producer.name)
        kinds = (record.inputs.get(kind, ()) for kind in (*PATH_KINDS, "code") if record)
        names.update([producer.file], *kinds)
    return {project.relative(project.path(name)) for name in names}
