"""Where each use, table cell and picture lies in a document's PDF.

Every build knows the pages, from a mark that writes to TeX's log and leaves the PDF as it is.
Boxes need a point on both sides, which can undo a kern or a ligature, so they come from a twin.
Where TeX allows neither, as around a `raw` value, the use is found by the words beside it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import NamedTuple

from factpress.pdf.reading import Box, Glyph, PageText, around, page_texts, read_pages
from factpress.render.rendering import Piece, Rendering, Use
from factpress.syntax.latex.source import Source
from factpress.syntax.latex.vocabulary import BETWEEN_ROWS
from factpress.tex.stage import LATEX
from factpress.tex.twins import Change, Typeset, compile_variant
from factpress.values.printed import Grid
from factpress.writers import latex

Span = tuple[int, int]

_STARTS_CELL = rf"\s*\\(?:multicolumn|omit|{BETWEEN_ROWS})\b"  # nothing may come before these
# Points around these would be misplaced, or would stay behind when the content floats or breaks.
_NOT_ONE_BOX = re.compile(rf"\A{_STARTS_CELL}|\\begin\{{(?:long|sideways)?table|\\\\%?\s*\Z")
_WIDEST_LEADING = 1.9  # in heights of a line; beyond it lies a footer or a float

# In letters and digits: the most and the least sought beside a use, and a use that needs none.
_CONTEXT, _LEAST_CONTEXT, _SENTENCE = 10, 3, 20
_COMMAND = re.compile(r"\\(?:begin|end)\{[^}]*\}|\\[A-Za-z@]+")
_MAY_END_PARAGRAPH = re.compile(r"(?:[]}]|\\[A-Za-z\\]+|\n\s*\n)\s*$")
_INSIDE_NUMBER = re.compile(r"(?<=\d)[.,]?\d|(?<=\d[.,])\d")
_PRINTS_ARGUMENT = re.compile(r"\\(?:num\w*|tablenum|qty|SI|text\w\w|emph)(?:\[[^]]*\])?\{\Z")


class Spot(NamedTuple):
    page: int
    boxes: list[Box]  # one for each line


class Stretch(NamedTuple):
    """A part of one page: some of its glyphs, or of the characters of its text."""

    page: int
    indexes: range


def pages_of_uses(typeset: Typeset) -> list[list[int]]:
    """The pages of each use; none if it is not printed. This needs no twin."""
    uses, marks = typeset.rendering.uses, typeset.compiled.log.marks
    pages = [marks.get(str(number), []) for number in range(len(uses))]
    texts = partial(page_texts, typeset.compiled.pdf, typeset.workspace.memo("page-texts"))
    for number, found in _search(typeset.rendering, pages, texts):
        pages[number] = list(dict.fromkeys(stretch.page for stretch in found))
    return pages


class PageMap:
    """Compiles the twin. Content is named `N` for the Nth use, and `N.C` for its Cth cell.

    Args:
        original: The document.
        pieces: Its pieces, if the caller has put points of its own among them with `with_points`.
    """

    def __init__(self, original: Typeset, pieces: Sequence[Piece] = ()) -> None:
        self.original, uses = original, original.rendering.uses
        pointed = [_value_with_points(piece, uses) for piece in pieces or original.rendering.pieces]
        prelude = (LATEX / "points.tex").read_text(encoding="utf-8")
        self.twin = compile_variant(original, Change("points", pointed, _around_claim, prelude))
        self._twin_pages = read_pages(self.twin.compiled.pdf, with_cut=True)
        self._stretches = _between_points(self._twin_pages)
        known = [[one.page for one in self._stretches[str(n)]] for n in range(len(uses))]
        spellings = [page.spelling for page in self._twin_pages]
        for number, found in _search(original.rendering, known, lambda: [t for t, _ in spellings]):
            for page, characters in found:
                first, last = (spellings[page - 1][1][characters[end]] for end in (0, -1))
                self._stretches[str(number)].append(Stretch(page, range(first, last + 1)))

    @cached_property
    def pages(self) -> list[PageText]:
        """The pages of the original."""
        return read_pages(self.original.compiled.pdf)

    def spots(self, use: int, cell: int | None = None) -> list[Spot]:
        """Where the original prints a use, or one of its cells, by their numbers."""
        glyphs: dict[int, list[Glyph]] = defaultdict(list)
        for page, indexes in self._stretches[str(use) if cell is None else f"{use}.{cell}"]:
            same = self._counterparts.get(page, {})
            glyphs[page] += [same[index] for index in indexes if index in same]
        return [Spot(page, _lines(found)) for page, found in glyphs.items() if found]

    def pictures(self) -> Iterator[tuple[str, Spot]]:
        """Each printing of a picture, with its file."""
        known = self.twin.pictures()
        for number, page in enumerate(self._twin_pages[: len(self.pages)], 1):
            for point in page.points:
                if point.box and (picture := known.get(point.name)):
                    yield picture.file, Spot(number, [point.box])

    def cuts(self) -> Iterator[tuple[str, int, bool]]:
        """What the paper's edge cuts off: its name, its page, and if it is only too wide."""
        for name, stretches in self._stretches.items():
            for page, indexes in stretches:
                if cuts := {self._twin_pages[page - 1].glyphs[n].cut for n in indexes} - {""}:
                    yield name, page, cuts == {"wide"}
        for number, text in enumerate(self._twin_pages, 1):
            yield from ((p.name, number, p.cut == "wide") for p in text.points if p.cut)

    @cached_property
    def _counterparts(self) -> dict[int, dict[int, Glyph]]:
        """For each page of the twin, the original's glyph for each of its own."""
        pairs = enumerate(zip(self._twin_pages, self.pages, strict=False), 1)
        return {number: _matched(twin.glyphs, page.glyphs) for number, (twin, page) in pairs}


def with_points(text: str, spans: Iterable[tuple[Span, str]]) -> str:
    """LaTeX with a point on each side of these named spans, which may be nested."""
    spans = [(span, name) for span, name in spans if span[0] < span[1]]
    closing = [(end, end, rf"\factpresspoint{{close.{name}}}") for (_, end), name in spans]
    opening = [(at, at, rf"\leavevmode\factpresspoint{{open.{name}}}") for (at, _), name in spans]
    return Source(text).replaced(closing + opening)  # where two spans touch, one closes first


def row_spans(source: Source) -> list[Span]:
    """The rows of its tables, or its own if it is the inside of one, that can hold points."""
    rows = [row.cells for table in source.tabulars for row in table.rows]
    rows = rows or [row.cells for row in source.rows() if row.cells[1:]]
    return [(row[0].start, row[-1].end) for row in rows if not re.match(_STARTS_CELL, row[0].text)]


def _value_with_points(piece: Piece, uses: Sequence[Use]) -> Piece:
    if piece.kind != "value" or piece.use is None or (use := uses[piece.use]).raw:
        return piece
    text, name = piece.text, str(piece.use)
    whole = row_spans(Source(text)) if _NOT_ONE_BOX.search(text) else [(0, len(text))]
    spans = [(span, name) for span in whole]
    cells = latex.cell_spans(use.printed) if isinstance(use.printed, Grid) else {}
    for number, key in enumerate(use.cells):
        spans += [(span, f"{name}.{number}") for span in cells.get(key, ())]
    return piece._replace(text=with_points(text, spans))


def _around_claim(number: int, use: Use) -> tuple[str, str]:
    if use.kind == "val" or re.match(_STARTS_CELL, use.text):
        return "", ""
    start = r"\leavevmode" if use.text[:1].isalnum() else ""
    return rf"{start}\factpresspoint{{open.{number}}}", rf"\factpresspoint{{close.{number}}}"


def _between_points(pages: Sequence[PageText]) -> dict[str, list[Stretch]]:
    """The glyphs of each name. Text that a page break parts has a stretch on both pages."""
    found: dict[str, list[Stretch]] = defaultdict(list)
    opened: dict[str, tuple[int, int]] = {}
    for number, page in enumerate(pages, 1):
        for point in page.points:
            (side, _, name), end = point.name.partition("."), point.glyphs_before
            if side == "open":
                opened[name] = (number, end)
            elif side == "close" and name in opened:
                began, start = opened.pop(name)
                if began < number:
                    length = _running(pages[began - 1].glyphs[start:])
                    found[name].append(Stretch(began, range(start, start + length)))
                    start = end - _running(page.glyphs[:end][::-1])
                found[name].append(Stretch(number, range(start, end)))
    return found


def _running(glyphs: Sequence[Glyph]) -> int:
    """How many of the glyphs come before the first wide gap between lines."""
    for count, ((_, low, _, high), next_box) in enumerate(pairwise(g.box for g in glyphs), 1):
        if abs(high - next_box[3]) > _WIDEST_LEADING * max(high - low, next_box[3] - next_box[1]):
            return count
    return len(glyphs)


def _matched(twins: Sequence[Glyph], originals: Sequence[Glyph]) -> dict[int, Glyph]:
    """A point can undo a ligature or move a hyphen, so the two pages may differ slightly."""
    ours, theirs = ([glyph.text for glyph in glyphs] for glyphs in (twins, originals))
    if ours == theirs:
        return dict(enumerate(originals))
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    return {a + step: originals[b + step] for a, b, size in blocks for step in range(size)}


def _lines(glyphs: Sequence[Glyph]) -> list[Box]:
    lines: list[list[Glyph]] = []
    for glyph in glyphs:
        if not lines or lines[-1][0].gap_to(glyph) == "\n":
            lines.append([])
        lines[-1].append(glyph)
    return [around(glyph.box for glyph in line) for line in lines]


def _search(
    rendering: Rendering, known: Sequence[list[int]], texts: Callable[[], list[str]]
) -> Iterator[tuple[int, list[Stretch]]]:
    """Look in the pages' `texts` for the uses that have no `known` page, yet may be printed."""
    source, spans = _as_printed(rendering)
    pages_letters = cache(lambda: [(text, _letters(text)) for text in texts()])
    previous, has_marks = 1, any(known)
    for number, use in enumerate(rendering.uses):
        start, end = spans.get(number, (0, 0))
        if known[number]:
            previous = known[number][0]
            continue
        # A mark is left out between paragraphs, where it could move a page break.
        is_between = use.kind != "val" and _MAY_END_PARAGRAPH.search(source, start, end)
        if has_marks and not (use.raw or is_between):
            continue
        for phrase in _phrases(source, start, end):
            found = [
                Stretch(page, characters)
                for page, (text, letters) in enumerate(pages_letters(), 1)
                for characters in _occurrences(phrase, text, letters)
            ]
            if found:
                # Take the first page from the last use on, and the overlays that follow it.
                pages = {stretch.page for stretch in found}
                previous = last = min(pages, key=lambda n: (n < previous, abs(n - previous)))
                while last + 1 in pages:
                    last += 1
                yield number, [stretch for stretch in found if previous <= stretch.page <= last]
                break


def _as_printed(rendering: Rendering) -> tuple[str, dict[int, Span]]:
    """The source with values as they print, and the span of each use in it."""
    source, spans = "", dict[int, Span]()
    for piece in rendering.pieces:
        start = len(source)
        if piece.kind in ("text", "value"):
            source += piece.text if piece.use is None else rendering.uses[piece.use].text
        if piece.use is not None:  # a claim has two pieces, which open and close it
            spans[piece.use] = (spans[piece.use][0] if piece.use in spans else start, len(source))
    return source, spans


def _phrases(source: str, start: int, end: int) -> list[tuple[str, str, str]]:
    """The letters before, in and after a span, to look for. The surest phrase comes first."""
    lead, rest = source[max(0, start - 200) : start], source[end : end + 200]
    lead, rest = (text.replace("\\\\", " ") for text in (lead, rest))  # a line break is no command
    runs = re.split(r"[{}]", _COMMAND.sub("{", source[start:end]))
    if not (own := max(map(_letters, runs), key=len)):
        return []
    if runs[1:] or len(own) >= _SENTENCE:
        return [("", own, "")]
    before, after = (_letters(_COMMAND.sub("", text)) for text in (lead, rest))
    before, after = before[-_CONTEXT:], after[:_CONTEXT]
    # Words beyond a command or a brace may not be printed, so the nearest are tried alone too.
    last = _letters(re.split(r"[{}]|\\[A-Za-z]+", lead)[-1])[-_CONTEXT:]
    first = _letters(re.split(r"[{}\\]", rest.lstrip("}"))[0])[:_CONTEXT]
    sides = [(before, after), (last, first), (last, ""), ("", first)]
    sides = [side for side in dict.fromkeys(sides) if len("".join(side)) >= _LEAST_CONTEXT]
    sides += [("", "")] if _PRINTS_ARGUMENT.search(lead) else []
    return [(left, own, right) for left, right in sides]


def _letters(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "", text).lower()


def _occurrences(phrase: tuple[str, str, str], text: str, letters: str) -> Iterator[range]:
    """Where a page's text has the middle of a phrase, other than inside a longer number."""
    before, own, _ = phrase
    if (whole := "".join(phrase)) not in letters:
        return
    places = [letter.start() for letter in re.finditer("[A-Za-z0-9]", text)]
    for found in re.finditer(whole, letters):
        start, last = (places[found.start() + len(before) + n] for n in (0, len(own) - 1))
        if not (_INSIDE_NUMBER.match(text, start) or _INSIDE_NUMBER.match(text, last + 1)):
            yield range(start, last + 1)
