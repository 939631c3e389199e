"""What a PDF's pages show, and where, through PDFium."""

from __future__ import annotations

import ctypes
import re
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import pypdfium2
from pypdfium2 import PdfMatrix, raw

from factpress.base.cache import Memo
from factpress.base.diagnostics import failure
from factpress.pdf.digests import page_digests

if TYPE_CHECKING:
    from PIL.Image import Image

T = TypeVar("T")
Cut = Literal["", "wide", "tall"]  # whether the paper's edge cuts it off, as its own lines run
Box = tuple[float, float, float, float]  # left, bottom, right and top, in the PDF's coordinates

_PDFIUM = threading.RLock()  # PDFium is not thread-safe, and documents are built in threads
_ASCENT, _DESCENT, _WORD_GAP = 0.78, 0.24, 0.15  # of the font's size
_ITALIC, _BOLD = 64, re.compile(rb"Bold|BX\d|-Medi|TB$")  # a font's flag, and its name
_PICTURE_MARGIN = 4.0  # points at a picture's edge that are taken to be blank
_POINT = "factpress."  # starts the name of the marked content that holds a point
# In its default font encoding, TeX draws an accent and then the letter beneath it.
_ACCENTED = re.compile("([´ˆ˜¯˘˙¨˚˝ˇ¸`])([A-Za-zı])")
_COMBINING = {"`": "\u0300", "ˆ": "\u0302", "ˇ": "\u030c"}  # Unicode decomposes the others


class Glyph(NamedTuple):
    text: str
    box: Box
    is_upright: bool  # or else its line runs up or down the page
    cut: Cut
    look: Literal["", "italic", "bold"] = ""

    def gap_to(self, other: Glyph) -> str:
        """What parts it from the next glyph: nothing, a space or a line end."""
        along, across = (0, 1) if self.is_upright else (1, 0)
        ours, theirs = self.box, other.box
        size = min(box[across + 2] - box[across] for box in (ours, theirs))
        aside, ahead = (
            max(ours[axis], theirs[axis]) - min(ours[axis + 2], theirs[axis + 2])
            for axis in (across, along)
        )
        return "\n" if aside > -0.3 * size else " " if ahead > _WORD_GAP * size else ""


class Point(NamedTuple):
    """A named rectangle that a twin draws. It has a size only where it stands for a picture."""

    name: str
    box: Box | None  # the part that is on the paper
    glyphs_before: int
    cut: Cut


@dataclass
class PageText:
    edges: Box
    quarter_turns: int  # by which a viewer turns it clockwise
    glyphs: list[Glyph] = field(default_factory=list)  # in the order of drawing
    points: list[Point] = field(default_factory=list)

    @cached_property
    def spelling(self) -> tuple[str, list[int]]:
        """The text with its spaces and line ends, and for each character its glyph's index."""
        texts = [
            (self.glyphs[index - 1].gap_to(glyph) if index else "") + glyph.text
            for index, glyph in enumerate(self.glyphs)
        ]
        return "".join(texts), [index for index, text in enumerate(texts) for _ in text]


@contextmanager
def _opened(pdf: Path | bytes) -> Iterator[pypdfium2.PdfDocument]:
    """The only way to PDFium. None of its objects may be used after the block."""
    with _PDFIUM:
        try:
            with closing(pypdfium2.PdfDocument(pdf)) as document:
                yield document
        except pypdfium2.PdfiumError as error:
            file = str(pdf) if isinstance(pdf, Path) else None
            raise failure(file, None, f"the PDF cannot be read: {error}") from None


def read_pages(pdf: Path | bytes, *, with_cut: bool = False) -> list[PageText]:
    """The glyphs that are on the paper, and `with_cut` those too that have fallen off it."""
    with _opened(pdf) as document:
        return [_read_page(page, with_cut) for page in document]


def _each_page(pdf: Path, read: Callable[[Any], T], memo: Memo[dict[str, T]]) -> list[T]:
    """What `read` gives for each page. It is called only for those that the memo lacks."""
    with _opened(pdf) as document:
        digests, known = page_digests(pdf.read_bytes()), memo.load() or {}
        found = [known[d] if d in known else read(document[n]) for n, d in enumerate(digests)]
    memo.save(dict(zip(digests, found, strict=True)))
    return found


def page_texts(pdf: Path, memo: Memo[dict[str, str]]) -> list[str]:
    """Quicker than `read_pages`, but accents and line ends may be out of place."""
    return _each_page(pdf, lambda page: page.get_textpage().get_text_bounded(), memo)


def pdf_text(pdf: Path | bytes) -> str:
    """What is on the paper, in the order in which TeX set it, with a form feed after each page."""
    return readable("".join(f"{page.spelling[0]}\n\f" for page in read_pages(pdf)))


def readable(text: str) -> str:
    """Glyphs as the characters that a reader would type."""

    def composed(found: re.Match[str]) -> str:
        accent = _COMBINING.get(found[1]) or unicodedata.normalize("NFKD", found[1]).strip()
        return found[2].replace("ı", "i") + accent

    # PDFium gives a character beyond 16 bits, such as a mathematical letter, in two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFKC", _ACCENTED.sub(composed, text))


def page_pictures(
    pdf: Path | bytes, *, width: int | None = None, dpi: int = 144, only: Iterable[int] = ()
) -> Iterator[Image]:
    """Each page in RGB, or `only` some: `width` pixels wide, or else at `dpi`."""
    with _opened(pdf) as document:
        count = len(document)
    for index in only or range(count):
        with _opened(pdf) as document:  # anew, so that the lock is free while the caller works
            page = document[index]
            scale = (width - 0.01) / page.get_width() if width else dpi / 72  # PDFium rounds up
            with closing(page.render(scale=scale)) as bitmap:
                picture = bitmap.to_pil().convert("RGB")
        yield picture


def first_overrun(pdf: Path, memo: Memo[dict[str, bool]]) -> int | None:
    """The first page on which text or a picture reaches over the edge. It reads no characters."""

    def overruns(page: pypdfium2.PdfPage) -> bool:
        edges = page.get_bbox()
        return any(
            _sides_cut(drawn.clipped(drawn.box()), edges, margin=1)
            for drawn in _drawn(page, lambda drawn: _sides_cut(drawn.box(), edges, margin=1))
            # Rules and backgrounds often bleed on purpose. In a picture, any drawing counts.
            if drawn.form or raw.FPDFPageObj_GetType(drawn.item) != raw.FPDF_PAGEOBJ_PATH
        )

    pages = enumerate(_each_page(pdf, overruns, memo), 1)
    return next((number for number, is_overrun in pages if is_overrun), None)


def around(boxes: Iterable[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)


def _overlap(one: Box, other: Box) -> Box | None:
    left, bottom = max(one[0], other[0]), max(one[1], other[1])
    right, top = min(one[2], other[2]), min(one[3], other[3])
    return (left, bottom, right, top) if left <= right and bottom <= top else None


def _sides_cut(box: Box | None, edges: Box, margin: float = 0) -> set[str]:
    """Whether a box reaches "beside" the paper, or "beyond" its top or bottom.

    Beamer hides content by moving it far away diagonally, so what lies past a corner is not cut.
    """
    if not box:
        return set()
    axes = {"beside": 0, "beyond": 1}
    if all(box[n] > edges[n + 2] or box[n + 2] < edges[n] for n in axes.values()):
        return set()
    excess = {side: max(edges[n] - box[n], box[n + 2] - edges[n + 2]) for side, n in axes.items()}
    return {side for side in axes if excess[side] > margin}


class _Drawn(NamedTuple):
    """One of PDFium's objects: a run of text, a path, an image, or a form that holds others."""

    item: Any
    form: _Drawn | None

    def to_page(self) -> PdfMatrix:
        """From the coordinates of its form."""
        return self.form.matrix() if self.form else PdfMatrix()

    def matrix(self) -> PdfMatrix:
        raw.FPDFPageObj_GetMatrix(self.item, own := raw.FS_MATRIX())
        return PdfMatrix.from_raw(own).multiply(self.to_page())

    def box(self) -> Box:
        left, bottom, right, top = (ctypes.c_float() for _ in range(4))
        raw.FPDFPageObj_GetBounds(self.item, left, bottom, right, top)
        box = left.value, bottom.value, right.value, top.value
        return self.to_page().on_rect(*box) if self.form else box

    def clipped(self, box: Box | None) -> Box | None:
        """What its clipping paths leave of a box."""
        clip, x, y = raw.FPDFPageObj_GetClipPath(self.item), ctypes.c_float(), ctypes.c_float()
        for path in range(raw.FPDFClipPath_CountPaths(clip)):
            corners = []
            for index in range(raw.FPDFClipPath_CountPathSegments(clip, path)):
                segment = raw.FPDFClipPath_GetPathSegment(clip, path, index)
                raw.FPDFPathSegment_GetPoint(segment, x, y)
                corners.append((x.value, y.value, x.value, y.value))
            box = box and _overlap(box, self.to_page().on_rect(*around(corners)))
        return self.form.clipped(box) if self.form else box

    def cut(self, box: Box, edges: Box, margin: float = 0) -> Cut:
        matrix, sides = self.matrix(), _sides_cut(self.clipped(box), edges, margin)
        downwards = "beyond" if abs(matrix.a) >= abs(matrix.b) else "beside"
        return "tall" if downwards in sides else "wide" if sides else ""

    def point_name(self) -> str:
        for index in range(raw.FPDFPageObj_CountMarks(self.item)):
            buffer, length = (ctypes.c_ushort * 64)(), ctypes.c_ulong()
            mark = raw.FPDFPageObj_GetMark(self.item, index)
            raw.FPDFPageObjMark_GetName(mark, buffer, ctypes.sizeof(buffer), length)
            if (name := bytes(buffer).decode("utf-16-le").rstrip("\0")).startswith(_POINT):
                return name.removeprefix(_POINT)
        return ""


def _drawn(page: Any, wanted: Callable[[_Drawn], object], form: Any = None) -> Iterator[_Drawn]:
    """The `wanted` objects of a page, in the order of drawing. Forms are replaced by theirs."""
    if form:
        count = raw.FPDFFormObj_CountObjects(form.item)
        items = (raw.FPDFFormObj_GetObject(form.item, index) for index in range(count))
    else:
        items = (raw.FPDFPage_GetObject(page, n) for n in range(raw.FPDFPage_CountObjects(page)))
    for drawn in filter(wanted, (_Drawn(item, form) for item in items)):
        if raw.FPDFPageObj_GetType(drawn.item) == raw.FPDF_PAGEOBJ_FORM:
            yield from _drawn(page, wanted, drawn)
        else:
            yield drawn


def _read_page(page: pypdfium2.PdfPage, with_cut: bool) -> PageText:
    found = PageText(edges := page.get_bbox(), page.get_rotation() // 90)
    text = page.get_textpage()
    # PDFium sorts a line's characters from left to right, so they are taken object by object.
    characters = defaultdict(list)
    for index in range(text.count_chars()):
        if not raw.FPDFText_IsGenerated(text, index):
            characters[bytes(raw.FPDFText_GetTextObject(text, index))].append(index)

    for drawn in _drawn(page, bool):
        if indexes := characters.get(bytes(drawn.item)):
            for glyph in _glyphs(text, indexes, drawn, edges):
                if _overlap(glyph.box, edges) or (with_cut and glyph.cut):
                    found.glyphs.append(glyph)
        elif name := drawn.point_name():
            box = drawn.box()
            cut = drawn.cut(box, edges, _PICTURE_MARGIN) if name.startswith("picture") else ""
            shown = drawn.clipped(_overlap(box, edges))
            found.points.append(Point(name, shown, len(found.glyphs), cut))
    return found


def _glyphs(text: Any, indexes: list[int], drawn: _Drawn, edges: Box) -> Iterator[Glyph]:
    matrix, box = drawn.matrix(), raw.FS_RECTF()
    size = raw.FPDFText_GetFontSize(text, indexes[0]) * matrix.d
    may_be_cut, is_upright = _sides_cut(drawn.box(), edges), abs(matrix.a) >= abs(matrix.b)
    font, flags = ctypes.create_string_buffer(128), ctypes.c_int()
    raw.FPDFText_GetFontInfo(text, indexes[0], font, len(font), flags)
    look: Any = "italic" if flags.value & _ITALIC else "bold" if _BOLD.search(font.value) else ""
    for index in indexes:
        raw.FPDFText_GetLooseCharBox(text, index, box)
        left, bottom, right, top = box.left, box.bottom, box.right, box.top
        if not matrix.b and size > 0:  # the heights that fonts declare vary wildly
            bottom, top = matrix.f - _DESCENT * size, matrix.f + _ASCENT * size
        x, y = (left + right) / 2, (bottom + top) / 2
        cut = drawn.cut((x, y, x, y), edges) if may_be_cut else ""
        is_hyphen = raw.FPDFText_IsHyphen(text, index)
        character = "-" if is_hyphen else chr(raw.FPDFText_GetUnicode(text, index))
        yield Glyph(character, (left, bottom, right, top), is_upright, cut, look)
