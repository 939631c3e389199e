"""A project's records during one build: which are current, and in what order the rest are made."""

import sys
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from factpress.base.diagnostics import Diagnostic, Failure, failure, first_few
from factpress.base.settings import Project
from factpress.data.fetch import Fetcher, Unavailable
from factpress.data.pins import Pin, load_pins
from factpress.results import saving
from factpress.results.cluster import Cluster
from factpress.results.discover import Catalogue
from factpress.results.freshness import Comparison, Confirmed, at_hand
from factpress.results.privacy import Privacy
from factpress.results.producer import Job, Outcome, Producer
from factpress.results.record import CHANGED_WHILE_RUNNING, Inputs, Record, load_record
from factpress.results.steps.declared import step_outputs


class _StepFirst(Exception):
    """A job has come to the output of a step, its argument, that is not up to date."""


@dataclass(eq=False)
class Store:
    """Making one takes no lock and changes no file."""

    project: Project
    catalogue: Catalogue
    fetcher: Fetcher  # gets the pinned files that producers ask for
    recompute: bool = False  # treat every record as out of date
    frozen: bool = False  # run nothing: a record that does not match its inputs is an error
    to_slurm: bool = False  # send the slow tasks there; jobs already there are taken up anyway
    is_dry: bool = False  # judge the records without fetching or changing any file

    def __post_init__(self) -> None:
        self.cluster, self.pins = Cluster(self.project), load_pins(self.project.root)
        self.lacks: dict[str, str] = {}  # why a task cannot run, where its record stands in
        self.from_records: list[Producer] = []  # slow or frozen, and not confirmed by a run here
        self._reasons: dict[str, str] = {}  # why each task that was judged must run, if it must
        self._results: dict[str, list[Diagnostic] | Failure] = {}  # of each task that has run
        self._awaited: dict[str, list[Producer]] = {}  # steps whose outputs each task's job came to
        self._confirmed = Confirmed()  # made anew whenever a run or a save may have changed files
        self._is_checked = False  # by `refuse_overtaken`
        self._running = {producer.task: threading.Lock() for producer in self.catalogue.producers}
        self._lock, self._checking = threading.RLock(), threading.Lock()

    def load(self, producer: Producer) -> Record | None:
        return load_record(self.project.root, producer.kind, producer.name)

    @cached_property
    def privacy(self) -> Privacy:
        return Privacy(self.project, self.catalogue.producers)

    def save(
        self, producer: Producer, record: Record, outputs: Mapping[str, bytes]
    ) -> list[Diagnostic]:
        with self._lock:
            self.privacy.add([(producer, record)])
            is_private = bool(self.privacy.reason(producer.task))
        moved = saving.save(self.project, producer, record, outputs, is_private)
        self._confirmed = Confirmed()
        return moved

    def remove_orphans(self) -> list[Diagnostic]:
        return saving.remove_undefined(self.project, self.catalogue.producers)

    def has_data(self, producer: Producer) -> bool:
        """Whether all that a current record was computed from is on this machine."""
        now = self._compare(producer)
        if not now.record or now.absent:
            return False
        pins = (self.pins[name] for name in now.record.names("sources"))
        has_pins = all(pin.redistribute or self.fetcher.in_place(pin) for pin in pins)
        return has_pins and all(map(self.has_data, self.catalogue.earlier(producer)))

    def changes(self, producer: Producer) -> list[str]:
        """The inputs that are no longer what the record says, in words."""
        now = self._compare(producer)
        return now.changes if now.record else [producer.record_file]

    def why_outdated(self, producer: Producer) -> str:
        """Why a build would not use the record, if that is known. Nothing is fetched or written."""
        if not (now := self._compare(producer)).record:
            return "it has no record"
        for name in now.record.names("sources") & self.pins.keys():
            self.fetcher.in_place(self.pins[name])  # fails if the file has been edited
        stands = producer.slow or now.absent or producer.missing_program(self.project)
        return _changed(now.changes if stands else now.changes or now.machine_changes())

    def is_current(self, producer: Producer) -> bool:
        """Whether the record may be used as it is. A kept one that matches is brought back."""
        with self._lock:
            if producer.task not in self._reasons:
                self._reasons[producer.task] = self._find_reason(producer)
        return not self._reasons[producer.task]

    def reason(self, task: str) -> str:
        """Why `is_current` refused a task's record, in a few words; else nothing."""
        return self._reasons.get(task, "")

    def _compare(self, producer: Producer, confirmed: Confirmed | None = None) -> Comparison:
        return Comparison(self.project, producer, self.load(producer), confirmed)

    def _find_reason(self, producer: Producer) -> str:
        project, now = self.project, self._compare(producer, self._confirmed)
        if (now.changes or not now.record) and (kept := saving.kept_run(now)):
            if self.is_dry:
                return "a kept record matches, and would come back in place of a run"
            for moved in self.save(producer, *kept):
                _say(str(moved))
            now = self._compare(producer)
        if not now.record:
            return "its record was edited" if now.is_edited else "it has no record"
        if self.recompute or now.changes:
            return "--recompute" if self.recompute else _changed(now.changes)
        stands = producer.slow or self.frozen
        pins = [] if stands else [self.pins[name] for name in now.record.inputs.get("sources", ())]
        if not all(map(self._can_have, pins)) or now.absent or self._withheld_from(producer):
            self.lacks[producer.task] = "the data is not at hand"
        elif now.unset and (stands or now.needs_unset):
            self.lacks[producer.task] = _unset(now)
        if (present := at_hand(project, now.record)) != now.run.at_hand and not self.is_dry:
            replace(now.run, at_hand=present).save(project, producer)
        reason = _changed(now.machine_changes()) if now.ran_here else "not yet run here"
        if not reason or producer.task in self.lacks:
            return ""
        if stands:
            self.from_records.append(producer)
        elif lack := producer.missing_program(project):
            self.lacks[producer.task] = lack
        else:
            return reason
        return ""

    def _can_have(self, pin: Pin) -> bool:
        if self.is_dry:
            return self.fetcher.in_place(pin) or bool(pin.url)
        try:
            return self.fetcher.in_place(pin) or bool(self.fetcher.fetch(pin, insist=False))
        except Unavailable:
            return False

    def _withheld_from(self, producer: Producer) -> list[str]:
        """Its parameters of which this machine has only the part that documents read."""
        records = {name: self.load(self.catalogue.named[name]) for name in producer.parameters}
        return [name for name, record in records.items() if record and record.lacks_values]

    def refresh(self, producer: Producer) -> list[Diagnostic]:
        """Run the producer and store what it gives. Returns its warnings, and raises its errors.

        It runs once, although a step may be asked for by a job and then by doit.
        """
        with self._running[task := producer.task]:
            if task not in self._results:
                try:
                    self._results[task] = self._refresh(producer)
                except Failure as error:
                    self._results[task] = error
                self.cluster.forget(task)
        if isinstance(result := self._results[task], Failure):
            raise result
        return result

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
        from factpress.results import refreshing

        self._require_runnable(producer)
        now = self._compare(producer)
        run, save = partial(self._run, producer), partial(self.save, producer)
        try:
            warnings = refreshing.refresh(now, run, save)
        except refreshing.RunFailed:
            if now.changed or self.recompute or not (now.record and now.unset):
                raise
            # It needs a variable that is unset, such as a token. All else is as recorded.
            failed_without = [now.record.checksum, *now.unset]
            replace(now.run, failed_without=failed_without).save(self.project, producer)
            self.lacks[producer.task] = _unset(now)
            return []
        finally:
            self._confirmed = Confirmed()
        if producer.task in self.cluster.tickets and (changes := self.changes(producer)):
            raise Failure(*warnings, _outdated_meanwhile(producer, changes))
        return warnings

    def send(self, producers: Iterable[Producer]) -> None:
        """With `to_slurm`, make one job array of those slow ones that can run and have no job."""
        with self._lock:
            jobs = []
            for one in (one for one in producers if one.slow and self.to_slurm):
                if one.task not in self.cluster.tickets and one.task not in self._results:
                    with suppress(Failure):  # `refresh` reports it
                        self._require_runnable(one)
                        jobs += [] if one.missing_program(self.project) else [self._job(one)]
            if jobs:
                for pin in self.pins.values():  # a node may not reach the internet
                    self._can_have(pin)
                self.cluster.send(jobs)

    def _job(self, producer: Producer) -> Job:
        arguments = {}
        for earlier in (self.catalogue.named[name] for name in producer.parameters):
            if not (record := self.load(earlier)):
                raise failure(earlier.record_file, None, "it is missing or has been edited")
            arguments[earlier.name] = record.values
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

    def _await_steps(self, producer: Producer, name: str) -> None:
        """End a job that has come to a path at or under which an outdated step writes."""
        outputs, own = step_outputs(self.project), (producer.kind, producer.defined_as)
        with self._lock:
            for step in (self.catalogue.named[outputs.steps[file]] for file in outputs.under(name)):
                needed = self.catalogue.in_order(step, also=self._awaited)
                if any((each.kind, each.defined_as) == own for each in needed):
                    continue  # it cannot wait for itself, nor for its sweep, whose folder it shares
                self._awaited.setdefault(producer.task, []).append(step)
                for each in needed:
                    has_passed = isinstance(self._results.get(each.task), list)
                    if not (has_passed or self.is_current(each)):
                        raise _StepFirst(each)

    def refuse_overtaken(self) -> None:
        """Once the tasks have run, rerun any that read a file before another one wrote it."""
        with self._checking:
            if self._is_checked or not (ran := set(self._results)):
                return
            judged = [one for one in self.catalogue.producers if one.task in self._reasons]
            in_order = self.catalogue.in_order(*judged, also=self._awaited)
            readers = [producer for producer in in_order if ran != {producer.task}]
            has_rerun = False
            for producer in readers:
                if changes := self.changes(producer):
                    if producer.slow:
                        raise Failure(_outdated_meanwhile(producer, changes))
                    _say(f".  {producer.task}  (again: {_changed(changes)} in this build)")
                    self._refresh(producer)
                    has_rerun = True
            for producer in readers if has_rerun else ():
                _refuse_changes(self._compare(producer))
            self._is_checked = True


def _outdated_meanwhile(producer: Producer, changes: list[str]) -> Diagnostic:
    """Slow work does not start a second time unasked."""
    message = f"{_changed(changes)} after '{producer.defined_as}' read it"
    hint = "build again to rerun it; if only its code changed, harmlessly, see `factpress accept`"
    return producer.mistake(message, hint)


def _refuse_changes(now: Comparison) -> None:
    """A file that changes while it is read, with nothing else running, is the producer's own."""
    files, reader = now.record.inputs.get("files", {}) if now.record else {}, now.producer
    if late := [name for name in now.changes if files.get(name) != CHANGED_WHILE_RUNNING]:
        message = f"{late[0]} changed during this build, after '{reader.name}' read it"
        hint = f"give '{reader.name}' a parameter with the name of the analysis that writes it"
        raise Failure(reader.mistake(message, hint))


def _changed(names: list[str]) -> str:
    return f"{listed(names)} changed" if names else ""


def _unset(now: Comparison) -> str:
    return f"the variable {listed(now.unset)} is not set"


def _say(line: str) -> None:
    with suppress(BrokenPipeError):
        sys.stderr.write(f"{line}\n")


def listed(names: list[str]) -> str:
    return first_few(names, 3)
