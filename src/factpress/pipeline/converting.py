"""`check --fix`: gather the offers, prove that the accepted ones print the same, and make them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from factpress.base.diagnostics import Diagnostic, Failure, failure, in_order, locate
from factpress.base.edits import edited, rewrite
from factpress.base.files import read_text
from factpress.base.tree import Disk, Edited
from factpress.checks.baseline import BASELINE_FILE, Baseline
from factpress.checks.baseline.matching import beyond, of_numbers
from factpress.checks.source.typed.advice import Offer
from factpress.pipeline.adopting import renew_numbers, survey_build
from factpress.pipeline.built import BuiltDocument, render_document
from factpress.pipeline.checking import Checker
from factpress.pipeline.documents import workspace_of
from factpress.pipeline.listener import Listener
from factpress.pipeline.runner import refresh_results
from factpress.render.rendering import Rendering
from factpress.syntax.latex.source import BLANK
from factpress.tex.twins import Change, compile_variant

_PACKAGE = "\\usepackage{factpress}"
_AFTER_CLASS = re.compile(rf"(?:\s*\[[^][]*\])?(?:[ \t{BLANK}]*(?=\n))?")  # a date, a comment
_UNCHANGED = "so nothing has been replaced"


class Conversion:
    """The mends for a checker's files, baseline or not. Only `apply` changes a file."""

    def __init__(self, checker: Checker) -> None:
        self.checker, self.root, self.advisers = checker, checker.project.root, checker.advisers()
        self.texts = {f: text for x in self.advisers for f, text in x.rendering.sources.items()}

    def offers(self) -> list[Offer]:
        """A file that two documents share is judged as part of the first."""
        mistakes = in_order(found for x in self.advisers for found in x.rendering.diagnostics)
        offers = [Offer([x], [], [], True) for x in mistakes if x.replacement is not None]
        advisers = {file: x for x in reversed(self.advisers) for file in x.rendering.sources}
        offers += (x for file in self.texts for x in advisers[file].offers(file))
        return [offer for offer in offers if offer.edits[0].file in self.checker.files]

    def packages(self, accepted: Sequence[Offer]) -> list[Diagnostic]:
        """The edit that loads our package, in each document that gains its first \\val."""
        files = {offer.edits[0].file for offer in accepted}
        gaining = (r for r in self.checker.documents if not files.isdisjoint(r.sources))
        return in_order(filter(None, map(_missing_package, gaining)))

    def left(self, accepted: Sequence[Offer]) -> list[Diagnostic]:
        """Every other typed number, with its candidates."""
        done, found = _places(accepted), list[Diagnostic]()
        for adviser in self.advisers:
            rest = (x for x in adviser.numbers if x.role == "quantity" and x not in adviser.stale)
            found += adviser.findings(x for x in rest if (x.file, x.start) not in done)
        return in_order(one for one in found if one.file in self.checker.files)

    def apply(self, accepted: Sequence[Offer], listener: Listener) -> None:
        """Edit the files, or none if a document's text would change or a file has changed."""
        packages = self.packages(accepted)
        if converting := [edit for offer in accepted if offer.numbers for edit in offer.edits]:
            self._prove(_by_file([*packages, *converting]), listener)
        edits = _by_file([*packages, *(edit for offer in accepted for edit in offer.edits)])
        for file in edits:
            if read_text(self.root / file) != self.texts[file]:
                message = f"it was saved after it was read, {_UNCHANGED}"
                raise failure(file, None, message, "run `factpress check --fix` again")
        path = self.root / BASELINE_FILE
        baseline = Baseline.parse(read_text(path)) if accepted and path.is_file() else None
        for file, findings in edits.items():
            rewrite((self.root / file).resolve(), findings)
        if baseline:  # what has been converted may not be typed again
            numbers, done = self.checker.quantities(), _places(accepted)
            new = beyond(baseline, of_numbers(numbers))
            kept = (x for x in numbers if x not in new and (x.file, x.start) not in done)
            renew_numbers(baseline, self.checker.files, kept)
            baseline.save(self.root)

    def _prove(self, edits: dict[str, list[Diagnostic]], listener: Listener) -> None:
        """Compile each document as it is and as it would be, and compare the two PDFs' text."""
        project, facts = self.checker.project, self.checker.facts
        texts = {file: edited(self.root / file, found) for file, found in edits.items()}
        tree = Edited(Disk(self.root), texts)
        refresh_results(project, listener, ["figure"])
        for old in (r for r in self.checker.all_documents if texts.keys() & r.sources.keys()):
            main, workspace = old.document.main, workspace_of(project, old.document)
            before = survey_build(project, old.document, facts, listener)
            new = render_document(workspace, facts, tree=tree)
            known = {found.message for found in before.rendering.diagnostics}
            if errors := [x for x in new.diagnostics if not (x.warning or x.message in known)]:
                message = f"with values it would have these mistakes, {_UNCHANGED}"
                raise Failure(Diagnostic(main, None, message), *errors)
            if old.document.is_markdown:  # it has no TeX to read a value in another way
                continue
            if not before.compiled:
                message = f"it makes no PDF to compare with, {_UNCHANGED}"
                raise failure(main, None, message, "run `factpress`, and mend what it reports")
            if difference := _difference(before, new):
                message = f"with values its text would change, {_UNCHANGED}:\n{difference}"
                raise failure(main, None, message, "convert that number by hand, and repeat")


def _difference(before: BuiltDocument, after: Rendering) -> str:
    from factpress.pdf.comparing import text_difference

    try:
        twin = compile_variant(before.typeset._replace(rendering=after), Change("converted"))
    except Failure as failed:
        return str(failed.diagnostics[0])
    return text_difference(before.pdf, twin.compiled.pdf)


def _places(offers: Iterable[Offer]) -> set[tuple[str, int]]:
    return {(typed.file, typed.start) for offer in offers for typed in offer.numbers}


def _by_file(edits: Iterable[Diagnostic]) -> dict[str, list[Diagnostic]]:
    found = defaultdict(list)
    for edit in edits:
        found[str(edit.file)].append(edit)
    return found


def _missing_package(rendering: Rendering) -> Diagnostic | None:
    files = [*rendering.sources, *rendering.local_styles()]
    if any("factpress.sty" in rendering.files.source(file).styles for file in files):
        return None
    for source in map(rendering.files.source, rendering.sources):
        if declared := list(source.commands("documentclass")):
            rest = _AFTER_CLASS.match(source.code, declared[-1].end)
            at, text = rest.end() if rest else 0, f"\n{_PACKAGE}"
            # Where a condition chooses the class, only the preamble's end is sure to be read.
            if source.begin_document and (len(declared) > 1 or declared[0].depth):
                at, text = source.begin_document.start, f"{_PACKAGE}\n"
            line, columns = locate(source.text, at, at)
            return Diagnostic(source.file, line, _PACKAGE, columns=columns, replacement=text)
    return None
