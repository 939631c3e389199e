"""Match findings with the baseline's entries.

Lines move, and TeX's wording changes between versions, so a match rests on the author's own text.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from factpress.base.diagnostics import Diagnostic
from factpress.checks.baseline import Baseline, Fault, entry_name
from factpress.render.rendering import Rendering
from factpress.syntax.latex.source import Source

T = TypeVar("T")

SLACK = 15  # points by which an overflow may grow: about a line, as another TeX may add

_MOST_WORDS = 12
_WARNING = "warning:"  # starts the kind of a warning's entry, which never allows an error
_WORD = re.compile(r"\\(?:begin|end)\s*\{[^{}]*\}|\\[A-Za-z@]+|([^\W_]+)")
_VARYING = re.compile(r"^(?:LaTeX|Package \S+|Class \S+) Error: |\(U\+\w+\)|\d+(?:\.\d+)?|[.`']")
_COUNTED_ON_LINE = ("undefined-reference", "undefined-citation", "tex-error")


@dataclass(eq=False)
class Occurrence(Generic[T]):
    """One occurrence of a finding or a typed number, with the entry that would allow it."""

    item: T
    file: str | None
    fault: Fault
    around: Collection[str] = ()  # the words of its paragraph or slide
    titles: Collection[str] = ()  # for a slide, those of all slides in its file


def is_fault(finding: Diagnostic) -> bool:
    """Whether the baseline can hold it, other than as a typed number. It holds warnings too."""
    return finding.code not in ("", "typed-number")


def beyond(baseline: Baseline, found: Iterable[Occurrence[T]]) -> set[T]:
    """The items that are new. An entry allows one occurrence, the closest first."""
    spare = defaultdict(list)
    for name, faults in baseline.faults.items():
        for fault in faults:
            spare[_group(name, fault)].append(fault)
    left = [(seen, spare[_group(seen.file, seen.fault)]) for seen in found]
    for fits in (_is_same, _is_edited, _is_moved, _is_renamed):
        left = [(seen, entries) for seen, entries in left if not _take(entries, seen, fits)]
        left.sort(key=lambda pair: -max((_nearness(e, pair[0]) for e in pair[1]), default=0))
    return {seen.item for seen, _ in left}


def _group(file: str | None, fault: Fault) -> tuple[object, ...]:
    """What an entry and an occurrence must always share."""
    number = fault.name if fault.code == "typed-number" else ""
    return entry_name(file), fault.code, fault.kind.startswith(_WARNING), number


def _take(
    entries: list[Fault], seen: Occurrence[Any], fits: Callable[[Fault, Occurrence[Any]], bool]
) -> bool:
    slack = SLACK if seen.fault.code == "overflow" else 0
    for entry in entries:
        if seen.fault.extent <= entry.extent + slack and fits(entry, seen):
            entries.remove(entry)
            return True
    return False


def _is_same(entry: Fault, seen: Occurrence[Any]) -> bool:
    return entry._replace(extent=0) == seen.fault._replace(extent=0)


def _is_edited(entry: Fault, seen: Occurrence[Any]) -> bool:
    """A number keeps one of the words beside it, and another fault most of its words."""
    sides = ((entry.before, seen.fault.before), (entry.after, seen.fault.after))
    keeps_word = any(old and old == new for old, new in sides)
    return _is_alike(entry, seen) and (keeps_word or _is_near(entry, seen))


def _is_moved(entry: Fault, seen: Occurrence[Any]) -> bool:
    """A fault with a name is the same one anywhere in its file, as is a lone number."""
    if entry.code == "typed-number":
        return not (seen.fault.before or seen.fault.after or (entry.before and entry.after))
    return _is_alike(entry, seen) and bool(entry.name)


def _is_renamed(entry: Fault, seen: Occurrence[Any]) -> bool:
    """A slide with a new title, or an error that another TeX words differently."""
    if entry.code == "overflow":
        is_gone = entry.name not in seen.titles
        return entry.kind == seen.fault.kind and is_gone and _is_near(entry, seen)
    is_same_place = bool(entry.near) and entry.near == seen.fault.near
    return entry.code == "tex-error" and is_same_place and not (entry.name and seen.fault.name)


def _is_alike(entry: Fault, seen: Occurrence[Any]) -> bool:
    return (entry.name, entry.kind) == (seen.fault.name, seen.fault.kind)


def _is_near(entry: Fault, seen: Occurrence[Any]) -> bool:
    return _nearness(entry, seen) > 0.5


def _nearness(entry: Fault, seen: Occurrence[Any]) -> float:
    """The share of an entry's words that stand around a finding."""
    words = entry.near.split()
    return sum(word in seen.around for word in words) / max(1, len(words))


def occurrences(
    rendering: Rendering, findings: Iterable[Diagnostic]
) -> Iterator[Occurrence[Diagnostic]]:
    for finding in findings:
        yield from _occurrences(rendering, finding)


def _occurrences(rendering: Rendering, finding: Diagnostic) -> list[Occurrence[Diagnostic]]:
    """One for each use of the name on the finding's line, so that rewrapping changes no count."""
    name, place, around, titles = finding.subject, "", "", set[str]()
    if finding.line and finding.file in rendering.sources:
        source = rendering.files.source(finding.file)
        place, around = _line_and_paragraph(source, finding.line)
        if finding.code == "overflow":
            slides = _slides(source)
            titles = {title for title, _, _ in slides if title}
            for title, lines, text in slides:
                if finding.line in lines:
                    name, place, around = title, text, text
    near = " ".join(_words(place)[:_MOST_WORDS])
    kind = f"{_WARNING} {_kind(finding)}".strip() if finding.warning else _kind(finding)
    fault = Fault(finding.code, name, kind, near, finding.extent)
    count = 1
    if name and finding.code in _COUNTED_ON_LINE:
        before = "" if name.startswith("\\") else r"(?<=[{,\[])\s*"
        count = max(1, len(re.findall(rf"{before}{re.escape(name)}(?![\w:-])", place)))
    return [Occurrence(finding, finding.file, fault, set(_words(around)), titles)] * count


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


def _slides(source: Source) -> list[tuple[str, range, str]]:
    """Each frame's title, lines and text."""
    slides = []
    for frame in source.frames:
        text = source.code[frame.start : frame.end]
        header = source.code[frame.start : frame.header_end]
        stated = (c.argument for c in Source.of(text).commands("frametitle"))
        title = next(stated, re.sub(r"^[^}]*\}[^{]*", "", header))
        first, last = (source.line_and_column(at)[0] for at in (frame.start, frame.end))
        slides.append((" ".join(_words(title)), range(first, last + 1), text))
    return slides


def _words(latex: str) -> list[str]:
    return list(filter(None, _WORD.findall(latex)))
