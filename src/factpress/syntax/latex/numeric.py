"""The places where TeX reads a number, and would take 1{,}284 for 1.284 or for two numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from factpress.syntax.latex.source import Group, Row, Source
from factpress.syntax.latex.vocabulary import DRAWINGS, by_name

_ColumnTypes = dict[str, tuple[int, str]]  # each \newcolumntype: its number of arguments, its body

# Which arguments of a command hold numbers, counting those in braces from 1.
_READERS = by_name(
    {
        (1,): """num SI qty ang tablenum numlist SIlist qtylist numproduct qtyproduct complexnum
            numprint np fpeval inteval dimeval pgfmathparse pgfmathprintnumber pgfmathprint
            pgfmathprintnumberto numberstringnum ordinalnum hspace vspace scalebox rotatebox pie""",
        (1, 2): "numrange SIrange qtyrange rule resizebox ifnumless ifnumgreater ifnumequal",
        (2,): """pgfmathsetmacro pgfmathtruncatemacro pgfmathsetlength pgfmathsetcounter
            setcounter addtocounter setlength addtolength FPeval FPset FPround""",
    }
)
_NAME = re.compile(r"\\([A-Za-z@]+)\*?|\\.")
_BARE_ARGUMENT = re.compile(r"\s*\\[A-Za-z@]+")
# In the next patterns, the group is what TeX reads as numbers. It may hold a printed 1{,}284.
_PRINTED = r"(?:\{[,<>-]\}|[^(){}\n])"
_CONDITION = re.compile(
    r"\\(?:ifnum|ifdim|ifodd|ifcase|numexpr|dimexpr)\b\s*"
    r"((?:[-+*/<>=]\s*|\s+(?=[-+*/<>=])|\\ensuremath|\{[,<>-]\}|\\%|[\d.]|#\d)+)"
)
_DRAWING = re.compile(
    rf"(?:(?:\bat|--|\+|\bto|rectangle|circle|grid|controls|\]|\\(?:draw|fill|path|filldraw|put))"
    rf"\s*|\bat\s*=\s*\{{)\(({_PRINTED}*)"
    rf"|\b(?:[xyz](?:min|max|shift|radius)|domain|samples|width|height|scale|radius|opacity)"
    rf"\s*=\s*((?:\{{[,<>-]\}}|[^],{{}}\n])*)"
)
_LIST = re.compile(
    r"(?:\bcoordinates|\btable\s*(?:\[[^]]*\])?|\b[xyz]tick\s*=|\\addplot3?\+?\s*(?:\[[^]]*\])?)\s*\{"
)
_UNLABELLED = re.compile(r"\[[^]]*\]|([^[]+)")  # a label follows its point in brackets
_REPEAT = re.compile(r"\*\s*(?:(\d)|\{(\d+)\})\s*([A-Za-z])?")  # as in *3S
_SPANNING = re.compile(r"\\multicolumn\b")


class NumberPlace(NamedTuple):
    start: int
    end: int
    name: str  # what the author would call it
    depth: int | None = None  # for a table's cell: text in deeper braces is not read as a number


@lru_cache(maxsize=8)
def number_places(source: Source, *styles: Source) -> list[NumberPlace]:
    """Where TeX reads numbers in `source`, through the macros of it and its `styles` too."""
    readers = {name: set(places) for name, places in _READERS.items()}
    sources = [source, *styles]
    while _learn_macros(sources, readers):
        pass
    places = list(dict.fromkeys([*_read_directly(source, readers), *_cells(source, sources)]))
    bodies = defaultdict(list)
    for definition in source.definitions:
        bodies[definition.name].append(definition.body)
    for place in places:  # a macro that is used there is read too; the list grows as it is found
        for match in _NAME.finditer(source.code, place.start, place.end):
            if place.depth in (None, source.depth_at(match.start())):
                for body in bodies.pop(match[1], []):
                    depth = None if place.depth is None else source.depth_at(body.start)
                    places.append(NumberPlace(body.start, body.end, place.name, depth))
    return places


def _learn_macros(sources: Sequence[Source], readers: dict[str, set[int]]) -> bool:
    """Add the macros that hand an argument to one of `readers`. Returns whether any was new."""
    before = sum(map(len, readers.values()))
    for source in sources:
        for macro in source.definitions:
            if "#" in macro.body.text:
                for place in _read_directly(source, readers, macro.body):
                    for number in re.findall(r"#(\d)", source.code[place.start : place.end]):
                        readers.setdefault(macro.name, set()).add(int(number) - macro.has_option)
    return sum(map(len, readers.values())) > before


def _read_directly(
    source: Source, readers: dict[str, set[int]], within: Group | None = None
) -> Iterator[NumberPlace]:
    code = source.code
    span = (within.start, within.end) if within else (0, len(code))
    for match in _NAME.finditer(code, *span):
        if wanted := readers.get(match[1]):
            bare = _BARE_ARGUMENT.match(code, match.end())  # as in \setlength\width{...}
            groups = source.arguments_at((bare or match).end(), max(wanted))
            if bare and 1 in wanted:
                yield NumberPlace(*bare.span(), f"\\{match[1]}")
            for number, group in enumerate(groups, 2 if bare else 1):
                if number in wanted:
                    yield NumberPlace(group.start, group.end, f"\\{match[1]}")
    for match in _CONDITION.finditer(code, *span):
        yield NumberPlace(*match.span(1), "this arithmetic")
    if within:
        drawings = [span] if re.search(r"\\(?:tikz|draw|fill|addplot|node)", within.text) else []
    else:
        drawings = [(found.body.start, found.body.end) for found in source.environments(DRAWINGS)]
        drawings += [match.span() for match in re.finditer(r"\\tikz\b[^;]*", code)]
    for drawing in drawings:
        for match in _DRAWING.finditer(code, *drawing):
            yield NumberPlace(*match.span(match.lastindex or 0), "a drawing")
        for match in _LIST.finditer(code, *drawing):
            data = source.group_at(match.end() - 1)
            if data and "table" in match[0]:  # it may hold labels, so it is treated as a cell is
                yield NumberPlace(data.start, data.end, "a plot", source.depth_at(data.start))
            elif data:
                parts = _UNLABELLED.finditer(code, data.start, data.end)
                yield from (NumberPlace(*part.span(), "a plot") for part in parts if part[1])


def _cells(source: Source, sources: Sequence[Source]) -> Iterator[NumberPlace]:
    """The cells of siunitx's S columns, and of other columns that take a comma for the point."""
    types = {}
    for command in (c for each in sources for c in each.commands("newcolumntype", arguments=2)):
        arity = command.options[0].text.strip() if command.options else "0"
        types[command.argument] = (int(arity) if arity.isdigit() else 0, command.arguments[1].text)
    for tabular in source.tabulars:
        columns = _columns(tabular.columns.text, types)
        for row in tabular.rows:
            yield from _cells_of(row, columns, types)


def _cells_of(row: Row, columns: list[str], types: _ColumnTypes) -> Iterator[NumberPlace]:
    column = 0
    for cell in row.cells:
        source, names, width = cell.source, columns[column : column + 1], "1"
        spanning = _SPANNING.search(source.code, cell.start, cell.end)
        if spanning and len(groups := source.arguments_at(spanning.end(), 3)) == 3:
            width, names, cell = groups[0].text.strip(), _columns(groups[1].text, types), groups[2]
        for name in filter(None, names):
            yield NumberPlace(cell.start, cell.end, name, source.depth_at(cell.start))
        column += int(width) if width.isdigit() else 1


def _columns(spec: str, types: _ColumnTypes) -> list[str]:
    """For each column of a table's preamble, its name if it parses numbers, or else nothing."""
    if colspec := re.search(r"colspec\s*=\s*", spec):  # tabularray's
        found = Source(spec).group_at(colspec.end())
        spec = found.text if found else spec[colspec.end() :].partition(",")[0]
    spec = _REPEAT.sub(lambda m: f"*{{{m[1] or m[2]}}}" + (f"{{{m[3]}}}" if m[3] else ""), spec)
    source, columns, position = Source("".join(spec.split())), list[str](), 0
    while position < len(source.text):
        letter, position = source.text[position], position + 1
        groups = []
        while group := source.group_at(position):
            groups.append(group.text)
            position = group.end + 1
        if letter in types:
            count, body = types[letter]
            for number, argument in enumerate(groups[:count], 1):
                body = body.replace(f"#{number}", argument)
            columns += _columns(body, {name: t for name, t in types.items() if name != letter})
        elif letter == "*" and len(groups) > 1 and groups[0].strip().isdigit():
            columns += _columns(groups[1], types) * min(int(groups[0]), 100)
        elif letter == "S" or (letter in "QX" and re.search(r"\bsi\b", "".join(groups))):
            is_off = re.search(r"parse-numbers\s*=\s*false", "".join(groups))
            columns.append("" if is_off else "an S column")
        elif letter in "Nn" or (letter == "D" and "," in "".join(groups[:2])):
            columns.append(f"this {letter} column")
        elif letter.isalpha():
            columns.append("")
    return columns
