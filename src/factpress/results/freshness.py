"""A record against the project as it is now."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from factpress.base.cache import has_checksum
from factpress.base.settings import Project
from factpress.data.pins import RAW_FOLDER, load_pins
from factpress.results.fingerprints import PATH_KINDS, describe, fingerprint, holds
from factpress.results.producer import Producer
from factpress.results.record import CHANGED_WHILE_RUNNING, Inputs, Record, output_checksums
from factpress.results.runs import Run
from factpress.results.steps.declared import step_outputs


@dataclass
class Comparison:
    record: Record | None
    run: Run
    changed: list[str] = field(default_factory=list)  # in words
    absent: list[str] = field(default_factory=list)  # files that a clone is not expected to have
    unset: list[str] = field(default_factory=list)  # variables, which a clone may lack likewise
    moved: dict[str, str] = field(default_factory=dict)  # outside paths: recorded, by present name

    @property
    def ran_here(self) -> bool:
        return bool(self.record and self.record.checksum == self.run.record)

    @property
    def needs_unset(self) -> bool:
        """Whether a run here has failed for want of the variables that are unset."""
        return bool(self.record and self.run.failed_without == [self.record.checksum, *self.unset])

    @property
    def changes(self) -> list[str]:
        """`changed`, and the variables that have been unset since the record was made here."""
        unset = self.unset if self.ran_here and not self.needs_unset else []
        return [*self.changed, *(describe("variables", name) for name in unset)]


def compare(project: Project, producer: Producer, record: Record | None) -> Comparison:
    now, differing = Comparison(record, Run.load(project, producer)), []
    if not record:
        return now
    for kind, names in record.inputs.items():
        for name, recorded in names.items():
            if kind == "labels" or holds(project, kind, name, recorded):  # only a rerun can tell
                continue
            is_lost = fingerprint(project, kind, name) is None
            if is_lost and kind == "variables":
                now.unset.append(name)
            elif not (is_lost and _may_lack(project, record, kind, name)):
                differing.append((kind, name))
            elif other := _elsewhere(project, name):
                now.moved[other] = name
                differing += [] if holds(project, kind, other, recorded) else [(kind, other)]
            else:
                now.absent.append(name)
    # A file that was here at the last build was removed by the author, and is not merely absent.
    gone = set(now.run.at_hand) & {*now.absent, *pinned_files(project, record)}
    replaced = {name for name in gone - set(at_hand(project, record)) if _has_kin(project, name)}
    outputs = output_checksums(producer.kind, record)
    if record.is_reduced:  # a clone has only those that a document reads
        outputs = {
            f: outputs[f] for f in outputs if f in record.files_read or (project.root / f).exists()
        }
    changed = [
        *(
            file
            for file in outputs
            if not has_checksum(project, project.root / file, outputs[file])
        ),
        *producer.redefined_since(record),
        *sorted(replaced | gone.intersection(now.absent)),
        *(
            describe(kind, name)
            for kind, name in differing
            if not (kind == "folders" and _lacks_data(project, name, now.absent))
        ),
    ]
    now.changed = list(dict.fromkeys(changed))
    now.absent = [name for name in now.absent if name not in replaced]
    return now


def at_hand(project: Project, record: Record) -> list[str]:
    """The record's raw and outside files that are on this machine."""
    names = {name for kind in PATH_KINDS for name in record.inputs.get(kind, ())}
    names |= pinned_files(project, record)
    return sorted(n for n in names if _may_be_absent(n) and project.path(n).exists())


def pinned_files(project: Project, record: Record) -> set[str]:
    names = record.inputs.get("sources", ())
    return {pin.path for name, pin in load_pins(project.root).items() if name in names}


def covers(old: Inputs, new: Inputs) -> bool:
    """Whether a rerun on unchanged inputs read nothing that the record lacks."""
    return all(
        name in old.get(kind, {}) and (kind not in ("caches", "labels") or old[kind][name] == found)
        for kind, names in new.items()
        for name, found in names.items()
        if kind != "written"
    ) and not any(CHANGED_WHILE_RUNNING in names.values() for names in new.values())


def looked_for(absent: list[str], inputs: Inputs) -> str | None:
    """An absent file that a run asked for, by name or by looking at a folder above it."""
    folders = [
        name
        for kind in PATH_KINDS
        for name, found in inputs.get(kind, {}).items()
        if kind == "folders" or found is None
    ]
    inside = tuple(f"{name}/" for name in folders)
    return next((name for name in absent if f"{name}/".startswith(inside)), None)


def _may_be_absent(name: str) -> bool:
    return f"{name}/".startswith((f"{RAW_FOLDER}/", "../", "~/"))


def _may_lack(project: Project, record: Record, kind: str, name: str) -> bool:
    """Whether a clone is not expected to have an input."""
    if kind not in PATH_KINDS:
        return kind == "unnamed"
    is_made = record.is_reduced and bool(step_outputs(project).under(name))
    return is_made or _may_be_absent(name) or name in record.withheld.get("private", ())


def _elsewhere(project: Project, name: str) -> str | None:
    """An outside file that the code names from `/` or `~`, seen from a project that has moved."""
    if "*" in name or (rest := re.sub(r"^(\.\./)+", "", name)) == name:
        return None
    places = (folder / rest for folder in (*project.root.parents, Path.home()))
    return next((project.relative(place) for place in places if place.exists()), None)


def _lacks_data(project: Project, folder: str, absent: list[str]) -> bool:
    """Whether a folder differs only because this clone lacks its raw data."""
    lost = [name for name in absent if name.startswith(f"{folder}/")]
    return bool(lost) and not any(_has_kin(project, name, folder) for name in lost)


def _has_kin(project: Project, name: str, folder: str = "") -> bool:
    """Whether an unpinned raw file of this one's type is in its folder, perhaps in its place."""
    file, pinned = PurePosixPath(name), {pin.path for pin in load_pins(project.root).values()}
    others = map(project.relative, project.path(folder or str(file.parent)).glob("*"))
    kin = (other for other in others if file.suffix and other.endswith(file.suffix))
    return any(_may_be_absent(other) and other not in pinned for other in kin)
