"""Replace a typed number with its \\val, where that is no guess and the page stays the same."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from factpress.checks.typed.advice import Adviser
from factpress.checks.typed.findings import Finding
from factpress.checks.typed.matches import default_print, is_distinctive
from factpress.checks.typed.page import DATA, FORMULA

# A numeral with no markup inside it, which a \val can stand in for exactly.
_PLAIN = re.compile(r"[-+−]?[0-9]+(?:(?:,|\{,\})[0-9]{3})*(?:\.[0-9]+)?(?:\\%)?")
# These commands read their argument as a number, and would choke on a formatted one.
_PARSED = re.compile(r"\\(?:num|SI|qty|ang|tablenum|pgfmath)\w*(?:\[[^][]*\])?(?:\{[^{}]*\})?\{$")
_POINTS = re.compile(r"[ ~]pp\b")
_BOUND = re.compile(r"[<>≤≥]\s*$")
_P_EQUALS = re.compile(r"(?<=\$)p ?= ?$")


class Replacement(NamedTuple):
    finding: Finding
    start: int
    end: int
    text: str


def plan_replacement(finding: Finding, source: str, adviser: Adviser) -> Replacement | None:
    start, end = finding.start, finding.end
    if not is_distinctive(finding) or not _PLAIN.fullmatch(source, start, end):
        return None
    if _PARSED.search(source, max(0, start - 80), start):
        return None
    if finding.mode == DATA or _BOUND.search(finding.before) or adviser.stale_match(finding):
        return None
    matches = adviser.known.matches(finding)
    if len(matches) != 1:
        return None
    match = matches[0]
    expression = match.expression
    seen = finding.text.replace("-", "−") if finding.mode == FORMULA else finding.text
    if match.printed.endswith(" pp") and (unit := _POINTS.match(source, end)):
        seen, end = f"{seen} pp", unit.end()
    if match.printed != seen:
        return None
    statement = _P_EQUALS.search(source, max(0, start - 5), start)
    if statement and default_print(match.value) == f"p = {seen}":
        start, expression = statement.start(), match.key  # so that it can become "p < 0.001"
    return Replacement(finding, start, end, f"{adviser.val}{{{expression}}}")


def apply_replacements(content: bytes, replacements: Iterable[Replacement]) -> bytes:
    """Edit a file's bytes, keeping its encoding, its byte-order mark and each line's ending."""
    text = content.decode("utf-8", "surrogateescape")
    first = int(text.startswith("\ufeff"))
    # Offsets count a CRLF as one character, so each one before a place shifts it.
    doubled = [found.start() - first - n for n, found in enumerate(re.finditer("\r\n", text))]
    pieces, position = [], 0
    for replacement in replacements:
        shift = first + bisect_left(doubled, replacement.start)
        pieces += [text[position : replacement.start + shift], replacement.text]
        position = replacement.end + shift
    return "".join([*pieces, text[position:]]).encode("utf-8", "surrogateescape")
