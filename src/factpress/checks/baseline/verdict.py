"""Which of a document's findings stand, given the baseline and the levels in the settings."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from factpress.base.diagnostics import Diagnostic, Failure, in_order
from factpress.checks.baseline import BASELINE_FILE, Baseline
from factpress.checks.baseline.matching import beyond, is_fault, of_faults, of_numbers
from factpress.checks.source.typed import with_reasons
from factpress.render.rendering import Rendering

_NOUNS = {
    "typed-number": "typed number",
    "undefined-reference": "undefined reference",
    "undefined-citation": "undefined citation",
    "bibliography": "bibliography fault",
    "type3-font": "Type 3 font",
    "missing-glyph": "missing glyph",
    "overflow": "overflow",
    "tex-error": "TeX error",
}


class Allowed(NamedTuple):
    """A finding that does not fail the build, as it was found, and what let it pass."""

    finding: Diagnostic
    by: Literal["baseline", "warn", "off", "phrase"]


class Verdict(NamedTuple):
    findings: list[Diagnostic]  # the errors and warnings, then a note of how many are allowed
    allowed: list[Allowed]


def judge(rendering: Rendering, findings: Iterable[Diagnostic]) -> Verdict:
    """Apply the baseline and the levels to all of one document's findings.

    A finding with no code always stands.
    """
    kept, allowed = _sort_out(rendering, findings)
    allowed = [*_allowed_numbers(rendering), *allowed]
    said = []
    for by, lead in (("baseline", "the baseline allows"), ("off", "the settings hide")):
        if counts := Counter(one.finding.code for one in allowed if one.by == by):
            said.append(f"{lead} {in_words(counts)}")
    note = Diagnostic(rendering.document.main, None, "; ".join(said), warning=True, note=True)
    return Verdict([*kept, note] if said else kept, allowed)


def standing(rendering: Rendering, findings: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The errors and warnings that `judge` leaves, without notes."""
    return [found for found in _sort_out(rendering, findings).findings if not found.note]


def _sort_out(rendering: Rendering, findings: Iterable[Diagnostic]) -> Verdict:
    # The sources and TeX's log may both show one fault, with different hints.
    distinct = {(one.file, one.line, one.columns, one.message): one for one in findings}
    findings, baseline = in_order(distinct.values()), Baseline()
    try:
        if any(one.code for one in findings):
            baseline = Baseline.parse(rendering.files.text(BASELINE_FILE))
    except Failure as failed:
        findings = in_order([*findings, *failed.diagnostics])
    new, verdict = beyond(baseline, of_faults(rendering, findings)), Verdict([], [])
    for finding in findings:
        level = rendering.files.project.checks.get(finding.code)
        if is_fault(finding) and finding not in new:
            verdict.allowed.append(Allowed(finding, "baseline"))
        elif level == "off":
            verdict.allowed.append(Allowed(finding, "off"))
        elif level == "warn" and not finding.warning:
            verdict.allowed.append(Allowed(finding, "warn"))
            verdict.findings.append(replace(finding, warning=True))
        else:
            verdict.findings.append(finding)
    return verdict


def _allowed_numbers(rendering: Rendering) -> list[Allowed]:
    """Those that `check_typed` passes over."""
    typed = [(one, reason) for one, reason in with_reasons(rendering) if one.role == "quantity"]
    numbers = [one for one, reason in typed if not reason]
    new = beyond(Baseline.of(rendering), of_numbers(numbers)) if numbers else ()
    old = [Allowed(one.finding(), "baseline") for one in numbers if one not in new]
    return old + [Allowed(one.finding(reason), "phrase") for one, reason in typed if reason]


def in_words(counts: Mapping[str, int]) -> str:
    """Counts by code, as "3 typed numbers and 1 overflow"."""
    present = ((counts[code], noun) for code, noun in _NOUNS.items() if counts.get(code))
    parts = [f"{count:,} {noun}s" if count > 1 else f"1 {noun}" for count, noun in present]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
