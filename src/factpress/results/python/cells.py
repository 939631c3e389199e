"""Let a number that a figure takes out of a table know its key, as any other result does.

A column of plain numbers must stay an array, so a cell gets its key as pandas hands it out: if it
has the row, the column and the value of a stored cell. Only a figure's own process is patched.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import repeat
from numbers import Real
from typing import Any

from factpress.values.codec import decode
from factpress.values.keys import child_key, members
from factpress.values.native import native
from factpress.values.value import StoredTable, as_value

Cell = tuple[Any, Any, Any]  # the labels of its row and column, as pandas has them, and its value

_MOST_ROWS = 1000  # keys for a longer table would slow a figure down


def give_cells_keys(results: Mapping[str, Any]) -> None:
    """`results` are the encoded ones that the figure takes, by name."""
    keys: dict[Cell, str] = {}
    for name, values in results.items():
        for cell, key in _cells(decode(values), name):
            keys[cell] = "" if cell in keys else key  # two tables have it, so neither is named
    if not keys:
        return
    import pandas as pd

    def keyed(number: Any, row: Any, column: Any) -> Any:
        if not _is_bare(number):
            return number
        # A Series is named after its column, or else after its row.
        if key := keys.get((row, column, number)) or keys.get((column, row, number)):
            number = _with_attributes(number.__class__)(number)
            number.result_key = key
        return number

    def patch(accessor: Any, labels_of: Callable[[Any, Any], Any]) -> None:
        plain = accessor.__getitem__

        def get(self: Any, where: Any) -> Any:
            if _is_bare(found := plain(self, where)):
                with suppress(TypeError, LookupError):  # as for a place that a function gives
                    table = self if accessor is pd.Series else self.obj
                    return keyed(found, *labels_of(table, where))
            return found

        accessor.__getitem__ = get

    def iterate(series: Any) -> Iterator[Any]:
        return map(keyed, plain_iterate(series), series.index, repeat(series.name))

    empty: Any = pd.Series()
    plain_iterate, type(empty).__iter__ = type(empty).__iter__, iterate
    for accessor in (empty, empty.loc, empty.at):
        patch(type(accessor), _by_label)
    for accessor in (empty.iloc, empty.iat):
        patch(type(accessor), _by_position)


def _is_bare(number: Any) -> bool:
    return (
        type(number) is not bool and isinstance(number, Real) and not hasattr(number, "result_key")
    )


@cache
def _with_attributes(kind: type) -> type:
    """A type of number that computes as `kind` does, and is pickled as that."""
    return type(kind.__name__, (kind,), {"__reduce__": lambda self: (kind, (kind(self),))})


def _by_label(table: Any, where: Any) -> Any:
    return (where, table.name) if table.ndim == 1 else where


def _by_position(table: Any, where: Any) -> Any:
    if table.ndim == 1:
        return table.index[where], table.name
    return table.index[where[0]], table.columns[where[1]]


def _cells(node: Any, key: str) -> Iterator[tuple[Cell, str]]:
    if isinstance(node, dict | list):
        for name, member in members(node).items():
            yield from _cells(member, child_key(key, name))
    elif isinstance(table := as_value(node).value, StoredTable) and len(table.rows) <= _MOST_ROWS:
        names = table.named(table.header)[table.levels :]
        for name, (column, cells) in zip(names, native(node).items(), strict=True):
            for row_name, (row, cell) in zip(table.row_names, cells.items(), strict=True):
                yield (row, column, cell), child_key(child_key(key, name), row_name)
