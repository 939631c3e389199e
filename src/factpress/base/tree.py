"""A project's files, on disk, in a commit, or with an editor's unsaved buffers laid over either.

A name is a path from the project's root, with forward slashes. It may start with `../`.
Links are followed, so a copy never holds one.
"""

import os
import posixpath
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property
from pathlib import Path, PurePosixPath

from factpress.base.files import write_atomically
from factpress.base.git import EXECUTABLE, LINK, Entry, Repository

_LITTER = (
    *(".git", ".venv", "__pycache__", ".ipynb_checkpoints", ".Rhistory", ".Rproj.user"),
    *(".DS_Store", "._*", "Thumbs.db", "desktop.ini"),
    *("*~", "#*#", ".#*", ".*.sw?", "~$*", ".~lock.*", ".*.partial"),  # backups and locks
)
_LITTER_PATTERN = re.compile("|".join(map(translate, _LITTER)))
_MOST_LINKS = 40  # followed for one name; more than that is taken for a loop


def is_litter(basename: str) -> bool:
    """Whether tools and editors leave such files or folders, which a co-author's clone lacks."""
    return bool(_LITTER_PATTERN.match(basename))


class Tree(ABC):
    @abstractmethod
    def is_file(self, name: str) -> bool: ...

    @abstractmethod
    def read(self, name: str) -> bytes | None:
        """The file's content, or None if there is no such file."""

    @abstractmethod
    def children(self, folder: str) -> Iterable[str]:
        """The basenames in a folder, litter included. Nothing if there is no such folder."""

    @abstractmethod
    def resolve(self, name: str) -> str:
        """Where a name leads once its links are followed. Names of one file give one answer."""

    def size(self, name: str) -> int:
        """In bytes; 0 if there is no such file."""
        return len(self.read(name) or b"")

    def files(self, folder: str = ".", skip: Callable[[str], bool] = lambda _: False) -> list[str]:
        """The names of all files under a folder, in order and without litter.

        Args:
            folder: Where to start.
            skip: Given the name of a file or a folder, whether to leave it out.
        """

        def walk(folder: str, above: tuple[str, ...]) -> Iterator[str]:
            if (place := self.resolve(folder)) in above:  # a link back to a folder that holds it
                return
            for child in self.children(folder):
                name = posixpath.normpath(f"{folder}/{child}")
                if not (is_litter(child) or skip(name)):
                    yield from [name] if self.is_file(name) else walk(name, (*above, place))

        return sorted(walk(folder, ()))

    def copy(self, names: Iterable[str], target: Path) -> list[str]:
        """Copy these files to the same names under `target`, and return those that exist."""
        present = [name for name in names if self.is_file(name)]
        for name in present:
            path = Path(os.path.normpath(target / name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # writing through a link would change another file
            self._write(name, path)
        return present

    def _write(self, name: str, path: Path) -> None:
        write_atomically(path, self.read(name) or b"")


@dataclass(frozen=True)
class Disk(Tree):
    """The files under a folder. A copy keeps their times and permissions."""

    root: Path

    def is_file(self, name: str) -> bool:
        return (self.root / name).is_file()

    def read(self, name: str) -> bytes | None:
        return (self.root / name).read_bytes() if self.is_file(name) else None

    def children(self, folder: str) -> Iterable[str]:
        try:
            return [path.name for path in (self.root / folder).iterdir()]
        except OSError:
            return []

    def resolve(self, name: str) -> str:
        return os.path.realpath(self.root / name)

    def size(self, name: str) -> int:
        return (self.root / name).stat().st_size if self.is_file(name) else 0

    def _write(self, name: str, path: Path) -> None:
        shutil.copy2(self.root / name, path)


@dataclass(frozen=True)
class Committed(Tree):
    """The files of a commit, named from the repository's `folder`.

    They read as a checkout would write them, whatever this machine's setting for line ends.
    """

    repository: Repository
    commit: str  # its full id

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Every file, link and submodule of the whole repository."""
        prefix, entries = f"/{self.repository.prefix}", self.repository.entries(self.commit)
        return {posixpath.relpath(f"/{path}", prefix): entries[path] for path in entries}

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        return _by_folder(self.entries)

    def is_file(self, name: str) -> bool:
        entry = self.entries.get(self.resolve(name))
        return bool(entry and entry.is_file)

    def read(self, name: str) -> bytes | None:
        if not self.is_file(name):
            return None
        name = self.resolve(name)
        return self.repository.read(self.entries[name].blob, self.repository.prefix + name)

    def children(self, folder: str) -> Iterable[str]:
        return self._folders.get(self.resolve(folder), ())

    def resolve(self, name: str) -> str:
        done, left, links = ".", list(PurePosixPath(name).parts), 0
        while left:
            step = posixpath.normpath(posixpath.join(done, left.pop(0)))
            entry = self.entries.get(step)
            if entry and entry.mode == LINK and (links := links + 1) <= _MOST_LINKS:
                left[:0] = PurePosixPath(os.fsdecode(self.repository.read(entry.blob))).parts
            else:
                done = step
        return done

    def _write(self, name: str, path: Path) -> None:
        super()._write(name, path)
        if self.entries[self.resolve(name)].mode == EXECUTABLE:
            path.chmod(0o755)


@dataclass(frozen=True)
class Edited(Tree):
    """Another tree, with these contents in place of its files or beside them."""

    saved: Tree
    buffers: Mapping[str, bytes]

    def is_file(self, name: str) -> bool:
        return name in self.buffers or self.saved.is_file(name)

    def read(self, name: str) -> bytes | None:
        return self.buffers[name] if name in self.buffers else self.saved.read(name)

    def children(self, folder: str) -> Iterable[str]:
        return {*self.saved.children(folder), *_by_folder(self.buffers).get(folder, ())}

    def resolve(self, name: str) -> str:
        return self.saved.resolve(name)


def _by_folder(names: Iterable[str]) -> dict[str, set[str]]:
    """The basenames in each folder that these files imply."""
    folders: dict[str, set[str]] = {}
    for name in map(PurePosixPath, names):
        for path in (name, *name.parents):
            if path.name not in ("", ".."):
                folders.setdefault(str(path.parent), set()).add(path.name)
    return folders
