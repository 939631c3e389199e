"""Mark the parts that TeX can set alone, find them in the PDF, and tell which one was edited.

A part is a frame of a deck, or a chapter that another document loads with `\\include`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from factpress.base.files import read_text
from factpress.render.mapped import MappedText
from factpress.render.rendering import Rendering
from factpress.tex.log import whole_aux
from factpress.tex.prestart import body_name, with_pause
from factpress.tex.stage import PRELUDE, Stage, stage

_MACROS = "factpress-parts.tex"
# A preview may be larger than the PDF of a build, if it is sooner written and sooner spliced.
_QUICK_PDF = r"\ifdefined\pdfcompresslevel\pdfcompresslevel=1 \pdfobjcompresslevel=0 \fi"
_MARKED = re.compile(r"\\factpresspart\{(\d+)\}.*?\\factpresspartend\{\1\}", re.S)
_LOADED = re.compile(r"\\(?:input\{([^{}]*)\.tex\}|include\{([^{}]*)\})")  # as staging writes them
_NOTE = re.compile(r"^%factpress (begin|end) (\d+) (\d+) (\S*) ?(.*)\n", re.M)


def with_marks(rendering: Rendering) -> Stage:
    """A stage that pauses after its preamble, with a numbered mark around each part."""
    staged = with_pause(stage(rendering))
    staged.generated[PRELUDE] += _QUICK_PDF
    if body_name(staged) not in staged.files:
        return staged
    is_deck = any(map(_is_beamer, staged.files.values()))
    if not (is_deck or any(any(_chapters(file)) for file in staged.files.values())):
        return staged
    files, number = dict(staged.files), 0
    find, before_end = (_frames, "\n") if is_deck else (_chapters, "")
    for name, whole in staged.files.items():
        marked, position = MappedText(), 0
        if name == body_name(staged) and len(whole):
            marked.add(f"\\input{{{_MACROS}}}%\n", whole.place_at(0))
        for start, end in find(whole) if name.endswith(".tex") else ():
            number += 1
            marked.extend(whole, position, start)
            marked.add(f"\\factpresspart{{{number}}}", place := whole.place_at(start))
            marked.extend(whole, start, end)
            # A fragile frame ends at a line that holds nothing else.
            marked.add(f"{before_end}\\factpresspartend{{{number}}}", place, one_line=True)
            position = end
        if len(marked):
            marked.extend(whole, position, len(whole))
            files[name] = marked
    names = ("parts.tex", "frames.tex" if is_deck else "chapters.tex")
    macros = "".join(read_text(Path(__file__).with_name(name)) for name in names)
    return replace(staged, files=files, generated=staged.generated | {_MACROS: macros})


def _is_beamer(file: MappedText) -> bool:
    return r"\documentclass" in file.code and (file.source.document_class or "").endswith("beamer")


def _frames(file: MappedText) -> Iterator[tuple[int, int]]:
    return ((frame.start, frame.end) for frame in file.source.frames)


def _chapters(file: MappedText) -> Iterator[tuple[int, int]]:
    return (found.span() for found in _LOADED.finditer(file.code) if found[2])


def edited_part(before: dict[str, str], after: dict[str, str]) -> int | None:
    """The number of the part that holds every difference between two stages' texts, if any."""
    (old, old_rest), (new, new_rest) = _take_apart(before), _take_apart(after)
    edited = {number for number in old | new if old.get(number) != new.get(number)}
    return edited.pop() if len(edited) == 1 and old_rest == new_rest else None


def _take_apart(texts: dict[str, str]) -> tuple[dict[int, list[str]], dict[str, str]]:
    """Each part with the files that it alone loads, and all else."""
    parts: dict[int, list[str]] = {}
    loads = Counter(name for text in texts.values() for name in _loaded(text))
    owned: set[str] = set()

    def take(marked: re.Match[str]) -> str:
        part = parts[int(marked[1])] = [marked[0]]
        for text in part:  # the loop also visits the texts that it appends
            names = [name for name in _loaded(text) if name in texts and loads[name] == 1]
            owned.update(names)
            part += [texts[name] for name in names]
        return marked[1]

    rest = {name: _MARKED.sub(take, text) for name, text in texts.items()}
    return parts, {name: text for name, text in rest.items() if name not in owned}


def _loaded(text: str) -> list[str]:
    return [f"{put_in or included}.tex" for put_in, included in _LOADED.findall(text)]


@dataclass(frozen=True)
class Footprint:
    """Where a part lies in the PDF, and what it changes for the other parts."""

    number: int
    pages: range  # from zero
    counters: str  # before it, as "name=value," for each
    definitions: str  # TeX that restores what else it takes over from the parts before it
    effects: tuple[str, ...]  # the counters after it, its link targets, labels and citations

    @property
    def instruction(self) -> str:
        """What makes TeX set this part alone: a line for the pause, and one for parts.tex."""
        counters = re.sub(r"([^=,]+)=(-?\d+),", r"\\factpressset{\1}{\2}", self.counters)
        state = rf"\def\factpresscounters{{{counters}}}\def\factpresscarried{{{self.definitions}}}"
        return f"\\def\\factpressonly{{{self.number}}}\n{state}"

    def fits(self, other: Footprint) -> bool:
        return len(self.pages) == len(other.pages) and self.effects == other.effects


def footprints(aux: Path) -> dict[int, Footprint]:
    """By number, each part that TeX set exactly once, from the main .aux file."""
    text = whole_aux(aux.parent, aux.name)
    notes = list(_NOTE.finditer(text))
    found = [
        Footprint(
            int(begin[2]),
            range(int(begin[3]), int(end[3])),
            begin[4],
            begin[5],
            (end[4], *_effects(text[begin.end() : end.start()])),
        )
        for begin, end in pairwise(notes)
        if (begin[1], end[1], begin[2]) == ("begin", "end", end[2])
    ]
    times = Counter(part.number for part in found)
    return {part.number: part for part in found if times[part.number] == 1 and part.pages}


def _effects(written: str) -> list[str]:
    """A part's lines of the .aux file, by command: how commands interleave depends on layout."""
    # hyperref's labels of pages name a page by its place in the PDF.
    lines = [line for line in written.splitlines() if not line.startswith(r"\HyPL@Entry")]
    if "%factpress frame" in lines:
        # A \section before the frame writes such lines with the frame's page, and is skipped when
        # the frame is set alone. A change to the frame's own labels shows in its link targets.
        lines = [line for line in lines if not line.startswith((r"\@writefile", r"\newlabel"))]
    return sorted(lines, key=lambda line: re.split("[ {]", line, maxsplit=1)[0])
