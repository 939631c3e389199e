"""A run never reads what an earlier run wrote from other code or data.

Each record lists the files that its run wrote, under "caches" if it looked for them first. So does
the run's journal, which also outlasts a failure or a kill. When a later run comes to such a file,
either all the writer's inputs still hold and become its own, or the file moves to build/kept/.
"""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic
from factpress.base.files import file_sha256, write_atomically
from factpress.base.owned import keep_aside, kept_path
from factpress.base.settings import Project
from factpress.data.pins import RAW_FOLDER
from factpress.results.fingerprints import describe, fingerprint, holds, listing
from factpress.results.paths import absolute
from factpress.results.producer import Job, Producer
from factpress.results.python.journal import Seen
from factpress.results.record import CHANGED_WHILE_RUNNING, RESULTS_FOLDER, Inputs, parse_record

_OWN_KINDS = ("caches", "written")
_JOURNALS = "journals"
_PLAIN = "plain-journals"  # an empty file for each journal of a finished run that left no cache


class Writer(NamedTuple):
    """An earlier run that wrote a file."""

    producer: str  # its name
    checksum: str | None  # of the file; None if the run did not reach its end
    is_cache: bool
    inputs: Inputs


def new_journal(project: Project, producer: Producer) -> Path:
    path = project.state / _JOURNALS / producer.kind / f"{producer.name}.{time.time_ns()}"
    write_atomically(path, "")
    _plain_at_start(project.state)
    return path


@cache
def _plain_at_start(state: Path) -> set[str]:
    """These journals matter only to their own producers, and a sweep may leave thousands."""
    return set(os.listdir(state / _PLAIN)) if (state / _PLAIN).is_dir() else set()  # noqa: PTH208


def find_writers(job: Job, own_journal: Path) -> dict[str, list[Writer]]:
    """For each file, the other runs that are known to have written it."""
    writers, project = defaultdict(list), job.project
    others = (
        n for n in _plain_at_start(project.state) if not n.startswith(f"{job.producer.name}.")
    )
    found = _journals(project, "*/*", skip={own_journal.name, *others})
    journals = ((path.stem, inputs) for path, inputs in found)
    for producer, inputs in [*job.writers, *journals]:
        read = {kind: names for kind, names in inputs.items() if kind not in (*_OWN_KINDS, "over")}
        for kind in _OWN_KINDS:
            for name, checksum in inputs.get(kind, {}).items():
                writers[name].append(Writer(producer, checksum, kind == "caches", read))
    return dict(writers)


def recorded_writers(project: Project) -> Iterator[tuple[str, Inputs]]:
    """For `Job.writers`. A build reads them once, since its own runs leave journals."""
    results = project.root / RESULTS_FOLDER
    for path in [*results.rglob("*.json"), *kept_path(project, results).rglob("*.json")]:
        with suppress(OSError):  # another task may be replacing it
            content = path.read_bytes()
            has_files = any(f'"{kind}"'.encode() in content for kind in _OWN_KINDS)
            if has_files and (record := parse_record(content, project.relative(path))):
                yield path.stem, record.inputs


def _journals(
    project: Project, pattern: str, skip: Collection[str] = ()
) -> Iterator[tuple[Path, Inputs]]:
    paths = (project.state / _JOURNALS).glob(pattern)
    for path in sorted((path for path in paths if path.name not in skip), reverse=True):
        with suppress(OSError, ValueError):
            seen = Seen(project, path)
            yield path, _unfinished(seen) if seen.final is None else seen.final


def _unfinished(seen: Seen) -> Inputs:
    """The inputs so far of a run that was cut short, or is still going."""
    for name, source in seen.inputs.get("code", {}).items():  # so far, checksums of the bytes
        if source == file_sha256(seen.project.root / name):
            seen.inputs["code"][name] = fingerprint(seen.project, "code", name)
    _take_own(seen, {*(seen.names["made"] & seen.names["chosen"]), *seen.behind_caches})
    for kind in _OWN_KINDS:
        seen.inputs[kind] = dict.fromkeys(seen.inputs.get(kind, {}))
    return seen.inputs


def admit(
    project: Project, producer: Producer, name: str, writers: list[Writer], started: int
) -> Inputs | Diagnostic | None:
    """Judge a file that the run is about to look at.

    Returns the inputs behind it if it may be read, and a note if it was moved aside or an error if
    it cannot be. Another producer's plain output is an ordinary input, and gives None.
    """
    path = absolute(project.root / name)
    writers = [w for w in writers if w.is_cache or w.producer == producer.name]
    if not (writers and path.is_file()):
        return None
    changed = ""
    writers.sort(key=lambda writer: writer.producer != producer.name)
    for writer in (
        w for w in writers if not w.checksum or holds(project, "files", name, w.checksum)
    ):
        inputs = ((k, n, then) for k, names in writer.inputs.items() for n, then in names.items())
        changed = next(
            (describe(k, n) for k, n, then in inputs if not holds(project, k, n, then)), ""
        )
        if not changed:
            return writer.inputs
    if path.stat().st_mtime_ns > started:  # written since this run began
        return None
    if changed:
        why = f"an earlier run wrote it before {changed} changed"
        return replace(keep_aside(project, path, why), note=True)
    if any(writer.is_cache for writer in writers):
        message = f"'{producer.name}' reads this cache, which is not as any run wrote it"
        return Diagnostic(name, None, message, "delete it; if it is data, give it another name")
    return None


def settle_own(seen: Seen, producer: Producer, writers: dict[str, list[Writer]]) -> None:
    """Sort the files that a finished run wrote from those that it read."""
    made, own = seen.names["made"], set(seen.behind_caches)
    for name in seen.names["chosen"]:
        looks = seen.first_look(name)
        # Native code writes unseen, so a file that appears is the run's, if no other's.
        by_others = any(writer.producer != producer.name for writer in writers.get(name, ()))
        if (None in looks and (name in made or not by_others)) or (name in made and not looks):
            own.add(name)
    _take_own(seen, own - seen.names["fetched"])


def _take_own(seen: Seen, names: set[str]) -> None:
    """Move these files from among the inputs, and add the inputs behind those that were read."""
    project, inputs = seen.project, seen.inputs
    own = {name for name in names if (project.root / name).is_file()}
    for name in own:
        kind = "caches" if seen.first_look(name) or name in seen.behind_caches else "written"
        inputs.setdefault(kind, {})[name] = fingerprint(project, "files", name)
        inputs.get("files", {}).pop(name, None)
        for place in (name, *map(str, PurePosixPath(name).parents)):
            inputs.get("exists", {}).pop(place, None)
    for folder, first in inputs.get("folders", {}).items():
        if first == listing(project, folder, without={RAW_FOLDER, *own}):
            inputs["folders"][folder] = listing(project, folder)
    for behind in seen.behind_caches.values():
        for kind, inherited in behind.items():
            inputs[kind] = {**inherited, **inputs.get(kind, {})}
        for file, used in behind.get("code", {}).items():
            if inputs["code"][file] not in (used, CHANGED_WHILE_RUNNING):  # it used other parts
                inputs["code"][file] = fingerprint(project, "code", file)


def forget_journals(project: Project, producer: Producer) -> None:
    """Delete the journals of this producer's runs whose files are gone or rewritten."""
    accounted: set[tuple[str, str]] = set()
    for path, inputs in _journals(project, f"{producer.kind}/{producer.name}.*"):
        if path.stem != producer.name:  # as lr-0.1 is for lr-0
            continue
        files = {
            (name, found)
            for kind in _OWN_KINDS
            for name, then in inputs.get(kind, {}).items()
            if (found := fingerprint(project, "files", name)) and then in (None, found)
        }
        plain = project.state / _PLAIN / path.name
        if files <= accounted:
            path.unlink()
            plain.unlink(missing_ok=True)
        elif "caches" not in inputs:
            write_atomically(plain, "")
        accounted |= files
