"""Phrases that the terminal and the audit page share."""

from __future__ import annotations

from collections.abc import Sequence


def on_pages(document: str, pages: Sequence[int] | None) -> str:
    if pages is None:
        return f"{document}, page unknown"
    if not pages:
        return f"{document}, on no page"
    return f"{document} {'p.' if len(pages) == 1 else 'pp.'} {', '.join(map(str, pages))}"


def sentence(latex: str) -> str:
    """A claim's or waiver's text without its markup. Values in it are plain text already."""
    from pylatexenc.latex2text import LatexNodes2Text

    protected = latex.replace(r"\%", "%").replace("%", r"\%")
    return " ".join(LatexNodes2Text().latex_to_text(protected).split()) or latex
