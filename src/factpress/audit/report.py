"""The audit: a tinted copy of each PDF, and one page from which every number can be traced."""

from __future__ import annotations

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pikepdf

from factpress.audit.contents import contents
from factpress.audit.ledger import Entry, Ledger, gather
from factpress.audit.pictures import pictures, require_poppler
from factpress.audit.spots import Box, find_spots, read_pages
from factpress.audit.tints import tinted
from factpress.build.documents import current_warnings
from factpress.build.lock import build_lock
from factpress.diagnostics import failure
from factpress.files import write_atomically
from factpress.results.discover import discover
from factpress.results.facts import Facts, load_facts
from factpress.settings import Document, Project

PAGE = "index.html"

_WEB = Path(__file__).parent / "web"


def write_audit(project: Project, documents: Iterable[Document] | None = None) -> list[Path]:
    """Fill build/audit/, and return its files, the page first."""
    folder = project.build / "audit"
    with build_lock(project):
        files = audit_files(project, documents)
        for earlier in folder.glob("*.pdf"):
            if earlier.name not in files:
                earlier.unlink()
        for name, content in files.items():
            write_atomically(folder / name, content)
    return [folder / name for name in files]


def audit_files(project: Project, documents: Iterable[Document] | None = None) -> dict[str, bytes]:
    """The page and the tinted PDFs of some built documents, by default the usual ones.

    The same build gives the same bytes, with the same TeX and Poppler.
    """
    usual = (document for document in project.documents.values() if document.default)
    chosen, catalogue = list(usual if documents is None else documents), discover(project)
    require_poppler()
    for document in chosen:
        if current_warnings(project, document, catalogue) is None:
            pdf = project.relative(project.pdf(document))
            raise failure(pdf, None, "it is missing or out of date", "build it, then audit it")
    facts = load_facts(project, catalogue)
    ledger = gather(project, catalogue, facts, chosen)
    with ThreadPoolExecutor() as pool:
        drawn = pool.map(pictures, map(project.pdf, chosen))
        surveys = list(pool.map(lambda one: _survey(project, one, facts, ledger), chosen))
    data: dict[str, Any] = contents(project, ledger, facts) | {"documents": []}
    files: dict[str, bytes] = {}
    for document, (copy, title, pages), images in zip(chosen, surveys, drawn, strict=True):
        files[f"{document.name}.pdf"] = copy
        pages = [page | {"picture": image} for page, image in zip(pages, images, strict=True)]
        data["documents"].append({"name": document.name, "title": title, "pages": pages})
    return {PAGE: _html(data).encode(), **files}


def _survey(
    project: Project, document: Document, facts: Facts, ledger: Ledger
) -> tuple[bytes, str, list[dict[str, Any]]]:
    """A document's tinted copy, its title, and each page's text and spots."""
    pdf, texts = project.pdf(document), read_pages(project.pdf(document))
    uses: dict[int, Entry] = {
        number: use for number, use in enumerate(ledger["uses"]) if use["document"] == document.name
    }
    spots = find_spots(project, document, facts, texts, [use["pages"] for use in uses.values()])
    with pikepdf.open(pdf) as opened:
        title = str(opened.docinfo.get("/Title", ""))
    pages: list[dict[str, Any]] = [
        {"text": text.spelling[0], "shape": round(_shape(text.edges), 4), "spots": []}
        for text in texts
    ]
    for number, found in zip(uses, spots, strict=True):
        for spot in found:
            boxes = [_in_percent(box, texts[spot.page - 1].edges) for box in spot.boxes]
            pages[spot.page - 1]["spots"].append({"use": number, "boxes": boxes})
    return tinted(pdf, list(zip(uses.values(), spots, strict=True)), ledger), title, pages


def _shape(page: Box) -> float:
    return (page[2] - page[0]) / (page[3] - page[1])


def _in_percent(box: Box, page: Box) -> list[float]:
    """Left, top, width and height, as CSS wants them."""
    left, bottom, right, top = box
    width, height = page[2] - page[0], page[3] - page[1]
    shares = (left - page[0], page[3] - top, right - left, top - bottom)
    return [round(100 * a / b, 2) for a, b in zip(shares, (width, height) * 2, strict=True)]


def _html(data: dict[str, Any]) -> str:
    page, style, script = (
        (_WEB / f"page.{ending}").read_text(encoding="utf-8") for ending in ("html", "css", "js")
    )
    # With no `<` in it, no text from data can end the element that holds it.
    embedded = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    page = page.replace("/* style */", style).replace("/* script */", script)
    return page.replace("/* data */", embedded)
