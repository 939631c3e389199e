"""Rebuild a release from its unpacked archive alone, and say whether the same things come out."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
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
from factpress.share.release.checkout import records_in
from factpress.values.codec import encode
from factpress.values.keys import leaves
from factpress.values.value import Value

ROOM = 8  # folders to unpack an archive under, for data that its code reads from above it
_MOST_KEYS = 10  # named for one analysis


class Verification:
    """Of an archive that is unpacked in `folder`. With `frozen`, no analysis or step runs."""

    def __init__(self, folder: Path, manifest: Manifest, listener: Listener, frozen: bool) -> None:
        self._folder, self._tools = folder, manifest.tools
        self._project = replace(load_project(folder / manifest.root), date=manifest.date)
        shutil.rmtree(self._project.build, ignore_errors=True)  # no state may vouch for a result
        self._build = Build(self._project, listener, is_copy=True, frozen=frozen)
        self.values = 0  # recomputed and found the same
        self.documents: dict[str, list[str]] = {}  # those with the same text, and why bytes differ
        self.without_data: list[str] = []  # tasks whose data is withheld
        self.from_records: list[str] = []  # tasks that are slow or frozen
        self.cannot_run: list[Diagnostic] = []  # for what this machine lacks
        self.mismatches: list[Diagnostic] = []

    def run(self) -> None:
        """Run the archive's code, and note what differs. A failing build is raised."""
        if mirror := os.environ.get(MIRROR_VARIABLE):
            _bring_withheld(self._project, Path(mirror))
        released, figures = self._results(), dict(self._take_figures())
        refusal = "the archive does not reproduce, because the build fails"
        try:
            documents = built_documents(self._build, refusal)
        except Failure as failed:  # perhaps at a sentence that a changed value has made false
            self._compare_results(released)
            raise Failure(*self.mismatches, *failed.diagnostics) from None
        self._compare_results(released)
        now, then, disk = tools_behind(documents), self._tools, Disk(self._project.root)
        tools = {n: f"{n}: {then.get(n)} then, {now[n]} now" for n in now if then.get(n) != now[n]}
        redrawn = [file for file, old in figures.items() if disk.read(file) != old]
        for file in redrawn:
            if "matplotlib" not in tools and not looks_same(figures[file], disk.read(file) or b""):
                message = "drawn again with the same matplotlib, it looks different"
                self._differs(f"{PROJECT_FOLDER}/{file}", message)
        for built in documents:
            names = [one.name for one in built.own_files if self._project.relative(one) in redrawn]
            drawn = [f"figures were drawn with other bytes: {', '.join(names)}"] if names else []
            self._compare_document(built, [*tools.values(), *drawn])

    def _differs(self, file: str, *lines: str) -> None:
        self.mismatches.append(Diagnostic(file, None, "\n".join(lines)))

    def _results(self) -> Facts:
        """With each run of a sweep, since the table does not hold the files that a run writes."""
        return Facts(load_records(self._project, "analysis", self._build.catalogue.named), {})

    def _take_figures(self) -> Iterator[tuple[str, bytes]]:
        """Delete the figures that can be drawn again, since a build keeps one that looks alike."""
        root = self._project.root
        for job in self._build.catalogue.figures.values():
            if not (job.slow or self._build.frozen) and self._has_its_data(job):
                for file in output_checksums(job.kind, load_record(root, job.kind, job.name)):
                    if (path := root / file).is_file() and path.resolve().is_relative_to(root):
                        yield file, path.read_bytes()
                        path.unlink()

    def _has_its_data(self, producer: Producer) -> bool:
        project = self._project
        for earlier in self._build.catalogue.earlier(producer):
            taken = load_record(project.root, earlier.kind, earlier.name)
            if taken and taken.lacks_values and not self._has_its_data(earlier):
                return False
        if not (record := load_record(project.root, producer.kind, producer.name)):
            return True
        pins = load_pins(project.root)
        pinned = {pins[name].path for name in record.names("sources") if name in pins}
        return all(project.path(name).exists() for name in _paths_found(record) | pinned)

    def _compare_results(self, released: Facts) -> None:
        build, recomputed = self._build, self._results()
        for producer in sorted(build.catalogue.producers, key=lambda producer: producer.task):
            if producer.task in build.ran:
                if producer.kind != "figure" and producer.name in recomputed:
                    same = self._compare_values(producer.name, released, recomputed)
                    self.values += 0 if isinstance(producer, Sweep) else same  # it repeats them
            elif producer.task not in build.lacks:
                self.from_records.append(producer.task)
            elif self._has_its_data(producer):
                hint = "provide it; or check the records alone, with --frozen"
                message = f"{producer.task} was not recomputed: {build.lacks[producer.task]}"
                self.cannot_run.append(Diagnostic(None, None, message, hint))
            else:
                self.without_data.append(producer.task)

    def _compare_values(self, name: str, released: Facts, recomputed: Facts) -> int:
        """Note what differs. Returns the number of values, if all are the same."""
        old, new = released.records.get(name), recomputed.records[name]
        for file, checksum in new.outputs.items():
            if not old or old.outputs.get(file) != checksum:
                self._differs(f"{PROJECT_FOLDER}/{file}", f"step '{name}' gives another file")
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
        file = f"{PROJECT_FOLDER}/{record_file('analysis', name)}"
        self._differs(file, f"'{name}' gives other results", *moved[:_MOST_KEYS], *more)
        return 0

    def _compare_document(self, built: BuiltDocument, reasons: list[str]) -> None:
        name, content = next(iter(built.files().items()))
        released = self._folder / (file := f"{DOCUMENTS_FOLDER}/{name}")
        if not released.is_file():
            self._differs(file, "it is not in the archive")
        elif released.read_bytes() == content:
            self.documents[name] = []
        elif built.written:
            self._differs(file, "built again, it has other text")
        elif difference := text_difference(released, built.pdf):
            self._differs(file, f"built again, it has other text, {difference}", *reasons)
        elif reasons:
            self.documents[name] = reasons
        else:
            message = "built again with the same tools, it has the same text but other bytes"
            self._differs(file, message)


def _moved(old: dict[str, Value], new: dict[str, Value]) -> Iterator[str]:
    for key in old | new:
        then, now = (side[key].value if key in side else "absent" for side in (old, new))
        if not values_agree(encode(then, key), encode(now, key)):
            yield f"{key}: {then} in the archive, {now} now"


def _paths_found(record: Record) -> set[str]:
    """The files and folders that a run read, without those that it sought in vain."""
    inputs = (record.inputs.get(kind, {}) for kind in (*PATH_KINDS, "unnamed"))
    return {fixed_part(name) for names in inputs for name, seen in names.items() if seen}


def _bring_withheld(project: Project, mirror: Path) -> None:
    """Copy in the unpinned data that the mirror has, under its path or the end of that."""
    records, brought = records_in(project).values(), []
    made = {file for record in records for file in record.outputs}
    for name in sorted({name for record in records for name in _paths_found(record)} - made):
        parts = [part for part in name.split("/") if part not in ("..", "~")]
        ends = range(len(parts) + (name == RAW_FOLDER))  # the mirror itself may be the raw folder
        found = next(filter(Path.exists, (Path(mirror, *parts[n:]) for n in ends)), None)
        target = project.path(name).resolve()
        is_lacking = name == RAW_FOLDER or not target.exists()
        if found and is_lacking and target.is_relative_to(project.root.parents[ROOM]):
            target.parent.mkdir(parents=True, exist_ok=True)
            if found.is_dir():
                shutil.copytree(found, target, dirs_exist_ok=True)
            else:
                shutil.copyfile(found, target)
            brought.append(name)
    if brought:  # a folder's checksum is of its private files, as ignored ones are
        write_atomically(project.root / ".gitignore", "".join(f"/{name}\n" for name in brought))
    for record, kind in product(records, ("files", "unnamed")):
        for name, recorded in record.inputs.get(kind, {}).items():
            if fixed_part(name) in brought and not holds(project, kind, name, recorded):
                message = f"what {MIRROR_VARIABLE} has is not the data that the release read"
                raise failure(name, None, message)
