"""What a build refuses: typed numbers, false claims and a faulty bibliography."""

import re
from collections.abc import Iterator
from dataclasses import replace

from factpress.base.diagnostics import Diagnostic, locate
from factpress.checks.baseline import Baseline
from factpress.checks.baseline.matching import beyond, of_numbers
from factpress.checks.baseline.verdict import standing
from factpress.checks.source.bibliography import check_bibliography
from factpress.checks.source.typed import numbers_in
from factpress.checks.source.typed.stale import find_stale
from factpress.render.rendering import Rendering
from factpress.results.facts import Facts

_CONFLICT = re.compile(r"^<{7} .*?^={7}$.*?^>{7} ", re.M | re.S)
_MOST_VALUES = 12  # listed under a false claim


def check_sources(rendering: Rendering, facts: Facts) -> list[Diagnostic]:
    """Every mistake that can be seen without TeX, for `verdict.judge` to weigh.

    A check reads files through `rendering.files`, which makes them inputs of the build.
    """
    found = [*rendering.diagnostics, *_false_claims(rendering), *_in_text(rendering, facts)]
    return [replace(one, from_sources=True) for one in found]


def check_text(rendering: Rendering, facts: Facts) -> list[Diagnostic]:
    """Typed numbers and bibliography faults: the mistakes that no new result can mend."""
    return standing(rendering, _in_text(rendering, facts))


def check_typed(rendering: Rendering, facts: Facts) -> list[Diagnostic]:
    """A finding for each line with numbers beyond the baseline, and for each stale number."""
    numbers = numbers_in(rendering)
    stale = find_stale(rendering, facts, numbers)
    quantities = [typed for typed in numbers if typed.role == "quantity"]
    new = beyond(Baseline.of(rendering), of_numbers(quantities)) if quantities else set()
    new -= {typed for typed in stale if stale[typed].is_certain}
    if not (new or stale):
        return []
    from factpress.checks.source.typed.advice import Adviser  # a sound document never loads it

    return Adviser(rendering, facts).findings(typed for typed in quantities if typed in new)


def _in_text(rendering: Rendering, facts: Facts) -> list[Diagnostic]:
    typed, cited = check_typed(rendering, facts), check_bibliography(rendering, facts)
    return [*typed, *cited, *_merge_conflicts(rendering)]


def _merge_conflicts(rendering: Rendering) -> Iterator[Diagnostic]:
    """TeX would print git's markers as text, with both sides between them."""
    for file in (file for file, text in rendering.sources.items() if "<<<<<<< " in text):
        source = rendering.files.source(file)
        for found in _CONFLICT.finditer(source.code):
            line = source.line_and_column(found.start())[0]
            message, hint = "a merge conflict is not resolved", "keep one side, and no markers"
            yield Diagnostic(file, line, message, hint, code="tex-error")


def _false_claims(rendering: Rendering) -> Iterator[Diagnostic]:
    for claim in (use for use in rendering.uses if use.kind == "holds" and use.value is False):
        values = [f"{key} = {value}" for key, value in claim.reads.items()]
        if len(values) > _MOST_VALUES:
            values[_MOST_VALUES:] = [f"and {len(values) - _MOST_VALUES} more"]
        lines = [f'false claim: "{claim.text}"', f"condition: {claim.expression}"]
        lines += [*(f"where {variable}" for variable in claim.variables), *values]
        line, columns = locate(rendering.sources[claim.file], claim.offset, claim.end)
        hint = "make the sentence fit the data"
        yield Diagnostic(claim.file, line, "\n".join(lines), hint, columns=columns)
