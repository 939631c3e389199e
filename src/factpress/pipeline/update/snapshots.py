"""Turn what a collector returned into files, compare them with the last ones, and pin them."""

import datetime
import itertools
import json
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit
import tomlkit.items

from factpress.base.cache import has_checksum
from factpress.base.diagnostics import Failure
from factpress.base.files import file_sha256, sha256, write_atomically
from factpress.base.settings import Project
from factpress.base.tree import Disk
from factpress.data.pins import PINS_FILE, load_pins, parse_pins
from factpress.data.sections import FORMAT
from factpress.data.service import Snapshot
from factpress.data.tables.sheet import decode, read_delimited
from factpress.results.producer import Producer

SNAPSHOTS = "data/snapshots"
LEAST_KEPT = 0.75  # of the previous size
SMALLEST_PART = 3  # values; a smaller part of a JSON file can go blank by chance


@dataclass(frozen=True)
class Collected:
    collector: str
    files: dict[str, bytes]
    terms: dict[str, str]  # the query, licence and credit, for each pin


@dataclass(frozen=True)
class Plan:
    """What an update will write. Nothing in it replaces a file that a pin may point at."""

    files: dict[str, bytes]  # by path from the root
    folders: list[str]  # those that it adds
    pins: bytes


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
    elif previous and previous.suffix == PurePosixPath(file).suffix:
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


def plan(root: Path, collected: list[Collected], today: datetime.date) -> Plan | None:
    """None if the pins already hold exactly this data."""
    pins = load_pins(root)
    before = Disk(root).read(PINS_FILE) or b""
    document = tomlkit.parse(before.decode("utf-8-sig") or f"format = {FORMAT}\n")
    files, folders = {}, []
    for batch in collected:
        checksums = {file: sha256(data) for file, data in batch.files.items()}
        if all(
            (pin := pins.get(source_name(file)))
            and pin.sha256 == checksum
            and has_checksum(Project(root), root / pin.path, checksum)
            for file, checksum in checksums.items()
        ):
            continue
        folder = _free_folder(root, f"{SNAPSHOTS}/{batch.collector}/{today}", checksums)
        if not (root / folder).exists():
            folders.append(folder)
        for file, data in batch.files.items():
            files[f"{folder}/{file}"] = data
            fields = {"path": f"{folder}/{file}", "sha256": checksums[file], "date": today}
            _repoint(document, source_name(file), fields | batch.terms)
    text = tomlkit.dumps(document)
    parse_pins(text)
    return Plan(files, folders, text.encode()) if files else None


def apply(root: Path, planned: Plan) -> None:
    """Write the snapshots, then the pins. If the pins are not written, remove the snapshots."""
    try:
        for path, data in planned.files.items():
            write_atomically(root / path, data)
        write_atomically(root / PINS_FILE, planned.pins)
    finally:
        if file_sha256(root / PINS_FILE) != sha256(planned.pins):
            for folder in planned.folders:
                shutil.rmtree(root / folder, ignore_errors=True)


def _free_folder(root: Path, first: str, checksums: dict[str, str]) -> str:
    """A day's second snapshot gets a number. What a killed update left behind is completed."""
    folders = itertools.chain([first], (f"{first}-{n}" for n in itertools.count(2)))
    return next(
        folder
        for folder in folders
        if all(file_sha256(root / folder / file) in (None, c) for file, c in checksums.items())
    )


def _repoint(document: tomlkit.TOMLDocument, name: str, fields: dict[str, object]) -> None:
    if name not in document:
        document[name] = fields
        return
    section: Any = document[name]
    # tomlkit files the comment above the next table under this one. New fields go before it.
    trailing: list[Any] = []
    while isinstance(section, tomlkit.items.Table) and section.value.body[-1][0] is None:
        trailing.insert(0, section.value.body.pop())
    for field, value in fields.items():
        section[field] = value
    for field in ("url", "file"):
        section.pop(field, None)
    if trailing:
        section.value.body.extend(trailing)
