"""Which of a document's findings stand, given the baseline and the levels in the settings."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from factpress.base.diagnostics import Diagnostic, Failure, in_order
from factpress.checks.baseline import BASELINE_FILE, Baseline
from factpress.checks.baseline.matching import beyond, is_fault, occurrences
from factpress.checks.source.typed import with_reasons
from factpress.checks.source.typed.advice import new_numbers, plain_finding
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
    levels = rendering.files.project.checks
    # The sources and TeX's log may both show one fault, with different hints.
    distinct = {(one.file, one.line, one.columns, one.message): one for one in findings}
    findings = in_order(distinct.values())
    typed = [(one, reason) for one, reason in with_reasons(rendering) if one.role == "quantity"]
    numbers, faults = [one for one, reason in typed if not reason], list(filter(is_fault, findings))
    baseline = Baseline()
    try:
        baseline = Baseline.parse(
            rendering.files.text(BASELINE_FILE) if numbers or faults else None
        )
    except Failure as failed:
        findings = in_order([*findings, *failed.diagnostics])
    new = set(new_numbers(baseline, numbers))
    verdict = Verdict([], [Allowed(plain_finding(t), "baseline") for t in numbers if t not in new])
    for found, reason in ((plain_finding(one), reason) for one, reason in typed if reason):
        waived = replace(found, message=f"{found.message}: {reason}")
        verdict.allowed.append(Allowed(waived, "phrase"))
    old = set(faults) - beyond(baseline, occurrences(rendering, faults))
    for finding in findings:
        level = levels.get(finding.code)
        if finding in old:
            verdict.allowed.append(Allowed(finding, "baseline"))
        elif level == "off":
            verdict.allowed.append(Allowed(finding, "off"))
        elif level == "warn" and not finding.warning:
            verdict.allowed.append(Allowed(finding, "warn"))
            verdict.findings.append(replace(finding, warning=True))
        else:
            verdict.findings.append(finding)
    if summary := _summary(verdict.allowed):
        main = rendering.document.main
        verdict.findings.append(Diagnostic(main, None, summary, warning=True, note=True))
    return verdict


def standing(rendering: Rendering, findings: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The errors and warnings that `judge` leaves, without its note."""
    return [found for found in judge(rendering, findings).findings if not found.note]


def in_words(counts: Mapping[str, int]) -> str:
    """Counts by code, as "3 typed numbers and 1 overflow"."""
    present = ((counts[code], noun) for code, noun in _NOUNS.items() if counts.get(code))
    parts = [f"{count:,} {noun}s" if count > 1 else f"1 {noun}" for count, noun in present]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _summary(allowed: list[Allowed]) -> str:
    leads = {"baseline": "the baseline allows", "off": "the settings hide"}
    counts = {by: Counter(one.finding.code for one in allowed if one.by == by) for by in leads}
    return "; ".join(f"{lead} {in_words(counts[by])}" for by, lead in leads.items() if counts[by])
