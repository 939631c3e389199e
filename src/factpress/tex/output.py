"""A private folder for one compilation, and the TeX process that writes into it."""

from __future__ import annotations

import itertools
import os
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from factpress.base.files import read_text
from factpress.tex import formats
from factpress.tex.mirror import Mirror
from factpress.tex.reads import EXACT_CASE, REPORT_SEARCHES, asked_for, differs_by_case
from factpress.tex.workspace import HARMLESS_PROGRAMS, Running, Workspace

if TYPE_CHECKING:
    from factpress.tex.stage import Stage

# A comment for the end of TeX's first line. Its echo in the log shows where lines are wrapped.
RULER = "%" + "-" * 300

_NEVER_READ_BACK = ".log .pdf .fls .blg .ilg .gz .vrb .synctex .json .xdv .stderr".split()
# Left in the author's folder by another tool, these would be read in place of ours.
_LEFTOVERS = (".aux", ".toc", ".out", ".nav", ".snm", ".lof", ".lot", ".bbl")
_serial = itertools.count()


class Output:
    """The folder starts with the kept auxiliary files, unless `afresh`."""

    def __init__(self, workspace: Workspace, *, afresh: bool = False) -> None:
        self.workspace, self.job = workspace, workspace.job
        # After a kill, the last TeX may still be writing to its folder, so none is used twice.
        self.folder = workspace.home / f"output-{os.getpid()}-{next(_serial)}"
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self.inherited = {} if afresh else workspace.kept_auxiliary.load() or {}
        names = (f"{self.job}{ending}" for ending in _LEFTOVERS)
        if workspace.runs_helpers:  # else the lists beside the main file are the ones to read
            self.write({name: b"" for name in names if (workspace.folder / name).exists()})
        self.write(self.inherited)
        self.running: Running | None = None
        self._format: Path | None = None  # the original, if the last pass read an unpacked copy
        self._minds_case = False  # whether it sought files only as their names were spelled
        self.mirror: Mirror | None = None  # where the last pass ran, if not in the author's folder

    def file(self, ending: str) -> Path:
        return self.folder / f"{self.job}{ending}"

    def write(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)

    def start(self, *, draft: bool = False) -> Running:
        """Start a pass. It waits at the stage's pause, if there is one."""
        workspace = self.workspace
        self._format, self._minds_case = None, False
        output, first_line = workspace.argument(self.folder), workspace.first_line + RULER
        self.mirror = Mirror(workspace) if workspace.needs_mirror else None
        command = workspace.engine.command(
            self.job,
            "." if self.mirror else output,
            first_line,
            draft=draft,
            synctex=workspace.synctex,
            shell=workspace.document.shell_escape,
        )
        if self.mirror:
            self.mirror.prepare(self.folder)
        folder = self.mirror.folder if self.mirror else None
        with self.file(".stderr").open("wb") as report:  # a pipe would fill up while TeX waits
            variables = REPORT_SEARCHES if self.mirror else self._variables(draft)
            self.running = workspace.start(command, self.folder, variables, folder, stderr=report)
        return self.running

    def _variables(self, draft: bool) -> dict[str, str]:
        """For a pass in the author's folder."""
        workspace, variables = self.workspace, {"shell_escape_commands": HARMLESS_PROGRAMS}
        self._format = formats.original_of_copy(workspace).load()
        if self._format:
            copies = workspace.argument(formats.folder_of_copies(workspace))
            variables["TEXFORMATS"] = f"{copies}{os.pathsep}"
        if draft:  # it is never the last pass, so its searches are of no interest
            return variables
        self._minds_case = not workspace.needs_any_case.load()
        return variables | REPORT_SEARCHES | (EXACT_CASE if self._minds_case else {})

    def run(
        self,
        stage: Stage,
        *,
        draft: bool = False,
        meanwhile: Callable[[], object] = tuple,
        line: str = "",
    ) -> tuple[int, str]:
        """TeX's exit code and what it printed. It executes `line` at the pause."""
        for earlier in self.workspace.home.glob("output-*"):
            if not earlier.name.startswith(f"output-{os.getpid()}-"):
                shutil.rmtree(earlier, ignore_errors=True)
        for name in self.workspace.output_folders(stage.files):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        running = self.running or self.start(draft=draft)
        assert running.process.stdin
        with suppress(OSError):  # it has met an error already, which its log tells
            os.write(running.process.stdin.fileno(), f"{line}\n".encode())
        try:
            code, printed = self.workspace.finish(running, meanwhile)
        finally:
            self.running = None
            if self.mirror:
                self.mirror.collect(self.folder)
        complaints = read_text(self.file(".stderr")) if code else ""
        return code, printed + re.sub(r"kdebug:.*\n", "", complaints)

    def inputs(self) -> list[str]:
        """The files that TeX has opened so far, as it names them, and its piped commands."""
        lines = self.file(".fls").read_bytes().splitlines() if self.file(".fls").exists() else []
        return [os.fsdecode(line[6:]) for line in dict.fromkeys(lines) if line[:6] == b"INPUT "]

    def recorded(self) -> list[Path]:
        return list(map(self.origin, self.inputs()))

    def tried(self, commands: Sequence[str] = ()) -> set[str]:
        """What TeX, Lua and the `commands` have asked for so far, named as in a read-set."""
        asked = asked_for(self.workspace, self.folder, self.file(".stderr").read_bytes(), commands)
        return asked | set(self.mirror.opened() if self.mirror else ())

    def has_missed_a_file(self) -> bool:
        """Whether TeX would have found a file if it had ignored letter case, as it usually does."""
        return self._minds_case and differs_by_case(self.workspace, self.file(".stderr"))

    def unpack_format(self) -> None:
        for name in () if self._format or self.mirror else self.inputs():
            if name.endswith(".fmt"):
                formats.unpack(self.workspace, self.origin(name))

    def origin(self, name: str) -> Path:
        """The file that TeX knows by this name."""
        if self._format and name.endswith(".fmt"):
            return self._format
        return (
            self.mirror.origin(name, self.folder) if self.mirror else self.workspace.folder / name
        )

    def auxiliary(self) -> dict[str, bytes]:
        """What one pass may leave for the next."""
        return {
            path.relative_to(self.folder).as_posix(): path.read_bytes()
            for path in self.folder.rglob("*")
            if path.is_file() and path.suffix not in _NEVER_READ_BACK
        }

    def stop(self) -> None:
        if self.running:
            self.running.stop()

    def discard(self) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)
