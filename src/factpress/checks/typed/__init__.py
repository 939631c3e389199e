"""Numbers that an author typed, where a result should have been printed."""

from __future__ import annotations

from collections.abc import Sequence

from factpress.checks.typed.baseline import BASELINE_FILE, beyond_baseline
from factpress.checks.typed.findings import Finding, find_typed
from factpress.diagnostics import Diagnostic, Failure
from factpress.render.rendering import Reader, Rendering
from factpress.render.styles import local_styles
from factpress.results.facts import Facts


def find_in(rendering: Rendering) -> list[Finding]:
    sources = local_styles(rendering) | rendering.sources
    return find_typed(sources, rendering.reader.project.commands)


def check_typed(findings: Sequence[Finding], reader: Reader, facts: Facts) -> list[Diagnostic]:
    """An error for what the baseline does not allow; a warning for what it does, once stale."""
    if not findings:
        return []
    from factpress.checks.typed.advice import Adviser

    try:
        new = beyond_baseline(reader.text(BASELINE_FILE), findings)
    except Failure as failed:
        return list(failed.diagnostics)
    adviser, is_new = Adviser(reader.project, facts), set(new).__contains__
    return adviser.errors(new) + adviser.warnings(f for f in findings if not is_new(f))
