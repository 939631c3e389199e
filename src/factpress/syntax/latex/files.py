"""Find and read the files that a document names."""

import posixpath
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from factpress.base.cache import checksum
from factpress.base.diagnostics import failure
from factpress.base.files import decode_text, sha256
from factpress.base.settings import MARKDOWN_ENDINGS, Document, Project
from factpress.base.tree import Committed, Disk, Tree
from factpress.syntax.latex.source import Include, Source
from factpress.syntax.markdown import InPlace, Markdown

SOURCE_ENDINGS = (".tex", ".tex.j2", "", ".j2")
SOURCE_BYTES = 10_000_000  # far above real use, so that a runaway file stops quickly


class ProjectFiles:
    """Reads the author's files and notes each one, so that a build knows what it depends on."""

    def __init__(self, project: Project, tree: Tree | None = None) -> None:
        self.project, self.tree = project, tree or Disk(project.root)
        self.checksums: dict[str, str | None] = {}  # None for a file that was sought and is absent
        self._texts: dict[str, str | None] = {}
        self._searched: dict[str, list[Path]] = {}  # by main file
        self._found: dict[tuple[str, ...], str | None] = {}

    def text(self, file: str) -> str | None:
        """The text of `file`, a path from the root, or None if there is no such file."""
        if file not in self._texts:
            if self.tree.size(file) > SOURCE_BYTES:
                raise failure(file, None, f"it is larger than the limit of {SOURCE_BYTES:,} bytes")
            data = self.tree.read(file)
            self.checksums[file] = None if data is None else sha256(data)
            self._texts[file] = None if data is None else decode_text(data)
        return self._texts[file]

    def source(self, file: str) -> Source:
        reader = Markdown if file.endswith(MARKDOWN_ENDINGS) else Source
        if any(one.in_place and one.main == file for one in self.project.documents.values()):
            reader = InPlace
        return reader.of(self.text(file) or "", file, self.project.commands)

    def holds(self, file: str) -> bool:
        """Whether `file` exists. A .bib file can be huge, so it is noted without being read."""
        return self.notes(file) if file.endswith(".bib") else self.text(file) is not None

    def notes(self, file: str) -> bool:
        """Whether `file` exists. The build then depends on it, although it is not read here."""
        if isinstance(self.tree, Committed):
            return self.tree.is_file(file)
        if file not in self.checksums:
            self.checksums[file] = checksum(self.project, self.project.root / file)
        return self.checksums[file] is not None

    def find(
        self, document: Document, name: str, endings: tuple[str, ...] = SOURCE_ENDINGS
    ) -> str | None:
        """The file that a document means by `name`: beside its main file, or on its search path."""
        if (asked := (document.main, name, *endings)) in self._found:
            return self._found[asked]
        if document.main not in self._searched:
            self._searched[document.main] = self.project.searched(document)
        searched = self._searched[document.main]
        folders = (self.project.folder(document), self.project.templates, *searched)
        files = (
            self.project.relative(folder / (name + end)) for folder in folders for end in endings
        )
        return self._found.setdefault(asked, next(filter(self.holds, files), None))

    def follow(self, document: Document, includes: Iterable[Include]) -> list[str]:
        """The files that `includes` load in `document`, directly or through each other."""
        found: dict[str, None] = {}
        waiting = deque(("", include) for include in includes)
        while waiting:
            # In an imported file, names are first sought in the folder that it was imported from.
            folder, include = waiting.popleft()
            if include.command in ("import", "subimport"):
                outer = folder if include.command == "subimport" else ""
                folder = posixpath.join(outer, include.folder)
            file = self.find(document, posixpath.join(folder, include.name))
            if not file and not include.folder:
                file = self.find(document, include.name)
            if file and file not in found:
                found[file] = None
                waiting += ((folder, inner) for inner in self.source(file).includes)
        return list(found)
