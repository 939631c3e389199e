"""What ties a typed number to a result: its digits, at the author's rounding, and its words."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from factpress.checks.source.typed import TypedNumber
from factpress.syntax.latex.vocabulary import DATA
from factpress.syntax.numerals import Numeral
from factpress.values.keys import parts
from factpress.values.style import DEFAULT, Style
from factpress.values.value import Value, is_number, is_pvalue
from factpress.writers.text import as_text

_REPEAT = re.compile(r"tests\b.*\.table\b")  # these list p-values that have keys of their own
_P_KEY = re.compile(r"[._]p(?:_?val(?:ue)?)?(?![A-Za-z\d])")  # a step's JSON cannot mark a p-value
_HEDGE = re.compile(r"\b(?:about|around|roughly|approximately|nearly|almost)\s+$", re.I)
_MULTIPLE = re.compile(r"\s?(?:(k\b|thousand)|(M\b|million)|(bn\b|billion))")
_FACTOR = re.compile(r"\s?(?:×|x\b|-?fold\b)")
# A key or a description that names another unit than a percentage, and one that names a share.
_MEASURE = re.compile(
    r"(?<![a-z])(?:n|count|size|time|elapsed|duration|latency|secs?|seconds|ms|minutes|hours|days"
    r"|[kmg]b|bytes|kg|mg|[ckm]m)(?![a-z])|_s\b"
)
_RANGE_END = "-–<0123456789. "  # may stand between a number and its unit
_SHARE = re.compile(r"share|rat[ei]|pct|perc|frac|prop|prev|%")
_WORD = re.compile(r"\\[A-Za-z]+|\d+(?:\.\d+)?|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_UNSPOKEN = re.compile(r"\\(?:label|\w*ref|cite\w*|begin|end)\{[^{}]*\}|\\multi\w+\{\w*\}\{.*?\}")
_EMPTY = frozenset(
    """a an and are as at be by each for from had has have in is it its of on one or our over per
    than that the their them these they this to was we were which with""".split()
)
_FILLERS = {"n", "num", "numbe", "count", "total"}  # stems of a key that name nothing
_STEM = 5  # letters


class Known(NamedTuple):
    """A number among the results."""

    number: float
    key: str
    kind: str  # "share", "pvalue", "measure" (which is no percentage) or empty
    among: int  # the size of its table or list; for a named result, how many its analysis has
    blob: str = ""  # the version of its record, if that comes from git


class Match(NamedTuple):
    """A result that gives a typed number, when multiplied by `factor` and printed in `format`."""

    key: str
    among: int
    format: str
    factor: float = 1
    is_loose: bool = False  # it takes a change of sign or scale, or a rough rounding
    blob: str = ""

    @property
    def is_percent(self) -> bool:
        return _scale_of(self.format) == 100

    @property
    def scale(self) -> float:
        """What the result is multiplied by, in all."""
        return self.factor * _scale_of(self.format)

    def printed(self, value: Value, style: Style = DEFAULT) -> str:
        scaled = value if self.factor == 1 else Value(value.value * self.factor)
        return as_text(replace(scaled, format=self.format), style)

    def expression(self, value: Value) -> str:
        """What to write in \\val. A number with no format of its own keeps the typed decimals."""
        is_settled = value.format or (isinstance(value.value, int) and self.format == "digits(0)")
        if self.factor == 1 and is_settled and as_text(value) == self.printed(value):
            return self.key
        if self.factor == 100 and self.format.startswith("digits"):
            return f"{self.key}|percent{self.format[6:-1]}, unit=false)"
        forms: dict[float, str] = {1: self.key, -1: f"{self.key}|abs", 100: f"({self.key} * 100)"}
        return f"{forms.get(self.factor, f'({self.key} / {1 / self.factor:.0f})')}|{self.format}"


def known_numbers(leaves: Iterable[tuple[str, Value]], blob: str = "") -> list[Known]:
    found = {}
    for key, value in leaves:
        # The numbers of an estimate or a test are leaves of their own.
        is_single = is_number(value.value) and not value.parts()
        if is_single and abs(value.value) < 1e300 and not _REPEAT.match(key):
            *outer, _ = parts(key)
            found[key] = (value.value, _kind(key, value), (*outer[:2], len(outer)))
    sizes = Counter(group for _, _, group in found.values())
    return [Known(n, key, kind, sizes[group], blob) for key, (n, kind, group) in found.items()]


def _kind(key: str, value: Value) -> str:
    if is_pvalue(value) or _P_KEY.search(key):
        return "pvalue"
    if _scale_of(str(value.format)) == 100:
        return "share"
    name = " ".join([*parts(key)[1:][-2:], value.about]).lower()
    return "measure" if _MEASURE.search(name) and not _SHARE.search(name) else ""


class KnownNumbers:
    """Results, sorted so that they can be looked up by their values."""

    def __init__(self, numbers: Iterable[Known]) -> None:
        self.sorted = sorted(numbers, key=lambda known: known.number)
        self.keys = {known.key for known in self.sorted}
        self._numbers = [known.number for known in self.sorted]

    def matches(self, typed: TypedNumber, wanted: Callable[[Known], object] = bool) -> list[Match]:
        """The `wanted` results that give a number, or of which it is a true bound."""
        number, found = float(typed.numeral.number), []
        if relation := bound_of(typed):
            kind, format = "pvalue", "pvalue"
            if typed.numeral.unit:
                kind, format, number = "share", f"percent({typed.numeral.decimals})", number / 100
            within = self._between(number, 0 if relation == "<" else 1)
            bounded = (known for known in within if known.kind == kind and wanted(known))
            return [Match(known.key, known.among, format, blob=known.blob) for known in bounded]
        is_relative = typed.numeral.unit or _FACTOR.match(typed.after)
        for numeral, format, factor in _readings(typed):
            scale = _scale_of(format)
            # Rounded to one digit, a number would match nearly anything.
            is_exact = numeral.decimals == 0 and abs(number) < 10 and scale == abs(factor) == 1
            reach = 0 if is_exact else 0.51 * 10.0**-numeral.decimals + abs(number) * 1e-15
            ends = ((number + side) / scale / factor for side in (-reach, reach))
            for known in filter(wanted, self._between(*ends)):
                is_guess = factor == 100 and known.kind != "share"  # nothing says it is a share
                if is_guess and (len(numeral.digits) < 3 or known.number > 1):
                    continue
                if (is_relative or factor == 100) and known.kind in ("measure", "pvalue"):
                    continue
                is_central = abs(known.number * factor * scale - number) < 0.9 * reach
                if is_central or numeral.rounds_from(known.number * factor, scale):
                    is_loose = is_guess or factor == -1 or numeral != typed.numeral
                    found.append(
                        Match(known.key, known.among, format, factor, is_loose, known.blob)
                    )
        return found

    def is_crowded(self, typed: TypedNumber, match: Match) -> bool:
        """Whether more than 3 in 100 numbers near this one, at its precision, match a result."""
        number, reach = float(typed.numeral.number), 50 * 10.0**-typed.numeral.decimals
        near = self._between((number - reach) / match.scale, (number + reach) / match.scale)
        return len({known.number for known in near}) > 3

    def _between(self, *ends: float) -> list[Known]:
        first, last = bisect_left(self._numbers, min(ends)), bisect_right(self._numbers, max(ends))
        return self.sorted[first:last]


def bound_of(typed: TypedNumber) -> str:
    """The < or > of a bound that a format may print: on a p-value, or as in <0.1% and >99%."""
    is_end = re.fullmatch(r"<(?:0\.0*)?1%|>99(?:\.9+)?%", typed.before.strip()[-1:] + typed.english)
    return is_end[0][0] if is_end else typed.numeral.relation


def _scale_of(format: str) -> int:
    return 100 if format.startswith(("percent", "points")) else 1


def _readings(typed: TypedNumber) -> Iterator[tuple[Numeral, str, float]]:
    """Each way in which a result may have become this number: a rounding, a format, a factor."""
    numeral, places = typed.numeral, max(0, typed.numeral.decimals)
    if _HEDGE.search(typed.before) and not places:  # "about 1,300" is good to a hundred
        numeral = replace(numeral, number=numeral.number.normalize())
    plain = f"digits({places}{', commas=false' if re.match(r'[-+−]?[0-9]{4}', typed.text) else ''})"
    if numeral.is_scientific:
        e = re.search(r"\de[-+](0?)", typed.written)
        plain = f"sci({len(numeral.digits) - 1}{f', e={len(e[1]) + 1}' if e else ''})"
    plain = f"raw({places})" if typed.mode == DATA and not numeral.is_scientific else plain
    formats = ["words" if typed.is_word else plain]
    if numeral.unit == "%":
        formats.insert(0, f"percent({places})")
    elif numeral.unit or re.match(r"\s?points?\b", typed.after):
        formats.insert(0, f"points({places}{'' if numeral.sign else ', sign=false'})")
    for format in formats:
        yield numeral, format, 1
        if not numeral.sign and numeral.number:  # "it fell by 3.2"
            yield numeral, format, -1
    if multiple := _MULTIPLE.match(typed.after):
        yield numeral, plain, 1000.0 ** -(multiple.lastindex or 0)
    elif not (numeral.unit or typed.is_word or _MEASURE.match(typed.after.lstrip(_RANGE_END))):
        yield numeral, f"digits({places})", 100  # a share, in a column whose heading has the %


@lru_cache(maxsize=8192)
def stems(name: str) -> frozenset[str]:
    """The first letters of each word in a name or a text, even in snake_case or camelCase."""
    words = _WORD.findall(_UNSPOKEN.sub(" ", name))
    kept = (word.lower() for word in words if word[0] != "\\" and word not in _EMPTY)
    found = (x if x[0].isdigit() else re.sub(r"(?<=...)s$", "", x)[:_STEM] for x in kept)
    return frozenset(found) or frozenset(re.findall("^or$", name))  # alone, it is an odds ratio


@lru_cache(maxsize=8192)
def spoken(text: str) -> frozenset[str]:
    """The stems that a text names. "Accuracy" names `acc` too."""
    whole = stems(text)
    return whole | {stem[:size] for stem in whole for size in (3, 4) if stem.isalpha()}


def is_named(key: str, text: str) -> bool:
    """Whether `text` has every word of the key's last part, as "37 sites" has of trial.n_sites."""
    name = stems(parts(key)[-1]) - _FILLERS
    return any(len(stem) > 1 and stem.isalpha() for stem in name) and name <= spoken(text)
