"""Rebuild a release from its unpacked archive alone, and say whether the same things come out."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path

from factpress.base.diagnostics import Diagnostic, Failure, failure
from factpress.base.files import write_atomically
from factpress.base.settings import Project, load_project
from factpress.base.tree import Disk
from factpress.data.fetch import MIRROR_VARIABLE
from factpress.data.pins import RAW_FOLDER, load_pins
from factpress.pdf.comparing import looks_same, text_difference
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.listener import Listener
from factpress.pipeline.runner import built_documents
from factpress.pipeline.tasks import Build
from factpress.results.agreement import values_agree
from factpress.results.facts import Facts, load_records
from factpress.results.fingerprints import PATH_KINDS, holds
from factpress.results.partial import BLANK
from factpress.results.producer import Producer
from factpress.results.record import Record, load_record, output_checksums, record_file
from factpress.results.steps.declared import fixed_part
from factpress.results.sweeps import Sweep
from factpress.share.release.archive import DOCUMENTS_FOLDER, PROJECT_FOLDER, Manifest, tools_behind
from factpress.share.release.listings import records_in
from factpress.values.codec import encode
from factpress.values.keys import leaves
from factpress.values.value import Value

ROOM = 8  # folders to unpack an archive under, for data that its code reads from above it
_MOST_KEYS = 10  # named for one analysis


@dataclass
class Verification:
    values: int = 0  # recomputed and found the same
    without_data: list[str] = field(default_factory=list)  # tasks whose data is withheld
    from_records: list[str] = field(default_factory=list)  # tasks that are slow or frozen
    cannot_run: list[Diagnostic] = field(default_factory=list)  # for what this machine lacks
    same_bytes: list[str] = field(default_factory=list)
    same_text: dict[str, list[str]] = field(default_factory=dict)  # with why the bytes differ
    mismatches: list[Diagnostic] = field(default_factory=list)

    def differs(self, file: str, message: str) -> None:
        self.mismatches.append(Diagnostic(file, None, message))


def verify(folder: Path, manifest: Manifest, listener: Listener, frozen: bool) -> Verification:
    """Runs the archive's code. A failing build is raised; what differs is returned.

    With `frozen` no analysis or step runs, and the documents are built from the records.
    """
    project = replace(load_project(folder / manifest.root), date=manifest.date)
    shutil.rmtree(project.build, ignore_errors=True)  # no state may vouch for a result
    build, files = Build(project, listener, is_copy=True, frozen=frozen), Disk(project.root)
    if mirror := os.environ.get(MIRROR_VARIABLE):
        _bring_withheld(project, Path(mirror))
    released, figures = _results(build), _take_figures(build)
    refusal = "the archive does not reproduce, because the build fails"
    try:
        documents = built_documents(build, refusal)
    except Failure as failed:  # perhaps at a sentence that a changed value has made false
        raise Failure(*_compare_results(build, released).mismatches, *failed.diagnostics) from None
    found = _compare_results(build, released)
    now, then = tools_behind(documents), manifest.tools
    others = {n: f"{n}: {then.get(n)} then, {now[n]} now" for n in now if then.get(n) != now[n]}
    redrawn = [file for file, old in figures.items() if files.read(file) != old]
    for file in redrawn:
        if "matplotlib" not in others and not looks_same(figures[file], files.read(file) or b""):
            message = "drawn again with the same matplotlib, it looks different"
            found.differs(f"{PROJECT_FOLDER}/{file}", message)
    for built in documents:
        names = [path.name for path in built.own_files if project.relative(path) in redrawn]
        drawn = [f"figures were drawn with other bytes: {', '.join(names)}"] if names else []
        _compare_document(folder, built, [*others.values(), *drawn], found)
    return found


def _paths_found(record: Record) -> set[str]:
    """The files and folders that a run read, without those that it sought in vain."""
    found = (n for k in (*PATH_KINDS, "unnamed") for n, s in record.inputs.get(k, {}).items() if s)
    return set(map(fixed_part, found))


def _bring_withheld(project: Project, mirror: Path) -> None:
    """Copy in the unpinned data that the mirror has, under its path or the end of that."""
    records, brought = records_in(project).values(), []
    made = {file for record in records for file in record.outputs}
    for name in sorted({name for record in records for name in _paths_found(record)} - made):
        parts = [part for part in name.split("/") if part not in ("..", "~")]
        ends = range(len(parts) + (name == RAW_FOLDER))
        found = next(filter(Path.exists, (Path(mirror, *parts[n:]) for n in ends)), None)
        target = project.path(name).resolve()
        is_lacking = name == RAW_FOLDER or not target.exists()
        if found and is_lacking and target.is_relative_to(project.root.parents[ROOM]):
            target.parent.mkdir(parents=True, exist_ok=True)
            copy_folder = partial(shutil.copytree, dirs_exist_ok=True)
            (copy_folder if found.is_dir() else shutil.copyfile)(found, target)
            brought.append(name)
    if brought:  # a folder's checksum is of its private files, as ignored ones are
        write_atomically(project.root / ".gitignore", "".join(f"/{name}\n" for name in brought))
    for record, kind in product(records, ("files", "unnamed")):
        for name, recorded in record.inputs.get(kind, {}).items():
            if fixed_part(name) in brought and not holds(project, kind, name, recorded):
                message = f"what {MIRROR_VARIABLE} has is not the data that the release read"
                raise failure(name, None, message)


def _take_figures(build: Build) -> dict[str, bytes]:
    """Delete and return the figures that can be drawn again: a build keeps one that looks alike."""
    root, figures = build.project.root, {}
    for job in build.catalogue.figures.values():
        if not (job.slow or build.frozen) and _has_its_data(build, job):
            for file in output_checksums(job.kind, load_record(root, job.kind, job.name)):
                if (path := root / file).is_file() and path.resolve().is_relative_to(root):
                    figures[file] = path.read_bytes()
                    path.unlink()
    return figures


def _has_its_data(build: Build, producer: Producer) -> bool:
    project = build.project
    for earlier in build.catalogue.earlier(producer):
        taken = load_record(project.root, earlier.kind, earlier.name)
        if taken and taken.lacks_values and not _has_its_data(build, earlier):
            return False
    if not (record := load_record(project.root, producer.kind, producer.name)):
        return True
    sources = record.inputs.get("sources", {})
    pinned = {pin.path for pin in load_pins(project.root).values() if pin.name in sources}
    return all(project.path(name).exists() for name in _paths_found(record) | pinned)


def _results(build: Build) -> Facts:
    """With each run of a sweep, since the table does not hold the files that a run writes."""
    return Facts(load_records(build.project, "analysis", build.catalogue.named), {})


def _compare_results(build: Build, released: Facts) -> Verification:
    recomputed, found = _results(build), Verification()
    for producer in sorted(build.catalogue.producers, key=lambda producer: producer.task):
        if producer.task in build.ran:
            if producer.kind != "figure" and producer.name in recomputed:
                same = _compare_values(producer.name, released, recomputed, found)
                found.values += 0 if isinstance(producer, Sweep) else same  # it only repeats them
        elif producer.task not in build.lacks:
            found.from_records.append(producer.task)
        elif _has_its_data(build, producer):
            hint = "provide it; or check the records alone, with --frozen"
            message = f"{producer.task} was not recomputed: {build.lacks[producer.task]}"
            found.cannot_run.append(Diagnostic(None, None, message, hint))
        else:
            found.without_data.append(producer.task)
    return found


def _compare_values(name: str, released: Facts, recomputed: Facts, found: Verification) -> int:
    """Note what differs. Returns the number of values, if all are the same."""
    old, new = released.records.get(name), recomputed.records[name]
    for file, checksum in new.outputs.items():
        if not old or old.outputs.get(file) != checksum:
            found.differs(f"{PROJECT_FOLDER}/{file}", f"step '{name}' gives another file")
    values = dict(leaves(recomputed[name], name))
    before = dict(leaves(released[name], name)) if old else {}
    if old and old.lacks_values:  # the archive has no others to compare
        before = {key: one for key, one in before.items() if BLANK not in f"{key}{one.value}"}
        values = {key: value for key, value in values.items() if key in before}
    moved = list(_moved(before, values))
    if old and (not moved if old.lacks_values else values_agree(old.values, new.values)):
        return len(values)
    more = [f"and {len(moved) - _MOST_KEYS} more"] if len(moved) > _MOST_KEYS else []
    then, now = old.inputs.get("variables", {}) if old else {}, new.inputs.get("variables", {})
    more += [f"the variable {v} has another value here" for v in then if then[v] != now.get(v)]
    message = "\n".join([f"'{name}' gives other results", *moved[:_MOST_KEYS], *more])
    found.differs(f"{PROJECT_FOLDER}/{record_file('analysis', name)}", message)
    return 0


def _moved(old: dict[str, Value], new: dict[str, Value]) -> Iterator[str]:
    for key in old | new:
        then, now = (side[key].value if key in side else "absent" for side in (old, new))
        if not values_agree(encode(then, key), encode(now, key)):
            yield f"{key}: {then} in the archive, {now} now"


def _compare_document(
    folder: Path, built: BuiltDocument, reasons: list[str], found: Verification
) -> None:
    name, content = next(iter(built.files().items()))
    released = folder / (file := f"{DOCUMENTS_FOLDER}/{name}")
    if not released.is_file():
        found.differs(file, "it is not in the archive")
    elif released.read_bytes() == content:
        found.same_bytes.append(name)
    elif built.written:
        found.differs(file, "built again, it has other text")
    elif difference := text_difference(released, built.pdf):
        found.differs(file, "\n".join([f"built again, it has other text, {difference}", *reasons]))
    elif reasons:
        found.same_text[built.name] = reasons
    else:
        found.differs(file, "built again with the same tools, it has the same text but other bytes")
