"""The helpers that a claim's condition can call. None of them holds for want of data."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from factpress.render.expressions.traced import Traced, comparable, series, trace
from factpress.values.value import Estimate


def _at_least(count: int, values: tuple[Any, ...]) -> list[Any]:
    items = series(values[0]) if len(values) == 1 else list(values)
    if len(items) < count:
        raise ValueError(
            f"it needs at least {count} value{'s' * (count > 1)}, and has {len(items)}"
        )
    return items


def increasing(*values: Any) -> Any:
    items = _at_least(2, values)
    return trace(all(a < b for a, b in pairwise(map(comparable, items))), items)


def decreasing(*values: Any) -> Any:
    items = _at_least(2, values)
    return trace(all(a > b for a, b in pairwise(map(comparable, items))), items)


def excludes(interval: Any, value: Any) -> Any:
    """Whether `value` lies outside an estimate's interval, or outside a pair [low, high]."""
    if isinstance(interval, Traced) and isinstance(interval.node, Estimate):
        ends = [interval.member("low"), interval.member("high")]
    elif len(ends := series(interval)) != 2:
        raise ValueError("excludes needs an Estimate, or a pair [low, high]")
    low, high = sorted(map(comparable, ends))
    return trace(not low <= comparable(value) <= high, ends, value)


def roughly(first: Any, second: Any, within: Any = 0.1) -> Any:
    """Whether the two differ by at most the share `within` of the larger."""
    close = math.isclose(comparable(first), comparable(second), rel_tol=comparable(within))
    return trace(close, first, second)


def _quantifier(combine: Callable[[Any], bool]) -> Callable[..., Any]:
    def quantify(*conditions: Any) -> Any:
        items = _at_least(1, conditions)
        return trace(combine([comparable(item) for item in items]), items)

    return quantify


CONDITIONS: dict[str, Callable[..., Any]] = {
    "increasing": increasing,
    "decreasing": decreasing,
    "excludes": excludes,
    "roughly": roughly,
    "all": _quantifier(all),
    "any": _quantifier(any),
}
