"""What a build refuses: typed numbers, false claims, a faulty bibliography and broken pages."""

from __future__ import annotations

from factpress.checks.bibliography import check_bibliography
from factpress.checks.claims import check_claims
from factpress.checks.typed import check_typed, find_in
from factpress.diagnostics import Diagnostic
from factpress.render.rendering import Rendering
from factpress.results.facts import Facts


def check_sources(rendering: Rendering, facts: Facts) -> list[Diagnostic]:
    """Every mistake that can be seen without TeX.

    A check reads files through `rendering.reader`, which makes them inputs of the build.
    """
    return [*rendering.diagnostics, *check_claims(rendering), *check_text(rendering, facts)]


def check_text(rendering: Rendering, facts: Facts) -> list[Diagnostic]:
    """The mistakes that are mistakes whatever the results turn out to be."""
    return [
        *check_typed(find_in(rendering), rendering.reader, facts),
        *check_bibliography(rendering, facts),
    ]
