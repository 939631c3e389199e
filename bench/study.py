"""A throwaway project, and beside it the plain LaTeX that latexmk gets."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir, closing
from functools import cached_property
from pathlib import Path

from bench.large import write_small_paper, write_thesis
from bench.measure import FACTPRESS, seconds
from factpress.base.files import read_text, write_atomically
from factpress.base.settings import load_project
from factpress.pdf.reading import pdf_text
from factpress.pipeline.runner import built_documents
from factpress.pipeline.tasks import Build
from factpress.share.latex import plain_files

ROOT = Path(__file__).resolve().parents[1]
DOCUMENTS = ("slides", "paper")
RUNS = "build/.state/runs"  # which tell that this engine gave the recorded results

_PARTS = ("scripts", "data", "figures", "templates", *DOCUMENTS)
_FILES = ("pyproject.toml", "CITATION.cff", "dodo.py")
_WORDS = re.compile(r"(?<= )[a-hkm-z][a-z]+(?: [a-z]+){4}(?= )")


def copy_study(source: Path, target: Path) -> Path:
    for part in _PARTS:
        shutil.copytree(source / part, target / part, ignore=shutil.ignore_patterns("__pycache__"))
    for file in _FILES:
        shutil.copy(source / file, target)
    settings = target / "pyproject.toml"  # latexmk has no README to build
    text = re.sub(r"(?m)^readme = \{ main.*\n", "", settings.read_text(encoding="utf-8"))
    settings.write_text(text, encoding="utf-8")
    return target


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._edits = {name: self._edits_of(name) for name in (*DOCUMENTS, "thesis")}

    @cached_property
    def root(self) -> Path:
        """The copy, with its data fetched and both documents built."""
        root = copy_study(ROOT, self.folder / "study")
        if (ROOT / RUNS).is_dir():
            shutil.copytree(ROOT / RUNS, root / RUNS)
        seconds([FACTPRESS], root)
        return root

    @cached_property
    def plain(self) -> dict[str, Path]:
        """The main file of each document, in a folder that holds all that it needs."""
        mains = {}
        with closing(Build(load_project(self.root))) as build, chdir(self.root):
            for built in built_documents(build, "nothing is measured"):
                folder = self.folder / "plain" / self.root.name / built.name
                for name, content in plain_files(built).items():
                    write_atomically(folder / name, content)
                mains[built.name] = folder / f"{built.workspace.job}.tex"
        return mains

    def latexmk(self, *documents: str, expect: str = "") -> float:
        command = ["latexmk", "-pdf", "-interaction=batchmode", "-halt-on-error"]
        mains = [self.plain[document] for document in documents]
        return sum(seconds([*command, main.name], main.parent, expect=expect) for main in mains)

    def clean_latexmk(self) -> None:
        for main in self.plain.values():
            seconds(["latexmk", "-C", "-bibtex", main.name], main.parent)

    def edit(self, document: str) -> tuple[tuple[Path, str], tuple[Path, str]]:
        """The next edit, as a file and its new text: in the source, and in the plain LaTeX."""
        old, new = next(self._edits[document])
        source, plain = (
            next((path, text.replace(old, new)) for path, text in _texts(folder) if old in text)
            for folder in (self.root / document, self.plain[document].parent)
        )
        return source, plain

    def _edits_of(self, document: str) -> Iterator[tuple[str, str]]:
        """Each in another place: one letter of a slide, or one more word in a sentence.

        The words are printed once, and not by way of an auxiliary file, which takes a second pass.
        """
        main = self.plain[document]
        source, plain = (
            "\n".join(text for _, text in _texts(folder))
            for folder in (self.root / document, main.parent)
        )
        printed = " ".join(pdf_text(main.with_suffix(".pdf")).split())
        auxiliary = "".join(map(read_text, main.parent.rglob("*.aux")))
        found = _WORDS.findall(source)
        stride = max(1, len(found) // 5)
        for words in (words for first in range(stride) for words in found[first::stride]):
            is_once = source.count(words) == plain.count(words) == printed.count(words) == 1
            if is_once and words not in auxiliary:
                # No letter is narrower than an i, so the slide cannot overflow.
                yield words, f"i{words[1:]}" if document == "slides" else f"also {words}"
        sys.exit(f"there is no more plain prose to edit in {document}/")


class Thesis(Study):
    @cached_property
    def root(self) -> Path:
        return write_thesis(self.folder / "thesis")


class SmallPaper(Study):
    @cached_property
    def root(self) -> Path:
        return write_small_paper(self.folder / "small")


def _texts(folder: Path) -> list[tuple[Path, str]]:
    paths = sorted([*folder.rglob("*.tex"), *folder.rglob("*.j2")])
    return [(path, path.read_text(encoding="utf-8")) for path in paths]
