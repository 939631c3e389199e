"""A private copy of the project, in which TeX runs if the document starts other programs.

Programs such as epstopdf and Pygments read and write in TeX's working folder. In the copy they
find what they would under latexmk. It holds no link to a file of the author's, so they can change
none. What they make stays in the copy, so their own caches work.

A large file is an empty stand-in, and a file outside the project is absent, until a pass asks for
it. Then it is copied, and the pass is made again.
"""

import filecmp
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from factpress.base.cache import Memo
from factpress.base.tree import Disk
from factpress.tex.workspace import Workspace

_LARGEST_COPY = 20_000_000  # bytes
_OWN_OUTPUT = (".pdf", ".log", ".fls", ".synctex")
_UNREAD = 0  # the access time that a copy is given


class Mirror:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._disk = workspace, Disk(workspace.project.root)
        self._top = workspace.home.resolve() / "mirror"
        self._root = self._copy_of(workspace.project.root)
        self.folder = self._copy_of(workspace.folder)  # TeX's working folder
        self._whole: dict[str, bool] = {}  # each file in the copy: is it more than a stand-in?
        self._lent: list[Path] = []  # auxiliary files, which are there for one pass

    def _copy_of(self, path: Path) -> Path:
        """The copy repeats the whole path, so that no relative path leads out of it."""
        return self._top.joinpath(*path.resolve().parts[1:])

    def prepare(self, output: Path) -> None:
        """Bring the copy up to date, and put the files of the folder `output` in it."""
        workspace, project = self.workspace, self.workspace.project
        asked = workspace.asked_of_mirror.load() or []
        # The stamp empties the copy when a stand-in is filled, with all that was made from it.
        memo: Memo[dict[str, tuple[int, ...]]] = Memo(project, workspace.home / "mirrored", asked)
        if not (known := memo.load() or {}):
            shutil.rmtree(self._top, ignore_errors=True)
        tops = {project.relative(f.resolve()) for f in (workspace.folder, *workspace.searched)}
        tops = {".", *(top for top in tops if top.startswith("../"))}
        for folder, _ in (found for top in tops for found in project.walk(project.root / top)):
            self._copy_of(folder).mkdir(parents=True, exist_ok=True)
        listed = (name for top in tops for name in self._disk.files(top, self._is_left_out))
        states = {name: _state(project.root / name) for name in listed}
        states |= {name: _state(project.root / name) for name in asked if self._disk.is_file(name)}
        for name in known.keys() - states.keys():
            (self._root / name).unlink(missing_ok=True)
        for name, state in states.items():
            self._whole[name] = state[0] <= _LARGEST_COPY or name in asked
            if known.get(name) != state or not (self._root / name).exists():
                self._copy(name, is_new=name not in known)
        memo.save(states)
        environments = (marker.parent for marker in project.root.glob("*/pyvenv.cfg"))
        for tool in (workspace.source, *environments):  # neither is the author's work
            self._link(tool)
        for ending in _OWN_OUTPUT:
            (self.folder / f"{workspace.job}{ending}").unlink(missing_ok=True)
        for folder in filter(Path.is_dir, output.rglob("*")):
            (self.folder / folder.relative_to(output)).mkdir(parents=True, exist_ok=True)
        lent = Disk(output).copy(Disk(output).files(), self.folder)
        self._lent = [self.folder / name for name in lent]

    def _link(self, folder: Path) -> None:
        link = self._copy_of(folder.parent) / folder.name
        if link.is_symlink() and link.exists():
            return
        shutil.rmtree(link, ignore_errors=True)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        with suppress(OSError):  # on Windows an ordinary user can make no link
            link.symlink_to(folder.resolve(), target_is_directory=True)
        if folder == self.workspace.source and not link.exists():
            shutil.copytree(folder, link)

    def _is_left_out(self, name: str) -> bool:
        path = self.workspace.project.root / name
        is_tools = path.name.startswith((".", "node_modules")) or (path / "pyvenv.cfg").exists()
        return path == self.workspace.project.build or (is_tools and path.is_dir())

    def _copy(self, name: str, *, is_new: bool) -> None:
        copy = Path(os.path.normpath(self._root / name))
        if self._whole[name] and os.access(self._disk.root / name, os.R_OK):
            self._disk.copy([name], self._root)
        else:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            copy.touch()
        # A changed copy is dated after all that was made from it: programs compare whole seconds.
        os.utime(copy, (_UNREAD, copy.stat().st_mtime if is_new else time.time() + 1))

    def opened(self) -> list[str]:
        """The files that any program has read. Where the disk keeps no access times, all."""
        if not self.workspace.document.shell_escape:
            return []  # TeX's restricted programs read only what their command names
        (probe := self._top / "probe").write_text("x")
        os.utime(probe, (_UNREAD, time.time()))
        probe.read_bytes()
        copies = {name: self._root / name for name in self._whole}
        times = {name: path.stat().st_atime for name, path in copies.items() if path.exists()}
        return [name for name in times if times[name] != _UNREAD or not probe.stat().st_atime]

    def order_missing(self, wanted: Iterable[str]) -> bool:
        """Have the next `prepare` copy those of these files that it lacks. Are there any?"""
        present = (n for n in wanted if self._disk.is_file(n) and not self._whole.get(n))
        # An absolute path, or one through a link of ours, does not lead into the copy.
        lacking = {name for name in present if self._top in (self._root / name).resolve().parents}
        memo = self.workspace.asked_of_mirror
        if lacking:
            memo.save(sorted({*(memo.load() or []), *lacking}))
        return bool(lacking)

    def collect(self, output: Path) -> None:
        """Move what TeX itself wrote into the folder `output`."""
        job = self.workspace.job
        names = [f"{job}{ending}" for ending in _OWN_OUTPUT]
        if (recorder := self.folder / f"{job}.fls").exists():
            lines = recorder.read_bytes().splitlines()
            names += [os.fsdecode(line[7:]) for line in lines if line.startswith(b"OUTPUT ")]
        for path in {(self.folder / name).resolve() for name in names}:
            if path.is_file() and path.is_relative_to(self.folder):
                target = output / path.relative_to(self.folder)
                target.parent.mkdir(parents=True, exist_ok=True)
                path.replace(target)
        while self._lent:
            self._lent.pop().unlink(missing_ok=True)

    def origin(self, name: str, output: Path) -> Path:
        """Where the file that TeX read as `name` came from: the author, TeX or another program."""
        authors, copy = self.workspace.folder / name, self.folder / name
        if Path(name).is_absolute():
            return authors
        if ".." not in Path(name).parts and (output / name).is_file():
            return output / name
        is_made = copy.is_file() and not (authors.is_file() and filecmp.cmp(authors, copy))
        return copy if is_made else authors


def _state(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_ctime_ns, status.st_mtime_ns
