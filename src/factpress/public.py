"""All that analyses, figures and collectors import from `factpress`."""

from factpress.data.http import ServiceError
from factpress.data.service import Service, Snapshot
from factpress.data.tables import read_table
from factpress.results.python.api import (
    analysis,
    collector,
    constant,
    figure,
    show,
    source,
    sources,
)
from factpress.values.regression import regression_table
from factpress.values.result_tables import Table, summary_table
from factpress.values.statistics import Statistic
from factpress.values.value import Estimate, PValue, TeX, Value

__all__ = [
    "Estimate",
    "PValue",
    "Service",
    "ServiceError",
    "Snapshot",
    "Statistic",
    "Table",
    "TeX",
    "Value",
    "analysis",
    "collector",
    "constant",
    "figure",
    "read_table",
    "regression_table",
    "show",
    "source",
    "sources",
    "summary_table",
]
