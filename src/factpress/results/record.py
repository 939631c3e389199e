"""The committed file that says what one producer read and what it gave."""

import json
import re
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from factpress.base.cache import Memo, checksum
from factpress.base.files import digest
from factpress.base.migrate import require_format
from factpress.base.settings import Project
from factpress.results.partial import BLANK, filled, outlined

FORMAT = 4
RESULTS_FOLDER = "data/results"
PRIVATE_FOLDER = f"{RESULTS_FOLDER}/private"  # whole records of private results, which git ignores
RUNS_FOLDER = f"{RESULTS_FOLDER}/runs"
RUN_MARK = "@"  # in the name of a sweep's run, after the name of the sweep
CHANGED_WHILE_RUNNING = "changed while it was being read"  # a fingerprint that matches nothing
_LARGE = 1_000_000  # bytes of a record that is not parsed anew by every build

Inputs = dict[str, dict[str, Any]]  # kind of input -> name -> fingerprint

# A step's record lies among those of analyses, since their values share one set of keys.
FOLDERS = {"analysis": RESULTS_FOLDER, "figure": f"{RESULTS_FOLDER}/figures"}


@dataclass(frozen=True)
class Record:
    inputs: Inputs
    values: Any  # an analysis's encoded results; for a figure, each drawn file's checksum
    outputs: dict[str, str] = field(default_factory=dict)  # a step's files, with their checksums
    step: dict[str, Any] = field(default_factory=dict)  # a step's definition when it ran
    # In the tracked form of a private record, what stands for the rest: see `results.reducing`.
    withheld: dict[str, Any] = field(default_factory=dict)
    # Each `accept` since the run: its "reason", and the code that had "changed".
    accepted: list[dict[str, Any]] = field(default_factory=list)

    def names(self, *kinds: str) -> set[str]:
        """The names of its inputs of these kinds."""
        return {name for kind in kinds for name in self.inputs.get(kind, ())}

    @property
    def is_reduced(self) -> bool:
        return bool(self.withheld)

    @cached_property
    def lacks_values(self) -> bool:
        return self.is_reduced and bool(re.search(rf'"\$part"|"{BLANK}', json.dumps(self.values)))

    @property
    def files_read(self) -> set[str]:
        """The outputs of a reduced record that a document reads."""
        return {f for reader in self.withheld.get("read by", {}).values() for f in reader["files"]}

    @cached_property
    def seal(self) -> str:
        """The same for a record, its reduced form, and a rerun that differs only in last digits."""
        if self.is_reduced:
            return str(self.withheld["seal"])
        inputs = {k: names for k, names in self.inputs.items() if k not in ("written", "caches")}
        inputs |= {"labels": dict.fromkeys(inputs["labels"], True)} if "labels" in inputs else {}
        names = self.values if isinstance(self.values, dict) else [""]
        is_figure = all(fnmatchcase(name, "figures/*.pdf") for name in names)
        text = json.dumps(sorted(names) if is_figure else self.values)  # a PDF's bytes vary
        values = json.loads(text, parse_float=lambda n: f"{round(float(n), 12) + 0.0:.9g}")
        return digest([inputs, self.step, values])

    @cached_property
    def outline(self) -> Any:
        """The values, in which `results.partial` may have packed up what is large."""
        return self.values

    @cached_property
    def checksum(self) -> str:
        return digest(self._content)

    @cached_property
    def values_checksum(self) -> str:
        return digest(self.values)

    @cached_property
    def _content(self) -> dict[str, Any]:
        content = {"format": FORMAT, "inputs": self.inputs, "values": self.values}
        content |= {"withheld": self.withheld} if self.withheld else {}
        content |= {"accepted": self.accepted} if self.accepted else {}
        return content | ({"outputs": self.outputs, "step": self.step} if self.step else {})

    def dumps(self) -> str:
        return _layout({**self._content, "checksum": self.checksum}, "") + "\n"


_FIELDS = [each.name for each in fields(Record)]


class _LargeRecord(Record):
    """A record that unpacks its values only on demand, so that it loads quickly from a cache."""

    @classmethod
    def of(cls, record: Record) -> Record:
        large = cls(**{name: getattr(record, name) for name in _FIELDS})
        known = {name: getattr(record, name) for name in ("checksum", "values_checksum", "seal")}
        vars(large).update(known, outline=outlined(record.values))
        del vars(large)["values"]
        return large

    @cached_property
    def values(self) -> Any:
        return filled(self.outline)


def private_file(kind: str, name: str) -> str:
    return record_file(kind, name).replace(RESULTS_FOLDER, PRIVATE_FOLDER, 1)


def record_file(kind: str, name: str) -> str:
    folder = RUNS_FOLDER if RUN_MARK in name else FOLDERS.get(kind, RESULTS_FOLDER)
    return f"{folder}/{name}.json"


def on_disk(root: Path) -> list[tuple[str, str]]:
    """The kind and name of each tracked record's file, whether or not it is intact."""
    patterns = [*((kind, "*") for kind in FOLDERS), ("analysis", f"*{RUN_MARK}*")]
    return [(one[0], path.stem) for one in patterns for path in root.glob(record_file(*one))]


def output_checksums(kind: str, record: Record | None) -> dict[str, str]:
    """The files that a record vouches for, by path from the root."""
    if not record:
        return {}
    return record.values if kind == "figure" else record.outputs


def load_record(root: Path, kind: str, name: str) -> Record | None:
    """The record on disk, however old, and whole if it can be. None if it is missing or edited."""
    return whole_of(root, kind, name, load_tracked(root, kind, name))


def load_tracked(root: Path, kind: str, name: str) -> Record | None:
    return load_file(root, record_file(kind, name))


def whole_of(root: Path, kind: str, name: str, tracked: Record | None) -> Record | None:
    """The whole record that a reduced one stands for, if this machine has it. Else `tracked`."""
    whole = load_file(root, private_file(kind, name)) if tracked and tracked.is_reduced else None
    return whole if tracked and whole and stands_for(kind, tracked, whole) else tracked


def stands_for(kind: str, tracked: Record, whole: Record) -> bool:
    """Whether `tracked` is a reduced form of `whole`, but for another machine's last digits."""
    ours, theirs = output_checksums(kind, whole), output_checksums(kind, tracked)
    has_same_files = all(ours.get(file) == theirs.get(file) for file in tracked.files_read)
    return tracked.is_reduced and whole.seal == tracked.seal and has_same_files


def load_file(root: Path, file: str) -> Record | None:
    if not (path := root / file).is_file():
        return None
    if path.stat().st_size < _LARGE:
        return parse_record(path.read_bytes(), file)
    return _load_large(root, file, checksum(Project(root), path))


@lru_cache(maxsize=32)
def _load_large(root: Path, file: str, sha256: str | None) -> Record | None:
    memo: Memo[Record | None] = Memo(Project(root), f"records/{file}", sha256)
    return memo.load_or_make(lambda: parse_record.__wrapped__((root / file).read_bytes(), file))


@lru_cache(maxsize=256)  # a build asks for each record many times
def parse_record(content: bytes, file: str) -> Record | None:
    """The record, or None if it is not as a build wrote it."""
    try:
        stored = json.loads(content)
        require_format(file, stored["format"], FORMAT)  # earlier ones only lack some fields
        if stored.pop("checksum") != digest(stored):
            return None
        record = Record(**{name: stored[name] for name in _FIELDS if name in stored})
        return record if len(content) < _LARGE else _LargeRecord.of(record)
    except (ValueError, KeyError, TypeError):
        return None


def _layout(data: Any, indent: str) -> str:
    """Sorted JSON with one value or table row on each line, so that `git diff` reads well."""
    inner = indent + " "
    if isinstance(data, dict) and data and not _is_single_value(data):
        lines = [f"{_line(name)}: {_layout(item, inner)}" for name, item in sorted(data.items())]
    elif isinstance(data, list) and any(isinstance(item, list | dict) for item in data):
        lines = [_line(item) if isinstance(item, list) else _layout(item, inner) for item in data]
    else:
        return _line(data)
    opening, closing = "{}" if isinstance(data, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"


def _is_single_value(data: dict[str, Any]) -> bool:
    return bool(data.keys() & {"$float", "$date"}) or not isinstance(data.get("$value", {}), dict)


def _line(data: Any) -> str:
    return json.dumps(data, sort_keys=True, ensure_ascii=False, allow_nan=False)


def is_private(root: Path, name: str) -> bool:
    """Whether an analysis has a whole record here that git must not see."""
    return (root / private_file("analysis", name)).exists()
