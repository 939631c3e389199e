"""What pandoc is not trusted to read. It gets a placeholder for each, which is filled later."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from factpress.base.files import sha256
from factpress.render.rendering import Piece, Rendering, Use
from factpress.render.writing import write_at
from factpress.values.printed import NOTHING, Cell, Grid, Markup, Printed, is_raw, roles
from factpress.writers import latex

# These are private characters, which no value can hold. A filled slot is NUMBER, content, END.
NUMBER, END = "\ue000{}\ue001", "\ue002"
SLOT = re.compile(NUMBER.format(r"(\d+)"))


@dataclass
class Slot:
    """A value or a table's cell, or else a snippet that TeX sets."""

    lines: list[Printed] = field(default_factory=list)
    latex: str = ""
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

    def pieces(self, rendering: Rendering, pages: list[list[int] | None]) -> Iterator[Piece]:
        """A document's pieces, with a placeholder for each value and each cell."""
        for piece in rendering.pieces:
            if piece.kind == "value" and piece.use is not None:
                use = rendering.uses[piece.use]
                is_printed = pages[piece.use] != []
                placed = self._placed(use.printed, use if is_printed else None)
                source = rendering.files.source(use.file)
                if isinstance(placed, Grid):
                    notes = "".join(f"\n\n{write_at(source, 0, 0, note)}" for note in placed.notes)
                    table = write_at(source, use.offset, use.end, replace(placed, notes=[]))
                    piece = piece._replace(text=table.rstrip() + notes + "\n\n" if notes else table)
                elif is_printed or not use.raw:  # else it is a length or the like
                    piece = piece._replace(text=latex.write(placed))
            yield piece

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
            return Markup(self.add(Slot([NOTHING], "", use)) + latex.write(node))
        return Markup(self.add(Slot([node], latex.write(node), use)))

    def _cell(self, cell: Cell, use: Use | None) -> Cell:
        return Cell(NOTHING if cell.is_repeat else self._placed(cell.inline, use))
