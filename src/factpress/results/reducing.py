"""The tracked form of a private record: what documents read, and checksums for the rest."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from factpress.base.files import read_text
from factpress.base.settings import SETTINGS_FILE, Project
from factpress.results.blanking import USED_LABELS, Blanker
from factpress.results.fingerprints import PATH_KINDS, take
from factpress.results.partial import SIZE, cut, key_of, opened
from factpress.results.privacy import files_made, is_outside, is_shared, private_paths
from factpress.results.record import RUN_MARK, Inputs, Record
from factpress.values.keys import child_key, leaves, lineage, members, parts
from factpress.values.value import PValue

# By document: "keys" has its needs of the record's values, and "files" the outputs that it reads.
Readers = dict[str, dict[str, list[str]]]
# The needs of all p-values, for `tests`: with their keys and what they are about, or without.
NAMED_TESTS, TESTS = "tests", f"tests{SIZE}"

_SOME = re.compile(r"\|some\((\d), \w+\)$")
_LONGEST_SCRIPT = 200_000  # bytes


@dataclass(frozen=True)
class Reading:
    """What one document reads, as far as that is known."""

    needs: Collection[str] = ()
    # For each need of the form `key|some(labels, checksum)`, the keys inside it that are used.
    used: Mapping[str, Collection[str]] = field(default_factory=dict)
    files: Collection[str] | None = None  # only a build that has passed knows them
    is_sound: bool = False  # it has no mistake, for which it might have read too much
    is_complete: bool = False  # it was seen whole, so it reads nothing else


def readers_of(
    kind: str, name: str, record: Record, readings: Mapping[str, Reading], earlier: Readers
) -> Readers:
    """What each document reads of a record. Where that is not known, it is as it was."""
    readers = {}
    for document, reading in readings.items():
        before = earlier.get(document, {"keys": [], "files": []})
        needs = {need for need in reading.needs if parts(key_of(need))[0] in (name, "tests")}
        keys = {
            key
            for key in before["keys"]
            if key in needs or not (reading.is_complete or _SOME.search(key))
        }
        keys |= needs if reading.is_sound and kind != "figure" and RUN_MARK not in name else set()
        files = files_made(kind, record).intersection(
            before["files"] if reading.files is None else reading.files
        )
        if keys or files:
            readers[document] = {"keys": sorted(keys), "files": sorted(files)}
    return readers


def reduced(
    project: Project,
    kind: str,
    name: str,
    record: Record,
    readers: Readers,
    old: Record | None,
    readings: Collection[Reading] = (),
) -> Record:
    """`record` with no more than its readers need. `old` is the tracked record that it replaces."""
    name = name.partition(RUN_MARK)[0]  # what `share` says of a sweep holds for its runs
    inputs, private, code = _without_secret_names(project, record)
    withheld = {"seal": record.seal, "values": record.values_checksum, "private": private}
    if old and old.is_reduced and old.seal == record.seal:
        # Another machine's last digits, or its other private files, must change no record.
        inputs, withheld = old.inputs, {part: old.withheld[part] for part in withheld}
    values, read = record.values, {f for reader in readers.values() for f in reader["files"]}
    if has_results(kind, record) and not is_shared(project, name):
        # Without its reading, it is not known which rows of new values a loop would use.
        used = {need: keys for reading in readings for need, keys in reading.used.items()}
        readers = {
            document: {**its, "keys": [k for k in its["keys"] if k in used or not _SOME.search(k)]}
            for document, its in readers.items()
        }
        needs = {key for reader in readers.values() for key in reader["keys"]}
        values, tests = _values(project, name, record, needs, used)
        values = values if NAMED_TESTS in needs else _without_abouts(values, code)
        withheld |= {"tests": tests} if tests != [] else {}
    inputs = dict(inputs)
    if (labels := inputs.pop("labels", None)) and read >= values.keys():  # a page shows them
        inputs["labels"] = {label: _spelled_keys(keys, code) for label, keys in labels.items()}
    withheld |= {"share": [*project.shared_keys]} if project.shared_keys else {}
    tracked = withheld | {"read by": readers}
    return Record(inputs, values, record.outputs, record.step, tracked, record.accepted)


def _spelled_keys(keys: list[str] | bool, code: str) -> list[str] | bool:
    """A label's keys, or True for none. One that the code does not spell may come from the rows."""
    known = keys if isinstance(keys, list) else []
    return [key for key in known if all(part in code for part in parts(key))] or True


def has_results(kind: str, record: Record) -> bool:
    """A figure has none, and a step may have none. 0 and False are results like any other."""
    return kind != "figure" and record.values not in (None, {})


def p_values(node: Any, name: str) -> dict[str, PValue]:
    return {key: value for key, value in leaves(node, name) if isinstance(value, PValue)}


def _values(
    project: Project,
    name: str,
    record: Record,
    needs: set[str],
    used: Mapping[str, Collection[str]],
) -> tuple[Any, Any]:
    """What is kept, and the family and size of each other p-value: None unless they are needed."""
    whole = opened(record.values)
    tests = p_values(opened(record.outline), name)
    needs = needs | {*_shared(project, whole, name), *(tests if NAMED_TESTS in needs else ())}
    if some := {need: int(found[1]) for need in needs if (found := _SOME.search(need))}:
        named = {outer for need in needs - some.keys() for outer in lineage(key_of(need))}
        labels = {key_of(need): some[need] for need in sorted(some, key=some.__getitem__)}
        labels = {key: max(n, USED_LABELS) if key in named else n for key, n in labels.items()}
        whole = Blanker(named.union(*(used[need] for need in some)), needs).within(
            whole, name, labels
        )
        needs |= labels.keys()
    values = cut(whole, name, needs)
    kept = p_values(opened(values), name)
    then, now = (Counter((p.family, p.value) for p in each.values()) for each in (tests, kept))
    others = list(map(list, (then - now).elements()))
    if (earlier := record.withheld.get("tests", [])) is None:
        return values, None
    others = sorted([*others, *earlier])
    return values, others if not others or needs & {TESTS, NAMED_TESTS} else None


def _shared(project: Project, node: Any, key: str) -> Iterator[str]:
    if is_shared(project, key):
        yield key
    elif is_shared(project, key, in_part=True):
        for name, member in members(node).items():
            yield from _shared(project, member, child_key(key, name))


def _without_abouts(data: Any, code: str) -> Any:
    """No page prints an `about`, and one that the code does not spell may come from the rows."""
    if isinstance(data, list):
        return [_without_abouts(item, code) for item in data]
    if not isinstance(data, dict):
        return data
    is_secret = "$value" in data and data.get("about", "") not in code
    kept = (name for name in data if not (is_secret and name == "about"))
    return {name: _without_abouts(data[name], code) for name in kept}


def _without_secret_names(project: Project, record: Record) -> tuple[Inputs, list[str], str]:
    """The inputs, the private ones among them, and the text of the producer's public code.

    A private file's name is a secret unless the code spells it. Such files give one checksum.
    """
    made = record.names("written", "caches")
    private = {*private_paths(project, record.names(*PATH_KINDS)), *made}
    public = {SETTINGS_FILE, *record.names("code", "notebooks", "files")} - private
    scripts = [path for path in map(project.path, public) if path.is_file()]
    code = "\n".join(read_text(path) for path in scripts if path.stat().st_size < _LONGEST_SCRIPT)
    masks = {name: _masked(name, code, record.inputs.get("folders", ())) for name in private}
    masks = {name: mask for name, mask in masks.items() if mask != name}
    inputs = dict(record.inputs)
    for kind in inputs.keys() & {*PATH_KINDS, "written", "caches"}:
        inputs[kind] = {name: found for name, found in inputs[kind].items() if name not in masks}
    inputs["written"] = inputs.get("written", {}) | {masks[n]: None for n in made & masks.keys()}
    inputs["unnamed"] = take(project, "unnamed", {masks[name] for name in masks.keys() - made})
    inputs = {kind: found for kind, found in inputs.items() if found}
    return inputs, sorted(private - made - masks.keys()), code


def _masked(name: str, code: str, listed: Collection[str]) -> str:
    """The path with a `*` for each part that the code does not spell, as in data/raw/*/scan.csv."""
    top = ""
    if is_outside(name):  # the way there may come from a variable, and must not be searched
        holders = [folder for folder in listed if f"{name}/".startswith(f"{folder}/")]
        top = min(holders, key=len, default=posixpath.dirname(name))
    parts = [
        part if part in code else "*" + "".join(re.findall(r"\.[a-z][a-z\d]{0,6}$", part))
        for part in name.removeprefix(top).split("/")
    ]
    return top + "/".join(parts)
