"""Stored results as ordinary Python, for the analyses and figures that take them."""

import json
from dataclasses import replace
from typing import Any, Self

from factpress.values.codec import ORIGIN, POSITIONS, encode
from factpress.values.dates import Date, moment
from factpress.values.keys import child_key
from factpress.values.statistics import Statistic
from factpress.values.value import Estimate, PValue, StoredTable, TeX, Value, as_value, is_number

_MOST_KEYS = 1000  # in one list or mapping; keys for more would slow a figure down


class Results(dict[Any, Any]):
    """A dict whose entries are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no result '{name}' among {', '.join(map(str, self))}") from None


class _Described:
    """A real number that remembers its format and its interval, and in a figure its key."""

    stored: Value
    result_key: str

    def described_by(self, value: Value, key: str) -> Self:
        alone = Value(value.value, value.format, value.about)
        self.stored = alone if _has_table_details(value) else _uncounted(value)
        parts = {name: native(part, _inner(key, name)) for name, part in value.parts().items()}
        is_bare = key and value == Value(value.value)
        parts.setdefault("value", self if is_bare else native(value.value, key))
        vars(self).update(vars(self.stored), **parts, result_key=key)
        return self


def _inner(key: str, name: Any) -> str:
    return key and child_key(key, name)


def _has_table_details(node: Any) -> bool:
    return isinstance(node, Value) and bool(node.details) and not isinstance(node, Estimate)


def _uncounted(node: Any) -> Any:
    """`node` with each test as a plain number, so that returning it again adds no test."""
    if _has_table_details(node):
        return node.changed(details={name: _uncounted(x) for name, x in node.details.items()})
    if isinstance(node, PValue | Statistic):
        alone = node.parts().get("value", node)
        return Value(alone.value, alone.format, node.about)
    return node


class _Float(_Described, float):
    pass


class _Int(_Described, int):
    pass


def native(node: Any, key: str = "") -> Any:
    """A decoded result as plain numbers, text, dates, lists, dicts and DataFrames.

    Given its `key`, each number knows its own, except in a long list or a column of plain numbers.
    """
    if isinstance(node, dict | list) and len(node) > _MOST_KEYS:
        key = ""
    if isinstance(node, dict):
        return Results({name: native(item, _inner(key, name)) for name, item in node.items()})
    if isinstance(node, list):
        return [native(item, _inner(key, place)) for place, item in enumerate(node)]
    if isinstance(node, TeX):
        return node
    value = as_value(node)
    if isinstance(value.value, StoredTable):
        return _frame(value, key)
    if (key or isinstance(node, Value)) and is_number(value.value):
        number = _Int(value.value) if isinstance(value.value, int) else _Float(value.value)
        return number.described_by(value, key)
    if isinstance(value.value, Date) and (when := moment(value.value)):
        return when if "T" in value.value else when.date()
    return value.value


def _frame(table: Value, key: str) -> Any:
    import pandas as pd

    content: StoredTable = table.value

    def series(place: int, cells: list[Value]) -> Any:
        if any(isinstance(row[place], Value) for row in content.rows):
            column = _inner(key, content.named(content.header)[place])
            keys = (_inner(column, row) for row in content.row_names)
            return pd.Series(list(map(native, cells, keys)), dtype=object)
        contents = (cell.value for cell in cells)
        return pd.Series([moment(x) if isinstance(x, Date) else x for x in contents])

    columns = enumerate(content.cells_by_column(table.format))
    frame = pd.DataFrame({place: series(place, cells) for place, cells in columns})
    if content.levels:
        frame = frame.set_index(list(range(content.levels)))
        frame.index.names = content.header[: content.levels]
    elif content.positions:
        frame.index, frame.attrs[POSITIONS] = pd.Index(content.positions), True
    frame = frame.set_axis(content.columns, axis="columns")
    has_details = any(_has_table_details(cell) for row in content.rows for cell in row)
    if has_details or content.layout.keys() - {"heads", "grouped", "positions"}:
        rows = [list(map(_uncounted, row)) for row in content.rows]
        origin = replace(table, value=replace(content, rows=rows))
        frame.attrs[ORIGIN] = json.dumps(encode(origin, "the table"))  # pandas may save it as JSON
    return frame
