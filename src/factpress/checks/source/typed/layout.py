"""How typed numbers stand together: in phrases, in sentences, and in rows and columns."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from factpress.checks.source.typed import SENTENCE_END, TypedNumber
from factpress.checks.source.typed.matches import spoken, stems
from factpress.syntax.latex.source import Group, Row, Source

_MARKUP = re.compile(r"\\(?!pm\b|\\)(?:[A-Za-z]+|[ ,;:!()])?|[${}~\s\0*]")
_INTERVAL = r"(?:Cr?I|HDI|IQR|(?:confidence|credible)\s?interval)"
_LEVEL = re.compile(rf"\s?%?[\s-]*(?:{_INTERVAL}|confidence|credible|level)")
_UNIT = r"(?:%|[a-z/]{1,7})?"
# By the text between two numbers, with no markup or spaces: the second one's part in their phrase.
_JOINS = {
    "sd std se sem spread error": rf"{_UNIT}(?:\\pm|±|\+/-|[,;(]+(?:SD|SEM?|s\.?[de]\.?)[=:,]?)",
    "low lower lo min": rf"[^.&]{{0,50}}{_INTERVAL}\]?(?:[=:,]|of)?[(\[]?",
    "high upper hi max": r"%?(?:--?|–)",
    "": rf"{_UNIT}[(\[]",
}
_SPREAD, _LOW, _HIGH, _ = _JOINS
_TEST = re.compile(r"(?<![A-Za-z])(?:[tFzZrUWHQ]|[αχ]\S?)\s?(?:\([^()]*(?:\)\s*=)?|=)\s*$")
_IN_TEST = re.compile(r"\)=|,(?:[nN]=)?|[,;](?:df|[pP])[=<>]")
_BELONGS_LEFT = re.compile(r"\W*(?:95\W*)?(?:SD|SE|Cr?I|[Ss]td|[Ll]ower|[Uu]pper)\b")
_WORDY = re.compile(r"(?<![\\A-Za-z])[^\W\d_]{3}|=")
_PARAGRAPH_END = re.compile(r"\n[ \t]*\n")
_SPAN = re.compile(r"\\multicolumn\s*\{(\d+)\}")
_NOUN = re.compile(r"[^\w.,;:()]*(?:[^\W\d][\w-]*)?")  # what a number counts
_BEFORE, _AFTER, _FAR = 60, 40, 600  # characters within which a word is near, or counts at all
_MOST_TOGETHER = 50  # numbers in a sentence or a paragraph; more are a plot's data
_NEXT, NEAR, SENTENCE, _PARAGRAPH = 1.5, 1, 0.6, 0.3  # a word's weight, by where it stands


class Line(NamedTuple):
    """A sentence, a row or a column."""

    spots: list[Spot]
    words: dict[str, float]  # stems, weighted by how near they stand to one of those numbers


@dataclass(eq=False)
class Spot:
    """A typed number, and what stands around it."""

    typed: TypedNumber
    phrase: list[Spot] = field(default_factory=list)  # converted whole or not at all
    part: str = "mean value"  # words for its part in a phrase of several
    lines: list[Line] = field(default_factory=list)  # its sentence, or its row and its column
    block: list[Spot] = field(default_factory=list)  # its table's numbers, or its paragraph's
    cell: Group | None = None
    sentence: range = range(0)  # its offsets, outside a table

    @property
    def number(self) -> Decimal:
        return self.typed.numeral.number

    @property
    def row(self) -> Line:
        """Its row or its sentence."""
        return self.lines[0]

    def says(self, names: Sequence[str], weight: float = SENTENCE) -> bool:
        """Whether its sentence, or its row and its column, have all the words of these names."""
        wanted = frozenset().union(*map(stems, names))
        return all(any(x.words.get(stem, 0) >= weight for x in self.lines) for stem in wanted)


def lay_out(source: Source, numbers: Iterable[TypedNumber]) -> list[Spot]:
    """One file's numbers in order, except levels."""
    spots = [Spot(x) for x in sorted(numbers, key=lambda x: x.start) if not level_phrase(x)]
    _join_phrases(spots)
    # Inner tables go first. A file may also hold bare rows, for another file's table.
    tables = [table.rows for table in reversed(source.tabulars)]
    for rows in tables or [[row for row in source.rows() if row.cells[1:]]]:
        _place_in_table(rows, spots)
    _place_in_prose(source, [spot for spot in spots if not spot.cell])
    return spots


def level_phrase(typed: TypedNumber) -> str:
    """The phrase, such as "95% CI", in which a number is the level of an interval."""
    found = typed.english[0] == "9" and _LEVEL.match(typed.after)
    return " ".join((typed.text + found[0]).split()) if found else ""


def _join(first: Spot, second: Spot) -> None:
    if first.phrase is not second.phrase:
        first.phrase += second.phrase
        for spot in second.phrase:
            spot.phrase = first.phrase


def _between(first: Spot, second: Spot) -> str:
    text = first.typed.source.code[first.typed.end : second.typed.start]
    return _MARKUP.sub("", text) if len(text) < 120 else "."


def _join_phrases(spots: list[Spot]) -> None:
    """Find each estimate with its interval, mean with its spread, n (%), range and test."""
    for spot in spots:
        spot.phrase = [spot]
    for first, second in pairwise(spots):
        gap = _between(first, second)
        part = next((part for part, join in _JOINS.items() if re.fullmatch(join, gap)), None)
        is_test = _TEST.search(first.phrase[0].typed.before) and _IN_TEST.fullmatch(gap)
        if is_test and not first.typed.before.endswith("["):
            first.part, part = "df" if gap in (")=", ",") else first.part, "statistic value"
        elif re.fullmatch("%?(?:[,;]|to|and)", gap) and (
            first.part == _LOW or re.search(rf"(?:[(\[]|{_INTERVAL}\W*)\s*$", first.typed.before)
        ):
            part = _HIGH
        is_idle_word = first.typed.is_word and first.typed.role != "quantity"
        if part is not None and not (is_idle_word or second.typed.is_word):
            first.part, second.part = _LOW if part == _HIGH else first.part, part
            _join(first, second)
    for point, low, high in zip(spots, spots[1:], spots[2:], strict=False):
        is_interval = low.phrase[:2] == [low, high] and high.part == _HIGH
        is_inside = low.number < point.number < high.number
        if is_interval and is_inside and not re.search(r"\.|\\\\", _between(point, low)):
            _join(point, low)


def _weighted(*texts: tuple[str, float]) -> dict[str, float]:
    """A later text overrides an earlier one."""
    return {stem: weight for text, weight in texts for stem in spoken(text)}


def _without(source: Source, start: int, end: int, spots: list[Spot]) -> str:
    """A stretch of the source, less some numbers that lie in it."""
    edges = [start, *(at for x in spots for at in (x.typed.start, x.typed.end)), end]
    return " ".join(source.code[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))


def _sentences(spots: list[Spot], ends: list[int]) -> Iterator[list[Spot]]:
    for _, members in groupby(spots, key=lambda spot: bisect_left(ends, spot.typed.end)):
        while sentence := list(islice(members, _MOST_TOGETHER)):
            yield sentence


def _place_in_prose(source: Source, spots: list[Spot]) -> None:
    ends = [0, *(found.end() for found in SENTENCE_END.finditer(source.code)), len(source.code)]
    breaks = [0, *(found.end() for found in _PARAGRAPH_END.finditer(source.code))]
    paragraphs = defaultdict[int, list[Spot]](list)
    for sentence in _sentences(spots, ends):
        place = bisect_left(ends, opens := sentence[0].typed.end)
        start = max(ends[place - 1], opens - _FAR)
        end = min(ends[place], sentence[-1].typed.end + _FAR)
        opening = breaks[bisect_left(breaks, opens) - 1]
        if len(paragraphs[opening]) >= _MOST_TOGETHER:
            del paragraphs[opening]
        paragraphs[opening] += sentence
        earlier = source.code[max(opening, start - _FAR) : start]
        nouns = {x: _NOUN.findall(source.code[x.typed.end : x.typed.end + 30])[0] for x in sentence}
        for spot in sentence:
            own = [x for x in spot.phrase if x in sentence]
            first, last = own[0].typed.start, own[-1].typed.end
            taken = (x.typed.end + len(nouns[x]) for x in sentence if x.typed.end < first)
            left = max([start, first - _BEFORE, *taken])
            later = (x.typed.start for x in sentence if x.typed.start > last)
            right = min([end, last + _AFTER, *later])
            whole, near = _without(source, start, end, own), _without(source, left, right, own)
            texts = (earlier, _PARAGRAPH), (whole, SENTENCE), (near, NEAR), (nouns[spot], _NEXT)
            spot.lines = [Line(sentence, _weighted(*texts))]
            spot.sentence, spot.block = range(start, end), paragraphs[opening]


def _cells(row: Row) -> Iterator[tuple[range, Group]]:
    """Each cell, with the columns that it spans."""
    column = 0
    for cell in row.cells:
        width = int(span[1]) if (span := _SPAN.search(cell.text)) else 1
        yield range(column, column + width), cell
        column += width


def _is_spread_under(above: Spot, cell: Group) -> bool:
    """Whether a cell is in brackets under a bare number, as a coefficient's standard error is."""
    is_bare = above.phrase == [above] and "(" not in above.typed.before[-2:]
    return is_bare and bool(re.match(r"\W*\(", cell.text))


def _place_in_table(rows: list[Row], spots: list[Spot]) -> None:
    """A cell with words, or a row's first, is a label. It holds until another takes its place."""
    table, starts = list[Spot](), [spot.typed.start for spot in spots]
    columns, heads = defaultdict[int, list[Spot]](list), defaultdict[int, str](str)
    labels, section = dict[int, str](), ""
    for row in rows:
        line: list[Spot] = []
        if sum(bool(cell.text.strip()) for cell in row.cells) == 1 and (table or heads):
            section = row.cells[0].text or section
        for place, cell in _cells(row):
            inside = spots[bisect_left(starts, cell.start) : bisect_left(starts, cell.end)]
            inside = [spot for spot in inside if not spot.cell]
            is_wordy = _WORDY.search(re.sub(r"\\(?:multi|\w*color)\w*\{\w*\}", "", cell.text))
            if inside and place.start and not is_wordy:
                column = columns[place.start]
                if line and _BELONGS_LEFT.match(_MARKUP.sub(" ", heads[place.start])):
                    _join(line[-1], inside[0])
                elif column and not inside[1:] and _is_spread_under(column[-1], cell):
                    _join(column[-1], inside[0])
                row_words = _weighted((section, SENTENCE), (" ".join(labels.values()), NEAR))
                column_words = _weighted((heads[place.start], NEAR))
                for spot in inside:
                    spot.block, spot.cell = table, cell
                    spot.lines = [Line(line, row_words), Line(column, column_words)]
                for group in (table, line, column):
                    group += inside
            elif cell.text.strip() and not line:
                labels = {at: text for at, text in labels.items() if at < place.start}
                labels[place.start] = cell.text
                for at in place if not table else ():
                    heads[at] += f" {cell.text}"
