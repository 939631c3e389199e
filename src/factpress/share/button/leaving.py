"""Narrow the generated files to what the door lets go to co-authors."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from factpress.base.diagnostics import Diagnostic
from factpress.base.settings import Project
from factpress.pdf.reading import pdf_text
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.door import Door
from factpress.render.evaluate import UNPRINTED
from factpress.results.discover import RESERVED_KEYS
from factpress.share.button.contents import Offer
from factpress.syntax.latex.numeric import number_places


def narrowed(offer: Offer, door: Door) -> Offer:
    @cache
    def is_free(key: str) -> bool:
        """A page may round a private result, so it goes only in the form in which it prints."""
        return (door.is_shared(key) or not door.why_private(key)) and door.key(
            key, "overleaf"
        ).leaves

    project, rendering = door.project, offer.rendering
    built = next((one for one in door.built if one.rendering is rendering), None)
    hidden = _unprinted(built, is_free) if built else set()
    pieces = [
        one._replace(text=UNPRINTED, use=None) if one.kind == "value" and one.use in hidden else one
        for one in rendering.pieces
    ]
    keys = [answer for answer in offer.keys if is_free(answer.whole)]
    names = "|".join(map(re.escape, [*door.catalogue.analyses, *RESERVED_KEYS]))
    known, sent = ({answer.expression for answer in some} for some in (offer.keys, keys))

    def is_public(text: str) -> bool:
        mentions = re.finditer(rf"(?<![\w.])(?:{names})\b((?:\.\w+|\[.*?\])*)", text)
        return all(key[0] in sent for key in mentions if key[1] or key[0] in known)

    return Offer(
        replace(rendering, pieces=pieces),
        [_told(found, project, is_public) for found in offer.findings],
        keys,
        [path for path in offer.figures if door.file(project.relative(path), "overleaf")],
        [path for path in offer.searched if path.resolve().is_relative_to(project.root)],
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
        text.replace(f"{project.root}/", "").replace(f"{Path.home()}/", "~/")
        for text in (found.message, found.hint)
    )
    if "\n" in message or not is_public(message):  # the details follow a colon or the first line
        message = re.split(r": |\n", message)[0] + " (a build with the data says more)"
    is_inside = found.file and (project.root / found.file).resolve().is_relative_to(project.root)
    file = found.file if is_inside else None
    return replace(found, file=file, message=message, hint=hint if is_public(hint) else "")
