"""Set one part alone, and put its pages in place of the old ones."""

import io
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache

import pikepdf

from factpress.front.watch.parts import Footprint, footprints
from factpress.tex.output import Output
from factpress.tex.stage import Stage

_PAGE_ENTRIES = ("/Contents", "/Resources", "/Annots", "/Group", "/Trans", "/Dur")


def splice_part(
    output: Output, stage: Stage, old: Footprint, whole: bytes, is_only_change: Callable[[], bool]
) -> bytes | None:
    """The whole PDF with this part set anew; None if it has a mistake, or others would change."""
    with ExitStack() as opened:

        @cache
        def target() -> pikepdf.Pdf | None:
            """Parsed while TeX runs, since that takes a while for a long PDF."""
            pdf = opened.enter_context(pikepdf.open(io.BytesIO(whole)))
            _ = len(pdf.objects)  # which reads them all, as saving would
            return pdf if is_only_change() else None

        code, _ = output.run(stage, line=old.instruction, meanwhile=target)
        new = footprints(output.file(".aux")).get(old.number)
        if code or not new or not new.fits(old) or not (pdf := target()):
            return None
        part = opened.enter_context(pikepdf.open(output.file(".pdf")))
        _replace_pages(pdf, old.pages, part, new.pages)
        pdf.save(
            spliced := io.BytesIO(),
            compress_streams=False,
            fix_metadata_version=False,
            object_stream_mode=pikepdf.ObjectStreamMode.disable,
            stream_decode_level=pikepdf.StreamDecodeLevel.none,
        )
    return spliced.getvalue()


def _replace_pages(pdf: pikepdf.Pdf, old: range, part: pikepdf.Pdf, new: range) -> None:
    pairs = zip(pdf.pages[old.start : old.stop], part.pages[new.start : new.stop], strict=True)
    places = {}
    for old_page, new_page in pairs:
        # Links and bookmarks lead to the page's object, so that stays and its entries go.
        page, fresh = old_page.obj, new_page.obj
        places[fresh.objgen] = page
        entries = pikepdf.Dictionary({key: fresh[key] for key in _PAGE_ENTRIES if key in fresh})
        copied = pdf.copy_foreign(part.make_indirect(entries))
        for key in _PAGE_ENTRIES:
            if key in copied:
                page[key] = copied[key]
            elif key in page:
                del page[key]
    _move_targets(pdf, part, places)


def _move_targets(
    pdf: pikepdf.Pdf, part: pikepdf.Pdf, places: dict[tuple[int, int], pikepdf.Dictionary]
) -> None:
    """Links into the part lead to where its text now lies. `places` has each new page's place."""
    if not all("/Dests" in each.Root.get("/Names", {}) for each in (pdf, part)):
        return
    targets = pikepdf.NameTree(pdf.Root.Names.Dests)
    for name, target in pikepdf.NameTree(part.Root.Names.Dests).items():
        page, *view = list(target.D if isinstance(target, pikepdf.Dictionary) else target)
        # pdfTeX stands in for each target of a skipped part with /Fit on the first page.
        is_placed = isinstance(page, pikepdf.Dictionary) and view != [pikepdf.Name.Fit]
        if is_placed and page.objgen in places and name in targets:
            targets[name] = pikepdf.Dictionary(D=[places[page.objgen], *view])
