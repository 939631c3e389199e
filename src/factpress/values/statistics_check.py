"""Whether a test's p-value can come from its statistic and degrees of freedom."""

import math
from decimal import Decimal
from itertools import product
from typing import Any

# The distribution that gives each statistic its p-value.
_DISTRIBUTIONS = {"t": "t", "z": "z", "Z": "z", "r": "r", "ρ": "r", "F": "F", "χ²": "χ²", "H": "χ²"}
_ANY_DF = (1, 1e9)
_NOISE = 1e-5  # the share by which two libraries' p-values may differ
_MOST_TESTS = 1000  # that a correction may multiply a p-value by


def contradicting_p(name: str, value: Any, df: tuple[Any, ...], p: Any) -> float | None:
    """The p-value that the statistic gives, if `p` cannot be it.

    `p` may be one-sided or multiplied by a number of tests, and any of the numbers may be rounded.
    """
    from scipy import special

    if not (kind := _DISTRIBUTIONS.get(name)) or not all(map(math.isfinite, (value, *df))):
        return None

    def tail(x: float, *df: float) -> float:
        if kind == "r":
            return float(special.betainc(df[0] / 2, 0.5, max(1 - x * x, 0)))
        if kind in ("t", "z"):
            return 2 * float(special.stdtr(df[0], -x) if kind == "t" else special.ndtr(-x))
        return float(special.fdtrc(*df, x) if kind == "F" else special.chdtrc(df[0], x))

    if kind == "χ²" and not df and value > 0 and 1e-9 < p < 0.99:  # some whole df must fit
        df = (max(1, round(special.chdtriv(1 - float(p), float(value)))),)
    # Groups are counted, but a whole df that comes from the sample may be Welch's, rounded.
    df_ranges = [_before_rounding(x, 0.5 if x % 1 else 0) for x in df]
    if df and kind in ("t", "F") and not df[-1] % 1:
        df_ranges[-1] = (df[-1] - 0.5, df[-1] + 0.5)
    df_ranges = df_ranges or [_ANY_DF] * (2 if kind == "F" else 1)
    tails = [tail(*corner) for corner in product(_before_rounding(abs(value), 0.05), *df_ranges)]
    low, high = min(tails), max(tails)
    ranges = [(low, high)]
    if kind in ("t", "z", "r") or df[:1] == (1,):  # one-sided, in either direction
        ranges += [(low / 2, high / 2), (1 - high / 2, 1 - low / 2)]
    if kind == "F" and df:  # two variances compared, on both sides
        ranges += [(2 * low, 2 * high), (2 - 2 * high, 2 - 2 * low)]
    least, most = _before_rounding(p, 0.005)
    most += most - float(p)  # it may be cut off, as in 0.049 for 0.04999
    if p < 0.001 and len(Decimal(str(p)).normalize().as_tuple().digits) <= 3:
        least, most = 0, 0.001  # a bound, which prints as p < 0.001
    least, most = least * (1 - _NOISE) - 1e-15, most * (1 + _NOISE) + 1e-15
    if any(least <= top and bottom <= most for bottom, top in ranges):
        return None
    usual = tail(abs(float(value)), *map(float, df)) if df or kind == "z" else low
    # Bonferroni's and Holm's corrections multiply by a whole number, and stop at 1.
    times = float(p) / usual if usual else math.inf
    is_multiple = 1.5 < times < _MOST_TESTS and math.isclose(times, round(times), rel_tol=1e-9)
    return None if is_multiple or (p == 1 and usual > 0.05) else usual


def _before_rounding(number: Any, most: float) -> tuple[float, float]:
    """The range of what rounds to `number`, which reaches no farther than `most` either way."""
    half = min(10.0 ** int(Decimal(str(number)).as_tuple().exponent) / 2, most)
    return max(float(number) - half, 0), float(number) + half
