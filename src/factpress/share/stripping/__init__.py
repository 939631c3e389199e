"""Take the text that prints nothing out of a private copy of a project, and prove each removal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic, failure, has_errors, refuse
from factpress.base.files import read_text, write_atomically
from factpress.checks.baseline import BASELINE_FILE, Baseline
from factpress.checks.baseline.matching import entries_for, of_faults, of_numbers
from factpress.checks.source.typed import quantities_in
from factpress.pdf.comparing import looks_same
from factpress.pipeline.built import BuiltDocument, build_document
from factpress.pipeline.external import referred_to
from factpress.results.discover import discover
from factpress.results.facts import Facts, load_facts
from factpress.share.stripping.cuts import Cut, Manuscript, letters
from factpress.syntax.markdown import Markdown


class Stripped(NamedTuple):
    documents: list[BuiltDocument]
    warnings: list[Diagnostic]  # one for each text that had to stay


def strip(documents: Sequence[BuiltDocument], copy: Path, facts: Facts | None = None) -> Stripped:
    """Rewrite the documents' sources in place, if they lie in the disposable folder `copy`.

    They then look the same and pass the same checks. LaTeX keeps its line numbers.
    """
    if not documents:
        return Stripped([], [])
    project = documents[0].workspace.project
    refuse(found for built in documents for found in _read_elsewhere(built, copy))
    facts = load_facts(project, discover(project)) if facts is None else facts
    for file in {file for built in documents if built.written for file in built.rendering.sources}:
        source = Markdown.of(read_text(project.root / file), file, project.commands)
        found = (token for token in source.tokens if token.kind == "comment")
        emptied = source.replaced((one.start, one.end, "<!-- -->") for one in found)
        write_atomically(project.root / file, emptied)
    latex = _with_referred([built for built in documents if built.compiled], facts)
    warnings = _Proof(Manuscript(latex, facts, copy)).settle() if latex else []
    everything = [*latex, *(built for built in documents if built.written)]
    _renew_baseline([build_document(built.workspace, facts) for built in everything])
    return Stripped([build_document(built.workspace, facts) for built in documents], warnings)


def _read_elsewhere(built: BuiltDocument, copy: Path) -> Iterator[Diagnostic]:
    for name in sorted(built.loaded_files):
        if not (path := (built.workspace.project.root / name).resolve()).is_relative_to(copy):
            message = f"it reads {path}, which no archive could hold in that place"
            hint = "copy it into the project, name it by a relative path, and commit it"
            yield Diagnostic(built.workspace.document.main, None, message, hint)


def _with_referred(documents: list[BuiltDocument], facts: Facts) -> list[BuiltDocument]:
    """The sources of a document whose labels xr reads leave too."""
    found = list(documents)
    for built in found:
        for other in referred_to(built.rendering).values():
            if all(other.main != one.workspace.document.main for one in found):
                home = built.workspace.home / "referred-to" / str(len(found))
                workspace = replace(built.workspace, document=other, home=home)
                found.append(build_document(workspace, facts))
    return found


class _Proof:
    """Tries cuts, as many at once as it can, and keeps those after which the PDFs are the same."""

    def __init__(self, manuscript: Manuscript) -> None:
        self.manuscript, self.documents = manuscript, manuscript.documents
        self.pdfs = [built.pdf.read_bytes() for built in self.documents]
        self.proved: list[Cut] = []
        self.warnings: list[Diagnostic] = []

    def settle(self) -> list[Diagnostic]:
        """Leave the files with every cut that holds, and return the warnings."""
        cuts = list(self.manuscript.cuts())
        if self._holds(cuts):
            return []
        if not self._holds([]):
            message = "it prints something else once its bibliography has only the cited entries"
            hint = "mend the malformed entries; `factpress check` names them"
            raise failure(self.documents[0].workspace.document.main, None, message, hint)
        self._narrow(cuts)
        self._write([])
        return self.warnings

    def _write(self, cuts: list[Cut]) -> None:
        for file, text in self.manuscript.texts.items():
            left = self._left(Cut("", file, 0, len(text)), cuts)
            write_atomically(self.manuscript.project.root / file, left)

    def _holds(self, cuts: list[Cut]) -> bool:
        """Write the files without these cuts and the proved ones, and see if the PDFs stay."""
        self._write(cuts)
        builds = [build_document(one.workspace, self.manuscript.facts) for one in self.documents]
        return all(map(_is_same, self.documents, self.pdfs, builds))

    def _left(self, span: Cut, cuts: Sequence[Cut] = ()) -> str:
        """The text of a span without these cuts and the proved ones."""
        text, parts, position = self.manuscript.texts[span.file], [], span.start
        for cut in _outermost([cut for cut in (*self.proved, *cuts) if _is_in(cut, span)]):
            parts += [text[position : cut.start], cut.filler]
            position = cut.end
        return "".join(parts) + text[position : span.end]

    def _narrow(self, cuts: list[Cut]) -> None:
        """These cuts fail together. Try them by halves, and inside one that fails alone."""
        outer = sorted(_outermost(cuts))
        kinds = [list(group) for _, group in groupby(outer, lambda cut: cut.kind)]
        if len(kinds) > 1:
            halves = [list(chain(*half)) for half in (kinds[::2], kinds[1::2])]
        elif (unprinted := [cut for cut in outer if not self._is_printed(cut)]) != outer:
            halves = [unprinted]
        else:
            halves = [outer[: len(outer) // 2], outer[len(outer) // 2 :]] if outer[1:] else []
        groups = [[cut for cut in cuts if any(_is_in(cut, one) for one in half)] for half in halves]
        given = {cut for group in groups for cut in group}
        inner = [cut for cut in cuts if cut not in given and cut not in outer]
        for group in filter(None, [*groups, inner]):
            if self._holds(group):
                self.proved += group
            else:
                self._narrow(group)
        if not (halves or self._is_printed(outer[0])):
            self._warn(outer[0])

    def _is_printed(self, cut: Cut) -> bool:
        text = self._left(cut)
        value = text.partition("=")[2] if cut.file.endswith(".bib") else text
        return letters(value) in self.manuscript.printed

    def _warn(self, cut: Cut) -> None:
        text = self.manuscript.texts[cut.file]
        line = None if cut.file.endswith(".bib") else text.count("\n", 0, cut.start) + 1
        start, hint = " ".join(self._left(cut).split())[:60], "reword it, if it is private"
        message = f"'{start}' is on no page, but it leaves, since the PDF changes without it"
        self.warnings.append(Diagnostic(cut.file, line, message, hint, warning=True))


def _is_in(cut: Cut, outer: Cut) -> bool:
    return outer.file == cut.file and outer.start <= cut.start and cut.end <= outer.end


def _outermost(cuts: list[Cut]) -> list[Cut]:
    """Those that lie in no other, in order."""
    found: list[Cut] = []
    for cut in sorted(cuts, key=lambda cut: (cut.file, cut.start, -cut.end)):
        if not (found and _is_in(cut, found[-1])):
            found.append(cut)
    return found


def _is_same(old: BuiltDocument, pdf: bytes, new: BuiltDocument) -> bool:
    """Findings with a code do not count, as the baseline knows them by words that may be gone."""
    return bool(
        old.compiled
        and new.compiled
        and len(new.compiled.log.errors) <= len(old.compiled.log.errors)
        and not has_errors(found for found in new.findings if not found.code)
        and looks_same(pdf, new.pdf.read_bytes())
    )


def _renew_baseline(documents: Sequence[BuiltDocument]) -> None:
    """Its entries quote the source, so it is written anew from the text that is left."""
    root, baseline = documents[0].workspace.project.root, Baseline()
    if not ((root / BASELINE_FILE).exists() or any(has_errors(one.findings) for one in documents)):
        return
    for built in documents:
        faults = [one.finding for one in built.allowed if one.by == "baseline"]
        faults += (found for found in built.findings if not found.warning)
        baseline.entries |= entries_for(of_numbers(quantities_in(built.rendering)))
        baseline.entries |= entries_for(of_faults(built.rendering, faults))
    baseline.save(root)
