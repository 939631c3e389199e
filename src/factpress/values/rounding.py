"""Decimal rounding, half away from zero, and how many decimals a number needs."""

import math
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

WIDE = Context(prec=1000, rounding=ROUND_HALF_UP)  # room for every digit of any float
_MOST_ADDED = 6  # a difference that needs more decimals than this is taken for noise


class Unprintable(ValueError):
    """A value that has no true printed form."""


def as_decimal(content: Any) -> Decimal:
    """A float as Python shows it, so that 2.675 is not rounded as if it were 2.67499…"""
    if isinstance(content, Decimal):
        return content
    if content is None:
        raise Unprintable("it is None")
    if isinstance(content, bool) or not isinstance(content, int | float):
        raise Unprintable(f"it is a {type(content).__name__}, not a number or text")
    if isinstance(content, int):
        return Decimal(int(content))
    if not math.isfinite(content):
        raise Unprintable(f"it is {'NaN' if math.isnan(content) else 'infinite'}")
    return Decimal(repr(float(content)))


def rounded(number: Decimal, places: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-places), rounding, WIDE)


def significant(number: Decimal, digits: int) -> Decimal:
    return Context(prec=digits, rounding=ROUND_HALF_UP).plus(number)


def default_places(content: Any) -> int:
    """Decimals for three significant digits; fewer when the number ends sooner."""
    number = as_decimal(content).normalize(WIDE)
    return max(0, min(2 - significant(number, 3).adjusted(), -int(number.as_tuple().exponent)))


def places_apart(pairs: Sequence[tuple[Any, Any]], places: int) -> int:
    """The fewest decimals, from `places` up, at which the two of each pair print differently."""

    def alike(places: int) -> list[bool]:
        return [rounded(as_decimal(a), places) == rounded(as_decimal(b), places) for a, b in pairs]

    best = alike(places + _MOST_ADDED)
    while alike(places) != best:
        places += 1
    return places
