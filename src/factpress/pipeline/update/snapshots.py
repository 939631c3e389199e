"""Turn what a collector returned into files, and compare them with the last ones."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from factpress.base.diagnostics import Failure
from factpress.data.service import Snapshot
from factpress.data.tables.sheet import decode, read_delimited
from factpress.results.producer import Producer

LEAST_KEPT = 0.75  # of the previous size
SMALLEST_PART = 3  # values; a smaller part of a JSON file can go blank by chance


@dataclass(frozen=True)
class Collected:
    collector: str
    files: dict[str, bytes]
    terms: dict[str, str]  # the query, licence and credit, for each pin


def serialise(collector: Producer, snapshot: object) -> Collected:
    def mistake(message: str, hint: str = "") -> Failure:
        return Failure(collector.mistake(f"'{collector.name}' {message}", hint))

    if not isinstance(snapshot, Snapshot):
        hint = 'return Snapshot({"NAME.csv": table}, query=..., licence=..., credit=...)'
        raise mistake("does not return a Snapshot", hint)
    if not snapshot.files:
        raise mistake("returned no files")
    terms = {field: getattr(snapshot, field) for field in ("query", "licence", "credit")}
    for field, text in terms.items():
        if not (isinstance(text, str) and text.strip()):
            raise mistake(f"returned a snapshot that needs text as its {field}")
    files = {}
    for file, content in snapshot.files.items():
        if not re.fullmatch(r"\w[\w-]*(\.\w+)+", str(file)) or source_name(file) == "format":
            hint = "use the source's name and an extension, as in trial.csv"
            raise mistake(f"cannot name a file {file!r}", hint)
        try:
            files[file] = _as_bytes(file, content)
        except (TypeError, ValueError, Failure) as error:
            raise mistake(f"returned a broken {file}: {error}") from None
    return Collected(collector.name, files, terms)


def source_name(file: str) -> str:
    return file.partition(".")[0]


def _as_bytes(file: str, content: Any) -> bytes:
    if hasattr(content, "to_csv") and file.endswith(".csv"):
        content = content.to_csv(index=any(content.index.names), lineterminator="\n")
    elif not isinstance(content, str | bytes):
        if not file.endswith(".json"):
            raise TypeError("a .csv file takes a DataFrame, and any file takes text or bytes")
        content = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    data: bytes = content.encode() if isinstance(content, str) else content
    _parse(file, data)
    return data


def doubts(file: str, data: bytes, previous: Path | None) -> Iterator[str]:
    """Signs that the fresh file is incomplete: it is empty, has shrunk or has gone blank."""
    new = _parse(file, data)
    if not _size(new):
        yield f"{file} is empty"
    elif previous and previous.suffix == Path(file).suffix:
        try:
            old = _parse(file, previous.read_bytes())
        except (ValueError, Failure):
            return
        if _size(new) < LEAST_KEPT * _size(old):
            unit = {".json": "values", ".csv": "rows", ".tsv": "rows"}.get(previous.suffix, "bytes")
            yield f"{file} shrank from {_size(old):,} {unit} to {_size(new):,}"
        else:
            yield from (f"{file} has only blanks or zeros in {part}" for part in _emptied(old, new))


def _parse(file: str, data: bytes) -> Any:
    """JSON as it is; a table or any other file as a range of its rows or bytes."""
    if file.endswith(".json"):
        return json.loads(data)
    if file.endswith((".csv", ".tsv")):
        sheet = read_delimited(decode(data, file, None), file, names=(), skip=0)
        return range(len(sheet.rows) - 1)
    return range(len(data.strip()))


def _size(parsed: Any) -> int:
    if isinstance(parsed, range):
        return len(parsed)
    if isinstance(parsed, dict | list):
        return sum(map(_size, parsed.values() if isinstance(parsed, dict) else parsed))
    return parsed is not None and parsed != ""


def _emptied(old: Any, new: Any, where: str = "") -> Iterator[str]:
    """Mappings that have kept their place and lost their values, as a series of zeros has."""
    if isinstance(old, dict) and isinstance(new, dict):
        if sum(map(bool, old.values())) >= SMALLEST_PART and not any(new.values()):
            yield where or "every entry"
        for key in sorted(old.keys() & new.keys()):
            yield from _emptied(old[key], new[key], f"{where}.{key}".lstrip("."))
