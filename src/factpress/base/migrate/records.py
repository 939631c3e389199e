"""Records of earlier formats. Each only lacks things that a later one may hold.

Format 2 added steps, statistics and table layouts. Format 3 added variables and written files.
Format 4 added sweeps, accepted changes, and the code of a step's Python scripts.
"""

import shutil
from pathlib import Path
from typing import Any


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
