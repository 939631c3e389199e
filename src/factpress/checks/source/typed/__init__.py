"""Find the numbers that an author typed, where a result might have been printed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic, locate
from factpress.checks.source.typed.quantities import (
    Role,
    find_number_words,
    find_numerals,
    row_numbers,
)
from factpress.render.rendering import Rendering
from factpress.results.steps.declared import computed_files
from factpress.syntax.latex.numeric import number_places
from factpress.syntax.latex.printed import Page, PageWalker, masked
from factpress.syntax.latex.scan import COMMANDS
from factpress.syntax.latex.source import BLANK, STYLE_ENDINGS, Include, Source
from factpress.syntax.latex.vocabulary import BREAK, DATA, FORMULA, THIN_SPACE
from factpress.syntax.numerals import Numeral, in_english, p_before, relation_before, unit_at
from factpress.values.style import DEFAULT, Style
from factpress.values.words import spelled_value

Macros = frozenset[tuple[str, str]]  # the author's, with their signatures

_REACH, _SENTENCE_REACH = 40, 200  # characters of context on each side
SENTENCE_END = re.compile(r"[.!?](?=\s+[A-Z\\]|\s*$)|\n[ \t]*\n|\\\\|\\(?:begin|end)\{\w+\*?\}")
_PLOTTED_FILE = re.compile(r"table(?:read|typeset)?\s*(?:\[[^]]*\])?\s*\{([\w./-]+\.\w+)\}")
_BOUND_CELL = re.compile(rf"{BREAK}\s*[<≤]\s*0?\.0+[15]$")  # its column's heading has the p
_PAIR = re.compile(r"[(\[]\s*[-−]?\d+(,)\d+\s*[)\]]")
_ALIKE = str.maketrans("≤≥–−", "<>--")
_LONGEST_TYPED_DATA = 2000  # characters; a longer data file was not typed by hand
# Digits that turn up by convention: confidence levels, quartiles, powers of two.
_CUSTOMARY = ("25", "75", "95", "99", "975", "999", "196", "365", "128", "256", "512", "1024")


@dataclass(frozen=True)
class TypedNumber:
    source: Source
    start: int  # offsets in the source
    end: int
    text: str  # as a reader sees it, such as 22,868 or 37.0%
    english: str  # the same with English marks, where it has another language's
    role: Role
    mode: str = DATA  # prose, formula or data
    before: str = ""  # what the reader sees on either side
    after: str = ""
    style: Style = DEFAULT  # its document's

    @property
    def file(self) -> str:
        return self.source.file

    @property
    def line(self) -> int:
        return self.source.line_and_column(self.start)[0]

    @property
    def written(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def is_word(self) -> bool:
        return self.text[0].isalpha()

    @cached_property
    def numeral(self) -> Numeral:
        """Its value and unit. Its relation is that of a bound on a p-value, or else empty."""
        digits = str(spelled_value(self.text)) if self.is_word else self.english
        numeral = next(Numeral.find(digits))
        relation = relation_before(before := self.before, len(before))
        is_p = p_before(before, len(before)) or _BOUND_CELL.search(before + self.english)
        bound = {"<": "<", "≤": "<", ">": ">", "≥": ">"}.get(relation, "") if is_p else ""
        return replace(numeral, relation=bound, unit=numeral.unit or unit_at(self.after, 0)[0])

    @property
    def is_distinctive(self) -> bool:
        """Whether it has three digits or more, and is neither round nor customary."""
        digits = self.numeral.digits.rstrip("0")
        is_long = len(self.numeral.digits) >= 3 and len(digits) >= 2
        return is_long and digits not in _CUSTOMARY and not self.is_word

    @cached_property
    def sentence(self) -> str:
        """The source of its sentence or table row, on one line."""
        code, start, end = self.source.code, self.start, self.end
        before = code[max(0, start - _SENTENCE_REACH) : start]
        after = code[end : end + _SENTENCE_REACH]
        opening = [0, *(found.end() for found in SENTENCE_END.finditer(before + "x"))][-1]
        if closing := SENTENCE_END.search(after):
            after = after[: closing.end() if closing[0] in ".!?" else closing.start()]
        return " ".join((before[opening:] + code[start:end] + after).replace(BLANK, "").split())

    def finding(self, reason: str = "") -> Diagnostic:
        """It has no hint. `reason` says why the number is allowed."""
        line, columns = locate(self.source.text, self.start, self.end)
        message = f"typed number '{self.text}'" + (f": {reason}" if reason else "")
        found = Diagnostic(self.file, line, message, code="typed-number", subject=self.text)
        return replace(found, columns=columns)


class _Mentions(NamedTuple):
    """What a file names."""

    commands: set[str]
    plotted: list[str]  # data files
    waived: set[Include]  # those inside a \typed


def numbers_in(rendering: Rendering) -> list[TypedNumber]:
    """The numbers of every role, except those in a phrase that the settings waive."""
    return [typed for typed, reason in with_reasons(rendering) if not reason]


def with_reasons(rendering: Rendering) -> Iterator[tuple[TypedNumber, str]]:
    """Each number, and the reason that the settings give for its phrase, if any."""
    waived = defaultdict(list)
    for phrase, reason in rendering.files.project.phrases.items():
        source = Source.of(re.sub(r"(?<!\\)%", r"\\%", phrase), "phrase.tex", COMMANDS)
        for one in _find([source], rendering.style):
            around = rf"(?<![\w.]){_loosely(one.before)}\0{_loosely(one.after)}s?(?!\w)"
            waived[one.text].append((around, reason))
    for typed in _all_numbers(rendering):
        seen = _alike(f"{typed.before}\0{typed.after}") if typed.text in waived else ""
        reasons = (why for around, why in waived.get(typed.text, ()) if re.search(around, seen))
        yield typed, next(reasons, "")


def _alike(text: str) -> str:
    return re.sub(r"(?<=[<>])=", "", text).translate(_ALIKE)


def _loosely(text: str) -> str:
    """A pattern for some text, however it is spaced and whichever dashes it has."""
    signs = re.findall(r"\w+|-+|[^\s\0-\x1f]", _alike(text))
    gap = r"[\s\x01-\x1f]*"
    return "".join(gap + ("-+" if sign[0] == "-" else re.escape(sign)) for sign in signs) + gap


def _all_numbers(rendering: Rendering) -> list[TypedNumber]:
    """Those in a document's sources, local styles and plotted files."""
    files = rendering.files
    sources = {file: files.source(file) for file in rendering.local_styles() | rendering.sources}
    mentions = {file: _mentions(sources[file]) for file in rendering.sources}
    exempt = _waived_files(rendering, mentions) | computed_files(files.project).keys()
    found = _find(list(sources.values()), rendering.style)
    plotted = {name for file in mentions.keys() - exempt for name in mentions[file].plotted}
    for name in sorted(plotted):
        file = files.find(rendering.document, name, ("",))
        if file and len((data := files.source(file)).text) <= _LONGEST_TYPED_DATA:
            for one in Numeral.find(data.code.replace(",", " ")):
                found.append(TypedNumber(data, one.start, one.end, one.text, one.text, "possible"))
    return [typed for typed in found if typed.file not in exempt]


def quantities_in(rendering: Rendering) -> list[TypedNumber]:
    """The numbers in a document that the check refuses, unless the baseline allows them."""
    return [typed for typed in numbers_in(rendering) if typed.role == "quantity"]


def find_typed(texts: dict[str, str], commands: Mapping[str, str] = COMMANDS) -> list[TypedNumber]:
    """The typed quantities in some files, which are given by name. They share their macros."""
    sources = [Source.of(text, file, commands) for file, text in texts.items()]
    return [typed for typed in _find(sources, DEFAULT) if typed.role == "quantity"]


def _find(sources: list[Source], style: Style) -> list[TypedNumber]:
    macros: Macros = frozenset()
    for source in sources:
        macros = _with_macros_of(source, macros)
    packages = [source for source in sources if source.file.endswith(STYLE_ENDINGS)]
    documents = [source for source in sources if source not in packages]
    used = frozenset[str]().union(*(_mentions(source).commands for source in documents))
    found = [number for source in documents for number in _in_document(source, macros, style)]
    return found + [x for source in packages for x in _in_package(source, macros, used, style)]


# What follows from one file is cached, so that after an edit only that file is read again.
@lru_cache(maxsize=256)
def _mentions(source: Source) -> _Mentions:
    opened, waived = [], set[Include]()
    for token in source.tokens:
        if token.kind in ("holds", "typed"):
            opened.append(token)
        elif token.kind == "close" and opened and (first := opened.pop()).kind == "typed":
            waived.update(one for one in source.includes if first.start < one.start < token.start)
    commands = set(re.findall(r"\\([A-Za-z]+)", source.text))
    return _Mentions(commands, _PLOTTED_FILE.findall(masked(source).code), waived)


@lru_cache(maxsize=256)
def _with_macros_of(source: Source, known: Macros) -> Macros:
    walker = PageWalker(source, dict(known))
    walker.definitions()
    return frozenset(walker.macros.items())


@lru_cache(maxsize=256)
def _in_document(source: Source, macros: Macros, style: Style) -> list[TypedNumber]:
    walker = PageWalker(source, dict(macros))
    rows = set(row_numbers(walker.source))
    return [x for x in _on_page(source, walker.document(), style) if x.start not in rows]


@lru_cache(maxsize=32)
def _in_package(source: Source, macros: Macros, used: Set[str], style: Style) -> list[TypedNumber]:
    """A class or style is mostly layout. Only a short text that the document prints counts."""

    def is_printed_text(name: str, body: str) -> bool:
        return name in used and len(body) < 200 and not re.search("[@#]", body)

    page = PageWalker(source, dict(macros)).definitions(is_printed_text)
    return list(_on_page(source, page, style))


def _on_page(source: Source, page: Page, style: Style) -> Iterator[TypedNumber]:
    written, modes = "".join(page.characters), "".join(page.modes)
    if style.decimal == "·":  # between digits, \cdot is then the decimal mark and no product
        for dot in re.finditer(r"(?<=\d)×(?=\d)", written):
            if source.text.startswith(r"\cdot", page.starts[dot.start()]):
                page.characters[dot.start()] = "·"
        written = "".join(page.characters)
    text = _with_english_marks(written, source, page, style)
    dated = re.finditer(rf"\b\d\d?(?:\.|er)?\s(?:de )?(?:{'|'.join(style.months)})\b", text)
    days = {date.start() for date in dated} if style.months else set()
    for first, last, role in sorted([*find_numerals(text, modes), *find_number_words(text)]):
        seen, english = _spaced(written[first:last]), _spaced(text[first:last])
        span = page.starts[first], page.ends[last - 1]
        role = "unlikely" if first in days else role
        before, after = text[max(0, first - _REACH) : first], text[last : last + _REACH]
        yield TypedNumber(source, *span, seen, english, role, modes[first], before, after, style)


def _spaced(number: str) -> str:
    return re.sub(r"\s+", " ", number.replace(THIN_SPACE + "%", "%"))


def _with_english_marks(text: str, source: Source, page: Page, style: Style) -> str:
    """A page's text, for the rules that tell quantities, which know only English marks."""
    if (english := in_english(text, style)) == text:
        return text
    parsed = {at for place in number_places(source) for at in range(place.start, place.end)}
    pairs = {found.start(1) for found in _PAIR.finditer(text)}

    def stays(at: int) -> bool:
        mode, offset = page.modes[at], page.starts[at]
        if text[at] == ".":  # a decimal point to siunitx, and in a Spanish formula
            return mode == DATA or offset in parsed or (mode, style.locale) == (FORMULA, "es")
        return mode == DATA or (mode == FORMULA and at in pairs and source.text[offset - 1] != "{")

    both = enumerate(zip(text, english, strict=True))
    return "".join(old if old == new or stays(at) else new for at, (old, new) in both)


def _waived_files(rendering: Rendering, mentions: Mapping[str, _Mentions]) -> set[str]:
    """The files that a document loads only inside a `\\typed`, directly or not."""
    files, document = rendering.files, rendering.document
    inside = (include for one in mentions.values() for include in one.waived)
    waived = set(files.follow(document, inside)) - {document.main}
    unread = list(mentions.keys() - waived) if waived else []
    while unread:
        source = files.source(unread.pop())
        for include in {*source.includes} - _mentions(source).waived:
            loaded = waived.intersection(files.follow(document, [include])[:1])
            waived -= loaded
            unread += loaded
    return waived
