"""Decide which of a process's actions concern the author's data, and write them to the journal."""

import glob
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path, PurePath
from types import FrameType
from typing import Any

from factpress.base.diagnostics import Diagnostic
from factpress.base.installation import ENGINE, is_library
from factpress.base.tree import is_litter
from factpress.results import paths
from factpress.results.fingerprints import fingerprint, is_generated
from factpress.results.producer import Job
from factpress.results.python import caches
from factpress.results.python.journal import Journal

RUN_VARIABLE = "FACTPRESS_OBSERVED"  # names the file from which a worker learns of its run
STARTUP = str(Path(__file__).with_name("startup"))  # on PYTHONPATH, for our sitecustomize.py

_EXISTENCE_TESTS = {*"exists lexists isfile isdir is_file is_dir access select_exists".split()}
# Library functions whose look at a path cannot affect a result.
_IGNORED_CALLERS = {*"realpath resolve which mkdir makedirs rmtree checkcache updatecache".split()}
# These ask about a file before they write it, which does not make it a cache.
_WRITING_CALLERS = {"save", "copy", "copy2", "copyfile"}
# Modules that look only at files of their own.
_IGNORED_MODULES = (
    *("importlib._bootstrap", "importlib.metadata", "_frozen_importlib", "tempfile", "mimetypes"),
    *("zoneinfo", "matplotlib.font_manager", "matplotlib.dviread", "matplotlib.texmanager"),
)
# A file outside the project that any other library writes is that library's, such as a download.
_STORING = (*"pandas numpy scipy polars pyarrow xarray h5py diskcache".split(), "joblib.memory")
# A read or a start that passes through only these modules is the author's own.
_PASSING_VARIABLES = {*"os posixpath ntpath pathlib collections _collections_abc string".split()}
_PASSING_PROGRAMS = {
    *"subprocess os asyncio concurrent multiprocessing threading contextlib".split()
}
# These start programs that read no data: compilers, and questions about the machine.
_STARTING_HELPERS = (
    *"platform ctypes uuid numpy sklearn matplotlib cpuinfo joblib.externals.loky.backend".split(),
    *"torch jax triton numba pytensor setuptools".split(),
)
_PROGRAM_EVENTS = {"subprocess.Popen": 1, "os.system": 0, "os.posix_spawn": 1, "os.exec": 1}
# A pattern has a folder or an ending, and searches neither the whole disk nor the network.
_PATTERN = re.compile(r"(?!/[^/]*[*?[]|.*://)(?=.*(/|\*\.\w)).*[*?[].*")
_JOBLIB_ENTRY = "output.pkl"
_ENGINE = str(ENGINE)  # now, since turning a path into text is observed later


class Observer:
    """Writes to a run's journal what one of its processes does.

    Args:
        job: The run.
        journal: Its journal's file.
        started: When it began, in nanoseconds on the file system's clock.
        has_inputs: Whether its function says, with `inputs=`, what other programs read.
    """

    def __init__(self, job: Job, journal: Path, started: int, has_inputs: bool) -> None:
        self.job, self.project, self.journal = job, job.project, Journal(journal)
        self.started, self.has_inputs = started, has_inputs
        self.modules: set[str] = set()  # the author's, by absolute path
        self._made: set[Path] = {job.scratch}
        self._noted: set[tuple[str, str]] = set()
        self._temporary = (Path(tempfile.gettempdir()), Path("/dev/shm"))
        self._thread, self._is_over = threading.local(), False

    @contextmanager
    def paused(self) -> Iterator[None]:
        before, self._thread.paused = self.is_paused(), True
        try:
            yield
        finally:
            self._thread.paused = before

    def stop(self) -> None:
        self._is_over = True

    def is_paused(self) -> bool:
        return self._is_over or getattr(self._thread, "paused", False)

    def add(self, event: str, *details: Any) -> None:
        with self.paused():
            self.journal.add(event, *details)

    def note(self, kind: str, name: str, found: Any) -> None:
        self.add("input", kind, name, found)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """For `sys.addaudithook`."""
        if event == "open":
            path, _, flags = arguments
            if flags & (os.O_TRUNC | os.O_EXCL):
                self.made(path)
            elif not flags & os.O_WRONLY:
                self.see("files", path, is_opened=True)
            else:
                self._admit_cache(path)  # any other file that is only added to is a log
        elif event in ("os.listdir", "os.scandir"):
            self.see("folders", arguments[0] or ".")
            if event == "os.scandir" and is_authors_code(sys._getframe(1).f_code.co_filename):
                with self.paused():  # its entries give sizes, and native code cannot be wrapped
                    entries = glob.glob(f"{glob.escape(self.text(arguments[0]) or '.')}/*")  # noqa: PTH207
                for entry in entries:
                    self.see("files", entry)
        elif event == "os.rename":
            if self.text(arguments[1]).endswith(f"{os.sep}{_JOBLIB_ENTRY}"):
                self.see("exists", arguments[1])  # joblib may fill a new cache without looking
            self.made(arguments[1])
        elif event == "tempfile.mkdtemp":
            self.made(arguments[0])
        elif event == "os.mkdir" and not self.is_paused() and self.text(arguments[0]):
            if self._is_chosen(folder := self.locate(arguments[0])):
                self.add("new_folders", self._name(folder))
            else:
                self.made(folder)
        elif event == "sqlite3.connect":
            self.database(self.text(arguments[0]))
        elif event in _PROGRAM_EVENTS and not self.is_paused():
            folder, environment = arguments[2:] if event == "subprocess.Popen" else (None, None)
            self._program(arguments[_PROGRAM_EVENTS[event]], folder, environment)

    def see(self, kind: str, given: Any, is_opened: bool = False) -> None:
        """Note an input of one of `PATH_KINDS`, just before the process looks at it."""
        if self.is_paused() or not self.text(given):
            return
        with self.paused():
            name = self._name(path := self.locate(given))
            if (kind, name) not in self._noted:
                if not self._is_authors(kind, path):
                    return
                self._noted.add((kind, name))
                self.job.await_steps(name)
                if kind == "folders":
                    for file, writers in list(self.writers.items()):
                        is_own = any(w.producer == self.job.producer.name for w in writers)
                        if is_own and PurePath(file).parent == PurePath(name):
                            self.admit(file)
                elif self.admit(name):
                    return
                self.note(kind, name, found := fingerprint(self.project, kind, name))
                if found is None and self._is_chosen(path):
                    self.journal.add("chosen", name)
            if is_opened:
                self.journal.add("opened", name)

    def stat(self, given: Any) -> None:
        """A size may become a result, so any look but a test of existence counts as a read."""
        names = set() if self.is_paused() else {frame.f_code.co_name for frame in _callers()}
        if names and names.isdisjoint(_WRITING_CALLERS):
            is_test = not names.isdisjoint(_EXISTENCE_TESTS)
            self.see("exists" if is_test else "files", given, is_opened=not is_test)

    @cached_property
    def writers(self) -> dict[str, list[caches.Writer]]:
        return caches.find_writers(self.job, self.journal.path)

    def admit(self, name: str) -> bool:
        """Whether the file is a cache that may be read. An outdated one is moved aside."""
        with suppress(OSError, ValueError):  # it is absent, or another process has just moved it
            if (self.project.root / name).stat().st_mtime_ns > self.started:
                self.writers = caches.find_writers(self.job, self.journal.path)
            writers = self.writers.get(name, [])
            verdict = caches.admit(self.project, self.job.producer, name, writers, self.started)
            if isinstance(verdict, Diagnostic):
                self.journal.add("moved", name)
                self.job.say(str(verdict)) if verdict.note else self.job.refuse(verdict)
            elif verdict is not None:
                self.journal.add("cache", name, verdict)
                return True
        return False

    def made(self, given: Any) -> None:
        if self.is_paused() or not self.text(given):
            return
        with self.paused():  # `tempfile` announces a new file by the name of its folder
            if not (path := self.locate(given)).is_dir():
                if self._is_chosen(path) and self._is_authors("files", path):
                    self.journal.add("chosen", self._name(path))
                self._made.add(path)
                self.journal.add("made", self._name(path))

    def _admit_cache(self, given: Any) -> None:
        if not self.is_paused() and self.text(given):
            with self.paused():
                name = self._name(self.locate(given))
                if any(writer.is_cache for writer in self.writers.get(name, ())):
                    self.admit(name)

    def fetched(self, path: Path) -> None:
        self._made.add(path)  # so that it is not hashed
        self.add("fetched", self._name(path))

    def database(self, name: str) -> None:
        if (database := paths.plain(name)) not in ("", ":memory:") and "mode=memory" not in name:
            self.see("files", database, is_opened=True)
            with self.paused():
                is_new = not Path(database).exists() and "mode=ro" not in name
            if is_new:
                self.made(database)
            elif Path(f"{database}-wal").exists():
                self.see("files", f"{database}-wal")

    def read_all(self, pattern: Any, is_opened: bool = True) -> bool:
        """Note a file, all that is in a folder, or what a pattern matches. False if nothing."""
        if isinstance(pattern, list | tuple):
            return all([self.read_all(each, is_opened) for each in pattern])  # noqa: C419
        if self.is_paused() or not (name := self.text(pattern)) or name.startswith(":memory:"):
            return False
        found = self.matches(name)
        for match in found or [paths.plain(name)]:
            for path in paths.contents(Path(match)):
                self.see("files", path, is_opened)
        return bool(found)

    def matches(self, name: str) -> list[str]:
        """What a path or a pattern names. The folders that are searched become inputs."""
        with self.paused():
            pattern = paths.as_pattern(name)
        return glob.glob(pattern, recursive=True)  # noqa: PTH207 (it may be absolute)

    def mention(self, given: Any, folder: Any = None, is_query: bool = False) -> None:
        """Note the files that a command or a query names. Some of them may be its outputs."""
        if isinstance(given, list | tuple | dict):
            for each in given.values() if isinstance(given, dict) else given:
                self.mention(each, folder, is_query)
        elif not self.is_paused() and (text := self.text(given)):
            for word in paths.words(text):
                if is_query and "." not in word and "/" not in word:
                    continue  # queries may come by the million
                self.name(name := os.path.join(self.text(folder), paths.plain(word)), True)  # noqa: PTH118
                with self.paused():
                    if is_pattern := bool(_PATTERN.fullmatch(name)):
                        self.job.await_steps(self._name(self.locate(PurePath(name).parent)))
                    is_pattern = is_pattern and bool(self.matches(name))  # and not arithmetic
                for match in self.matches(name) if is_pattern else ():
                    self.name(match, is_given=True)

    def name(self, given: str, is_given: bool = False) -> None:
        """Note a file that may be read out of sight. It is an input unless the run changes it.

        With `is_given` it was handed to a program or a query, which may also be about to make it.
        """
        self._admit_cache(given if is_given else None)
        with self.paused(), suppress(OSError, ValueError):
            if (name := self._name(path := self.locate(given))) in self.job.awaited:
                self.job.await_steps(name)
            is_file = path.is_file()
            is_program = name.startswith("../") and not path.suffix and os.access(path, os.X_OK)
            is_likely = is_file or (is_given and path.suffix and path.parent.is_dir())
            is_wanted = is_likely and not is_generated(name) and not is_program
            if is_wanted and self._is_authors("files", path):
                self.journal.add("named", name)
                if is_given and is_file:
                    self.journal.add("opened", name)

    def variable(self, name: str) -> None:
        """Note a look at one environment variable, or with `*` at the names of them all."""
        if self.is_paused():
            return
        if not all(module.partition(".")[0] in _PASSING_VARIABLES for module in _libraries()):
            self.add("variables", name.strip("*"))
        elif name == "*":
            self.add("variables", name)
        else:
            with self.paused():
                self.note("variables", name, fingerprint(self.project, "variables", name))

    def _program(self, command: Any, folder: Any, environment: Any) -> None:
        self.mention(command, folder)
        starters = [m for m in _libraries() if m.partition(".")[0] not in _PASSING_PROGRAMS]
        is_importing = any("importlib" in module for module in starters[1:])
        if starters and (starters[0].startswith(_STARTING_HELPERS) or is_importing):
            return
        given = [command] if isinstance(command, str | bytes | os.PathLike) else command
        first, *rest = [self.text(part) for part in given] or [""]
        with self.paused():
            for name in re.findall(r"\$\{?([A-Za-z_]\w*)", " ".join([first, *rest])):
                self.note("variables", name, fingerprint(self.project, "variables", name))
        is_isolated = any(re.fullmatch(r"-\w*[IES]\w*", option) for option in rest[:3])
        if is_isolated or not self.can_follow(first, environment):
            line = rest[1] if first == "/bin/sh" and rest[:1] == ["-c"] else first
            self.require_inputs(PurePath(next(iter(line.split()), "")).name)

    def can_follow(self, program: Any, environment: Any = None) -> bool:
        """Whether a process started with these will be observed too."""
        with self.paused():
            given = os.environ if environment is None else environment
            joins = RUN_VARIABLE in given and STARTUP in given.get("PYTHONPATH", "")
            return joins and self.text(program) == sys.executable

    def require_inputs(self, started: str) -> None:
        """The run starts something that cannot be observed."""
        if not self.has_inputs:
            producer = self.job.producer
            message = f"'{producer.name}' starts {started}, and what that reads cannot be seen"
            hint = f"name it: @{producer.kind}(inputs=[...]); write inputs=[] if it reads nothing"
            with self.paused():
                self.job.refuse(producer.mistake(message, hint))

    def text(self, given: Any) -> str:
        with self.paused():
            text = os.fsdecode(given) if isinstance(given, str | bytes | os.PathLike) else ""
        return "" if "\0" in text else text

    def locate(self, given: Any) -> Path:
        """The absolute path. One that enters the project through a link is given from the root."""
        with self.paused():
            path, root = paths.absolute(given), self.project.root
            if not path.is_relative_to(root) and not is_library(str(path)):
                for folder in reversed(path.parents):
                    if (real := Path(os.path.realpath(folder))).is_relative_to(root):
                        return real / path.relative_to(folder)
            return path

    def _name(self, path: Path) -> str:
        with self.paused():
            return self.project.relative(path)

    def _is_chosen(self, path: Path) -> bool:
        """Whether the author, and not a library, has chosen this place to write to."""
        if any(map(is_litter, path.parts[-2:])):
            return False
        outer = [m for m in _libraries() if m.partition(".")[0] not in sys.stdlib_module_names]
        return path.is_relative_to(self.project.root) or all(
            m.startswith(_STORING) for m in outer[-1:]
        )

    def _is_authors(self, kind: str, path: Path) -> bool:
        root = self.project.root
        if is_library(str(path)) or str(path) in self.modules or path == Path(sys.executable):
            return False
        if not self._made.isdisjoint([path, *path.parents]):
            return False
        if kind != "folders" and root.is_relative_to(path):
            return False
        libraries = list(_libraries())
        if not path.is_relative_to(root):
            is_drawing = any(module.startswith("matplotlib") for module in libraries)
            is_font = is_drawing and path.suffix.lower() in (".otf", ".ttf", ".ttc", ".afm")
            if is_font or paths.is_system(path) or (libraries and self._is_scratch(path)):
                return False
        if path.name != _JOBLIB_ENTRY and "joblib._store_backends" in libraries:
            return False  # joblib's notes on its cache
        if kind != "links" and any(f.f_code.co_name in _IGNORED_CALLERS for f in _callers()):
            return False
        return not any(module.startswith(_IGNORED_MODULES) for module in libraries)

    def _is_scratch(self, path: Path) -> bool:
        """Whether a library is looking for a place for temporary files."""
        folders = [each for each in (path, *path.parents) if each.parent in self._temporary]
        is_missing = any(not folder.exists() for folder in folders) and not self._is_chosen(path)
        return path in self._temporary or is_missing


def _callers() -> Iterator[FrameType]:
    """The frames between here and the author's code."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_authors_code(frame.f_code.co_filename):
        yield frame
        frame = frame.f_back


def _libraries() -> Iterator[str]:
    """The modules of those frames, from the innermost, without our own."""
    for frame in _callers():
        file, module = frame.f_globals.get("__file__"), str(frame.f_globals.get("__name__"))
        if not (str(file).startswith(_ENGINE) or is_authors_code(str(file))):
            yield module


def is_third_party(file: str) -> bool:
    return f"-packages{os.sep}" in file and not file.startswith(_ENGINE)


@cache
def is_authors_code(file: str) -> bool:
    # Cython names its frames by relative paths, and generated code has names like <string>.
    return os.path.isabs(file) and not is_library(file)  # noqa: PTH117
