"""Whether a rerun gave the same values, apart from another machine's last digits."""

import math
from decimal import Decimal
from typing import Any

from factpress.values.codec import agree, decode
from factpress.values.keys import leaves
from factpress.values.rounding import as_decimal, rounded, significant
from factpress.values.value import PValue, Value
from factpress.writers.text import as_text

_DIGITS = 6  # the most significant digits, and the most decimals, that a document is taken to print


def values_agree(old: Any, new: Any) -> bool:
    """Whether two encoded results differ at most in last digits that would not print."""
    if not agree(old, new):
        return False
    if old == new:
        return True
    # By key, since a record is sorted and a fresh outcome is not.
    before = dict(leaves(decode(old), ""))
    return all(_print_alike(before[key], now) for key, now in leaves(decode(new), ""))


def _print_alike(old: Value, new: Value) -> bool:
    if not isinstance(old.value, float) or old.value == new.value or math.isnan(old.value):
        return True
    if old.format and as_text(old) != as_text(new):
        return False
    if not math.isclose(old.value, new.value, rel_tol=1e-9):
        # Both are below 1e-12. That is noise only if the value has a format that hides it.
        return bool(old.format) and not isinstance(old, PValue)
    return _roundings(old.value) == _roundings(new.value)


def _roundings(number: float) -> list[Decimal]:
    exact = as_decimal(number)
    by_places = [rounded(exact, places) for places in range(_DIGITS + 1)]
    return by_places + [significant(exact, digits) for digits in range(1, _DIGITS + 1)]
