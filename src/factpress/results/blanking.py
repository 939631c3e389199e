"""Blank out what a loop or a filter passes over in a table, a list or a mapping."""

import copy
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from factpress.results.partial import BLANK, is_blank
from factpress.values.keys import child_key
from factpress.values.value import StoredTable, Value, as_value, is_single

# Which outermost labels stay, from the fewest to the most.
NO_LABELS, USED_LABELS, ALL_LABELS = range(3)
LABELS = (NO_LABELS, USED_LABELS, ALL_LABELS)
LAYOUT = "|pick"  # after the key of a table of which a part is printed, with its layout


@dataclass(frozen=True)
class Blanker:
    """Each member keeps its place, so that counts and orders stay as they are."""

    used: Collection[str]  # the keys of the values that stay, and of all that holds one
    whole: Collection[str] = ()  # keys under which everything stays

    def within(self, node: Any, key: str, at: dict[str, int]) -> Any:
        """`node`, blanked at the keys of `at`, each of which says which labels stay there."""
        if key in self.whole or key not in self.used:
            return node
        if key in at:
            return self._blanked(node, key, at[key])
        if isinstance(node, list):
            return [self.within(x, child_key(key, place), at) for place, x in enumerate(node)]
        if isinstance(node, dict):
            node = copy.copy(node)  # it may be a `Part`
            node.update({n: self.within(x, child_key(key, n), at) for n, x in node.items()})
        return node

    def _blanked(self, node: Any, key: str, labels: int = USED_LABELS) -> Any:
        if key in self.whole or (is_single(node) and key in self.used):
            return node
        if is_single(node) or key not in self.used:
            return BLANK
        if isinstance(node, list):
            return [self._blanked(x, child_key(key, place)) for place, x in enumerate(node)]
        if not isinstance(node, dict):
            return self._table(as_value(node), key, labels)
        members = ((name, child_key(key, name), member) for name, member in node.items())
        return {
            _label(name, place, labels, at in self.used): self._blanked(member, at)
            for place, (name, at, member) in enumerate(members)
        }

    def _table(self, value: Value, key: str, labels: int) -> Value:
        table, rows = value.value, []
        columns = [child_key(key, name) for name in table.named(table.header)]
        is_printed = key + LAYOUT in self.used
        # With no index, a first column of text labels the rows that are printed.
        levels = table.levels or int(is_printed and all(type(row[0]) is str for row in table.rows))
        for place, (name, row) in enumerate(zip(table.row_names, table.rows, strict=True)):
            kept = [at in self.whole or child_key(at, name) in self.used for at in columns]
            cells = [cell if stays else BLANK for cell, stays in zip(row, kept, strict=True)]
            cells[:levels] = (_label(x, place, labels, any(kept)) for x in row[:levels])
            rows.append(cells)
        header = [
            name if name is None else _label(name, place, USED_LABELS, at in self.used)
            for place, (name, at) in enumerate(zip(table.header, columns, strict=True))
        ]
        if is_printed:
            header[:levels] = table.header[:levels]
        format = value.format
        if isinstance(format, dict):
            format = {name: format[name] for name in map(str, header) if name in format}
        blanked = StoredTable(header, rows, table.levels)
        return Value(_with_layout(blanked, table) if is_printed else blanked, format)


def _with_layout(blanked: StoredTable, whole: StoredTable) -> StoredTable:
    """With the layout of `whole`, less what that says of the labels that are gone."""
    pairs = zip(whole.heads, blanked.columns, strict=False)
    heads = [[name] if is_blank(name) else head for head, name in pairs]
    left = set(map(str, chain(blanked.header, whole.notes, *heads, *blanked.rows)))
    return replace(
        whole,
        header=blanked.header,
        rows=blanked.rows,
        heads=heads,
        tex=[label for label in whole.tex if label in left],
        best={name: rule for name, rule in whole.best.items() if name in left},
        highlight=[
            name for name in whole.highlight if replace(blanked, tex=whole.tex).places("row", name)
        ],
    )


def _label(name: Any, place: int, labels: int, is_used: bool) -> Any:
    stays = labels == ALL_LABELS or (labels == USED_LABELS and is_used)
    return name if stays else f"{BLANK}{place}"
