"""Faults in citations, in the cited entries and in the sources of constants, seen without TeX."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar

from factpress.base.cache import Memo
from factpress.base.diagnostics import Diagnostic, did_you_mean
from factpress.base.files import digest
from factpress.data.constants import CONSTANTS_FILE, constant_line
from factpress.render.databases import all_entries
from factpress.render.rendering import Rendering
from factpress.results.facts import Facts
from factpress.syntax.bib.entries import BIBER, BIBTEX, Entry, select
from factpress.syntax.bib.faults import entry_faults, malformed, unescaped
from factpress.syntax.latex.files import ProjectFiles
from factpress.syntax.latex.source import Source
from factpress.tex.stage import join

T = TypeVar("T")

# Once TeX has run, it knows what is really cited, and its findings replace those with these codes.
SUPERSEDED_BY_TEX = ("bibliography", "undefined-citation")

_OTHER_SOURCES = re.compile(r"\\\w*external\w*document|\\defbibentryset")


def check_bibliography(rendering: Rendering, facts: Facts) -> list[Diagnostic]:
    if not rendering.complete:
        return []
    library, sources = _Library(rendering), list(map(rendering.files.source, rendering.sources))
    # An edit has one file parsed again. The whole text is parsed only if the files leave a doubt.
    written = {key for source in sources for key, _ in source.citations}
    is_computed = any(use.kind == "val" and "cite" in use.text for use in rendering.uses)
    is_doubtful = is_computed or any(map(_computes_keys, sources))
    faults = _faults(library) if is_doubtful or any(library.judge("written", written)) else []
    return [*faults, *_unsourced_constants(library, facts, _bibitem_keys(*sources))]


def undefined_citation(rendering: Rendering, file: str, line: int | None, key: str) -> Diagnostic:
    """The finding for a key that TeX could not resolve."""
    name = f"key-{digest(key)[:20]}"
    hint = _Library(rendering).cached(name, key, lambda: _hint(key, rendering.entries()))
    return _unknown(file, line, key, hint)


def _unknown(file: str, line: int | None, key: str, hint: str) -> Diagnostic:
    message = f"unknown citation key '{key}'"
    return Diagnostic(file, line, message, hint, code="undefined-citation", subject=key)


class _Library:
    """A document's .bib files. Answers are stored, so that an edit of prose loads no entry."""

    def __init__(self, rendering: Rendering) -> None:
        files = rendering.bibliography_files().values()
        self.rendering, self.dialect = rendering, rendering.dialect()
        self.is_complete = bool(files) and all(files)
        self._checksums = [(file, rendering.files.checksums[file]) for file in files if file]

    def cached(self, name: str, stamp: object, make: Callable[[], T]) -> T:
        path = f"bibliographies/{digest(self.rendering.document.main)[:20]}/{name}"
        stamp = [stamp, self._checksums, self.dialect.program]
        return Memo[T](self.rendering.files.project, path, stamp).load_or_make(make)

    def judge(self, name: str, keys: set[str]) -> tuple[list[Diagnostic], dict[str, str]]:
        """The faults of the entries that `keys` cite, and a hint for each key that has no entry."""
        return self.cached(name, sorted(keys), lambda: self._judge(sorted(keys)))

    def _judge(self, keys: list[str]) -> tuple[list[Diagnostic], dict[str, str]]:
        entries, dialect = self.rendering.entries(), self.dialect
        cited = select(entries, keys, dialect)
        known = {name for entry in cited for name in entry.names(dialect)} | {"*"}
        hints = {key: _hint(key, entries) for key in keys if dialect.fold(key) not in known}
        # Only the finished list shows whether the style prints a field, so here these are doubts.
        everything = "".join(entry.text for entry in cited)
        doubts = [replace(found, warning=True) for found in unescaped(cited, everything)]
        unread = [malformed(entry, dialect) for entry in cited if entry.problem]
        return [*unread, *entry_faults(cited, dialect), *doubts], hints


def _faults(library: _Library) -> list[Diagnostic]:
    """Those of the citations that the document makes, and of their entries."""
    rendering, source = library.rendering, library.rendering.whole()
    keys = {key for key, _ in source.citations} - _bibitem_keys(source)
    faults, hints = library.judge("cited", keys)
    # If an entry may come from somewhere that we cannot see, only TeX can miss a key.
    if not (hints and library.is_complete) or _OTHER_SOURCES.search(source.code):
        return faults
    text = join(rendering.pieces, rendering.uses)
    missing = ((key, at) for key, at in text.source.citations if key in hints)
    return [*faults, *(_unknown(*text.place_at(at), key, hints[key]) for key, at in missing)]


def _hint(key: str, entries: list[Entry]) -> str:
    if not key:
        return "the citation is empty"
    for above, entry in pairwise(entries):
        if entry.key == key and above.problem:
            return f"an unclosed brace in '{above.key}', at {above.file}:{above.line}, swallows it"
    if key in (keys := {entry.key for entry in entries}):
        return "its entry is in no list that is printed"
    return did_you_mean(key, keys - {""}) or "add it to the bibliography"


@lru_cache(maxsize=256)
def _computes_keys(source: Source) -> bool:
    """Whether a citation holds a command or a comment, so that only the whole text has its keys."""
    return bool(re.search(r"\\\w*[Cc]ite[^{}]*\{[^}]*[\\\0]", source.code))


def _bibitem_keys(*sources: Source) -> set[str]:
    items = (item for one in sources if "bibitem" in one.text for item in one.commands("bibitem"))
    return {item.argument for item in items if item.arguments[0].is_literal}


def _unsourced_constants(library: _Library, facts: Facts, own: set[str]) -> Iterator[Diagnostic]:
    keys = {constant.source for constant in facts.constants.values()} - own
    hints = library.judge("constants", keys)[1] if keys else {}
    hints = _in_no_document(library, list(hints)) if hints else {}
    for name, constant in facts.constants.items():
        if constant.source in hints:
            message = f"the source of const.{name}, '{constant.source}', is in no bibliography"
            line = constant_line(library.rendering.files.project.root, name)
            yield Diagnostic(CONSTANTS_FILE, line, message, hints[constant.source])


def _in_no_document(library: _Library, keys: list[str]) -> dict[str, str]:
    """A hint for each key that nothing in the project has. Another document may be citing it.

    Only a file that has a key becomes an input, since a release holds every input.
    """
    files, project = library.rendering.files, library.rendering.files.project
    searched = ProjectFiles(project, files.tree)
    everything = sorted(project.relative(top / n) for top, names in project.walk() for n in names)
    databases = [file for file in everything if file.endswith(".bib") and searched.holds(file)]
    texts = (file for file in everything if file.endswith((".tex", ".tex.j2")))
    items = {key: file for file in texts for key in _bibitem_keys(searched.source(file))}

    def search() -> tuple[set[str], dict[str, str]]:
        homes = items | {entry.key: entry.file for entry in all_entries(project, databases, BIBTEX)}
        for entry in all_entries(project, databases, BIBER):
            homes |= dict.fromkeys(entry.names(BIBER), entry.file)
        hints = {key: did_you_mean(key, homes) for key in keys if key not in homes}
        return {homes[key] for key in keys if key in homes}, hints

    stamp = [keys, items, [(file, searched.checksums[file]) for file in databases]]
    holders, hints = library.cached("project", stamp, search)
    for file in databases if hints else holders:  # an edit to any of them may mend a mistake
        files.holds(file)
    return hints
