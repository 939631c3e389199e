"""Build research talks and papers in which no number is copied by hand."""

# This loads the package `factpress.sources` first, so the function of that name wins for good.
from factpress.results.api import analysis, collector, constant, figure, show, source, sources
from factpress.sources.http import ServiceError
from factpress.sources.service import Service, Snapshot
from factpress.sources.tables import read_table
from factpress.values.value import Estimate, PValue, Value

__all__ = [
    "Estimate",
    "PValue",
    "Service",
    "ServiceError",
    "Snapshot",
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
