"""Answer "where does this come from?" for a key, a number, a file or a line, without building."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from factpress.base.cache import unchanged
from factpress.base.diagnostics import Failure, did_you_mean, failure
from factpress.base.files import read_text
from factpress.base.settings import Project
from factpress.data.fetch import Fetcher
from factpress.pipeline.built import render_document
from factpress.pipeline.documents import current_warnings, last_build, workspace_of
from factpress.pipeline.ledger import Ledger, gather
from factpress.render.rendering import Rendering
from factpress.render.sentences import sentences
from factpress.results.discover import Catalogue, discover
from factpress.results.facts import Facts, load_facts
from factpress.results.store import Store
from factpress.syntax.latex.files import ProjectFiles
from factpress.syntax.latex.language import style_of
from factpress.syntax.numerals import Numeral
from factpress.trace.explain import Explainer, Explanation
from factpress.trace.wording import Describer, citations
from factpress.values.keys import lineage, parts
from factpress.values.style import DEFAULT, Style
from factpress.values.value import is_single
from factpress.writers.text import as_text

Styles = dict[str, Style]  # by document

_MOST_IN_FULL = 3


def explainer_of(
    project: Project, catalogue: Catalogue, facts: Facts, renderings: Iterable[Rendering]
) -> Explainer:
    """Of texts that TeX need not have seen. Its `uses` are theirs, one rendering after another."""
    ledger = gather(project, catalogue, facts, documents=())
    for rendering in renderings:
        ledger.add(rendering, facts)
    return Explainer(ledger, facts)


def why(project: Project, query: str) -> list[list[str]]:
    """The lines of each paragraph of the answer."""
    catalogue = discover(project)
    facts, doubts = (
        load_facts(project, catalogue),
        list(dict.fromkeys(_result_doubts(project, catalogue))),
    )
    if place := re.fullmatch(r"(.+\.\w+):(\d+)", query):
        answer = list(_at_line(project, catalogue, facts, place[1], int(place[2])))
    else:
        ledger = gather(project, catalogue, facts)
        doubts += _document_doubts(project, catalogue, ledger)
        answer = _by_name(project, Explainer(ledger, facts), query, doubts)
    warning = ["This may be out of date; run `factpress` to be sure:", *(f"  {x}" for x in doubts)]
    return [warning, *answer] if doubts else answer


def _at_line(
    project: Project, catalogue: Catalogue, facts: Facts, name: str, line: int
) -> Iterator[list[str]]:
    """Each sentence on a line of today's text, and then each of its values and claims."""
    documents = project.documents.values()
    renderings = [render_document(workspace_of(project, document), facts) for document in documents]
    sources = dict.fromkeys(file for rendering in renderings for file in rendering.sources)
    named = (
        project.relative(Path(name).resolve()),
        *(f for f in sources if f"/{f}".endswith(f"/{name}")),
    )
    if not (file := next(filter(sources.__contains__, named), None)):
        raise failure(name, None, "it is in no document", did_you_mean(name, sources))
    for rendering in renderings:
        if found := [one for one in sentences(rendering) if (file, line) in one.lines]:
            describer = Describer(explainer_of(project, catalogue, facts, [rendering]))
            for sentence in found:
                yield [f"{file}:{line}  {sentence.text}"]
                for subject in map(describer.explainer.use, sentence.uses):
                    yield [f"  {row}" for row in describer.in_full(subject, places=False)]
            return
    raise failure(file, line, "no sentence on this line has a value, a claim or a waiver")


def _by_name(
    project: Project, explainer: Explainer, query: str, doubts: list[str]
) -> list[list[str]]:
    found = [*_by_key(explainer, query), *_by_file(explainer, query)]
    files = ProjectFiles(project)
    styles = {name: style_of(document, files) for name, document in project.documents.items()}
    found = found or _by_print(explainer, query, styles)
    found = found or list(_by_label(project, explainer, query, styles))
    if not found:
        stale = f"run `factpress` first: {'; '.join(doubts)}" if doubts else ""
        hint = "; ".join(filter(None, [_suggestion(explainer, query, styles), stale]))
        raise failure(None, None, f"'{query}' is not a key, and nothing prints as that", hint)
    builds = (last_build(project, document).load() for document in project.documents.values())
    documents = [last.built for last in builds if last]
    pages = defaultdict[str, dict[str, list[int]]](dict)
    for built in (built for built in documents if built.compiled or built.written):
        for file in built.loaded_files:
            pages[file][built.name] = []
        for picture in built.typeset.pictures().values() if built.compiled else ():
            pages[picture.file].setdefault(built.name, []).extend(picture.pages)
    describer = Describer(explainer, citations(explainer.ledger, documents), pages)
    if len(found) <= _MOST_IN_FULL:
        return [list(describer.in_full(one)) for one in found]
    heading = f"{len(found):,} things print as {query}. Ask for a key to see its code and data."
    return [[heading, *(line for one in found for line in describer.briefly(one))]]


def _by_key(explainer: Explainer, query: str) -> list[Explanation]:
    """The result with this key, however it is spelled."""
    keys = (key for key in explainer.nodes if parts(key) == parts(query.strip()))
    key = query if query in explainer.nodes else next(keys, None)
    return [explainer.result(key)] if key else []


def _by_file(explainer: Explainer, query: str) -> Iterator[Explanation]:
    """A figure by its name or its file, and a step's output by its path or file name."""
    for output in explainer.outputs():
        if any(f"/{path}".endswith(f"/{query}") for path in (output.name, *output.files)):
            yield output


def _by_print(explainer: Explainer, query: str, styles: Styles) -> list[Explanation]:
    """What the documents print as `query`; failing that, the results that would."""
    keys, calculations, nodes = list[str](), defaultdict(list), explainer.nodes
    for number, use in enumerate(explainer.uses):
        style = styles[use.document]
        if use.kind == "claim" or not _prints_as(query, use.text, style):
            continue
        is_stored = len(use.keys) == 1 and use.keys[0] in nodes
        if is_stored and (use.cells or explainer.printed_key(use)):
            cells = [cell.key for cell in use.cells if _prints_as(query, cell.text, style)]
            keys += [cell for cell in cells if cell in nodes] or use.keys
        else:
            calculations[use.expression, use.text].append(number)
    if not keys and not calculations:
        for style in dict.fromkeys(styles.values()) or [DEFAULT]:
            singles = ((key, as_text(x, style)) for key, x in nodes.items() if is_single(x))
            keys += [key for key, text in singles if _prints_as(query, text, style)]
    unique = dict.fromkeys(map(explainer.original, keys))
    # An estimate's point and bounds are left out when the estimate itself is listed.
    outer = [key for key in unique if unique.keys().isdisjoint(lineage(key)[:-1])]
    return [*map(explainer.result, outer), *map(explainer.calculation, calculations.values())]


def _by_label(
    project: Project, explainer: Explainer, query: str, styles: Styles
) -> Iterator[Explanation]:
    """The figures with a label, and the steps' LaTeX files with a number, that reads so."""
    for output in explainer.outputs():
        texts, path = [*explainer.origins[output.makers[0]].labels], project.root / output.name
        texts = [read_text(path)] if path.suffix == ".tex" and path.is_file() else texts
        if any(_prints_as(query, text, style) for text in texts for style in {*styles.values()}):
            yield output


def _suggestion(explainer: Explainer, query: str, styles: Styles) -> str:
    if numeral := Numeral.parse(query, next(iter(styles.values()), DEFAULT)):
        values = (use for use in explainer.uses if use.kind == "value")
        printed = (x for use in values for x in Numeral.find(use.text, styles[use.document]))
        distances = sorted({(abs(x.number - numeral.number), x.text) for x in printed})
        near = [text for apart, text in distances if apart <= abs(numeral.number) / 10]
    elif hint := did_you_mean(query, [*explainer.nodes, *explainer.ledger.figures]):
        return hint
    else:
        near = [key for key in explainer.nodes if key.lower().endswith(f".{query.lower()}")]
    return f"did you mean {' or '.join(map(repr, near[:3]))}?" if near else ""


def _prints_as(query: str, text: str, style: Style) -> bool:
    """Whether the query stands in the text as a whole. It needs no sign or thousands mark."""
    query, text = _plainly(query, style), _plainly(text, style)
    pattern = r"\s*".join(map(re.escape, re.findall(r"[\d.]+|[a-z]+|\S", query)))
    return bool(pattern and re.search(rf"(?<![\w.]){pattern}(?!\w|\.\d)", text))


def _plainly(text: str, style: Style) -> str:
    """In lower case, with one spelling for each numeral and its unit."""
    for numeral in reversed(list(Numeral.find(text, style))):
        text = f"{text[: numeral.start]}{numeral.number} {numeral.unit} {text[numeral.unit_end :]}"
    return text.lower()


def _result_doubts(project: Project, catalogue: Catalogue) -> Iterator[str]:
    store = Store(project, catalogue, Fetcher(project))
    for job in catalogue.producers:
        try:
            if not store.load(job):
                yield f"'{job.defined_as}' has {'runs with ' if job.sweep else ''}no results yet"
            elif reason := store.why_outdated(job):
                yield f"{reason} since '{job.defined_as}' ran"
        except Failure as failed:  # such as an edited file that is pinned
            yield failed.diagnostics[0].message.partition("\n")[0].rstrip(":")


def _document_doubts(project: Project, catalogue: Catalogue, ledger: Ledger) -> Iterator[str]:
    for name, document in project.documents.items():
        if not (last := last_build(project, document).load()):
            yield from [f"{name} has not been built"] if document.default else []
        elif ledger.documents[name].state == "unpublished":
            is_same = unchanged(project, last.built.rendering.files.checksums)
            since = "" if is_same else ", and its source has changed since"
            yield f"the last build of {name} is not the one in {ledger.documents[name].pdf}{since}"
        elif current_warnings(project, document, catalogue).load() is None:
            yield f"{name} needs building again, so its numbers, lines and pages are the old ones"
