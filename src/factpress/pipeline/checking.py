"""The checks that need no TeX, on whole documents or on single files."""

from collections.abc import Sequence

from factpress.base.diagnostics import Diagnostic, in_order
from factpress.base.settings import Project
from factpress.checks.baseline.verdict import standing
from factpress.checks.source.document import check_sources, check_typed
from factpress.checks.source.typed import TypedNumber, quantities_in
from factpress.checks.source.typed.advice import Adviser
from factpress.pipeline.built import render_document
from factpress.pipeline.documents import workspace_of
from factpress.render.rendering import Rendering
from factpress.render.standalone import read_standalone
from factpress.results.facts import Facts


class Checker:
    """Looks at the given files and what they include; by default, at every document.

    A file that is part of a document is judged as a build would judge it.
    """

    def __init__(self, project: Project, facts: Facts, files: Sequence[str] = ()) -> None:
        self.project, self.facts = project, facts
        self.all_documents = [
            render_document(workspace_of(project, document), facts, follow_imports=True)
            for document in project.documents.values()
        ]
        # The documents that have any of the files, and those whose main file is among them.
        self.documents = [one for one in self.all_documents if not files or _files(one) & {*files}]
        self.whole = [one for one in self.documents if not files or one.document.main in files]
        mains = {one.document.main for one in self.whole}
        parts = [read_standalone(project, file) for file in files if file not in mains]
        included = {file for one in self.documents for file in _files(one)}
        self.strays = [part for part in parts if part.document.main not in included]
        self.files = {file for part in parts for file in part.sources}
        for rendering in self.whole + self.strays:
            self.files |= {*rendering.sources, *rendering.local_styles()}

    def diagnostics(self) -> list[Diagnostic]:
        whole, found = [rendering.document for rendering in self.whole], list[Diagnostic]()
        for rendering in self.documents:
            every = standing(rendering, check_sources(rendering, self.facts))
            found += (one for one in every if rendering.document in whole or one.file in self.files)
        for stray in self.strays:
            found += standing(stray, stray.diagnostics + check_typed(stray, self.facts))
        return in_order(found)

    def quantities(self) -> list[TypedNumber]:
        """The typed numbers in its files, baseline or not."""
        found = (t for r in self.documents + self.strays for t in quantities_in(r))
        by_place = {(typed.file, typed.start): typed for typed in found if typed.file in self.files}
        return [by_place[place] for place in sorted(by_place)]

    def advisers(self) -> list[Adviser]:
        return [Adviser(rendering, self.facts) for rendering in self.documents + self.strays]


def _files(rendering: Rendering) -> set[str]:
    return {rendering.document.main, *rendering.sources}
