"""Two things timed in turn: factpress and latexmk, or a large project and a small one."""

from __future__ import annotations

import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from statistics import median

from bench.large import edit_paper, write_paper, write_paper_with_cells
from bench.measure import DOIT, FACTPRESS, seconds, wait_until_idle
from bench.study import DOCUMENTS, RUNS, SmallPaper, Study, Thesis

Rounds = Generator[tuple[float, float], None, None]  # seconds of factpress, then of its yardstick

HEADER = ["Case", "Time", "Yardstick", "Ratio", "Target", "Rounds"]
_COMPILED = "Run number 1 of rule 'pdflatex'"
_UP_TO_DATE = "Everything is up to date"


@dataclass(frozen=True)
class Ratio:
    title: str
    target: float
    rounds: int
    measure: Callable[[Study], Rounds]

    def row(self, study: Study, most_rounds: int) -> list[str]:
        with closing(self.measure(study)) as rounds:
            times = list(islice(rounds, min(self.rounds, most_rounds)))
        ours, theirs = map(median, zip(*times, strict=True))
        figures = [f"{ours:.3g} s", f"{theirs:.3g} s", f"**{ours / theirs:.2f}**"]
        return [self.title, *figures, f"≤ {self.target:g}", str(len(times))]


def _watched(document: str, study: Study) -> Rounds:
    study.latexmk(document)
    command = [FACTPRESS, "watch", document]
    with subprocess.Popen(command, cwd=study.root, stdout=subprocess.PIPE, text=True) as watch:

        def next_preview() -> str:
            assert watch.stdout
            for line in watch.stdout:
                if line.startswith("build/preview/"):
                    return line
                if line.startswith("Not updated"):
                    break
            sys.exit(f"`watch {document}` made no preview")

        try:
            next_preview()
            wait_until_idle(watch.pid)
            while True:
                (source, text), (plain, plain_text) = study.edit(document)
                start = time.perf_counter()
                source.write_text(text, encoding="utf-8")
                said = next_preview()  # which is printed once the PDF is in place
                ours = time.perf_counter() - start
                while "all pages" not in said:
                    said = next_preview()
                wait_until_idle(watch.pid)
                plain.write_text(plain_text, encoding="utf-8")
                yield ours, study.latexmk(document, expect=_COMPILED)
        finally:
            watch.send_signal(signal.SIGINT)


def _watched_thesis(study: Study) -> Rounds:
    return _watched("thesis", Thesis(study.folder))


def _large_input(study: Study) -> Rounds:
    roots = [write_paper(study.folder / f"input-{mb}", input_megabytes=mb) for mb in (1000, 0)]
    for root in roots:
        seconds([FACTPRESS], root)
    try:
        while True:
            large, tiny = (seconds([FACTPRESS], root, expect=_UP_TO_DATE) for root in roots)
            yield large, tiny
    finally:
        shutil.rmtree(roots[0])


def _large_library(study: Study) -> Rounds:
    return _edits([write_paper(study.folder / f"bib-{mb}", library_megabytes=mb) for mb in (45, 0)])


def _large_result(study: Study) -> Rounds:
    return _edits([write_paper_with_cells(study.folder / f"frame-{n}", n) for n in (500_000, 0)])


def _edits(roots: list[Path]) -> Rounds:
    for root in roots:
        seconds([FACTPRESS], root)
    while True:
        for root in roots:
            edit_paper(root)
        large, tiny = (seconds([FACTPRESS], root, expect=".  paper") for root in roots)
        yield large, tiny


def _prose_edit(document: str, study: Study) -> Rounds:
    study.latexmk(document)
    seconds([FACTPRESS, document], study.root)
    while True:
        for path, text in study.edit(document):
            path.write_text(text, encoding="utf-8")
        ours = seconds([FACTPRESS, document], study.root, expect=f".  {document}")
        yield ours, study.latexmk(document, expect=_COMPILED)


def _nothing_changed(program: str, study: Study) -> Rounds:
    study.latexmk(*study.plain)
    seconds([program], study.root)
    while True:
        ours = seconds([program], study.root, expect=_UP_TO_DATE)
        yield ours, study.latexmk(*study.plain, expect="up-to-date")


def _on_small_paper(measure: Callable[[Study], Rounds]) -> Callable[[Study], Rounds]:
    return lambda study: measure(_small_paper(study.folder))


def _from_clean(study: Study, *, raw: bool) -> Rounds:
    runs, aside = study.root / RUNS, study.folder / "runs"
    while True:
        runs.rename(aside)
        for generated in ("build", "data/results", "figures") if raw else ("build",):
            shutil.rmtree(study.root / generated)
        if raw:
            shutil.rmtree(aside)
        else:
            runs.parent.mkdir(parents=True)
            aside.rename(runs)
        ours = seconds([DOIT], study.root, expect=".  analysis:" if raw else ".  slides")
        study.clean_latexmk()
        yield ours, study.latexmk(*DOCUMENTS, expect=_COMPILED)


_paper_edit, _no_edit = partial(_prose_edit, "paper"), partial(_nothing_changed, FACTPRESS)
_small_paper = cache(SmallPaper)

RATIOS = {
    "watch-slide": Ratio("`watch`: one slide edited", 0.04, 7, partial(_watched, "slides")),
    "watch-paper": Ratio(
        "`watch`: one sentence of the paper edited", 0.4, 7, partial(_watched, "paper")
    ),
    "watch-thesis": Ratio("`watch`: one sentence of a thesis edited", 0.12, 5, _watched_thesis),
    "edit": Ratio("A prose edit, slides", 0.95, 7, partial(_prose_edit, "slides")),
    "edit-paper": Ratio("A prose edit, paper", 0.9, 9, _paper_edit),
    "edit-small": Ratio("A prose edit, small paper", 1, 9, _on_small_paper(_paper_edit)),
    "library": Ratio("A prose edit with a 45 MB `.bib`", 1.2, 5, _large_library),
    "frame": Ratio("A prose edit with 500,000 unprinted cells", 1.2, 5, _large_result),
    "nothing": Ratio("Nothing changed, `factpress`", 0.4, 7, _no_edit),
    "nothing-doit": Ratio("Nothing changed, `doit`", 1.2, 7, partial(_nothing_changed, DOIT)),
    "nothing-small": Ratio("Nothing changed, small paper", 1, 7, _on_small_paper(_no_edit)),
    "input": Ratio("Nothing changed, with a 1 GB input", 1.2, 7, _large_input),
    "clean": Ratio(
        "Both documents from clean, with recorded results", 0.6, 3, partial(_from_clean, raw=False)
    ),
    "raw": Ratio("Everything from raw data", 2.5, 1, partial(_from_clean, raw=True)),
}
