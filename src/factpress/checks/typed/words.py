"""Quantities that are spelled out: "eleven of twelve", "forty percent", "two thirds"."""

from __future__ import annotations

import re
from collections.abc import Iterator

from factpress.checks.typed.markup import NUMBER

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_VALUES = {word: n for n, word in enumerate(_SMALL)} | {
    word: 10 * n for n, word in enumerate(_TENS, 2)
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}

# Below this, a word alone mostly counts the author's own points: "for three reasons".
_LEAST_ALONE = 5

_WORD = f"(?:{'|'.join(_VALUES)})"
_SCALE = f"(?:{'|'.join(_SCALES)})"
_SPELLED = re.compile(
    rf"\b(?:(?:{'|'.join(_TENS)})[- ](?:{'|'.join(_SMALL[1:10])})|{_WORD})"
    rf"(?:\s{_SCALE}){{0,2}}(?:fold)?\b"
)
_OUT_OF = r"\s+(?:out\s+of|of|in)\s+(?:(?:the|these|those|all|every|our|its|their)\s+)?"
_PART_OF = re.compile(rf"{_OUT_OF}(?:{_WORD}\b|(?![12][0-9]{{3}}s?\b)[0-9]|{NUMBER})")
_WHOLE_OF = re.compile(rf"(?:\b(?!one\s+of){_WORD}|[0-9{NUMBER}]){_OUT_OF}$")
_SOME_OF = re.compile(rf"\s+(?:of\s+(?:the|them|these|those|its|their|our)|to\s+{_WORD})\b")
_ONLY = re.compile(r"\b(?:only|just|exactly)\s+$")
_MEASURE = re.compile(
    r"[\s-]+(?:per\s?cent|percentage|fold\b|times\s+(?:as|more|less|the|[a-z]+er)\b"
    r"|orders?\s+of\s+magnitude|(?:third|quarter|fifth|tenth)s?\b)"
)
_LABEL = re.compile(r"\b(?:part|chapter|section|figure|table|step|phase|page|day|top)[\s-]+$")


def find_number_words(text: str) -> Iterator[tuple[int, int]]:
    text = text.replace("İ", "I").lower()  # that one letter would become two, and shift offsets
    for match in _SPELLED.finditer(text):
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


def spelled_value(words: str) -> int:
    value = 0
    for word in re.split(r"[\s-]", words.lower().removesuffix("fold")):
        value = value * _SCALES[word] if word in _SCALES else value + _VALUES[word]
    return value
