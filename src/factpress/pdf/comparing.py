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
    letters = [list(re.finditer(r"[^\s-]|-(?![^\W\d])", text)) for text in texts]
    strings = ["".join(letter[0] for letter in marks) for marks in letters]
    if strings[0] == strings[1]:
        return ""
    place = next(n for n, (old, new) in enumerate(zip_longest(*strings)) if old != new)
    starts = [
        marks[place].start() if place < len(marks) else len(text)
        for marks, text in zip(letters, texts, strict=True)
    ]
    old, new = (
        " ".join(text[max(0, start - _CONTEXT) : start + _CONTEXT].split())
        for text, start in zip(texts, starts, strict=True)
    )
    page = texts[0].count("\f", 0, starts[0]) + 1
    return f"on page {page},\nexpected {old}\nfound    {new}"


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
