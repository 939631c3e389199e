"""An explanation in words, for the terminal, the editor and the audit page."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from textwrap import shorten

from factpress.data.constants import CONSTANTS_FILE
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.ledger import LedgerUse
from factpress.render.sentences import plain_text
from factpress.trace.explain import Explainer, Explanation, Mention
from factpress.trace.origins import FIGURE, Origin

NO_KEY = "ticks, or numbers that its code worked out or took from an array; no key is recorded"
# Why a use is on no page, by the ledger's word for it.
_ABSENCES = {
    "note": "it is in a speaker note",
    "unset": "TeX never set it, as in a macro that is not used or a branch that is skipped",
    "unseen": "it was not found in the pages' text: TeX skipped it or rewrote it",
}
_CHECKSUM_DIGITS = 12
_ROLES = {
    "prints": "printed",
    "equal": "equal to",
    "figure": "figures",
    "computes": "used in",
    "claims": "claims",
}

Rows = Iterator[tuple[str, str]]


class Describer:
    """Puts explanations into words. `builds` tell of figures' pages and of constants' sources."""

    def __init__(self, explainer: Explainer, builds: Sequence[BuiltDocument] = ()) -> None:
        self.explainer, self.builds = explainer, builds
        self.citations = citations(explainer, builds)

    @cached_property
    def _pages(self) -> dict[str, dict[str, set[int]]]:
        """For each file that a document loads, its pages by document, where they are known."""
        pages = defaultdict[str, dict[str, set[int]]](dict)
        for built in (built for built in self.builds if built.compiled or built.written):
            for file in built.loaded_files:
                pages[file][built.name] = set()
            for picture in built.typeset.pictures().values() if built.compiled else ():
                pages[picture.file].setdefault(built.name, set()).update(picture.pages)
        return pages

    def in_full(self, subject: Explanation, *, places: bool = True) -> Iterator[str]:
        """A title, and then a line for each fact, aligned under its label."""
        yield _title(subject)
        last, rows = "", [*_value(subject), *self._origins(subject)]
        for label, text in [*rows, *(self._places(subject) if places else ())]:
            if text:
                yield f"  {'' if label == last else label:9} {text}"
                last = label

    def briefly(self, subject: Explanation) -> Iterator[str]:
        pages = defaultdict[str, set[int]](set)
        for place in subject.places:
            if place.role == "prints" and (use := self.explainer.uses[place.use]).pages != []:
                pages[use.document].update(use.pages or ())
        for file in subject.files:
            for document, numbers in self._pages[file].items():
                pages[document] |= numbers
        places = "; ".join(on_pages(name, sorted(found) or None) for name, found in pages.items())
        yield f"  {_title(subject)}  ({places or 'on no page'})"
        if subject.about:
            yield f"      {subject.about}"

    def _origins(self, subject: Explanation) -> Rows:
        chain = [self.explainer.origins[name] for name in subject.chain]
        for name, origin in zip(subject.chain, chain, strict=True):
            label = "code" if name in subject.makers else "built on"
            yield from (("labels", row) for row in _labels(origin))
            yield from ((label, row) for row in _code(origin))
        yield from (("accepted", text) for origin in chain for text in origin.accepted)
        data = dict.fromkeys(file for origin in chain for file in origin.data)
        for credit in dict.fromkeys(file.credit for file in data):
            for file in (file for file in data if file.credit == credit):
                yield "data", f"{file.path}  sha256 {file.sha256[:_CHECKSUM_DIGITS]}"
            yield "data", credit and f"  {credit}"
        conditions = dict.fromkeys(text for origin in chain for text in origin.conditions)
        yield from (("relies on", text) for text in conditions)
        read = (name for origin in chain for name in origin.constants)
        for name in dict.fromkeys([*subject.constants, *read]):
            if constant := self.explainer.constants.get(name):
                line, text, source = constant["line"], constant["text"], constant["source"]
                yield "constant", f"{CONSTANTS_FILE}:{line}  {name} = {text}, from {source}"
                if self.citations[source] != source:
                    yield "constant", f"  {self.citations[source]}"

    def _places(self, subject: Explanation) -> Rows:
        def pages_of(file: str, what: str = "") -> Iterator[str]:
            for document, pages in self._pages[file].items():
                yield f"{on_pages(document, sorted(pages) or None)}  {file}{what}"

        explainer, rows = self.explainer, {role: list[str]() for role in _ROLES}
        for place in sorted(subject.places, key=lambda place: not explainer.uses[place.use].pages):
            use = explainer.uses[place.use]
            where = f"{on_pages(use.document, use.pages)}  {use.file}:{use.line}"
            absence = f"  ({_ABSENCES[use.absent]})" if use.absent else ""
            lines = [f"{where}  {_what(subject, place, use)}{absence}"]
            if place.role == "claims":
                values = "; ".join(f"{key} = {explainer.in_words(key)}" for key in use.keys)
                lines += [f"while {use.expression}, with {values}"]
                lines += [f"where {variable}" for variable in use.variables]
            rows[place.role].append(f"\n{'':14}".join(lines))
        for name, label in subject.figures:
            what, files = f"  has the label {label}", explainer.origins[FIGURE + name].outputs
            rows["figure"] += [row for f in files for row in pages_of(f, what)] or [name + what]
        rows["prints"] += [row for file in subject.files for row in pages_of(file)]
        nowhere = "nowhere under this key" if rows["equal"] else "nowhere"
        rows["prints"] = rows["prints"] or ["in no text" if rows["figure"] else nowhere]
        for role, label in _ROLES.items():
            yield from ((label, row) for row in dict.fromkeys(rows[role]))


def _title(subject: Explanation) -> str:
    if subject.makers == [FIGURE + subject.name]:
        return f"figure {subject.name}"
    is_single = subject.text and "\n" not in subject.text
    return f"{subject.name} = {subject.text}" if is_single else subject.name


def _value(subject: Explanation) -> Rows:
    yield "meaning", subject.about
    yield from (("where", variable) for variable in subject.variables)
    yield "exactly", subject.exact
    if "\n" in subject.text:
        yield from (("table", row) for row in subject.text.split("\n"))
    label = "holds" if subject.keys == [subject.name] else "reads"
    yield from ((label, f"{key} = {text}") for key, text in subject.members.items())


def _labels(figure: Origin) -> Iterator[str]:
    yield from (f"{text}  from {', '.join(keys)}" for text, keys in figure.labels.items() if keys)
    if unkeyed := [text for text, keys in figure.labels.items() if not keys]:
        yield f"{'; '.join(unkeyed)}  ({NO_KEY})"


def _code(origin: Origin) -> Iterator[str]:
    producer = origin.producer
    yield f"{producer.file}:{producer.line}  {origin.title}  {producer.about}".strip()
    written = origin.outputs if producer.kind == "step" else []
    more = {"over": origin.runs, "runs": ", ".join(origin.scripts), "writes": ", ".join(written)}
    yield from (f"  {word} {text}" for word, text in more.items() if text)


def _what(subject: Explanation, place: Mention, use: LedgerUse) -> str:
    if use.kind == "claim":
        verdict = "" if use.value else "FAILS: "
        return f'{verdict}"{shorten(plain_text(use.text), 90, placeholder=" …")}"'
    if place.cell is not None:
        cell = use.cells[place.cell]
        key = cell.key if place.role == "equal" else use.expression
        return f"in a table [{cell.row}, {cell.column}]  {cell.text}  as {key}"
    name = ", ".join(use.keys) if place.role == "equal" else use.expression
    plain = use.kind == "waiver" or name == subject.name
    return ("in a table" if use.cells else use.text) + ("" if plain else f"  as {name}")


def on_pages(document: str, pages: Sequence[int] | None) -> str:
    if pages is None:
        return document
    if not pages:
        return f"{document}, on no page"
    return f"{document} {'p.' if len(pages) == 1 else 'pp.'} {', '.join(map(str, pages))}"


def citations(explainer: Explainer, documents: Iterable[BuiltDocument]) -> dict[str, str]:
    """Each constant's source as a reference in plain text; its key if no document has an entry."""
    keys = {constant["source"] for constant in explainer.constants.values()}
    entries = (entry for built in documents if keys for entry in built.rendering.entries())
    fields = {entry.key.lower(): entry.fields for entry in entries}
    return {key: _citation(fields.get(key.lower()) or {}) or key for key in keys}


def _citation(fields: dict[str, str]) -> str:
    def first(*names: str) -> str:
        return next((fields[name].strip().strip('"') for name in names if name in fields), "")

    names = [plain_text(name) for name in re.split(r"\s+and\s+", first("author", "editor"))]
    surnames = [name.partition(",")[0] for name in names]
    authors = " and ".join(surnames) if len(surnames) < 3 else f"{surnames[0]} et al."
    year = plain_text(first("year", "date"))[:4]
    venue = first("journal", "journaltitle", "booktitle", "publisher", "institution")
    address = first("doi", "url").strip("{}")
    parts = [
        authors.replace(" and others", " et al.") + (f" ({year})" if year else ""),
        *(plain_text(text) for text in (first("title"), venue)),
        f"doi:{address}" if "doi" in fields else address,
    ]
    return ". ".join(filter(None, (part.strip(" .") for part in parts))).replace("?.", "?")
