"""Decide what Overleaf should hold: the committed text, and the files that go one way."""

import re
from collections.abc import Iterator
from pathlib import Path

from factpress.base.diagnostics import Diagnostic
from factpress.base.files import decode_text
from factpress.base.git import Entry
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.door import Door
from factpress.share.button import BODY, SHEET, is_generated, listed
from factpress.share.button.lookup import read_sheet
from factpress.share.gather import how_to_share
from factpress.share.limits import OVERLEAF_TEXT_ENDINGS
from factpress.share.overleaf.boundary import Boundary
from factpress.share.overleaf.export import needed_files
from factpress.share.overleaf.incoming import first_marker
from factpress.share.overleaf.remote import COPY_TRAILER, SOURCE_TRAILER, Changes, History

_LFS_POINTER = b"version https://git-lfs"


class Outgoing:
    """The files for Overleaf, by their names there."""

    def __init__(self, boundary: Boundary, history: History) -> None:
        self.boundary, self.history, self.repository = boundary, history, boundary.repository
        self.files: dict[str, bytes] = {}
        self.entries: dict[str, Entry] = {}
        self.copies: set[str] = set()  # the names of those that go one way
        self.findings: list[Diagnostic] = []
        self.head = self.repository.require()
        self.there = self.repository.entries(self.history.tip)
        self.known = self.repository.objects()
        prefix, tree = self.boundary.prefix, self.repository.entries(self.head)
        self.committed = {
            path.removeprefix(prefix): entry
            for path, entry in tree.items()
            if path.startswith(prefix) and entry.is_file
        }
        for name in self.there.keys() & self.committed.keys():
            if not self.boundary.why_refused(name):
                self._add_committed(name)

    def add_document(self, built: BuiltDocument, door: Door) -> None:
        """Add the files that it reads, or a finding for each that cannot go."""
        folder = self.boundary.folder
        for path, (content, origin) in needed_files(built, folder).items():
            if not path.is_relative_to(folder):
                message = "a document reads it, and it lies outside the folder that Overleaf gets"
                hint = "move it there or into templates/, or share a folder that holds both"
                self._report(path, message, hint)
            elif origin:
                self._add_file(path.relative_to(folder).as_posix(), origin, content, door)
            else:
                self.add_copy(path.relative_to(folder).as_posix(), content)

    def add_copy(self, name: str, content: bytes) -> None:
        if name.endswith(OVERLEAF_TEXT_ENDINGS):  # or Overleaf would, which would look like an edit
            content = re.sub(rb"\r\n?", b"\n", content)
        self.files[name], self.entries[name] = content, self.repository.store(content)
        self.copies.add(name)

    def _add_file(self, name: str, origin: Path, content: bytes, door: Door) -> None:
        boundary, tracked = self.boundary, origin.relative_to(self.repository.folder).as_posix()
        if reason := boundary.why_not_text(origin):
            if door.is_shared_file(file := boundary.project.relative(origin)):
                self.add_copy(name, content)
            elif self._holds(name, content):
                self.files[name] = content  # the author has uploaded it
            else:
                message = f"a document reads it, but a sync does not send it: {reason}"
                self._report(origin, message, how_to_share(file))
        elif boundary.is_output(origin):
            self.add_copy(name, content)
        elif tracked not in self.repository.entries(self.head):
            self._report(origin, "a document reads it, and it is not committed", "commit it")
        elif origin == boundary.folder / name:
            self._add_committed(name)
        else:
            self.add_copy(name, content)

    def _holds(self, name: str, content: bytes) -> bool:
        """Whether Overleaf has this file already, whatever its line ends."""
        if name not in self.there or not self.there[name].is_file:
            return False
        return self.repository.read(self.there[name].blob).splitlines() == content.splitlines()

    def _add_committed(self, name: str) -> None:
        entry, path = Entry(self.committed[name].blob), self.boundary.folder / name
        content = self.repository.read(entry.blob)
        if content.startswith(_LFS_POINTER):  # Overleaf has no Git LFS
            self.add_copy(name, path.read_bytes())
            return
        self.files[name], self.entries[name] = content, entry
        if (line := first_marker(content)) and self.there.get(name) != entry:
            message = "a conflict's markers are still here"
            self._report(path, message, "keep the right text, and commit", line)

    def _report(self, path: Path, message: str, hint: str, line: int | None = None) -> None:
        self.findings.append(Diagnostic(self.boundary.project.relative(path), line, message, hint))

    def changes(self) -> Changes:
        """How Overleaf's files must change. None deletes one."""
        changes: Changes = {
            name: entry
            for name, entry in self.entries.items()
            if name not in self.there or self.there[name].blob != entry.blob
        }
        generated = {  # also by an uploaded zip, or edited there since
            body.removesuffix(BODY) + name
            for body in self.there.keys() & self.copies
            if body.endswith(BODY)
            for name in listed(self._text(self.there[body])) or ()
        }
        for name, entry in self.there.items():
            is_deleted = entry.blob in self.known and not self.boundary.why_refused(name)
            if name not in self.files and (
                is_deleted or name in generated or self.is_our_copy(name)
            ):
                changes[name] = None
        return dict(sorted(changes.items()))

    def _text(self, entry: Entry) -> str:
        return decode_text(self.repository.read(entry.blob))

    def is_our_copy(self, name: str) -> bool:
        return f"{self.there[name].blob} {name}" in self.history.copies

    def overwritten(self, changes: Changes) -> Iterator[Diagnostic]:
        """What the changes would replace that is not in our history; a warning if generated."""
        tip = (self.history.tip or "")[:10]
        staying = self.there.keys() - changes.keys()
        folders = {parent.as_posix() for name in staying for parent in Path(name).parents}
        for name in changes:
            shown, kept = self.boundary.shown(name), f"git show {tip}:{name}"
            if name in folders or staying & {parent.as_posix() for parent in Path(name).parents}:
                message = "on Overleaf, a file and a folder would have one name"
                yield Diagnostic(shown, None, message, "rename one of them")
            elif name not in self.there or self.is_our_copy(name):
                continue
            elif is_generated(name) or (name in self.copies and self.boundary.why_refused(name)):
                message = "it is generated here, so this replaces Overleaf's version"
                yield Diagnostic(shown, None, message, f"to see that one: {kept}", warning=True)
            elif self.there[name].blob not in self.known:
                message = "Overleaf has a version that was never merged here, and would be lost"
                hint = f"commit that version first ({kept}), or rename it on Overleaf"
                yield Diagnostic(shown, None, message, hint)

    def results_are_from_elsewhere(self) -> bool:
        """Whether the last sync sent other results, from a commit that HEAD does not include."""
        if not self.history.pushes:
            return False
        last = self.history.pushes[0]
        if self.known.issuperset(last.trailers(SOURCE_TRAILER)):
            return False
        sent = self.repository.entries(last.id)
        for name in self.copies & sent.keys():
            if name.endswith(SHEET):  # which values it lists varies with the text
                old, new = (read_sheet(self._text(one[name])) for one in (sent, self.entries))
                if any(new.get(call, shown) != shown for call, shown in old.items()):
                    return True
            elif sent[name] != self.entries[name] and not (
                is_generated(name) and name.endswith(".tex")
            ):
                return True
        return False

    def commit(self, changes: Changes) -> str:
        """A commit on top of Overleaf's. None of our own commits is among its ancestors."""
        lines = [
            "Update the text and results from factpress\n",
            f"{SOURCE_TRAILER}: {self.head}",
            *(f"{COPY_TRAILER}: {self.entries[name].blob} {name}" for name in sorted(self.copies)),
        ]
        parents = [self.history.tip] if self.history.tip else []
        return self.repository.commit(changes, "\n".join(lines), parents)
