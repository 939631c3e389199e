"""The audit: a tinted copy of each PDF, and one page from which every number can be traced."""

import base64
import io
import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import pikepdf
from PIL import Image

from factpress.base import owned
from factpress.base.diagnostics import Diagnostic
from factpress.base.files import read_text
from factpress.base.settings import Project
from factpress.pdf.reading import Box, PageText, around, page_pictures
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.door import Door
from factpress.pipeline.ledger import Json, LedgerUse, fields_of
from factpress.render.sentences import plain_text
from factpress.results.python.code import Listing, definitions_behind
from factpress.results.steps.notebook import read_notebook
from factpress.tex.pagemap import PageMap
from factpress.trace.evidence import Evidence
from factpress.trace.explain import Explainer
from factpress.trace.tints import tinted
from factpress.trace.wording import NO_KEY, citations
from factpress.values.formats import format_value
from factpress.values.keys import leaves, lineage, parts
from factpress.values.value import Value, is_single
from factpress.writers.text import as_text, write

_PICTURE_WIDTH = 1400  # pixels
_COLOURS = 96
_SCRIPTS = ("elements", "subjects", "trail", "pages", "lists", "search", "navigation")
_WEB = Path(__file__).parent / "web"


def write_audit(
    project: Project, documents: Sequence[BuiltDocument]
) -> tuple[list[Path], list[Diagnostic]]:
    """Fill build/audit/. Returns its files, the page first, and any warnings."""
    folder, files = project.build / "audit", audit_files(project, documents)
    for earlier in folder.glob("*.pdf"):
        if earlier.name not in files:
            owned.remove(project, earlier)
    moved = [one for name in files for one in owned.write(project, folder / name, files[name])]
    return [folder / name for name in files], moved


def audit_files(project: Project, documents: Sequence[BuiltDocument]) -> dict[str, bytes]:
    """The page and the tinted PDFs. The same build, TeX and PDFium give the same bytes.

    People send them around, so they hold only what an archive may.
    """
    evidence = Evidence(project)
    door = Door(project, evidence.catalogue, documents)
    explainer = Explainer(evidence, [(built.rendering, built.pages) for built in documents], door)
    with ThreadPoolExecutor() as pool:
        surveys = list(pool.map(lambda built: _survey(built, explainer), documents))
    data = {
        "documents": [described for _, described in surveys],
        "uses": list(_uses(project, explainer)),
        "withheld": sum(built.pages.count([]) for built in documents),
        "results": dict(_results(explainer)),
        "tests": list(_tests(explainer)),
        "alpha": evidence.facts.tests.alpha,
        "unkeyed": f"{NO_KEY.capitalize()}.",
        **_origins(project, explainer, door),
        "outputs": list(_outputs(project, documents, explainer)),
        "allowed": list(_allowed(documents)),
        "constants": explainer.constants,
        "citations": citations(explainer, documents),
    }
    tinted_copies = {f"{described['name']}.pdf": copy for copy, described in surveys if copy}
    return {"index.html": _html(data).encode(), **tinted_copies}


def _uses(project: Project, explainer: Explainer) -> Iterator[Json]:
    lines = cache(lambda file: read_text(project.root / file).split("\n"))
    for use in explainer.uses:
        yield vars(use) | {
            "value": None,  # the page has it under its key
            "text": use.text if use.kind == "value" else plain_text(use.text),
            "prints": explainer.printed_key(use),
            "written": _as_written(project, use, lines(use.file)[use.line - 1]),
            "chain": explainer.chain(explainer.makers(use.keys) or use.analyses),
        }


def _as_written(project: Project, use: LedgerUse, line: str) -> str:
    """A use with the plain text around it. Past a brace, command or comment, text may be hidden."""
    ours = "|".join(project.commands.values())
    plain = rf"\\(?:{ours})\{{[^{{}}]*\}}|\\[^A-Za-z]|(?!<!--|-->)[^\\%{{}}]"
    stretches = re.findall(rf"((?:{plain})+)|%.*|\\[A-Za-z]+|<!--|-->", line)
    found = [text.strip() for text in stretches if f"{{{use.expression}}}" in text]
    return found[0] if len(found) == 1 else use.expression


def _results(explainer: Explainer) -> Iterator[tuple[str, Json]]:
    """Each single result, and whatever else a use reads."""
    facts, nodes = explainer.facts, explainer.nodes
    read = {key for use in explainer.uses for key in use.keys}
    read |= {cell.key for use in explainer.uses for cell in use.cells}
    read |= {*facts.tests.pvalues, *explainer.in_figures}
    for key, node in nodes.items():
        # An estimate counts once: its point and bounds are no results, nor are rows' labels.
        own = is_single(node) and not any(is_single(nodes.get(k, [])) for k in lineage(key)[:-1])
        own = own and not explainer.table_labelled_by(key)
        first, *rest = parts(key)
        if key in read or (own and first != "tests") or (first == "const" and len(rest) == 1):
            shown = vars(explainer.result(key)) | {"computed": own and first in facts.records}
            if not is_single(node):  # the page folds a long list, so it can have every value
                inner = {k: as_text(one) for k, one in leaves(node, key) if not explainer.holder(k)}
                shown |= {"text": "", "members": inner}
            yield key, shown


def _tests(explainer: Explainer) -> Iterator[Json]:
    facts = explainer.facts
    for family, keys in facts.tests.families.items():
        for key in filter(explainer.nodes.__contains__, keys):
            values = [Value(facts.tests.pvalues[key].value, "pvalue")]
            # Without the private p-values, a correction would be of too few tests.
            values += facts.tests.adjusted[key].values() if "table" in facts["tests"] else ()
            yield {
                "key": key,
                "family": family,
                "p": [write(format_value(value, in_table=True)) for value in values],
                "significant": [value.value <= facts.tests.alpha for value in values],
            }


def _origins(project: Project, explainer: Explainer, door: Door) -> Json:
    """Each origin with the numbers of its listings, and once each the listings that they share."""
    numbers, origins = dict[Listing, int](), {}
    for name, origin in explainer.origins.items():
        producer = origin.producer
        code = definitions_behind(project.root, producer.file, producer.defined_as, origin.modules)
        scripts = (file for file in origin.scripts if not door.why_private_file(file))
        code += [_script(project, file) for file in scripts]
        origins[name] = vars(origin) | {
            "producer": fields_of(producer, "kind", "file", "line", "about"),
            "grid": None,  # `runs` has it in words
            "modules": [*origin.modules, *origin.scripts],
            "code": [numbers.setdefault(listing, len(numbers)) for listing in code],
        }
    return {"origins": origins, "code": [listing._asdict() for listing in numbers]}


def _script(project: Project, file: str) -> Listing:
    """Of a notebook only the code, since its saved output may show private rows."""
    notebook = read_notebook(path := project.root / file)
    return Listing(file, 1, "\n\n".join(notebook.code) if notebook else read_text(path))


def _outputs(
    project: Project, documents: Sequence[BuiltDocument], explainer: Explainer
) -> Iterator[Json]:
    loaded = {built.name: built.loaded_files for built in documents}
    for output in explainer.outputs():
        shown_in = [name for name, files in loaded.items() if files.intersection(output.files)]
        is_latex = shown_in and output.name.endswith(".tex")
        latex = read_text(project.root / output.name) if is_latex else ""
        yield vars(output) | {"documents": shown_in, "latex": latex}


def _allowed(documents: Sequence[BuiltDocument]) -> Iterator[Json]:
    for built in documents:
        for found, by in built.allowed:
            where = {"document": built.name, "file": found.file, "line": found.line}
            yield where | {"message": found.message, "code": found.code, "by": by}


def _survey(built: BuiltDocument, explainer: Explainer) -> tuple[bytes, Json]:
    """A document's tinted copy, and its title and pages with the spots that can be picked."""
    described = {"name": built.name, "marks": built.rendering.style.marks, "pages": []}
    if not built.compiled:  # Markdown has no pages
        return b"", described
    page_map, tints = PageMap(built.typeset), []
    pages = list(map(_page, page_map.pages, page_pictures(built.pdf, width=_PICTURE_WIDTH)))

    def add(page: int, boxes: list[Box], **subject: Any) -> None:
        placed = [_in_percent(box, page_map.pages[page - 1]) for box in boxes]
        pages[page - 1]["spots"].append(subject | {"boxes": placed})

    in_build = [place for place, found in enumerate(built.pages) if found != []]
    in_audit = [number for number, use in enumerate(explainer.uses) if use.document == built.name]
    for place, number in zip(in_build, in_audit, strict=True):
        for page, boxes in page_map.spots(place):
            add(page, boxes, use=number)
            tints.append((explainer.uses[number], page, boxes))
        for cell in range(len(explainer.uses[number].cells)):
            for page, boxes in page_map.spots(place, cell):
                add(page, [around(boxes)], use=number, cell=cell)
    made = {file for output in explainer.outputs() for file in output.files}
    for file, spot in page_map.pictures():
        if file in made:
            add(*spot, file=file)
    with pikepdf.open(built.pdf) as opened:
        title = str(opened.docinfo.get("/Title", ""))
    return tinted(built.pdf, tints, explainer), described | {"title": title, "pages": pages}


def _page(page: PageText, picture: Image.Image) -> Json:
    """Its picture, and its words with their boxes, so that a search can mark what it finds."""
    picture.quantize(_COLOURS, Image.Quantize.FASTOCTREE).save(png := io.BytesIO(), "PNG")
    text, places = page.spelling
    words = list(re.finditer(r"\S+", text))
    runs = (page.glyphs[places[word.start()] : places[word.end() - 1] + 1] for word in words)
    return {
        "picture": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}",
        "shape": round(picture.width / picture.height, 4),
        "words": " ".join(word[0] for word in words),
        "boxes": [_in_percent(around(glyph.box for glyph in run), page, 1) for run in runs],
        "spots": [],
    }


def _in_percent(box: Box, text: PageText, places: int = 2) -> list[float]:
    """Left, top, width and height, as CSS wants them, on the page as a viewer turns it."""
    page = text.edges
    across, down = page[2] - page[0], page[3] - page[1]
    left, width = (box[0] - page[0]) / across, (box[2] - box[0]) / across
    top, height = (page[3] - box[3]) / down, (box[3] - box[1]) / down
    for _ in range(text.quarter_turns):
        left, top, width, height = 1 - top - height, left, height, width
    return [round(100 * share, places) for share in (left, top, width, height)]


def _html(data: Json) -> str:
    page, style = read_text(_WEB / "page.html"), read_text(_WEB / "page.css")
    script = "\n".join(['"use strict";', *(read_text(_WEB / f"{name}.js") for name in _SCRIPTS)])
    # With no `<` in it, no text from data can end the element that holds it.
    embedded = json.dumps(data, separators=(",", ":"), default=vars).replace("<", r"\u003c")
    page = page.replace("/* style */", style).replace("/* script */", script)
    return page.replace("/* data */", embedded)
