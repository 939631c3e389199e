"""Keys such as `trial.by_site.cured['Leeds']`: how they are spelled, and what they name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import takewhile
from typing import Any

from factpress.values.value import StoredTable, Value, as_value, is_number, is_single

_PART = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?<=\[)[^]'"]+(?=])|[^.[\]]+""")
_ID_NAMES = {"id", "pmid", "seed", "zip", "zipcode", "postcode"}


class Column(dict[Any, Value]):
    """A table's column: its cells, by row name."""


def members(node: Any) -> dict[Any, Any]:
    """A mapping's entries, a list's items, a table's columns, or a number's parts."""
    if isinstance(node, dict):
        return node
    if isinstance(node, list):
        return dict(enumerate(node))
    if isinstance(node, int | float | str):
        return {}
    value = as_value(node)
    if numbers := value.parts():
        return numbers
    if isinstance(table := value.value, StoredTable):
        columns = zip(table.named(table.header), table.cells_by_column(value.format), strict=True)
        return {
            name: Column(zip(table.row_names, cells, strict=True))
            for name, cells in columns
            if name is not None
        }
    return {}


def row_description(cells: Mapping[Any, Any]) -> str:
    """A name for a row that does not depend on its place, such as "task=tag, seed=2"."""
    return ", ".join(f"{column}={as_value(cell).value}" for column, cell in cells.items())


def describe_rows(columns: Mapping[Any, Column]) -> list[str]:
    """Each row's description by the labels that tell it apart. Empty where none do."""
    cells = {name: [cell.value for cell in column.values()] for name, column in columns.items()}
    texts = [name for name in cells if any(isinstance(x, str) for x in cells[name])]
    # Leading columns whose values recur, or are no floats, are taken for a run's settings.
    settings = takewhile(
        lambda name: (
            len({*cells[name]}) < len(cells[name])
            or not any(isinstance(x, float) for x in cells[name])
        ),
        cells,
    )
    rows: list[dict[Any, Any]] = [{} for _ in next(iter(cells.values()), ())]
    for name in [*texts, *filter(names_a_label, cells), *(settings if rows[1:] else ())]:
        longer = [row | {name: cell} for row, cell in zip(rows, cells[name], strict=True)]
        if len({*map(row_description, longer)}) > len({*map(row_description, rows)} - {""}):
            rows = longer
    counts = Counter(names := list(map(row_description, rows)))
    return [name if counts[name] == 1 else "" for name in names]


def walk(node: Any, key: str) -> Iterator[tuple[str, Any]]:
    """`node` and everything inside it, each with its key. A container precedes its members."""
    yield key, node
    for name, member in members(node).items():
        yield from walk(member, child_key(key, name))


def leaves(node: Any, key: str) -> Iterator[tuple[str, Value]]:
    """The single values of `walk`. An estimate is one, and so are its three numbers."""
    return ((key, as_value(found)) for key, found in walk(node, key) if is_single(found))


def child_key(key: str, name: Any) -> str:
    """The expression that reaches the member `name` of `key`."""
    plain = isinstance(name, str) and name.isidentifier()
    return f"{key}.{name}" if plain else f"{key}[{name!r}]"


@lru_cache(maxsize=65536)
def parts(key: str) -> tuple[str, ...]:
    """The names along a key, however it is spelled: `a.b.2024` and `a['b'][2024]` are the same."""
    return tuple(part[1:-1] if part[0] in "'\"" else part for part in _PART.findall(key))


def lineage(key: str) -> list[str]:
    """The keys of what contains `key`, from the outside in, and then `key` itself."""
    ends = (part.end() + key.startswith("]", part.end()) for part in _PART.finditer(key))
    return [key[:end] for end in ends]


def constants_among(keys: Iterable[str]) -> list[str]:
    """The names of the constants that these keys read."""
    return sorted({rest[0] for first, *rest in map(parts, keys) if first == "const" and rest})


def meaning(key: str, nodes: Mapping[str, Any]) -> str:
    """The `about` of a key, or else of the table or estimate that it is part of."""
    abouts = (as_value(nodes.get(outer)).about for outer in reversed(lineage(key)))
    return next(filter(None, abouts), "")


def names_a_label(name: Any, numbers: Iterable[float] = ()) -> bool:
    """Whether whole `numbers` under this name are years or identifiers, which take no commas."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())
    counts = {"n", "per", "by", "count", "total"} & set(words)  # as in `visits_per_year`
    if not words or counts:
        return False
    is_year = words[-1] in ("year", "yr") and all(number < 3000 for number in numbers)
    return is_year or words[-1] in _ID_NAMES


def is_year_or_id(key: str, number: Any) -> bool:
    """Whether a stored number takes no commas, as `first_year` and `years[0]` do not."""
    if not (is_number(number) and number >= 1000 and number % 1 == 0):
        return False
    *outer, name = parts(key)
    if outer and name.isdigit():
        return 1800 <= number < 2200 and names_a_label(outer[-1].removesuffix("s"))
    return names_a_label(name, [number])
