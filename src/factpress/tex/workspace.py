"""Where and how TeX's programs run for one document."""

import calendar
import os
import re
import subprocess
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from factpress.base import process, system
from factpress.base.cache import Memo
from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import decode_output, write_atomically
from factpress.base.settings import Document, Project
from factpress.tex.deadline import SIGNAL_PAGES, Deadline
from factpress.tex.engines import ENGINES, Engine, job_name

LONGEST_LOG_LINE = 10_000  # BibTeX aborts at 20,000 or more

_DISTRIBUTION = re.compile(
    r"[/\\](texmf[\w-]*|texlive|miktex|(share|etc|Library|Windows)[/\\]fonts|\.fonts)[/\\]", re.I
)
# Of TeX's restricted list, the programs that write nothing. The others run only in a `Mirror`.
HARMLESS_PROGRAMS = "kpsewhich,extractbb,texosquery-jre8"
SEARCH_VARIABLES = ("TEXINPUTS", "BIBINPUTS", "BSTINPUTS", "LUAINPUTS", "OPENTYPEFONTS", "TTFONTS")
_POLL = 0.02  # seconds between looks at `cancel`
_SLOW_POLL = 0.5  # and at the deadline alone


class Running(NamedTuple):
    program: str
    process: subprocess.Popen[bytes]
    deadline: Deadline

    def stop(self) -> None:
        with suppress(OSError), self.process:  # which closes its pipes, and waits
            self.process.kill()


class Cancelled(Exception):
    """A program was stopped, because its outcome is no longer wanted."""


class TimedOut(Failure):
    """A program was stopped at its deadline."""


@dataclass(frozen=True)
class Workspace:
    """TeX runs in the author's folder, so that their paths hold, but writes only under `home`."""

    project: Project
    document: Document
    home: Path
    synctex: bool = False
    runs_helpers: bool = True
    cancel: threading.Event | None = None  # once it is set, a running program is stopped

    @property
    def engine(self) -> Engine:
        return ENGINES[self.document.engine]

    @property
    def job(self) -> str:
        return job_name(self.document)

    @property
    def first_line(self) -> str:
        """The TeX with which a pass starts."""
        return rf"{SIGNAL_PAGES}\input{{factpress-prelude}}\input{{{self.job}.tex}}"

    def output_folders(self, staged: Iterable[str]) -> set[Path]:
        """The subfolders that TeX needs for its output: `\\include` writes an .aux file in one."""
        return {Path(name).parent for name in staged}

    def memo(self, name: str, stamp: object = None) -> Memo[Any]:
        return Memo(self.project, self.home / name, stamp)

    @property
    def kept_auxiliary(self) -> Memo[dict[str, bytes]]:
        """The auxiliary files of the last run that made a PDF."""
        return self.memo("auxiliary", self.document.engine)

    @property
    def asked_of_mirror(self) -> Memo[list[str]]:
        """The large and outside files that a `Mirror` must hold.

        It is saved once the document has tried to run a program, or to write in a subfolder.
        """
        return self.memo("asked-of-mirror")

    @property
    def needs_any_case(self) -> Memo[bool]:
        """It is saved once the document has asked for Plot.png where there is a plot.png."""
        return self.memo("needs-any-case")

    @property
    def needs_mirror(self) -> bool:
        return self.document.shell_escape or self.asked_of_mirror.load() is not None

    @property
    def searched(self) -> list[Path]:
        return self.project.searched(self.document)

    @property
    def folder(self) -> Path:
        return self.project.folder(self.document)

    @property
    def source(self) -> Path:
        return self.home / "source"

    @property
    def search_path(self) -> list[Path]:
        """Staged copies hide the author's originals, and a drawn figure any older file."""
        return [
            self.source,
            self.project.figures(self.document),
            self.folder,
            self.project.templates,
            *self.searched,
        ]

    def variable_folders(self, *, trees: bool = False) -> list[Path]:
        """The folders that variables such as TEXINPUTS add to the search path.

        With `trees`, those that are searched with all their subfolders, like the author's texmf.
        """
        paths = os.pathsep.join(os.environ.get(name, "") for name in SEARCH_VARIABLES)
        personal = os.environ.get("TEXMFHOME", f"~/texmf{os.pathsep}~/Library/texmf")
        entries = paths.split(os.pathsep) + [f"{t}//" for t in personal.split(os.pathsep) if t]
        chosen = (entry for entry in entries if entry and entry.endswith("//") == trees)
        tops = [self.folder / os.path.expanduser(entry) for entry in dict.fromkeys(chosen)]  # noqa: PTH111
        below = (folder for top in tops if trees for folder, _ in self.project.walk(top))
        return list(dict.fromkeys([*tops, *below]))

    def argument(self, path: Path) -> str:
        """Relative, so that no character of the project's own path can upset TeX."""
        return os.path.relpath(path.resolve(), self.folder.resolve()).replace(os.sep, "/")

    def is_installed(self, path: Path) -> bool:
        """Whether a file came with TeX. A format did, wherever it is kept."""
        name = str(path)
        in_project = name.startswith(f"{self.project.root}{os.sep}")
        return not in_project and bool(_DISTRIBUTION.search(name) or name.endswith(".fmt"))

    def write_source(self, texts: Mapping[str, str]) -> None:
        wanted = {self.source / name for name in texts}
        for path in self.source.rglob("*"):
            if path.is_file() and path not in wanted:
                path.unlink()
        for name, text in texts.items():
            write_atomically(self.source / name, text)

    def environment(self, output: Path) -> dict[str, str]:
        """The variables that a program gets on top of the author's."""
        ours = os.pathsep.join(map(self.argument, [*self.search_path, output]))
        date = self.project.date
        return {
            **{
                name: f"{ours}{os.pathsep}{os.environ.get(name, '')}{os.pathsep}"
                for name in SEARCH_VARIABLES
            },
            "SOURCE_DATE_EPOCH": str(calendar.timegm(date.timetuple()) if date else 0),
            "FORCE_SOURCE_DATE": "1" if date else "0",
            "OVERLEAF_TOKEN": "",  # a co-author's LaTeX can read the environment through kpsewhich
            "openout_any": "p",
            "max_print_line": str(LONGEST_LOG_LINE),
            "error_line": "254",
            "half_error_line": "238",
        }

    def run(self, command: Sequence[str], output: Path, **environment: str) -> tuple[int, str]:
        """A program's exit code and what it printed."""
        return self.finish(self.start(command, output, environment, stderr=subprocess.STDOUT))

    def start(
        self,
        command: Sequence[str],
        output: Path,
        environment: Mapping[str, str],
        folder: Path | None = None,
        **options: Any,
    ) -> Running:
        """Start a program in `folder`, or else the author's. `options` are those of `Popen`."""
        started = process.start(
            command,
            folder=folder or self.folder,
            environment={**self.environment(output), **environment},
            install=system.tex_hint(self.engine.debian_packages),
            **options,
        )
        is_tex = command[0] == self.engine.program
        recorder = (folder or output) / f"{self.job}.fls" if is_tex else None
        return Running(
            command[0], started, Deadline(started.pid, self.project.time_limit, recorder)
        )

    def finish(self, running: Running, meanwhile: Callable[[], object] = tuple) -> tuple[int, str]:
        """Wait for a program to end, after doing `meanwhile`. It is killed if that goes wrong."""
        program, started, deadline = running
        try:
            meanwhile()
            deadline.begin()
            while not deadline.has_passed():
                if self.cancel and self.cancel.is_set():
                    raise Cancelled
                with suppress(subprocess.TimeoutExpired):
                    printed, _ = started.communicate(timeout=_POLL if self.cancel else _SLOW_POLL)
                    return started.returncode, decode_output(printed)
        finally:
            running.stop()
        message = f"{program} was stopped {deadline.reason()}"
        verb = "set" if self.project.time_limit is None else "raise"
        hint = f"look for a macro that calls itself, or {verb} `time-limit` in the settings"
        raise TimedOut(Diagnostic(self.document.main, None, message, hint))
