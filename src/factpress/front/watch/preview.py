"""The preview of one document."""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from factpress.base import owned
from factpress.base.cache import ReadSet, unchanged
from factpress.base.diagnostics import Diagnostic, has_errors
from factpress.base.settings import Document, Project
from factpress.checks.baseline.verdict import judge
from factpress.checks.source.document import check_sources
from factpress.front.watch.parts import Footprint, edited_part, footprints, with_marks
from factpress.front.watch.splice import splice_part
from factpress.front.watch.synctex import for_author
from factpress.pipeline.built import Hooks, build_document, render_document
from factpress.pipeline.listener import Listener
from factpress.results.facts import Facts
from factpress.tex.output import Output
from factpress.tex.passes import Compiled
from factpress.tex.prestart import PrestartedTeX
from factpress.tex.workspace import Workspace


class WatchListener(Listener):
    """What watch mode has to say, beside what a build says."""

    def shown(self, pdf: Path, pages: range | None, seconds: float) -> None:
        """A preview has been replaced: these pages, counted from zero, or else all of it."""

    def judged(self, diagnostics: list[Diagnostic]) -> None:
        """The mistakes and warnings in what it shows."""

    def halted(self, diagnostics: list[Diagnostic]) -> None:
        """These mistakes have left a preview as it was."""


@dataclass(frozen=True)
class _Shown:
    """The PDF on the screen, and what it was made from."""

    pdf: bytes
    texts: dict[str, str]  # as staged
    dependencies: ReadSet
    parts: dict[int, Footprint]


class Preview:
    """build/preview/DOCUMENT.pdf or .md. Once `cancel` is set, a pass raises `Cancelled`."""

    def __init__(
        self, project: Project, document: Document, listener: WatchListener, cancel: threading.Event
    ) -> None:
        home = project.state / "preview" / document.name
        self.workspace = Workspace(project, document, home, synctex=True, cancel=cancel)
        self.prestarted = PrestartedTeX(self.workspace)
        self.pdf = project.build / "preview" / f"{document.name}.pdf"
        self.listener = listener
        self.is_due = True  # a full pass is owed
        self.inputs: set[str] = set()  # files, and folders with a slash; some were sought in vain
        self._is_stuck = False  # the last pass failed, so a change to any file may mend it
        self._shown: _Shown | None = None
        self._said: list[Diagnostic] = []  # reported after a splice; its full pass omits them
        self.outcome: object = None  # of the last full pass, so that a repeat is not reported

    def is_affected(self, files: Collection[str]) -> bool:
        """Whether a change to these files, named from the root, can change the PDF."""
        folders = {f"{file.rpartition('/')[0] or '.'}/" for file in files}
        known = self._shown.dependencies if self._shown else {}
        listings = {folder: known[folder] for folder in folders & known.keys()}
        is_touched = bool(files) if self._is_stuck else not self.inputs.isdisjoint(files)
        return is_touched or not unchanged(self.workspace.project, listings)

    def splice(self, facts: Facts, since: float) -> None:
        """If an edit lies within one frame or chapter, show that part at once."""
        workspace, shown = self.workspace, self._shown
        self._said = []
        if not (shown and shown.parts):
            return
        rendering = render_document(workspace, facts)
        self.inputs = self.inputs | rendering.files.checksums.keys()
        if not rendering.complete:
            return
        staged = with_marks(rendering)
        texts = staged.texts()
        if not (part := shown.parts.get(edited_part(shown.texts, texts) or 0)):
            return
        workspace.write_source(texts)
        waiting = self.prestarted.take_started_on(shown.texts) or self.prestarted.take(staged)
        output = waiting or Output(workspace)
        is_only_change = partial(unchanged, workspace.project, shown.dependencies)
        try:
            if not (pdf := splice_part(output, staged, part, shown.pdf, is_only_change)):
                return
            self._show(replace(shown, pdf=pdf, texts=texts))
            self.listener.shown(self.pdf, part.pages, time.monotonic() - since)
        finally:
            output.discard()
        self.prestarted.fill(2)
        findings = judge(rendering, check_sources(rendering, facts)).findings
        self._said, self.outcome = [found for found in findings if not found.note], None
        self.listener.judged(self._said)

    def full_pass(self, facts: Facts, since: float) -> None:
        """Build the whole document. `since` is when the save was noticed."""
        workspace, announced = self.workspace, list[bytes]()

        def show_at_once(compiled: Compiled) -> None:
            """The page checks take a while, and only TeX's errors keep a preview back."""
            pdf, is_clean = compiled.pdf.read_bytes(), not compiled.log.errors
            if self._shown and pdf != self._shown.pdf and is_clean and not compiled.lists.findings:
                self._show(_Shown(pdf, {}, {}, {}))
                self.listener.shown(self.pdf, None, time.monotonic() - since)
                announced.append(pdf)

        built = build_document(workspace, facts, Hooks(with_marks, compiled=show_at_once))
        read, compiled = built.rendering.files.checksums, built.compiled
        root, looked_at = workspace.project.root, compiled.dependencies if compiled else {}
        inputs = {*read, *(name for name in looked_at if not workspace.is_installed(root / name))}
        # A half-typed command garbles the pages, so the last preview is the better one to show.
        is_garbled = has_errors(found for found in built.findings if found.code == "tex-error")
        self.is_due, self._is_stuck = False, not (compiled or built.written) or is_garbled
        if built.written:  # a file built in place gets a copy too, since an editor has it open
            files = {self.pdf.parent / name: content for name, content in built.files().items()}
            for path, content in files.items():
                self._write(path, content)
            self.inputs = inputs
            if self._is_news({**read, "": built.written.text}, built.findings):
                self.listener.shown(next(iter(files)), None, time.monotonic() - since)
                self.listener.judged([found for found in built.findings if not found.note])
        elif compiled and built.stage and not (is_garbled and self._shown):
            parts = footprints(compiled.pdf.with_suffix(".aux"))
            pdf = compiled.pdf.read_bytes()
            self._show(_Shown(pdf, built.stage.texts(), compiled.dependencies, parts))
            self.inputs = inputs
            if self._is_news(read, built.findings):
                if pdf not in announced:
                    self.listener.shown(self.pdf, None, time.monotonic() - since)
                self.listener.judged([d for d in built.findings if not (d.note or d in self._said)])
            self.prestarted.fill(2 if parts else 1)  # for a part, and for the full pass behind it
            synctex = compiled.pdf.with_suffix(".synctex").read_bytes()
            translated = for_author(synctex, workspace, built.stage)
            self._write(self.pdf.with_suffix(".synctex.gz"), translated)
        else:
            self.inputs = self.inputs | inputs
            if self._is_news(read, built.findings):
                self.listener.halted(built.findings)
            self.prestarted.fill(1)

    def _show(self, shown: _Shown) -> None:
        self._write(self.pdf, shown.pdf)
        self._shown = shown

    def _write(self, path: Path, content: bytes) -> None:
        if moved := owned.write(self.workspace.project, path, content):
            self.listener.judged(moved)

    def _is_news(self, read: ReadSet, diagnostics: list[Diagnostic]) -> bool:
        """Whether this pass ended differently from the last one. It is remembered for the next."""
        before, self.outcome = self.outcome, (read, diagnostics, self._shown)
        return before != self.outcome
