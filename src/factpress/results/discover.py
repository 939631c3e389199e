"""List a project's producers, and check their names and how they depend on each other."""

import graphlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from factpress.base import system
from factpress.base.diagnostics import Diagnostic, Failure, did_you_mean
from factpress.base.settings import Project
from factpress.results.fingerprints import PATH_KINDS
from factpress.results.producer import Producer
from factpress.results.python.functions import PythonFunction, find_functions
from factpress.results.record import FOLDERS, load_record, record_file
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
    named = [*functions, *steps]
    if mistakes := [*mistakes, *in_steps, *_repeated_names(named), *_devices(project, named)]:
        raise Failure(*mistakes)
    catalogue = Catalogue(
        [*steps, *(each for kind in FOLDERS for each in functions if each.kind == kind)],
        {f.name: f for f in functions if isinstance(f, PythonFunction) and f.kind == "collector"},
        libraries,
        {function.task: _steps_read(project, function) for function in functions},
    )
    if mistakes := list(dict.fromkeys(_graph_mistakes(catalogue.producers, catalogue.named))):
        raise Failure(*mistakes)
    return catalogue


def _steps_read(project: Project, function: Producer) -> list[str]:
    """The steps that write where the function's last run read or looked."""
    outputs = step_outputs(project)
    record = load_record(project.root, function.kind, function.name) if outputs.steps else None
    read = [name for kind in PATH_KINDS for name in record.inputs.get(kind, ())] if record else []
    return [outputs.steps[file] for name in read for file in outputs.under(name)]


def _repeated_names(producers: Sequence[Producer]) -> Iterator[Diagnostic]:
    """Letter case is ignored, as some file systems ignore it in the names of records."""
    seen: dict[str, Producer] = {}
    for producer in (one for one in producers if not one.sweep):
        kind = "analysis" if producer.kind == "step" else producer.kind  # they share their keys
        if (first := seen.setdefault(f"{kind}:{producer.name.lower()}", producer)) is not producer:
            message = f"the {producer.kind} '{producer.name}' is also at {first.file}:{first.line}"
            yield producer.mistake(message, "rename one of them")


def _devices(project: Project, producers: Sequence[Producer]) -> Iterator[Diagnostic]:
    """Git for Windows cannot check out such a record. One that exists already may stay."""
    for one in (one for one in producers if system.is_device(one.name)):
        file = record_file(one.kind, one.name)
        if system.WINDOWS or not (project.root / file).exists():
            message = f"'{one.name}' names a device on Windows, which cannot have {file}"
            yield one.mistake(message, f"rename the {one.kind}")


def _graph_mistakes(
    producers: list[Producer], analyses: dict[str, Producer]
) -> Iterator[Diagnostic]:
    for producer in producers:
        if producer.kind != "figure" and producer.name in RESERVED_KEYS:
            one = "a step" if producer.kind == "step" else "an analysis"
            yield producer.mistake(
                f"{one} cannot be named '{producer.name}'", "that key is built in"
            )
        for name in producer.parameters:
            if name not in analyses:
                hint = (
                    did_you_mean(name, analyses) or "a parameter receives the analysis of its name"
                )
                yield producer.mistake(
                    f"'{producer.defined_as}' takes '{name}', which is not an analysis", hint
                )
    try:
        graphlib.TopologicalSorter(
            {name: [*producer.parameters, *producer.after] for name, producer in analyses.items()}
        ).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        first = analyses[cycle[0]]
        kinds = "steps" if first.kind == "step" else "analyses"
        yield first.mistake(f"{kinds} depend on each other: {' -> '.join(cycle)}")
