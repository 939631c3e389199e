"""The outcome of a statistical test: reading one from a library's result, and checking its p."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import product
from typing import Any, Self

from factpress.values.rounding import places_apart
from factpress.values.value import PValue, Value

# Other spellings of the names that print as symbols.
_SPELLINGS = {"chi2": "χ²", "chisq": "χ²", "χ2": "χ²", "rho": "ρ", "tau": "τ"}
CORRELATIONS = ("r", "ρ", "τ")

# By a result's class: its statistic's names, the usual one first, and the df that it needs.
_RESULTS = {
    "TtestResult": ("t", "n - 1"),
    "Ttest_indResult": ("t", "n1 + n2 - 2"),
    "F_onewayResult": ("F", "(groups - 1, n - groups)"),
    "LeveneResult": ("F W", "(groups - 1, n - groups)"),
    "Chi2ContingencyResult": ("χ² chi X² G G²", ""),
    "Power_divergenceResult": ("χ² chi X² G G²", "categories - 1"),
    "FriedmanchisquareResult": ("χ² chi X² Q Fr", "conditions - 1"),
    "BartlettResult": ("χ² chi X² T K² B", "groups - 1"),
    "KruskalResult": ("H χ² chi X² K", "groups - 1"),
    "PearsonRResult": ("r ρ φ", "n - 2"),
    "LinregressResult": ("r", "n - 2"),
    "MannwhitneyuResult": ("U W", ""),
    "WilcoxonResult": ("W T", ""),
    "RanksumsResult": ("z", ""),
    "ShapiroResult": ("W", ""),
    "KstestResult": ("D KS", ""),
    "AnovaResult": ("F", "(effect, residual)"),
}
# By the `distribution` that a result of statsmodels names.
_CONTRASTS = {"t": "t", "F": "F", "chi2": "χ² chi X² W Wald", "norm": "z", "normal": "z"}
_RESAMPLED = re.compile("Barnard|Permutation|MonteCarlo|Dunnett")  # in the name of such a class
_DF_COUNTS = {"t": 1, "χ²": 1, "H": 1, "r": 1, "F": 2}
# The distribution that gives each statistic its p-value.
_DISTRIBUTIONS = {"t": "t", "z": "z", "Z": "z", "r": "r", "ρ": "r", "F": "F", "χ²": "χ²", "H": "χ²"}
_BY_HAND = "write Statistic(name, value, df, p)"
_ANY_DF = (1, 1e9)
_NOISE = 1e-5  # the share by which two libraries' p-values may differ
_MOST_TESTS = 1000  # that a correction may multiply a p-value by


@dataclass(frozen=True, init=False)
class Statistic(Value):
    """The outcome of a test. It prints as t(49) = 2.31, p = 0.025.

    Args:
        name: Its symbol, such as "t", "F", "chi2", "r", "rho", "tau", "z" or "U".
        value: The statistic. A document reads it alone as `KEY.value`.
        df: The degrees of freedom, `KEY.df`. For F, a pair: `KEY.df1` and `KEY.df2`.
        p: The p-value, `KEY.p`. It is counted in `tests`.
        n: The sample's size, `KEY.n`, which prints after the degrees of freedom.
        format: How the statistic prints. The default has two decimals, or more if it is tiny.
        about: What was tested.
        family: As for a `PValue`.
        p_from: How `p` was found, such as "permutation" or "Holm", if it does not follow from the
            statistic and `df`. It is added to `about`. Without it, such a `p` is refused.
    """

    name: str = ""
    df: tuple[Any, ...] = ()
    p: Any = None
    n: Any = None
    family: str = ""

    def __init__(
        self,
        name: str,
        value: Any,
        df: Any = None,
        p: Any = None,
        *,
        n: Any = None,
        format: str | None = None,
        about: str = "",
        family: str = "",
        p_from: str = "",
    ) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError('a Statistic starts with its name, as in Statistic("t", 2.31, df=49)')
        name = _SPELLINGS.get(name, name)
        degrees = () if df is None else tuple(df) if isinstance(df, list | tuple) else (df,)
        if any(getattr(number, "ndim", 0) for number in (value, p, n, *degrees)):
            raise ValueError(f"this {name} holds several tests; make a Statistic of each")
        if value != value:
            raise ValueError(f"this {name} is NaN; the data may have missing values, or not vary")
        if degrees and len(degrees) != (count := _DF_COUNTS.get(name, min(len(degrees), 2))):
            wanted = "one number" if count == 1 else "a pair, such as df=(2, 27)"
            raise ValueError(f"the degrees of freedom of {name} are {wanted}, not {df}")
        if not all(degree > 0 for degree in degrees):
            raise ValueError(f"degrees of freedom are above 0, and these are {df}")
        if name in CORRELATIONS and not -1 <= value <= 1:
            raise ValueError(f"a correlation lies between -1 and 1, and this one is {value}")
        if name in ("F", "χ²") and value < -0.005:
            raise ValueError(f"{name} cannot be {value:.4g}; check which statistic this is")
        about = f"{about} (p from {p_from})".strip() if p_from else about
        super().__init__(value, format, about)
        vars(self).update(name=name, df=degrees, p=p, n=n, family=family)
        self.parts()  # checks the p-value
        if p is not None and not p_from:
            from_n = (n - 2,) if n and name in CORRELATIONS else ()
            _require_agreement(name, value, degrees or from_n, p)

    @classmethod
    def of(
        cls,
        result: Any,
        name: str | None = None,
        *,
        df: Any = None,
        n: Any = None,
        format: str | None = None,
        about: str = "",
        family: str = "",
        p_from: str = "",
    ) -> Self:
        """The `Statistic` of a test from `scipy.stats` or statsmodels, or of an ANOVA table's row.

        Args:
            result: What the test returned, or anything else with `statistic` and `pvalue`.
            name: The symbol, where the result does not say: "rho" for spearmanr, "tau" for
                kendalltau. One that names another quantity than the result holds is refused.
            df: The degrees of freedom, where the result lacks them.
            n: As for `Statistic`. It is read from a contingency table's result.
            format: As for `Statistic`.
            about: What was tested.
            family: As for a `PValue`.
            p_from: As for `Statistic`.
        """
        kind = type(result).__name__
        value = _first(result, "statistic", "rvalue", "F", "F Value")
        p = _first(result, "pvalue", "p.value", "PR(>F)", "Pr(>F)", "Pr > F")
        if value is None or p is None:
            raise TypeError(f"this {kind} has no statistic and pvalue; {_BY_HAND}")
        if getattr(p, "ndim", 0):
            raise ValueError(f"this {kind} holds several tests; make a Statistic of each")
        if kind.startswith("Anderson") and p in (0.001, 0.01, 0.15, 0.25) and not p_from:
            raise ValueError(f"p = {p} is only where scipy's table ends; resample, with method=")
        names, formula = _names(result)
        if not (name := _SPELLINGS.get(name or "", name) or next(iter(names), "")):
            raise ValueError(
                f"a {kind} does not say which statistic it holds; name it, as in "
                'Statistic.of(result, "rho") for spearmanr, or "tau" for kendalltau'
            )
        own_df, own_n = _degrees(result), _first(result, "_n")  # pearsonr has no public n
        is_resampled = bool(_RESAMPLED.search(kind))
        if isinstance(own_df, float) and math.isnan(own_df) and p == p:  # as in a resampled χ²
            own_df, is_resampled = None, True
        df = own_df if df is None else df
        if df is None and formula:
            raise ValueError(
                f"this {kind} lacks the degrees of freedom of {name}; "
                f"give them, as in Statistic.of(result, df={formula})"
            )
        if hasattr(result, "expected_freq"):
            own_n = round(float(result.expected_freq.sum()))
            n = own_n if n is None else n
        if n is not None and own_n is not None and n != own_n:
            raise ValueError(f"n is {n}, but the test was made on {own_n}; compute n from the data")
        value = _quantity(result, value, name, names, df)
        # A library's own three numbers belong together, however it found p.
        is_trusted = is_resampled or (names and df == own_df)
        options: dict[str, Any] = {"format": format, "about": about, "family": family}
        test = cls(name, value, df, None if is_trusted else p, n=n, p_from=p_from, **options)
        return test.changed(p=PValue(p).value)

    def parts(self) -> dict[str, Value]:
        is_whole = self.name in ("U", "W") and float(self.value).is_integer()
        places = 0 if is_whole else 2
        if 0 < abs(self.value) < 0.005:
            places = places_apart([(float(self.value), 0)], places)
        format = str(self.format or f"digits({places})")
        if self.name in CORRELATIONS:
            format = format.replace("digits", "correlation")
        parts = {"value": Value(self.value, format, self.about)}
        for name, df in zip(["df1", "df2"] if len(self.df) == 2 else ["df"], self.df, strict=False):
            # Raw, since F(1, 1,027) would read as three numbers.
            format = "raw" if float(df).is_integer() else "digits(2)"
            parts[name] = Value(float(df), format, "Degrees of freedom")
        if self.n is not None:
            parts["n"] = Value(self.n, about="The sample's size")
        if self.p is not None:
            parts["p"] = PValue(self.p, about=self.about, family=self.family)
        return parts


def _names(result: Any) -> tuple[list[str], str]:
    """What the result's statistic may be called, and how to count its df if it needs any."""
    kind = "AnovaResult" if _first(result, "F", "F Value") is not None else type(result).__name__
    contrast = _CONTRASTS.get(str(_first(result, "distribution")), "")
    names, formula = _RESULTS.get(kind, (contrast, ""))
    return names.split(), formula


def _degrees(result: Any) -> Any:
    """The degrees of freedom that the result holds, if it holds them all."""
    above = _first(result, "df_num", "Num DF", "df_constraint", "df_diff")
    below = _first(result, "df_denom", "Den DF", "df_resid")
    if above is not None and below is not None:
        return above, below
    if type(result).__name__ == "PearsonRResult" and hasattr(result, "_n"):
        return _first(result, "_n") - 2
    if _first(result, "F") is not None:  # the residual df is in another row
        return None
    return _first(result, "df", "dof", "parameter", "df_denom", "df_constraint", "df_diff")


def _quantity(result: Any, value: Any, name: str, names: list[str], df: Any) -> Any:
    """The number that `name` stands for. A name may say more, as "Welch's t" and "r_pb" do."""
    words = {_SPELLINGS.get(word, word) for word in re.split(r"[\s_*'′-]", name.lower())}
    if "z" in words and (z := _first(result, "zstatistic", "zscore")) is not None:
        return z
    if "t" in words and names[:1] == ["r"]:
        return value * (df / (1 - value**2)) ** 0.5
    if names and not words & {known.lower() for known in names}:
        mend = 'give wilcoxon method="approx"' if "z" in words and names == ["W", "T"] else ""
        mistake = f"this {type(result).__name__} holds {names[0]}, not {name}"
        raise ValueError(f"{mistake}; leave the name out, or {mend or _BY_HAND}")
    return value


def _first(result: Any, *attributes: str) -> Any:
    """The first of these that the result has. An array of one number gives that number."""
    found: Any = next((getattr(result, x) for x in attributes if hasattr(result, x)), None)
    return found.flat[0] if hasattr(found, "flat") and found.size == 1 else found


def _require_agreement(name: str, value: Any, df: tuple[Any, ...], p: Any) -> None:
    """Raise if the statistic cannot give `p`.

    `p` may be one-sided or multiplied by a number of tests, and any of the numbers may be rounded.
    """
    from scipy import special

    if not (kind := _DISTRIBUTIONS.get(name)) or not all(map(math.isfinite, (value, *df))):
        return
    stated = f"{name}({', '.join(f'{float(x):g}' for x in df)})" if df else name
    mend = "check which statistic this is" + (", and compute df from the data" if df else "")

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
        return
    usual = tail(abs(float(value)), *map(float, df)) if df or kind == "z" else low
    # Bonferroni's and Holm's corrections multiply by a whole number, and stop at 1.
    times = float(p) / usual if usual else math.inf
    is_multiple = 1.5 < times < _MOST_TESTS and math.isclose(times, round(times), rel_tol=1e-9)
    if not (is_multiple or (p == 1 and usual > 0.05)):
        raise ValueError(
            f"{stated} = {value:.4g} gives p = {usual:.5g}, not {p:.5g}; {mend}. "
            'If p is exact, resampled or corrected, say how, as in p_from="permutation"'
        )


def _before_rounding(number: Any, most: float) -> tuple[float, float]:
    """The range of what rounds to `number`, which reaches no farther than `most` either way."""
    half = min(10.0 ** int(Decimal(str(number)).as_tuple().exponent) / 2, most)
    return max(float(number) - half, 0), float(number) + half
