"""build/ledger.json: every printed value, claim and waiver, and all that stands behind them.

docs/tracing.md describes its fields.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from factpress.base import owned
from factpress.base.cache import Memo, signatures
from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import file_sha256
from factpress.base.settings import Document, Project
from factpress.data.constants import constant_line
from factpress.data.pins import PINS_FILE, load_pins
from factpress.pipeline.documents import LEDGER_FILE, LastBuild, facts_stamp, last_build
from factpress.results.discover import Catalogue
from factpress.results.facts import Facts, load_facts
from factpress.results.record import load_tracked, output_checksums
from factpress.values.keys import constants_among
from factpress.writers.text import as_text

if TYPE_CHECKING:
    from factpress.render.rendering import Rendering

Json = dict[str, Any]  # dataclasses in it are written as their fields
Pages = Sequence[list[int] | None]  # of each use
_Part = tuple[Json, list[str], Json]  # a document's entry, its uses' lines, and what `at` read

_line = json.JSONEncoder(sort_keys=True, default=vars).encode  # `indent=` takes ten times as long


@dataclass
class LedgerCell:
    key: str
    row: str
    column: str
    text: str


@dataclass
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


def keep_ledger(project: Project, catalogue: Catalogue) -> list[Diagnostic]:
    """Bring build/ledger.json up to date. A ledger that cannot be written is removed."""
    path, warnings = project.build / LEDGER_FILE, []
    files, documents = [project.relative(path), PINS_FILE], project.documents.values()
    files += [file for one in documents for file in _files_of(project, one)]
    files += [figure.record_file for figure in catalogue.figures.values()]
    try:
        memo = Memo[bool](project, "ledger", [facts_stamp(project, catalogue), catalogue])
        if not memo.load():
            owned.remove(project, path)
            ledger = gather(project, catalogue, load_facts(project, catalogue), documents)
            warnings = owned.write(project, path, dumps(ledger))
            memo.save(True, signatures(project, files))
    except Failure:
        pass  # a mistake in the pins or constants, which the task that needs them reports
    except OSError as error:
        message = f"it cannot be written: {error.strerror}"
        return [Diagnostic(project.relative(path), None, message, warning=True)]
    return warnings


def _files_of(project: Project, document: Document) -> list[str]:
    """Those that change with each build of a document."""
    return [*map(project.relative, (project.output(document), last_build(project, document).path))]


def gather(
    project: Project, catalogue: Catalogue, facts: Facts, documents: Iterable[Document]
) -> Json:
    """The ledger, with each use as a line of JSON. Those of an unchanged document are reused."""
    stamp, pins = facts_stamp(project, catalogue), load_pins(project.root)
    ledger: Json = {part: {} for part in ("documents", "earlier", "analyses", "figures", "sources")}
    ledger |= {"format": 1, "uses": [], "constants": constants_of(project, facts)}
    for document in documents:
        memo = Memo[_Part](project, f"ledger-parts/{document.name}", stamp)
        if not (part := memo.load()):
            part = _part(project, document, facts, stamp)
            memo.save(part, signatures(project, _files_of(project, document)))
        ledger["documents"][document.name], lines, earlier = part
        ledger["uses"] += lines
        ledger["earlier"] |= earlier
    for job in catalogue.producers:  # a tracked record names no private file or label
        if record := load_tracked(project.root, job.kind, job.name):
            ledger["figures" if job.kind == "figure" else "analyses"][job.name] = {
                **fields_of(job, "kind", "file", "line", "about", "after"),
                **fields_of(record, "inputs", "accepted"),
                "outputs": output_checksums(job.kind, record),
            }
            for name in record.names("sources") & pins.keys():
                pin = fields_of(pins[name], "path", "url", "sha256", "licence", "credit")
                ledger["sources"][name] = pin
    return ledger


def fields_of(owner: object, *names: str) -> Json:
    return {name: getattr(owner, name) for name in names}


def constants_of(project: Project, facts: Facts) -> dict[str, Json]:
    return {
        name: fields_of(constant, "about", "source")
        | {"text": as_text(constant.value), "line": constant_line(project.root, name)}
        for name, constant in facts.constants.items()
    }


def _part(project: Project, document: Document, facts: Facts, stamp: str) -> _Part:
    last, output = last_build(project, document).load(), project.output(document)
    entry = {"main": document.main, "pdf": project.relative(output), "sha256": file_sha256(output)}
    entry["state"] = _state(last, entry["sha256"], stamp)
    if not last:
        return entry, [], {}
    uses = uses_of(last.built.rendering, facts, last.built.pages)
    return entry, list(map(_line, uses)), last.built.rendering.earlier


def _state(last: LastBuild | None, checksum: str | None, stamp: str) -> str:
    if not last:
        return "unbuilt"
    if not last.published or last.published != checksum:
        return "unpublished"
    return "published" if last.facts_stamp == stamp else "outdated"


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


def dumps(ledger: Json) -> str:
    """With a line for each use, analysis, source and constant."""

    def laid_out(part: Any) -> str:
        if isinstance(part, dict):
            entries = (f"\n  {_line(name)}: {_line(entry)}" for name, entry in sorted(part.items()))
            return "{" + ",".join(entries) + "\n }"
        if isinstance(part, list):
            return "[" + ",".join(f"\n  {line}" for line in part) + "\n ]"
        return _line(part)

    parts = (f"\n {_line(name)}: {laid_out(part)}" for name, part in sorted(ledger.items()))
    return "{" + ",".join(parts) + "\n}\n"
