"""Results as JSON data, and back.

Plain numbers, text, lists and mappings stand as themselves. Anything more is an object whose
keys start with `$`; an author's own key that starts with `$` has it doubled.
"""

import datetime
import enum
import json
import math
import numbers
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal
from itertools import chain
from typing import Any

from factpress.values.dates import Date
from factpress.values.result_tables import Table, levels_of
from factpress.values.statistics import Statistic
from factpress.values.tables import lacking
from factpress.values.value import Estimate, PValue, StoredTable, TeX, Value, as_value, is_missing

# The DataFrame that an analysis receives carries its stored table in `attrs`, under this name.
ORIGIN = "factpress"
POSITIONS = "factpress.positions"  # set there if the index numbers the rows, and is not printed
_AS_TEXT = {"Interval", "Period"}
_SINGLE = {"$value", "$table", "$float", "$date"}


class Unstorable(ValueError):
    """Something that cannot be a result."""


def encode(node: Any, key: str) -> Any:
    """JSON data for what an analysis returned. `key` names it in errors."""
    # Library types are recognised by their attributes, which avoids importing the libraries.
    if isinstance(node, int | float) and hasattr(node, "stored"):  # from another analysis
        node = node.stored
    if isinstance(node, Value):
        return _encode_value(node, key)
    if isinstance(node, StoredTable):
        rows = [_encode_row(row, f"{key}.{place}") for place, row in enumerate(node.rows)]
        table = {"$table": rows, "header": node.header, "levels": node.levels}
        return {**table, "layout": node.layout} if node.layout else table
    if hasattr(type(node), "iloc"):  # on the type, since a pandas label can be an attribute
        if node.ndim == 2:
            return encode(_stored_table(Table(node), key), key)
        return _encode_mapping(zip(_index_labels(node), node.array, strict=True), key)
    if hasattr(node, "_asdict") or (is_dataclass(node) and not isinstance(node, type)):
        names = node._asdict() if hasattr(node, "_asdict") else [x.name for x in fields(node)]
        # scipy's results carry working state, such as a dtype, in private fields.
        node = {name: getattr(node, name) for name in names if not name.startswith("_")}
    if isinstance(node, Mapping):
        return _encode_mapping(node.items(), key)
    if isinstance(node, list | tuple | range) or getattr(node, "ndim", 0) > 0:
        return [encode(item, f"{key}.{place}") for place, item in enumerate(node)]
    scalar = plain_scalar(node, key)
    if isinstance(scalar, float) and not math.isfinite(scalar):
        return {"$float": str(scalar)}
    return {"$date": str(scalar)} if isinstance(scalar, Date) else scalar


def _index_labels(data: Any) -> list[tuple[Any, ...]]:
    """Each row's labels. Looping over the index itself would widen a float32, adding digits."""
    levels = data.index.set_names([None] * data.index.nlevels).to_frame(index=False)
    return list(zip(*(level.array for _, level in levels.items()), strict=True))


def plain_scalar(node: Any, key: str) -> Any:
    """A Python number, text, `Date`, bool or None, from whichever library's form."""
    kind = type(node).__name__
    if node is None or kind in ("NAType", "NaTType"):
        return None
    if isinstance(node, enum.Enum):
        return plain_scalar(node.value, key)
    if kind in ("bool", "bool_"):
        return bool(node)
    if isinstance(node, datetime.date | Date):
        return node if isinstance(node, Date) else Date.of(node)
    if kind == "datetime64":
        return plain_scalar(node.astype("datetime64[us]").item(), key)
    if isinstance(node, str | TeX) or kind in _AS_TEXT:
        return str(node)
    if isinstance(node, numbers.Integral) and kind != "timedelta64":
        return int(node)
    if kind in ("float16", "float32"):  # float() alone would turn 0.1 into 0.10000000149
        return float(str(node))
    if isinstance(node, numbers.Real | Decimal) and kind != "timedelta64":
        return float(node)
    if kind == "ndarray" and node.ndim == 0:
        return plain_scalar(node[()], key)
    raise Unstorable(
        f"{key} is a {kind}; "
        "a result is a number, text, a date, a DataFrame, or a list or dict of them"
    )


def _encode_value(value: Value, key: str) -> Any:
    content = encode(_stored_table(value, key) if isinstance(value, Table) else value.value, key)
    if _is_several(content):
        raise Unstorable(
            f"{key} is a Value around a list, a dict or a Series; "
            "put one around each item, or around a DataFrame (Series.to_frame())"
        )
    is_nested = isinstance(content, dict) and "$value" in content  # a Value around a Value
    encoded = content if is_nested else {"$value": content}
    encoded |= {name: vars(value)[name] for name in ("format", "about") if vars(value)[name]}
    if isinstance(value.format, Mapping):
        encoded["format"] = {str(_label(name, key)): spec for name, spec in value.format.items()}
        columns = list(map(str, getattr(decode(encoded["$value"]), "columns", [])))
        if odd := [name for name in encoded["format"] if name not in columns]:
            raise Unstorable(f"{key} has a format for the column '{odd[0]}', but no such column")
    family = getattr(value, "family", "") or key.partition(".")[0]
    match value:
        case Estimate(low=low, high=high):
            encoded["interval"] = encode([plain_scalar(end, key) for end in (low, high)], key)
        case Statistic():
            parts = {name: encode(vars(value)[name], key) for name in ("name", "df", "p", "n")}
            encoded["statistic"] = {**parts, "family": family}
        case PValue():
            encoded["family"] = family
        case TeX():
            encoded["tex"] = True
        case Value(details=details) if details:
            encoded["details"] = {name: encode(part, key) for name, part in details.items()}
            encoded |= {} if "value" in value.shown else {"shown": list(value.shown)}
    return encoded


def _label(label: Any, key: str) -> Any:
    if isinstance(label, tuple):
        parts = [_label(part, key) for part in label]
        return parts[0] if len(parts) == 1 else " ".join(str(part) for part in parts if part != "")
    scalar = plain_scalar(label, f"a label in {key}")
    if isinstance(scalar, float) and not math.isfinite(scalar):
        return None if math.isnan(scalar) else str(scalar)
    return int(scalar) if isinstance(scalar, float) and scalar.is_integer() else scalar


def _stored_name(label: Any) -> str:
    return "$" + label if str(label).startswith("$") else str(label)


def _refuse_repeats(labels: list[Any], subject: str) -> None:
    for name, count in Counter(map(str, labels)).items():
        if count > 1:
            raise Unstorable(f"{subject} '{name}' {count} times")


def _encode_mapping(pairs: Iterable[tuple[Any, Any]], key: str) -> Any:
    items = [(_label(name, key), item) for name, item in pairs]
    labels = [label for label, _ in items]
    encoded = {_stored_name(label): encode(item, f"{key}.{label}") for label, item in items}
    _refuse_repeats(labels, f"{key} has the key")
    if labels != sorted(encoded):  # the file sorts them, and loops need the author's order
        encoded["$keys"] = labels
    return encoded


def _stored_table(given: Table, key: str) -> StoredTable | Value:
    frame, layout = given.value, dict(given.layout)
    index, labels, in_order = frame.index, _index_labels(frame), list(range(len(frame)))
    names = list(index.names)
    is_numbering = set(index) == set(in_order) or frame.attrs.get(POSITIONS)
    if names == [None] and index.dtype.kind in "iu" and index.is_unique and is_numbering:
        layout["positions"] = [] if list(index) == in_order else index.tolist()
        names, labels = [], [()] * len(frame)
    header = [_label(name, key) for name in [*names, *frame.columns]]
    _refuse_repeats(header[len(names) :], f"{key} has the column")
    # Column by column, since a row of mixed columns would turn its integers into floats.
    columns = [list(column.array) for _, column in frame.items()]
    rows = [
        [_label(part, key) for part in label] + [column[place] for column in columns]
        for place, label in enumerate(labels)
    ]
    texts = chain(names, layout["notes"], *map(levels_of, [*index, *frame.columns]))
    layout |= {
        "tex": sorted({str(text) for text in texts if isinstance(text, TeX)}),
        "best": {str(_label(name, key)): rule for name, rule in layout["best"].items()},
        "highlight": [str(_label(name, key)) for name in layout["highlight"]],
        "grouped": index.nlevels > 1,
        "notes": list(map(str, layout["notes"])),
    }
    if frame.columns.nlevels > 1:
        heads = ([_label(part, key) for part in column if part != ""] for column in frame.columns)
        layout["heads"] = [head or [""] for head in heads]
    table = StoredTable(header, rows, len(names), **layout)
    if odd := [name for name in table.highlight if not table.places("row", name)]:
        raise Unstorable(f"{key} has a wrong highlight: {lacking('row', odd[0], table.row_names)}")
    origin = frame.attrs.get(ORIGIN)
    return _as_part_of(as_value(decode(json.loads(origin))), table, key) if origin else table


def _as_part_of(origin: Value, part: StoredTable, key: str) -> StoredTable | Value:
    """Some rows and columns of another analysis's table, with that table's layout and details.

    Spreads, stars and notes describe the original numbers, so if any cell differs, none is kept.
    """
    whole: StoredTable = origin.value
    row_places = {name: place for place, name in enumerate(whole.row_names)}
    is_inside = set(part.row_names) <= set(row_places) and set(part.columns) <= set(whole.columns)
    if part.levels != whole.levels or not is_inside:
        return part
    columns = [whole.columns.index(name) for name in part.columns]
    cut = whole.part([row_places[name] for name in part.row_names], columns)
    rows = [list(row) for row in part.rows]
    for before, row in zip(cut.rows, rows, strict=True):
        for at, old in enumerate(before[part.levels :], part.levels):
            then, now = as_value(old).value, as_value(decode(encode(row[at], key))).value
            if then != now and not (is_missing(then) and is_missing(now)):
                return part
            if not isinstance(row[at], Value):  # with one, the author has described the cell anew
                row[at] = old
    layout: dict[str, Any] = cut.layout | {
        "picked": [],
        **part.layout,
        "positions": part.positions,
        "notes": list(dict.fromkeys(whole.notes + part.notes)),
        "tex": list(dict.fromkeys(whole.tex + part.tex)),
    }
    format = origin.format
    if isinstance(format, dict):
        format = {name: spec for name, spec in format.items() if name in map(str, part.columns)}
    return Value(StoredTable(part.header, rows, part.levels, **layout), format, origin.about)


def _encode_row(row: list[Any], key: str) -> list[Any]:
    cells = [encode(cell, key) for cell in row]
    if any(map(_is_several, cells)):
        raise Unstorable(f"{key} is a table row with a list or a dict in a cell")
    return cells


def _is_several(data: Any) -> bool:
    """Whether JSON data stands for a list or a mapping."""
    return isinstance(data, list) or (isinstance(data, dict) and not data.keys() & _SINGLE)


def decode(data: Any) -> Any:
    """Stored results as dicts, lists, scalars, `Value`s and `StoredTable`s."""
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "$float" in data:
        return float(data["$float"])
    if "$date" in data:
        return Date(data["$date"])
    if "$table" in data:
        rows = decode(data["$table"])
        return StoredTable(data["header"], rows, data["levels"], **data.get("layout", {}))
    if "$value" in data:
        content, format, about = decode(data["$value"]), data.get("format"), data.get("about", "")
        if "details" in data:
            details = {name: decode(part) for name, part in data["details"].items()}
            shown = tuple(data.get("shown", ["value"]))
            return Value(content, format, about).changed(details=details, shown=shown)
        if "tex" in data:
            return TeX(content, format, about)
        if "statistic" in data:  # its p was checked when it was made, which needs scipy
            test = data["statistic"] | {"value": content, "format": format, "about": about}
            return Statistic(**test | {"p": None}).changed(p=test["p"])
        if "interval" in data:
            low, high = decode(data["interval"])
            return Estimate(content, low, high, format, about)
        if "family" in data:
            return PValue(content, format, about, family=data["family"])
        return Value(content, format, about)
    return {label: decode(data[_stored_name(label)]) for label in data.get("$keys", sorted(data))}


def agree(old: Any, new: Any) -> bool:
    """Whether two encodings differ at most in last digits, as on two machines."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(agree(old[name], new[name]) for name in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(agree, old, new))
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12)
    return type(old) is type(new) and bool(old == new)
