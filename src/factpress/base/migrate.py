"""Old stored formats become the newest as they are loaded. No other code knows of them.

An old record only lacks fields. Format 2 added steps, statistics and table layouts, 3 variables
and written files, and 4 sweeps, accepted changes and the code of a step's Python scripts.
"""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from factpress.base.diagnostics import failure
from factpress.base.files import file_sha256, files_under, read_state
from factpress.base.settings import Project

Stored = dict[str, Any]
Upgrades = Sequence[Callable[[Stored], Stored]]  # the first turns format 1 into 2, and so on

# Format 1 held typed numbers only.
BASELINE_UPGRADES: Upgrades = [lambda old: {**old, "faults": {}}]
# Format 1 named nothing that steps used, and at first no task that was not run.
RELEASE_UPGRADES: Upgrades = [
    lambda old: {"from_records": [], "software": {}, "root": "project", **old}
]

_FIRST_EVIDENCE = ".state/ledger-stamp.json"  # the first release left only this in build/
_FIRST_PLACES = ("audit", "overleaf", "preview", "release")
_SECOND_MARKERS = ".written"  # the second left an empty file in here for each of its own


def newest(file: str, stored: Stored, upgrades: Upgrades) -> Stored:
    """A file's data in the newest format. What a later factpress wrote is refused."""
    latest = len(upgrades) + 1
    require_format(file, stored["format"], latest)
    for upgrade in upgrades[stored["format"] - 1 :]:
        stored = upgrade(stored)
    return {**stored, "format": latest}


def require_format(file: str, found: int, latest: int) -> None:
    if found > latest:
        message = f"it has format {found}, and this factpress reads up to {latest}"
        raise failure(file, None, message, "upgrade factpress")


def with_implied_layouts(old: Any, new: Any) -> Any:
    """Old values, with the layouts that format 1 left to follow from a table's levels.

    They come from a rerun's values. Adding them on loading would change checksums in other records.
    """
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(with_implied_layouts, old, new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return old
    if "$table" in old and "layout" in new and set(new["layout"]) <= {"heads", "grouped"}:
        return {"layout": new["layout"], **old}
    return {name: with_implied_layouts(part, new.get(name)) for name, part in old.items()}


def move_old_undo(build: Path, folder: str) -> None:
    """The first release kept the records from before an update among the disposable state."""
    for saved in build.glob(".state/update/undo/*"):
        if not (build / folder / saved.name).exists():
            shutil.copytree(saved, build / folder / saved.name)
        shutil.rmtree(saved)


def take_old_files(project: Project) -> dict[Path, str | None]:
    """The files that an early release wrote in build/, with checksums, which it did not keep.

    The evidence that it left is deleted.
    """
    build, paths = project.build, []
    if (build / _FIRST_EVIDENCE).exists():
        places = [*(f"{name}.pdf" for name in project.documents), *_FIRST_PLACES]
        paths = [path for place in places for path in files_under(build / place)]
    elif (markers := build / _SECOND_MARKERS).exists():
        paths = [build / marker.relative_to(markers) for marker in files_under(markers)]
    if not paths:
        return {}
    documents = read_state(ledger := build / "ledger.json").get("documents", {})
    found = {path: file_sha256(path) for path in ([*paths, ledger] if documents else paths)}
    # A PDF that was annotated after the ledger was written is the author's.
    found |= {project.root / entry["pdf"]: entry["sha256"] for entry in documents.values()}
    (build / _FIRST_EVIDENCE).unlink(missing_ok=True)
    shutil.rmtree(build / _SECOND_MARKERS, ignore_errors=True)
    return found
