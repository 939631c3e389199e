"""Collect, validate and repin: for all the collectors asked for, or for none."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

from filelock import FileLock, Timeout

from factpress.base.diagnostics import Diagnostic, Failure, failure, hint_among
from factpress.base.lock import build_lock
from factpress.base.settings import Project
from factpress.data import service
from factpress.data.fetch import Fetcher, Unavailable
from factpress.data.pins import load_pins
from factpress.pipeline.update.pinning import pin
from factpress.pipeline.update.snapshots import Collected, doubts, serialise, source_name
from factpress.results.discover import discover
from factpress.results.producer import Job, Outcome
from factpress.results.python.functions import PythonFunction
from factpress.results.python.run import explain, load_function
from factpress.results.supervisor import run_job

PAGE_LIFE = 7 * 24 * 60 * 60  # seconds; older answers would not be of the snapshot's date
UNCHANGED = "no data or pin was changed"

Tell = Callable[[str], None]


class Pages:
    """The answers that one collector has had since its last finished update."""

    def __init__(self, project: Project, collector: PythonFunction) -> None:
        self.folder = project.state / "update" / "pages" / collector.name
        self._refused = self.folder / "refused"

    def count(self) -> int:
        return len(list(self.folder.glob("*.gz")))

    def mark_refused(self) -> None:
        """Keep these for a forced update only: any other should ask the service again."""
        if self.folder.is_dir():
            self._refused.touch()

    def drop_stale(self, *, force: bool) -> None:
        oldest = min((page.stat().st_mtime for page in self.folder.glob("*")), default=time.time())
        if time.time() - oldest > PAGE_LIFE or (self._refused.exists() and not force):
            self.drop()

    def drop(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class Collector(PythonFunction):
    def run(self, job: Job) -> Outcome:
        """The outcome's values are what was `Collected`. Nothing is observed."""
        if self.parameters:
            raise Failure(self.mistake(f"the collector '{self.name}' cannot take arguments"))
        project, pages = job.project, Pages(job.project, self)
        service.current = service.Collection(pages.folder, partial(job.ask, "progress"), job.say)
        sys.dont_write_bytecode = True
        try:
            snapshot = load_function(project, self, self.module)()
        except Unavailable as error:
            message = f"'{self.name}' needs a source that cannot be had: {error}"
            raise Failure(self.mistake(message)) from None
        except (Exception, SystemExit) as error:
            # If a strange answer tripped the collector up, keeping it would do so on every run.
            if service.current.last_page and not isinstance(error, Failure):
                service.current.last_page.unlink(missing_ok=True)
            modules = [str(path) for path in (project.root / project.analyses).rglob("*.py")]
            raise Failure(*explain(error, project, self, modules)) from None
        return Outcome({}, serialise(self, snapshot))


def refresh(
    project: Project,
    name: str | None,
    *,
    force: bool = False,
    progress: Tell = lambda _: None,
    notice: Tell = lambda _: None,
) -> list[str]:
    """The paths of the files newly pinned: none if the services gave what was pinned already."""
    catalogue = discover(project)
    if not (known := catalogue.collectors):
        hint = "mark a function that returns a Snapshot with @collector"
        raise failure(None, None, f"there is no collector under {project.analyses}/", hint)
    if name is not None and name not in known:
        hint = hint_among(name, known, "collectors")
        raise failure(None, None, f"there is no collector '{name}'", hint)
    collectors = [Collector(**vars(one)) for one in known.values() if name in (None, one.name)]
    load_pins(project.root)  # a mistake there should not wait for the end of a long collection
    project.state.mkdir(parents=True, exist_ok=True)
    try:  # builds go on during a collection, which can take an hour, but no second update does
        only_update = FileLock(project.state / "update.lock").acquire(timeout=0)
    except Timeout:
        raise failure(None, None, "another update is running in this project") from None
    with only_update:
        collected: list[Collected] = []
        for collector in collectors:
            pages = Pages(project, collector)
            pages.drop_stale(force=force)
            kept = pages.count()
            notice(f"Collecting {collector.name}" + (f" (answers kept: {kept:,})" if kept else ""))
            try:
                job, services = Job(project, collector), {"progress": progress, "say": notice}
                collected.append(run_job(job, catalogue.libraries, services).values)
                _check_names(collector, collected)
            except Failure as error:
                resume = "; the next update goes on from here" if pages.count() else ""
                outcome = Diagnostic(None, None, UNCHANGED + resume)
                raise Failure(*error.diagnostics, outcome) from None
            if not force and (found := "\n".join(_doubts(project, collected[-1], notice))):
                pages.mark_refused()
                accept = f"to accept this, run: factpress update {collector.name} --force"
                hint = f"{UNCHANGED}; {accept}"
                raise Failure(collector.mistake(f"the fresh data is suspect:\n{found}", hint))
        with build_lock(project):
            pinned = pin(project, collected)
        for collector in collectors:
            Pages(project, collector).drop()
    return pinned


def _check_names(collector: Collector, collected: list[Collected]) -> None:
    names = [source_name(file) for batch in collected for file in batch.files]
    if twice := [name for name in names if names.count(name) > 1]:
        raise Failure(collector.mistake(f"two collected files are both the source '{twice[0]}'"))


def _doubts(project: Project, batch: Collected, notice: Tell) -> Iterator[str]:
    pins, fetcher = load_pins(project.root), Fetcher(project)
    for file, data in batch.files.items():
        name, previous = source_name(file), None
        try:
            previous = fetcher.fetch(pins[name]) if name in pins else None
        except (Unavailable, Failure):
            notice(f"The pinned {name} cannot be had, so the fresh one is not compared with it.")
        yield from doubts(file, data, previous)
