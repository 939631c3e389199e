"""What TeX alone is given for a document: all of it for the author, and less for co-authors."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from factpress.base.cache import Memo
from factpress.base.diagnostics import Diagnostic
from factpress.base.settings import Document, Project
from factpress.checks.baseline.verdict import standing
from factpress.checks.source.document import check_sources
from factpress.pdf.reading import pdf_text
from factpress.pipeline.built import BuiltDocument, render_document
from factpress.pipeline.documents import current_build, facts_stamp, workspace_of
from factpress.pipeline.door import Door
from factpress.render.evaluate import UNPRINTED, format_result
from factpress.render.expressions.traced import Misuse, Traced
from factpress.render.rendering import Rendering
from factpress.results.discover import RESERVED_KEYS, Catalogue
from factpress.results.facts import Facts, load_facts
from factpress.syntax.latex.numeric import number_places
from factpress.values.keys import child_key, members
from factpress.values.printed import Grid, Printed, is_raw
from factpress.values.style import Style
from factpress.values.value import StoredTable, Unprintable, as_value
from factpress.writers import latex, text

_MOST_KEYS = 5000  # of one analysis. TeX reads them all in each pass, and its memory is small.


class Answer(NamedTuple):
    """What the package prints for one expression."""

    expression: str
    latex: str
    shown: str  # in the sheet
    about: str = ""
    whole: str = ""  # for a bare key: the table or list that it is part of, or else itself


class Offer(NamedTuple):
    door: Door
    rendering: Rendering
    findings: Sequence[Diagnostic]
    keys: list[Answer]
    figures: list[Path]
    searched: list[Path]


def offer(door: Door, rendering: Rendering, findings: Sequence[Diagnostic]) -> Offer:
    """With every result, private or not. `narrowed` makes it fit for other people."""
    project, document, style = door.project, rendering.document, rendering.style
    stamp = [facts_stamp(project, door.catalogue), repr(style)]
    memo: Memo[list[Answer]] = Memo(project, f"documents/{document.name}/keys", stamp)
    keys = memo.load_or_make(lambda: _bare_keys(load_facts(project, door.catalogue), style))
    searched = [project.templates, *project.searched(document)]
    return Offer(door, rendering, findings, keys, figures(project, document), searched)


def current_offer(
    project: Project, catalogue: Catalogue, document: Document, more: Sequence[Diagnostic]
) -> Offer:
    """From its last build if that is current, and else without TeX. It has `more` findings."""
    built = current_build(project, document, catalogue)
    if built and built.compiled:
        return offer(Door(project, catalogue, [built]), built.rendering, [*more, *built.findings])
    facts = load_facts(project, catalogue)
    rendering = render_document(workspace_of(project, document), facts)
    found = standing(rendering, check_sources(rendering, facts))
    return offer(Door(project, catalogue, rendered=[rendering]), rendering, [*more, *found])


def figures(project: Project, document: Document) -> list[Path]:
    """The pictures that a build finds by their bare names."""
    paths = project.figures(document).glob("*")
    return sorted(path for path in paths if path.suffix in (".pdf", ".png", ".jpg", ".jpeg"))


def answer(expression: str, printed: Printed) -> Answer:
    """Its LaTeX is the build's, in text and in a formula."""
    written, in_math = latex.write(printed), latex.write(printed, in_math=True)
    if written != in_math:
        written = rf"\factpresseither{{{written}}}{{{in_math}}}"
    if not is_raw(printed):
        written = rf"\factpress@whole{{{written}}}"
    shown = "(a table)" if isinstance(printed, Grid) else text.write(printed)
    return Answer(expression, written, shown)


def _bare_keys(facts: Facts, style: Style) -> list[Answer]:
    nodes = [found for name in facts for found in _walk(facts.light(name), name)]
    for key, _, whole in list(nodes):
        adjusted = facts.tests.adjusted.get(key, {})
        nodes += [(child_key(key, name), p, whole) for name, p in adjusted.items()]
    answers = []
    for key, node, whole in (found for found in nodes if not isinstance(found[1], dict | list)):
        with suppress(Misuse, Unprintable):  # such as NaN
            printed = answer(key, format_result(Traced.result(key, node), style))
            answers.append(printed._replace(about=as_value(node).about, whole=whole or key))
    return answers


def _walk(result: Any, name: str) -> Iterator[tuple[str, Any, str]]:
    """Each key with its node and its table or list, outer ones first, while there is room."""
    waiting, room = deque([(name, result, "")]), _MOST_KEYS
    while waiting:
        key, node, whole = waiting.popleft()
        if isinstance(content := as_value(node).value, StoredTable):
            size = len(content.rows) * len(content.header)
        else:
            size = len(content) if type(content) in (dict, list) else 0  # a column is counted
        if size <= room:
            room -= size
            whole = whole or (key if isinstance(content, StoredTable | list) else "")
            yield key, node, whole
            waiting += [(child_key(key, name), one, whole) for name, one in members(node).items()]


def narrowed(whole: Offer) -> Offer:
    """Only what the door lets go to co-authors."""
    door, project, rendering = whole.door, whole.door.project, whole.rendering

    @cache
    def is_free(key: str) -> bool:
        """A page may round a private result, so it goes only in the form in which it prints."""
        is_private = not door.is_shared(key) and door.why_private(key)
        return not is_private and door.key(key, "overleaf").leaves

    built = next((one for one in door.built if one.rendering is rendering), None)
    hidden = _unprinted(built, is_free) if built else set()
    pieces = [
        one._replace(text=UNPRINTED, use=None) if one.kind == "value" and one.use in hidden else one
        for one in rendering.pieces
    ]
    keys = [one for one in whole.keys if is_free(one.whole)]
    names = "|".join(map(re.escape, [*door.catalogue.analyses, *RESERVED_KEYS]))
    known, sent = {one.expression for one in whole.keys}, {one.expression for one in keys}

    def is_public(words: str) -> bool:
        mentions = re.finditer(rf"(?<![\w.])(?:{names})\b((?:\.\w+|\[.*?\])*)", words)
        return all(key[0] in sent for key in mentions if key[1] or key[0] in known)

    return whole._replace(
        rendering=replace(rendering, pieces=pieces),
        findings=[_told(found, project, is_public) for found in whole.findings],
        keys=keys,
        figures=[path for path in whole.figures if door.file(project.relative(path), "overleaf")],
        searched=[path for path in whole.searched if path.resolve().is_relative_to(project.root)],
    )


def _unprinted(built: BuiltDocument, is_free: Callable[[str], bool]) -> set[int]:
    """The private uses that no page shows, as in a disabled note.

    Having no known page is not enough: where TeX reads one value, as in \\num, none leaves a mark.
    """
    printed, hidden = cache(lambda: "".join(pdf_text(built.pdf).casefold().split())), set()
    for place, use in enumerate(built.rendering.uses):
        if not (built.pages[place] or use.raw or all(map(is_free, use.reads))):
            numbers = number_places(built.rendering.files.source(use.file))
            is_read = any(one.start <= use.offset < one.end for one in numbers)
            if not is_read and "".join(use.text.casefold().split()) not in printed():
                hidden.add(place)
    return hidden


def _told(found: Diagnostic, project: Project, is_public: Callable[[str], bool]) -> Diagnostic:
    """A finding without a claim's operands, a home path, or a word on a result that stays here."""
    message, hint = (
        words.replace(f"{project.root}/", "").replace(f"{Path.home()}/", "~/")
        for words in (found.message, found.hint)
    )
    if "\n" in message or not is_public(message):  # the details follow a colon or the first line
        message = re.split(r": |\n", message)[0] + " (a build with the data says more)"
    is_inside = found.file and (project.root / found.file).resolve().is_relative_to(project.root)
    file = found.file if is_inside else None
    return replace(found, file=file, message=message, hint=hint if is_public(hint) else "")
