"""data/sources.toml: the data files that the project uses, each with its checksum."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from factpress.base.diagnostics import did_you_mean
from factpress.base.files import text_or_empty
from factpress.base.toml import ANYTHING, TEXT, TRUTH, TomlTable, parse_sections

PINS_FILE = "data/sources.toml"
RAW_FOLDER = "data/raw"

_FIELDS = {
    **dict.fromkeys(("url", "file", "path", "sha256", "licence", "credit"), TEXT),
    "date": ANYTHING,
    "query": ANYTHING,
    "redistribute": TRUTH,
}


@dataclass(frozen=True)
class Pin:
    name: str
    sha256: str
    licence: str
    credit: str
    file: str  # its place under data/raw/ and under the mirror
    path: str  # its place in the project: under data/raw/, unless it is a tracked snapshot
    url: str | None = None
    date: Any = None  # when and how a snapshot was collected
    query: Any = None
    redistribute: bool = True


def load_pins(root: Path) -> dict[str, Pin]:
    return dict(parse_pins(text_or_empty(root / PINS_FILE)))


@lru_cache(maxsize=4)  # every record asks for them
def parse_pins(text: str) -> dict[str, Pin]:
    sections = parse_sections(text, PINS_FILE, _FIELDS, required=("sha256", "licence", "credit"))
    return {name: _pin(name, sections[name]) for name in sorted(sections)}


def _pin(name: str, table: TomlTable) -> Pin:
    section = table.data
    address = section.get("path") or section.get("url", "")
    file = section.get("file") or re.sub(r"[?#].*", "", address).rpartition("/")[2]
    path = section.get("path", f"{RAW_FOLDER}/{file}")
    problem = ""
    if not file:
        problem = "needs the 'url' of a file, or the 'path' of one in the project"
    elif any(".." in PurePosixPath(part).parts or Path(part).anchor for part in (file, path)):
        problem = "must lie inside the project"
    elif not re.fullmatch("[0-9a-fA-F]{64}", section["sha256"]):
        problem = "needs a 'sha256' of 64 hexadecimal digits"
    if problem:
        raise table.mistake("", f"'{name}' {problem}")
    return Pin(name, **{**section, "file": file, "path": path, "sha256": section["sha256"].lower()})


def find_pin(pins: dict[str, Pin], name: str) -> Pin:
    if name not in pins:
        hint = did_you_mean(name, pins)
        raise LookupError(f"no source '{name}' in {PINS_FILE}; {hint}".removesuffix("; "))
    return pins[name]


def matching(pins: dict[str, Pin], pattern: str) -> list[str]:
    return [name for name in pins if fnmatchcase(name, pattern)]
