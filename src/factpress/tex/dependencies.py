"""Whether the files behind a PDF are still what they were."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from factpress.files import digest, file_sha256
from factpress.settings import Project

Dependencies = dict[str, str | None]  # path from the root -> signature; a folder ends in a slash

_DISTRIBUTION = re.compile(r"[/\\](texmf[\w-]*|texlive|miktex)[/\\]", re.I)
_LOADABLE = (
    ".tex",
    ".sty",
    ".cls",
    ".cfg",
    ".def",
    ".pdf",
    ".png",
    ".jpg",
    ".jpeg",
    ".bib",
    ".bst",
)


def is_installed(project: Project, path: Path) -> bool:
    """Whether a file came with TeX."""
    name = str(path)
    return bool(_DISTRIBUTION.search(name)) and not name.startswith(f"{project.root}{os.sep}")


def dependencies_of(
    project: Project, files: Iterable[Path], searched: Iterable[Path] = (), since: int | None = None
) -> Dependencies:
    """Signatures of `files`, and of the folders in which a new file could change what TeX finds.

    A file written after `since` may have been read in its earlier form, so it matches nothing.
    """
    found: Dependencies = {}
    folders = set(searched)
    for path in dict.fromkeys(files):
        installed = is_installed(project, path)
        name = str(path) if installed else project.relative(path)
        found[name] = _signature(project, name)
        if since and not installed and path.exists():
            folders.add(path.parent)
            if path.stat().st_ctime_ns >= since:
                found[name] = "changed while TeX ran"
    names = [f"{project.relative(folder)}/" for folder in folders]
    return found | {name: _signature(project, name) for name in names}


def unchanged(project: Project, dependencies: Dependencies) -> bool:
    return all(_signature(project, name) == known for name, known in dependencies.items())


def _signature(project: Project, name: str) -> str | None:
    try:
        if name.endswith("/"):
            entries = (entry.name for entry in os.scandir(project.root / name))
            return digest(sorted(e for e in entries if e.endswith(_LOADABLE) and e[0] != "."))
        if os.path.isabs(name):  # noqa: PTH117 (hundreds of TeX's own files, on every command)
            status = os.stat(name)  # noqa: PTH116
            return f"{status.st_size} {status.st_mtime_ns}"
        return file_sha256(project.root / name)
    except OSError:
        return None
