"""What pandoc is not trusted to read. It gets a placeholder for each, which is filled later."""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, groupby
from typing import Any

from pylatex import escape_latex

from factpress.base.files import sha256
from factpress.pipeline.built import BuiltDocument
from factpress.render.rendering import Rendering, Use
from factpress.render.writing import write_at
from factpress.share.pandoc.simplify import CAPTION, HEAD
from factpress.share.pandoc.tree import BREAK, NO_ATTRIBUTES, Node, node, nodes
from factpress.values.printed import NOTHING, Cell, Grid, Group, Markup, Printed, is_raw, roles
from factpress.writers import latex, text

# These are private characters, which no value can hold. A filled slot is NUMBER, content, END.
NUMBER, END = "\ue000{}\ue001", "\ue002"
SLOT = re.compile(NUMBER.format(r"(\d+)"))
_LINE, _PADDING = 65, 3  # characters across a page, and around a cell
_LOOKS = {
    "italic": "Emph",
    "bold": "Strong",
    "underline": "Underline",
    "superscript": "Superscript",
}


@dataclass
class Slot:
    """A value or a table's cell, or else a snippet that TeX sets."""

    lines: list[Printed] = field(default_factory=list)
    latex: str = ""
    is_snippet: bool = False
    use: Use | None = None  # if the PDF prints it, so that the export must
    png: bytes = b""
    seen: str = ""  # the letters and digits that a snippet shows
    holds: list[int] = field(default_factory=list)  # the slots of the values that a snippet shows


class Slots(list[Slot]):
    def __init__(self) -> None:
        self.pictures: dict[str, bytes] = {}

    def picture(self, content: bytes, ending: str) -> str:
        """Keep a picture, and return its file's name."""
        self.pictures[name := f"{sha256(content)[:16]}{ending}"] = content
        return name

    def add(self, slot: Slot) -> str:
        """Keep a slot, and return its placeholder."""
        self.append(slot)
        return NUMBER.format(len(self) - 1)

    def put_in(self, built: BuiltDocument) -> Rendering:
        """A document's rendering, with a placeholder for each value and each cell."""
        rendering, pieces = built.rendering, []
        for piece in rendering.pieces:
            if piece.kind == "value" and piece.use is not None:
                use, is_printed = rendering.uses[piece.use], built.pages[piece.use] != []
                placed = self._placed(use.printed, use if is_printed else None)
                source = rendering.files.source(use.file)
                if isinstance(placed, Grid):
                    notes = "".join(f"\n\n{write_at(source, 0, 0, note)}" for note in placed.notes)
                    table = write_at(source, use.offset, use.end, replace(placed, notes=[]))
                    piece = piece._replace(text=table.rstrip() + notes + "\n\n" if notes else table)
                elif is_printed or not use.raw:  # else it is a length or the like
                    piece = piece._replace(text=latex.write(placed))
            pieces.append(piece)
        return replace(rendering, pieces=pieces)

    def _placed(self, node: Printed, use: Use | None) -> Printed:
        if isinstance(node, Grid):
            # Equal labels get one placeholder, so that they still span their columns.
            label = cache(lambda one: self._placed(one, None) if one != NOTHING else one)
            return replace(
                node,
                header=list(map(label, node.header)),
                heads=[list(map(label, head)) for head in node.heads],
                sections=[[[self._cell(x, use) for x in row] for row in s] for s in node.sections],
                notes=[self._placed(note, None if is_raw(node) else use) for note in node.notes],
            )
        if "markup" in roles(node):  # the author's LaTeX, which pandoc must read
            return Markup(self.add(Slot([NOTHING], use=use)) + latex.write(node))
        return Markup(self.add(Slot([node], latex.write(node), use=use)))

    def _cell(self, cell: Cell, use: Use | None) -> Cell:
        return Cell(NOTHING if cell.is_repeat else self._placed(cell.inline, use))

    def filled(self, old: Node) -> list[Node]:
        """A node with its slots filled, and with the marks of `simplify` carried out."""
        match old["t"], old.get("c"):
            case "Str", str(words):
                parts = enumerate(SLOT.split(words))  # every second one is a slot's number
                runs = (self._nodes(int(part)) if n % 2 else _str(part) for n, part in parts)
                return list(chain(*runs))
            case "Math", [kind, formula]:
                return [node("Math", [kind, self._as_text(formula, in_math=True)])]
            case "Code" | "CodeBlock", [attributes, code]:
                return [node(old["t"], [attributes, self._as_text(code)])]
            case "Link" | "Image", [attributes, inner, target]:
                return [node(old["t"], [attributes, inner, list(map(self._as_text, target))])]
            case "Para" | "Plain", list(inlines):
                lines = groupby(inlines, lambda inline: "is_end" in inline)
                return [x for is_end, line in lines if not is_end for x in _paragraph(old, [*line])]
            case "Table", [_, _, columns, head, [body], _]:
                _fit(columns, [cells for _, cells in head[1] + body[3]])
                count = next((n for n, row in enumerate(body[3], 1) if HEAD in str(row)), 0)
                head[1], body[3] = head[1] + body[3][:count], body[3][count:]
        return [old]

    def _as_text(self, words: str, in_math: bool = False) -> str:
        """For where pandoc keeps a string, and no nodes."""

        def content(found: re.Match[str]) -> str:
            marked = found[0] + " ".join(map(text.write, self[int(found[1])].lines)) + END
            escaped = re.sub(r"[\\{}%&#$_]", lambda sign: str(escape_latex(sign[0])), marked)
            return rf"\text{{{escaped}}}" if in_math else marked

        return SLOT.sub(content, words)

    def _nodes(self, number: int) -> list[Node]:
        slot, start = self[number], NUMBER.format(number)
        if slot.png:
            image = node("Image", [NO_ATTRIBUTES, [], [self.picture(slot.png, ".png"), ""]])
            return [*_str(start + END), image]
        if not (slot.lines or slot.holds):
            return []
        first, *others = [*map(_inlines, slot.lines)] or [[]]
        return [*_str(start), *first, *_str(END), *(x for line in others for x in (BREAK, *line))]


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


def _str(words: str) -> list[Node]:
    return [node("Str", words)] if words else []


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
