"""A run never reads what an earlier run wrote from other code or data.

Each record lists the files that its run wrote, under "caches" if it looked for them first. So does
the run's journal, which also outlasts a failure or a kill. When a later run comes to such a file,
either all the writer's inputs still hold and become its own, or the file moves to build/kept/.
"""

import os
import posixpath
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic
from factpress.base.files import write_atomically
from factpress.base.owned import keep_aside, kept_path
from factpress.base.settings import Project
from factpress.results.fingerprints import describe, fingerprint, holds
from factpress.results.paths import absolute
from factpress.results.producer import Job
from factpress.results.python.journal import OWN_KINDS, Journal, Seen
from factpress.results.record import RESULTS_FOLDER, Inputs, parse_record


class Writer(NamedTuple):
    """An earlier run that wrote a file."""

    is_own: bool  # whether it was a run of the producer that is running now
    checksum: str | None  # of the file; None if the run did not reach its end
    is_cache: bool
    inputs: Inputs


class Caches:
    """What one run knows of the files that other runs wrote. It begins that run's journal."""

    def __init__(self, job: Job) -> None:
        self.job, self.project, self.producer = job, job.project, job.producer
        self._folder, name = job.project.state / "journals", job.producer.name
        self.journal = Journal(self._folder / job.producer.kind / f"{name}.{time.time_ns()}")
        # An empty file here marks the journal of a finished run that left no cache. That matters
        # only to its own producer, and a sweep may leave thousands.
        self._marks = job.project.state / "plain-journals"
        marked = os.listdir(self._marks) if self._marks.is_dir() else []  # noqa: PTH208
        self._unrelated = {journal for journal in marked if not journal.startswith(f"{name}.")}

    @cached_property
    def writers(self) -> dict[str, list[Writer]]:
        return self.find_writers()

    def find_writers(self) -> dict[str, list[Writer]]:
        """For each file, the other runs that are known by now to have written it."""
        found = self._journals("*/*", skip={self.journal.path.name, *self._unrelated})
        journals = ((path.stem, inputs) for path, inputs in found)
        writers = defaultdict(list)
        for producer, inputs in [*self.job.writers, *journals]:
            is_own = producer == self.producer.name
            read = {kind: inputs[kind] for kind in inputs if kind not in (*OWN_KINDS, "over")}
            for kind in OWN_KINDS:
                for name, checksum in inputs.get(kind, {}).items():
                    writers[name].append(Writer(is_own, checksum, kind == "caches", read))
        return dict(writers)

    def admit(self, name: str) -> bool:
        """Whether a file that the run is about to look at is a cache that it may read.

        An outdated one is moved aside. Another producer's plain output is an ordinary input.
        """
        with suppress(OSError, ValueError):  # it is absent, or another process has just moved it
            path = absolute(self.project.root / name)
            if self._is_new(path):
                self.writers = self.find_writers()
            writers = [w for w in self.writers.get(name, ()) if w.is_cache or w.is_own]
            return bool(writers) and path.is_file() and self._judge(path, name, writers)
        return False

    def admit_own_in(self, folder: str) -> None:
        """Before a folder is listed, judge the files that this producer once wrote there."""
        for name, writers in list(self.writers.items()):
            if (posixpath.dirname(name) or ".") == folder and any(w.is_own for w in writers):
                self.admit(name)

    def _judge(self, path: Path, name: str, writers: list[Writer]) -> bool:
        changed = None
        for writer in sorted(writers, key=lambda writer: not writer.is_own):
            if not writer.checksum or holds(self.project, "files", name, writer.checksum):
                changed = next(_changes(self.project, writer.inputs), None)
                if not changed:
                    self.journal.add("cache", name, writer.inputs)
                    return True
        if self._is_new(path):
            return False
        if changed:
            why = f"an earlier run wrote it before {changed} changed"
            self.job.say(str(replace(keep_aside(self.project, path, why), note=True)))
            self.journal.add("moved", name)
        elif any(writer.is_cache for writer in writers):
            message = f"'{self.producer.name}' reads this cache, which is not as any run wrote it"
            hint = "delete it; if it is data, give it another name"
            self.job.refuse(Diagnostic(name, None, message, hint))
        return False

    def forget_journals(self) -> None:
        """Delete the journals of this producer's runs whose files are gone or rewritten."""
        accounted: set[tuple[str, str]] = set()
        for path, inputs in self._journals(f"{self.producer.kind}/{self.producer.name}.*"):
            if path.stem != self.producer.name:  # as lr-0.1 is for lr-0
                continue
            files = {
                (name, found)
                for kind in OWN_KINDS
                for name, then in inputs.get(kind, {}).items()
                if (found := fingerprint(self.project, "files", name)) and then in (None, found)
            }
            if files <= accounted:
                path.unlink()
                (self._marks / path.name).unlink(missing_ok=True)
            elif "caches" not in inputs:
                write_atomically(self._marks / path.name, "")
            accounted |= files

    def _is_new(self, path: Path) -> bool:
        return path.stat().st_mtime_ns > self.journal.started

    def _journals(self, pattern: str, skip: Collection[str] = ()) -> Iterator[tuple[Path, Inputs]]:
        """Each with its run's inputs, the newest of a producer first."""
        paths = (path for path in self._folder.glob(pattern) if path.name not in skip)
        for path in sorted(paths, reverse=True):
            with suppress(OSError, ValueError):
                yield path, Seen(self.project, path).so_far()


def recorded_writers(project: Project) -> Iterator[tuple[str, Inputs]]:
    """For `Job.writers`. A build reads them once, since its own runs leave journals."""
    results = project.root / RESULTS_FOLDER
    for path in [*results.rglob("*.json"), *kept_path(project, results).rglob("*.json")]:
        with suppress(OSError):  # another task may be replacing it
            content = path.read_bytes()
            has_files = any(f'"{kind}"'.encode() in content for kind in OWN_KINDS)
            if has_files and (record := parse_record(content, project.relative(path))):
                yield path.stem, record.inputs


def _changes(project: Project, inputs: Inputs) -> Iterator[str]:
    for kind, names in inputs.items():
        for name, then in names.items():
            if not holds(project, kind, name, then):
                yield describe(kind, name)
