"""Match findings and typed numbers with the baseline's entries.

Lines move, and TeX's wording changes between versions, so a match rests on the author's own text.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic
from factpress.checks.baseline import Baseline, Entry, entry_name
from factpress.checks.source.typed import TypedNumber
from factpress.render.rendering import Rendering
from factpress.syntax.latex.source import Source

_SLACK = 15  # points by which an overflow may grow: about a line, as another TeX may add
_MOST_WORDS = 12
_WARNING = "warning:"  # starts the kind of a warning's entry, which never allows an error
_WORD = re.compile(r"\\(?:begin|end)\s*\{[^{}]*\}|\\[A-Za-z@]+|([^\W_]+)")
_WORD_BEFORE = re.compile(r"([^\W\d_]{1,20})[\s(=:,]{0,10}$")
_WORD_AFTER = re.compile(r"[\s),.;:-]{0,10}([^\W\d_]{1,20})")
_VARYING = re.compile(r"^(?:LaTeX|Package \S+|Class \S+) Error: |\(U\+\w+\)|\d+(?:\.\d+)?|[.`']")
_COUNTED_ON_LINE = ("undefined-reference", "undefined-citation", "tex-error")


class Occurrence(NamedTuple):
    """One occurrence of a finding or a typed number, with the entry that would allow it."""

    item: Diagnostic | TypedNumber
    entry: Entry
    around: Collection[str] = ()  # the words of its paragraph or slide
    titles: Collection[str] = ()  # for a slide, those of all slides in its file


def is_fault(finding: Diagnostic) -> bool:
    """Whether the baseline can hold it, other than as a typed number. It holds warnings too."""
    return finding.code not in ("", "typed-number")


def of_numbers(numbers: Iterable[TypedNumber]) -> Iterator[Occurrence]:
    """The baseline knows a number by its file and the word on each side."""
    for typed in numbers:
        words = _WORD_BEFORE.search(typed.before), _WORD_AFTER.match(typed.after)
        before, after = (word[1] if word else "" for word in words)
        file = entry_name(typed.file)
        yield Occurrence(typed, Entry(file, "typed-number", typed.text, before=before, after=after))


def of_faults(rendering: Rendering, findings: Iterable[Diagnostic]) -> Iterator[Occurrence]:
    """One for each use of the name on a finding's line, so that rewrapping changes no count."""
    for finding in filter(is_fault, findings):
        name, place, around, titles = finding.subject, "", "", set[str]()
        if finding.line and finding.file in rendering.sources:
            source = rendering.files.source(finding.file)
            place, around = _line_and_paragraph(source, finding.line)
            for title, lines, text in _slides(source) if finding.code == "overflow" else ():
                titles |= {title} - {""}
                if finding.line in lines:
                    name, place, around = title, text, text
        near = " ".join(_words(place)[:_MOST_WORDS])
        kind = f"{_WARNING} {_kind(finding)}".strip() if finding.warning else _kind(finding)
        entry = Entry(entry_name(finding.file), finding.code, name, kind, near, finding.extent)
        count = 1
        if name and finding.code in _COUNTED_ON_LINE:
            before = "" if name.startswith("\\") else r"(?<=[{,\[])\s*"
            count = max(1, len(re.findall(rf"{before}{re.escape(name)}(?![\w:-])", place)))
        yield from [Occurrence(finding, entry, set(_words(around)), titles)] * count


def entries_for(found: Iterable[Occurrence]) -> Counter[Entry]:
    return Counter(one.entry for one in found)


def beyond(baseline: Baseline, found: Iterable[Occurrence]) -> set[Diagnostic | TypedNumber]:
    """The items that are new. An entry allows one occurrence, the closest first."""
    spare = defaultdict(list)
    for entry in baseline.entries.elements():
        spare[_group(entry)].append(entry)
    left = [(seen, spare[_group(seen.entry)]) for seen in found]
    for fits in (_is_same, _is_edited, _is_moved, _is_renamed):
        left = [(seen, entries) for seen, entries in left if not _take(entries, seen, fits)]
        left.sort(key=lambda pair: -max((_nearness(e, pair[0]) for e in pair[1]), default=0))
    return {seen.item for seen, _ in left}


def _group(entry: Entry) -> tuple[object, ...]:
    """What an entry and an occurrence must always share."""
    number = entry.name if entry.code == "typed-number" else ""
    return entry.file, entry.code, entry.kind.startswith(_WARNING), number


def _take(spare: list[Entry], seen: Occurrence, fits: Callable[[Entry, Occurrence], bool]) -> bool:
    slack = _SLACK if seen.entry.code == "overflow" else 0
    for old in spare:
        if seen.entry.extent <= old.extent + slack and fits(old, seen):
            spare.remove(old)
            return True
    return False


def _is_same(old: Entry, seen: Occurrence) -> bool:
    return old._replace(extent=seen.entry.extent) == seen.entry


def _is_edited(old: Entry, seen: Occurrence) -> bool:
    """A number keeps one of the words beside it, and another fault most of its words."""
    new = seen.entry
    keeps_word = "" != old.before == new.before or "" != old.after == new.after
    is_alike = (old.name, old.kind) == (new.name, new.kind)
    return is_alike and (keeps_word or _nearness(old, seen) > 0.5)


def _is_moved(old: Entry, seen: Occurrence) -> bool:
    """A fault with a name is the same one anywhere in its file, as is a lone number."""
    new = seen.entry
    if old.code == "typed-number":
        return not (new.before or new.after or (old.before and old.after))
    return bool(old.name) and (old.name, old.kind) == (new.name, new.kind)


def _is_renamed(old: Entry, seen: Occurrence) -> bool:
    """A slide with a new title, or an error that another TeX words differently."""
    new = seen.entry
    if old.code == "overflow":
        return old.kind == new.kind and old.name not in seen.titles and _nearness(old, seen) > 0.5
    return old.code == "tex-error" and "" != old.near == new.near and not (old.name and new.name)


def _nearness(old: Entry, seen: Occurrence) -> float:
    """The share of an entry's words that stand around a finding."""
    words = old.near.split()
    return sum(word in seen.around for word in words) / max(1, len(words))


def _kind(finding: Diagnostic) -> str:
    """What is wrong, without the numbers and prefixes that vary between TeX's versions."""
    summary = finding.message.partition("\n")[0]
    if finding.code == "overflow":
        return "wide" if "wide" in summary else "tall"
    if finding.subject or finding.code not in ("tex-error", "bibliography"):
        return ""
    return " ".join(_VARYING.sub("", summary).split())


def _line_and_paragraph(source: Source, line: int) -> tuple[str, str]:
    """The text of a line and of its paragraph. For a line with no words, use the text above."""
    lines = source.code.split("\n")
    last = own = min(line, len(lines)) - 1
    while own > 0 and not _words(lines[own]):
        own -= 1
    first = own
    while first > 0 and lines[first - 1].strip():
        first -= 1
    while lines[last].strip() and last + 1 < len(lines):
        last += 1
    return "\n".join(lines[own:line]), "\n".join(lines[first : last + 1])


def _slides(source: Source) -> Iterator[tuple[str, range, str]]:
    """Each frame's title, lines and text."""
    for frame in source.frames:
        text = source.code[frame.start : frame.end]
        header = source.code[frame.start : frame.header_end]
        stated = (command.argument for command in Source.of(text).commands("frametitle"))
        title = next(stated, re.sub(r"^[^}]*\}[^{]*", "", header))
        first, last = (source.line_and_column(at)[0] for at in (frame.start, frame.end))
        yield " ".join(_words(title)), range(first, last + 1), text


def _words(latex: str) -> list[str]:
    return list(filter(None, _WORD.findall(latex)))
