"""Quantities that are spelled out: "eleven of twelve", "forty percent", "two thirds"."""

from __future__ import annotations

import re
from collections.abc import Iterator

from factpress.checks.typed.markup import NUMBER
from factpress.values.words import NUMBER_WORD, SPELLED, spelled_value

# Below this, a word alone mostly counts the author's own points: "for three reasons".
_LEAST_ALONE = 5

_OUT_OF = r"\s+(?:out\s+of|of|in)\s+(?:(?:the|these|those|all|every|our|its|their)\s+)?"
_PART_OF = re.compile(rf"{_OUT_OF}(?:{NUMBER_WORD}\b|(?![12][0-9]{{3}}s?\b)[0-9]|{NUMBER})")
_WHOLE_OF = re.compile(rf"(?:\b(?!one\s+of){NUMBER_WORD}|[0-9{NUMBER}]){_OUT_OF}$")
_SOME_OF = re.compile(rf"\s+(?:of\s+(?:the|them|these|those|its|their|our)|to\s+{NUMBER_WORD})\b")
_ONLY = re.compile(r"\b(?:only|just|exactly)\s+$")
_MEASURE = re.compile(
    r"[\s-]+(?:per\s?cent|percentage|fold\b|times\s+(?:as|more|less|the|[a-z]+er)\b"
    r"|orders?\s+of\s+magnitude|(?:third|quarter|fifth|tenth)s?\b)"
)
_LABEL = re.compile(r"\b(?:part|chapter|section|figure|table|step|phase|page|day|top)[\s-]+$")


def find_number_words(text: str) -> Iterator[tuple[int, int]]:
    text = text.replace("İ", "I").lower()  # that one letter would become two, and shift offsets
    for match in SPELLED.finditer(text):
        start, end = match.span()
        before, after = text[max(0, start - 40) : start], text[end : end + 40]
        is_pronoun = match[0] == "one" and after.split()[:1] == ["of"]
        if not _LABEL.search(before) and (
            spelled_value(match[0]) >= _LEAST_ALONE
            or match[0].endswith("fold") != (match[0] == "twofold")
            or _MEASURE.match(after)
            or (_PART_OF.match(after) and not is_pronoun)
            or (match[0] not in ("zero", "one") and (_SOME_OF.match(after) or _ONLY.search(before)))
            or _WHOLE_OF.search(before)
        ):
            yield start, end
