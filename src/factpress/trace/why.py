"""Answer "where does this come from?" for a key, a number, a file or a line, without building."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from factpress.base.diagnostics import did_you_mean, failure
from factpress.base.files import file_sha256, text_or_empty
from factpress.base.settings import Project
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.documents import LastBuild, current_warnings, last_sources
from factpress.render.sentences import sentences
from factpress.syntax.latex.files import ProjectFiles
from factpress.syntax.latex.language import style_of
from factpress.syntax.numerals import Numeral
from factpress.trace.evidence import Evidence
from factpress.trace.explain import Explainer, Explanation
from factpress.trace.wording import Describer
from factpress.values.keys import lineage, parts
from factpress.values.style import DEFAULT, Style
from factpress.values.value import is_single
from factpress.writers.text import as_text

Paragraphs = Iterator[list[str]]  # the lines of each

_MOST_IN_FULL = 3


def why(project: Project, query: str) -> list[list[str]]:
    """The lines of each paragraph of the answer."""
    evidence = Evidence(project)
    doubts = evidence.doubts()
    if place := re.fullmatch(r"(.+\.\w+):(\d+)", query):
        answer = _at_line(evidence, place[1], int(place[2]))
    else:
        last = evidence.last_builds()
        doubts += _document_doubts(evidence, last)
        answer = _Search(evidence, [one.built for one in last.values()], query).answer(doubts)
    warning = ["This may be out of date; run `factpress` to be sure:", *(f"  {x}" for x in doubts)]
    return [warning, *answer] if doubts else list(answer)


def _document_doubts(evidence: Evidence, builds: dict[str, LastBuild]) -> Iterator[str]:
    project = evidence.project
    for name, document in project.documents.items():
        last, output = builds.get(name), project.output(document)
        if not last:
            yield from [f"{name} has not been built"] if document.default else []
        elif not last.published or last.published != file_sha256(output):
            is_same = last_sources(project, document).load()
            since = "" if is_same else ", and its source has changed since"
            yield f"the last build of {name} is not the one in {project.relative(output)}{since}"
        elif current_warnings(project, document, evidence.catalogue).load() is None:
            yield f"{name} needs building again, so its numbers, lines and pages are the old ones"


def _at_line(evidence: Evidence, name: str, line: int) -> Paragraphs:
    """Each sentence on a line of today's text, and then each of its values and claims."""
    renderings = list(map(evidence.render, evidence.project.documents.values()))
    sources = [file for rendering in renderings for file in rendering.sources]
    file = evidence.project.relative(Path(name).resolve())
    if file not in sources:
        file = next((source for source in sources if _ends_in(source, name)), "")
    if not file:
        raise failure(name, None, "it is in no document", did_you_mean(name, sources))
    for rendering in renderings:
        if found := [one for one in sentences(rendering) if (file, line) in one.lines]:
            describer = Describer(Explainer(evidence, [(rendering, [])]))
            for sentence in found:
                yield [f"{file}:{line}  {sentence.text}"]
                for subject in map(describer.explainer.use, sentence.uses):
                    yield [f"  {row}" for row in describer.in_full(subject, places=False)]
            return
    raise failure(file, line, "no sentence on this line has a value, a claim or a waiver")


class _Search:
    """The things that a query may name, from the surest reading to the least sure."""

    def __init__(self, evidence: Evidence, builds: list[BuiltDocument], query: str) -> None:
        self.project, self.builds, self.query = evidence.project, builds, query
        self.explainer = Explainer(evidence, [(built.rendering, built.pages) for built in builds])
        files, documents = ProjectFiles(self.project), self.project.documents
        self.style_in = {name: style_of(one, files) for name, one in documents.items()}
        self.styles = list(dict.fromkeys(self.style_in.values())) or [DEFAULT]

    def answer(self, doubts: list[str]) -> Paragraphs:
        query = self.query
        if not (found := self.named() or self.printed() or self.unprinted() or self.labelled()):
            stale = f"run `factpress` first: {'; '.join(doubts)}" if doubts else ""
            hint = "; ".join(filter(None, [self.suggestion(), stale]))
            raise failure(None, None, f"'{query}' is not a key, and nothing prints as that", hint)
        describer = Describer(self.explainer, self.builds)
        if len(found) <= _MOST_IN_FULL:
            yield from (list(describer.in_full(one)) for one in found)
        else:
            count = f"{len(found):,} things print as {query}."
            heading = f"{count} Ask for a key to see its code and data."
            yield [heading, *(line for one in found for line in describer.briefly(one))]

    def named(self) -> list[Explanation]:
        """A result by its key, however that is spelled; a figure or a step's output by its file."""
        nodes, query = self.explainer.nodes, self.query
        keys = [query] if query in nodes else [k for k in nodes if parts(k) == parts(query.strip())]
        found = list(map(self.explainer.result, keys[:1]))
        for output in self.explainer.outputs():
            if any(_ends_in(path, query) for path in (output.name, *output.files)):
                found.append(output)
        return found

    def printed(self) -> list[Explanation]:
        """The results, cells and calculations that a document prints as the query."""
        explainer, keys, calculations = self.explainer, list[str](), defaultdict(list)
        for number, use in enumerate(explainer.uses):
            style = self.style_in[use.document]
            if use.kind == "claim" or not self.is_in(use.text, style):
                continue
            is_stored = len(use.keys) == 1 and use.keys[0] in explainer.nodes
            if is_stored and (use.cells or explainer.printed_key(use)):
                cells = [cell.key for cell in use.cells if self.is_in(cell.text, style)]
                keys += [cell for cell in cells if cell in explainer.nodes] or use.keys
            else:
                calculations[use.expression, use.text].append(number)
        return [*self.results(keys), *map(explainer.calculation, calculations.values())]

    def unprinted(self) -> list[Explanation]:
        """The results that would print as the query."""
        keys, nodes = list[str](), self.explainer.nodes
        for style in self.styles:
            texts = {key: as_text(node, style) for key, node in nodes.items() if is_single(node)}
            keys += [key for key, text in texts.items() if self.is_in(text, style)]
        return self.results(keys)

    def results(self, keys: list[str]) -> list[Explanation]:
        """An estimate's point and bounds are left out when the estimate itself is listed."""
        unique = dict.fromkeys(map(self.explainer.original, keys))
        outer = (key for key in unique if unique.keys().isdisjoint(lineage(key)[:-1]))
        return list(map(self.explainer.result, outer))

    def labelled(self) -> list[Explanation]:
        """The figures with a label, and the steps' LaTeX files with a number, that reads so."""
        found = []
        for output in self.explainer.outputs():
            texts = [*self.explainer.origins[output.makers[0]].labels]
            if output.name.endswith(".tex"):
                texts = [text_or_empty(self.project.root / output.name)]
            if any(self.is_in(text, style) for text in texts for style in self.styles):
                found.append(output)
        return found

    def suggestion(self) -> str:
        explainer, query = self.explainer, self.query
        if numeral := Numeral.parse(query, self.styles[0]):
            uses = (use for use in explainer.uses if use.kind == "value")
            shown = (x for use in uses for x in Numeral.find(use.text, self.style_in[use.document]))
            distances = sorted({(abs(x.number - numeral.number), x.text) for x in shown})
            near = [text for apart, text in distances if apart <= abs(numeral.number) / 10]
        elif hint := did_you_mean(
            query, [*explainer.nodes, *(one.name for one in explainer.outputs())]
        ):
            return hint
        else:
            near = [key for key in explainer.nodes if key.lower().endswith(f".{query.lower()}")]
        return f"did you mean {' or '.join(map(repr, near[:3]))}?" if near else ""

    def is_in(self, text: str, style: Style) -> bool:
        """Whether the query stands in a text as a whole. It needs no sign or thousands mark."""
        words = re.findall(r"[\d.]+|[a-z]+|\S", _plainly(self.query, style))
        pattern = r"\s*".join(map(re.escape, words))
        return bool(words and re.search(rf"(?<![\w.]){pattern}(?!\w|\.\d)", _plainly(text, style)))


def _plainly(text: str, style: Style) -> str:
    """In lower case, with one spelling for each numeral and its unit."""
    for numeral in reversed(list(Numeral.find(text, style))):
        text = f"{text[: numeral.start]}{numeral.number} {numeral.unit} {text[numeral.unit_end :]}"
    return text.lower()


def _ends_in(path: str, ending: str) -> bool:
    return f"/{path}".endswith(f"/{ending}")
