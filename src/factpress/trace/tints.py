"""A copy of a published PDF with an annotation over each use. The pages' own content is kept."""

import io
from collections.abc import Iterable
from pathlib import Path

import pikepdf
from pikepdf import Dictionary, Name

from factpress.base.files import decode_output, encode_text
from factpress.pdf.reading import Box, around
from factpress.pipeline.ledger import LedgerUse
from factpress.trace.explain import Explainer

# Colour and opacity. Each goes beneath those before it, and all beneath the page's own links.
_TINTS = {
    "value": ((0.2, 0.6, 0.95), 0.28),
    "waiver": ((0.9, 0.62, 0.0), 0.35),
    "claim": ((0.0, 0.62, 0.45), 0.14),
}
_LABELS = {"value": "Value", "claim": "Holds while", "waiver": "Typed"}
_MARGIN = 0.8  # points
_PRINTED = 4  # an annotation's flag


def tinted(
    pdf: Path, spots: Iterable[tuple[LedgerUse, int, list[Box]]], explainer: Explainer
) -> bytes:
    """Each spot is a use, a page, and a box for each of its lines there."""
    with pikepdf.open(pdf) as copy:
        for use, number, lines in sorted(spots, key=lambda spot: list(_TINTS).index(spot[0].kind)):
            page, tint = copy.pages[number - 1].obj, _tint(copy, use, lines, _note(use, explainer))
            page.Annots = pikepdf.Array([tint, *page.get("/Annots", [])])
        output = io.BytesIO()
        copy.save(output, deterministic_id=True)
    return output.getvalue()


def _note(use: LedgerUse, explainer: Explainer) -> str:
    origins = [explainer.origins[name] for name in explainer.chain(use.analyses)]
    constants = filter(None, map(explainer.constants.get, use.constants))
    lines = [
        (_LABELS[use.kind], use.expression),
        ("Keys", "" if use.keys == [use.expression] else ", ".join(use.keys)),
        *(("Code", f"{one.producer.file}:{one.producer.line}, {one.title}") for one in origins),
        ("Data", ", ".join(dict.fromkeys(file.name for one in origins for file in one.data))),
        *(("Cited from", constant["source"]) for constant in constants),
        ("Written at", f"{use.file}:{use.line}"),
    ]
    return "\n".join(f"{label}: {text}" for label, text in lines if text)


def _tint(pdf: pikepdf.Pdf, use: LedgerUse, lines: list[Box], note: str) -> pikepdf.Object:
    colour, opacity = _TINTS[use.kind]
    boxes = [
        (round(left - _MARGIN, 2), round(bottom, 2), round(right + _MARGIN, 2), round(top, 2))
        for left, bottom, right, top in lines
    ]
    shapes = " ".join(f"{x0} {y0} {x1 - x0:.2f} {y1 - y0:.2f} re" for x0, y0, x1, y1 in boxes)
    appearance = pdf.make_stream(
        f"/Tint gs {' '.join(map(str, colour))} rg {shapes} f".encode(),
        Subtype=Name.Form,
        BBox=around(boxes),
        Resources=Dictionary(ExtGState=Dictionary(Tint=Dictionary(ca=opacity))),
    )
    return pdf.make_indirect(
        Dictionary(
            Type=Name.Annot,
            Subtype=Name.Highlight,
            Rect=around(boxes),
            QuadPoints=[n for x0, y0, x1, y1 in boxes for n in (x0, y1, x1, y1, x0, y0, x1, y0)],
            C=colour,
            F=_PRINTED,
            Contents=decode_output(encode_text(note)),
            AP=Dictionary(N=appearance),
        )
    )
