"""What a build would do. Nothing runs, and no lock is taken."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from factpress.base.diagnostics import did_you_mean, failure
from factpress.data.fetch import Fetcher
from factpress.pipeline import documents
from factpress.pipeline.tasks import Build
from factpress.results.freshness import Run
from factpress.results.store import Store, listed

_GROUPS = ("analysis", "step", "figure")


class Planned(NamedTuple):
    task: str
    reason: str
    seconds: float = 0  # when it last ran here
    is_certain: bool = True  # else it depends on what earlier tasks give


def plan(build: Build, names: Sequence[str]) -> Iterator[Planned]:
    """The tasks that would run, in their order, for these names or else for the usual ones."""
    project, catalogue = build.project, build.catalogue
    names = names or build.config()["default_tasks"]
    known = [*_GROUPS, *project.documents, *(producer.task for producer in catalogue.producers)]
    for name in names:
        if not any(fnmatchcase(task, name) for task in known):
            message = f"'{name}' is not a document or a task"
            raise failure(None, None, message, did_you_mean(name, known))
    chosen = {task for task in known for name in names if fnmatchcase(task, name)}
    wanted = [document for name, document in project.documents.items() if name in chosen]
    chosen |= {"analysis", "figure"} if wanted else set()
    chosen |= {"step"} if "analysis" in chosen else set()
    fetcher = Fetcher(project, offline=True)
    store = Store(project, catalogue, fetcher, build.recompute, build.frozen, is_dry=True)
    due = set()
    for one in catalogue.in_order(*(p for p in catalogue.producers if chosen & {p.kind, p.task})):
        reason = "" if store.is_current(one) else store.reason(one.task)
        earlier = [each.name for each in catalogue.earlier(one) if each.task in due]
        if reason or earlier:
            due.add(one.task)
            sent = "; its job has been sent to Slurm" if one.task in store.cluster.tickets else ""
            why = f"{reason}{sent}" if reason else f"if the results of {listed(earlier)} change"
            yield Planned(one.task, why, Run.load(project, one).seconds, bool(reason))
    for document in wanted:
        if documents.current_warnings(project, document, catalogue).load() is None:
            yield Planned(document.name, documents.reason(project, document, catalogue))
        elif due:
            yield Planned(document.name, "if results change", is_certain=False)
