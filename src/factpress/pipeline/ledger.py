"""build/ledger.json: every printed value, claim and waiver, and all that stands behind them.

The fields of these classes are those of the file, which docs/tracing.md describes.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from factpress.base import owned
from factpress.base.cache import Memo, signatures
from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import file_sha256
from factpress.base.settings import Document, Project
from factpress.data.constants import constant_line
from factpress.data.pins import PINS_FILE, load_pins
from factpress.pipeline.documents import LEDGER_FILE, facts_stamp
from factpress.pipeline.uses import LastUses, LedgerUse, last_uses
from factpress.results.discover import Catalogue
from factpress.results.facts import Facts, load_facts
from factpress.results.record import Inputs, load_tracked, output_checksums, record_file
from factpress.writers.text import as_text


@dataclass(frozen=True)
class LedgerDocument:
    main: str
    pdf: str  # or the finished Markdown
    sha256: str | None
    state: str  # published, outdated, unpublished or unbuilt


@dataclass(frozen=True)
class LedgerProducer:
    kind: str  # analysis, step or figure
    file: str
    line: int
    about: str
    inputs: Inputs
    outputs: dict[str, str]
    after: list[str]
    accepted: list[dict[str, Any]]  # each change to its code that it was not rerun for


@dataclass(frozen=True)
class LedgerPin:
    path: str
    url: str | None
    sha256: str | None
    licence: str
    credit: str


@dataclass(frozen=True)
class LedgerConstant:
    text: str
    about: str
    source: str
    line: int | None


@dataclass(frozen=True)
class Ledger:
    documents: dict[str, LedgerDocument]
    uses: list[LedgerUse]
    analyses: dict[str, LedgerProducer]  # steps too
    figures: dict[str, LedgerProducer]
    sources: dict[str, LedgerPin]
    constants: dict[str, LedgerConstant]
    earlier: dict[str, dict[str, Any]]  # what `at` read, as in `Rendering.earlier`
    format: int = 1


def keep_ledger(project: Project, catalogue: Catalogue) -> list[Diagnostic]:
    """Bring build/ledger.json up to date. A ledger that cannot be written is removed."""
    path, warnings = project.build / LEDGER_FILE, []
    files = [path, project.root / PINS_FILE]
    for document in project.documents.values():
        files += [project.output(document), last_uses(project, document).path]
    files += [project.root / record_file("figure", name) for name in catalogue.figures]
    try:
        memo: Memo[bool] = Memo(project, "ledger", [facts_stamp(project, catalogue), catalogue])
        if not memo.load():
            owned.remove(project, path)
            ledger = gather(project, catalogue, load_facts(project, catalogue))
            warnings = owned.write(project, path, dumps(ledger))
            memo.save(True, signatures(project, map(project.relative, files)))
    except Failure:
        pass  # a mistake in the pins or constants, which the task that needs them reports
    except OSError as error:
        message = f"it cannot be written: {error.strerror}"
        return [Diagnostic(project.relative(path), None, message, warning=True)]
    return warnings


def gather(
    project: Project,
    catalogue: Catalogue,
    facts: Facts,
    documents: Iterable[Document] | None = None,
) -> Ledger:
    """The ledger of the last builds of some documents, by default all."""
    ledger, stamp = Ledger({}, [], {}, {}, {}, {}, {}), facts_stamp(project, catalogue)
    for document in project.documents.values() if documents is None else documents:
        last, checksum = last_uses(project, document).load(), file_sha256(project.output(document))
        pdf, state = project.relative(project.output(document)), _state(last, checksum, stamp)
        ledger.documents[document.name] = LedgerDocument(document.main, pdf, checksum, state)
        if last:
            ledger.uses.extend(last.uses)
            ledger.earlier.update(last.earlier)
    for job in catalogue.producers:  # a tracked record names no private file or label
        if record := load_tracked(project.root, job.kind, job.name):
            made = ledger.figures if job.kind == "figure" else ledger.analyses
            place, outputs = (job.file, job.line, job.about), output_checksums(job.kind, record)
            made[job.name] = LedgerProducer(
                job.kind, *place, record.inputs, outputs, list(job.after), record.accepted
            )
    producers = [*ledger.analyses.values(), *ledger.figures.values()]
    for name, pin in load_pins(project.root).items():
        if any(name in producer.inputs.get("sources", {}) for producer in producers):
            ledger.sources[name] = LedgerPin(pin.path, pin.url, pin.sha256, pin.licence, pin.credit)
    for name, constant in facts.constants.items():
        text, line = as_text(constant.value), constant_line(project.root, name)
        ledger.constants[name] = LedgerConstant(text, constant.about, constant.source, line)
    return ledger


def _state(last: LastUses | None, pdf_checksum: str | None, stamp: str) -> str:
    if not last:
        return "unbuilt"
    if not last.published or last.published != pdf_checksum:
        return "unpublished"
    return "published" if last.facts_stamp == stamp else "outdated"


def dumps(ledger: Ledger) -> str:
    """A line for each use, analysis, source and constant. `indent=` takes ten times as long."""
    line = json.JSONEncoder(sort_keys=True, default=vars).encode

    def laid_out(part: Any) -> str:
        if isinstance(part, dict):
            entries = (f"\n  {line(name)}: {line(entry)}" for name, entry in sorted(part.items()))
            return f"{{{','.join(entries)}\n }}"
        if isinstance(part, list):
            return "[" + ",".join(f"\n  {line(entry)}" for entry in part) + "\n ]"
        return line(part)

    parts = (f"\n {line(name)}: {laid_out(part)}" for name, part in sorted(vars(ledger).items()))
    return f"{{{','.join(parts)}\n}}\n"
