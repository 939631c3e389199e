"""The baseline file: what was wrong with a paper already, so that only new faults fail."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from factpress.base.diagnostics import Failure, failure
from factpress.base.files import text_or_empty, write_atomically
from factpress.base.migrate import BASELINE_UPGRADES, newest
from factpress.render.rendering import Rendering

BASELINE_FILE = "factpress-baseline.json"


class Entry(NamedTuple):
    """An allowed finding. It is known by what the author wrote, never by its line."""

    file: str  # its `entry_name`
    code: str
    name: str = ""  # the number, key, command, character or font at fault; for a slide, its title
    kind: str = ""  # what is wrong, where a name does not say so
    near: str = ""  # some words from its place
    extent: int = 0
    before: str = ""  # for a typed number, the word on each side
    after: str = ""


@dataclass
class Baseline:
    entries: Counter[Entry] = field(default_factory=Counter)
    # Main files that need shell escape. `init` does not grant it, so it could not compile them.
    unseen: set[str] = field(default_factory=set)

    @classmethod
    def parse(cls, text: str | None) -> Self:
        """The baseline with this text, or an empty one for None. Fails if it is damaged."""
        if baseline := cls() if text is None else cls._unless_damaged(text):
            return baseline
        hint = "restore it from git, or write it again with `factpress check --baseline`"
        raise failure(BASELINE_FILE, None, "it is damaged", hint)

    @classmethod
    def of(cls, rendering: Rendering) -> Self:
        """The baseline for a document. One that is unreadable allows nothing; `judge` says why."""
        with suppress(Failure):
            return cls.parse(rendering.files.text(BASELINE_FILE))
        return cls()

    @classmethod
    def to_renew(cls, root: Path) -> Self:
        """The project's baseline, less the files that are gone. A damaged one starts empty."""
        baseline = cls._unless_damaged(text_or_empty(root / BASELINE_FILE)) or cls()
        baseline.drop(lambda e: not any((root / (e.file + end)).exists() for end in ("", ".j2")))
        return baseline

    @classmethod
    def _unless_damaged(cls, text: str) -> Self | None:
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            data = newest(BASELINE_FILE, json.loads(text), BASELINE_UPGRADES)
            entries = Counter[Entry]()
            for file, rows in data.get("faults", {}).items():
                entries.update(_entry(file, **row) for row in rows)
            for file, rows in data["files"].items():
                for before, name, after in rows:
                    fields = {"name": name, "before": before, "after": after}
                    entries[_entry(file, code="typed-number", **fields)] += 1
            return cls(entries, set(map(str, data.get("unseen", []))))
        return None

    def drop(self, is_unwanted: Callable[[Entry], bool]) -> None:
        self.entries = Counter(one for one in self.entries.elements() if not is_unwanted(one))

    def save(self, root: Path) -> None:
        numbers, faults = defaultdict[str, list[Any]](list), defaultdict[str, list[Any]](list)
        for entry in sorted(self.entries.elements(), key=lambda one: (one.file, one.before, one)):
            if entry.code == "typed-number":
                numbers[entry.file].append([entry.before, entry.name, entry.after])
            else:
                fields = entry._replace(file="")._asdict()
                faults[entry.file].append({name: x for name, x in fields.items() if x})
        parts = [f'"format": {len(BASELINE_UPGRADES) + 1}', f'"files": {_layout(numbers)}']
        parts.append(f'"faults": {_layout(faults)}')
        if self.unseen:
            parts.append(f'"unseen": {json.dumps(sorted(self.unseen))}')
        write_atomically(root / BASELINE_FILE, "{\n " + ",\n ".join(parts) + "\n}\n")


def entry_name(file: str | None) -> str:
    return (file or "").removesuffix(".j2")  # a plain file may become a template


def _layout(entries: Mapping[str, list[Any]]) -> str:
    """One entry on each line, so that git shows and merges changes well."""
    tables = [
        f"  {json.dumps(file)}: [\n   " + ",\n   ".join(map(json.dumps, rows)) + "\n  ]"
        for file, rows in entries.items()
    ]
    return "{\n" + ",\n".join(tables) + "\n }" if tables else "{}"


def _entry(file: str, extent: int = 0, **texts: object) -> Entry:
    return Entry(file, extent=int(extent), **{name: str(text) for name, text in texts.items()})
