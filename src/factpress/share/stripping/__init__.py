"""Take the text that prints nothing out of a private copy of a project, and prove each removal."""

from collections.abc import Iterator, Mapping, Sequence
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
from factpress.share.stripping.bibliographies import cited_entries, embedded_cuts, field_cuts
from factpress.share.stripping.cuts import Cut, inert_cuts, letters, printed_letters, skipped_cuts
from factpress.syntax.bib.entries import written
from factpress.syntax.latex.source import Source
from factpress.syntax.markdown import Markdown

_STYLES = (".sty", ".cls", ".def", ".cfg", ".clo", ".bbx", ".cbx", ".lbx", ".ldf", ".bbl")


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
    latex = _with_those_referred_to([built for built in documents if built.compiled], facts)
    warnings = _strip_latex(latex, copy, facts) if latex else []
    everything = [*latex, *(built for built in documents if built.written)]
    _renew_baseline([build_document(built.workspace, facts) for built in everything])
    return Stripped([build_document(built.workspace, facts) for built in documents], warnings)


def _strip_latex(documents: Sequence[BuiltDocument], copy: Path, facts: Facts) -> list[Diagnostic]:
    project = documents[0].workspace.project
    rendered = {file for built in documents for file in built.rendering.sources}
    files = {file for built in documents for file in built.loaded_files}
    files |= {f for one in documents for f, found in one.rendering.files.checksums.items() if found}
    files = {file for file in files if (project.root / file).resolve().is_relative_to(copy)}
    sources = {
        file: Source.of(read_text(project.root / file), file, project.commands)
        for file in sorted(files)
        if file in rendered or file.endswith((*_STYLES, ".tex", ".tex.j2"))
    }
    databases = cited_entries(documents, facts, [f for f in files if f.endswith(".bib")])
    texts = {file: source.text for file, source in sources.items()}
    texts |= {file: written(entries) for file, entries in databases.items()}
    proof = _Proof(documents, facts, texts, printed := printed_letters(documents))
    cuts = [cut for source in sources.values() for cut in inert_cuts(source, _is_style(source))]
    cuts += (cut for file in databases for cut in field_cuts(file, databases[file], printed))
    cuts += (
        cut for source in sources.values() for cut in embedded_cuts(source, documents, printed)
    )
    prose = {file: source for file, source in sources.items() if not _is_style(source)}
    proof.settle([*cuts, *skipped_cuts(documents, facts, prose, printed)])
    proof.build([])  # which leaves the files with the proved cuts alone
    return proof.warnings


def _read_elsewhere(built: BuiltDocument, copy: Path) -> Iterator[Diagnostic]:
    for name in sorted(built.loaded_files):
        if not (path := (built.workspace.project.root / name).resolve()).is_relative_to(copy):
            message = f"it reads {path}, which no archive could hold in that place"
            hint = "copy it into the project, name it by a relative path, and commit it"
            yield Diagnostic(built.workspace.document.main, None, message, hint)


def _is_style(source: Source) -> bool:
    return source.file.endswith(_STYLES)


def _with_those_referred_to(
    documents: Sequence[BuiltDocument], facts: Facts
) -> list[BuiltDocument]:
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

    def __init__(
        self,
        documents: Sequence[BuiltDocument],
        facts: Facts,
        texts: Mapping[str, str],
        printed: str,
    ) -> None:
        self.documents, self.facts, self.texts, self.printed = documents, facts, texts, printed
        self.pdfs = [built.pdf.read_bytes() for built in documents]
        self.proved: list[Cut] = []
        self.warnings: list[Diagnostic] = []

    def build(self, cuts: list[Cut]) -> list[BuiltDocument]:
        """The documents without these cuts and the proved ones."""
        root = self.documents[0].workspace.project.root
        for file, text in self.texts.items():
            write_atomically(root / file, self._left(Cut("", file, 0, len(text)), cuts))
        return [build_document(built.workspace, self.facts) for built in self.documents]

    def _left(self, span: Cut, cuts: Sequence[Cut] = ()) -> str:
        """The text of a span, likewise."""
        text, parts, position = self.texts[span.file], [], span.start
        for cut in _outermost([cut for cut in (*self.proved, *cuts) if _holds(span, cut)]):
            parts += [text[position : cut.start], cut.filler]
            position = cut.end
        return "".join(parts) + text[position : span.end]

    def holds(self, cuts: list[Cut]) -> bool:
        return all(map(_is_same, self.documents, self.pdfs, self.build(cuts)))

    def settle(self, cuts: list[Cut]) -> None:
        if self.holds(cuts):
            self.proved += cuts
        elif self.holds([]):
            self._narrow(cuts)
        else:
            message = "it prints something else once its bibliography has only the cited entries"
            hint = "mend the malformed entries; `factpress check` names them"
            raise failure(self.documents[0].workspace.document.main, None, message, hint)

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
        groups = [[cut for cut in cuts if any(_holds(one, cut) for one in half)] for half in halves]
        given = {cut for group in groups for cut in group}
        inner = [cut for cut in cuts if cut not in given and cut not in outer]
        for group in filter(None, [*groups, inner]):
            if self.holds(group):
                self.proved += group
            else:
                self._narrow(group)
        if not (halves or self._is_printed(outer[0])):
            self._warn(outer[0])

    def _is_printed(self, cut: Cut) -> bool:
        text = self._left(cut)
        return (
            letters(text.partition("=")[2] if cut.file.endswith(".bib") else text) in self.printed
        )

    def _warn(self, cut: Cut) -> None:
        text = self.texts[cut.file]
        line = None if cut.file.endswith(".bib") else text.count("\n", 0, cut.start) + 1
        start = " ".join(self._left(cut).split())[:60]
        message = f"'{start}' is on no page, but it leaves, since the PDF changes without it"
        self.warnings.append(
            Diagnostic(cut.file, line, message, "reword it, if it is private", True)
        )


def _holds(outer: Cut, cut: Cut) -> bool:
    return outer.file == cut.file and outer.start <= cut.start and cut.end <= outer.end


def _outermost(cuts: list[Cut]) -> list[Cut]:
    """Those that lie in no other, in order."""
    found: list[Cut] = []
    for cut in sorted(cuts, key=lambda cut: (cut.file, cut.start, -cut.end)):
        if not (found and _holds(found[-1], cut)):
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
