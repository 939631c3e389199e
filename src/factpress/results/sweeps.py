"""A sweep is one producer for each point of a grid, and one that makes a table of their results."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from factpress.base.files import digest
from factpress.results.producer import Job, Outcome, Producer
from factpress.results.record import RUN_MARK, Inputs, Record
from factpress.values.codec import decode, encode
from factpress.values.keys import members
from factpress.values.value import StoredTable, Value, as_value, is_single

Grid = Mapping[str, Sequence[Any]]  # what `over` gives: the values that each name takes
Point = dict[str, Any]  # one value for each name

_MOST_RUNS = 100_000
_LONGEST_LABEL = 120  # characters of a point in a file's name


def grid_mistake(over: Any) -> str:
    """What is wrong with an `over`; else nothing."""
    if not (isinstance(over, dict) and over):
        return "`over` must give a list of values for each name"
    for name, values in over.items():
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z_][\w-]*", name)):
            return f"`over` has {name!r}, which is not a name"
        if not (isinstance(values, list | range) and values):
            return f"`over` must give '{name}' a list of one value or more"
    if math.prod(len(values[: _MOST_RUNS + 1]) for values in over.values()) > _MOST_RUNS:
        return f"`over` makes more than {_MOST_RUNS:,} runs; let each run loop over some of them"
    for name, values in over.items():
        seen: dict[str, int] = {}
        for place, value in enumerate(values):
            is_number = isinstance(value, int | float) and abs(value) < math.inf
            if not (is_number or isinstance(value, str | None)):
                return f"`over` gives '{name}' {value!r}, which is not a number or a text"
            if seen.setdefault(str(value).lower(), place) != place:
                return f"`over` gives '{name}' the value {value!r} twice"
    return ""


def points(sweep: str, over: Grid) -> dict[str, Point]:
    """Each point by the name of its run, such as train@method-base,seed-0."""
    every = (dict(zip(over, values, strict=True)) for values in itertools.product(*over.values()))
    return {run_name(sweep, point): point for point in every}


def run_name(sweep: str, point: Point) -> str:
    """It names a file too, so a checksum stands for what a file's name cannot hold."""
    pairs = [f"{name}-{value}" for name, value in sorted(point.items())]
    label = ",".join(re.sub(r"[^\w.+-]", "_", pair, flags=re.A) for pair in pairs)[:_LONGEST_LABEL]
    ending = "" if label == ",".join(pairs) else f",{digest(point)[:10]}"
    return f"{sweep}{RUN_MARK}{label}{ending}"


def grid_of(inputs: Inputs) -> Grid:
    """The grid in the record of a sweep's table. That of any other record is empty."""
    joined = inputs.get("over", {}).items()
    grids = ((names.split(","), lists) for names, lists in joined if isinstance(lists, list))
    return dict(zip(*next(grids, ()), strict=True))


def filled(text: str, point: Point) -> str:
    """A step's setting, with a value in place of each `{name}` of the point."""
    words = {
        f"{{{k}}}": str(v).lower() if isinstance(v, bool) else str(v) for k, v in point.items()
    }
    return re.sub(r"\{[\w-]+\}", lambda found: words.get(found[0], found[0]), text)


def other_over(record: Record, over: Mapping[str, Any]) -> list[str]:
    """A change in words, if a record was made for another point or grid. 1 is not 1.0 or True."""
    return [] if digest(record.inputs.get("over", {})) == digest(over) else ["`over`"]


@dataclass
class Sweep(Producer):
    """The table of a sweep. It takes each run as a parameter, so it is whole or it is not made."""

    kind: str
    name: str
    file: str
    line: int
    about: str
    over: Grid
    outputs: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.over = {name: list(values) for name, values in self.over.items()}
        self.parameters = list(points(self.name, self.over))

    @property
    def _ordered(self) -> dict[str, Any]:
        """The order of the names decides that of the rows, and a record sorts its keys."""
        return {",".join(self.over): list(self.over.values())}

    def run(self, job: Job) -> Outcome:
        rows = [
            point | {_beside(name, cell, point): cell for name, cell in row.items()}
            for run, point in points(self.name, self.over).items()
            for row in _rows(decode(job.arguments[run]))
        ]
        header = list(dict.fromkeys(name for row in rows for name in row))
        table = StoredTable(header, [[row.get(name) for name in header] for row in rows], 0)
        results = {run: digest(values) for run, values in job.arguments.items()}
        labelled = Value(table, dict.fromkeys(self.over, "raw"))  # seed 1234 is not 1,234
        return Outcome({"results": results, "over": self._ordered}, encode(labelled, self.name))

    def redefined_since(self, record: Record) -> list[str]:
        return other_over(record, self._ordered)


def _rows(result: Any) -> list[dict[str, Any]]:
    """A run gives one row, unless its whole result is a table."""
    if isinstance(table := as_value(result).value, StoredTable) and table.rows:
        names = ["row" if name is None else str(name) for name in table.header]
        format = as_value(result).format
        rows = zip(*table.cells_by_column(format), strict=True) if format else table.rows
        return [dict(zip(names, cells, strict=True)) for cells in rows]
    return [dict(_cells(result, ()))]


def _cells(node: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Each single value, under a name such as test.acc."""
    if is_single(node):
        yield ".".join(path) or "value", node
    else:
        for name, member in members(node).items():
            yield from _cells(member, (*path, str(name)))


def _beside(name: str, cell: Any, point: Point) -> str:
    """A result may repeat a name of the grid. With another value it gets a column of its own."""
    return f"result.{name}" if name in point and as_value(cell).value != point[name] else name
