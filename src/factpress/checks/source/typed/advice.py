"""The findings about typed numbers, with the \\val to write instead."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic
from factpress.checks.source.typed import TypedNumber, numbers_in
from factpress.checks.source.typed.candidates import Candidate, Results
from factpress.checks.source.typed.edits import Edit, edit_for, follow_bold, replacing
from factpress.checks.source.typed.layout import Spot, lay_out, level_phrase
from factpress.checks.source.typed.ranking import rank
from factpress.checks.source.typed.stale import Stale, find_stale
from factpress.render.rendering import Rendering
from factpress.results.facts import Facts

_MOST_SHOWN = 3


class Offer(NamedTuple):
    """Replacements to make together or not at all: a phrase, or the clear cells of a table."""

    edits: list[Diagnostic]  # each has its columns and its replacement
    numbers: list[TypedNumber]
    reasons: list[str]  # what an author needs to judge it
    is_sure: bool


class Adviser:
    """Says what to write in place of a document's typed numbers. It needs no TeX."""

    _results: Results | None = None  # kept for all, so that an editor waits for the index once

    def __init__(self, rendering: Rendering, facts: Facts) -> None:
        self.rendering, self.facts, self.numbers = rendering, facts, numbers_in(rendering)
        self.stale = find_stale(rendering, facts, self.numbers)
        self._ranked: dict[Spot, list[Candidate]] = {}
        self.spots = cache(self._lay_out)

    @property
    def results(self) -> Results:
        results = Adviser._results
        if not results or results.facts is not self.facts:
            results = Adviser._results = Results(self.facts)
        return results

    def _lay_out(self, file: str) -> dict[TypedNumber, Spot]:
        numbers = (typed for typed in self.numbers if typed.file == file)
        return {spot.typed: spot for spot in lay_out(self.rendering.files.source(file), numbers)}

    def ranked(self, spot: Spot) -> list[Candidate]:
        """A number's results, the best first. A stale number has none: it is for its author."""
        if spot not in self._ranked:
            uses = [use for use in self.rendering.uses if use.file == spot.typed.file]
            self._ranked |= rank(self.results, spot.block, uses)
        return [] if spot.typed in self.stale else self._ranked[spot]

    def _edits(self, phrase: list[Spot]) -> dict[Spot, Edit]:
        """An edit to the best result for each number of a phrase, or else for none."""
        if phrase[0].typed.file not in self.rendering.sources:
            return {}
        found = ((spot, one) for spot in phrase for one in self.ranked(spot)[:1])
        edits = {spot: edit for spot, one in found if (edit := edit_for(spot.typed, one))}
        return edits if len(edits) == len(phrase) else {}

    def offers(self, file: str) -> Iterator[Offer]:
        """One for each likely phrase, baseline or not, except that a table's sure cells are one."""
        tables = defaultdict[Spot, dict[Spot, Edit]](dict)
        for first in (spot for spot in self.spots(file).values() if spot is spot.phrase[0]):
            is_wanted = first.cell or any(spot.typed.role == "quantity" for spot in first.phrase)
            if not (is_wanted and (edits := self._edits(first.phrase))):
                continue
            chosen = [self.ranked(spot)[0] for spot in edits]
            is_sure = all(one.is_sure for one in chosen)
            if is_sure and first.cell:
                tables[first.block[0]] |= edits
            elif any(one.is_likely for one in chosen):
                abouts = ((x.match.key, self.results.abouts.get(x.match.key)) for x in chosen)
                reasons = [first.typed.sentence, *(f"{key}: {it}" for key, it in abouts if it)]
                found = [replacing(first.typed, [edit]) for edit in edits.values()]
                yield Offer(found, [spot.typed for spot in edits], reasons, is_sure)
        for first, edits in tables.items():
            deletions = follow_bold(self.results, edits, {x: self.ranked(x)[0] for x in edits})
            found = [replacing(first.typed, [edit]) for edit in [*edits.values(), *deletions]]
            yield Offer(found, [spot.typed for spot in edits], [], is_sure=True)

    def findings(self, numbers: Iterable[TypedNumber]) -> list[Diagnostic]:
        """One for each line with some of these numbers, and one for each stale number."""
        lines = groupby(map(self.finding, numbers), key=lambda found: (found.file, found.line))
        stale = (self._stale_finding(*one) for one in self.stale.items())
        return [*(_as_one(*on_line) for _, on_line in lines), *stale]

    def finding(self, typed: TypedNumber) -> Diagnostic:
        """If its whole phrase can be converted, it has that phrase's columns and replacement."""
        finding, spot = typed.finding(), self.spots(typed.file).get(typed)
        if not spot or not (found := self.ranked(spot)):
            hint = f"print a result with {_val(typed, '...')}; mark the rest {_waiver(typed)}"
            if phrase := level_phrase(typed):
                hint = f'add "{phrase}" = "the level" under [tool.factpress.typed], once for all'
            return replace(finding, hint=hint)
        found = found[:1] if found[0].is_sure else found
        hint = "write " + " or ".join(_suggested(typed, one) for one in found[:_MOST_SHOWN])
        hint += f" ({len(found) - _MOST_SHOWN} more match)" if found[_MOST_SHOWN:] else ""
        if edits := self._edits(spot.phrase):
            mend = replacing(typed, edits.values())
            finding = replace(mend, message=finding.message, code=finding.code, subject=typed.text)
        return replace(finding, hint=hint)

    def _stale_finding(self, typed: TypedNumber, stale: Stale) -> Diagnostic:
        """It has no code, so that neither a level nor the baseline lets it pass."""
        results, spot = self.results, self.spots(typed.file).get(typed) or Spot(typed)
        match = max(stale.lost, key=lambda lost: results.fit(lost.key, spot))
        value, relation = results.values.get(match.key), typed.numeral.relation
        number = f"p {relation} {typed.text}" if relation else typed.text
        has, was = "has" if stale.is_certain else "may have", "held for" if relation else "was"
        now = "gone"
        if value and not isinstance(value.value, str):
            now = f"now {match.printed(value, typed.style)}"
        message = f"{number} {has} gone stale: it {was} {match.key}, which is {now}"
        match = match._replace(key=results.spelled(match.key))
        val = _val(typed, match.expression(value) if value else "...")
        hint = f"write {val}; if it is something else, mark it {_waiver(typed)}"
        found = replace(typed.finding(), message=message, hint=hint, code="")
        return replace(found, warning=not stale.is_certain)


def _as_one(*findings: Diagnostic) -> Diagnostic:
    """One finding for all the typed numbers on a line, since a typed table row is one mistake."""
    if len(findings) == 1:
        return findings[0]
    numbers, subjects = ", ".join(f"'{found.subject}'" for found in findings), defaultdict(list)
    for found in findings:
        subjects[found.hint].append(found.subject)
    hint = "\n          ".join(f"for {', '.join(of)}, {hint}" for hint, of in subjects.items())
    return replace(findings[0], message=f"typed numbers {numbers}", hint=hint, parts=findings)


def _suggested(typed: TypedNumber, one: Candidate) -> str:
    edit = edit_for(typed, one)
    return _val(typed, edit.expression if edit else one.match.expression(one.value))


def _val(typed: TypedNumber, expression: str) -> str:
    return typed.source.spelled("val", expression, "", typed.start)


def _waiver(typed: TypedNumber) -> str:
    return typed.source.spelled("typed", "reason", "...")
