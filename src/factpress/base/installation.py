"""What belongs to this machine's Python and not to the author."""

import os
import re
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

from factpress.base.files import digest, sha256

ENGINE = Path(__file__).resolve().parents[1]
# The parts of the engine that an analysis runs, or that store what it gives.
_COMPUTING = ("results/", "values/", "writers/", "data/", "base/files.py", "public.py")


@cache
def package_folders() -> tuple[str, ...]:
    folders = {*site.getsitepackages(), site.getusersitepackages()}
    folders |= {entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))}
    return tuple(sorted(folder for folder in folders if folder.endswith("-packages")))


@cache
def _library_prefixes() -> tuple[str, ...]:
    folders = [*package_folders(), *map(sysconfig.get_path, ("stdlib", "platstdlib")), str(ENGINE)]
    return tuple(f"{form}{os.sep}" for name in folders for form in (name, os.path.realpath(name)))


def is_library(path: str) -> bool:
    return f"{path}{os.sep}".startswith(_library_prefixes())


@cache
def engine_digest() -> str:
    """Changes with the engine's code, with Python, and with the version of any library.

    Nobody else knows the nanosecond of this installation, so a cache that came with a clone or an
    archive cannot have our seal, and is never unpickled.
    """
    installed = Path(__file__).stat().st_ctime_ns
    return digest([installed, _engine_code(), sys.version, [x.name for x in _distributions()]])


@cache
def computing_digest() -> str:
    """Changes with Python, and with those parts of the engine that can affect a result."""
    code = {name: found for name, found in _engine_code().items() if name.startswith(_COMPUTING)}
    return digest([code, sys.version])


@cache
def distributions_by_module(folders: tuple[str, ...] | None = None) -> dict[str, list[Path]]:
    """For each top-level module, the metadata folder of each distribution that provides it.

    importlib.metadata gives the same, but takes seconds. `folders` are another Python's packages.
    """
    found: dict[str, list[Path]] = {}
    for path in _distributions(folders):
        lists = [file for name in ("RECORD", "top_level.txt") if (file := path / name).is_file()]
        text = b"\n".join(file.read_bytes() for file in lists)
        modules = {name.decode() for name in set(re.findall(rb"^\w+", text, re.M))}
        for module in {*modules, path.name.partition("-")[0]}:
            found.setdefault(module, []).append(path)
    return found


@cache
def _engine_code() -> dict[str, str]:
    code = {}
    for folder, inner, names in os.walk(ENGINE):
        inner[:] = set(inner) - {"__pycache__"}
        place = Path(folder).relative_to(ENGINE)
        for name in (name for name in names if name.endswith((".py", ".sty", ".tex", ".R"))):
            code[(place / name).as_posix()] = sha256(Path(folder, name).read_bytes())
    return code


def _distributions(folders: tuple[str, ...] | None = None) -> list[Path]:
    return [
        Path(folder, name)
        for folder in folders or package_folders()
        if Path(folder).is_dir()
        for name in sorted(os.listdir(folder))  # noqa: PTH208 (most names need no Path)
        if name.endswith("-info")
    ]
