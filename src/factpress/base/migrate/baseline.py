"""Old formats of factpress-baseline.json."""

from factpress.base.migrate import Stored


def _add_faults(stored: Stored) -> Stored:
    """Format 1 held typed numbers only."""
    return {**stored, "faults": {}}


UPGRADES = (_add_faults,)
