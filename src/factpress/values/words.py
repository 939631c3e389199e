"""Whole numbers in English words, both ways."""

import re

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_VALUES = {word: n for n, word in enumerate(_SMALL)} | {
    word: 10 * n for n, word in enumerate(_TENS, 2)
}
_SCALES = {"billion": 10**9, "million": 10**6, "thousand": 1000, "hundred": 100}
_MULTIPLIERS = _SCALES | {"dozen": 12}

NUMBER_WORD = f"(?:{'|'.join(_VALUES)})"
SPELLED = re.compile(
    rf"\b(?:(?:{'|'.join(_TENS)})[- ](?:{'|'.join(_SMALL[1:10])})|{NUMBER_WORD})"
    rf"(?:\s(?:{'|'.join(_MULTIPLIERS)})){{0,2}}(?:fold)?\b"
)
_SHARE = re.compile(r"\s(?:per\s?cent|in\b|out\b)")


def spell(number: int) -> str:
    if number < 0:
        return f"minus {spell(-number)}"
    if number < 20:
        return _SMALL[number]
    if number < 100:
        tens, units = divmod(number, 10)
        return _TENS[tens - 2] + (f"-{spell(units)}" if units else "")
    name, scale = next(scale for scale in _SCALES.items() if scale[1] <= number)
    count, rest = divmod(number, scale)
    return f"{spell(count)} {name}" + (f" {spell(rest)}" if rest else "")


def spelled_value(words: str) -> int:
    """The value of a match of `SPELLED`."""
    value = 0
    for word in re.split(r"[\s-]", words.lower().removesuffix("fold")):
        value = value * _MULTIPLIERS[word] if word in _MULTIPLIERS else value + _VALUES[word]
    return value


def spells_a_quantity(text: str) -> bool:
    """True of "three" and "one percent", and false of "two-sided" and "no one"."""
    text = text.lower()
    for match in SPELLED.finditer(text):
        value, after = spelled_value(match[0]), text[match.end() :]
        if value > 2 or (value == 2 and not after.startswith("-")) or _SHARE.match(after):
            return True
    return False
