"""Turn a stored table into a printed grid."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from factpress.base.diagnostics import did_you_mean, first_few
from factpress.values import formats
from factpress.values.dates import Date
from factpress.values.formats import fill, format_value
from factpress.values.keys import child_key, names_a_label
from factpress.values.printed import NOTHING, Cell, Grid, Group, Markup, Printed, Symbol, Text
from factpress.values.rounding import Unprintable, as_decimal, default_places
from factpress.values.style import DEFAULT, Style
from factpress.values.value import (
    PValue,
    StoredTable,
    Value,
    is_missing,
    is_number,
    is_pvalue,
    unrounded,
)

_DASH = Symbol("–")
_BOUNDS = [(Symbol(sign, "relation"),) for sign in "<>"]


def reformatted(table: Value, format: str) -> Value:
    """The table with every number in `format`. P-values keep their own."""
    content: StoredTable = table.value
    rows = [list(row) for row in content.rows]
    for place, cells in enumerate(content.cells_by_column(table.format)):
        for row, cell in zip(rows, cells, strict=True):
            if is_pvalue(cell):
                row[place] = cell
            elif isinstance(row[place], Value):
                row[place] = cell.changed(format=None)
    return Value(replace(content, rows=rows), format, table.about)


def in_form(table: Value, form: str) -> Value:
    """The table as "long", which breaks across pages, or as "rows", its body alone."""
    if table.value.form not in ("", form):
        raise Unprintable("a table is either long or rows; put its rows in a longtable of your own")
    return table.changed(value=replace(table.value, form=form))


def picked(table: Value, rows: Sequence[Any] | None, columns: Sequence[Any] | None) -> Value:
    """The rows and columns with these names, in this order. None is all of them."""
    whole: StoredTable = table.value

    def places(kind: str, names: Sequence[Any] | None, known: list[Any]) -> Sequence[int]:
        if names is None:
            return range(len(known))
        if not names:
            raise Unprintable(f"pick is given no {kind}s")
        for name in names:
            if not whole.places(kind, name):
                raise Unprintable(lacking(kind, name, known))
        return list(dict.fromkeys(place for name in names for place in whole.places(kind, name)))

    kept = places("row", rows, whole.row_names), places("column", columns, whole.columns)
    return table.changed(value=whole.part(*kept))


def lacking(kind: str, name: Any, names: Iterable[Any]) -> str:
    """The message for a row or a column that is not among `names`."""
    known = list(dict.fromkeys(map(str, names)))
    hint = did_you_mean(str(name), known) or f"it has {first_few(known, 12)}"
    return f"the table has no {kind} '{name}'; {hint}"


def format_table(value: Value, key: str, style: Style = DEFAULT) -> Grid:
    """The table that `key` names."""
    table: StoredTable = value.value
    if not table.header:
        raise Unprintable("it is a table with no columns")
    levels, columns = table.levels, table.cells_by_column(value.format)
    columns[levels:] = map(_with_shared_format, columns[levels:], table.columns)
    details = {name for cells in columns for cell in cells for name in _hidden(cell)}
    # Right-aligned, a heading would stand over the stars and spreads instead of the numbers.
    numeric = "c" if details or table.heads or table.form == "rows" else "r"
    has_numbers = (any(is_number(cell.value) for cell in cells) for cells in columns[levels:])
    alignment = "l" * levels + "".join(numeric if x or table.stacked else "l" for x in has_numbers)
    header = [_label(name, table, style) for name in table.header]
    heads = [[name] for name in header]
    for place, head in enumerate(table.heads, levels):
        heads[place] = [_label(name, table, style) for name in head]
    for head, cells in zip(heads, columns, strict=True):
        if head[-1] == Text("p") and any(isinstance(cell, PValue) for cell in cells):
            head[-1] = formats.p_symbol(style)
    depth = max(map(len, heads))
    heads = [[NOTHING] * (depth - len(head)) + head for head in heads]
    notes = [_label(note, table, style) for note in table.notes]
    if "p" in details and _star_levels(table):
        notes.append(_stars_note(_star_levels(table), style))
    sections = _sections(table, columns, key, style)
    return Grid(alignment, header, heads, sections, notes, table.form, bool(table.picked))


def _sections(
    table: StoredTable, columns: list[list[Value]], key: str, style: Style
) -> list[list[list[Cell]]]:
    """The rows in groups. A new one starts at the foot, and where the outermost label changes."""
    outer = table.levels - 1 if table.grouped else 0
    footer, ranks = len(table.rows) - table.footer, _ranks(table, columns, style)
    shaded = {row for name in table.highlight for row in table.places("row", name)}
    # Leading columns of text stand in for an index, and so have no keys.
    texts = (takewhile(lambda cell: isinstance(unrounded(cell), str), row) for row in table.rows)
    labels = table.levels or min((len(list(row)) for row in texts), default=0)
    names = table.named(table.header)
    sections: list[list[list[Cell]]] = [[]]
    for row, (name, stored) in enumerate(zip(table.row_names, table.rows, strict=True)):
        above = table.rows[row - 1] if row else []
        repeats = sum(stored[: n + 1] == above[: n + 1] for n in range(outer))
        if row and (row == footer or (outer and not repeats)):
            sections.append([])
        cells = []
        for place, column in enumerate(columns):
            if place < table.levels:
                label = _DASH if stored[place] is None else _label(stored[place], table, style)
                cell = Cell(label, is_repeat=place < repeats)
            else:  # the foot mixes counts, shares and words, which are centred instead of aligned
                cell = _result(column[row], table, style, may_align=row < footer)
            if place >= min(labels, len(columns) - 1):
                cell_key = child_key(child_key(key, names[place]), name)
                cell = replace(cell, key=cell_key, value=unrounded(stored[place]))
            cells.append(replace(cell, rank=ranks[row, place], is_highlighted=row in shaded))
        sections[-1].append(cells)
    return sections


def _label(name: Any, table: StoredTable, style: Style) -> Printed:
    if isinstance(name, float) and abs(name) < 1e12:
        name = float(f"{name:.15g}")  # drops the noise of arithmetic, as in 0.30000000000000004
    if name in (None, ""):
        return NOTHING
    if isinstance(name, str) and not isinstance(name, Date):
        return Markup(name) if name in table.tex else Text(name)
    if is_number(name):
        return formats.format_label(name, style)
    return format_value(Value(name), style)


def _result(cell: Value, table: StoredTable, style: Style, may_align: bool) -> Cell:
    if is_missing(cell.value):  # in a regression, None is a term that this model lacks
        return Cell(NOTHING if table.stacked and cell.value is None else _DASH)
    content, hidden = format_value(cell, style, in_table=True), _hidden(cell)
    if isinstance(content, Group) and content.parts[:1] in _BOUNDS:
        content = replace(content, look="")  # in a box, the digits of < 0.001 could not align
    behind: tuple[Printed, ...] = ()
    if "p" in hidden:
        behind = formats.format_stars(hidden["p"].value, _star_levels(table))
    aside = None  # what stands below it in a stacked table
    if "low" in hidden and "high" in hidden:
        low, high = (format_value(hidden[end], style, in_table=True) for end in ("low", "high"))
        aside = fill(style.enclosed, interval=formats.format_interval(low, high, style))
    elif "spread" in hidden:
        spread = formats.format_parts(cell.changed(shown=("spread",)), style)["spread"]
        if table.stacked:
            aside = fill("({spread})", spread=spread)
        else:
            behind += (Symbol("~±~"), spread)
    elif other := hidden.get("sd") or hidden.get("share"):
        aside = fill("({other})", other=format_value(other, style))
    if aside and not table.stacked:
        behind, aside = (*behind, Symbol("~"), aside), None
    is_aligned = may_align and is_number(cell.value) and "value" in cell.shown
    return Cell(content, is_aligned, behind=behind, below=aside)


def _hidden(cell: Value) -> dict[str, Value]:
    """The parts of a cell that a table prints and a sentence does not."""
    parts = cell.parts()
    return {name: parts[name] for name in cell.details if name not in cell.shown}


def _with_shared_format(cells: list[Value], name: Any) -> list[Value]:
    """Numbers with no format share their decimals. One far smaller than the rest has its own."""
    unformatted = {row: x for row, x in enumerate(cells) if is_number(x.value) and not x.format}
    bare = {row: cell for row, cell in unformatted.items() if math.isfinite(cell.value)}
    numbers = [cell.value for cell in bare.values()]
    tiny = min(max(map(abs, numbers), default=0), 1) * 1e-4
    usual = {row: cell for row, cell in bare.items() if not 0 < abs(cell.value) < tiny}
    places = max((default_places(cell.value) for cell in usual.values()), default=0)
    places = max((x.places_needed(places) for x in usual.values() if x.details), default=places)
    shared = f"digits({places})" if places <= 8 else "sci(2)"
    if all(number % 1 == 0 for number in numbers) and names_a_label(name, numbers):
        shared = "raw"
    own = {row: x.changed(format=shared if row in usual else "sci(2)") for row, x in bare.items()}
    return [own.get(row, cell) for row, cell in enumerate(cells)]


def _ranks(table: StoredTable, columns: list[list[Value]], style: Style) -> dict[Any, Any]:
    """Each cell's rank, by its row and column. Equal prints tie."""
    contests: dict[Any, dict[tuple[int, int], Value]] = defaultdict(dict)
    for place, name in enumerate(table.columns, table.levels):
        rule = table.best.get(str(name))
        for row, cell in enumerate(columns[place][: len(table.rows) - table.footer]):
            if rule and is_number(cell.value) and not is_missing(cell.value):
                among = {"row": row, "group": (place, columns[0][row].value)}
                # An estimate's interval takes no part in a tie.
                point = cell.parts().get("value", cell)
                contests[rule, among.get(table.best_per, place)][row, place] = point
    ranks = defaultdict(str)
    for (rule, _), cells in contests.items():
        for rank in ("bold", "underline") if table.second else ("bold",):
            if rivals := {spot: cell for spot, cell in cells.items() if spot not in ranks}:
                best = (max if rule == "max" else min)(rivals.values(), key=lambda x: x.value)
                printed = format_value(best, style)
                for spot, cell in rivals.items():
                    if cell.value == best.value or format_value(cell, style) == printed:
                        ranks[spot] = rank
    return ranks


def _star_levels(table: StoredTable) -> Sequence[float]:
    return formats.STAR_LEVELS if table.star_levels is None else table.star_levels


def _stars_note(levels: Sequence[float], style: Style) -> Group:
    parts: list[Printed] = []
    for count, level in enumerate(levels, 1):
        statement = formats.p_statement(formats.bound("<", as_decimal(level), style), style)
        stars = Symbol("*" * count, "stars")
        parts += [Text(style.separator), Group((stars, *statement.parts), "unbroken")]
    return Group(tuple(parts[1:]))
