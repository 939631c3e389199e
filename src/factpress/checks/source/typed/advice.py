"""The findings about typed numbers: which are new or stale, and the \\val to write instead."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby

from factpress.base.diagnostics import Diagnostic
from factpress.checks.source.typed import TypedNumber, numbers_in
from factpress.checks.source.typed.candidates import Candidate
from factpress.checks.source.typed.index import Results
from factpress.checks.source.typed.layout import Spot, lay_out, level_phrase
from factpress.checks.source.typed.offers import (
    Offer,
    edit_for,
    offers_for,
    phrase_edits,
    replacing,
)
from factpress.checks.source.typed.ranking import rank
from factpress.checks.source.typed.stale import Stale, find_stale
from factpress.render.rendering import Rendering
from factpress.results.facts import Facts

_MOST_SHOWN = 3


def _by_line(findings: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """One finding for all the typed numbers on a line, since a typed table row is one mistake."""
    for _, on_line in groupby(findings, key=lambda found: (found.file, found.line)):
        first, *_ = group = list(on_line)
        if len(group) > 1:
            numbers = ", ".join(f"'{found.subject}'" for found in group)
            subjects = defaultdict(list)
            for found in group:
                subjects[found.hint].append(found.subject)
            hint = "\n          ".join(f"for {', '.join(of)}, {h}" for h, of in subjects.items())
            first = replace(
                first, message=f"typed numbers {numbers}", hint=hint, parts=tuple(group)
            )
        yield first


class Adviser:
    """Says what to write in place of a document's typed numbers. It needs no TeX."""

    def __init__(self, rendering: Rendering, facts: Facts) -> None:
        self.rendering, self.facts, self.numbers = rendering, facts, numbers_in(rendering)
        self.stale = find_stale(rendering, facts, self.numbers)
        self._stale = {one.typed for one in self.stale}
        self._ranked: dict[Spot, list[Candidate]] = {}
        self.spots = cache(self._lay_out)

    @property
    def results(self) -> Results:
        return Results.of(self.facts)

    def _lay_out(self, file: str) -> dict[TypedNumber, Spot]:
        numbers = (typed for typed in self.numbers if typed.file == file)
        return {spot.typed: spot for spot in lay_out(self.rendering.files.source(file), numbers)}

    def ranked(self, spot: Spot) -> list[Candidate]:
        """A number's results, the best first. A stale number has none: it is for its author."""
        if spot not in self._ranked:
            uses = [use for use in self.rendering.uses if use.file == spot.typed.file]
            self._ranked |= rank(self.results, spot.table or spot.paragraph, uses)
        return [] if spot.typed in self._stale else self._ranked[spot]

    def _chosen(self, spots: Iterable[Spot]) -> dict[Spot, Candidate]:
        editable = (spot for spot in spots if spot.typed.file in self.rendering.sources)
        return {spot: one for spot in editable for one in self.ranked(spot)[:1]}

    def offers(self, file: str) -> Iterator[Offer]:
        """What could be converted in a file, baseline or not."""
        return offers_for(self.results, self._chosen(self.spots(file).values()))

    def findings(self, numbers: Iterable[TypedNumber]) -> list[Diagnostic]:
        """One for each line with some of these numbers, and one for each stale number."""
        return [*_by_line(map(self.finding, numbers)), *map(self._stale_finding, self.stale)]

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
        if edits := phrase_edits(spot.phrase, self._chosen(spot.phrase)):
            mend = replacing(typed, edits.values())
            finding = replace(mend, message=finding.message, code=finding.code, subject=typed.text)
        return replace(finding, hint=hint)

    def _stale_finding(self, stale: Stale) -> Diagnostic:
        """It has no code, so that neither a level nor the baseline lets it pass."""
        typed, matches, is_certain = stale
        lines = spot.lines if (spot := self.spots(typed.file).get(typed)) else []
        match = max(matches, key=lambda m: sum(self.results.wording(m.key, w) for _, w in lines))
        value, relation = self.results.values.get(match.key), typed.numeral.relation
        number, was = (
            (f"p {relation} {typed.text}", "held for") if relation else (typed.text, "was")
        )
        now = "gone"
        if value and not isinstance(value.value, str):
            now = f"now {match.printed(value, typed.style)}"
        has = "has" if is_certain else "may have"
        message = f"{number} {has} gone stale: it {was} {match.key}, which is {now}"
        match = match._replace(key=self.results.spelled(match.key))
        val = _val(typed, match.expression(value) if value else "...")
        hint = f"write {val}; if it is something else, mark it {_waiver(typed)}"
        found = typed.finding()
        return replace(found, message=message, hint=hint, warning=not is_certain, code="")


def _suggested(typed: TypedNumber, one: Candidate) -> str:
    edit = edit_for(typed, one.match, one.value)
    return _val(typed, edit.expression if edit else one.match.expression(one.value))


def _val(typed: TypedNumber, expression: str) -> str:
    return typed.source.spelled("val", expression, "", typed.start)


def _waiver(typed: TypedNumber) -> str:
    return typed.source.spelled("typed", "reason", "...")
