"""What an analysis, a step or a figure read, in the terms of someone who checks a paper."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from factpress.data.pins import Pin, load_pins
from factpress.results.fingerprints import PATH_KINDS, describe
from factpress.results.producer import Producer
from factpress.results.record import RUN_MARK, Record, load_tracked, output_checksums
from factpress.results.steps.scripts import is_script
from factpress.results.sweeps import Grid, grid_of
from factpress.trace.evidence import Evidence

FIGURE = "figure:"  # before a figure's name among the origins, since an analysis may share it

_MOST_VALUES = 12  # that are listed for one name of a grid
# Kinds of input that have a field of their own, or that tell a reader nothing.
_NO_CONDITIONS = (
    "sources constants results labels code settings patterns caches written over".split()
)


@dataclass(frozen=True)
class DataFile:
    name: str  # its pin's, or else its path
    path: str
    sha256: str
    credit: str = ""  # with the licence


class Origin:
    """A sweep is taken to have read all that its `runs` did, since there may be thousands."""

    def __init__(
        self, producer: Producer, record: Record, runs: list[Record], pins: Mapping[str, Pin]
    ) -> None:
        inputs = defaultdict[str, dict[str, Any]](dict)
        for one in runs or [record]:
            for kind, fingerprints in one.inputs.items():
                inputs[kind] |= fingerprints
        name, is_step = producer.name, producer.kind == "step"
        self.producer, self.outputs = producer, list(output_checksums(producer.kind, record))
        self.title = f"step {name}" if is_step else name if producer.sweep else f"{name}()"
        self.grid = grid_of(record.inputs)
        self.runs = _runs_in_words(self.grid, len(runs)) if runs else ""
        self.accepted = _accepted_in_words(name, record, runs)
        self.takes = [*inputs["results"], *producer.after]  # the names of other origins
        self.constants = list(inputs["constants"])
        # A figure's labels, each with the keys that `show` was given for it.
        self.labels: dict[str, list[str]] = {
            text: [] if keys is True else keys for text, keys in inputs["labels"].items()
        }
        self.modules = [] if is_step else list(inputs["code"])
        self.scripts = list(inputs["code"]) if is_step else []
        self.data = [_pinned(name, sha256, pins) for name, sha256 in inputs["sources"].items()]
        self.conditions: list[str] = []  # such as a variable's name or an absent file
        pinned = {file.path for file in self.data}
        for kind in (kind for kind in inputs if kind not in _NO_CONDITIONS):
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


def origins_of(evidence: Evidence) -> dict[str, Origin]:
    """From the tracked records, which name no private file or label."""
    root, named = evidence.project.root, evidence.catalogue.named
    producers = named | {FIGURE + name: one for name, one in evidence.catalogue.figures.items()}
    loaded = {name: load_tracked(root, one.kind, one.name) for name, one in producers.items()}
    records = {name: record for name, record in loaded.items() if record}
    origins, pins = {}, load_pins(root)
    for name, record in records.items():
        taken = record.inputs.get("results", ())
        runs = {run: records[run] for run in taken if RUN_MARK in run and run in records}
        origins[name] = origin = Origin(producers[name], record, list(runs.values()), pins)
        origin.takes += [step.partition(RUN_MARK)[0] for run in runs for step in named[run].after]
        origin.takes = [other for other in dict.fromkeys(origin.takes) if other in records]
    return origins


def _pinned(name: str, sha256: str, pins: Mapping[str, Pin]) -> DataFile:
    if not (pin := pins.get(name)):
        return DataFile(name, name, sha256)
    return DataFile(name, pin.path, sha256, f"{pin.credit}. Licence: {pin.licence}")


def _runs_in_words(grid: Grid, count: int) -> str:
    """Such as "6 runs: method = base, ours; seed = 0, 1, 2"."""
    names = []
    for name, values in grid.items():
        shown = [*values[:3], "…", values[-1]] if values[_MOST_VALUES:] else values
        names.append(f"{name} = {', '.join(map(str, shown))}")
    return f"{count:,} {'run' if count == 1 else 'runs'}: {'; '.join(names)}"


def _accepted_in_words(name: str, record: Record, runs: list[Record]) -> list[str]:
    """Each change that it was not rerun for."""
    counts = Counter[str]()
    for accepted in (each for one in runs or [record] for each in one.accepted):
        what = "was run by no build, and its files were adopted"
        if accepted["changed"]:
            what = f"was not rerun after a change to {', '.join(accepted['changed'])}"
        counts[f'{name} {what}: "{accepted["reason"]}"'] += 1
    return [f"{text} ({n:,} of {len(runs):,} runs)" if runs else text for text, n in counts.items()]
