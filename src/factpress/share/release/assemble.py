"""Make build/release/ or build/anonymous/ from a copy of HEAD. No tracked file changes."""

import json
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from factpress.base import owned
from factpress.base.diagnostics import Diagnostic, failure, in_order, refuse
from factpress.base.files import encode_text, files_under, read_text, write_atomically
from factpress.base.settings import CITATION_FILE, SETTINGS_FILE, Project, load_project
from factpress.data.pins import load_pins
from factpress.pdf.properties import without_properties
from factpress.pipeline import ledger
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.documents import LEDGER_FILE, default_documents
from factpress.pipeline.door import README_OR_LICENCE
from factpress.pipeline.listener import Listener
from factpress.results.discover import discover
from factpress.results.facts import load_facts
from factpress.results.freshness import Run
from factpress.share.latex import bundle
from factpress.share.packing import by_name, new_folder, sums, write_files, write_zip
from factpress.share.release import archive, identity
from factpress.share.release.checkout import Copy, Selection, copy_of, records_in
from factpress.share.release.citation import Citation
from factpress.trace.audit import audit_files

_README = "# Supplement\n\nTo rebuild the PDFs, install factpress and run `factpress` in {}/.\n"


class Release(NamedTuple):
    files: dict[str, Path]  # in build/release/
    commit: str
    metadata: dict[str, Any]  # as Zenodo takes it
    selection: Selection


def make_release(project: Project, doi: str | None, listener: Listener) -> Release:
    with new_folder(project, "release", listener) as out, copy_of(project, listener) as copy:
        citation = Citation(copy.root)
        listener.found(citation.warnings)
        write_atomically(copy.root / CITATION_FILE, citation.as_released(doi))
        copy.project = replace(copy.project, doi=load_project(copy.root).doi)
        if doi and copy.project.doi != doi:
            message = "the DOI cannot be written into it"
            raise failure(CITATION_FILE, None, message, "start a line with each of its keys")
        documents = copy.reduce(selection := copy.select())
        for built in documents:
            listener.started(f"export:{built.name}")
            files, findings = bundle(built) if built.compiled else ({}, [])
            write_files(out, built.files() | files)
            # Only warnings, since a release is not for arXiv alone.
            listener.found([replace(found, warning=True) for found in findings])
        listener.started("archive")
        manifest = _write_archive(out / "archive.zip", copy, selection, documents)
        metadata = citation.for_zenodo(manifest.date)
        text = json.dumps(metadata, indent=1, ensure_ascii=False)
        write_atomically(out / "zenodo.json", f"{text}\n")
        write_atomically(out / archive.SUMS_FILE, sums(by_name(out)))
    return Release(by_name(project.build / "release"), manifest.commit, metadata, selection)


def _write_archive(
    target: Path, copy: Copy, selection: Selection, documents: list[BuiltDocument]
) -> archive.Manifest:
    """Beside the project, it holds the documents, and where their numbers came from."""
    project, catalogue = copy.project, discover(copy.project)
    root, files = archive.laid_out(copy.root, selection.leaving)
    assert project.date
    manifest = archive.Manifest(
        commit=copy.head.commit,
        date=project.date,
        doi=project.doi,
        tools=archive.tools_behind(documents),
        # What a step used that the release did not run is known from the author's last run.
        software={
            name: Run.load(project, step).versions or Run.load(copy.original, step).versions
            for name, step in catalogue.of_kind("step").items()
        },
        from_records=selection.not_run,
        root=root,
    )
    released = [built.workspace.document for built in documents]
    gathered = ledger.gather(project, catalogue, load_facts(project, catalogue), released)
    files[LEDGER_FILE] = encode_text(ledger.dumps(gathered))
    files["DATA.md"] = encode_text(_credits(project, selection, root))
    for built in documents:
        files |= {f"{archive.DOCUMENTS_FOLDER}/{name}": one for name, one in built.files().items()}
    files |= {f"audit/{name}": one for name, one in audit_files(project, documents).items()}
    archive.pack(target, manifest, files)
    return manifest


def _credits(project: Project, selection: Selection, root: str) -> str:
    lines = ["# Data", "", "Each source keeps its own licence, whatever that of this archive."]
    pins = load_pins(project.root).values()
    for pin in pins:
        place = f"{root}/{pin.path}" if pin.path in selection.leaving else "not in this archive"
        facts = {"File": place, "Licence": pin.licence, "Credit": pin.credit, "Address": pin.url}
        lines += ["", f"## {pin.name}", ""]
        lines += [f"- {k}: {v}" for k, v in {**facts, "SHA-256": pin.sha256}.items() if v]
    checksums: dict[str, str] = {}
    for record in records_in(project).values():
        for kind in ("folders", "files", "unnamed"):
            checksums |= record.inputs.get(kind, {})
    for name in sorted(selection.withheld.keys() - {pin.path for pin in pins}):
        lines += ["", f"## {name}", "", "- File: withheld", f"- Checksum: {checksums[name]}"]
    return "\n".join(lines) + "\n"


def make_anonymous(project: Project, names: Sequence[str], listener: Listener) -> list[str]:
    """Write a double-blind submission, and name its files. A refusal leaves no earlier one."""
    chosen = list(map(project.document, names))
    for path in files_under(project.build / "anonymous"):
        owned.remove(project, path)
    chosen = chosen or [one for one in default_documents(project) if not one.is_markdown]
    if not chosen or any(document.is_markdown for document in chosen):
        raise failure(None, None, "an anonymous release is of PDFs", "name a LaTeX document")
    names = [document.name for document in chosen]
    with new_folder(project, "anonymous", listener) as out, copy_of(project, listener) as copy:
        clues = identity.known_clues(project, copy.head)
        documents = copy.reduce(selection := copy.select(names, without=_disguise(copy)))
        listener.started("anonymous")
        write_atomically(copy.root / SETTINGS_FILE, _bare_settings(copy.project, names))
        loaded = {name for built in documents for name in built.loaded_files}
        found: list[Diagnostic] = []
        for name in selection.leaving:
            content = (copy.root / name).read_bytes()
            # Other figures keep their bytes, since a record may hold their checksums.
            if name in loaded and identity.is_signed(content, clues):
                write_atomically(copy.root / name, content := without_properties(content))
            found += identity.in_file(project, name, content, clues)
        refuse(in_order(one for one in found if not one.warning))  # the pages would repeat them
        for built in documents:
            pdf = without_properties(built.pdf.read_bytes())
            write_atomically(out / f"{built.name}.pdf", pdf)
            found += identity.in_pages(built, pdf, clues)
        refuse(in_order(one for one in found if not one.warning))
        listener.found(in_order(found))
        root, files = archive.laid_out(copy.root, selection.leaving)
        files["README.md"] = _README.format(root).encode()
        write_zip(out / "supplement.zip", files)
    return list(by_name(project.build / "anonymous"))


def _disguise(copy: Copy) -> set[str]:
    """Turn the switch on and the DOI off, and return the files that a supplement does not need."""
    copy.project = replace(copy.project, doi=None)
    # In the source itself, so that it holds wherever the supplement is rebuilt.
    documents = copy.project.documents.values()
    for main in {copy.root / one.main for one in documents if not one.is_markdown}:
        if main.is_file():
            write_atomically(main, r"\def\anonymousrelease{}" + read_text(main))
    about = set(filter(README_OR_LICENCE.fullmatch, copy.tracked))
    return {CITATION_FILE, *about.difference(copy.project.shared_files)}


def _bare_settings(project: Project, names: Sequence[str]) -> str:
    """Only what a build needs: no authors, addresses or comments."""
    everything = tomllib.loads(read_text(project.root / SETTINGS_FILE))
    ours = everything["tool"]["factpress"]
    ours = {key: ours[key] for key in ours if key not in ("anonymous", "overleaf", "zenodo")}
    ours["date"] = project.date
    for name, entry in ours["documents"].items():
        options = entry if isinstance(entry, dict) else {}
        main = project.documents[name].main
        ours["documents"][name] = {"main": main, **options, "default": name in names}
    given = everything.get("project", {})
    needs = {key: given[key] for key in ("requires-python", "dependencies") if key in given}
    package = {"name": "supplement", "version": "0", **needs}
    return tomlkit.dumps({"project": package, "tool": {"factpress": ours}})
