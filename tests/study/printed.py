"""Results as a reader would see them, and as a figure receives them."""

from factpress import show
from factpress.values.codec import decode, encode
from factpress.values.native import native


def shown(results, *keys):
    """The named results, or all of them, printed and joined by bars."""
    return " | ".join(show(results[key]) for key in keys or results.keys())


def as_stored(results):
    return native(decode(encode(results, "results")))
