"""Decide which use, printed from old results, a use printed from new ones replaces."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from typing import NamedTuple

from factpress.render.rendering import Use
from factpress.results.facts import Facts
from factpress.values.keys import lineage, parts
from factpress.values.tables import format_table
from factpress.values.value import StoredTable, Unprintable, as_value, is_single
from factpress.writers import text

# An expression that picks among keys may pick another now, and still mean "the best score".
_PICKS = re.compile(r"\|\s*(?:max|min|first|last)\b|\b(?:or|and|if)\b|\[-\d+]")


class Turn(NamedTuple):
    """One use of a command. In a loop, a command has several."""

    use: Use
    command: Hashable
    subject: frozenset[Hashable]  # the keys that it read, with a table's rows known by label
    cell: tuple[str, str] | None  # the labels of its row and column, if it read one cell
    of_command: tuple[int, int]  # its number among the command's turns, and how many there are
    of_subject: tuple[int, int]  # likewise, among those with the same subject
    is_label: bool  # it prints a mapping's key, such as a year, so `subject` is the whole mapping


Pair = tuple[Turn | None, Turn | None]


def turns_of(
    uses: Iterable[Use], facts: Facts, command_of: Callable[[Use], Hashable]
) -> list[Turn]:
    """The turns of uses that were evaluated with `facts`, grouped by `command_of`."""
    commands, cells, turns = defaultdict(list), _CellFinder(facts), []
    for use in uses:
        commands[command_of(use)].append(use)
    for command, own in commands.items():
        subjects = [frozenset(cells.find(key) or key for key in use.reads) for use in own]
        alike = defaultdict(list)
        for number, subject in enumerate(subjects):
            alike[subject].append(number)
        for number, (use, subject) in enumerate(zip(own, subjects, strict=True)):
            cell = cells.find(*use.reads) if len(use.reads) == 1 else None
            places = (number, len(own)), (alike[subject].index(number), len(alike[subject]))
            reads_many = not all(is_single(facts.nodes.get(key)) for key in use.reads)
            is_label = reads_many and use.kind == "val" and (use.raw or isinstance(use.value, str))
            turns.append(Turn(use, command, subject, cell[1] if cell else None, *places, is_label))
    return turns


def pair_turns(old: list[Turn], new: list[Turn]) -> list[Pair]:
    """Pair all the turns of a document. None stands on the side that lacks one."""
    then, now, pairs = dict(enumerate(old)), dict(enumerate(new)), list[Pair]()
    for identity in _IDENTITIES:
        waiting = defaultdict(list)
        for number, turn in then.items():
            waiting[identity(turn)].append(number)
        waiting.pop(None, None)
        for number, turn in list(now.items()):
            if numbers := waiting.get(identity(turn)):
                pairs.append((then.pop(numbers.pop(0)), now.pop(number)))
    pairs += [(None, turn) for turn in now.values()] + [(turn, None) for turn in then.values()]
    order = {command: n for n, command in enumerate(dict.fromkeys(t.command for t in new + old))}
    return sorted(pairs, key=lambda pair: order[next(filter(None, pair[::-1])).command])


# What two turns must share to be one, from the surest sign to the weakest. None never pairs.
# A template often prints one value in either of two branches, as when the best is set in bold.
_IDENTITIES: list[Callable[[Turn], Hashable]] = [
    # The same command on the same keys.
    lambda t: None if t.is_label else (t.command, t.subject, t.of_subject),
    # The same command with the same outcome.
    lambda t: (t.command, t.subject, t.use.text, repr(t.use.value)),
    # The same command on the same keys, which it now reads more or less often.
    lambda t: None if t.is_label else (t.command, t.subject),
    # The same outcome, in another branch.
    lambda t: (t.use.kind, t.subject, t.use.text, repr(t.use.value)),
    # The same expression in another branch. A claim there would be another sentence.
    lambda t: None if t.is_label or t.use.kind != "val" else (t.subject, t.use.expression),
    # The same command on other keys. In a loop that is usually another row, and so no pair.
    lambda t: (t.command, t.of_command) if t.of_command == (0, 1) or _picks(t) else None,
]


def _picks(turn: Turn) -> bool:
    return bool(_PICKS.search(turn.use.expression)) and not turn.is_label


class _CellFinder:
    """Knows a table's cell by its labels. Its key will not do: with no index, rows shift."""

    def __init__(self, facts: Facts) -> None:
        self._nodes = facts.nodes
        self._tables: dict[str, tuple[dict[str, str], dict[str, str]]] = {}

    def find(self, key: str) -> tuple[str, tuple[str, str], tuple[str, ...]] | None:
        """The table, the labels, and the rest of the key, such as an estimate's `low`."""
        for depth, outer in enumerate(lineage(key)[:-2], 1):
            if isinstance(as_value(self._nodes.get(outer)).value, StoredTable):
                rows, columns = self._labels(outer)
                column, row, *rest = parts(key)[depth:]
                return outer, (rows.get(row, row), columns.get(column, column)), tuple(rest)
        return None

    def _labels(self, table: str) -> tuple[dict[str, str], dict[str, str]]:
        """The printed labels of its rows and of its columns, by their names in keys."""
        if table not in self._tables:
            rows, columns = self._tables[table] = ({}, {})
            with suppress(Unprintable):
                for cell in text.cells(format_table(as_value(self._nodes[table]), table)):
                    if len(names := parts(cell.key)[len(parts(table)) :]) == 2:
                        columns[names[0]], rows[names[1]] = cell.column, cell.row
        return self._tables[table]
