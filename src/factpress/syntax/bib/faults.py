"""What is wrong with the cited entries of a bibliography."""

import re
from collections.abc import Iterator
from dataclasses import replace

from factpress.base.diagnostics import Diagnostic
from factpress.syntax.bib.entries import BIBER, BIBTEX, Dialect, Entry
from factpress.syntax.latex.vocabulary import by_name

# The fields that each type of entry needs. Either of two names will do: BibTeX's, or biblatex's.
_WORK = ["author|editor", "title", "year|date"]
_REQUIRED = by_name(
    {
        (*_WORK, "journal|journaltitle"): "article",
        (*_WORK, "publisher"): "book inbook",
        (*_WORK, "booktitle"): "incollection inproceedings conference",
        (*_WORK, "school|institution"): "mastersthesis phdthesis thesis",
        (*_WORK, "institution"): "techreport report",
        ("title", "year|date"): "proceedings",
        ("author", "title"): "unpublished",
        ("title",): "manual",
        ("title", "url|doi|eprint"): "online",
    }
)
_PROSE = (
    *("author", "editor", "title", "subtitle", "booktitle", "journal", "journaltitle", "series"),
    *("publisher", "institution", "organization", "school", "address", "note", "howpublished"),
)
_SPECIAL = re.compile(r"\\(?:url|href|doi|path|nolinkurl)\s*\{[^{}]*|\\.|([%&#])")
_NO_BREAK = "it is indented with no-break spaces, as text from a web page is: retype them"
_EFFECT = {"%": "hides the rest of its line", "&": "TeX cannot print", "#": "TeX cannot print"}


def entry_faults(cited: list[Entry], dialect: Dialect) -> Iterator[Diagnostic]:
    """Repeated keys and missing fields. It is an error only if the printed list may be wrong."""
    first: dict[str, Entry] = {}
    for entry in (entry for entry in cited if entry.key):
        if (twin := first.setdefault(dialect.fold(entry.key), entry)) is not entry:
            hint = f"the one at {twin.file}:{twin.line} is used"
            is_harmless = dialect == BIBER or twin.fields == entry.fields
            yield fault(entry, "duplicate", f"duplicate key '{entry.key}'", hint, is_harmless)
        elif not entry.problem and (missing := _missing_fields(entry)):
            message = f"the @{entry.type} '{entry.key}' has no {' and no '.join(missing)}"
            hint = _NO_BREAK if "\xa0" in "".join(entry.fields) else ""
            yield fault(entry, "incomplete", message, hint, warning=True)


def malformed(entry: Entry, dialect: Dialect, said: str = "", line: int = 0) -> Diagnostic:
    """A fault of syntax. `said` and `line` are from the program's log, if it has run."""
    message = f"malformed entry '{entry.key}': {entry.problem or said}"
    hint = _NO_BREAK if "\xa0" in entry.text else "the rest of the entry is not read"
    is_harmless = dialect == BIBTEX and entry.problem and entry.fields and not entry.loses_text
    found = fault(entry, "malformed", message, hint, bool(is_harmless))
    return replace(found, line=line or entry.line)


def unescaped(cited: list[Entry], printed: str) -> Iterator[Diagnostic]:
    """Each bare %, & or # that the style has copied from an entry into the list `printed`."""
    printed = _squashed(printed)
    for entry in cited:
        for name in _PROSE:
            value = entry.fields.get(name, "")
            for found in _SPECIAL.finditer(value):
                context = _squashed(value[: found.end()])[-6:] + _squashed(value[found.end() :])[:3]
                if (sign := found[1]) and not _joins(value, found.start()) and context in printed:
                    message = f"the {name} of '{entry.key}' has a bare {sign}"
                    yield fault(entry, name, f"{message}, which {_EFFECT[sign]}", f"write \\{sign}")
                    break


def _joins(value: str, offset: int) -> bool:
    """Whether this is the # that joins two parts of a value."""
    before = value[:offset]
    outside = before.count("{") == before.count("}") and not before.count('"') % 2
    return value[offset] == "#" and outside


def _squashed(text: str) -> str:
    """Without what a style changes: case, braces, quotes, spaces and line breaks."""
    return re.sub(r'[\s{}~"]', "", text).lower()


def _missing_fields(entry: Entry) -> list[str]:
    present = {name for name, value in entry.fields.items() if value.strip('{}" ')}
    if present & {"crossref", "xdata"}:
        return []
    required = (names.split("|") for names in _REQUIRED.get(entry.type, ()))
    return [names[0] for names in required if present.isdisjoint(names)]


def fault(
    entry: Entry, kind: str, message: str, hint: str = "", warning: bool = False
) -> Diagnostic:
    """A finding at an entry. The baseline knows it by the entry's key and by `kind`."""
    subject = f"{entry.key} {kind}"
    return Diagnostic(entry.file, entry.line, message, hint, warning, "bibliography", subject)
