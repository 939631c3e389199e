"""Rank the results that each typed number could be, and say whether the best is beyond doubt.

Evidence is counted in bits: with each one, chance explains a match half as well. It comes from the
number's digits, from the words around it, and from neighbours that match keys of the same series.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain, permutations
from math import isclose, log2

from factpress.checks.source.typed.candidates import (
    ALONE,
    ASKED_FOR,
    MOST_PAIRED,
    SURE,
    Candidate,
    Results,
    Series,
)
from factpress.checks.source.typed.layout import NEAR, SENTENCE, Spot
from factpress.checks.source.typed.matches import bound_of, spoken, stems
from factpress.render.rendering import Use
from factpress.values.keys import lineage

Found = dict[Spot, list[Candidate]]
_Around = Callable[..., "_Neighbours"]  # takes the spots of a phrase, line or paragraph

_LEAD = 3  # bits by which a choice must lead any other result
_PLACED = 2  # bits that it needs from each line that it stands in
_IN_PARAGRAPH, _IN_LINE, _IN_PHRASE = 2, 3, 7  # bits for belonging to the series of the neighbours
_MOST_FOR_WORDS = 7  # bits
_UNSAID = 0.4  # bits against each word of a key that stands nowhere near
_FEW, _COVERED, _WELL_COVERED = 0.2, 0.5, 1.5  # values of `Candidate.cover`
_MANY = 4  # numbers in a sentence, beyond which each needs its own label beside it
_EXTREME = re.compile(
    r"\b(?:from|between|most|up to|[a-z]{3,}[ea]st)\W+(?:[a-z]\W+|\d\S*\s+(?:to|and)\W+)?$"
)
_IN_RANGE = re.compile(r"\d\S*\s*(?:to|--?|–)\s*\0|\0\w?\s*(?:to|--?|–)\s*\W?\d")
_NAMES_AN_END = re.compile(r"(?:^|_)(?:min|max|lowest|highest|fewest|least|most)$")


class _Neighbours:
    """The series in which the numbers of one phrase, line or paragraph have matches."""

    def __init__(self, spots: Sequence[Spot], found: Found) -> None:
        self.bits: dict[Series, dict[str, float]] = defaultdict(dict)  # for each numeral
        for spot in spots if spots[1:] else ():  # a number is no evidence for itself
            cost = log2(len(spots)) / 2
            for one in found.get(spot, ()):
                for series, bits in one.in_series.items():
                    if bits > cost:
                        self.bits[series][spot.typed.english] = bits - cost
        self.totals = {series: sum(bits.values()) for series, bits in self.bits.items()}
        self.size = len({spot.typed.english for spot in spots})

    def support(self, one: Candidate, apart: list[Spot], most: float) -> float:
        """The others can show that only their series needs to be searched, and `most` bits more."""
        best = 0.0
        for series in one.in_series.keys() & self.totals.keys():
            if series[1:] or most == _IN_PARAGRAPH:  # a whole analysis is only a topic
                own = sum(self.bits[series].get(x.typed.english, 0) for x in apart)
                gain = max(0, one.in_series[series] - one.in_all) + most
                best = max(best, min(self.totals[series] - own, gain))
        return best

    def cover(self, one: Candidate, spot: Spot) -> float:
        """The largest share of the other numbers that one of the key's series gives."""
        hits = (self.bits[series] for series in one.series & self.bits.keys())
        others = max((len(bits) - (spot.typed.english in bits) for bits in hits), default=0)
        return others / max(self.size - 1, 1)


def rank(results: Results, spots: Sequence[Spot], uses: Sequence[Use]) -> Found:
    """The plausible results for a table or a paragraph. Only the first of each can be sure."""
    matching, found = {spot: results.candidates(spot) for spot in spots}, Found()
    around = cache(lambda *line: _Neighbours(line, matching))
    for spot in spots:
        candidates = _of_whole_estimates(spot, matching)
        for one in candidates:
            _weigh(results, spot, one, around)
        candidates = sorted(candidates, key=lambda x: (-x.rank, len(x.match.key), x.match.key))
        if candidates:
            _decide(spot, candidates)
        found[spot] = [x for x in candidates if x.is_likely or x.score > max(0, -2 * x.in_all)]
    _doubt_choices({spot: candidates[0] for spot, candidates in found.items() if candidates})
    for spot, candidates in found.items():
        is_open = not any(one.is_likely for one in candidates[:1]) and spot.typed.numeral.digits[1:]
        if is_open and not spot.cell and len(spot.row.spots) <= MOST_PAIRED:
            cited = {key for use in uses if use.offset in spot.sentence for key in use.reads}
            cited |= {x.match.key for other in spot.row.spots for x in found[other] if x.is_sure}
            candidates[:0] = results.derived(spot, cited)
    for one in chain.from_iterable(found.values()):
        one.match = one.match._replace(key=results.spelled(one.match.key))
        one.is_sure &= results.unnamed.isdisjoint(lineage(one.match.key))
    return found


def _of_whole_estimates(spot: Spot, matching: Found) -> list[Candidate]:
    """If some estimate gives all three numbers of a phrase, what gives only one is no rival."""
    each = ({one.estimate for one in matching.get(other, ())} for other in spot.phrase)
    whole = set.intersection(*each) - {""} if spot.phrase[2:] else ()
    return [one for one in matching[spot] if not whole or one.estimate in whole]


def _weigh(results: Results, spot: Spot, one: Candidate, around: _Around) -> None:
    key, path, lines = one.match.key, one.path, [around(*line.spots) for line in spot.lines]
    said = [results.wording(key, line.words) for line in spot.lines]
    unsaid = one.name.difference(*(line.words for line in spot.lines))
    covers = [line.cover(one, spot) for line in lines]
    beside = [line.support(one, spot.phrase, _IN_LINE) for line in lines]
    topic = 0 if spot.cell else around(*spot.block).support(one, spot.phrase, _IN_PARAGRAPH)
    if spot.cell:  # in a long row or column, a few numbers match any series by chance
        beside = [bits if x >= _FEW else 0 for bits, x in zip(beside, covers, strict=True)]
    whole = around(*spot.phrase).support(one, [spot], _IN_PHRASE)
    is_other_part = path[-1] in ASKED_FOR & (unsaid - spoken(spot.part))
    part = 2 * bool(spot.phrase[1:] and one.name & spoken(spot.part)) - _LEAD * is_other_part
    # A key that is named in full is the only one that was searched.
    searched = one.in_itself - one.in_all if spot.says(path[1:]) else 0
    bits = one.in_all + max(sum(beside), topic, searched) + whole + part - 2 * one.match.is_loose
    one.score = bits + sum(min(words, _MOST_FOR_WORDS) for words in said)
    one.fit = sum(said) + part - _UNSAID * len(unsaid)
    one.rank, one.cover = bits + one.fit, sum(covers)
    if spot.cell:  # words alone do not place a cell whose column holds nothing else of its kind
        is_named = spot.says(path[1:][-2:]) and (covers[1] or not spot.lines[1].spots[3:])
        is_astray = (one.cover < _COVERED and not is_named) or _names_another(results, spot, one)
    else:  # the first parts of a key name only a topic
        vague = one.name - stems(" ".join([*path[1:][-2:], results.abouts.get(key, "")]))
        said[0] -= results.wording(key, {x: spot.row.words.get(x, 0) for x in vague})
        is_astray = False
    evidence = min(a + b + whole for a, b in zip(said, beside, strict=True))
    one.is_placed = evidence >= _PLACED and not (is_other_part or is_astray)


def _names_another(results: Results, spot: Spot, one: Candidate) -> bool:
    """Whether a row's label has a word of another key in the series, as "net-big" of "net"."""
    if spot.phrase[1:] or one.cover > _WELL_COVERED:
        return False
    own = spoken(" ".join([*one.path, results.abouts.get(one.match.key, "")]))
    label = {stem for stem, weight in spot.row.words.items() if weight >= NEAR and stem.isalpha()}
    return any((label - own) & results.labels[series] for series in one.in_series)


def _decide(spot: Spot, candidates: list[Candidate]) -> None:
    """Put the best copy of the top result first, and say whether it is sure."""
    top, is_lone = candidates[0], not (spot.cell or spot.phrase[1:])
    copies = [one for one in candidates if _is_copy(one, top, is_lone)]
    rivals = [one for one in candidates if one not in copies]
    if is_lone:  # a result with a name of its own, such as `fewest`, says more than an equal cell
        best = max(copies, key=lambda one: one.fit - 2 * len(one.path))
    else:
        best = max(copies, key=lambda one: (one.score >= SURE, one.is_placed, one.cover))
    candidates.sort(key=lambda one: one is not best)
    strong = [one for one in rivals if one.score >= SURE]
    best.is_sure = not (
        top.score < SURE
        or not (top.is_placed or top.in_all >= ALONE)
        or any(top.rank - one.rank < _LEAD for one in rivals)
        # Words and neighbours must not favour different results.
        or any(one.fit > top.fit + 1 or (spot.cell and one.cover > best.cover) for one in strong)
        or str(best.value.value) in best.path  # sizes[100] will always be 100
        or best.match.factor == -1
        or (is_lone and _is_doubtful_alone(spot, best, candidates[1:]))
        or not _is_singled_out(spot, best)
    )


def _is_copy(one: Candidate, top: Candidate, is_lone: bool) -> bool:
    """Whether two keys hold one result. Short values of one series are equal by chance."""
    if one is top or top.in_all >= ALONE:
        return True
    is_twin = not (is_lone or one.series & top.series) and one.is_placed and one.score >= SURE
    return isclose(one.value.value, top.value.value) and (top.is_telling or is_twin)


def _is_doubtful_alone(spot: Spot, best: Candidate, others: list[Candidate]) -> bool:
    """A number with no table or phrase to vouch for it has more to rule out."""
    # No word rules out an equal count of `edges`, where the text has those of `seed_edges`.
    equal = (one for one in others if one.value.value == best.value.value)
    if isinstance(best.value.value, int) and any(one.name < best.name for one in equal):
        return True
    # One bound may speak for several tests.
    if bound_of(spot.typed) and any(one.is_placed and one.score >= SURE for one in others):
        return True
    is_crowded = best.in_all < 1 and best.score < SURE + 2  # chance gives a match as often as not
    is_mentioned = any(spot.says([stem]) for stem in stems(" ".join(best.path[1:])))
    return is_crowded and (best.cover < _COVERED or not is_mentioned)


def _is_singled_out(spot: Spot, one: Candidate) -> bool:
    """Whether the text names its item of a collection. "From 2 to 9" may mean the least item."""
    path, typed = one.path, spot.typed
    is_end = _EXTREME.search(typed.before) or _IN_RANGE.search(f"{typed.before}\0{typed.after}")
    is_part = spot.phrase[2:] or (spot.phrase[1:] and stems(" ".join(path)) & spoken(spot.part))
    if is_end and path[2:] and not is_part:
        return spot.says(path[-1:]) or bool(_NAMES_AN_END.search(path[-1]))
    if spot.cell or spot.phrase[1:] or one.in_all >= ALONE:
        return True
    labels = re.findall(r"\[(.*?)\]", one.match.key)
    is_position = any(label.isdigit() and len(label) < 3 for label in labels)  # no word names it
    if spot.says(labels, NEAR if spot.row.spots[_MANY:] else SENTENCE) and not is_position:
        return True
    return one.cover >= _COVERED and (spot.says(labels) or one.score >= SURE + _LEAD)


def _doubt_choices(chosen: Mapping[Spot, Candidate]) -> None:
    """Choices that are each sure may not fit together."""
    claims = defaultdict(list)
    for spot, one in chosen.items():
        claims[None if spot.cell else spot.row.spots[0], one.match.key].append(spot)
        # A phrase's keys are of one series, unless each number's own digits leave no doubt.
        if spot.phrase[1:] and one.in_all < ALONE:
            phrase = [chosen[other] for other in spot.phrase if other in chosen]
            shared = set.intersection(*(other.series for other in phrase))
            one.is_sure &= bool(shared) and len({other.estimate for other in phrase} - {""}) <= 1
    # In one table or sentence, a key belongs to the number that has most evidence for it.
    for spot, rival in chain.from_iterable(permutations(spots, 2) for spots in claims.values()):
        one = chosen[spot]
        one.is_sure &= one.rank - chosen[rival].rank > (-1 if one.is_telling else 1)
        if spot.cell:  # "net big" is another row than "net", even with an equal score
            one.is_sure &= not rival.row.words.keys() < spot.row.words.keys()
