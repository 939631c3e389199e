"""Changes to pandoc's tree, in its JSON form. They use only what pandoc 2.17 and 3 share."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from pylatex import escape_latex

from factpress.share.pandoc.simplify import CAPTION, HEAD
from factpress.share.pandoc.slots import END, NUMBER, SLOT, Slots
from factpress.values.printed import Group, Printed
from factpress.writers import text

Node = dict[str, Any]

NO_ATTRIBUTES: list[Any] = ["", [], []]
BREAK = {"t": "LineBreak", "is_end": True}  # where it can, it ends the paragraph
_LINE, _PADDING = 65, 3  # characters across a page, and around a cell
_LOOKS = {
    "italic": "Emph",
    "bold": "Strong",
    "underline": "Underline",
    "superscript": "Superscript",
}


def node(kind: str, content: Any) -> Node:
    return {"t": kind, "c": content}


def changed(tree: Any, change: Callable[[Node], list[Node]]) -> Any:
    """The tree with each node replaced by those that `change` gives, inner nodes first."""
    if isinstance(tree, dict):
        return {key: changed(value, change) for key, value in tree.items()}
    if not isinstance(tree, list):
        return tree
    items = (changed(item, change) for item in tree)
    return [new for x in items for new in (change(x) if isinstance(x, dict) and "t" in x else [x])]


def nodes(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict) and "t" in tree:
        yield tree
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(part)


def filled(slots: Slots, old: Node) -> list[Node]:
    """A node with its slots filled, and with the marks of `simplify` carried out."""
    match old["t"], old.get("c"):
        case "Str", str(words):
            parts = enumerate(SLOT.split(words))
            return [
                x for n, part in parts for x in (_slot(slots, int(part)) if n % 2 else _str(part))
            ]
        case "Math", [kind, formula]:
            return [node("Math", [kind, as_text(slots, formula, r"\text{{{}}}", _escaped)])]
        case "Code" | "CodeBlock", [attributes, code]:
            return [node(old["t"], [attributes, as_text(slots, code)])]
        case "Link" | "Image", [attributes, inner, target]:
            return [node(old["t"], [attributes, inner, [as_text(slots, x) for x in target]])]
        case "Para" | "Plain", list(inlines):
            lines = groupby(inlines, lambda inline: "is_end" in inline)
            return [x for is_end, line in lines if not is_end for x in _paragraph(old, list(line))]
        case "Table", [_, _, columns, head, [body], _]:
            _fit(columns, [cells for _, cells in head[1] + body[3]])
            rows = [HEAD in str(row) for row in body[3]]
            count = rows.index(True) + 1 if True in rows else 0
            head[1], body[3] = head[1] + body[3][:count], body[3][count:]
    return [old]


def _fit(columns: list[Any], rows: list[Any]) -> None:
    """Each column holds its longest word. With no widths, LibreOffice would break numbers."""
    least, most = [_PADDING] * len(columns), [_PADDING] * len(columns)
    for row in (row for row in rows if len(row) == len(columns)):
        for place, cell in enumerate(row):
            strings = (one["c"] if one["t"] == "Str" else " " for one in nodes(cell))
            words = SLOT.sub("", "".join(strings)).replace(END, "").split()
            least[place] = max(least[place], max(map(len, words), default=0) + _PADDING)
            most[place] = max(most[place], len(" ".join(words)) + _PADDING)
    share = min(1, max(0, _LINE - sum(least)) / max(1, sum(most) - sum(least)))
    for column, low, high in zip(columns, least, most, strict=True):
        column[1] = node("ColWidth", (low + share * (high - low)) / max(sum(least), _LINE))


def as_text(slots: Slots, words: str, form: str = "{}", escape: Callable[[str], str] = str) -> str:
    """For where pandoc keeps a string, and no nodes."""

    def content(found: re.Match[str]) -> str:
        lines = slots[int(found[1])].lines
        return form.format(found[0] + escape(" ".join(map(text.write, lines))) + END)

    return SLOT.sub(content, words)


def _escaped(words: str) -> str:
    return re.sub(r"[\\{}%&#$_]", lambda found: str(escape_latex(found[0])), words)


def _str(words: str) -> list[Node]:
    return [node("Str", words)] if words else []


def _slot(slots: Slots, number: int) -> list[Node]:
    slot, start = slots[number], NUMBER.format(number)
    if slot.png:
        image = node("Image", [NO_ATTRIBUTES, [], [slots.picture(slot.png, ".png"), ""]])
        return [*_str(start + END), image]
    if not (slot.lines or slot.holds):
        return []
    first, *others = [*map(_inlines, slot.lines)] or [[]]
    marked = [*_str(start), *first, *_str(END)]
    return marked + [x for line in others for x in (BREAK, *line)]


def _inlines(printed: Printed) -> list[Node]:
    if not isinstance(printed, Group):
        return _str(text.write(printed))
    inner = [inline for part in printed.parts for inline in _inlines(part)]
    return [node(_LOOKS[printed.look], inner)] if printed.look in _LOOKS else inner


def _paragraph(old: Node, inlines: list[Node]) -> list[Node]:
    """Nothing if it is empty, as after a command that only sets the layout."""
    while inlines and inlines[0]["t"] in ("Space", "SoftBreak", "LineBreak"):
        inlines.pop(0)
    if inlines and inlines[0]["t"] == "Str" and (start := inlines[0]["c"]).startswith(CAPTION):
        style = "Table Caption" if start[1] == "t" else "Image Caption"
        paragraph = node("Para", _str(start[2:]) + inlines[1:])
        return [node("Div", [["", ["caption"], [["custom-style", style]]], [paragraph]])]
    return [node(old["t"], inlines)] if inlines else []
