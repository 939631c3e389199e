"""What the editor knows: a project as it is on disk, rendered with the unsaved buffers over it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from lsprotocol.types import Position, Range

from factpress.base.diagnostics import Diagnostic
from factpress.base.files import decode_text
from factpress.base.settings import Document, Project
from factpress.base.tree import Disk, Edited
from factpress.checks.baseline.verdict import standing
from factpress.checks.source.document import check_sources
from factpress.pipeline import markdown
from factpress.render.rendering import Rendering
from factpress.syntax.latex.source import Source
from factpress.trace.evidence import Evidence
from factpress.values.keys import child_key, members, parts

KEY = r"""(?<![\w.\\\]])[^\W\d]\w*(?:\.\w+|\[(?:'[^']*'|"[^"]*"|\d+)\])*"""
_UNITS = "utf-16-le"  # a position counts pairs of these bytes


class Span(NamedTuple):
    """Some characters of a file."""

    file: str
    text: str  # the whole file's
    start: int
    end: int

    @property
    def range(self) -> Range:
        return Range(self._position(self.start), self._position(self.end))

    def _position(self, offset: int) -> Position:
        before = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        units = len(before.encode(_UNITS, "replace")) // 2
        return Position(self.text.count("\n", 0, offset), units)

    def written_keys(self) -> Iterator[tuple[int, str]]:
        """Whatever is written like a key, with its offset. Quoted text and filters are not."""
        pattern = re.compile(rf"""'[^']*'|"[^"]*"|\|\s*\w+|({KEY})""")
        found = pattern.finditer(self.text, self.start, self.end)
        return ((one.start(), one[1]) for one in found if one[1])


def span_at(file: str, text: str, line: int | None, columns: tuple[int, int] | None = None) -> Span:
    """The place that a `Diagnostic` names. Without columns it is the line, less its indent."""
    rest = text.split("\n", (line or 1) - 1)[-1]
    start, own = len(text) - len(rest), rest.partition("\n")[0]
    first, last = columns or (len(own) - len(own.lstrip()), len(own))
    return Span(file, text, start + first, start + last)


class View(NamedTuple):
    """One file, and the rendering that gives its values."""

    workspace: Workspace
    source: Source
    rendering: Rendering

    def span(self, start: int, end: int) -> Span:
        return Span(self.source.file, self.source.text, start, end)

    def offset(self, position: Position) -> int:
        _, text, _, end = span_at("", self.source.text, position.line + 1)
        start = text.rfind("\n", 0, end) + 1
        before = text[start:end].encode(_UNITS, "replace")[: 2 * position.character]
        return start + len(before.decode(_UNITS, "ignore"))


class Workspace(Evidence):
    """It is made anew when a file changes on disk."""

    def __init__(self, project: Project, buffers: Mapping[str, bytes]) -> None:
        super().__init__(project)
        self.tree = Edited(Disk(project.root), buffers)
        self._doubts_about = cache(self.doubts)  # every hint asks, and a sweep has many records
        self._renderings: dict[Document, Rendering] = {}
        self._findings: dict[Document, list[Diagnostic]] = {}
        self._edited: set[Document] = set()

    def text(self, file: str) -> str:
        return decode_text(self.tree.read(file) or b"")

    def edit(self, file: str, buffers: Mapping[str, bytes]) -> None:
        """Take the open files' contents, after one was opened, changed or closed."""
        self.tree = Edited(self.tree.saved, buffers)
        renderings = self._renderings.items()
        self._edited |= {document for document, last in renderings if file in last.files.checksums}

    def rendering(self, document: Document) -> Rendering:
        if document in self._edited or document not in self._renderings:
            self._renderings[document] = self.render(document, follow_imports=True, tree=self.tree)
            self._findings.pop(document, None)
            self._edited.discard(document)
        return self._renderings[document]

    def findings(self, document: Document) -> list[Diagnostic]:
        """What a build would refuse, of all that shows without TeX."""
        rendering = self.rendering(document)
        if document not in self._findings:
            found = check_sources(rendering, self.facts)
            found += markdown.write(rendering)[1] if document.is_markdown else []
            self._findings[document] = [
                replace(part, warning=whole.warning)
                for whole in standing(rendering, found)
                for part in whole.parts or [whole]
            ]
        return self._findings[document]

    @cached_property
    def build_findings(self) -> dict[Diagnostic, str | None]:
        """What only the last builds could find, each with the text that its file had then."""
        found = {}
        for built in (last.built for last in self.last_builds().values()):
            for finding in built.findings:
                text = built.rendering.sources.get(finding.file or "")
                if not (finding.note or (text and finding.from_sources)):
                    found[finding] = text
        return found

    def document_of(self, file: str) -> Document | None:
        """The first that has the file. Only those that had it before are rendered, if any did."""
        documents, last = self.project.documents.values(), self._renderings
        had_it = (one for one in documents if one in last and file in last[one].sources)
        return next((d for d in [*had_it, *documents] if file in self.rendering(d).sources), None)

    def view(self, file: str) -> View:
        """A file that is in no document is rendered on its own."""
        rendering = self.rendering(self.document_of(file) or Document("alone", file, figures=""))
        return View(self, rendering.files.source(file), rendering)

    def doubt(self, keys: Iterable[str]) -> str:
        """Why the values of these keys are out of date, if they are."""
        doubts = self._doubts_about(tuple(self.facts.analyses_behind(keys)))
        return f"Out of date: {doubts[0]}" if doubts else ""

    def keys_inside(self, outer: Iterable[str]) -> dict[str, str]:
        """The keys directly inside what has these parts, by their last part."""
        keys = {name: name for name in self.facts}
        for part in outer:
            if not (key := keys.get(part)):
                return {}
            names = [*members(self.facts.nodes[key]), *self.facts.tests.adjusted.get(key, ())]
            keys = {str(name): child_key(key, name) for name in names}
        return keys

    def stored_key(self, written: str) -> str | None:
        """A key as the results spell it."""
        *outer, name = parts(written)
        return self.keys_inside(outer).get(name)
