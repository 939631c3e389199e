"""Read a step's values from JSON, JSON Lines, YAML or CSV."""

import json
import math
import posixpath
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any

from factpress.base.diagnostics import Failure, failure
from factpress.results.steps.declared import files_matching, fixed_part, is_pattern
from factpress.values.codec import Unstorable, encode
from factpress.values.value import Estimate, PValue, Value, is_number

_R_NUMBERS = {"NA": None, "NaN": math.nan, "Inf": math.inf, "-Inf": -math.inf}  # text in jsonlite
_R_ROW_NAME = "_row"
_WORDS = ("format", "about", "family")  # what a "$value" may hold beside its numbers
_MOST_REPEATED = 100_000  # values that YAML's aliases may add
_YAML_TAG = "tag:yaml.org,2002:"
# Where R and people mean something else than YAML 1.2 does. 010 and dates are labels, not numbers.
_YAML_TYPES = re.compile(
    r"(?P<bool>[yY]es|[nN]o)|(?P<null>\.na(\.\w+)?)|(?P<str>[-+]?0[\dbox]\w*|\d+[-_].*)"
)


def read_values(root: Path, pattern: str, key: str) -> Any:
    """The encoded values of a file, or of each match by its name. Their keys start with `key`."""
    if not pattern:
        return {}
    read = _read_matches if is_pattern(pattern) else _read_file
    try:
        return encode(read(root, pattern), key)
    except Unstorable as error:
        raise failure(pattern, None, str(error)) from None


def _read_matches(root: Path, pattern: str) -> Any:
    tree: dict[str, Any] = {}
    files: dict[tuple[str, ...], str] = {}
    for file in files_matching(root, pattern):
        names = PurePosixPath(posixpath.relpath(file, fixed_part(pattern))).with_suffix("").parts
        for others, other in files.items():
            if names[: len(others)] == others[: len(names)]:
                raise failure(file, None, f"its values would have the same key as those of {other}")
        files[names], branch = file, tree
        for name in names[:-1]:
            branch = branch.setdefault(name, {})
        branch[names[-1]] = _read_file(root, file)
    return tree


def _read_file(root: Path, file: str) -> Any:
    path = root / file
    if not (reader := ENDINGS.get(path.suffix.lower())):
        raise failure(file, None, f"values are read only from {', '.join(ENDINGS)}")
    try:
        return _tidy(_described(reader(path)))
    except Failure as failed:
        raise Failure(*(replace(found, file=file) for found in failed.diagnostics)) from None
    except RecursionError:
        raise failure(file, None, "it is nested too deeply, or contains itself") from None


def _text(path: Path) -> str:
    from factpress.data.tables.sheet import decode

    if not (text := decode(path.read_bytes(), path.name, None)).strip():
        raise failure(None, None, "it is empty")
    return text


def _json(path: Path) -> Any:
    data = _parse_json(_text(path))
    return _unboxed(data) if _is_boxed(data) else data


def _json_lines(path: Path) -> Any:
    lines = enumerate(_text(path).split("\n"), 1)
    rows = [_parse_json(line, number) for number, line in lines if line.strip()]
    return list(map(_unboxed, rows)) if all(map(_is_boxed, rows)) else rows


def _yaml(path: Path) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml, text = YAML(typ="safe", pure=True), _text(path)
    try:
        document = yaml.compose(text)
        if document and _retag(document, {}) > len(text) + _MOST_REPEATED:
            message = f"its aliases repeat more than {_MOST_REPEATED:,} values"
            raise failure(None, None, message, "keep only the values that documents print")
        return document and yaml.constructor.construct_document(document)
    except (YAMLError, ValueError) as error:
        problem, mark = getattr(error, "problem", str(error)), getattr(error, "problem_mark", None)
        hint = "write plain numbers: float(x), or x.tolist()" if "python/" in problem else ""
        raise failure(None, mark and mark.line + 1, f"not valid YAML: {problem}", hint) from None


def _retag(node: Any, sizes: dict[Any, int]) -> int:
    """Give a YAML node the types that results mean. Returns its size with aliases written out."""
    if node.id == "scalar":
        if not node.style and (name := _YAML_TYPES.fullmatch(node.value)):
            node.tag = f"{_YAML_TAG}{name.lastgroup}"
        return 1
    if node not in sizes:
        for key, _ in node.value if node.id == "mapping" else ():
            if key.id == "scalar" and key.value != "<<":
                key.tag = f"{_YAML_TAG}str"  # a key is a name, even `no` or `null`
        items = (item[1] if node.id == "mapping" else item for item in node.value)
        sizes[node] = 1 + sum(_retag(item, sizes) for item in items)
    return sizes[node]


def _table(path: Path) -> Any:
    from factpress.data.tables import read_table

    try:
        frame = read_table(path)
        formats, table = frame.attrs.get("formats"), _with_row_names(frame)
        return Value(table, formats) if formats else table
    except Failure as failed:
        more = "a step reads with no options; for those, call read_table in an analysis"
        hinted = (replace(d, hint=d.hint and f"{d.hint} ({more})") for d in failed.diagnostics)
        raise Failure(*hinted) from None


ENDINGS: dict[str, Callable[[Path], Any]] = {
    ".json": _json,
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    **dict.fromkeys((".yaml", ".yml"), _yaml),
    **dict.fromkeys((".csv", ".tsv"), _table),
}


def _parse_json(text: str, line: int | None = None) -> Any:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for name, count in Counter(name for name, _ in pairs).items():
            if count > 1:
                raise failure(None, line, f"one object has the key '{name}' {count} times")
        return dict(pairs)

    try:
        return json.loads(text, object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        has_more = error.msg == "Extra data" and not line
        hint = "a file with one value on each line must end in .jsonl" if has_more else ""
        message = f"not valid JSON, at column {error.colno}: {error.msg}"
        raise failure(None, line or error.lineno, message, hint) from None


def _is_boxed(data: Any) -> bool:
    """Whether every value is in an array, as R writes them unless it is told otherwise."""
    return all(map(_is_boxed, data.values())) if isinstance(data, dict) else isinstance(data, list)


def _unboxed(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _unboxed(item) for name, item in data.items()}
    return data[0] if isinstance(data, list) and len(data) == 1 and _is_single(data[0]) else data


def _is_single(data: Any) -> bool:
    return not isinstance(data, list | dict)


def _described(data: Any) -> Any:
    """The data with a `Value`, an `Estimate` or a `PValue` for each object with a "$value"."""
    if isinstance(data, list):
        return list(map(_described, data))
    if not isinstance(data, dict):
        return data
    if not isinstance(data.get("$value"), dict):
        return {name: _described(item) for name, item in data.items()}
    given = _unboxed(data["$value"])
    numbers = {name: _tidy(x) for name, x in given.items() if name not in _WORDS}
    words = {name: str(given[name]) for name in _WORDS if given.get(name)}
    is_p = "family" in words or words.get("format", "").startswith("pvalue")
    kind = Estimate if "low" in numbers else PValue if is_p else Value
    try:
        if len(data) > 1 or set(numbers) not in ({"value"}, {"value", "low", "high"}):
            raise ValueError('it stands alone, and holds "value", or "value", "low" and "high"')
        for name, number in numbers.items():
            if kind is not Value and not (is_number(number) or number is None):
                raise ValueError(f"its {name} is not a number")
        return kind(**numbers, **words)
    except (TypeError, ValueError) as error:
        hint = f"beside the numbers it takes {', '.join(_WORDS)}"
        raise failure(None, None, f'a "$value" cannot be read: {error}', hint) from None


def _tidy(data: Any) -> Any:
    """The data with its tables as such, and with numbers for those that R writes as text."""
    if isinstance(data, dict):
        return {name: _tidy(item) for name, item in data.items()}
    return _list_or_table(data) if isinstance(data, list) else _with_r_numbers([data])[0]


def _list_or_table(items: list[Any]) -> Any:
    """Objects that hold only single values are a table's rows."""
    rows = [row for row in items if isinstance(row, dict) and all(map(_is_single, row.values()))]
    if len(rows) < len(items) or not any(rows):
        return [item if _is_single(item) else _tidy(item) for item in _with_r_numbers(items)]
    import pandas as pd

    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: _with_r_numbers([row.get(name) for row in rows]) for name in names}
    frame = pd.DataFrame(columns, dtype=object)  # so that a gap turns no integer into a float
    if _R_ROW_NAME in columns:
        return frame.set_index(_R_ROW_NAME).rename_axis(None)
    return _with_row_names(frame)


def _with_r_numbers(items: list[Any]) -> list[Any]:
    """Among other text, "NA" is text too, such as the code of Namibia."""
    if any(isinstance(item, str) and item not in _R_NUMBERS for item in items):
        return items
    return [_R_NUMBERS[item] if isinstance(item, str) else item for item in items]


def _with_row_names(frame: Any) -> Any:
    first = frame.iloc[:, 0]
    has_labels = all(isinstance(cell, str | date) for cell in first)
    names_rows = frame.shape[1] > 1 and has_labels and first.is_unique
    return frame.set_index(frame.columns[0]) if names_rows else frame
