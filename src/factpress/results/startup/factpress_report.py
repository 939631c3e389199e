"""Makes each Python process of a step report what it looks at.

Each line of the report has a kind of input, 1 if the author's own code asked (else 0), and a name,
with tabs between. Any Python from 3.8 on may run this, so it imports nothing from factpress.
"""
# ruff: noqa: PTH100, PTH118, PTH119, PTH120, PTH123, PTH208 (pathlib calls the watched functions)

from __future__ import annotations  # Python 3.8 and 3.9 cannot evaluate these

import functools
import genericpath
import os
import re
import sys
import traceback
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from typing import Any

_REPORT = os.environ["FACTPRESS_REPORT"]
_STANDARD = (os.path.dirname(os.__file__), os.path.dirname(__file__), "<frozen")
_PACKAGE = re.compile(r"(.*-packages[\\/])(?:__pycache__[\\/])?(\w*(?:\.py|(?![\w-])))?")
# What these read only shapes messages. Every script with argparse would otherwise depend on LANG.
_FOR_MESSAGES = ("warnings.py", "gettext.py", "_colorize.py")
_LOOKS = {name: getattr(os, name) for name in ("stat", "lstat", "access")}
_reported: set[str] = set()
_copying: list[str] = []  # the variables that a copy of the whole environment has yet to read


def _tell(kind: str, name: str, by_author: bool = False) -> None:
    if (line := f"{kind}\t{by_author:d}\t{name}\n") not in _reported and "\n" not in name:
        _reported.add(line)
        with open(_REPORT, "ab", buffering=0) as report:
            report.write(os.fsencode(line))


def _is_library(file: str) -> bool:
    return file.startswith(_STANDARD) or "-packages" in file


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


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("open", "sqlite3.connect", "import"):
        _see("files", arguments[event == "import"])
    elif event == "exec" and getattr(arguments[0], "co_filename", "").endswith(".py"):
        _see("code", arguments[0].co_filename)
    elif event in ("os.listdir", "os.scandir"):
        folder, caller = arguments[0] or ".", sys._getframe(1).f_code.co_filename
        _see("searched" if "importlib" in caller else "folders", folder)
        if event == "os.scandir" and not (_is_library(caller) or isinstance(folder, int)):
            for name in os.listdir(folder):  # its entries give their sizes in native code
                _see("files", os.path.join(folder, name))


def _look(name: str, /, path: object, *more: object, **options: object) -> object:
    """Stands in for `os.stat` and its like. To ask for a size or a date is to read the file."""
    frame = sys._getframe(1)
    caller = frame.f_code
    if caller.co_name == "stat" and frame.f_back:  # pathlib's, which only passes the call on
        caller = frame.f_back.f_code
    if options.get("dir_fd") is None and "realpath" not in caller.co_name:
        _see("exists", path)
        by_author = name != "access" and not _is_library(caller.co_filename)
        if by_author or caller.co_name in ("getsize", "getmtime"):
            _see("files", path)
    return _LOOKS[name](path, *more, **options)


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
        if not _is_library(importer):
            for folder in path or sys.path:
                place = os.path.abspath(os.path.join(folder, name.rpartition(".")[2]))
                _tell("exists", place)
                _tell("exists", place + ".py")


def _get_code(loader: SourceFileLoader, name: str) -> object:
    """The author's modules are compiled afresh: a .pyc with the same size and date may be stale."""
    if _is_library(loader.path):
        return super(SourceFileLoader, loader).get_code(name)
    return loader.source_to_code(loader.get_data(loader.path), loader.path)


_tell("version", "Python " + sys.version.split()[0])
_tell("installed", sys.executable)
sys.addaudithook(_audit)
sys.meta_path.append(_LastFinder)
SourceFileLoader.get_code = _get_code  # type: ignore[method-assign,assignment]
os.environ.__class__ = _Environment
for _name, _original in _LOOKS.items():
    setattr(os, _name, functools.partial(_look, _name))  # a class would bind a function
    for _able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        if _original in _able:
            _able.add(getattr(os, _name))
for _name in {"exists", "lexists", "isfile", "isdir"}.intersection(vars(genericpath)):
    setattr(os.path, _name, getattr(genericpath, _name))  # on Windows, these bypass os.stat
