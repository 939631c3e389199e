"""Mark the values and table cells that moved, also where latexdiff does not look, as in a drawing.

latexdiff sees one and the same word for such a value on both sides, and so compares only the
prose. Afterwards the word becomes the old value, the new one, or both.
"""

import re
from collections.abc import Hashable
from dataclasses import replace
from itertools import islice, starmap, zip_longest
from operator import attrgetter

from factpress.render.rendering import Rendering, Use
from factpress.results.facts import Facts
from factpress.syntax.latex.source import Source
from factpress.trace.pairing import Turn, pair_turns, turns_of
from factpress.values.printed import Cell, Grid, Group, Markup, Printed
from factpress.writers import latex, text

_WORD = re.compile(r"FACTPRESSNUMBER(\d+)X")
_COMMAND = attrgetter("file", "expression")  # an edit of the text moves offsets


class MovedNumbers:
    def __init__(self, old: Rendering, old_facts: Facts, new: Rendering, new_facts: Facts) -> None:
        self._latex = {
            id(side.uses[piece.use]): piece.text
            for side in (old, new)
            for piece in side.pieces
            if piece.kind == "value" and piece.use is not None
            if side.uses[piece.use].cells or not side.uses[piece.use].raw
        }
        then, now = (
            turns_of((use for use in side.uses if id(use) in self._latex), facts, _COMMAND)
            for side, facts in ((old, old_facts), (new, new_facts))
        )
        # For each word, its LaTeX in deleted text, in added text, and in text that stays.
        self._forms: list[tuple[str, str, str]] = []
        words: dict[Hashable, str] = {}
        for pair in pair_turns(then, now):
            if forms := self._forms_of(*(turn.use if turn else None for turn in pair)):
                self._forms += [] if forms in self._forms else [forms]
                word = f"FACTPRESSNUMBER{self._forms.index(forms)}X"
                words = {self._meaning(turn): word for turn in filter(None, pair)} | words
        # Every printing of a value gets its word, although the text may now repeat it more often.
        self._words = {id(turn.use): words.get(self._meaning(turn)) for turn in (*then, *now)}

    def hidden_in(self, rendering: Rendering) -> Rendering:
        """One of the two renderings, with a word for each table and each value that moved."""
        pieces = [
            piece._replace(text=self._words.get(id(rendering.uses[piece.use])) or piece.text)
            if piece.kind == "value" and piece.use is not None
            else piece
            for piece in rendering.pieces
        ]
        return replace(rendering, pieces=pieces)

    def shown_in(self, marked: str) -> str:
        """Marked LaTeX, with the values in place of their words."""
        marks = list(Source.of(marked).commands("DIFadd", "DIFdel"))

        def shown(word: re.Match[str]) -> str:
            deleted, added, staying = self._forms[int(word[1])]
            around = next((m.name for m in marks if m.start < word.start() < m.end), "")
            return {"DIFdel": deleted, "DIFadd": added}.get(around, staying)

        return re.sub(r"\\DIF(?:add|del)\{(\s*)}", r"\1", _WORD.sub(shown, marked))

    def _meaning(self, turn: Turn) -> Hashable:
        return turn.use.expression, turn.subject, self._latex[id(turn.use)]

    def _forms_of(self, old: Use | None, new: Use | None) -> tuple[str, str, str] | None:
        before, after = (self._latex.get(id(use), "") for use in (old, new))
        if any(use and use.cells for use in (old, new)):
            # No line can be drawn under a whole table, so the mark around it is interrupted.
            added = rf"}}{_marked_table(None, new)}\DIFadd{{"
            return rf"}}{_marked_table(old, None)}\DIFdel{{", added, _marked_table(old, new)
        if old and new and before != after:
            return f"{{{before}}}", f"{{{after}}}", rf"\DIFmoved{{{before}}}{{{after}}}"
        return None


def _marked_table(old: Use | None, new: Use | None) -> str:
    """Rows are known by their labels. Those that are gone come last."""
    grids = [use.printed for use in (old, new) if use and isinstance(use.printed, Grid)]
    if not grids:
        return ""
    if grids[0].header != grids[-1].header:
        return f"{_marked_table(old, None)} {_marked_table(None, new)}"
    then, now = _rows(old), _rows(new)
    pairs = (zip_longest(then.get(label, []), now.get(label, [])) for label in now | then)
    rows = (list(starmap(_marked_cell, cells)) for cells in pairs)
    sections = [list(islice(rows, len(section))) for section in grids[-1].sections]
    sections[-1] += rows
    before, after = grids[0].notes if old else [], grids[-1].notes if new else []
    notes = [_in_mark("del", note) for note in before if note not in after]
    notes += [note if note in before else _in_mark("add", note) for note in after]
    grid = replace(grids[-1], sections=sections, notes=notes)
    if not (old and new):
        heads = [[_in_mark("add" if new else "del", one) for one in head] for head in grid.heads]
        grid = replace(grid, heads=heads)
    return latex.write(grid) if grid.form else rf"\DIFfit{{{latex.write(grid)}}}"


def _rows(use: Use | None) -> dict[str, list[Cell]]:
    if not (use and use.cells and isinstance(use.printed, Grid)):
        return {}
    return {use.cells[row[-1].key].row: row for row in use.printed.rows}


def _marked_cell(old: Cell | None, new: Cell | None) -> Cell:
    if old and new and text.write(old.inline) == text.write(new.inline):
        return new  # a cell that only turned bold has not moved
    marks = [_in_mark(how, cell.inline) for how, cell in (("del", old), ("add", new)) if cell]
    return Cell(Group((marks[0], Markup(" "), marks[1])) if old and new else marks[0])


def _in_mark(how: str, node: Printed) -> Printed:
    return Markup(rf"\DIF{how}{{{latex.write(node)}}}") if text.write(node) else node
