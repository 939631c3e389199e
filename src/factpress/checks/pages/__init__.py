"""Faults that show only once TeX has set the pages."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import pikepdf

from factpress.base.diagnostics import Diagnostic, did_you_mean
from factpress.base.files import read_text
from factpress.base.settings import SETTINGS_FILE, Project
from factpress.base.toml import TomlTable
from factpress.checks.pages.lost import check_lost
from factpress.checks.pages.missing_glyphs import check_glyphs
from factpress.checks.source.bibliography import undefined_citation
from factpress.results.record import record_file
from factpress.results.steps.declared import computed_files
from factpress.tex.reads import PICTURES
from factpress.tex.twins import Typeset

_TOLERANCE = 1.0  # points of overflow that nobody would see
_UNDEFINED = re.compile(
    r"(?P<kind>Reference|Hyper reference|Citation) [`'](?P<key>.*?)' (?:on page \S+ )?undefined"
)
_OVERFULL = re.compile(r"Overfull \\([hv])box \(([\d.]+)pt")


def check_pages(typeset: Typeset) -> list[Diagnostic]:
    project, compiled = typeset.workspace.project, typeset.compiled
    folders = {project.figures(document).resolve() for document in project.documents.values()}
    drawn = (path for path in compiled.read if path.suffix == ".pdf" and path.parent in folders)
    computed = {*computed_files(project), *map(project.relative, drawn)}
    # Each overlay of a slide reports its overflow again. The worst is kept.
    logged = sorted(_logged(typeset), key=lambda one: one.extent)
    worst = {(one.file, one.line, one.message.split()[-1], one.subject): one for one in logged}
    found = [*worst.values(), *check_glyphs(typeset), *check_lost(typeset, computed)]
    found += _older_figures(typeset, computed)
    for message in compiled.log.unevaluated:
        text = f"this \\{message.text} reached TeX unevaluated"
        hint = "write the command out, with its braces, in a file that a plain \\input loads"
        found.append(Diagnostic(*typeset.place(message), text, hint))
    return [*found, *_check_pdf(typeset)]


def _logged(typeset: Typeset) -> Iterator[Diagnostic]:
    """Those of TeX's warnings that an author should see."""
    log, sources = typeset.compiled.log, [file.source for file in typeset.stage.files.values()]
    for message in log.warnings:
        if undefined := _UNDEFINED.search(message.text):
            key = undefined["key"]
            place = typeset.place(message, key)
            if undefined["kind"] == "Citation":
                yield undefined_citation(typeset.rendering, *place, key)
            else:
                labels = (one.argument for source in sources for one in source.commands("label"))
                text, hint = f"undefined reference '{key}'", did_you_mean(key, labels)
                yield Diagnostic(*place, text, hint, code="undefined-reference", subject=key)
        elif (overfull := _OVERFULL.match(message.text)) and float(overfull[2]) > _TOLERANCE:
            points = round(float(overfull[2]))
            excess = f"{points} pt too {'wide' if overfull[1] == 'h' else 'tall'}"
            found = partial(Diagnostic, *typeset.place(message), code="overflow", extent=points)
            if log.is_beamer:
                yield found(f"the slide overflows: {excess}", "cut before you shrink")
            else:
                yield found(f"text runs into the margin: {excess}", warning=True)
        elif re.search("Float too large|multiply defined", message.text):
            text = re.sub(r"^.*Warning: | on input line \d+|\.$", "", message.text)
            code = "overflow" if "Float" in text else "undefined-reference"
            yield Diagnostic(*typeset.place(message), text, warning=True, code=code, subject=text)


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


def _check_pdf(typeset: Typeset) -> Iterator[Diagnostic]:
    project, document = typeset.workspace.project, typeset.workspace.document
    with pikepdf.open(typeset.compiled.pdf) as pdf:
        pages, has_bitmaps = len(pdf.pages), _has_type3(pdf)
    if document.pages not in (None, pages):
        settings = TomlTable.parse(SETTINGS_FILE, read_text(project.root / SETTINGS_FILE))
        line = settings.table("tool").table("factpress").table("documents").line(document.name)
        message = f"'{document.name}' has {pages} pages, and is declared to have {document.pages}"
        yield Diagnostic(SETTINGS_FILE, line, message)
    if has_bitmaps:
        yield from _type3_culprits(project, document.main, typeset.compiled.read)


def _has_type3(pdf: pikepdf.Pdf) -> bool:
    """A font may be an object of its own, or written inside a page's or a form's resources."""
    items = (one.stream_dict if isinstance(one, pikepdf.Stream) else one for one in pdf.objects)
    dictionaries = (one for one in items if isinstance(one, pikepdf.Dictionary))
    return any(b"/Subtype /Type3 " in one.unparse(resolved=True) for one in dictionaries)


def _type3_culprits(project: Project, main: str, read: list[Path]) -> list[Diagnostic]:
    found, type3 = [], partial(Diagnostic, code="type3-font")
    hint = "draw it with @figure, or set matplotlib's pdf.fonttype to 42"
    for path in dict.fromkeys(path for path in read if path.suffix == ".pdf" and path.is_file()):
        with suppress(pikepdf.PdfError), pikepdf.open(path) as figure:
            if not _has_type3(figure):
                continue
            if project.is_authors(path):
                found.append(type3(project.relative(path), None, "it has a Type 3 font", hint))
            else:  # converted from EPS or installed with TeX, so its path varies
                name = path.stem.removesuffix("-eps-converted-to")
                text = f"the picture {name} has a Type 3 font"
                found.append(type3(main, None, text, hint, subject=name))
    # One finding for each family, which the first two letters name: ecrm1000 and ecbx1200 are ec.
    families: dict[str, list[str]] = {}
    for font in sorted({path.stem for path in read if re.fullmatch(r"\.\d+pk", path.suffix)}):
        families.setdefault("ec" if font.startswith("tc") else font[:2], []).append(font)
    for family, fonts in (families or ({} if found else {"": []})).items():
        text = f"the PDF has a Type 3 (bitmap) font: {', '.join(fonts)}".rstrip(": ")
        hint = "load a font with outlines, such as \\usepackage{lmodern}"
        found.append(type3(main, None, text, hint, subject=family))
    return found
