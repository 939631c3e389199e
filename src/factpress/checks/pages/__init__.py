"""Faults that show only once TeX has set the pages."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pikepdf

from factpress.base.diagnostics import Diagnostic, did_you_mean
from factpress.base.files import read_text
from factpress.base.settings import SETTINGS_FILE
from factpress.base.toml import TomlTable
from factpress.checks.pages.lost import check_lost
from factpress.checks.pages.missing_glyphs import check_glyphs
from factpress.checks.source.bibliography import undefined_citation
from factpress.results.record import record_file
from factpress.results.steps.outputs import computed_files
from factpress.tex.log import Message
from factpress.tex.passes import Compiled
from factpress.tex.reads import PICTURES
from factpress.tex.twins import Typeset
from factpress.tex.workspace import Workspace

TOLERANCE = 1.0  # points of overflow that nobody would see

_UNDEFINED = re.compile(
    r"(Reference|Hyper reference|Citation) [`'](.*?)' (?:on page \S+ )?undefined"
)
_OVERFULL = re.compile(r"Overfull \\([hv])box \(([\d.]+)pt")


def check_pages(typeset: Typeset) -> list[Diagnostic]:
    workspace, _, _, compiled = typeset
    judged = (_judge(message, typeset) for message in compiled.log.warnings)
    # Each overlay of a slide reports its overflow again. The worst is kept.
    by_extent = sorted(filter(None, judged), key=lambda one: one.extent)
    found = list(
        {(d.file, d.line, d.message.split()[-1], d.subject): d for d in by_extent}.values()
    )
    project, outputs = workspace.project, computed_files(workspace.project)
    folders = {project.figures(document).resolve() for document in project.documents.values()}
    drawn = (path for path in compiled.read if path.parent in folders and path.suffix == ".pdf")
    computed = {*outputs, *map(project.relative, drawn)}
    found += [*check_glyphs(typeset), *check_lost(typeset, computed)]
    found += _older_figures(typeset, computed)
    for message in compiled.log.unevaluated:
        place = typeset.place(message)
        hint = "write the command out, with its braces, in a file that a plain \\input loads"
        found.append(Diagnostic(*place, f"this \\{message.text} reached TeX unevaluated", hint))
    return [*found, *_check_pdf(workspace, compiled)]


def _judge(message: Message, typeset: Typeset) -> Diagnostic | None:
    _, rendering, stage, compiled = typeset
    place = partial(typeset.place, message)
    if undefined := _UNDEFINED.search(message.text):
        kind, key = undefined.groups()
        if kind == "Citation":
            return undefined_citation(rendering, *place(key), key)
        labels = [
            c.argument for file in stage.files.values() for c in file.source.commands("label")
        ]
        text, hint = f"undefined reference '{key}'", did_you_mean(key, labels)
        return Diagnostic(*place(key), text, hint, code="undefined-reference", subject=key)
    if (overfull := _OVERFULL.match(message.text)) and float(overfull[2]) > TOLERANCE:
        points = round(float(overfull[2]))
        excess = f"{points} pt too {'wide' if overfull[1] == 'h' else 'tall'}"
        found = Diagnostic(*place(), "", code="overflow", extent=points)
        if compiled.log.is_beamer:
            text = f"the slide overflows: {excess}"
            return replace(found, message=text, hint="cut before you shrink")
        return replace(found, message=f"text runs into the margin: {excess}", warning=True)
    if re.search("Float too large|multiply defined", message.text):
        text = re.sub(r"^.*Warning: | on input line \d+|\.$", "", message.text)
        code = "overflow" if "Float" in text else "undefined-reference"
        return Diagnostic(*place(), text, warning=True, code=code, subject=text)
    return None


def _older_figures(typeset: Typeset, computed: set[str]) -> Iterator[Diagnostic]:
    """Pictures of the author's that TeX read, although a @figure of the same name is drawn."""
    workspace, project = typeset.workspace, typeset.workspace.project
    folders = list(map(project.figures, [workspace.document, *project.documents.values()]))
    for path in typeset.compiled.read:
        if path.suffix.lower() not in PICTURES or workspace.is_installed(path):
            continue
        file, record = project.relative(path), project.root / record_file("figure", path.stem)
        candidates = (folder / f"{path.stem}.pdf" for folder in folders)
        drawn = next(filter(Path.is_file, candidates), None)
        if drawn and record.is_file() and file not in computed and path.is_file():
            places = (one.place for one in typeset.pictures().values() if one.file == file)
            text = f"this includes {file}, not {project.relative(drawn)}, which @figure draws"
            hint = f"write \\includegraphics{{{path.stem}}}, or give the file another name"
            if drawn.parent != folders[0]:
                hint = f"give @figure a size for {workspace.document.name} and {hint}"
            yield Diagnostic(*next(places, (workspace.document.main, None)), text, hint)


def _check_pdf(workspace: Workspace, compiled: Compiled) -> Iterator[Diagnostic]:
    project, document = workspace.project, workspace.document
    with pikepdf.open(compiled.pdf) as pdf:
        pages, has_bitmaps = len(pdf.pages), _has_type3(pdf)
    if document.pages not in (None, pages):
        settings = TomlTable.parse(SETTINGS_FILE, read_text(project.root / SETTINGS_FILE))
        line = settings.table("tool").table("factpress").table("documents").line(document.name)
        message = f"'{document.name}' has {pages} pages, and is declared to have {document.pages}"
        yield Diagnostic(SETTINGS_FILE, line, message)
    if has_bitmaps:
        yield from _type3_culprits(workspace, compiled.read)


def _has_type3(pdf: Any) -> bool:
    def fonts(item: Any) -> Iterator[Any]:
        """A font may be an object of its own, or written inside a page's or a form's resources."""
        if isinstance(item, pikepdf.Dictionary | pikepdf.Stream):
            yield item
            resources: Any = item.get("/Resources", pikepdf.Dictionary())
            yield from resources.get("/Font", {}).values()

    return any(font.get("/Subtype") == "/Type3" for item in pdf.objects for font in fonts(item))


def _type3_culprits(workspace: Workspace, read: list[Path]) -> list[Diagnostic]:
    project, main = workspace.project, workspace.document.main
    found, type3 = [], Diagnostic(main, None, "", code="type3-font")
    for path in dict.fromkeys(path for path in read if path.suffix == ".pdf" and path.is_file()):
        with suppress(pikepdf.PdfError), pikepdf.open(path) as figure:
            if _has_type3(figure):
                hint = "draw it with @figure, or set matplotlib's pdf.fonttype to 42"
                if project.is_authors(path):
                    file, text, name = project.relative(path), "it has a Type 3 font", ""
                else:  # converted from EPS or installed with TeX, so its path varies
                    name = path.stem.removesuffix("-eps-converted-to")
                    file, text = main, f"the picture {name} has a Type 3 font"
                found.append(replace(type3, file=file, message=text, hint=hint, subject=name))
    # One finding for each family, which the first two letters name: ecrm1000 and ecbx1200 are ec.
    families: dict[str, list[str]] = {}
    for font in sorted({path.stem for path in read if re.fullmatch(r"\.\d+pk", path.suffix)}):
        families.setdefault("ec" if font.startswith("tc") else font[:2], []).append(font)
    for family, fonts in (families or ({} if found else {"": []})).items():
        text = f"the PDF has a Type 3 (bitmap) font: {', '.join(fonts)}".rstrip(": ")
        hint = "load a font with outlines, such as \\usepackage{lmodern}"
        found.append(replace(type3, message=text, hint=hint, subject=family))
    return found
