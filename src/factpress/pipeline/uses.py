"""A document's values, claims and waivers, as the ledger has them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

from factpress.base.cache import Memo
from factpress.base.settings import Document, Project
from factpress.results.facts import Facts
from factpress.values.keys import constants_among

if TYPE_CHECKING:
    from factpress.render.rendering import Rendering

Pages = Sequence[list[int] | None]


@dataclass(frozen=True)
class LedgerCell:
    key: str
    row: str
    column: str
    text: str


@dataclass(frozen=True)
class LedgerUse:
    document: str
    kind: str  # value, claim or waiver
    file: str
    line: int
    pages: list[int] | None  # None if there is no PDF
    expression: str
    text: str
    value: Any
    keys: list[str]
    analyses: list[str]
    constants: list[str]
    literal: bool
    cells: list[LedgerCell]
    absent: str | None  # why it is on no page: note, unset or unseen
    variables: list[str]  # the template's that it reads, with their definitions


class LastUses(NamedTuple):
    """All that the ledger needs of a `LastBuild`, which takes far longer to load."""

    uses: list[LedgerUse]
    earlier: dict[str, dict[str, Any]]
    facts_stamp: str
    published: str | None


def last_uses(project: Project, document: Document) -> Memo[LastUses]:
    return Memo(project, f"documents/{document.name}/uses")


def uses_of(rendering: Rendering, facts: Facts, all_pages: Pages = ()) -> list[LedgerUse]:
    """With the pages of each, if TeX has found them."""
    absences = _absences(rendering, all_pages)
    return [
        LedgerUse(
            document=rendering.document.name,
            kind={"val": "value", "holds": "claim", "typed": "waiver"}[use.kind],
            file=use.file,
            line=use.line,
            pages=pages,
            expression=use.expression,
            text=use.text,
            value=use.value,
            keys=list(use.reads),
            analyses=facts.analyses_behind(use.reads),
            constants=constants_among(use.reads),
            literal=use.has_literal,
            cells=[LedgerCell(c.key, c.row, c.column, c.text) for c in use.cells.values()],
            absent=absences.get(number),
            variables=list(use.variables),
        )
        for number, (use, pages) in enumerate(zip_longest(rendering.uses, all_pages))
    ]


def _absences(rendering: Rendering, all_pages: Pages) -> dict[int, str]:
    """Why each use that is on no page is on none."""
    absent = {number for number, pages in enumerate(all_pages) if pages == []}
    notes = list(rendering.whole().commands("note")) if absent else []
    reasons, offset = {}, 0
    for piece in (piece for piece in rendering.pieces if piece.kind != "comment"):
        if piece.use is not None and piece.use in absent:
            in_note = any(note.start < offset < note.end for note in notes)
            unmarked = rendering.uses[piece.use].raw or piece.kind != "value"
            reasons[piece.use] = "note" if in_note else "unseen" if unmarked else "unset"
        offset += len(piece.text)
    return reasons
