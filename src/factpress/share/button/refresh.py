"""Keep the compile button's files in step with each build."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from factpress.base import owned as manifest
from factpress.base.cache import Memo, ReadSet, signatures
from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.git import Repository
from factpress.base.settings import Document, Project
from factpress.pipeline.documents import current_build, facts_stamp, last_build, workspace_of
from factpress.pipeline.tasks import Build
from factpress.results.facts import load_facts
from factpress.results.store import Store
from factpress.share.button import BODY, IGNORE, Generated, guards, is_plain, owned


class ButtonBuild(Build):
    """A build in the author's own folder. It also refreshes the generated files that are there."""

    def conclude(self, store: Store) -> None:
        super().conclude(store)
        project = self.project
        plain = filter(is_plain, project.documents.values())
        if not (documents := [one for one in plain if owned(project.folder(one))]):
            return
        unsettled = (p for p in self.catalogue.producers if p.task in self.unsettled)
        outdated = sorted(p.task for p in unsettled if p.task in self.failed or store.changes(p))
        stamp = [facts_stamp(project, self.catalogue), self.catalogue, documents, outdated]
        memo: Memo[bool] = Memo(project, "button", stamp)
        if not memo.load():
            with suppress(Failure):  # a mistake that the build has named already
                memo.save(True, self._write(documents, outdated))

    def _write(self, documents: list[Document], outdated: list[str]) -> ReadSet:
        """Write the files, and return the read-set by which they stay current."""
        from factpress.checks.baseline.verdict import standing
        from factpress.checks.source.document import check_sources
        from factpress.pipeline.built import render_document
        from factpress.pipeline.door import Door
        from factpress.share.button.contents import generate, offer
        from factpress.share.button.leaving import narrowed

        project, catalogue, offers = self.project, self.catalogue, []
        stale = [Diagnostic(None, None, f"{task} is out of date") for task in outdated]
        guarded, read = guards.of_results(project, catalogue)
        for document in documents:
            built = current_build(project, document, catalogue)
            if built and built.compiled:
                rendering, found = built.rendering, built.findings
                door = Door(project, catalogue, [built])
            else:
                facts = load_facts(project, catalogue)
                rendering = render_document(workspace_of(project, document), facts)
                found = standing(rendering, check_sources(rendering, facts))
                door = Door(project, catalogue, rendered=[rendering])
            whole = offer(project, catalogue, rendering, [*stale, *found])
            folder = project.folder(document)
            offers.append(whole if _is_ignored(folder) else narrowed(whole, door))
            templates = (project.root / file for file in rendering.sources if file.endswith(".j2"))
            guarded |= {path: guards.guard(path) for path in templates}
            used = [last_build(project, document).path, folder / IGNORE, *whole.figures]
            drawn = f"{project.relative(project.figures(document))}/"
            read |= rendering.read_set
            read |= signatures(project, [*map(project.relative, used), drawn])
        for folder, generated in generate(project, offers).items():
            generated.files.update(guards.files(folder, guarded))
            self.report(list(_replace(project, folder, generated)))
            written = (project.relative(folder / name) for name in generated.with_package())
            read |= signatures(project, written)
        return read


def _is_ignored(folder: Path) -> bool:
    """Whether git leaves the generated files alone, so that they may hold private results."""
    return (folder / IGNORE).exists() and not Repository(folder).ask("ls-files", BODY)


def _replace(project: Project, folder: Path, generated: Generated) -> Iterator[Diagnostic]:
    """Write one folder's files. Yields a warning for each of the author's that had to make way."""
    before, wanted = owned(folder), generated.with_package()
    for name in before:
        manifest.adopt(project, folder / name)
        if name not in wanted and (folder / name).exists():
            manifest.remove(project, folder / name)
            if (folder / name).exists():  # it would stand in for a figure that is gone
                yield manifest.keep_aside(project, folder / name, "it is no longer generated")
    for name, content in wanted.items():
        yield from manifest.write(project, folder / name, content)
