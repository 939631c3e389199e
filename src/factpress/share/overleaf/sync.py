"""Decide what Overleaf should hold, and send it: `overleaf sync` and `overleaf status`."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from factpress.base.diagnostics import Diagnostic, Failure, failure, refuse
from factpress.base.files import decode_text
from factpress.base.git import Entry
from factpress.base.lock import build_lock
from factpress.base.settings import Project
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.documents import current_build, last_build
from factpress.pipeline.door import Door
from factpress.pipeline.listener import Listener
from factpress.pipeline.runner import run_tasks
from factpress.pipeline.tasks import Build
from factpress.render.evaluate import UNPRINTED
from factpress.results.privacy import is_shared_file
from factpress.share.button import BODY, SHEET, is_generated, listed
from factpress.share.button.contents import read_sheet
from factpress.share.button.refresh import ButtonBuild
from factpress.share.overleaf import export
from factpress.share.overleaf.boundary import Boundary
from factpress.share.overleaf.incoming import Edit, Incoming, first_marker, refuse_conflicts
from factpress.share.overleaf.remote import COPY_TRAILER, SOURCE_TRAILER, Changes, Remote, opened
from factpress.share.proof import how_to_share

_ATTEMPTS = 3  # a push is refused whenever somebody has typed since the fetch
_LFS_POINTER = b"version https://git-lfs"

OnMerge = Callable[[list[Edit]], None]  # is called once co-authors' commits are part of HEAD


def status(project: Project, listener: Listener) -> tuple[list[Edit], Changes]:
    """What a sync would merge, and how it would change the text there. It changes nothing itself.

    A new file is seen only once a build has read it.
    """
    with opened(project) as remote:
        boundary = Boundary(project)
        remote.fetch()
    refuse_conflicts(boundary)
    incoming, outgoing = Incoming(boundary, remote), _Outgoing(boundary, remote)
    for document in boundary.documents:
        if last := last_build(project, document).load():
            outgoing.add_document(last.built)
    changes = {n: new for n, new in outgoing.changes().items() if new or not outgoing.is_copy(n)}
    for name, before in incoming.before.items():  # a file that only they edited will not go back
        if outgoing.committed.get(name) == before:
            changes.pop(name, None)
    listener.found([*incoming.warnings, *boundary.uncommitted(), *outgoing.findings])
    return incoming.edits, changes


def sync(
    project: Project, listener: Listener, merged: OnMerge, *, replace_results: bool
) -> tuple[Changes, bool]:
    """Merge co-authors' edits, build, and push. Returns what went, and whether the build passed.

    With `replace_results`, push even if Overleaf's results came from a commit that HEAD lacks.
    """
    with opened(project) as remote, build_lock(project, listener.waiting):
        remote.fetch()
        for _ in range(_ATTEMPTS):
            _take_in(boundary := Boundary(project), remote, listener, merged)
            build = ButtonBuild(project, listener)
            is_sound = run_tasks(build, [document.name for document in boundary.documents])
            outgoing = _prepare(build, remote)
            if outgoing.results_are_from_elsewhere() and not replace_results:
                hint = "pull it; or, if yours are the newer ones, add --replace-results"
                raise _not_pushed("Overleaf has other results, from a commit not here", hint)
            if not (changes := outgoing.changes()) or remote.push(outgoing.commit(changes)):
                return changes, is_sound
    hint = "its edits so far are merged; sync again when nobody is typing"
    raise _not_pushed("Overleaf kept changing", hint)


def _take_in(boundary: Boundary, remote: Remote, listener: Listener, merged: OnMerge) -> None:
    refuse_conflicts(boundary)
    if boundary.repository.find("MERGE_HEAD"):
        raise failure(None, None, "a merge is not finished", "run `git commit`, then sync again")
    refuse(boundary.uncommitted())
    incoming = Incoming(boundary, remote)
    listener.found(incoming.warnings)
    if not incoming.edits:
        return
    incoming.merge()
    merged(incoming.edits)
    for document in boundary.project.documents.values():
        if document.shell_escape or document.engine == "lualatex":
            means = "shell escape" if document.shell_escape else "LuaLaTeX"
            message = f"nothing was built: with {means}, a co-author's LaTeX can run code here"
            hint = f"read the edits (git diff {incoming.head:.10} HEAD), then sync again"
            raise failure(document.main, None, message, hint)


def _not_pushed(reason: str, hint: str = "") -> Failure:
    return failure(None, None, f"nothing was pushed, because {reason}", hint)


class _Outgoing:
    """The files for Overleaf, by their names there: the committed text, and one-way copies."""

    def __init__(self, boundary: Boundary, remote: Remote) -> None:
        self.boundary, self.remote, self.repository = boundary, remote, boundary.repository
        self.files: dict[str, bytes] = {}
        self.entries: dict[str, Entry] = {}
        self.copies: set[str] = set()  # the names of those that go one way
        self.findings: list[Diagnostic] = []
        self.head, self.known = self.repository.require(), self.repository.objects()
        self.there = self.repository.entries(remote.tip)
        self.committed = {
            path.removeprefix(boundary.prefix): Entry(entry.blob)
            for path, entry in self.repository.entries(self.head).items()
            if path.startswith(boundary.prefix) and entry.is_file
        }
        for name in self.there.keys() & self.committed.keys():
            if not boundary.why_refused(name):
                self._add_committed(name)

    def add_document(self, built: BuiltDocument) -> None:
        """Add the files that it reads, or a finding for each that cannot go."""
        folder = self.boundary.folder
        for path, (content, origin) in export.needed_files(built, folder).items():
            if not path.is_relative_to(folder):
                message = "a document reads it, and it lies outside the folder that Overleaf gets"
                hint = "move it there or into templates/, or share a folder that holds both"
                self._report(path, message, hint)
            elif origin:
                self._add_file(path.relative_to(folder).as_posix(), origin, content)
            else:
                self.add_copy(path.relative_to(folder).as_posix(), content)

    def add_copy(self, name: str, content: bytes) -> None:
        if name.endswith(export.TEXT_ENDINGS):  # or Overleaf would, which would look like an edit
            content = re.sub(rb"\r\n?", b"\n", content)
        self.files[name], self.entries[name] = content, self.repository.store(content)
        self.copies.add(name)

    def _add_file(self, name: str, origin: Path, content: bytes) -> None:
        boundary, tracked = self.boundary, self.repository.entries(self.head)
        if reason := boundary.why_not_text(origin):
            if is_shared_file(boundary.project, file := boundary.project.relative(origin)):
                self.add_copy(name, content)
            elif self._holds(name, content):
                self.files[name] = content  # the author has uploaded it
            else:
                message = f"a document reads it, but a sync does not send it: {reason}"
                self._report(origin, message, how_to_share(file))
        elif boundary.is_output(origin):
            self.add_copy(name, content)
        elif origin.relative_to(self.repository.folder).as_posix() not in tracked:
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
        entry, path = self.committed[name], self.boundary.folder / name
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
            is_ours = is_deleted or name in generated or self.is_copy(name)
            if is_ours and name not in self.files:
                changes[name] = None
        return dict(sorted(changes.items()))

    def _text(self, entry: Entry) -> str:
        return decode_text(self.repository.read(entry.blob))

    def is_copy(self, name: str) -> bool:
        """Whether Overleaf's version is one that a sync has sent one way."""
        return f"{self.there[name].blob} {name}" in self.remote.copies

    def overwritten(self, changes: Changes) -> Iterator[Diagnostic]:
        """What the changes would replace that is not in our history; a warning if generated."""
        tip = (self.remote.tip or "")[:10]
        staying = self.there.keys() - changes.keys()
        folders = {parent.as_posix() for name in staying for parent in Path(name).parents}
        for name in changes:
            shown, kept = self.boundary.shown(name), f"git show {tip}:{name}"
            if name in folders or staying & {parent.as_posix() for parent in Path(name).parents}:
                message = "on Overleaf, a file and a folder would have one name"
                yield Diagnostic(shown, None, message, "rename one of them")
            elif name not in self.there or self.is_copy(name):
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
        last = next(iter(self.remote.pushes), None)
        if not last or self.known.issuperset(last.trailers(SOURCE_TRAILER)):
            return False
        sent = self.repository.entries(last.id)
        for name in self.copies & sent.keys():
            is_code = is_generated(name) and name.endswith(".tex")  # it varies with the text
            if name.endswith(SHEET):  # and so does the choice of values that the sheet lists
                old, new = (read_sheet(self._text(one[name])) for one in (sent, self.entries))
                if any(new.get(call, shown) != shown for call, shown in old.items()):
                    return True
            elif sent[name] != self.entries[name] and not is_code:
                return True
        return False

    def commit(self, changes: Changes) -> str:
        """A commit on top of Overleaf's. None of our own commits is among its ancestors."""
        lines = [
            "Update the text and results from factpress\n",
            f"{SOURCE_TRAILER}: {self.head}",
            *(f"{COPY_TRAILER}: {self.entries[name].blob} {name}" for name in sorted(self.copies)),
        ]
        parents = [self.remote.tip] if self.remote.tip else []
        return self.repository.commit(changes, "\n".join(lines), parents)


def _prepare(build: Build, remote: Remote) -> _Outgoing:
    """After a build: the files for Overleaf, proved to print the same there."""
    project = build.project
    if set(build.failed) - project.documents.keys():
        raise _not_pushed("the results are not up to date")
    boundary, builds = Boundary(project), []  # anew, since the build may have changed the records
    for document in boundary.documents:
        built = current_build(project, document, build.catalogue)
        if not (built and built.compiled):
            raise _not_pushed(f"'{document.name}' made no PDF")
        if any(use.kind == "val" and use.text == UNPRINTED for use in built.rendering.uses):
            raise _not_pushed("a value cannot be printed")
        builds.append(built)
    export.refuse_obstacles(builds)
    outgoing, door = _Outgoing(boundary, remote), Door(project, build.catalogue, builds)
    for built in builds:
        outgoing.add_document(built)
    for name, content in export.generated_files(door, boundary.folder).items():
        outgoing.add_copy(name, content)
    changes = outgoing.changes()
    found = [*outgoing.findings, *outgoing.overwritten(changes)]
    if errors := [one for one in found if not one.warning]:
        refuse([*errors, Diagnostic(None, None, "Nothing was pushed.")])
    if changes:
        export.prove_upload(builds, outgoing.files, boundary.folder)
    if remote.tip and not remote.pushes:
        message = "a sync can lose Overleaf's comments and tracked changes in a file that it alters"
        found.append(Diagnostic(None, None, message, "settle those first", warning=True))
    build.listener.found([*found, *export.size_warnings(None, outgoing.files)])
    return outgoing
