"""A record, and what this machine remembers of its run, against the project as it is now."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Self

from factpress.base.cache import has_checksum
from factpress.base.files import read_state, write_atomically
from factpress.base.settings import Project
from factpress.data.pins import RAW_FOLDER, load_pins
from factpress.results.fingerprints import PATH_KINDS, describe, fingerprint, holds
from factpress.results.producer import Producer
from factpress.results.record import Inputs, Record, output_checksums
from factpress.results.steps.declared import step_outputs

# Inputs that were found to hold: each one's kind and name, and its fingerprint as text.
Confirmed = set[tuple[str, str, str]]
# The kinds of input that many records have in common, and that a download cannot change.
_COMMON_KINDS = {"code", "constants", "sources", "engine", "libraries", "programs", "installed"}


@dataclass(frozen=True)
class Run:
    """What this machine remembers of a producer, beside its record. It is disposable."""

    record: str = ""  # the checksum of the record that the last run here gave
    machine: Inputs = field(default_factory=dict)  # what that run read of this machine
    versions: dict[str, str] = field(default_factory=dict)
    seconds: float = 0
    at_hand: list[str] = field(default_factory=list)  # raw and outside files, at the last build
    failed_without: list[str] = field(default_factory=list)  # a record, then unset variables

    @classmethod
    def load(cls, project: Project, producer: Producer) -> Self:
        try:
            return cls(**read_state(run_file(project, producer)))
        except TypeError:
            return cls()

    def save(self, project: Project, producer: Producer) -> None:
        write_atomically(run_file(project, producer), json.dumps(asdict(self)))


def run_file(project: Project, producer: Producer) -> Path:
    return project.state / "runs" / f"{producer.kind}-{producer.name}.json"


class Comparison:
    """Several that are given one `confirmed` look only once at the inputs that they share."""

    def __init__(
        self,
        project: Project,
        producer: Producer,
        record: Record | None,
        confirmed: Confirmed | None = None,
    ) -> None:
        self.project, self.producer, self.record = project, producer, record
        self.run = Run.load(project, producer)
        self.ran_here = bool(record and record.checksum == self.run.record)
        self.absent: list[str] = []  # files that a clone is not expected to have
        self.unset: list[str] = []  # variables, which a clone may lack likewise
        self.moved: dict[str, str] = {}  # the recorded name of each outside path that has another
        self._confirmed = set() if confirmed is None else confirmed
        self.changed = list(dict.fromkeys(self._compare(record))) if record else []  # in words

    @property
    def is_edited(self) -> bool:
        return not self.record and (self.project.root / self.producer.record_file).exists()

    @property
    def needs_unset(self) -> bool:
        """Whether a run here has failed for want of the variables that are unset."""
        return bool(self.record and self.run.failed_without == [self.record.checksum, *self.unset])

    @property
    def changes(self) -> list[str]:
        """`changed`, and the variables that have been unset since the record was made here."""
        unset = self.unset if self.ran_here and not self.needs_unset else []
        return [*self.changed, *(describe("variables", name) for name in unset)]

    def machine_changes(self) -> list[str]:
        """What has changed on this machine, such as a library, if the record was made here."""
        differing = self._differing(self.run.machine) if self.ran_here else ()
        return list(dict.fromkeys(describe(kind, name) for kind, name in differing))

    def _differing(self, inputs: Inputs) -> Iterator[tuple[str, str]]:
        for kind, names in inputs.items():
            for name, recorded in names.items():
                question = kind, name, repr(recorded)
                if kind == "labels" or question in self._confirmed:  # only a rerun gives labels
                    continue
                if not holds(self.project, kind, name, recorded):
                    yield kind, name
                elif kind in _COMMON_KINDS:
                    self._confirmed.add(question)

    def _compare(self, record: Record) -> Iterator[str]:
        project = self.project
        for file, checksum in output_checksums(self.producer.kind, record).items():
            path = project.root / file
            is_tracked = not record.is_reduced or file in record.files_read
            if (is_tracked or path.exists()) and not has_checksum(project, path, checksum):
                yield file
        yield from self.producer.redefined_since(record)
        differing = list(self._unexcused(record))
        # A file that was here at the last build was removed by the author, and is not just absent.
        gone = set(self.run.at_hand) & {*self.absent, *pinned_files(project, record)}
        replaced = {n for n in gone if not project.path(n).exists() and _has_kin(project, n)}
        yield from sorted(replaced | gone.intersection(self.absent))
        for kind, name in differing:
            if not (kind == "folders" and self._only_lacks_data(name)):
                yield describe(kind, name)
        self.absent = [name for name in self.absent if name not in replaced]

    def _unexcused(self, record: Record) -> Iterator[tuple[str, str]]:
        """The inputs that differ. Those that a clone may lack go to `absent` or `unset` instead."""
        project = self.project
        for kind, name in self._differing(record.inputs):
            is_lost = fingerprint(project, kind, name) is None
            if is_lost and kind == "variables":
                self.unset.append(name)
            elif not (is_lost and _may_lack(project, record, kind, name)):
                yield kind, name
            elif other := _elsewhere(project, name):
                self.moved[other] = name
                if not holds(project, kind, other, record.inputs[kind][name]):
                    yield kind, other
            else:
                self.absent.append(name)

    def _only_lacks_data(self, folder: str) -> bool:
        """Whether a folder's listing differs only because this clone lacks its raw data."""
        lost = [name for name in self.absent if name.startswith(f"{folder}/")]
        return bool(lost) and not any(_has_kin(self.project, name, folder) for name in lost)


def at_hand(project: Project, record: Record) -> list[str]:
    """The record's raw and outside files that are on this machine."""
    names = record.names(*PATH_KINDS) | pinned_files(project, record)
    return sorted(name for name in names if _is_untracked(name) and project.path(name).exists())


def pinned_files(project: Project, record: Record) -> set[str]:
    pins = load_pins(project.root) if "sources" in record.inputs else {}
    return {pins[name].path for name in pins.keys() & record.names("sources")}


def _is_untracked(name: str) -> bool:
    """Whether a path lies among the raw data, or outside the project."""
    return f"{name}/".startswith((f"{RAW_FOLDER}/", "../", "~/"))


def _may_lack(project: Project, record: Record, kind: str, name: str) -> bool:
    """Whether a clone is not expected to have an input."""
    if kind not in PATH_KINDS:
        return kind == "unnamed"
    is_made = record.is_reduced and bool(step_outputs(project).under(name))
    return is_made or _is_untracked(name) or name in record.withheld.get("private", ())


def _elsewhere(project: Project, name: str) -> str | None:
    """An outside file that the code names from `/` or `~`, seen from a project that has moved."""
    if "*" in name or (rest := re.sub(r"^(\.\./)+", "", name)) == name:
        return None
    places = (folder / rest for folder in (*project.root.parents, Path.home()))
    return next((project.relative(place) for place in places if place.exists()), None)


def _has_kin(project: Project, name: str, folder: str = "") -> bool:
    """Whether an unpinned raw file of this one's type is in its folder, perhaps in its place."""
    file, pinned = PurePosixPath(name), {pin.path for pin in load_pins(project.root).values()}
    others = map(project.relative, project.path(folder or str(file.parent)).glob("*"))
    kin = (other for other in others if file.suffix and other.endswith(file.suffix))
    return any(_is_untracked(other) and other not in pinned for other in kin)
