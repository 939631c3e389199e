"""The scratch copy in which a step runs, and what a program did with its files.

Each file and folder starts with an access time of zero, so the file system tells which were read.
The copy is of the project's root alone: links lead to all that lies beside it and above it.
"""

import os
import posixpath
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path

from factpress.base.tree import Disk, is_litter
from factpress.results.fingerprints import fingerprint
from factpress.results.record import RUN_MARK, RUNS_FOLDER
from factpress.results.steps.declared import DeclaredStep, fixed_part, step_outputs
from factpress.results.steps.scripts import holds_packages

_MOST_ENTRIES = 2000  # that are shown without being asked for, nearest the root first
_LARGEST = 200_000  # bytes in a file that is copied without being asked for
_OURS = ("build", RUNS_FOLDER)  # not shown
_STAND_IN = "factpress did not copy this file: add it to the step's inputs\n"


class Scratch:
    """Names are paths from the root, which are the same in the project and in the copy."""

    def __init__(self, step: DeclaredStep, top: Path) -> None:
        self.step, self.project, self.top, self._base = step, step.project, top, top / "copy"
        self.root = self.copy_of(self.project.root)
        self.root.mkdir(parents=True)
        self.listings: dict[str, object] = {}  # of the folders that are shown whole
        self.stand_ins: set[str] = set()  # for files and folders that were too large
        self._times: dict[str, int] = {}  # when each entry was last modified, before the run
        self.report = top / "report"  # to which R and Python add what they look at
        self.report.write_text("\n")
        self.started = self.report.stat().st_ctime_ns
        os.utime(self.report, (0, 1))
        is_unread = not self.report.stat().st_atime  # some file systems cannot keep that time
        self.report.read_bytes()
        self.tells_reads = is_unread and bool(self.report.stat().st_atime)

    def fill(self, files: Collection[str], folders: Collection[str]) -> None:
        """Copy `files`, show all of `folders`, and add as much of the rest as is quickly done."""
        step, disk, room = self.step, Disk(self.project.root), _MOST_ENTRIES
        for above in self.project.root.parents:
            for child in Disk(above).children("."):
                _link(self.copy_of(above / child), above / child)
        copied = set(disk.copy([f for f in files if not (self.root / f).exists()], self.root))
        for file in (*step.outputs, step.values):
            (self.root / fixed_part(posixpath.dirname(file))).mkdir(parents=True, exist_ok=True)
        # A sweep's other runs may or may not have ended, so what they write is never shown.
        sweep = step.name.partition(RUN_MARK)[0] + RUN_MARK
        writers = step_outputs(self.project).steps
        hidden = {*_OURS, *(file for file, name in writers.items() if name.startswith(sweep))}
        waiting = ["."] if step.command else []
        for folder in waiting:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
            names = (Path(folder, child).as_posix() for child in disk.children(folder))
            wanted = (n for n in names if not (n in copied or n in hidden or step.writes(n)))
            most = None if folder in (".", *folders) else max(room, 0) + 1
            if len(entries := list(islice(wanted, most))) == most:
                self.stand_ins.add(folder)
                waiting += [f for f in folders if f.startswith(f"{folder}/")]
                continue
            self.listings[folder] = fingerprint(self.project, "folders", folder)
            for name in entries:
                room -= 1
                with suppress(FileNotFoundError):  # an editor or another task has just removed it
                    if self._show(disk, name, may_copy=room >= 0):
                        waiting.append(name)
                    else:
                        copied.add(name)
        for name in (*copied, *waiting):
            if (path := self.root / name).exists() and not path.is_symlink():
                self._times[name] = path.stat().st_mtime_ns
                os.utime(path, ns=(0, self._times[name]))

    def _show(self, disk: Disk, name: str, may_copy: bool) -> bool:
        """Put one entry in the copy. Returns whether it is a folder that is still to be filled."""
        original, path = self.project.root / name, self.root / name
        if original.is_dir() and holds_packages(original):
            _link(path, original)
        elif original.is_dir():
            path.mkdir(exist_ok=True)
            return not is_litter(path.name)
        elif not self.tells_reads:  # then a read must fail, as that of a folder does
            self.stand_ins.add(name)
            path.mkdir()
        elif may_copy and disk.size(name) <= _LARGEST and os.access(original, os.R_OK):
            disk.copy([name], self.root)
        else:
            self.stand_ins.add(name)
            path.write_text(_STAND_IN)
        return False

    def had(self, name: str) -> bool:
        return name in self._times or os.path.lexists(self.root / name)

    def copy_of(self, path: Path) -> Path:
        return self._base.joinpath(*path.parts[1:])

    def original(self, path: Path) -> Path:
        """The real path for one in the copy. Any other is itself."""
        is_copy = path.is_relative_to(self._base)
        return Path(self.project.root.anchor, path.relative_to(self._base)) if is_copy else path

    def touched(self) -> tuple[set[str], set[str]]:
        """The files and folders that were read, and the files that were written."""
        read, written = set(), set()
        for name, modified in self._times.items():
            with suppress(OSError):  # it was deleted
                status = (self.root / name).stat()
                if self.tells_reads and status.st_atime_ns:
                    read.add(name)
                if status.st_mtime_ns != modified and (self.root / name).is_file():
                    written.add(name)
        return read, written


def _link(path: Path, original: Path) -> None:
    with suppress(OSError):  # the copy has that name already, or Windows allows no links
        path.symlink_to(original)
