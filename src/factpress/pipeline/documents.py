"""Publish a document, keep what its last build gave, and know when its PDF is still current."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from factpress.base import owned
from factpress.base.cache import TODAY, Memo, signatures, unchanged
from factpress.base.diagnostics import Diagnostic, has_errors
from factpress.base.files import digest, file_sha256
from factpress.base.settings import Document, Project

if TYPE_CHECKING:
    from factpress.pipeline.built import BuiltDocument
    from factpress.results.discover import Catalogue
    from factpress.tex.workspace import Workspace

LEDGER_FILE = "ledger.json"

# Threads share one interpreter, so taking turns lets the first document reach TeX sooner.
_on_the_way_to_tex = threading.Lock()


@dataclass(frozen=True)
class LastBuild:
    built: BuiltDocument
    facts_stamp: str  # of the results that it printed
    published: str | None  # the checksum of its output; None if it had errors


def default_documents(project: Project) -> list[Document]:
    """Those that are built when none is named."""
    return [document for document in project.documents.values() if document.default]


def workspace_of(project: Project, document: Document) -> Workspace:
    from factpress.tex.workspace import Workspace

    return Workspace(project, document, project.state / "documents" / document.name)


def last_build(project: Project, document: Document) -> Memo[LastBuild]:
    """The latest build of a document, whether it was published or not."""
    return Memo(project, f"documents/{document.name}/last-build", is_held=True)


def published_pictures(project: Project, document: Document) -> list[Path]:
    """Those that lie beside a Markdown document in build/."""
    return list((project.build / f"{document.name}-files").glob("*"))


def last_sources(project: Project, document: Document) -> Memo[bool]:
    """Its read-set has the files that the latest build of a document rendered."""
    return Memo(project, f"documents/{document.name}/sources")


def current_warnings(
    project: Project, document: Document, catalogue: Catalogue
) -> Memo[list[Diagnostic]]:
    """The warnings of the published PDF. They load only while a build would give that same PDF."""
    return Memo(project, f"documents/{document.name}/warnings", facts_stamp(project, catalogue))


def current_build(
    project: Project, document: Document, catalogue: Catalogue
) -> BuiltDocument | None:
    """A document's last build, sound or not, if that was of today's text and results."""
    last = last_build(project, document).load()
    if last and last.facts_stamp == facts_stamp(project, catalogue):
        return last.built if unchanged(project, last.built.rendering.read_set) else None
    return None


def reason(project: Project, document: Document, catalogue: Catalogue) -> str:
    """Why a document whose PDF is not current has to be built."""
    memo = current_warnings(project, document, catalogue)
    if changed := memo.changed_files():
        others = f" and {len(changed) - 1} more" if changed[1:] else ""
        first = min(changed, key=lambda name: name == TODAY or name.endswith("/"))  # a file, if any
        return f"{first}{others} changed"
    return "results, settings or factpress changed" if memo.path.exists() else "no current output"


def publish(
    project: Project,
    document: Document,
    catalogue: Catalogue,
    *,
    frozen: bool = False,
    meanwhile: Callable[[], object] = tuple,
) -> list[Diagnostic]:
    """Build a document, and call `meanwhile` as TeX runs. An error leaves its last good output."""
    from factpress.tex.prestart import PrestartedTeX

    workspace = workspace_of(project, document)
    warnings = current_warnings(project, document, catalogue)  # first, so no change is missed
    warnings.forget()
    with PrestartedTeX(workspace) as prestarted, ExitStack() as turn:
        prestarted.fill(1)  # TeX loads the last preamble while Python renders
        turn.enter_context(_on_the_way_to_tex)
        from factpress.pipeline import rereading
        from factpress.pipeline.built import Hooks, build_document
        from factpress.pipeline.tracked import renew_tracked
        from factpress.results.facts import load_facts

        facts = load_facts(project, catalogue)

        def once_tex_runs() -> None:
            turn.close()
            meanwhile()

        hooks = Hooks(more_checks=rereading.warnings, meanwhile=once_tex_runs)
        built = build_document(workspace, facts, hooks)
    owned.remove(project, project.build / LEDGER_FILE)  # it describes the old output
    built, moved = renew_tracked(built, facts, frozen=frozen)
    is_sound = not has_errors(findings := built.findings)
    _ = built.pages  # found now, while its PDF is at hand, and saved with it
    files = built.files() if is_sound and not document.in_place else {}
    for earlier in published_pictures(project, document) if is_sound else ():
        owned.remove(project, earlier)
    moved += (x for name in files for x in owned.write(project, project.build / name, files[name]))
    checksum = file_sha256(project.output(document)) if is_sound else None
    (last := last_build(project, document)).save(LastBuild(built, str(warnings.stamp), checksum))
    last_sources(project, document).save(True, built.rendering.files.checksums)
    if is_sound:
        written = [last.path, *(project.build / name for name in files)]
        inputs = built.rendering.read_set
        if built.compiled:
            written, inputs = [*written, built.pdf], {**built.compiled.dependencies, **inputs}
        warnings.save(findings, inputs | signatures(project, map(project.relative, written)))
    return [*findings, *moved]


def mistakes_in_text(
    project: Project, document: Document, catalogue: Catalogue
) -> list[Diagnostic]:
    from factpress.checks.source.document import check_text
    from factpress.render.renderer import render
    from factpress.results.facts import load_facts

    facts = load_facts(project, catalogue)
    return check_text(render(project, document, facts), facts)


def facts_stamp(project: Project, catalogue: Catalogue) -> str:
    """Changes with anything that a document can print, and with how it would be printed."""
    from factpress.data.constants import CONSTANTS_FILE
    from factpress.results.record import load_record

    records = {name: load_record(project.root, "analysis", name) for name in catalogue.analyses}
    facts = {name: record and record.checksum for name, record in records.items()}
    facts[CONSTANTS_FILE] = file_sha256(project.root / CONSTANTS_FILE)
    searched = [project.searched(document) for document in project.documents.values()]
    return digest([repr(project), searched, facts])
