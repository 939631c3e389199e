"""Replay Overleaf's new commits here, have git merge them, and tell which brought a number."""

import os
from collections.abc import Container, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic, Failure, failure, refuse
from factpress.base.git import Commit, Entry, GitError, Repository
from factpress.share.button import is_generated
from factpress.share.overleaf.boundary import Boundary
from factpress.share.overleaf.remote import COPY_TRAILER, SOURCE_TRAILER, Changes, Remote
from factpress.syntax.numerals import Numeral

_ORIGIN = "Overleaf-Commit"  # a trailer: the commit on Overleaf that one of ours repeats
_EDITS = "overleaf/edits"  # under refs/; git prints it in conflict markers
_HOW_TO_RESOLVE = """\
git is in the middle of merging Overleaf's edits, and nothing has been pushed
  1. In each file, keep the right text between <<<<<<< (yours) and >>>>>>> (Overleaf's).
     To take one side whole: git checkout --ours FILE, or --theirs; to delete it: git rm FILE
  2. git add FILE, then git commit
  3. factpress overleaf sync
To put it off instead: git merge --abort"""


class Edit(NamedTuple):
    commit: Commit
    changes: Changes


class Incoming:
    """What has happened on Overleaf since the last commit there that HEAD's history includes."""

    def __init__(self, boundary: Boundary, remote: Remote) -> None:
        self.boundary, self.repository = boundary, boundary.repository
        self.head, known = self.repository.require(), self.repository.objects()
        base, self._anchor = _last_agreement(self.repository, remote, known)
        self.edits: list[Edit] = []  # oldest first
        self.before: Changes = {}  # the version of each edited file that both sides have had
        refused, previous = {}, self.repository.entries(base)
        for commit in _since(remote, base):
            tree, changes = self.repository.entries(commit.id), {}
            for name in sorted({name for name, _ in previous.items() ^ tree.items()}):
                old = _authored(name, previous.get(name), remote.copies)
                new = _authored(name, tree.get(name), commit.trailers(COPY_TRAILER))
                is_link = name in tree and not tree[name].is_file
                reason = "it is a link or a submodule" if is_link else boundary.why_refused(name)
                if reason and (new or is_link) and not is_generated(name):
                    refused[name] = f"{commit.author}'s change is not taken: {reason}"
                elif not reason and old != new and (new or name not in tree):
                    changes[name] = new
                    self.before.setdefault(name, old)
            author = commit.author or "Overleaf"
            self.edits += [Edit(commit._replace(author=author), changes)] if changes else []
            previous = tree
        versions = [change for edit in self.edits for change in edit.changes.items()]
        latest, ours = dict(versions), self.repository.entries(self.head)
        # Never synced: a file that came from Overleaf by download has a version in both histories.
        for name, entry in () if base else versions:
            if entry and entry.blob in known and latest[name] and boundary.prefix + name in ours:
                self.before[name] = entry
        if latest == self.before:
            self.edits = []
        self.warnings = [
            Diagnostic(boundary.shown(name), None, message, warning=True)
            for name, message in refused.items()
            if name in previous
        ]

    def merge(self) -> None:
        """Merge the edits into HEAD. A conflict is left in the files, and raises a failure."""
        repository, prefix, head = self.repository, self.boundary.prefix, self.head
        refuse(self._in_the_way())
        before = {prefix + name: entry for name, entry in self.before.items()}
        anchored = repository.entries(tip := self._anchor)
        if not tip or any(anchored.get(path) != entry for path, entry in before.items()):
            # No commit of ours has just these versions, as after a rebase. Make one to merge from.
            message = "Record the text from which Overleaf's edits start"
            tip = repository.commit(before, message, [], like=self.edits[0].commit)
            if repository.ask("merge-base", "--is-ancestor", tip, head) is None:
                joined = repository.commit({}, "Join Overleaf's history", [head, tip])
                repository.run("update-ref", "-m", "overleaf sync", "HEAD", joined, head)
        for commit, changes in self.edits:
            message = f"{commit.message.strip() or 'Edit on Overleaf'}\n\n{_ORIGIN}: {commit.id}"
            moved = {prefix + name: entry for name, entry in changes.items()}
            tip = repository.commit(moved, message, [tip], like=commit)
        repository.run("update-ref", f"refs/{_EDITS}", tip)
        # The options overrule the author's settings. Overleaf saves every text with \n line ends.
        options = "--ff --commit --no-squash --no-edit --no-autostash -X ignore-cr-at-eol".split()
        try:
            repository.run("merge", *options, "-m", "Merge edits from Overleaf", _EDITS)
        except GitError as error:
            refuse_conflicts(self.boundary)
            message = f"Overleaf's edits were not merged; git says: {error.said}"
            raise failure(None, None, message, "mend that, then sync again") from None

    def _in_the_way(self) -> Iterator[Diagnostic]:
        """An error for each untracked file in the way. git would overwrite one that is ignored."""
        top, tracked = self.repository.folder, self.repository.entries(self.head)
        for name in self.before:
            path = self.boundary.folder / name
            for place in (path, *(parent for parent in path.parents if parent.is_file())):
                if os.path.lexists(place) and place.relative_to(top).as_posix() not in tracked:
                    message = f"it is not committed, and is in the way of Overleaf's {name}"
                    file = self.boundary.project.relative(place)
                    yield Diagnostic(file, None, message, "commit or move it")


def _authored(name: str, entry: Entry | None, copies: Container[str]) -> Entry | None:
    """The entry as a file that cannot be executed. None for a link, or a copy that we sent."""
    if entry and entry.is_file and f"{entry.blob} {name}" not in copies:
        return Entry(entry.blob)
    return None


def _last_agreement(
    repository: Repository, remote: Remote, known: set[str]
) -> tuple[str | None, str | None]:
    """Overleaf's newest commit that came from HEAD's history or went into it, and ours for it."""
    replayed = repository.log(f"--grep={_ORIGIN}: ", "HEAD")
    merged = {origin: one.id for one in replayed for origin in one.trailers(_ORIGIN)}
    for commit in remote.commits:
        for ours in (*commit.trailers(SOURCE_TRAILER), merged.get(commit.id)):
            if ours in known:
                return commit.id, ours
    return None, None


def _since(remote: Remote, base: str | None) -> list[Commit]:
    """One line of commits from `base` to the tip. A co-author who uses git may push merges."""
    lines: dict[str | None, list[Commit]] = {base: []}
    for commit in reversed(remote.commits):
        parents: list[str | None] = [*commit.parents.split()]
        for parent in parents or [None]:
            if parent in lines and commit.id not in lines:
                lines[commit.id] = [*lines[parent], commit]
    return lines[remote.tip]


def refuse_conflicts(boundary: Boundary) -> None:
    """Fail, with instructions, if a merge has stopped at conflicts."""
    repository, conflicts = boundary.repository, []
    for line in repository.fields("ls-files", "--unmerged", "-z"):
        path = repository.folder / line.split("\t", 1)[1]
        marker = first_marker(path.read_bytes()) if path.is_file() else None
        message = "both sides changed " + ("these lines" if marker else "or deleted this file")
        conflicts.append(Diagnostic(boundary.project.relative(path), marker, message))
    if conflicts:
        raise Failure(*dict.fromkeys(conflicts), Diagnostic(None, None, _HOW_TO_RESOLVE))


def first_marker(content: bytes) -> int | None:
    """The line of the first conflict marker, if a closing one follows."""
    before, marker, after = (b"\n" + content).partition(b"\n<<<<<<< ")
    return before.count(b"\n") + 1 if marker and b"\n>>>>>>> " in after else None


def with_author(root: Path, finding: Diagnostic) -> Diagnostic:
    """A finding of a typed number, with a line that names whose commit brought it."""
    typed = finding.code == "typed-number" and next(iter(Numeral.find(finding.subject)), None)
    if not typed:
        return finding
    place = f"-L{finding.line},{finding.line}:{finding.file}"
    log = Repository(root).ask("log", "--no-color", "--format=%x00%an", place) or ""
    # The last commit to change the line may have left the number alone, so it is counted in each.
    for author, *patch in (commit.split("\n") for commit in log.split("\0")[1:]):
        if _count(typed, "+", patch) > _count(typed, "-", patch):
            said = f"it came with {author}'s commit; one from Overleaf may hold others' edits too"
            return replace(finding, message=f"{finding.message}\n{said}")
    return finding


def _count(typed: Numeral, sign: str, patch: list[str]) -> int:
    lines = (line[1:] for line in patch if line.startswith(sign) and not line.startswith(sign * 3))
    return sum(found.number == typed.number for line in lines for found in Numeral.find(line))
