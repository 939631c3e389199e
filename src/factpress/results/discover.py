"""List a project's producers, and check their names and how they depend on each other."""

import graphlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from factpress.base import system
from factpress.base.diagnostics import Diagnostic, did_you_mean, refuse
from factpress.base.settings import Project
from factpress.results.fingerprints import PATH_KINDS
from factpress.results.producer import Producer
from factpress.results.python.functions import PythonFunction, find_functions
from factpress.results.record import FOLDERS, load_record
from factpress.results.steps.declared import step_outputs
from factpress.results.steps.settings import find_steps

RESERVED_KEYS = ("const", "tests")


@dataclass(frozen=True)
class Catalogue:
    producers: list[Producer]
    collectors: dict[str, PythonFunction]
    libraries: Sequence[str] = ()  # that the functions import, to be loaded once for them all
    steps_read: Mapping[str, list[str]] = field(default_factory=dict)  # by task, as records show

    def earlier(self, producer: Producer) -> list[Producer]:
        """Those that must be up to date before this one is judged or run."""
        names = [*producer.parameters, *producer.after, *self.steps_read.get(producer.task, ())]
        return [self.named[name] for name in dict.fromkeys(names)]

    def of_kind(self, kind: str) -> dict[str, Producer]:
        return {producer.name: producer for producer in self.producers if producer.kind == kind}

    @cached_property
    def named(self) -> dict[str, Producer]:
        """All that another producer can depend on: analyses, steps, and the runs of sweeps."""
        return self.of_kind("analysis") | self.of_kind("step")

    @cached_property
    def analyses(self) -> dict[str, Producer]:
        """All whose values a document can print. A sweep's runs are printed from its table."""
        return {name: producer for name, producer in self.named.items() if not producer.sweep}

    def in_order(self, *last: Producer, also: Mapping[str, list[Producer]] = {}) -> list[Producer]:
        """These producers, each after all that it needs. `also` has further needs, by task."""
        found: dict[str, Producer] = {}

        def add(producer: Producer) -> None:
            if producer.task not in found:
                for each in (*self.earlier(producer), *also.get(producer.task, ())):
                    add(each)
                found[producer.task] = producer

        for producer in last:
            add(producer)
        return list(found.values())

    @property
    def figures(self) -> dict[str, Producer]:
        return self.of_kind("figure")


def discover(project: Project) -> Catalogue:
    """Everything that the project defines. None of the author's code runs."""
    functions, libraries, mistakes = find_functions(project)
    steps, in_steps = find_steps(project)
    refuse([*mistakes, *in_steps, *_name_mistakes(project, [*functions, *steps])])
    catalogue = Catalogue(
        [*steps, *(each for kind in FOLDERS for each in functions if each.kind == kind)],
        {f.name: f for f in functions if isinstance(f, PythonFunction) and f.kind == "collector"},
        libraries,
        {function.task: _steps_read(project, function) for function in functions},
    )
    refuse(_graph_mistakes(catalogue))
    return catalogue


def _steps_read(project: Project, function: Producer) -> list[str]:
    """The steps that write where the function's last run read or looked."""
    outputs = step_outputs(project)
    record = load_record(project.root, function.kind, function.name) if outputs.steps else None
    read = sorted(record.names(*PATH_KINDS)) if record else []
    return [outputs.steps[file] for name in read for file in outputs.under(name)]


def _name_mistakes(project: Project, producers: Sequence[Producer]) -> Iterator[Diagnostic]:
    seen: dict[tuple[str, str], Producer] = {}
    for one in (one for one in producers if not one.sweep):
        kind = "analysis" if one.kind == "step" else one.kind  # they share their keys
        # Some file systems ignore letter case in the names of records.
        if (first := seen.setdefault((kind, one.name.lower()), one)) is not one:
            message = f"the {one.kind} '{one.name}' is also at {first.file}:{first.line}"
            yield one.mistake(message, "rename one of them")
        if kind == "analysis" and one.name in RESERVED_KEYS:
            subject = "a step" if one.kind == "step" else "an analysis"
            yield one.mistake(f"{subject} cannot be named '{one.name}'", "that key is built in")
        # Git for Windows cannot check out such a record. One that exists already may stay.
        is_device = system.is_device(one.name)
        if is_device and (system.WINDOWS or not (project.root / one.record_file).exists()):
            message = f"'{one.name}' names a device on Windows, which cannot have {one.record_file}"
            yield one.mistake(message, f"rename the {one.kind}")


def _graph_mistakes(catalogue: Catalogue) -> Iterator[Diagnostic]:
    named = catalogue.named
    for producer in catalogue.producers:
        for name in (name for name in producer.parameters if name not in named):
            message = f"'{producer.defined_as}' takes '{name}', which is not an analysis"
            hint = did_you_mean(name, named) or "a parameter receives the analysis of its name"
            yield producer.mistake(message, hint)
    needs = {name: [*producer.parameters, *producer.after] for name, producer in named.items()}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        first = named[cycle[0]]
        kinds = "steps" if first.kind == "step" else "analyses"
        yield first.mistake(f"{kinds} depend on each other: {' -> '.join(cycle)}")
