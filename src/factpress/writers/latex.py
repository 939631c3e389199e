"""Printed nodes as LaTeX that sets the same in text and in a formula."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from pylatex import Command, LongTable, MiniPage, MultiColumn, NoEscape, Tabular
from pylatex.base_classes import SpecialOptions
from pylatex.utils import dumps_list

from factpress.values import printed
from factpress.values.printed import Cell, Digits, Grid, Group, Markup, Printed, Symbol, Text
from factpress.values.style import THIN_SPACE, Style
from factpress.writers import text
from factpress.writers.escape import escape

# The LaTeX to put before and after a table's cell, and around its second line if it has one.
Around = Callable[[Cell], tuple[str, str]]

_COMMANDS = {
    **{"unbroken": "mbox", "italic": "textit", "upright": "textup"},
    **{"underline": "underline", "superscript": "textsuperscript"},
}
_MATH = {"−": "-", "<": "<", ">": ">", "±": r"\pm", "×": r"\times"}
_PACKAGE = r"\AddToHook{begindocument/before}{\ifdefined\%s\else\usepackage{%s}\fi}"
_SHADE = r"\cellcolor[gray]{0.9}"
_SIUNITX = (
    r"\AddToHook{begindocument/before}{\ifdefined\sisetup\sisetup{output-decimal-marker={,}}\fi}"
)
_LETTERS = re.compile(r"\\[A-Za-z]+|(?P<smallsymbol>[a-z]+)|(?P<capitalsymbol>[A-Z]+)")


def _math(formula: str) -> Any:
    """PyLaTeX's `Math` has dollar signs, which would end a formula that the value stands in."""
    return Command("ensuremath", NoEscape(formula))


# French makes the semicolon active in the text only, so a title would be spaced differently.
_IN_BOX = str.maketrans(
    {"%": escape("%"), "–": "--", "·": r"\mbox{\textperiodcentered}", ";": r"\string;"}
    | {sign: _math(name).dumps() for sign, name in _MATH.items()}
)
# Outside a box, a formula would drop each space, and add one after a comma.
_ANYWHERE = _IN_BOX | str.maketrans({",": "{,}", " ": r"\ "})
# Between thousands. A formula makes a prime of an apostrophe, and in Spanish a comma of a point.
_GROUPING = _ANYWHERE | str.maketrans(
    {THIN_SPACE: r"\,", **{mark: rf"\mbox{{{mark}}}" for mark in ".'’"}}
)


def write(node: Printed, *, in_math: bool = False, around: Around = lambda _: ("", "")) -> str:
    """`in_math` keeps words upright. Raises `Unprintable` for a character that has no glyph."""
    if isinstance(node, Grid):
        return str(_table(node, around))
    return str(_inline(Group((node,), "unbroken") if in_math and printed.is_words(node) else node))


def cell_spans(grid: Grid) -> dict[str, list[tuple[int, int]]]:
    """Where each cell, and then its second line, lies in `write(grid)`, by the cell's key."""
    parts = write(grid, around=lambda cell: (f"\0{cell.key}\0", "\0")).split("\0")
    spans, end = defaultdict(list), 0
    for before, key, latex in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        start = end + len(before)
        spans[key].append((start, end := start + len(latex)))
    return dict(spans)


def preamble(nodes: list[Printed], style: Style) -> str:
    """The lines that these need, and no others: some classes clash with longtable."""
    lines = [_PACKAGE % ("longtable", "longtable")] if any(map(printed.is_long, nodes)) else []
    if any(map(_is_shaded, nodes)):
        lines.append(_PACKAGE % ("cellcolor", "colortbl"))
    if style.decimal == "," and any(printed.is_raw(x) or isinstance(x, Grid) for x in nodes):
        lines.append(_SIUNITX)  # which prints what it is given raw
    return "".join(f"{line}\n" for line in lines)


def _is_shaded(node: Printed) -> bool:
    return isinstance(node, Grid) and any(row[0].is_highlighted for row in node.rows)


def _join(*parts: Any) -> Any:
    return dumps_list(parts, token="")


def _inline(node: Printed, in_box: bool = False) -> Any:
    match node:
        case Text():
            return NoEscape(escape(node.text))
        case Markup():
            return NoEscape(node.text)
        case Symbol(role="stars"):
            return _join(_math(f"{{}}^{{{node.text}}}"))
        case Symbol():
            return NoEscape(node.text.translate(_IN_BOX if in_box else _ANYWHERE))
        case Digits():
            return NoEscape(node.whole.translate(_GROUPING) + node.fraction.translate(_ANYWHERE))
        case Group(parts=()):
            return NoEscape("{}")
    assert isinstance(node, Group)
    content = _join(*(_inline(part, in_box or node.look in _COMMANDS) for part in node.parts))
    if node.look == "underline":  # at one depth under both halves of an aligned number
        content = _join(Command("smash", content))
    if node.look in ("italic", "upright"):  # a symbol, whose case is part of its meaning
        content = NoEscape(_LETTERS.sub(_keeping_case, content))
    if node.look == "bold":
        return _join(Command("textbf", _join(Command("boldmath"), " ", content)))
    return _join(Command(_COMMANDS[node.look], content)) if node.look in _COMMANDS else content


def _keeping_case(letters: re.Match[str]) -> str:
    return rf"\{letters.lastgroup}{{{letters[0]}}}" if letters.lastgroup else letters[0]


def _table(grid: Grid, around: Around) -> Any:
    table = (LongTable if printed.is_long(grid) else Tabular)(grid.alignment, booktabs=True)
    if _is_shaded(grid):  # with the space at its edges, or the shade would overhang the rules
        table.arguments = grid.alignment
    if grid.form != "rows":
        _add_header(table, grid)
    columns = [
        _column([row[place] for row in grid.rows], align == "c", around)
        for place, align in enumerate(grid.alignment)
    ]
    lines = zip(*columns, strict=True)
    for place, section in enumerate(grid.sections):
        if place:
            table.add_hline()
        for row in section:
            shade = _SHADE if row[0].is_highlighted else ""
            first, second = ([NoEscape(shade + x) for x in next(lines)] for _ in range(2))
            table.add_row(first)
            if any(cell.below for cell in row):
                table.add_row(second)
    if grid.form == "rows":
        return dumps_list(table)
    if not grid.notes:
        return table.dumps()
    par = _join(Command("par"), " ")
    notes = dumps_list(map(_inline, grid.notes), token=par)
    notes = _join(Command("footnotesize"), Command("raggedright"), " ", notes, Command("par"))
    if printed.is_long(grid):
        return table.dumps() + "{" + _join(Command("noindent"), notes) + "}"
    # The notes wrap at the table's width, so the table is measured first.
    measured = _join(Command("setbox0"), Command("hbox", _join(table)))
    content = _join(*map(Command, ["noindent", "box0", "par", "smallskip"]), notes)
    page = MiniPage(width=Command("wd0").dumps(), data=content)
    return Command("mbox", _join(measured, page)).dumps()


def _add_header(table: Any, grid: Grid) -> None:
    for level in range(len(grid.heads[0]) - 1):
        spans, start = list(grid.spans(level)), 1
        table.add_row([MultiColumn(size, data=_inline(label)) for label, size in spans])
        for label, size in spans:
            if label != printed.NOTHING:
                table.append(Command("cmidrule(lr)", NoEscape(f"{start}-{start + size - 1}")))
            start += size
    table.add_row([_guarded(_inline(head[-1])) for head in grid.heads])
    table.add_hline()
    if printed.is_long(grid):
        table.end_table_header()


def _guarded(cell: str) -> Any:
    """The braces keep a rule or a row's end from reading a cell's opening bracket as an option."""
    return NoEscape("{}" + cell if cell.startswith(("(", "[")) else cell)


def _column(cells: list[Cell], is_centred: bool, around: Around) -> Iterator[Any]:
    """Two lines for each cell, the second for what stands below it, with the decimals aligned.

    All that follows the whole part takes the same width, which serves an `r` column. If
    `is_centred`, the whole part does too, so that the numbers align in any kind of column.
    """
    halves: dict[tuple[int, int], tuple[Group, Group]] = {}
    for row, cell in enumerate(cells):
        if cell.is_aligned:
            head, tail = (Group((cell.ranked(x),)) if x.parts else x for x in _halves(cell.content))
            halves[row, 0] = head, Group((*tail.parts, *cell.behind))
        if cell.below and _halves(cell.below)[1].parts:  # a standard error, and not an interval
            halves[row, 1] = _halves(cell.below)
    heads, tails = ([pair[side] for pair in halves.values()] for side in (0, 1))
    padded = zip(_padded(heads, "r" if is_centred else ""), _padded(tails, "l"), strict=True)
    aligned = dict(zip(halves, padded, strict=True))
    for row, cell in enumerate(cells):
        first = Group((printed.NOTHING if cell.is_repeat else cell.content, *cell.behind))
        before, after = around(cell) if cell.key else ("", "")
        for line, node in enumerate([first, cell.below] if cell.below else [first]):
            latex = _join(*aligned[row, line]) if (row, line) in aligned else _inline(node)
            yield NoEscape(before + _guarded(latex) + after)
        if not cell.below:
            yield ""


def _halves(number: Printed) -> tuple[Group, Group]:
    """What stands before the first decimal mark, and the rest. A box cannot be split."""
    for place, node in enumerate(parts := printed.unboxed(number)):
        if isinstance(node, Digits):
            head = [*parts[:place], *([Digits(node.whole)] if node.whole else [])]
            tail = [*([Digits("", node.fraction)] if node.fraction else []), *parts[place + 1 :]]
            return Group(tuple(head)), Group(tuple(tail))
    return Group((number,)), Group(())


def _padded(halves: list[Group], side: str) -> Iterator[Any]:
    """Each in the width of the longest, flush with `side`, if that is "l" or "r"."""
    zeros = str.maketrans("123456789", "0" * 9)  # digits are taken to be equally wide

    def width(half: Group) -> tuple[int, bool, bool, str]:
        shape = text.write(half).translate(zeros)
        is_bold = any(getattr(node, "look", "") == "bold" for node in (half, *half.parts))
        return len(shape) + shape.count("%"), is_bold, "−" in shape, shape

    widest = max(halves, key=lambda half: width(half)[:3], default=Group(()))
    shape, phantom = width(widest), Command("hphantom", _inline(widest))
    for half in halves:
        own = _inline(half) if half.parts else NoEscape("")
        if side and width(half) != shape:
            box = Command("makebox", own, SpecialOptions("0pt", side))
            own = _join(box, phantom) if side == "l" else _join(phantom, box)
        yield own
