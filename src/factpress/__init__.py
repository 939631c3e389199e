"""Build research talks and papers in which no number is copied by hand."""

from typing import TYPE_CHECKING, Any

# This loads the package `factpress.sources` first, so the function of that name wins for good.
from factpress.results.api import analysis, collector, constant, figure, source, sources
from factpress.values.native import show
from factpress.values.value import Estimate, PValue, Value

if TYPE_CHECKING:
    from factpress.sources.tables import read_table
else:

    def __getattr__(name: str) -> Any:
        if name != "read_table":
            raise AttributeError(f"module 'factpress' has no attribute {name!r}")
        from factpress.sources.tables import read_table  # only now, because it loads pandas

        return read_table


__all__ = [
    "Estimate",
    "PValue",
    "Value",
    "analysis",
    "collector",
    "constant",
    "figure",
    "read_table",
    "show",
    "source",
    "sources",
]
