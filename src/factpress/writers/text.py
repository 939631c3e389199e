"""Printed nodes as plain text, for messages, figures and the ledger."""

from collections import Counter
from typing import Any, NamedTuple

from factpress.values.codec import decode, encode
from factpress.values.formats import format_value
from factpress.values.printed import Cell, Grid, Group, Printed, Symbol
from factpress.values.style import DEFAULT, THIN_SPACE, Style
from factpress.values.value import Unprintable, as_value

_RAISED = str.maketrans("−0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class NamedCell(NamedTuple):
    """A table's cell as text, with the labels of its row and column as they print."""

    row: str
    column: str
    key: str
    text: str
    value: Any  # before rounding


def write(node: Printed) -> str:
    """A table has a line for each row, with bars between its cells."""
    if isinstance(node, Grid):
        rows = [[] if node.form == "rows" else list(map(Cell, node.header)), *node.rows]
        return "\n".join(" | ".join(map(_cell, row)) for row in rows if row)
    if isinstance(node, Group):
        text = "".join(map(write, node.parts))
        return text.translate(_RAISED) if node.look == "superscript" else text
    return node.text.replace("~", " ") if isinstance(node, Symbol) else node.text


def _cell(cell: Cell) -> str:
    return write(cell.inline).replace("\n", " ").replace("|", r"\|")


def cells(node: Printed) -> list[NamedCell]:
    """The cells to the right of a table's row labels. A single value has none."""
    if not isinstance(node, Grid):
        return []
    found, seen = [], Counter[str]()
    columns = [_cell(Cell(name)) for name in node.header]
    for row in node.rows:
        label = ", ".join(_cell(cell) for cell in row if not cell.key)
        seen[label] += 1
        if not label:
            label = f"row {seen[label]}"
        elif seen[label] > 1:
            label = f"{label} ({seen[label]})"
        for column, cell in zip(columns, row, strict=True):
            if cell.key:
                found.append(NamedCell(label, column, cell.key, _cell(cell), cell.value))
    return found


def as_text(node: Any, style: Style = DEFAULT) -> str:
    """A single result in its own format, or as Python writes it if no document could print it."""
    try:
        return write(format_value(as_value(node), style))
    except Unprintable:
        return str(as_value(node).value)


def shown(value: Any, format: str | None, style: Style = DEFAULT) -> str:
    """The text that a document would print for a value that is not stored yet."""
    stored = as_value(decode(encode(value, "the value")))
    if type(stored.value) is str and (format or stored.format) != "date":
        return stored.value
    text = write(format_value(stored.in_format(format) if format else stored, style))
    return text.replace(THIN_SPACE, "\N{NO-BREAK SPACE}")  # which more fonts have
