"""A project's results as they are on disk. Nothing is run, fetched or written to learn of them."""

from collections.abc import Iterable

from factpress.base.diagnostics import Failure
from factpress.base.settings import Project
from factpress.data.fetch import Fetcher
from factpress.pipeline.ledger import gather
from factpress.pipeline.uses import uses_of
from factpress.render.rendering import Rendering
from factpress.results.discover import discover
from factpress.results.facts import load_facts
from factpress.results.producer import Producer
from factpress.results.store import Store
from factpress.trace.explain import Explainer


class Evidence:
    """A mistake in the project's settings or scripts raises `Failure`."""

    def __init__(self, project: Project) -> None:
        self.project, self.catalogue = project, discover(project)
        self.facts = load_facts(project, self.catalogue)
        self._store = Store(project, self.catalogue, Fetcher(project))
        self._doubts: dict[str, str] = {}  # by task

    def explainer(self, renderings: Iterable[Rendering]) -> Explainer:
        """Of texts that TeX need not have seen. Its `uses` are theirs, in the same order."""
        ledger = gather(self.project, self.catalogue, self.facts, documents=())
        for rendering in renderings:
            ledger.uses.extend(uses_of(rendering, self.facts))
            ledger.earlier.update(rendering.earlier)
        return Explainer(ledger, self.facts)

    def doubts(self, analyses: Iterable[str] | None = None) -> list[str]:
        """Why records are out of date: those of some analyses and all before them, or else all."""
        producers = self.catalogue.producers
        if analyses is not None:
            producers = self.catalogue.in_order(*(self.catalogue.named[name] for name in analyses))
        self._doubts |= {p.task: self._doubt(p) for p in producers if p.task not in self._doubts}
        return list(dict.fromkeys(filter(None, (self._doubts[one.task] for one in producers))))

    def _doubt(self, producer: Producer) -> str:
        name = producer.defined_as
        try:
            if not self._store.load(producer):
                return f"'{name}' has {'runs with ' if producer.sweep else ''}no results yet"
            reason = self._store.why_outdated(producer)
        except Failure as failed:  # such as an edited file that is pinned
            return failed.diagnostics[0].message.partition("\n")[0].rstrip(":")
        return reason and f"{reason} since '{name}' ran"
