"""A project's results as they are on disk. Nothing is run or fetched to learn of them."""

from collections.abc import Iterable
from typing import Any

from factpress.base.diagnostics import Failure
from factpress.base.settings import Document, Project
from factpress.data.fetch import Fetcher
from factpress.pipeline.built import render_document
from factpress.pipeline.documents import LastBuild, last_build, workspace_of
from factpress.render.rendering import Rendering
from factpress.results.discover import discover
from factpress.results.facts import Facts, load_facts
from factpress.results.producer import Producer
from factpress.results.store import Store


class Evidence:
    """A mistake in the project's settings or scripts raises `Failure`."""

    def __init__(self, project: Project) -> None:
        self.project, self.catalogue = project, discover(project)
        self.facts = load_facts(project, self.catalogue)
        self._store = Store(project, self.catalogue, Fetcher(project))
        self._doubts: dict[str, str] = {}  # by task

    def render(self, document: Document, facts: Facts | None = None, **options: Any) -> Rendering:
        """Today's text, by default with today's results. `options` are `render_document`'s."""
        home = workspace_of(self.project, document)
        return render_document(home, self.facts if facts is None else facts, **options)

    def last_builds(self) -> dict[str, LastBuild]:
        """By name, of the documents that have been built."""
        documents = self.project.documents.items()
        builds = {name: last_build(self.project, document).load() for name, document in documents}
        return {name: last for name, last in builds.items() if last}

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
