"""Printed nodes as HTML."""

from html import escape

from factpress.values.printed import Cell, Grid, Group, Printed
from factpress.writers import text

_TAGS = {"italic": "i", "bold": "b", "underline": "u", "superscript": "sup"}


def write(node: Printed) -> str:
    if isinstance(node, Grid):
        return _table(node)
    if isinstance(node, Group):
        content, tag = "".join(map(write, node.parts)), _TAGS.get(node.look)
        return f"<{tag}>{content}</{tag}>" if tag else content
    return escape(text.write(node))


def _cell(cell: Cell) -> str:
    shade = ' style="background:#e6e6e6"' if cell.is_highlighted else ""
    return f"<td{shade}>{'' if cell.is_repeat else write(cell.inline)}</td>"


def _table(grid: Grid) -> str:
    parts = ["<table><thead>"]
    for level in range(len(grid.heads[0])):
        labels = (f'<th colspan="{size}">{write(label)}</th>' for label, size in grid.spans(level))
        parts += ["<tr>", *labels, "</tr>"]
    parts.append("</thead>")
    for section in grid.sections:
        rows = (f"<tr>{''.join(map(_cell, row))}</tr>" for row in section)
        parts += ["<tbody>", *rows, "</tbody>"]
    return "".join([*parts, "</table>", *(f"<p>{write(note)}</p>" for note in grid.notes)])
