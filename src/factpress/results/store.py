"""A project's records during one build: which are current, and in what order the rest are made."""

import sys
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from factpress.base.diagnostics import Diagnostic, Failure, failure
from factpress.base.settings import Project
from factpress.data.fetch import Fetcher, Unavailable
from factpress.data.pins import Pin, load_pins
from factpress.results import refreshing, saving
from factpress.results.cluster import Cluster
from factpress.results.discover import Catalogue
from factpress.results.freshness import Comparison, at_hand, compare
from factpress.results.privacy import Privacy
from factpress.results.producer import Job, Outcome, Producer
from factpress.results.record import CHANGED_WHILE_RUNNING, Inputs, Record, load_record, record_file
from factpress.results.steps.declared import step_outputs

_MOST_NAMED = 3  # inputs in one reason


@dataclass
class _Task:
    """What has become of one producer in this build."""

    reason: str | None = None  # why it must run, once that is known
    result: list[Diagnostic] | Failure | None = None  # of its run
    running: threading.Lock = field(default_factory=threading.Lock)


class _StepFirst(Exception):
    """A job has come to the output of a step, its argument, that is not up to date."""


class Store:
    """Making one takes no lock and changes no file.

    Args:
        project: Whose records these are.
        catalogue: Its producers.
        fetcher: Gets the pinned files that they ask for.
        recompute: Treat every record as out of date.
        frozen: Run nothing. A record that matches its inputs is current, and any other an error.
        to_slurm: Send the slow tasks to Slurm. Jobs that are there already are taken up anyway.
        is_dry: Judge the records without fetching or changing any file.
    """

    def __init__(
        self,
        project: Project,
        catalogue: Catalogue,
        fetcher: Fetcher,
        recompute: bool = False,
        frozen: bool = False,
        *,
        to_slurm: bool = False,
        is_dry: bool = False,
    ) -> None:
        self.project, self.catalogue, self.fetcher = project, catalogue, fetcher
        self.recompute, self.frozen = recompute, frozen
        self.to_slurm, self.is_dry, self.cluster = to_slurm, is_dry, Cluster(project)
        self.pins = load_pins(project.root)
        self.lacks: dict[str, str] = {}  # why a task cannot run, where its record stands in
        self.from_records: list[Producer] = []  # slow or frozen, and not confirmed by a run here
        self._tasks = {producer.task: _Task() for producer in catalogue.producers}
        self._awaited: dict[str, list[Producer]] = {}  # steps whose outputs each task's job came to
        self._is_checked = False  # by `refuse_overtaken`
        self._lock, self._checking = threading.RLock(), threading.Lock()

    def load(self, producer: Producer) -> Record | None:
        return load_record(self.project.root, producer.kind, producer.name)

    def private(self) -> dict[str, str]:
        """Why each private task is private."""
        return self._privacy.reasons()

    def has_data(self, producer: Producer, record: Record) -> bool:
        """Whether all that a current record was computed from is on this machine."""
        pins = (self.pins[name] for name in record.inputs.get("sources", ()))
        is_lacking = any(not (pin.redistribute or self.fetcher.in_place(pin)) for pin in pins)
        earlier = ((one, self.load(one)) for one in self.catalogue.earlier(producer))
        is_lacking |= not all(its and self.has_data(one, its) for one, its in earlier)
        return not (is_lacking or self._compare(producer).absent)

    @cached_property
    def _privacy(self) -> Privacy:
        records = {(p.kind, p.name): r for p in self.catalogue.producers if (r := self.load(p))}
        return Privacy(self.project, records)

    def save(
        self, producer: Producer, record: Record, outputs: Mapping[str, bytes]
    ) -> list[Diagnostic]:
        with self._lock:
            self._privacy.add({(producer.kind, producer.name): record})
            is_private = producer.task in self._privacy.reasons(producer.task)
        return saving.save(self.project, producer, record, outputs, is_private)

    def _withheld_from(self, producer: Producer) -> list[str]:
        """Its parameters of which this machine has only the part that documents read."""
        records = {name: self.load(self.catalogue.named[name]) for name in producer.parameters}
        return [name for name, record in records.items() if record and record.lacks_values]

    def changes(self, producer: Producer) -> list[str]:
        """The inputs that are no longer what the record says, in words."""
        now = self._compare(producer)
        return now.changes if now.record else [record_file(producer.kind, producer.name)]

    def why_outdated(self, producer: Producer) -> str:
        """Why a build would not use the record, if that is known. Nothing is fetched or written."""
        if not (now := self._compare(producer)).record:
            return "it has no record"
        for name in now.record.inputs.get("sources", {}).keys() & self.pins.keys():
            self.fetcher.in_place(self.pins[name])  # fails if the file has been edited
        stands = producer.slow or now.absent or producer.missing_program(self.project)
        changes = now.changes or (
            now.run.changes(self.project) if now.ran_here and not stands else []
        )
        return f"{listed(changes)} changed" if changes else ""

    def remove_orphans(self) -> list[Diagnostic]:
        return [
            *saving.remove_undefined(self.project, "analysis", self.catalogue.named),
            *saving.remove_undefined(self.project, "figure", self.catalogue.figures),
        ]

    def is_current(self, producer: Producer) -> bool:
        """Whether the record may be used as it is. A kept one that matches is brought back."""
        with self._lock:
            if (task := self._tasks[producer.task]).reason is None:
                task.reason = self._find_reason(producer)
        return not task.reason

    def reason(self, task: str) -> str:
        """Why `is_current` refused a task's record, in a few words; else nothing."""
        return self._tasks[task].reason or ""

    def _compare(self, producer: Producer) -> Comparison:
        return compare(self.project, producer, self.load(producer))

    def _find_reason(self, producer: Producer) -> str:
        project, now = self.project, self._compare(producer)
        if (now.changes or not now.record) and (kept := saving.kept_run(project, producer, now)):
            if self.is_dry:
                return "a kept record matches, and would come back in place of a run"
            for moved in self.save(producer, *kept):
                _say(str(moved))
            now = self._compare(producer)
        if not now.record:
            exists = (project.root / record_file(producer.kind, producer.name)).exists()
            return "its record was edited" if exists else "it has no record"
        if self.recompute or now.changes:
            return "--recompute" if self.recompute else f"{listed(now.changes)} changed"
        stands = producer.slow or self.frozen
        pins = [] if stands else [self.pins[name] for name in now.record.inputs.get("sources", {})]
        has_data = all(map(self._can_have, pins)) and not (
            now.absent or self._withheld_from(producer)
        )
        lack = "" if has_data else "the data is not at hand"
        if not lack and now.unset and (stands or now.needs_unset):
            lack = _unset(now)
        if (present := at_hand(project, now.record)) != now.run.at_hand and not self.is_dry:
            replace(now.run, at_hand=present).save(project, producer)
        changed = now.run.changes(project) if now.ran_here else []
        if not lack and now.ran_here and not changed:
            return ""
        if not lack and stands:
            self.from_records.append(producer)
        elif lack := lack or producer.missing_program(project):
            self.lacks[producer.task] = lack
        else:
            return f"{listed(changed)} changed" if changed else "not yet run here"
        return ""

    def _can_have(self, pin: Pin) -> bool:
        if self.is_dry:
            return self.fetcher.in_place(pin) or bool(pin.url)
        try:
            return self.fetcher.in_place(pin) or bool(self.fetcher.fetch(pin, insist=False))
        except Unavailable:
            return False

    def refresh(self, producer: Producer) -> list[Diagnostic]:
        """Run the producer and store what it gives. Returns its warnings, and raises its errors.

        It runs once, although a step may be asked for by a job and then by doit.
        """
        with (task := self._tasks[producer.task]).running:
            if task.result is None:
                try:
                    task.result = self._refresh(producer)
                except Failure as error:
                    task.result = error
                self.cluster.forget(producer.task)
        if isinstance(task.result, Failure):
            raise task.result
        return task.result

    def _require_runnable(self, producer: Producer) -> None:
        if not self.load(producer):
            saving.refuse_foreign_record(self.project.root, producer)
        if self.frozen:
            message = f"--frozen forbids running '{producer.name}': {self._find_reason(producer)}"
            hint = "build without --frozen, and commit the results"
            raise Failure(producer.mistake(message, hint))
        if names := self._withheld_from(producer):
            message = f"'{producer.name}' must run, and needs the private results of '{names[0]}'"
            hint = "have someone with the data build and commit; with the data, use --recompute"
            raise Failure(producer.mistake(message, hint))

    def _refresh(self, producer: Producer) -> list[Diagnostic]:
        self._require_runnable(producer)
        now, run = self._compare(producer), partial(self._run, producer)
        try:
            warnings = refreshing.refresh(
                self.project, producer, now, run, partial(self.save, producer)
            )
        except refreshing.RunFailed:
            if now.changed or self.recompute or not (now.record and now.unset):
                raise
            # It needs a variable that is unset, such as a token. All else is as recorded.
            failed_without = [now.record.checksum, *now.unset]
            replace(now.run, failed_without=failed_without).save(self.project, producer)
            self.lacks[producer.task] = _unset(now)
            return []
        if producer.task in self.cluster.tickets and (changes := self.changes(producer)):
            raise Failure(*warnings, _outdated_meanwhile(producer, changes))
        return warnings

    def send(self, producers: Iterable[Producer]) -> None:
        """With `to_slurm`, make one job array of those slow ones that can run and have no job."""
        with self._lock:
            jobs = []
            for one in (one for one in producers if one.slow and self.to_slurm):
                if one.task not in self.cluster.tickets and self._tasks[one.task].result is None:
                    with suppress(Failure):  # `refresh` reports it
                        self._require_runnable(one)
                        jobs += [] if one.missing_program(self.project) else [self._job(one)]
            for pin in self.pins.values() if jobs else ():  # a node may not reach the internet
                self._can_have(pin)
            if jobs:
                self.cluster.send(jobs)

    def _job(self, producer: Producer) -> Job:
        arguments = {name: self._results_of(name) for name in producer.parameters}
        writers = [(n, its) for n, its in self._writers if n == producer.name or "caches" in its]
        return Job(self.project, producer, arguments, writers=writers)

    @cached_property
    def _writers(self) -> list[tuple[str, Inputs]]:
        from factpress.results.python.caches import recorded_writers

        return list(recorded_writers(self.project))

    def _run(self, producer: Producer) -> Outcome:
        from factpress.results.supervisor import Services, run_job

        self.send([producer])
        if producer.task in self.cluster.tickets:
            return self.cluster.outcome(producer)
        services: Services = {
            "fetch": self.fetcher.fetch,
            "say": _say,
            "await_steps": partial(self._await_steps, producer),
        }
        job = replace(self._job(producer), awaited=list(step_outputs(self.project).steps))
        while True:
            try:
                return run_job(job, self.catalogue.libraries, services)
            except _StepFirst as first:
                self.refresh(*first.args)

    def _results_of(self, name: str) -> object:
        if record := load_record(self.project.root, "analysis", name):
            return record.values
        raise failure(record_file("analysis", name), None, "it is missing or has been edited")

    def _await_steps(self, producer: Producer, name: str) -> None:
        """A run never waits for the others of its sweep, whose folder it may share."""
        outputs = step_outputs(self.project)
        with self._lock:
            for step in (self.catalogue.named[outputs.steps[file]] for file in outputs.under(name)):
                line = self.catalogue.in_order(step, also=self._awaited)
                if all(
                    each.defined_as != producer.defined_as or each.kind != producer.kind
                    for each in line
                ):
                    self._awaited.setdefault(producer.task, []).append(step)
                    for each in line:
                        has_run = isinstance(self._tasks[each.task].result, list)
                        if not (has_run or self.is_current(each)):
                            raise _StepFirst(each)

    def refuse_overtaken(self) -> None:
        """Once the tasks have run, rerun any that read a file before another one wrote it."""
        with self._checking:
            ran = {name for name, task in self._tasks.items() if task.result is not None}
            if self._is_checked or not ran:
                return
            judged = [p for p in self.catalogue.producers if self._tasks[p.task].reason is not None]
            in_order = self.catalogue.in_order(*judged, also=self._awaited)
            readers = [producer for producer in in_order if ran != {producer.task}]
            has_rerun = False
            for producer in readers:
                if changes := self.changes(producer):
                    if producer.slow:
                        raise Failure(_outdated_meanwhile(producer, changes))
                    _say(f".  {producer.task}  (again: {listed(changes)} changed in this build)")
                    self._refresh(producer)
                    has_rerun = True
            for producer in readers if has_rerun else ():
                _refuse_changes(producer, self._compare(producer))
            self._is_checked = True


def _outdated_meanwhile(producer: Producer, changes: list[str]) -> Diagnostic:
    """Slow work does not start a second time unasked."""
    message = f"{listed(changes)} changed after '{producer.defined_as}' read it"
    hint = "build again to rerun it; if only its code changed, harmlessly, see `factpress accept`"
    return producer.mistake(message, hint)


def _refuse_changes(producer: Producer, now: Comparison) -> None:
    """A file that changes while it is read, with nothing else running, is the producer's own."""
    files = now.record.inputs.get("files", {}) if now.record else {}
    if late := [name for name in now.changes if files.get(name) != CHANGED_WHILE_RUNNING]:
        message = f"{late[0]} changed during this build, after '{producer.name}' read it"
        hint = f"give '{producer.name}' a parameter with the name of the analysis that writes it"
        raise Failure(producer.mistake(message, hint))


def _unset(now: Comparison) -> str:
    return f"the variable {listed(now.unset)} is not set"


def _say(line: str) -> None:
    with suppress(BrokenPipeError):
        sys.stderr.write(f"{line}\n")


def listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
