"""The checksums of the files that we wrote, so that nothing of an author's is ever lost.

A file is ours only while it is what we wrote, but for the line ends that git gives it. Any other
that is in the way moves to build/kept/.
"""

import itertools
import json
import shutil
import threading
from pathlib import Path

from factpress.base.cache import has_checksum
from factpress.base.diagnostics import Diagnostic
from factpress.base.files import (
    encode_text,
    file_sha256,
    files_under,
    read_state,
    sha256,
    write_atomically,
)
from factpress.base.migrate import take_old_files
from factpress.base.settings import Project

FORMAT = 1
_NOT_OURS = "it is not as factpress wrote it, and its place is needed"
_migrating = threading.Lock()


def write(project: Project, path: Path, content: bytes | str) -> list[Diagnostic]:
    """Write a file of ours. Returns a warning if another had to make way."""
    data = encode_text(content) if isinstance(content, str) else content
    old, new = file_sha256(path), sha256(data)
    is_same = old == new or (old and has_checksum(project, path, new))
    is_in_the_way = path.exists() and not is_same and not is_ours(project, path)
    moved = [keep_aside(project, path, _NOT_OURS)] if is_in_the_way else []
    _note(project, path, [new] if moved else [new, old])  # a kill may leave the old file
    if not is_same:
        write_atomically(path, data)
    return moved


def replace_folder(project: Project, target: Path, finished: Path) -> list[Diagnostic]:
    """Put a finished folder in place, with nothing of an earlier one left among its files."""
    theirs = [path for path in files_under(target) if not is_ours(project, path)]
    moved = [keep_aside(project, path, _NOT_OURS) for path in theirs]
    shutil.rmtree(target, ignore_errors=True)
    for path in files_under(finished):
        _note(project, target / path.relative_to(finished), [file_sha256(path)])
    shutil.move(finished, target)
    return moved


def remove(project: Project, path: Path) -> None:
    """Delete a file, if it is ours."""
    if is_ours(project, path):
        path.unlink(missing_ok=True)


def is_ours(project: Project, path: Path) -> bool:
    return any(has_checksum(project, path, known) for known in _checksums(project, path))


def adopt(project: Project, path: Path) -> None:
    """Take a file that a committed list calls ours as it is, unless its checksum is known."""
    if not _checksums(project, path):
        _note(project, path, [file_sha256(path)])


def kept_path(project: Project, path: Path) -> Path:
    """Where `keep_aside` puts a file or folder. Later ones of that name get a number."""
    tops = (top for top in (project.build, project.root) if path.is_relative_to(top))
    return project.build / "kept" / path.relative_to(next(tops, path.parent))


def keep_aside(project: Project, path: Path, why: str) -> Diagnostic:
    """Move a file or folder to build/kept/, and return the warning that says so."""
    wanted = kept_path(project, path)
    numbered = (wanted.with_stem(f"{wanted.stem}-{copy}") for copy in itertools.count(2))
    kept = next(name for name in itertools.chain([wanted], numbered) if not name.exists())
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, kept)
    message = f"{why}, so it is now {project.relative(kept)}"
    return Diagnostic(project.relative(path), None, message, warning=True)


def _checksums(project: Project, path: Path) -> list[str]:
    with _migrating:
        for old, checksum in take_old_files(project).items():
            _note(project, old, [checksum])
    return list(read_state(_entry(project, path)).get("sha256", []))


def _note(project: Project, path: Path, checksums: list[str | None]) -> None:
    entry = {"format": FORMAT, "sha256": sorted(set(filter(None, checksums)))}
    write_atomically(_entry(project, path), json.dumps(entry))


def _entry(project: Project, path: Path) -> Path:
    """One small file for each of ours, so that builds and `watch` need no lock to share them."""
    return project.build / ".manifest" / sha256(encode_text(project.relative(path)))[:32]
