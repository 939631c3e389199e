"""Python runs this first in each process of a step, and then reports what it looks at.

Each line of the report has a kind of input, 1 if the author's own code asked (else 0), and a name,
with tabs between. Any Python from 3.8 on may run this, so it imports nothing from factpress.
"""
# ruff: noqa: PTH100, PTH118, PTH119, PTH120, PTH123 (pathlib calls the watched functions)

from __future__ import annotations  # Python 3.8 and 3.9 cannot evaluate these

import functools
import genericpath
import importlib
import os
import re
import sys
import traceback
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader

_REPORT = os.environ["FACTPRESS_REPORT"]
_STANDARD = (os.path.dirname(os.__file__), os.path.dirname(__file__), "<frozen")
_PACKAGE = re.compile(r"(.*-packages[\\/])(?:__pycache__[\\/])?(\w*(?:\.py|(?![\w-])))?")
# What these read only shapes messages. Every script with argparse would otherwise depend on LANG.
_FOR_MESSAGES = ("warnings.py", "gettext.py", "_colorize.py")
_reported: set[str] = set()
_copying: list[str] = []  # the variables that a copy of the whole environment has yet to read


def _tell(kind: str, name: str, by_author: bool = False) -> None:
    if (line := f"{kind}\t{by_author:d}\t{name}\n") not in _reported and "\n" not in name:
        _reported.add(line)
        with open(_REPORT, "ab", buffering=0) as report:
            report.write(os.fsencode(line))


def _author_asks() -> bool:
    """Whether the nearest caller outside the standard library is the author's code."""
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        file = frame.f_code.co_filename
        if "-packages" in file or "importlib" in file:
            return False
        if not file.startswith(_STANDARD):
            return True
        if os.path.basename(file) in _FOR_MESSAGES or frame.f_code.co_name == "get_terminal_size":
            return False
    return False


def _see(kind: str, given: object) -> None:
    if isinstance(given, (str, bytes, os.PathLike)) and given != ":memory:":
        path = os.path.abspath(os.fsdecode(given))
        if package := _PACKAGE.match(path):
            if package[2] and kind == "files":
                _tell("installed", package[0].replace("__pycache__" + os.sep, ""))
        elif not path.startswith(_STANDARD):
            _tell(kind, path, _author_asks())


def _audit(event: str, arguments: tuple[object, ...]) -> None:
    if event in ("open", "sqlite3.connect", "import"):
        _see("files", arguments[event == "import"])
    elif event == "exec" and getattr(arguments[0], "co_filename", "").endswith(".py"):
        _see("code", arguments[0].co_filename)  # type: ignore[attr-defined]
    elif event in ("os.listdir", "os.scandir"):
        is_import = "importlib" in sys._getframe(1).f_code.co_filename
        _see("searched" if is_import else "folders", arguments[0] or ".")


def _stat(
    original: functools.partial[object], path: object, *more: object, **options: object
) -> object:
    """A file's size or date may become a result, so only a test of existence is not a read."""
    caller = sys._getframe(1).f_code.co_name
    if options.get("dir_fd") is None:
        _see("files" if caller in ("getsize", "getmtime") else "exists", path)
    return original(path, *more, **options)


class _Environment(type(os.environ)):  # type: ignore[misc]
    def __iter__(self) -> object:
        _copying[:] = names = list(super().__iter__())
        return iter(names)

    def __getitem__(self, name: str) -> object:
        if _copying[:1] == [name]:
            del _copying[0]
        elif _author_asks():
            _tell("variables", str(name), True)
        return super().__getitem__(name)


class _LastFinder:
    """Is asked only for a module that is nowhere, and reports where it would be."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> None:
        callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
        importer = next((file for file in callers if "importlib" not in file), "")
        if not (importer.startswith(_STANDARD) or "-packages" in importer):
            for folder in path or sys.path:
                place = os.path.abspath(os.path.join(folder, name.rpartition(".")[2]))
                _tell("exists", place)
                _tell("exists", place + ".py")


def _get_code(loader: SourceFileLoader, name: str) -> object:
    """The author's modules are compiled afresh: a .pyc with the same size and date may be stale."""
    if "-packages" in loader.path or loader.path.startswith(_STANDARD):
        return super(SourceFileLoader, loader).get_code(name)
    return loader.source_to_code(loader.get_data(loader.path), loader.path)


sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
_tell("version", "Python " + sys.version.split()[0])
_tell("installed", sys.executable)
sys.addaudithook(_audit)
sys.meta_path.append(_LastFinder)
SourceFileLoader.get_code = _get_code  # type: ignore[method-assign,assignment]
os.environ.__class__ = _Environment
os.stat = functools.partial(_stat, os.stat)  # type: ignore[assignment,arg-type]
for _ability in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
    _ability.add(os.stat)
for _test in ("exists", "isfile", "isdir"):  # on Windows they are native, and bypass os.stat
    setattr(os.path, _test, getattr(genericpath, _test))
_ours = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)  # the installation's own, which this one hid
except ImportError:
    sys.modules[__name__] = _ours
