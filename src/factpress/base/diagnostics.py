"""What an author is told about a mistake, and the exception that carries it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

CODES = (
    *("typed-number", "undefined-reference", "undefined-citation", "bibliography"),
    *("type3-font", "missing-glyph", "overflow", "tex-error"),
)


@dataclass(frozen=True)
class Diagnostic:
    """One mistake. `file` is the path that the author wrote, relative to the project's root."""

    file: str | None
    line: int | None
    message: str
    hint: str = ""
    warning: bool = False
    code: str = ""  # one of `CODES`, if the author may choose to live with it
    subject: str = ""  # the key, label or numeral at fault, by which the baseline knows it
    extent: int = 0  # how bad it is, if it can grow: points of overflow, or characters lost
    note: bool = False  # a warning that only informs, and is printed without that word
    leads: bool = False  # it is listed before the others, wherever it stands
    # The characters at fault, counted from 0 at the start of `line`. They may run past its end.
    columns: tuple[int, int] | None = None
    replacement: str | None = None  # the text that mends it, in place of `columns`
    parts: tuple[Diagnostic, ...] = ()  # the single findings, if it stands for several on one line
    from_sources: bool = field(default=False, compare=False)  # `check_sources` found it, not TeX

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        first, *rest = self.message.split("\n")
        message = "\n    ".join([f"{first} [{self.code}]" if self.code else first, *rest])
        parts = [place, "warning" if self.warning and not self.note else "", message]
        text = ": ".join(part for part in parts if part)
        return f"{text}\n    hint: {self.hint}" if self.hint else text


class Failure(Exception):
    """Mistakes that stop the work in hand. The command line prints them with no traceback."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def failure(file: str | None, line: int | None, message: str, hint: str = "") -> Failure:
    return Failure(Diagnostic(file, line, message, hint))


def refuse(mistakes: Iterable[Diagnostic]) -> None:
    """Fail with these, each once, if there are any."""
    if found := dict.fromkeys(mistakes):
        raise Failure(*found)


def locate(text: str, start: int, end: int) -> tuple[int, tuple[int, int]]:
    """The `line` and the `columns` of a stretch of a file's text."""
    line_start = text.rfind("\n", 0, start) + 1
    return text.count("\n", 0, start) + 1, (start - line_start, end - line_start)


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(not diagnostic.warning for diagnostic in diagnostics)


def in_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    distinct = dict.fromkeys(diagnostics)
    return sorted(distinct, key=lambda found: (not found.leads, found.file or "", found.line or 0))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint naming the closest known words other than `word`, or nothing if none is close."""
    from difflib import SequenceMatcher, get_close_matches

    by_lower = {name.lower(): name for name in known if name != word}
    close = get_close_matches(word.lower(), by_lower, n=3)
    likeness = {name: SequenceMatcher(None, name, word.lower()).ratio() for name in close}
    close = [name for name in close if likeness[name] > likeness[close[0]] - 0.05]
    return f"did you mean {' or '.join(repr(by_lower[name]) for name in close)}?" if close else ""


def hint_among(word: str, known: Collection[str], plural: str) -> str:
    """`did_you_mean`, or else all that is known: "the documents are paper, slides"."""
    return did_you_mean(word, known) or f"the {plural} are {', '.join(known)}"


def first_few(names: Sequence[str], most: int) -> str:
    """A list for a message: "a, b and 3 more"."""
    more = f" and {len(names) - most:,} more" if names[most:] else ""
    return ", ".join(names[:most]) + more
