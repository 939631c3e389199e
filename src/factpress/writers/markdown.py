"""Printed nodes as GitHub's Markdown, which pandoc reads too."""

import re
from typing import Any

from factpress.values.printed import Cell, Grid, Group, Printed, Symbol, is_raw, is_words
from factpress.values.value import Unprintable
from factpress.writers import html, text

_LOOKS = {"italic": "*{}*", "bold": "**{}**", "underline": "<u>{}</u>"}
_RULES = {"l": ":--", "c": ":-:", "r": "--:"}
# A < before a space or a digit opens no tag, and an _ inside a word no emphasis.
_SPECIAL = re.compile(r"[\\`*\[\]|$&~@#^{>]|<(?![\s\d.])|\b_|_\b")
_BLOCK_START = re.compile(r"^(\d{1,9}(?=[.)](?: |$))|(?=[-+=]+(?: |$)))")  # of a list or a rule
_IN_FORMULA = str.maketrans(
    {",": "{,}", "%": r"\%", "$": r"\$", "−": "-", "–": r"\text{–}", " ": r"\ ", "\u2009": r"\,"}
)


def escape(words: str) -> str:
    """Text from data stays text: no markup, link, formula, list or end of a cell."""
    words = _SPECIAL.sub(r"\\\g<0>", re.sub(r"[ \t\r\n]+", " ", words))
    return _BLOCK_START.sub(r"\1\\", words)


def write(node: Printed) -> str:
    """A table has one row of headings, since Markdown has no spans."""
    if isinstance(node, Grid):
        header = [list(map(write, node.header)), [_RULES[align] for align in node.alignment]]
        rows = [list(map(_cell, row)) for row in node.rows]
        lines = [f"| {' | '.join(row)} |" for row in (rows if is_raw(node) else header + rows)]
        return "\n\n".join(["\n".join(lines), *([] if is_raw(node) else map(write, node.notes))])
    if isinstance(node, Group) and node.look != "superscript":
        content = "".join(map(write, node.parts))
        return _LOOKS.get(node.look, "{}").format(content) if content else ""
    if isinstance(node, Symbol):
        return re.sub(r"[*$|]", r"\\\g<0>", text.write(node))
    return escape(text.write(node))


def _cell(cell: Cell) -> str:
    """Markdown has no shading, so a highlighted row has its labels in bold."""
    look: Any = "bold" if cell.is_highlighted and not cell.key else ""
    return "" if cell.is_repeat else write(Group((cell.inline,), look))


def in_html(node: Printed) -> str:
    """For a block of HTML, where Markdown's escapes would show. It is inert as Markdown too."""
    return re.sub(r"[\\`*_\[\]|$~^@\r\n]", lambda x: f"&#{ord(x[0])};", html.write(node))


def in_formula(node: Printed) -> str:
    """For MathJax and KaTeX, which know few of the commands that the LaTeX writer uses."""
    plain = text.write(node)
    if isinstance(node, Grid) or (is_words(node) and re.search(r"[^\w .,()/+-]|_", plain)):
        raise Unprintable("a formula in Markdown can hold only a number or plain words")
    return rf"\text{{{plain}}}" if is_words(node) else plain.translate(_IN_FORMULA)
