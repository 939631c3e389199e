"""The parts of a result that a key can name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from factpress.values.tables import column_cells
from factpress.values.value import Estimate, Table, Value, as_value


class Column(dict[Any, Value]):
    """A table's column: its cells, by row label."""


def members(node: Any) -> dict[Any, Any]:
    """A mapping's entries, a list's items, a table's columns, or an estimate's three numbers."""
    if isinstance(node, dict):
        return node
    if isinstance(node, list):
        return dict(enumerate(node))
    value = as_value(node)
    if isinstance(value, Estimate):
        parts = {"value": value.value, "low": value.low, "high": value.high}
        return {name: Value(part, value.format, value.about) for name, part in parts.items()}
    if isinstance(table := value.value, Table):
        uses = Counter(table.labels)
        labels = [  # a repeated label must neither hide a row nor find just one of its rows
            label if uses[label] == 1 else f"{label} (row {row})"
            for row, label in enumerate(table.labels, 1)
        ]
        return {
            name: Column(zip(labels, column_cells(value, place), strict=True))
            for place, name in enumerate(table.header)
            if name is not None
        }
    return {}


def child_key(key: str, name: Any) -> str:
    """The expression that reaches the member `name` of `key`."""
    plain = isinstance(name, str) and name.isidentifier()
    return f"{key}.{name}" if plain else f"{key}[{name!r}]"


def leaves(node: Any, key: str) -> Iterator[tuple[str, Value]]:
    """Every single value at or below `node`, with its key. An estimate's parts follow it."""
    value = as_value(node)
    if not isinstance(value.value, dict | list | Table):
        yield key, value
    for name, member in members(node).items():
        yield from leaves(member, child_key(key, name))
