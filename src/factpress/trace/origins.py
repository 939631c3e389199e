"""What an analysis, a step or a figure read, in the terms of someone who checks a paper."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from factpress.pipeline.ledger import Ledger, LedgerProducer
from factpress.results.fingerprints import PATH_KINDS, describe
from factpress.results.record import RUN_MARK
from factpress.results.steps.scripts import is_script
from factpress.results.sweeps import grid_of

_MOST_VALUES = 12  # that are listed for one name of a grid
# Kinds of input that have a field of their own, or that tell a reader nothing.
_NO_CONDITIONS = "sources constants results labels code settings patterns caches written over"


@dataclass(frozen=True)
class DataFile:
    name: str  # its pin's, or else its path
    path: str
    sha256: str
    credit: str = ""  # with the licence


class Origin:
    """A sweep is taken to have read all that its runs did, since there may be thousands."""

    def __init__(
        self, name: str, producer: LedgerProducer, ledger: Ledger, may_show: Callable[[str], bool]
    ) -> None:
        taken = producer.inputs.get("results", ())
        runs = [ledger.analyses[one] for one in taken if RUN_MARK in one and one in ledger.analyses]
        inputs = defaultdict[str, dict[str, Any]](dict)
        for one in runs or [producer]:
            for kind, fingerprints in one.inputs.items():
                inputs[kind] |= fingerprints
        after = [step.partition(RUN_MARK)[0] for run in runs for step in run.after]
        earlier = dict.fromkeys([*inputs["results"], *(after if runs else producer.after)])
        is_step = producer.kind == "step"

        self.name, self.producer = name, producer
        self.title = f"step {name}" if is_step else name if RUN_MARK in name else f"{name}()"
        self.takes = [other for other in earlier if other in ledger.analyses]
        self.constants = [one for one in inputs["constants"] if one in ledger.constants]
        self.runs = _runs_in_words(producer, len(runs)) if runs else ""
        self.accepted = _accepted_in_words(name, producer, runs)
        # A figure's labels, each with the keys that `show` was given for it.
        self.labels = {
            label: [] if keys is True else list(filter(may_show, keys))
            for label, keys in inputs["labels"].items()
        }
        self.modules = [] if is_step else list(inputs["code"])
        self.scripts = list(inputs["code"]) if is_step else []
        self.data = [_pinned(pin, checksum, ledger) for pin, checksum in inputs["sources"].items()]
        self.conditions: list[str] = []  # such as a variable's name or an absent file
        pinned = {file.path for file in self.data}
        for kind in (kind for kind in inputs if kind not in _NO_CONDITIONS.split()):
            for read in (read for read in inputs[kind] if read not in pinned):
                self._note(kind, read, inputs[kind][read])

    def _note(self, kind: str, name: str, fingerprint: Any) -> None:
        if fingerprint is None and kind in PATH_KINDS:
            self.conditions.append(f"the absence of {name}")
        elif self.producer.kind == "step" and kind in ("files", "notebooks") and is_script(name):
            self.scripts.append(name)
        elif kind in ("files", "unnamed") and fingerprint != "folder":
            self.data.append(DataFile(name, name, fingerprint))
        else:
            self.conditions.append(describe(kind, name))


def _pinned(name: str, checksum: str, ledger: Ledger) -> DataFile:
    if not (pin := ledger.sources.get(name)):
        return DataFile(name, name, checksum)
    return DataFile(name, pin.path, checksum, f"{pin.credit}. Licence: {pin.licence}")


def _runs_in_words(sweep: LedgerProducer, count: int) -> str:
    """Such as "6 runs: method = base, ours; seed = 0, 1, 2"."""
    names = []
    for name, values in grid_of(sweep.inputs).items():
        shown = [*values[:3], "…", values[-1]] if values[_MOST_VALUES:] else values
        names.append(f"{name} = {', '.join(map(str, shown))}")
    return f"{count:,} {'run' if count == 1 else 'runs'}: {'; '.join(names)}"


def _accepted_in_words(
    name: str, producer: LedgerProducer, runs: list[LedgerProducer]
) -> list[str]:
    """Each change that it was not rerun for."""
    counts = Counter[str]()
    for accepted in (each for one in runs or [producer] for each in one.accepted):
        what = "was run by no build, and its files were adopted"
        if accepted["changed"]:
            what = f"was not rerun after a change to {', '.join(accepted['changed'])}"
        counts[f'{name} {what}: "{accepted["reason"]}"'] += 1
    return [f"{text} ({n:,} of {len(runs):,} runs)" if runs else text for text, n in counts.items()]
