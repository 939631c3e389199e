"""Tell an author's real documents from the drafts, samples and scratch files beside them."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath

from factpress.render.rendering import Rendering
from factpress.syntax.latex.source import Source

_SCRATCH = re.compile(r"(?:^|/)(?:_region_|[#~]|_minted|auto/|ltximg/)|conflicted.copy|synctex")
_WORDS_IN_NAMES = {
    "a draft": "old older oldest draft drafts backup backups bak bkp copy orig previous prev "
    "deprecated obsolete outdated unused archive archived attic trash tmp temp scratch untitled",
    "a sample": "sample samples template templates example examples demo bare howto guide "
    "guidelines instructions test tests testflow mwe",
}
_COMPANIONS = set(
    "supplement supplementary supplemental supp suppl si sm appendix appendices letter cover "
    "coverletter response reply rebuttal titlepage highlights poster handout notes".split()
)
_FIGURE_FOLDERS = {"fig", "figs", "figures", "graphics", "images", "img", "plots", "tikz"}
_MAIN_NAMES = ("main", "paper", "ms", "manuscript", "thesis", "talk", "slides")
_VERSION = re.compile(r"[-_ .]*(?:(?:v|rev|version)[-_ .]?\d+|\d{4}-?\d\d-?\d\d|\(\d\))", re.I)


def set_aside(mains: Mapping[str, Rendering], declared: Collection[str]) -> dict[str, str]:
    """The main files that are not real documents, each with what it seems to be.

    Args:
        mains: Every file that could be compiled, as read.
        declared: Those that a latexmkrc or a `% !TeX root` comment names. They are real.
    """
    aside = {file: why for file in mains if file not in declared and (why := _seems(mains[file]))}
    if all(file in aside or _is_companion(file) for file in mains):
        # No main document is left, so the paper must be in draft.tex or the publisher's sample.
        written = [file for file in aside if aside[file] in _WORDS_IN_NAMES]
        if spared := written or (list(aside) if len(aside) == len(mains) else []):
            del aside[foremost(spared, mains)]
    alike: dict[tuple[str, bool], list[str]] = {}  # by title, and by name without its version
    for file, read in mains.items():
        if file not in aside and not _is_companion(file):
            source = read.files.source(file)
            is_talk = "beamer" in (source.document_class or "")
            title = "" if is_talk else _title(source)  # talks often share one
            for likeness in filter(None, (title, _VERSION.sub("", file))):
                alike.setdefault((likeness, is_talk), []).append(file)
    for files in alike.values():
        if versions := [file for file in files if file not in aside]:
            kept = foremost([file for file in versions if file in declared] or versions, mains)
            aside |= dict.fromkeys({*versions} - {kept, *declared}, f"another version of {kept}")
    return dict(sorted(aside.items()))


def foremost(files: Iterable[str], read: Mapping[str, Rendering]) -> str:
    """The likeliest main document: by its name, then its version number, then its length."""

    def rank(file: str) -> tuple[bool, list[int], int]:
        version = [int(n) for found in _VERSION.findall(file) for n in re.findall(r"\d+", found)]
        length = sum(map(len, read[file].sources.values()))
        return PurePosixPath(file).stem.lower() in _MAIN_NAMES, version, length

    return max(files, key=rank)


def _seems(read: Rendering) -> str | None:
    file = read.document.main
    text = read.sources[file]
    if _SCRATCH.search(file) or text.startswith("\\message{ !name("):
        return "an editor's scratch file"
    if "%DIF PREAMBLE" in text or "\\lthtml" in text:
        return "made by latexdiff or latex2html"
    if not _FIGURE_FOLDERS.isdisjoint(PurePosixPath(file.lower()).parts[:-1]):
        return "a figure"
    words = _words(file)
    for what, telling in _WORDS_IN_NAMES.items():
        if not words.isdisjoint(telling.split()):
            return what
    return "a sample" if read.files.source(file).document_class in ("ltxdoc", "ltxguide") else None


def _is_companion(file: str) -> bool:
    return not _words(file).isdisjoint(_COMPANIONS)


def _words(file: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", file)}


def _title(source: Source) -> str:
    """The title, if it is long enough to identify a paper."""
    title = " ".join(command.argument for command in source.commands("title", "subtitle"))
    words = re.findall(r"\w+", re.sub(r"\\[A-Za-z]+", "", title).lower())
    return " ".join(words) if len(words) > 3 else ""
