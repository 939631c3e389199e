"""What a build refuses: typed numbers, false claims and a faulty bibliography."""

import re
from collections.abc import Iterator

from factpress.base.diagnostics import Diagnostic, locate
from factpress.checks.baseline.verdict import standing
from factpress.checks.source.bibliography import check_bibliography
from factpress.checks.source.typed.advice import check_typed
from factpress.render.rendering import Rendering, Use
from factpress.results.facts import Facts

_CONFLICT = re.compile(r"^<{7} .*?^={7}$.*?^>{7} ", re.M | re.S)
_MOST_VALUES = 12  # listed under a false claim


def check_sources(rendering: Rendering, facts: Facts) -> list[Diagnostic]:
    """Every mistake that can be seen without TeX, for `verdict.judge` to weigh.

    A check reads files through `rendering.files`, which makes them inputs of the build.
    """
    false = [use for use in rendering.uses if use.kind == "holds" and use.value is False]
    claims = (_false_claim(claim, rendering.sources[claim.file]) for claim in false)
    return [*rendering.diagnostics, *claims, *_in_text(rendering, facts)]


def check_text(rendering: Rendering, facts: Facts) -> list[Diagnostic]:
    """Typed numbers and bibliography faults: the mistakes that no new result can mend."""
    return standing(rendering, _in_text(rendering, facts))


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


def _false_claim(claim: Use, text: str) -> Diagnostic:
    values = [f"{key} = {value}" for key, value in claim.reads.items()]
    if len(values) > _MOST_VALUES:
        values[_MOST_VALUES:] = [f"and {len(values) - _MOST_VALUES} more"]
    lines = [f'false claim: "{claim.text}"', f"condition: {claim.expression}"]
    lines += [*(f"where {variable}" for variable in claim.variables), *values]
    line, columns = locate(text, claim.offset, claim.end)
    hint = "make the sentence fit the data"
    return Diagnostic(claim.file, line, "\n".join(lines), hint, columns=columns)
