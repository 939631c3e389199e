"""The one cache: whether something disposable under build/.state/ is still good."""

import os
import pickle
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from factpress.base import system
from factpress.base.files import digest, sha256, write_atomically
from factpress.base.git import Repository
from factpress.base.installation import engine_digest
from factpress.base.line_ends import CRLF, LF, sha256_with, starts_as_text
from factpress.base.looks import status, unsettled_for
from factpress.base.settings import Project
from factpress.base.tree import is_litter

T = TypeVar("T")

# A read-set: all that a task looked at, by name, with what each looked like. None stands for what
# it looked for and did not find.
ReadSet = Mapping[str, str | None]

# Names in a read-set that are not files: the date, and how those of two other kinds start.
TODAY, VARIABLE, REVISION = "the date", "the variable ", "the revision "

_SMALL = 1_000_000  # bytes; hashing a smaller file is as quick as looking its hash up

# By path, what this process has saved or loaded: its seal, its stamp's digest, its files and value.
_held: dict[Path, tuple[bytes | None, str, ReadSet, Any]] = {}
_may_write = True


def keep_in_memory() -> None:
    """From now on this process writes no memo, and holds what it would have saved."""
    global _may_write
    _may_write = False


@dataclass(frozen=True)
class Memo(Generic[T]):
    """One cached value. It is good while its stamp, its files and factpress itself are unchanged.

    Args:
        project: Whose state folder holds it.
        name: Its path in that folder.
        stamp: JSON-like data that describes everything it depends on, other than files.
        is_held: Whether it is unpickled only once in a process, so that nobody may alter it.
    """

    project: Project
    name: str | Path
    stamp: object = None
    is_held: bool = False

    @property
    def path(self) -> Path:
        return self.project.state / self.name

    def load(self) -> T | None:
        """The saved value, or None if it is missing, damaged or out of date."""
        files, value = self._stored() or ({}, None)
        return value if unchanged(self.project, files) else None

    def changed_files(self) -> list[str]:
        """Those that have put the saved value out of date, if its stamp is still the same."""
        files, _ = self._stored() or ({}, None)
        return [name for name, known in files.items() if signature(self.project, name) != known]

    def save(self, value: T, files: ReadSet | None = None) -> None:
        """Keep `value` for as long as `files` have these signatures."""
        seal = None
        if _may_write:
            content = pickle.dumps((files or {}, value))
            write_atomically(self.path, (seal := self._seal(content)) + content)
        if self.is_held or not _may_write:
            _held[self.path] = seal, digest(self.stamp), files or {}, value

    def load_or_make(self, make: Callable[[], T]) -> T:
        if (value := self.load()) is None:
            self.save(value := make())
        return value

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)

    def _stored(self) -> tuple[ReadSet, T] | None:
        try:
            stored = self.path.read_bytes()
        except OSError:
            stored = b""
        seal, content, held = stored[:64], stored[64:], _held.get(self.path)
        if held and held[0] in (seal, None) and held[1] == digest(self.stamp):
            return held[2:]
        if seal != self._seal(content):
            return None
        files, value = pickle.loads(content)
        if self.is_held:
            _held[self.path] = seal, digest(self.stamp), files, value
        return files, value

    def _seal(self, content: bytes) -> bytes:
        return digest([engine_digest(), self.stamp, sha256(content)]).encode()


def checksum(project: Project, path: Path, line_end: bytes | None = None) -> str | None:
    """`sha256_with`, remembered for a large file as git does: by its size, times and inode.

    No program can set the status time, so an edit that keeps the size and the modification time
    is still noticed. Windows has no such time, and there nothing is remembered.
    """
    identity = status("stat", str(path))
    if not identity or not identity[0] or identity[1] < _SMALL or system.WINDOWS:
        return sha256_with(path, line_end)
    memo: Memo[str] = Memo(project, f"checksums/{digest([path, repr(line_end)])[:32]}", identity)
    if found := memo.load():
        return found
    is_settled = not unsettled_for(identity[0])
    found = sha256_with(path, line_end)
    if found and is_settled and status("stat", str(path)) == identity:
        memo.save(found)
    return found


def has_checksum(project: Project, path: Path, recorded: str | None) -> bool:
    """Whether a file is as recorded, but for the line ends of text.

    Records hold text's checksum with LF. Pins, and the records of earlier releases, hold that of
    the bytes as they were then.
    """
    others = (checksum(project, path, end) for end in (None, CRLF))
    return checksum(project, path, LF) == recorded or (starts_as_text(path) and recorded in others)


def signatures(project: Project, names: Iterable[str]) -> dict[str, str | None]:
    return {name: signature(project, name) for name in names}


def unchanged(project: Project, files: ReadSet) -> bool:
    return all(signature(project, name) == known for name, known in files.items())


def signature(project: Project, name: str) -> str | None:
    """What one name of a read-set looks like now.

    A path from the root gives the file's checksum, and one that ends in a slash the folder's list
    of files. An absolute path is one of TeX's own hundreds of files, and gives its size and time.
    """
    if name == TODAY:
        return time.strftime("%Y-%m-%d")
    if name.startswith(VARIABLE):
        return digest(os.environ.get(name.removeprefix(VARIABLE)))
    if name.startswith(REVISION):
        return Repository(project.root).find(name.removeprefix(REVISION))
    path = os.path.join(project.root, name)  # noqa: PTH118 (pathlib is too slow for so many)
    try:
        found = os.stat(path)  # noqa: PTH116
        if name.endswith("/"):
            return digest(sorted(e.name for e in os.scandir(path) if not is_litter(e.name)))
        if path == name:
            return f"{found.st_size} {found.st_mtime_ns}"
        return checksum(project, Path(path))
    except OSError:
        return None
