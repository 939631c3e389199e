"""The runs behind a sweep's table, and the changes that were accepted in place of a run."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from factpress.pipeline.ledger import LedgerProducer
from factpress.results.facts import Facts
from factpress.results.record import RUN_MARK
from factpress.results.sweeps import grid_of, run_name
from factpress.values.keys import parts
from factpress.values.value import StoredTable, as_value

Producers = Mapping[str, LedgerProducer]

_MOST_VALUES = 12  # that are listed for one name of a grid


def _runs(producer: LedgerProducer, producers: Producers) -> list[LedgerProducer]:
    taken = producer.inputs.get("results", ())
    return [producers[name] for name in taken if RUN_MARK in name and name in producers]


def with_runs(producer: LedgerProducer, producers: Producers) -> LedgerProducer:
    """A sweep's table as if it had read all that its runs did, since there may be thousands."""
    if not (runs := _runs(producer, producers)):
        return producer
    inputs = defaultdict[str, dict[str, Any]](dict)
    for run in runs:
        for kind, names in run.inputs.items():
            inputs[kind] |= names
    after = dict.fromkeys(name.partition(RUN_MARK)[0] for run in runs for name in run.after)
    return replace(producer, inputs=dict(inputs), after=list(after))


def runs_in_words(producer: LedgerProducer, producers: Producers) -> str:
    """Such as "6 runs: method = base, ours; seed = 0, 1, 2". Nothing unless it is a sweep."""
    if not (count := len(_runs(producer, producers))):
        return ""
    names = []
    for name, values in grid_of(producer.inputs).items():
        shown = [*values[:3], "…", values[-1]] if values[_MOST_VALUES:] else values
        names.append(f"{name} = {', '.join(map(str, shown))}")
    return f"{count:,} {'run' if count == 1 else 'runs'}: {'; '.join(names)}"


def accepted_in_words(name: str, producer: LedgerProducer, producers: Producers) -> list[str]:
    runs = _runs(producer, producers)
    counts = Counter(_in_words(each) for one in runs or [producer] for each in one.accepted)
    return [
        f"{name} {what}" + (f" ({count:,} of {len(runs):,} runs)" if runs else "")
        for what, count in counts.items()
    ]


def _in_words(accepted: dict[str, Any]) -> str:
    if changed := ", ".join(accepted["changed"]):
        return f'was not rerun after a change to {changed}: "{accepted["reason"]}"'
    return f'was run by no build, and its files were adopted: "{accepted["reason"]}"'


def run_behind(key: str, facts: Facts, producers: Producers) -> str | None:
    """The run that gave a cell of a sweep's table. Each row begins with its run's point."""
    sweep, *place = parts(key)
    if not (sweep in producers and place[1:] and str(place[1]).isdecimal()):
        return None
    table, row = as_value(facts.nodes.get(sweep)).value, int(place[1])
    if not (isinstance(table, StoredTable) and row < len(table.rows)):
        return None
    cells = (as_value(cell).value for cell in table.rows[row])
    name = run_name(sweep, dict(zip(grid_of(producers[sweep].inputs), cells, strict=False)))
    return name if name in producers else None
