"""Guarded sentences that the data contradicts."""

from __future__ import annotations

from factpress.diagnostics import Diagnostic
from factpress.render.rendering import Rendering, Use

MOST_VALUES = 12


def check_claims(rendering: Rendering) -> list[Diagnostic]:
    return [_false(use) for use in rendering.uses if use.kind == "holds" and use.value is False]


def _false(claim: Use) -> Diagnostic:
    values = [f"{key} = {value}" for key, value in claim.reads.items()]
    if len(values) > MOST_VALUES:
        values[MOST_VALUES:] = [f"and {len(values) - MOST_VALUES} more"]
    lines = [f'false claim: "{claim.text}"', f"condition: {claim.expression}", *values]
    return Diagnostic(claim.file, claim.line, "\n".join(lines), "make the sentence fit the data")
