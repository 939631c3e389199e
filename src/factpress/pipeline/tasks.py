"""The task graph: one doit task for each analysis, figure and document.

doit orders the tasks and runs them side by side. Whether one is up to date is decided here, by
content, and never by doit's own state.
"""

import shutil
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from operator import methodcaller
from typing import Any

from doit.action import BaseAction
from doit.exceptions import TaskFailed

from factpress.base import owned
from factpress.base.cache import Memo, signatures
from factpress.base.diagnostics import Diagnostic, Failure, failure, has_errors
from factpress.base.files import write_atomically
from factpress.base.ignoring import IGNORE_FILE, add_usual_rules
from factpress.base.lock import build_lock
from factpress.base.settings import Document, Project
from factpress.data.fetch import Fetcher
from factpress.data.pins import PINS_FILE, RAW_FOLDER
from factpress.pipeline import documents
from factpress.pipeline.capacity import tasks_at_once
from factpress.pipeline.flags import current_flags
from factpress.pipeline.ledger import keep_ledger
from factpress.pipeline.listener import Listener
from factpress.pipeline.progress import Progress
from factpress.pipeline.withholding import read_ahead, settle
from factpress.results.cluster import Cluster, require_slurm
from factpress.results.discover import Catalogue, discover
from factpress.results.facts import load_facts
from factpress.results.freshness import Run
from factpress.results.producer import Producer
from factpress.results.store import Store


class Build:
    """One run over a project. It takes the lock when its first task is looked at.

    With `recompute` every record is made again, and with `frozen` none is.
    With `is_copy`, as for a release, it downloads nothing and leaves the baseline alone.
    """

    def __init__(
        self,
        project: Project,
        listener: Listener | None = None,
        recompute: bool = False,
        *,
        frozen: bool = False,
        is_copy: bool = False,
    ) -> None:
        self.project, self.is_copy = project, is_copy
        flags = current_flags()
        self.recompute, self.frozen = recompute or flags.recompute, frozen or flags.frozen
        self.to_slurm = flags.cluster and not (is_copy or self.frozen)
        if self.to_slurm:
            require_slurm()
        self.listener = listener or Listener()
        self.catalogue = discover(project)
        self.diagnostics: list[Diagnostic] = []
        self.wanted: Collection[str] = ()  # the tasks asked for, each after all that it needs
        self.ran: list[str] = []
        self.failed: list[str] = []
        self.lacks: dict[str, str] = {}  # why each task whose record stood in cannot run
        self.from_records: list[str] = []  # slow or frozen tasks that no run here has confirmed
        self.reasons: dict[str, str] = {}  # why each task that runs is not up to date
        self.unsettled = {p.task for p in self.catalogue.producers}  # not known to be current
        self.published: list[Document] = []  # those that it has built, or found current
        self._reported: set[Diagnostic] = set()
        self._announced: set[str] = set()
        self._of_runs: dict[Diagnostic, Diagnostic] = {}
        self._progress: dict[str, Progress] = {}  # by the name of the sweep
        self._counting = threading.RLock()
        self._lock = ExitStack()
        self._store: Store | None = None

    def open_store(self) -> Store:
        """The first call takes the lock, and moves aside the records of functions that are gone."""
        if not self._store:
            self._lock.enter_context(build_lock(self.project, self.listener.waiting))
            _ignore_data(self.project, may_edit=not (self.is_copy or self.frozen))
            fetcher = Fetcher(self.project, self.listener.downloading, offline=self.is_copy)
            self._store = Store(
                self.project,
                self.catalogue,
                fetcher,
                self.recompute,
                self.frozen,
                to_slurm=self.to_slurm,
            )
            self.report(self._store.remove_orphans())
        return self._store

    def close(self) -> None:
        """Write what describes this build, then give up the lock."""
        with self._lock:
            store, self._store = self._store, None
            if store:
                self.lacks = dict(store.lacks)
                self.from_records = [producer.task for producer in store.from_records]
                self.conclude(store)

    def conclude(self, store: Store) -> None:
        """The last work under the lock, after failed tasks too."""
        if not (self.is_copy or self.frozen):
            self.report(settle(store, self.unsettled))
        self.report(keep_ledger(self.project, self.catalogue))

    def config(self) -> dict[str, Any]:
        defaults = [document.name for document in documents.default_documents(self.project)]
        return {
            "default_tasks": ["analysis", "figure", *defaults],
            "backend": "sqlite3",
            "dep_file": ":memory:",
            "continue": True,  # one run reports every mistake that it can see
            "num_process": tasks_at_once() + len(self._on_slurm),
            "par_type": "thread",  # the work is in child processes; the threads only wait
        }

    def tasks(self) -> Iterator[dict[str, Any]]:
        steps = [step.task for step in self.catalogue.of_kind("step").values()]
        doc = "Bring every result up to date"
        yield {"basename": "analysis", "name": None, "doc": doc, "task_dep": list(steps)}
        if steps and "step" not in self.project.documents:
            doc = "Bring every step up to date"
            yield {"basename": "step", "doc": doc, "actions": None, "task_dep": steps}
        yield {"basename": "figure", "name": None, "doc": "Bring every figure up to date"}
        for name, runs in self._on_slurm.items():
            earlier = [task for run in runs for task in self._needs(run)]
            yield {
                "basename": f"slurm:{name}",
                "doc": f"Send {name} to Slurm as one job array, and wait for it",
                "task_dep": list(dict.fromkeys([*earlier, *self._quick_steps])),
                "uptodate": [partial(self._guarded, self._is_nothing_due, name)],
                "actions": [_Action(self, partial(self._run_on_slurm, name))],
            }
        for producer in self.catalogue.producers:
            is_sent = producer.slow and producer.defined_as in self._on_slurm
            verb = "Draw" if producer.kind == "figure" else "Compute"
            # A step is no subtask of its group, whose name a document may have.
            names = {"basename": producer.kind, "name": producer.name}
            yield {
                **({"basename": producer.task} if producer.kind == "step" else names),
                "doc": producer.about or f"{verb} {producer.name}, from {producer.file}",
                "task_dep": [f"slurm:{producer.defined_as}"] if is_sent else self._needs(producer),
                "uptodate": [partial(self._guarded, self._record_is_current, producer)],
                "actions": [_Action(self, partial(self._refresh, producer))],
            }
        for document in self.project.documents.values():
            output = self.project.relative(self.project.output(document))
            yield {
                "basename": document.name,
                "doc": f"Build and check {output}, from {document.main}",
                "task_dep": ["analysis", "figure"],
                "uptodate": [partial(self._guarded, self._document_is_current, document)],
                "actions": [_Action(self, partial(self._publish, document))],
                "clean": [partial(self._clean, document)],
            }

    def last_look(self, *, at_inputs: bool) -> list[Diagnostic]:
        """After a run that passed, the errors of anything that a later task has outdated.

        `at_inputs` compares every input again, for when an author's own task may have written one.
        """
        if not self._store or self.failed:
            return []
        try:
            self._store.refuse_overtaken()
        except Failure as failed:
            return list(failed.diagnostics)
        changes = self._changes(self._store) if at_inputs and self.published else ()
        hint = "run the task that writes it first, then build again"
        return [
            Diagnostic(None, None, f"{name} changed during this build, after {task} read it", hint)
            for task, name in changes
        ]

    def _changes(self, store: Store) -> Iterator[tuple[str, str]]:
        for producer in self.catalogue.producers:
            yield from ((producer.task, name) for name in store.changes(producer))
        for document in self.published:
            memo = documents.current_warnings(self.project, document, self.catalogue)
            yield from ((document.name, name) for name in memo.changed_files())

    def report(self, diagnostics: list[Diagnostic]) -> None:
        fresh = [found for found in diagnostics if found not in self._reported]
        self._reported.update(fresh)
        self.diagnostics += fresh
        self.listener.found(fresh)

    def announce(self, task: str) -> None:
        """Once for each task, since one that goes to Slurm begins before doit comes to it."""
        if task not in self._announced:
            self._announced.add(task)
            self.ran.append(task)
            self.listener.started(task, self.reasons.get(task, ""))

    def blocked(self, task: str) -> None:
        """A task will not run, because another failed. A document's text can still be checked."""
        if document := self.project.documents.get(task):
            with suppress(Failure):  # what stopped the other task may stop this too
                self.report(documents.mistakes_in_text(self.project, document, self.catalogue))

    def _guarded(self, is_current: Callable[[Any], bool], subject: Any) -> bool:
        try:
            return is_current(subject)
        except Failure:
            return False  # the action meets the same mistake, and reports it

    def _needs(self, producer: Producer) -> list[str]:
        return [each.task for each in self.catalogue.earlier(producer)]

    def _require(self, subject: str, tasks: Iterable[str]) -> None:
        """doit can be told to skip a task's dependencies, which would print old results."""
        if skipped := ", ".join(sorted(self.unsettled.intersection(tasks))):
            message = f"{subject} cannot be built without {skipped}"
            raise failure(None, None, message, "build without doit's `single` option")

    def _record_is_current(self, producer: Producer) -> bool:
        self._require(producer.task, self._needs(producer))
        store = self.open_store()
        if current := store.is_current(producer):
            self.unsettled.discard(producer.task)
        self.reasons[producer.task] = store.reason(producer.task)
        return current

    def _refresh(self, producer: Producer) -> list[Diagnostic]:
        self._require(producer.task, self._needs(producer))
        self._count(producer, lambda progress: progress.start([producer.task]))
        seconds = None
        try:
            warnings = self.open_store().refresh(producer)
            seconds = Run.load(self.project, producer).seconds
        except Failure as failed:
            raise Failure(*(self._in_run(producer, one) for one in failed.diagnostics)) from None
        finally:
            self._count(producer, lambda progress: progress.end(producer.task, seconds))
        self.unsettled.discard(producer.task)
        return warnings

    def _in_run(self, producer: Producer, found: Diagnostic) -> Diagnostic:
        """A mistake that many runs of a sweep meet is given once, with the first of them."""
        if not producer.sweep or producer.name in found.message:
            return found
        named = replace(found, message=f"{found.message}\nin the run {producer.task}")
        return self._of_runs.setdefault(found, named)

    @cached_property
    def _families(self) -> dict[str, list[Producer]]:
        """By name, the runs of each sweep, and each other slow producer alone."""
        families: dict[str, list[Producer]] = {}
        for producer in (one for one in self.catalogue.producers if one.sweep or one.slow):
            families.setdefault(producer.defined_as, []).append(producer)
        return families

    @cached_property
    def _on_slurm(self) -> dict[str, list[Producer]]:
        """Those that go there, or have a job from an earlier build."""
        sent = {} if self.frozen else Cluster(self.project).tickets
        return {
            name: runs
            for name, runs in self._families.items()
            if runs[0].slow and (self.to_slurm or any(run.task in sent for run in runs))
        }

    @cached_property
    def _quick_steps(self) -> list[str]:
        """A job on a node cannot wait for a step whose output it comes to, so these go first."""
        steps = (one for one in self.catalogue.of_kind("step").values() if not one.slow)
        return [s.task for s in steps if not any(one.slow for one in self.catalogue.in_order(s))]

    def _due(self, name: str) -> list[Producer]:
        """Those of a family that this build has to run, as far as that can be said yet."""
        store, runs = self.open_store(), self._families[name]
        ready = (
            r for r in runs if r.task in self.wanted and self.unsettled.isdisjoint(self._needs(r))
        )
        return [run for run in ready if not store.is_current(run)]

    def _is_nothing_due(self, name: str) -> bool:
        self.reasons[f"slurm:{name}"] = (
            "the jobs go on if you leave, and the next build takes them up"
        )
        return not self._due(name)

    def _run_on_slurm(self, name: str) -> list[Diagnostic]:
        """Save each record as its job ends. The runs' own tasks then pass or fail at once."""
        store, due = self.open_store(), {run.task: run for run in self._due(name)}
        store.send(due.values())
        for task in filter(store.cluster.tickets.__contains__, due):
            self.reasons[task] = f"on Slurm; {store.reason(task)}"
            self.announce(task)
        for running, ended in store.cluster.follow(due):
            self._count(self._families[name][0], methodcaller("start", running))
            for task in ended:
                try:
                    self.report(self._refresh(due[task]))
                except Failure as failed:
                    self.report(list(failed.diagnostics))
        return []

    def _count(self, run: Producer, change: Callable[[Progress], None]) -> None:
        if name := run.sweep:
            with self._counting:
                if name not in self._progress:
                    last = (Run.load(self.project, each).seconds for each in self._families[name])
                    due, usual = {each.task for each in self._due(name)}, max(last)
                    self._progress[name] = Progress(f"{run.kind}:{name}", due, usual)
                if (progress := self._progress[name]).waiting or progress.running:
                    change(progress)
                    self.listener.progressed(progress)

    def _settled_catalogue(self) -> Catalogue:
        self._require("a document", self.unsettled)
        self.open_store().refuse_overtaken()
        return self.catalogue

    def _document_is_current(self, document: Document) -> bool:
        catalogue = self._settled_catalogue()
        self.published.append(document)
        warnings = documents.current_warnings(self.project, document, catalogue).load()
        self.report(warnings or [])
        if warnings is None:
            self.reasons[document.name] = documents.reason(self.project, document, catalogue)
        return warnings is not None

    def _publish(self, document: Document) -> list[Diagnostic]:
        project, catalogue = self.project, self._settled_catalogue()
        if self.is_copy or self.frozen:
            return documents.publish(project, document, catalogue, frozen=self.frozen)
        if document.shell_escape:
            from factpress.pipeline.adopting import finish_adoption

            self.report(finish_adoption(project, document, load_facts(project, catalogue)))
        others = [one for name, one in project.documents.items() if name not in self.wanted]
        meanwhile = cache(partial(read_ahead, project, catalogue, others))
        return documents.publish(project, document, catalogue, meanwhile=meanwhile)

    def _clean(self, document: Document) -> None:
        with build_lock(self.project, self.listener.waiting):
            owned.remove(self.project, self.project.build / documents.LEDGER_FILE)
            pictures = documents.published_pictures(self.project, document)
            for path in [] if document.in_place else [self.project.output(document), *pictures]:
                owned.remove(self.project, path)
            shutil.rmtree(documents.workspace_of(self.project, document).home, ignore_errors=True)


def _ignore_data(project: Project, *, may_edit: bool) -> None:
    """Have git ignore build/ and data/raw/, also in a project that `init` did not make."""
    if not (project.build / IGNORE_FILE).exists():  # whole private results lie there too
        write_atomically(project.build / IGNORE_FILE, "*\n")
    has_raw = any((project.root / name).exists() for name in (RAW_FOLDER, PINS_FILE))
    folders = [RAW_FOLDER] if has_raw else []
    memo: Memo[bool] = Memo(project, "ignored", folders)
    if may_edit and not memo.load():
        add_usual_rules(project.root, folders)
        memo.save(True, signatures(project, [IGNORE_FILE]))


class _Action(BaseAction):  # type: ignore[misc]
    """doit's own Python action swaps sys.stdout, which threads cannot share."""

    def __init__(self, build: Build, work: Callable[[], list[Diagnostic]]) -> None:
        self.build, self.work = build, work
        self.out = self.err = self.result = None
        self.values: dict[str, Any] = {}

    def execute(self, out: Any = None, err: Any = None) -> Any:
        try:
            with self.build.listener.working(self.task.name):
                diagnostics = self.work()
        except Failure as failed:
            diagnostics = list(failed.diagnostics)
        except OSError as error:
            file = error.filename and self.build.project.relative(error.filename)
            diagnostics = [Diagnostic(file, None, error.strerror or str(error))]
        self.build.report(diagnostics)
        return TaskFailed("", report=False) if has_errors(diagnostics) else None
