"""Have TeX set pieces of LaTeX as a built document would, with its macros, labels and citations."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from PIL import ImageOps

from factpress.pdf.reading import Glyph, PageText, page_pictures, read_pages, readable
from factpress.pipeline.built import BuiltDocument
from factpress.render.comments import without_comments
from factpress.syntax.latex.source import Source
from factpress.tex.output import Output
from factpress.tex.passes import run_pass
from factpress.tex.stage import LATEX, PRELUDE, join, stage
from factpress.values.printed import Group, Look, Text

_WIDE = "490cm"  # so that each paragraph is one line
_DPI = 300
_SETTINGS = r"(?:tikz|pgfplots|lst)set|graphicspath|sisetup|usetikzlibrary"


class Snippet(NamedTuple):
    latex: str
    is_picture: bool = False


class Setting(NamedTuple):
    """What TeX made of a snippet."""

    lines: list[Group]
    png: bytes = b""
    error: str = ""


def set_apart(built: BuiltDocument, snippets: Sequence[Snippet]) -> list[Setting]:
    """One pass sets them all, in order. Raises `TexError` if one of them stops TeX."""
    workspace = replace(built.workspace, home=built.workspace.home / "snippets")
    workspace.kept_auxiliary.save(built.workspace.kept_auxiliary.load() or {})
    staged, pages = stage(built.rendering), [_definitions(built)]
    for number, (latex, is_picture) in enumerate(snippets):
        # A text starts with a full stop, which shows where its baseline is.
        staged.generated[f"factpress-snippet-{number}.tex"] = latex if is_picture else f".{latex}"
        width = r"\textwidth" if is_picture else _WIDE
        pages.append(rf"\factpresssnippet{{{number}}}{{{width}}}")
    staged.generated["factpress-snippets.tex"] = "\n".join(pages)
    staged.generated[PRELUDE] += (LATEX / "snippets.tex").read_text(encoding="utf-8")
    staged.generated[PRELUDE] += r"\AddToHook{begindocument/end}{\input{factpress-snippets}"
    staged.generated[PRELUDE] += r"\end{document}}"
    workspace.write_source(staged.texts())
    log = run_pass(output := Output(workspace), staged)
    texts, settings = read_pages(pdf := output.file(".pdf").read_bytes()), []
    for number, snippet in enumerate(snippets):
        errors = [one.text for one in log.errors if f"-snippet-{number}.tex" in one.file]
        if errors or not (marked := log.marks.get(f"snippet.{number}")):
            settings.append(Setting([], error=next(iter(errors), "it made no page")))
        else:
            png = _png(pdf, marked[0] - 1) if snippet.is_picture else b""
            settings.append(Setting(_lines(texts[marked[0] - 1], not snippet.is_picture), png))
    return settings


def _definitions(built: BuiltDocument) -> str:
    """Those that follow `\\begin{document}`, other than of how a counter prints."""
    pieces = (piece for piece in built.rendering.pieces if piece.kind != "enter")
    source = Source.of(without_comments(join(pieces, built.rendering.uses).text))
    first = source.begin_document.end if source.begin_document else 0
    commands = [
        *source.commands("makeat(?:letter|other)", arguments=0),
        *source.commands(_SETTINGS),
    ]
    spans = [(one.start, one.end) for one in commands]
    spans += ((d.start, d.end) for d in source.definitions if not re.match("the|fnum", d.name))
    spans = [(start, end) for start, end in spans if start >= first and not source.depth_at(start)]
    return "".join(f"{source.text[start:end]}%\n" for start, end in sorted(spans))


def _lines(page: PageText, has_stop: bool) -> list[Group]:
    lines, (text, indexes) = [], page.spelling
    for line in re.finditer(".+", text):
        glyphs = [page.glyphs[index] for index in indexes[line.start() : line.end()]]
        looks = zip(line[0], (_look(glyph, glyphs[0]) for glyph in glyphs), strict=True)
        runs = groupby(list(looks)[has_stop and not line.start() :], lambda pair: pair[1])
        parts = [Group((Text(readable("".join(c for c, _ in run))),), look) for look, run in runs]
        lines += [Group(tuple(parts))] if parts else []
    return lines


def _look(glyph: Glyph, first: Glyph) -> Look:
    (_, bottom, _, top), (_, base, _, height) = glyph.box, first.box
    is_raised = bottom - base > (height - base) / 4 and top - bottom < 0.95 * (height - base)
    return "superscript" if is_raised else glyph.look


def _png(pdf: bytes, page: int) -> bytes:
    [picture] = page_pictures(pdf, dpi=_DPI, only=[page])
    if not (inked := ImageOps.invert(picture).getbbox()):
        return b""
    picture.crop(inked).save(png := io.BytesIO(), "PNG", dpi=(_DPI, _DPI))
    return png.getvalue()
