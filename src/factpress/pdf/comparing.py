"""Whether two PDFs say the same, and whether they look the same."""

import re
from itertools import zip_longest
from pathlib import Path

from PIL import Image, ImageChops, ImageFilter

from factpress.base.diagnostics import Failure
from factpress.pdf.reading import page_pictures, pdf_text

_CONTEXT = 40  # characters shown of each text, where two differ
_DRIFT = 3  # pixels by which another version of a library may move a line or a label
_SHADE = 48  # of 255, by which a pixel may then differ


def text_difference(expected: Path, found: Path) -> str:
    """Where the words of two PDFs first differ, however their lines are broken; else nothing."""
    texts = [pdf_text(pdf).replace("-\n", "") for pdf in (expected, found)]
    # An empty match stands for the end of each text.
    letters = (re.finditer(r"[^\s-]|-(?![^\W\d])|\Z", text) for text in texts)
    for old, new in zip(*letters, strict=False):
        if old[0] != new[0]:
            page = old.string.count("\f", 0, old.start()) + 1
            return f"on page {page},\nexpected {_around(old)}\nfound    {_around(new)}"
    return ""


def _around(letter: re.Match[str]) -> str:
    start = letter.start()
    return " ".join(letter.string[max(0, start - _CONTEXT) : start + _CONTEXT].split())


def looks_same(old: bytes, new: bytes, *, exactly: bool = True) -> bool:
    """Whether two PDFs show the same words and pictures. A damaged one is like no other.

    Unless `exactly`, ink may have moved slightly, as it does between versions of matplotlib.
    """
    if old == new:
        return True
    try:
        return sorted(pdf_text(old).split()) == sorted(pdf_text(new).split()) and all(
            first == second or (not exactly and _covers(first, second) and _covers(second, first))
            for first, second in zip_longest(page_pictures(old), page_pictures(new))
        )
    except Failure:
        return False


def _covers(first: Image.Image | None, second: Image.Image | None) -> bool:
    """Whether all the ink of the second picture is in the first too, or close by."""
    if not first or not second or first.size != second.size:
        return False
    spread = first.filter(ImageFilter.MinFilter(2 * _DRIFT + 1))
    return max(ImageChops.subtract(spread, second).tobytes()) <= _SHADE
