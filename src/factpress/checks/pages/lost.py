"""Computed content that falls off the paper: values, tables, figures and a step's output.

The PDF shows whether anything is drawn beyond the paper's edge. Only then is a `PageMap` made, to
tell whether that is computed.
"""

import re
from collections.abc import Collection
from contextlib import suppress

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.checks.source.typed import find_typed
from factpress.pdf.reading import first_overrun
from factpress.render.rendering import Piece, Rendering, Use
from factpress.tex.pagemap import PageMap, row_spans, with_points
from factpress.tex.twins import Typeset

_NARROWER = r"show fewer columns, let long text wrap, or put it in \resizebox{\linewidth}{!}{...}"
_SMALLER = r"draw it smaller, or give it [width=\linewidth,height=.8\textheight,keepaspectratio]"
_BREAKABLE = "outside any float or minipage, and on a page of one column"


def check_lost(typeset: Typeset, computed: Collection[str]) -> list[Diagnostic]:
    """An error, with no code, at each line whose computed content is partly off the paper.

    `computed` has the files that a @figure or a step made.
    """
    rendering, memo = typeset.rendering, typeset.workspace.memo("overruns")
    if not (computed or rendering.uses) or not (page := first_overrun(typeset.compiled.pdf, memo)):
        return []
    found = None
    outputs = rendering.sources.keys() & computed
    # TeX may have to read a step's number, and then a point beside it is an error.
    for numbers_too in (True, False) if outputs else (False,):
        with suppress(Failure):
            page_map = PageMap(typeset, _with_output_points(rendering, outputs, numbers_too))
            found = _findings(page_map, computed)
            if page_map.twin.compiled.log.error_counts <= typeset.compiled.log.error_counts:
                break
    if found is None:
        message = f"something falls off page {page}, and it may be a computed result"
        return [Diagnostic(rendering.document.main, None, message, warning=True)]
    return found


def _with_output_points(
    rendering: Rendering, outputs: Collection[str], numbers_too: bool
) -> list[Piece]:
    """Points around the rows and numbers of each output, which as a whole may float or define.

    They are named `output.N`, where the Nth piece is the command that loads the file.
    """
    pieces = list(rendering.pieces)
    for file in outputs:
        source, files = rendering.files.source(file), rendering.files
        numbers = find_typed({file: source.text}, files.project.commands) if numbers_too else []
        spans = row_spans(source) + [(n.start, n.end) for n in numbers if n.mode != "data"]
        name, position = "", 0
        for index, piece in enumerate(rendering.pieces):
            if piece.kind == "enter" and files.find(rendering.document, piece.name) == file:
                name, position = f"output.{index}", 0
            elif piece.file == file and piece.kind in ("text", "comment", "verbatim"):
                start = source.text.find(piece.text, position)
                position = start + len(piece.text)
                inside = [(a - start, b - start) for a, b in spans if start <= a and b <= position]
                text = with_points(piece.text, ((span, name) for span in inside))
                pieces[index] = piece._replace(text=text)
    return pieces


def _findings(page_map: PageMap, computed: Collection[str]) -> list[Diagnostic]:
    """One for each line of the author's, however often a loop or an overlay repeats it."""
    rendering, pictures = page_map.original.rendering, page_map.twin.pictures()
    on_slide = page_map.original.compiled.log.is_beamer
    found: dict[tuple[str, int | None], Diagnostic] = {}
    # On one line, what is too tall is reported before what is only too wide.
    for name, page, too_wide in sorted(page_map.cuts(), key=lambda cut: cut[1:]):
        place: tuple[str, int | None]
        if name in pictures and pictures[name].file in computed:
            what, place, hint = pictures[name].file, pictures[name].place, _SMALLER
        elif name.startswith("output."):
            piece = rendering.pieces[int(name.removeprefix("output."))]
            what = rendering.files.find(rendering.document, piece.name) or piece.name
            place, hint = (piece.file, piece.line), _remedy(None, True, too_wide, on_slide)
        elif name.isdigit() and (use := rendering.uses[int(name)]).kind == "val":
            what = f"\\{rendering.files.project.commands['val']}{{{use.expression}}}"
            line = rendering.sources.get(use.file, "").split("\n")[use.line - 1 : use.line]
            in_table = bool(use.cells or re.search(r"&|\\\\", "".join(line)))
            place, hint = (use.file, use.line), _remedy(use, in_table, too_wide, on_slide)
        else:
            continue
        edge = "the side" if too_wide else "the top or bottom"
        message = f"{what} is not shown in full: it falls off {edge} of page {page}"
        found.setdefault(place, Diagnostic(*place, message, hint))
    return list(found.values())


def _remedy(use: Use | None, in_table: bool, too_wide: bool, on_slide: bool) -> str:
    if too_wide:
        return _NARROWER if in_table else "let the line break before it, or make it shorter"
    if on_slide:
        return "show less on this slide, or split it into several"
    if use and use.cells:
        long = use.expression if use.is_long else f"{use.expression}|long"
        return f"break it across pages with {long}, {_BREAKABLE}"
    if in_table:
        return f"break the table across pages with the environment longtable, {_BREAKABLE}"
    return "a float or a minipage cannot break across pages: shorten it, or split it"
