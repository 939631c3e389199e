"""The results, indexed by value, by series and by word, and those that a typed number could be."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import permutations
from math import inf, log2

from factpress.checks.source.typed import TypedNumber
from factpress.checks.source.typed.layout import Spot
from factpress.checks.source.typed.matches import (
    Known,
    KnownNumbers,
    Match,
    bound_of,
    known_numbers,
    spoken,
    stems,
)
from factpress.results.facts import Facts
from factpress.values.keys import child_key, describe_rows, lineage, members, parts, walk
from factpress.values.value import StoredTable, Value, as_value, is_single

Series = tuple[str | None, ...]  # a key's parts with one left open, as in scores.*.accuracy

SURE = 9  # bits that a choice needs in all
ALONE = 10  # bits from its digits, with which it needs no words or neighbours
_TELLING = 7  # bits from its digits, with which an equal result is a copy
_MOST_FOR_A_WORD = 5  # bits
_IN_ABOUT = 0.6  # the weight of a word in a description, beside one in the key
_MOST_WEIGHED = 40  # matches of one number
MOST_PAIRED, _COMMON = 8, 200  # results tried in differences; keys that make a word too common
ASKED_FOR = {"low", "high", "holm", "bh"}  # these are meant only where the text says so
_INNER = {*ASKED_FOR, "0", "1", "value", "p", "spread"}  # these belong to the part before them


@dataclass(eq=False)
class Candidate:
    match: Match
    value: Value
    name: frozenset[str] = frozenset()  # the stems of its key
    in_all: float = 0  # bits from its digits, if all results were searched
    in_itself: float = 0  # the same, if only this one was
    in_series: dict[Series, float] = field(default_factory=dict)  # or one series, or its analysis
    score: float = 0  # all the bits
    fit: float = 0  # how well the words around it fit its key
    rank: float = 0  # the score, with all that tells rivals apart
    cover: float = 0  # the share of each of its lines that is in its series, added up
    is_placed: bool = False  # its sentence, or both its row and its column, speak for it
    is_sure: bool = False

    @property
    def path(self) -> tuple[str, ...]:
        return parts(self.match.key)

    @cached_property
    def series(self) -> set[Series]:
        return {series for series in self.in_series if series[1:]}

    @property
    def estimate(self) -> str:
        """The key of the estimate that it is part of, if any."""
        outer, _, part = self.match.key.rpartition(".")
        return outer if part in ("value", "low", "high") else ""

    @property
    def is_likely(self) -> bool:
        """Whether it is worth a question."""
        return self.score >= SURE or self.in_all >= ALONE / 2

    @property
    def is_telling(self) -> bool:
        """Whether its value is too long to recur by chance, so that an equal one is a copy."""
        return self.in_all >= _TELLING or len(str(self.value.value).strip("-0.")) > 6


class Results:
    """All results, with what could tie a text to each: its number, words and series."""

    def __init__(self, facts: Facts) -> None:
        self.facts, self._word_bits = facts, cache(self._rate_words)
        self.nodes = {key: node for name in facts for key, node in walk(facts.light(name), name)}
        self.values = {key: as_value(node) for key, node in self.nodes.items() if is_single(node)}
        self.abouts: dict[str, str] = {}  # a cell's is its table's, unless it has its own
        self.unnamed: set[str] = set()  # their keys hold a place, which sorting would change
        self._spellings: dict[str, str] = {}
        for key, node in self.nodes.items():
            if about := (whole := self.values.get(key) or as_value(node)).about:
                self.abouts |= {inner: about for inner, _ in walk(node, key)}
            if isinstance(whole.value, StoredTable):
                self._name_rows(whole, key)
            elif isinstance(node, list) and any(isinstance(item, dict) for item in node[1:]):
                self.unnamed.add(key)
        for key, adjusted in facts.tests.adjusted.items():
            for name, value in adjusted.items():
                self.values[child_key(key, name)] = value
                self.abouts[child_key(key, name)] = self.abouts.get(key, "")
        known = known_numbers(self.values.items())
        has_tests = bool(facts.tests.pvalues)
        self.known = KnownNumbers(k for k in known if has_tests or not k.key.startswith("tests."))
        self.series: dict[Series, list[float]] = defaultdict(list)  # sorted; () has them all
        self.names: dict[str, frozenset[str]] = {}  # the stems of each key
        self.labels: dict[Series, set[str]] = defaultdict(set)  # the stems of its open part
        self.keys_with: dict[str, list[str]] = defaultdict(list)  # by stem
        self.series_of: dict[str, list[Series]] = {}
        for number, key, kind, *_ in self.known.sorted:
            path, self.series_of[key] = parts(key), _series_of(key)
            self.names[key] = frozenset().union(*map(stems, path))
            if kind == "pvalue":  # a table of tests lists those of many analyses
                self.names[key] |= {"p"}
                column = path[-1] if path[-1] in ASKED_FOR else "p"
                self.series_of[key].append(("tests", None, column))
            for stem in self.names[key] | stems(self.abouts.get(key, "")):
                self.keys_with[stem].append(key)
            for series in [(), *self.series_of[key]]:
                if None in series:
                    self.labels[series] |= stems(path[series.index(None)])
                if self.series[series][-1:] != [number]:
                    self.series[series].append(number)

    def _name_rows(self, table: Value, key: str) -> None:
        """Describe and spell each cell by its row's labels, where its key has only a place."""
        rows, columns = table.value, members(table)
        names = describe_rows(columns)
        for row, label, name in zip(rows.row_names, rows.labels, names, strict=False):
            if rows.levels and row == label:
                continue
            cells = (column[row].value for column in columns.values())
            texts = ", ".join(cell for cell in cells if isinstance(cell, str))
            for column in (child_key(key, heading) for heading in columns):
                cell = child_key(column, row)
                self.abouts[cell] = f"{self.abouts.get(cell, '')} {texts}".strip()
                if name:
                    self._spellings[cell] = child_key(column, name)
                elif len(rows.rows) > 1:
                    self.unnamed.add(cell)

    def spelled(self, key: str) -> str:
        """The key as a document should have it, so that it follows its row."""
        cell = next((outer for outer in lineage(key) if outer in self._spellings), "")
        return self._spellings.get(cell, "") + key.removeprefix(cell)

    def _rate_words(self, key: str) -> dict[str, float]:
        weights = dict.fromkeys(stems(self.abouts.get(key, "")), _IN_ABOUT)
        weights |= dict.fromkeys(self.names.get(key, ()), 1)
        return {stem: self._rarity(stem) * weight for stem, weight in weights.items()}

    def _rarity(self, stem: str) -> float:
        """In bits. Among very few results, a word still counts."""
        keys = self.keys_with.get(stem)
        return min(log2((len(self.names) + 8) / len(keys)), _MOST_FOR_A_WORD) if keys else 0

    def wording(self, key: str, words: Mapping[str, float]) -> float:
        """Bits for the weighted `words` that a key or its description has. Rare ones count most."""
        bits = self._word_bits(key)
        return sum(bits[stem] * words[stem] for stem in bits if stem in words)

    def fit(self, key: str, spot: Spot) -> float:
        return sum(self.wording(key, line.words) for line in spot.lines)

    def candidates(self, spot: Spot) -> list[Candidate]:
        """Of very many matches, only those that the words fit best are worth weighing."""
        # For each key, its first reading wins.
        matches = [*{x.key: x for x in reversed(self.known.matches(spot.typed))}.values()]
        if len(matches) > _MOST_WEIGHED:
            matches.sort(key=lambda x: -self.fit(x.key, spot))
        found, surprise = [], cache(partial(_surprise, spot.typed))
        for match in matches[:_MOST_WEIGHED]:
            key, among = match.key, surprise(match.scale)
            in_series = {series: among(self.series[series]) for series in self.series_of[key]}
            bits = among(self.series[()]), among([]), in_series
            found.append(Candidate(match, self.values[key], self.names[key], *bits))
        return found

    def derived(self, spot: Spot, cited: set[str]) -> list[Candidate]:
        """Differences and ratios that give a number, of two results in one series.

        Its sentence must name what tells the two apart, unless their keys are among the `cited`.
        """
        with_word = (self.keys_with.get(stem, []) for stem in spot.row.words)
        named = {key for keys in with_word if len(keys) < _COMMON for key in keys}
        best = sorted(named, key=lambda key: (-self.fit(key, spot), key))[:MOST_PAIRED]
        said, made = spoken(spot.typed.sentence), {}
        for a, b in permutations(sorted({*best, *cited} & self.names.keys()), 2):
            apart = stems(" ".join({*parts(a)} ^ {*parts(b)}))
            is_pair = {*self.series_of[a][1:]} & {*self.series_of[b]}
            if is_pair and ({a, b} <= cited or (apart and apart <= said)):
                x, y = self.values[a].value, self.values[b].value
                made[f"({self.spelled(a)} - {self.spelled(b)})"] = x - y
                if y:
                    made[f"({self.spelled(a)} / {self.spelled(b)})"] = x / y
        known = KnownNumbers(Known(number, key, "", 1) for key, number in made.items())
        matches = (match for match in known.matches(spot.typed) if match.factor != -1)
        return [Candidate(match, Value(made[match.key]), score=SURE) for match in matches]


def _series_of(key: str) -> list[Series]:
    """Its analysis, and then each series that it belongs to."""
    names = parts(key)
    paths = (names, names[:-1]) if names[-1] in _INNER and names[2:] else (names,)
    return [names[:1], *((*x[:at], None, *x[at + 1 :]) for x in paths for at in range(1, len(x)))]


def _surprise(typed: TypedNumber, scale: float) -> Callable[[list[float]], float]:
    """Gives the bits against such a number's matching any of some sorted results by chance."""
    numeral = typed.numeral
    centre, step = float(numeral.number) / scale, 10.0**-numeral.decimals / abs(scale)
    edge = 1 if (bound := bound_of(typed)) == ">" else 0
    wide = max(abs(centre) / 2, 2 * step)
    # A round number is chosen more often than it is measured. Each digit is worth about 3 bits.
    digits, most = len(numeral.digits.rstrip("0")), inf
    if numeral.decimals <= 0 and numeral.digits[-1] == "0":
        most = max(3 * digits - 1, 2)
    elif numeral.decimals > 0 and digits < 2:
        most = 3

    def among(numbers: list[float]) -> float:
        if bound:
            return 2 - log2(max(1, abs(bisect_left(numbers, centre) - bisect_left(numbers, edge))))
        # The chance of a match is the density of results, far or near, whichever is higher.
        far = bisect_right(numbers, centre + wide) - bisect_left(numbers, centre - wide)
        near = bisect_right(numbers, centre + 10 * step) - bisect_left(numbers, centre - 10 * step)
        return min(most, -log2(max(max(1, far) * step / wide / 2, (near - 1) / 20)))

    return among
