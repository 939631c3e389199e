"""Tell the author about typed numbers: where they are, and the \\val to write instead."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby

from factpress.checks.typed.findings import Finding
from factpress.checks.typed.matches import KnownValues, Match, is_distinctive
from factpress.diagnostics import Diagnostic, Failure
from factpress.results.facts import Facts
from factpress.results.history import facts_at
from factpress.settings import Project
from factpress.values.value import Unprintable

_MOST_SHOWN = 3
_REPEAT = re.compile(r"tests\b.*\.table\b")  # these list p-values that have keys of their own


class Adviser:
    def __init__(self, project: Project, facts: Facts) -> None:
        self.project, self.facts = project, facts
        self.val = "\\" + project.commands["val"]

    @cached_property
    def known(self) -> KnownValues:
        return KnownValues(leaf for leaf in self.facts.leaves() if not _REPEAT.match(leaf[0]))

    @cached_property
    def committed(self) -> KnownValues:
        """The values in the last commit that have changed since."""
        with suppress(Failure):  # a mistake in an old commit is no concern of this check
            if self.facts.records and (facts := facts_at(self.project.root)):
                now = self.known.by_key
                return KnownValues(
                    (key, value)
                    for key, value in facts.leaves()
                    if key in now and now[key].value != value.value
                )
        return KnownValues([])

    def errors(self, findings: Iterable[Finding]) -> list[Diagnostic]:
        """One error for each line, since a typed table row is one mistake."""
        lines = groupby(findings, key=lambda finding: (finding.file, finding.line))
        return [self._error(list(on_line)) for _, on_line in lines]

    def warnings(self, findings: Iterable[Finding]) -> list[Diagnostic]:
        """A number that the baseline allows still deserves a word once it has gone stale."""
        return [
            Diagnostic(finding.file, finding.line, message, self._write([match]), warning=True)
            for finding in findings
            if is_distinctive(finding) and (match := self.stale_match(finding))
            for message in [self._staleness(finding, match)]
        ]

    def stale_match(self, finding: Finding) -> Match | None:
        """The key that printed this number in the last commit, and no longer does."""
        if earlier := self.committed.matches(finding):
            still = {match.key for match in self.known.matches(finding)}
            return next((match for match in earlier if match.key not in still), None)
        return None

    def _error(self, findings: Sequence[Finding]) -> Diagnostic:
        numbers = ", ".join(f"'{finding.text}'" for finding in findings)
        messages, hints = [f"typed number{'s' * (len(findings) > 1)} {numbers}"], []
        for finding in findings:
            matches = self.known.matches(finding)
            if stale := self.stale_match(finding):
                messages.append(self._staleness(finding, stale))
                matches = [stale, *matches]
            if matches:
                subject = f"for {finding.text}, " * (len(findings) > 1)
                hints.append(subject + self._write(matches))
        if len(hints) < len(findings):
            waiver = f"\\{self.project.commands['typed']}{{reason}}{{...}}"
            subject = "any other" if hints else "a"
            hints.append(f"print {subject} result with {self.val}{{...}}; mark the rest {waiver}")
        first = findings[0]
        return Diagnostic(first.file, first.line, "\n".join(messages), "\n          ".join(hints))

    def _staleness(self, finding: Finding, match: Match) -> str:
        value = self.known.by_key[match.key]
        try:
            now = match.reading.show(value)
        except Unprintable:
            now = str(value.value)
        return (
            f"{finding.text} has gone stale: it was {match.key} in the last commit, "
            f"which is now {now}"
        )

    def _write(self, matches: Sequence[Match]) -> str:
        options = " or ".join(f"{self.val}{{{m.expression}}}" for m in matches[:_MOST_SHOWN])
        others = len(matches) - _MOST_SHOWN
        return f"write {options}" + (f" ({others} more match)" if others > 0 else "")
