"""Decide which of a process's actions concern the author's data, and write them to the journal."""

import glob
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PurePath
from types import FrameType
from typing import Any

from factpress.base.installation import ENGINE, is_library
from factpress.base.settings import Project
from factpress.base.tree import is_litter
from factpress.data.pins import Pin
from factpress.results import paths
from factpress.results.fingerprints import fingerprint, is_generated
from factpress.results.python.api import Host
from factpress.results.python.caches import Caches

RUN_VARIABLE = "FACTPRESS_OBSERVED"  # names the file from which a worker learns of its run
STARTUP = str(ENGINE / "results/startup")  # on PYTHONPATH, for our sitecustomize.py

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
# To read a variable or to start a program through only these modules is the author's own act.
_PASS_VARIABLES = {*"os posixpath ntpath pathlib collections _collections_abc string".split()}
_PASS_PROGRAMS = {*"subprocess os asyncio concurrent multiprocessing threading contextlib".split()}
# These start programs that read no data: compilers, and questions about the machine.
_STARTING_HELPERS = (
    *"platform ctypes uuid numpy sklearn matplotlib cpuinfo joblib.externals.loky.backend".split(),
    *"torch jax triton numba pytensor setuptools".split(),
)
# A pattern has a folder or an ending, and searches neither the whole disk nor the network.
_PATTERN = re.compile(r"(?!/[^/]*[*?[]|.*://)(?=.*(/|\*\.\w)).*[*?[].*")
_JOBLIB_ENTRY = "output.pkl"
_ENGINE = str(ENGINE)  # now, since turning a path into text is observed later


def _on_path(method: Callable[..., None]) -> Callable[..., None]:
    """The caller gives a path in any form, and the method gets it absolute and from the root.

    The method is skipped while the observer is paused, and what it does itself is not observed.
    """

    def handle(observer: "Observer", given: Any, *details: Any, **options: Any) -> None:
        if not observer.is_paused() and (text := _as_text(given)):
            with observer.paused():
                path = observer.locate(text)
                method(observer, path, observer.project.relative(path), *details, **options)

    return handle


class Observer(Host):
    """Writes to a run's journal what one of its processes does.

    Args:
        caches: Those of the run, with its job and its journal.
        has_inputs: Whether its function says, with `inputs=`, what other programs read.
    """

    def __init__(self, caches: Caches, has_inputs: bool) -> None:
        self.caches, self.job, self.has_inputs = caches, caches.job, has_inputs
        self.modules: set[str] = set()  # the author's, by absolute path
        self.is_over = False
        self._made: set[Path] = {self.job.scratch}
        self._noted: set[tuple[str, str]] = set()
        self._temporary = (Path(tempfile.gettempdir()), Path("/dev/shm"))
        self._thread = threading.local()

    @property
    def project(self) -> Project:
        return self.job.project

    @contextmanager
    def paused(self) -> Iterator[None]:
        before, self._thread.paused = self.is_paused(), True
        try:
            yield
        finally:
            self._thread.paused = before

    def is_paused(self) -> bool:
        return self.is_over or getattr(self._thread, "paused", False)

    def add(self, event: str, *details: Any) -> None:
        with self.paused():
            self.caches.journal.add(event, *details)

    def note(self, kind: str, name: str, fingerprint: Any) -> None:
        self.add("input", kind, name, fingerprint)

    def fetch(self, pin: Pin) -> Path:
        with self.paused():
            self._made.add(path := self.job.fetch(pin))  # so that it is not hashed
            self.add("fetched", self.project.relative(path))
        return path

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """For `sys.addaudithook`."""
        match event:
            case "open":
                path, _, flags = arguments
                if flags & (os.O_TRUNC | os.O_EXCL):
                    self.made(path)
                elif flags & os.O_WRONLY:
                    self._may_add_to(path)
                else:
                    self.see(path, "files", is_opened=True)
            case "os.listdir" | "os.scandir":
                self.see(arguments[0] or ".", "folders")
                if event == "os.scandir" and is_authors_code(sys._getframe(1).f_code.co_filename):
                    self._see_entries(_as_text(arguments[0]) or ".")
            case "os.rename":
                if _as_text(arguments[1]).endswith(f"{os.sep}{_JOBLIB_ENTRY}"):
                    self.see(arguments[1], "exists")  # joblib may fill a new cache without looking
                self.made(arguments[1])
            case "tempfile.mkdtemp":
                self.made(arguments[0])
            case "os.mkdir":
                self.made(arguments[0], is_folder=True)
            case "sqlite3.connect":
                self.database(_as_text(arguments[0]))
            case "subprocess.Popen":
                self._program(*arguments[1:])
            case "os.posix_spawn" | "os.exec":
                self._program(arguments[1])
            case "os.system":
                self._program(arguments[0])

    @_on_path
    def see(self, path: Path, name: str, kind: str, is_opened: bool = False) -> None:
        """Note an input of one of `PATH_KINDS`, just before the process looks at it."""
        if (kind, name) not in self._noted:
            if not self._is_authors(kind, path):
                return
            self._noted.add((kind, name))
            self.job.await_steps(name)
            if kind == "folders":
                self.caches.admit_own_in(name)
            elif self.caches.admit(name):
                return
            self.note(kind, name, found := fingerprint(self.project, kind, name))
            if found is None and self._is_chosen(path):
                self.add("chosen", name)
        if is_opened:
            self.add("opened", name)

    def _see_entries(self, folder: str) -> None:
        """The entries of `os.scandir` give their sizes in native code, which cannot be wrapped."""
        with self.paused():
            entries = glob.glob(f"{glob.escape(folder)}/*")  # noqa: PTH207
        for entry in entries:
            self.see(entry, "files")

    def stat(self, given: Any) -> None:
        """A size may become a result, so any look but a test of existence counts as a read."""
        if not self.is_paused() and _WRITING_CALLERS.isdisjoint(callers := _functions()):
            is_test = not _EXISTENCE_TESTS.isdisjoint(callers)
            self.see(given, "exists" if is_test else "files", is_opened=not is_test)

    @_on_path
    def made(self, path: Path, name: str, is_folder: bool = False) -> None:
        """What the run makes or overwrites is no input, and nor is anything in a scratch folder."""
        if is_folder and self._is_chosen(path):
            self.add("new_folders", name)
        elif not path.is_dir():  # `tempfile` announces a new file by the name of its folder
            if self._is_chosen(path) and self._is_authors("files", path):
                self.add("chosen", name)
            self._made.add(path)
            self.add("made", name)

    @_on_path
    def _may_add_to(self, path: Path, name: str) -> None:
        """An outdated cache must go first. Any other file that is only added to is a log."""
        if any(writer.is_cache for writer in self.caches.writers.get(name, ())):
            self.caches.admit(name)

    def database(self, name: str) -> None:
        """SQLite is about to open this, and makes it if it is absent."""
        if (database := paths.plain(name)) not in ("", ":memory:") and "mode=memory" not in name:
            self.see(database, "files", is_opened=True)
            with self.paused():
                is_new = not Path(database).exists() and "mode=ro" not in name
            if is_new:
                self.made(database)
            elif Path(f"{database}-wal").exists():
                self.see(f"{database}-wal", "files")

    def read_all(self, given: Any, is_opened: bool = True) -> bool:
        """Note a file, all that is in a folder, or what a pattern matches. False if nothing."""
        if self.is_paused() or not (name := _as_text(given)) or name.startswith(":memory:"):
            return False
        found = self.matches(name)
        for match in found or [paths.plain(name)]:
            for path in paths.contents(Path(match)):
                self.see(path, "files", is_opened)
        return bool(found)

    def matches(self, name: str) -> list[str]:
        """What a path or a pattern names. Unless paused, the searched folders become inputs."""
        with self.paused():
            pattern = paths.as_pattern(name)
        return glob.glob(pattern, recursive=True)  # noqa: PTH207 (it may be absolute)

    def mention(self, given: Any, folder: Any = None, is_query: bool = False) -> None:
        """Note the files that a command or a query names. Some of them may be its outputs."""
        texts = () if self.is_paused() else filter(None, _texts(given))
        for word in (word for text in texts for word in paths.words(text)):
            if is_query and "." not in word and "/" not in word:
                continue  # queries may come by the million
            name = os.path.join(_as_text(folder), paths.plain(word))  # noqa: PTH118
            for file in (name, *(self.matches(name) if self._is_pattern(name) else ())):
                self._may_add_to(file)
                self.name(file, is_given=True)

    def _is_pattern(self, word: str) -> bool:
        """One that matches nothing, even once the steps have run, may be arithmetic."""
        if not _PATTERN.fullmatch(word):
            return False
        with self.paused():
            self.job.await_steps(self.project.relative(self.locate(PurePath(word).parent)))
            return bool(self.matches(word))

    def name(self, given: str, is_given: bool = False) -> None:
        """Note a file that may be read out of sight. It is an input unless the run changes it.

        With `is_given` it was handed to a program or a query, which may also be about to make it.
        """
        with self.paused(), suppress(OSError, ValueError):
            if (name := self.project.relative(path := self.locate(given))) in self.job.awaited:
                self.job.await_steps(name)
            is_file = path.is_file()
            is_program = name.startswith("../") and not path.suffix and os.access(path, os.X_OK)
            is_likely = is_file or (is_given and path.suffix and path.parent.is_dir())
            is_wanted = is_likely and not is_generated(name) and not is_program
            if is_wanted and self._is_authors("files", path):
                self.add("named", name)
                if is_given and is_file:
                    self.add("opened", name)

    def variable(self, name: str) -> None:
        """Note a look at one environment variable, or with `*` at the names of them all."""
        if self.is_paused():
            return
        if _libraries(besides=_PASS_VARIABLES):
            self.add("variables", name.strip("*"))
        elif name == "*":
            self.add("variables", name)
        else:
            self._note_variable(name)

    def _note_variable(self, name: str) -> None:
        with self.paused():
            self.note("variables", name, fingerprint(self.project, "variables", name))

    def _program(self, command: Any, folder: Any = None, environment: Any = None) -> None:
        if self.is_paused():
            return
        self.mention(command, folder)
        starters = _libraries(besides=_PASS_PROGRAMS)
        is_importing = any("importlib" in module for module in starters[1:])
        if starters and (starters[0].startswith(_STARTING_HELPERS) or is_importing):
            return
        first, *rest = list(_texts(command)) or [""]
        for name in re.findall(r"\$\{?([A-Za-z_]\w*)", " ".join([first, *rest])):
            self._note_variable(name)
        is_isolated = any(re.fullmatch(r"-\w*[IES]\w*", option) for option in rest[:3])
        if is_isolated or not self.can_follow(first, environment):
            line = rest[1] if first == "/bin/sh" and rest[:1] == ["-c"] else first
            self.require_inputs(PurePath(next(iter(line.split()), "")).name)

    def can_follow(self, program: Any, environment: Any = None) -> bool:
        """Whether a process started with these will be observed too."""
        with self.paused():
            given = os.environ if environment is None else environment
            joins = RUN_VARIABLE in given and STARTUP in given.get("PYTHONPATH", "")
            return joins and _as_text(program) == sys.executable

    def require_inputs(self, started: str) -> None:
        """The run starts something that cannot be observed."""
        if not self.has_inputs:
            producer = self.job.producer
            message = f"'{producer.name}' starts {started}, and what that reads cannot be seen"
            hint = f"name it: @{producer.kind}(inputs=[...]); write inputs=[] if it reads nothing"
            with self.paused():
                self.job.refuse(producer.mistake(message, hint))

    def locate(self, given: Any) -> Path:
        """The absolute path. One that enters the project through a link is given from the root."""
        with self.paused():
            path, root = paths.absolute(given), self.project.root
            if not path.is_relative_to(root) and not is_library(str(path)):
                for folder in reversed(path.parents):
                    if (real := Path(os.path.realpath(folder))).is_relative_to(root):
                        return real / path.relative_to(folder)
            return path

    def _is_chosen(self, path: Path) -> bool:
        """Whether the author, and not a library, has chosen this place to write to."""
        if any(map(is_litter, path.parts[-2:])):
            return False
        called = _libraries(besides=sys.stdlib_module_names)
        is_for_author = not called or called[-1].startswith(_STORING)
        return is_for_author or path.is_relative_to(self.project.root)

    def _is_authors(self, kind: str, path: Path) -> bool:
        """Whether a look at this path is a look at the author's data."""
        root = self.project.root
        if is_library(str(path)) or str(path) in self.modules or path == Path(sys.executable):
            return False
        if not self._made.isdisjoint([path, *path.parents]):
            return False
        if kind != "folders" and root.is_relative_to(path):
            return False
        libraries = _libraries()
        if not path.is_relative_to(root):
            is_drawing = any(module.startswith("matplotlib") for module in libraries)
            is_font = is_drawing and path.suffix.lower() in (".otf", ".ttf", ".ttc", ".afm")
            if is_font or paths.is_system(path) or (libraries and self._is_scratch(path)):
                return False
        if path.name != _JOBLIB_ENTRY and "joblib._store_backends" in libraries:
            return False  # joblib's notes on its cache
        if kind != "links" and not _IGNORED_CALLERS.isdisjoint(_functions()):
            return False
        return not any(module.startswith(_IGNORED_MODULES) for module in libraries)

    def _is_scratch(self, path: Path) -> bool:
        """Whether a library is looking for a place for temporary files."""
        folders = [each for each in (path, *path.parents) if each.parent in self._temporary]
        is_missing = any(not folder.exists() for folder in folders) and not self._is_chosen(path)
        return path in self._temporary or is_missing


def _as_text(given: Any) -> str:
    """Nothing for what cannot be a path, such as an open file."""
    text = os.fsdecode(given) if isinstance(given, str | bytes | os.PathLike) else ""
    return "" if "\0" in text else text


def _texts(given: Any) -> Iterator[str]:
    if isinstance(given, list | tuple | dict):
        for each in given.values() if isinstance(given, dict) else given:
            yield from _texts(each)
    else:
        yield _as_text(given)


def _callers() -> Iterator[FrameType]:
    """The frames between here and the author's code, from the innermost."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_authors_code(frame.f_code.co_filename):
        yield frame
        frame = frame.f_back


def _functions() -> set[str]:
    return {frame.f_code.co_name for frame in _callers()}


def _libraries(besides: Collection[str] = ()) -> list[str]:
    """The modules of those frames, without our own and those of the packages `besides`."""
    modules = []
    for frame in _callers():
        file, module = str(frame.f_globals.get("__file__")), str(frame.f_globals.get("__name__"))
        if not (file.startswith(_ENGINE) or is_authors_code(file)):
            modules.append(module)
    return [module for module in modules if module.partition(".")[0] not in besides]


def is_third_party(file: str) -> bool:
    return f"-packages{os.sep}" in file and not file.startswith(_ENGINE)


@cache
def is_authors_code(file: str) -> bool:
    # Cython names its frames by relative paths, and generated code has names like <string>.
    return os.path.isabs(file) and not is_library(file)  # noqa: PTH117
