"""Make build/release/ from a copy of HEAD. No tracked file changes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from factpress.base import owned
from factpress.base.diagnostics import Diagnostic, failure
from factpress.base.files import write_atomically
from factpress.base.lock import build_lock
from factpress.base.settings import CITATION_FILE, Project, load_project
from factpress.base.system import temporary_folder
from factpress.data.pins import load_pins
from factpress.pipeline import ledger
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.documents import LEDGER_FILE
from factpress.pipeline.listener import Listener
from factpress.results.discover import discover
from factpress.results.facts import load_facts
from factpress.results.runs import versions
from factpress.share import packing
from factpress.share.latex.plain import bundle
from factpress.share.release import archive
from factpress.share.release.archive import DOCUMENTS_FOLDER, Manifest
from factpress.share.release.checkout import Copy, copy_of
from factpress.share.release.citation import load_citation
from factpress.share.release.contents import Contents, Selection, reduce_copy
from factpress.share.release.listings import records_in
from factpress.share.release.metadata import licence_warnings, zenodo_metadata
from factpress.trace.audit import audit_files

ARCHIVE = "archive.zip"


@dataclass(frozen=True)
class Release:
    files: dict[str, Path]  # in build/release/
    manifest: Manifest
    metadata: dict[str, Any]  # as Zenodo takes it
    selection: Selection


def make_release(project: Project, doi: str | None, listener: Listener) -> Release:
    with copy_of(project, listener) as copy, temporary_folder() as temporary:
        folder, extras = Path(temporary) / "release", Path(temporary) / "extras"
        citation = load_citation(copy.root)
        listener.found([*licence_warnings(citation), *citation.warnings])
        write_atomically(copy.root / CITATION_FILE, citation.as_released(doi))
        copy.project = replace(copy.project, doi=load_project(copy.root).doi)
        if doi and copy.project.doi != doi:
            message = "the DOI cannot be written into it"
            raise failure(CITATION_FILE, None, message, "start a line with each of its keys")
        contents = reduce_copy(copy, copy.build())
        for built in contents.documents:
            listener.started(f"export:{built.name}")
            listener.found(list(_write_document(built, folder)))
        listener.started("archive")
        manifest = _manifest(copy, contents)
        _write_extras(extras, copy.project, contents)
        archive.pack(folder / ARCHIVE, manifest, contents.files, extras)
        metadata = zenodo_metadata(citation, manifest.date)
        text = json.dumps(metadata, indent=1, ensure_ascii=False)
        write_atomically(folder / "zenodo.json", f"{text}\n")
        write_atomically(folder / packing.SUMS_FILE, packing.sums(packing.by_name(folder)))
        with build_lock(project, listener.waiting):
            listener.found(owned.replace_folder(project, project.build / "release", folder))
    files = packing.by_name(project.build / "release")
    return Release(files, manifest, metadata, contents.selection)


def _write_document(built: BuiltDocument, folder: Path) -> Iterator[Diagnostic]:
    files, findings = bundle(built) if built.compiled else ({}, [])
    for name, content in (built.files() | files).items():
        write_atomically(folder / name, content)
    return (replace(found, warning=True) for found in findings)  # a release is not for arXiv alone


def _manifest(copy: Copy, contents: Contents) -> Manifest:
    project, tools = copy.project, archive.tools_behind(contents.documents)
    # What a step used that the release did not run is known from the author's last run.
    software = {
        name: versions(project, [step]) or versions(copy.original, [step])
        for name, step in discover(project).of_kind("step").items()
    }
    assert project.date
    made = copy.head.commit, project.date, project.doi
    return Manifest(*made, tools, software, copy.not_run, contents.root)


def _write_extras(folder: Path, project: Project, contents: Contents) -> None:
    """What the archive holds beside the project: the PDFs, and where their numbers came from."""
    catalogue, documents = discover(project), contents.documents
    released = [built.workspace.document for built in documents]
    gathered = ledger.gather(project, catalogue, load_facts(project, catalogue), released)
    write_atomically(folder / LEDGER_FILE, ledger.dumps(gathered))
    write_atomically(folder / "DATA.md", _credits(project, contents))
    for built in documents:
        for name, content in built.files().items():
            write_atomically(folder / DOCUMENTS_FOLDER / name, content)
    for name, content in audit_files(project, documents).items():
        write_atomically(folder / "audit" / name, content)


def _credits(project: Project, contents: Contents) -> str:
    lines = ["# Data", "", "Each source keeps its own licence, whatever that of this archive."]
    pins = load_pins(project.root).values()
    for pin in pins:
        is_held = pin.path in contents.selection.leaving
        place = f"{contents.root}/{pin.path}" if is_held else "not in this archive"
        facts = {"File": place, "Licence": pin.licence, "Credit": pin.credit, "Address": pin.url}
        lines += ["", f"## {pin.name}", ""]
        lines += [f"- {k}: {v}" for k, v in {**facts, "SHA-256": pin.sha256}.items() if v]
    checksums = {
        name: checksum
        for record in records_in(project).values()
        for kind in ("folders", "files", "unnamed")
        for name, checksum in record.inputs.get(kind, {}).items()
    }
    for name in sorted(contents.selection.withheld.keys() - {pin.path for pin in pins}):
        lines += ["", f"## {name}", "", "- File: withheld", f"- Checksum: {checksums[name]}"]
    return "\n".join(lines) + "\n"
