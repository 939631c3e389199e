"""A private folder for one compilation, and the pdflatex that writes into it."""

from __future__ import annotations

import io
import itertools
import os
import shutil
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from factpress.files import write_atomically
from factpress.render.stage import Stage, job_name
from factpress.tex.workspace import Process, Workspace, stop

_NEVER_READ_BACK = {".log", ".pdf", ".fls", ".blg", ".ilg", ".gz", ".vrb", ".synctex", ".json"}
# Left in the author's folder by another tool, these would be read in place of ours.
_LEFTOVERS = (".aux", ".toc", ".out", ".nav", ".snm", ".lof", ".lot", ".bbl")
_serial = itertools.count()


def auxiliary_files(folder: Path) -> dict[str, bytes]:
    """What one pass may leave for the next."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix not in _NEVER_READ_BACK
    }


def kept_auxiliary(workspace: Workspace) -> dict[str, bytes]:
    """The auxiliary files of the last run that ended well.

    A zip has checksums, so a file that was cut short is never handed back to TeX.
    """
    try:
        with zipfile.ZipFile(workspace.home / "auxiliary.zip") as zipped:
            return {name: zipped.read(name) for name in zipped.namelist()}
    except (OSError, EOFError, zipfile.BadZipFile):
        return {}


class Output:
    """The folder starts with the kept auxiliary files, unless `afresh`."""

    def __init__(self, workspace: Workspace, *, afresh: bool = False) -> None:
        self.workspace, self.job = workspace, job_name(workspace.document)
        # After a kill, the last TeX may still be writing to its folder, so none is used twice.
        ours = f"output-{os.getpid()}-"
        for earlier in workspace.home.glob("output-*"):
            if not earlier.name.startswith(ours):
                shutil.rmtree(earlier, ignore_errors=True)
        self.folder = workspace.home / f"{ours}{next(_serial)}"
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self.inherited = {} if afresh else kept_auxiliary(workspace)
        names = (f"{self.job}{ending}" for ending in _LEFTOVERS)
        blanks = {name: b"" for name in names if (workspace.folder / name).exists()}
        for name, content in (blanks | self.inherited).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)
        self.process: Process | None = None
        self.is_released = False

    def file(self, ending: str) -> Path:
        return self.folder / f"{self.job}{ending}"

    def start(self, *, draft: bool = False) -> Process:
        """Start a pdflatex that waits at the stage's pause, if there is one."""
        command = [
            "pdflatex",
            "-interaction=batchmode",
            "-halt-on-error",
            "-file-line-error",
            "-no-shell-escape",
            "-recorder",
            *["-draftmode"] * draft,
            *["-synctex=-1"] * self.workspace.synctex,
            f"-jobname={self.job}",
            f"-output-directory={self.workspace.argument(self.folder)}",
            rf"\input{{factpress-prelude}}\input{{{self.job}.tex}}",
        ]
        self.process = self.workspace.start(command, self.folder)
        return self.process

    def run_pass(
        self,
        stage: Stage,
        *,
        draft: bool = False,
        meanwhile: Callable[[], object] = tuple,
        line: str = "",
    ) -> tuple[int, str]:
        """pdflatex's exit code and what it printed. It executes `line` at the pause."""
        if not self.is_released:
            self.release(stage.files, draft=draft, line=line)
        assert self.process
        try:
            return self.workspace.finish(self.process, meanwhile)
        finally:
            self.process, self.is_released = None, False

    def release(self, files: Iterable[str], *, draft: bool = False, line: str = "") -> None:
        """Let pdflatex go on from the pause, into these staged files."""
        for name in {Path(name).parent for name in files}:  # \include writes an .aux there
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        process = self.process or self.start(draft=draft)
        assert process.stdin
        with suppress(OSError):  # it has met an error already, which its log tells
            os.write(process.stdin.fileno(), f"{line}\n".encode())
        self.is_released = True

    def recorded(self) -> list[Path]:
        """The files that TeX has opened so far."""
        lines = self.file(".fls").read_bytes().splitlines() if self.file(".fls").exists() else []
        names = dict.fromkeys(line[6:] for line in lines if line.startswith(b"INPUT "))
        return [self.workspace.folder / os.fsdecode(name) for name in names]

    def auxiliary(self) -> dict[str, bytes]:
        return auxiliary_files(self.folder)

    def keep_auxiliary(self) -> None:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as zipped:
            for name, content in sorted(self.auxiliary().items()):
                zipped.writestr(zipfile.ZipInfo(name), content)
        write_atomically(self.workspace.home / "auxiliary.zip", packed.getvalue())

    def stop(self) -> None:
        if self.process:
            stop(self.process)

    def discard(self) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)
