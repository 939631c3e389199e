"""How well and how fast `check --fix` converts: `python -m bench.converting [--show]`.

The study is typed out: every value becomes its text, and every claim and waiver only its words.
A number comes back if it is converted unasked to the key that printed it.
"""

from __future__ import annotations

import random
import re
import sys
import tempfile
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from factpress.base.files import write_atomically
from factpress.base.settings import load_project
from factpress.base.tree import Disk, Edited
from factpress.checks.source.typed import TypedNumber
from factpress.checks.source.typed.advice import Adviser
from factpress.render.renderer import render
from factpress.render.rendering import Rendering, Use
from factpress.results.discover import discover
from factpress.results.facts import Facts, load_facts
from factpress.results.record import Record
from factpress.values.codec import encode
from factpress.values.printed import Cell, Grid
from factpress.writers.text import write

ROOT = Path(__file__).parents[1]
_TYPED = str.maketrans(
    {"%": r"\%", "&": r"\&", "_": r"\_", "#": r"\#", "$": r"\$", "±": r"$\pm$", "−": "$-$"}
    | {"<": "$<$", ">": "$>$", "–": "--"}
)
Part = tuple[str, str, list[str]]  # some LaTeX, the kind of value that it is if any, and its keys
Values = list[tuple[range, str, list[str]]]  # the same, with offsets in place of the LaTeX
Outcome = tuple[str, str, str]  # a number's kind, what became of it, and a line that shows it
_CHANCE = random.Random(1)


def _latex(text: str) -> str:
    def power(found: re.Match[str]) -> str:
        return rf"${found[1]} \times 10^{{{unicodedata.normalize('NFKC', found[2])}}}$".replace(
            "−", "-"
        )

    return re.sub(r"([\d.]+) × 10([⁻⁰¹²³⁴-⁹]+)", power, text.translate(_TYPED))


def _typed(use: Use) -> Iterator[Part]:
    """A value as an author would type it."""
    if not isinstance(grid := use.printed, Grid):
        is_number = not isinstance(use.value, str | bool) and not use.raw
        is_key = len(use.reads) == 1 and not re.search(r" [-+*/] |\|(length|sum)", use.expression)
        kind = ("prose" if is_key else "computed in prose") if is_number else ""
        yield _latex(use.text), kind, [*use.reads]
        return
    yield rf"\begin{{tabular}}{{{grid.alignment}}}", "", []
    for row in [list(map(Cell, grid.header)), *grid.rows]:
        for place, cell in enumerate(row):
            text = _latex(write(cell.inline))
            yield " & " * bool(place), "", []
            kind = "table" if cell.key and not isinstance(cell.value, str) else ""
            yield rf"\textbf{{{text}}}" if cell.rank == "bold" else text, kind, [cell.key]
        yield " \\\\\n", "", []
    yield r"\end{tabular}", "", []


def _typed_out(rendering: Rendering) -> tuple[str, Values]:
    text, values = "", []
    for piece in rendering.pieces:
        if piece.kind == "value" and piece.use is not None:
            text += " " * bool(re.search(r"\\[A-Za-z]+$", text[-40:]))
            for latex, kind, keys in _typed(rendering.uses[piece.use]):
                values.append((range(len(text), len(text) + len(latex)), kind, keys))
                text += latex
        elif piece.kind != "enter":
            text += piece.text
    return text, values


def _part_of(key: str) -> set[str]:
    """A key, and the estimate or the test that prints it."""
    return {key, re.sub(r"\.(?:value|low|high|spread|df\d?|n|p)$", "", key)}


def _judged(folder: Path, text: str, facts: Facts) -> Iterator[tuple[TypedNumber, str, bool]]:
    """Each typed number, with its best key and whether it is converted unasked."""
    write_atomically(folder / "pyproject.toml", '[tool.factpress.documents]\npaper = "paper.tex"\n')
    write_atomically(folder / "paper.tex", text)
    project = load_project(folder)
    adviser = Adviser(
        render(project, project.documents["paper"], facts, tree=Edited(Disk(folder), {})), facts
    )
    sure = {typed for x in adviser.offers("paper.tex") if x.is_sure for typed in x.numbers}
    for typed, spot in adviser.spots("paper.tex").items():
        yield typed, next((one.match.key for one in adviser.ranked(spot)), ""), typed in sure


def outcomes(text: str, values: Values, facts: Facts, folder: Path) -> Iterator[Outcome]:
    same = {  # the table of tests repeats p-values that have keys of their own
        f"tests.table.{column}[{row}]": key + ending
        for row, key in enumerate(key for keys in facts.tests.families.values() for key in keys)
        for column, ending in (("p", ""), ("Holm", ".holm"), ("BH", ".bh"))
    }
    for typed, key, is_sure in _judged(folder, text, facts):
        kind, keys = next(((k, keys) for at, k, keys in values if typed.end - 1 in at), ("", []))
        keys = [same.get(key, key) for key in keys]
        line = f"{typed.text} was {keys}, is {key}: {typed.sentence[:200]}"
        if is_sure:
            is_same = kind != "computed in prose" and _part_of(key) & {*keys}
            yield kind or "other", "same key" if is_same else "another key", line
        elif kind:
            yield kind, "left", line


def decoys(text: str, values: Values, facts: Facts, folder: Path) -> Iterator[Outcome]:
    """Change the last digit of one number in five. None of those should then be converted."""
    letters, changed = list(text), set()
    for found in re.finditer(r"\d(?![.,]?\d)", text):
        if _CHANCE.random() < 0.2 and any(kind and found.start() in at for at, kind, _ in values):
            letters[found.start()] = _CHANCE.choice("123456789".replace(found[0], ""))
            changed.add(found.start())
    for typed, key, is_sure in _judged(folder, "".join(letters), facts):
        if changed.intersection(range(typed.start, typed.end)):
            line = f"{typed.text} is {key}: {typed.sentence[:200]}"
            yield "decoy", "another key" if is_sure else "refused", line


def seconds_at_scale(folder: Path) -> tuple[float, int]:
    """The CPU time for 500 typed numbers among 20,000 keys, and how many are converted."""
    names = ["".join(letters) for letters in product("bdfgk", "aeiou", ["lt", "mp", "nd", "rk"])]
    methods, sets, metrics = names[:50], names[50:90], names[90:]
    runs = {m: {s: {k: _CHANCE.random() for k in metrics} for s in sets} for m in methods}
    rows = [["", *sets[:10]]]
    rows += ([m, *(f"{runs[m][s][metrics[0]]:.3f}" for s in sets[:10])] for m in methods[:30])
    lines = [r"\begin{tabular}{l*{10}r}", *(" & ".join(row) + r" \\" for row in rows)]
    lines.append(r"\end{tabular}")
    for _ in range(200):
        m, s, k = map(_CHANCE.choice, (methods, sets, metrics))
        lines.append(f"On {s}, the {k} of {m} is {runs[m][s][k]:.2f}. Then we went on.\n")
    facts, start = Facts({"runs": Record({}, encode(runs, "runs"))}, {}), time.process_time()
    converted = sum(is_sure for _, _, is_sure in _judged(folder, "\n".join(lines), facts))
    return time.process_time() - start, converted


def main() -> None:
    study = load_project(ROOT)
    facts = load_facts(study, discover(study))
    with tempfile.TemporaryDirectory(prefix="factpress-bench-") as name:
        folder = Path(name)
        for document in ("paper", "slides"):
            text, values = _typed_out(render(study, study.documents[document], facts))
            found = list(outcomes(text, values, facts, folder))
            found += (x for _ in range(3) for x in decoys(text, values, facts, folder))
            for kind, outcome, line in found:
                if outcome == "another key" or (outcome == "left" and "--show" in sys.argv):
                    print(f"    {kind}, {outcome}: {line}")
            for (kind, outcome), count in sorted(Counter(x[:2] for x in found).items()):
                print(f"{document}, {kind}: {count} {outcome}")
        seconds, converted = seconds_at_scale(folder)
        print(f"500 numbers, 20,000 keys: {converted} converted in {seconds:.1f} s of CPU")


if __name__ == "__main__":
    main()
