"""The typed numbers that a paper already had, so that only new ones fail.

Each is recorded by its file and the words beside it, never by its line.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from factpress.checks.typed.findings import Finding
from factpress.diagnostics import failure
from factpress.files import read_text, write_atomically

BASELINE_FILE = "factpress-baseline.json"
FORMAT = 1

Entry = tuple[str, str, str]  # the word before, the number, the word after

_WORD_BEFORE = re.compile(r"([^\W\d_]{1,20})[\s(=:,]{0,10}$")
_WORD_AFTER = re.compile(r"[\s),.;:-]{0,10}([^\W\d_]{1,20})")


def record_baseline(root: Path, files: Iterable[str], findings: Iterable[Finding]) -> None:
    """Replace what is recorded for `files`, and keep the entries of other files that exist."""
    path = root / BASELINE_FILE
    try:
        entries = _parse(read_text(path) if path.is_file() else None)
    except ValueError:
        entries = {}
    entries = {
        name: recorded
        for name, recorded in entries.items()
        if (root / name).exists() or (root / f"{name}.j2").exists()
    } | {_name(file): [] for file in files}
    for finding in findings:
        entries[_name(finding.file)].append(_entry(finding))
    tables = [
        f"  {json.dumps(name)}: [\n   " + ",\n   ".join(map(json.dumps, sorted(rows))) + "\n  ]"
        for name, rows in sorted(entries.items())
        if rows
    ]
    listing = ",\n".join(tables)
    write_atomically(path, f'{{\n "format": {FORMAT},\n "files": {{\n{listing}\n }}\n}}\n')


def beyond_baseline(baseline: str | None, findings: Sequence[Finding]) -> list[Finding]:
    """The findings that are new. An entry covers one, and survives a change of one neighbour."""
    try:
        entries = _parse(baseline)
    except ValueError:
        hint = "restore it from git, or write it again with `factpress check --baseline`"
        raise failure(BASELINE_FILE, None, "it is damaged", hint) from None
    unused = Counter((name, entry) for name, recorded in entries.items() for entry in recorded)
    moved = []
    for finding in findings:
        if unused[place := (_name(finding.file), _entry(finding))] > 0:
            unused[place] -= 1
        else:
            moved.append(finding)
    spare = defaultdict(list)
    for name, (before, number, after) in unused.elements():
        spare[name, number].append((before, after))
    return [f for f in moved if not _take_near_entry(spare[_name(f.file), f.text], _entry(f))]


def _take_near_entry(neighbours: list[tuple[str, str]], entry: Entry) -> bool:
    for place, (before, after) in enumerate(neighbours):
        if (before and before == entry[0]) or (after and after == entry[2]):
            del neighbours[place]
            return True
    return False


def _name(file: str) -> str:
    return file.removesuffix(".j2")  # a plain file may become a template


def _entry(finding: Finding) -> Entry:
    before, after = _WORD_BEFORE.search(finding.before), _WORD_AFTER.match(finding.after)
    return before[1] if before else "", finding.text, after[1] if after else ""


def _parse(baseline: str | None) -> dict[str, list[Entry]]:
    if baseline is None:
        return {}
    try:
        data = json.loads(baseline)
        if data["format"] > FORMAT:
            message = f"it has format {data['format']}, and this factpress reads up to {FORMAT}"
            raise failure(BASELINE_FILE, None, message, "upgrade factpress")
        return {
            name: [(str(before), str(number), str(after)) for before, number, after in rows]
            for name, rows in data["files"].items()
        }
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError from error
