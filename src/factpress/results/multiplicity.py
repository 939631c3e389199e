"""Every statistical test in the results, with its p-value corrected within its family."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from factpress.values.value import PValue, StoredTable, Value

ALPHA = 0.05  # unless the constant `significance_level` says otherwise


def holm(p: Sequence[float]) -> list[float]:
    order = sorted(range(len(p)), key=p.__getitem__)
    steps = (min(1.0, (len(p) - rank) * p[test]) for rank, test in enumerate(order))
    return [adjusted for _, adjusted in sorted(zip(order, accumulate(steps, max), strict=True))]


def benjamini_hochberg(p: Sequence[float]) -> list[float]:
    order = sorted(range(len(p)), key=p.__getitem__, reverse=True)
    steps = (p[test] * (len(p) / (len(p) - rank)) for rank, test in enumerate(order))
    return [adjusted for _, adjusted in sorted(zip(order, accumulate(steps, min), strict=True))]


class Tests:
    """All p-values by key, and what documents can print of them."""

    def __init__(self, pvalues: Mapping[str, PValue], alpha: float) -> None:
        self.pvalues, self.alpha = pvalues, alpha
        self.families: dict[str, list[str]] = defaultdict(list)
        for key, test in sorted(pvalues.items(), key=lambda item: item[1].family):
            self.families[test.family].append(key)
        self.adjusted: dict[str, dict[str, Value]] = {key: {} for key in pvalues}
        for keys in self.families.values():
            raw = [pvalues[key].value for key in keys]
            for name, correct in (("holm", holm), ("bh", benjamini_hochberg)):
                for key, adjusted in zip(keys, correct(raw), strict=True):
                    self.adjusted[key][name] = Value(adjusted, "pvalue", f"Adjusted by {name}")

    def results(self) -> dict[str, Any]:
        return {
            **self._summary([key for keys in self.families.values() for key in keys]),
            "alpha": Value(self.alpha, about="The level at which a test counts as significant"),
            "families": {name: self._summary(keys) for name, keys in self.families.items()},
        }

    def _summary(self, keys: list[str]) -> dict[str, Any]:
        rows: list[list[Any]] = []
        for key in keys:
            test, adjusted = self.pvalues[key], self.adjusted[key].values()
            rows.append([test.family, test.about or key, Value(test.value, "pvalue"), *adjusted])
        table = StoredTable(["Family", "Test", "p", "Holm", "BH"], rows, 0)

        def surviving(column: int, about: str) -> Value:
            return Value(sum(row[column].value <= self.alpha for row in rows), about=about)

        return {
            "count": Value(len(keys), about="Tests run, printed or not"),
            "significant": surviving(2, "Tests significant before any correction"),
            "holm": surviving(3, "Tests that survive Holm's correction within their family"),
            "bh": surviving(4, "Tests that survive Benjamini–Hochberg within their family"),
            "table": Value(table, about="Every test"),
        }
