"""Old stored formats become the newest as they are loaded. No other code knows of them."""

from collections.abc import Callable, Sequence
from typing import Any

from factpress.base.diagnostics import failure

Stored = dict[str, Any]


def newest(file: str, stored: Stored, upgrades: Sequence[Callable[[Stored], Stored]]) -> Stored:
    """Stored data in the newest format. What a later factpress wrote is refused.

    Args:
        file: Where the data came from, for the message.
        stored: The data, with its `format`.
        upgrades: The first turns format 1 into format 2, the second 2 into 3, and so on.
    """
    latest = len(upgrades) + 1
    require_format(file, stored["format"], latest)
    for upgrade in upgrades[stored["format"] - 1 :]:
        stored = upgrade(stored)
    return {**stored, "format": latest}


def require_format(file: str, found: int, latest: int) -> None:
    if found > latest:
        message = f"it has format {found}, and this factpress reads up to {latest}"
        raise failure(file, None, message, "upgrade factpress")
