"""From the many ways in which code can name files to the paths of those files."""

import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from factpress.base.settings import Project
from factpress.base.tree import Disk, is_litter

_PREFIXES = ("/usr", "/usr/local", sys.prefix, sys.base_prefix)
_SHARED = ("zoneinfo", "locale", "fonts", "fontconfig", "texmf", "texlive")
# Where the system and matplotlib keep devices, settings, fonts, time zones and translations.
_SYSTEM_FOLDERS = (
    *"/proc /sys /dev /etc /private/etc /System /Library/Fonts C:/Windows /usr/lib/locale".split(),
    *(f"{top}/share/{name}" for top in _PREFIXES for name in _SHARED),
    *"~/.fonts ~/.local/share/fonts ~/Library/Fonts ~/.matplotlib ~/.cache/matplotlib".split(),
)
_QUOTED = re.compile(r"""(?='((?:[^']|'')+)'|"([^"]+)")""")
_WORD = re.compile(r"""(?:\\.|[^\s'"`<>|;&=(),])+""")


def absolute(given: Any) -> Path:
    """The path with its links as they are named, except those that a `..` leads back out of."""
    path = Path(os.fsdecode(given)).absolute()
    if ".." not in path.parts:
        return path
    after = len(path.parts) - path.parts[::-1].index("..")
    return Path(os.path.realpath(Path(*path.parts[:after])), *path.parts[after:])


def without_home(project: Project, name: str) -> str:
    """A path from the root as a record holds it: from `~` if it would spell the home folder."""
    if name.startswith("../"):
        path = Path(os.path.normpath(project.root / name))
        for home in (Path.home(), Path.home().resolve()):
            if path.is_relative_to(home) and not project.root.is_relative_to(home):
                return Path("~", path.relative_to(home)).as_posix()
    return name


def misspelled(root: Path, names: Iterable[str]) -> dict[str, str]:
    """Those of these paths from the root that differ from a file's in letter case, with its own."""

    @cache
    def by_lower_case(folder: Path) -> dict[str, str]:
        children = list(Disk(folder).children("."))
        return {child.lower(): child for child in children} | {child: child for child in children}

    def spelled(name: str) -> str:
        parts: list[str] = []
        for part in name.split("/"):
            known = by_lower_case(root.joinpath(*parts))
            parts.append(known.get(part) or known.get(part.lower(), part))
        return "/".join(parts)

    return {name: own for name in names if (own := spelled(name)) != name}


def is_system(path: Path) -> bool:
    """Whether an absolute path lies in one of the system's own folders, which hold no data."""
    folders = tuple(f"{Path(plain(folder)).as_posix()}/" for folder in _SYSTEM_FOLDERS)
    return f"{path.as_posix()}/".startswith(folders) and not path.is_relative_to("/dev/shm")


def plain(name: str) -> str:
    """A path without the `~` or `file:` that libraries accept."""
    if name.startswith("file:"):
        return unquote(re.sub(r"^file:(//[^/]*)?|\?.*", "", name))
    return os.path.expanduser(name)  # noqa: PTH111 (it leaves an unknown user alone)


def words(text: str) -> set[str]:
    """The pieces of a command or a query that may be paths."""
    quoted = (single.replace("''", "'") or double for single, double in _QUOTED.findall(text))
    return {text, *quoted, *(word.replace("\\ ", " ") for word in _WORD.findall(text))}


def as_pattern(name: str) -> str:
    """A path or a pattern, for `glob`. What exists stands for itself, even with `[` or `*`."""
    path = Path(plain(name))
    start = next((each for each in (path, *path.parents) if os.path.lexists(each)), Path())
    return str(Path(glob.escape(str(start)), *path.parts[len(start.parts) :]))


def contents(path: Path, visited: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The path and, for a folder, all that is in it, through links too."""
    yield path
    if path.is_dir() and (real := path.resolve()) not in visited:
        for child in sorted(path.iterdir()):
            if not is_litter(child.name):
                yield from contents(child, (*visited, real))
