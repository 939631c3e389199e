"""Bounds on a document, far above real use, so that a runaway stops quickly and says why."""

INCLUDE_DEPTH = 32
RENDERED_CHARACTERS = 50_000_000  # one document
STEPS = 500_000  # loop turns, calls and includes in one document
ITEMS = 1_000_000  # one computed text or list
INTEGER_BITS = 10_000

TOO_LONG = f"it renders to over {RENDERED_CHARACTERS:,} characters"


class LimitExceeded(Exception):
    """Ends the rendering of a document at once."""
