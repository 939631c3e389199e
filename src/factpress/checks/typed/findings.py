"""The typed numbers in a set of source files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from factpress.checks.typed.markup import Markup
from factpress.checks.typed.quantities import find_numerals
from factpress.checks.typed.reader import Reader
from factpress.checks.typed.vocabulary import THIN_SPACE
from factpress.checks.typed.words import find_number_words
from factpress.render.scan import COMMANDS

_REACH = 40


@dataclass(frozen=True)
class Finding:
    file: str
    line: int
    start: int  # offsets in the file's text
    end: int
    text: str  # as a reader sees it, such as 22,868 or 37.0%
    before: str  # what the reader sees on either side
    after: str
    mode: str  # prose, formula or data


def find_typed(sources: Mapping[str, str], commands: Mapping[str, str] = COMMANDS) -> list[Finding]:
    """Findings in the texts of files, by name. A macro defined in one is known in all."""
    markups = {file: Markup(text, commands) for file, text in sources.items()}
    macros: dict[str, str] = {}
    for markup in markups.values():
        Reader(markup, macros).learn_macros()
    return [
        finding
        for file, markup in markups.items()
        for finding in _findings(file, sources[file], Reader(markup, macros))
    ]


def _findings(file: str, source: str, reader: Reader) -> Iterator[Finding]:
    page = reader.document()
    text, modes = page.text(), page.modes()
    line, position = 1, 0
    for first, last in sorted([*find_numerals(text, modes), *find_number_words(text)]):
        start, end = page.origin(first)[0], page.origin(last - 1)[1]
        line += source.count("\n", position, start)
        position = start
        seen = re.sub(r"\s+", " ", text[first:last].replace(THIN_SPACE + "%", "%"))
        before, after = text[max(0, first - _REACH) : first], text[last : last + _REACH]
        yield Finding(file, line, start, end, seen, before, after, modes[first])
