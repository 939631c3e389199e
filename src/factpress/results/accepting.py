"""Let a slow record stand across a change to its code, or make one of a step's existing files."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from factpress.base.diagnostics import Failure, did_you_mean, failure
from factpress.base.settings import SETTINGS_FILE, Project
from factpress.data.constants import load_constants
from factpress.data.pins import load_pins
from factpress.results import paths
from factpress.results.fingerprints import is_generated, take
from factpress.results.freshness import Comparison
from factpress.results.producer import Producer
from factpress.results.python import code
from factpress.results.record import Record
from factpress.results.steps.declared import step_outputs
from factpress.results.steps.inputs import PROSE
from factpress.results.steps.scripts import Named
from factpress.results.steps.settings import Step
from factpress.results.steps.values import read_values
from factpress.results.store import Store, listed

_SCRIPT = re.compile(r"(?i)(?!data/).*\.(py|r|rmd|qmd|jl|(ba)?sh|do|m|sas|stan|c|cc|cpp|cu|h)")


def accept(store: Store, task: str, reason: str) -> list[Record]:
    """Save and return the new records of a task, or of a sweep's runs. A refusal saves none."""
    project, named = store.project, store.catalogue.named
    name = re.sub("^(analysis|step):", "", task)
    if name not in named:
        hint = did_you_mean(name, store.catalogue.analyses)
        raise failure(None, None, f"there is no analysis or step '{name}'", hint)
    if not (slow := [one for one in named.values() if name in (one.name, one.sweep) and one.slow]):
        raise Failure(named[name].mistake(f"'{name}' is not slow, so a build simply reruns it"))
    found = [(one, _accepted(project, one, store.load(one), reason)) for one in slow]
    for producer, record in found:
        if record:
            outputs = {file: (project.root / file).read_bytes() for file in record.outputs}
            store.save(producer, record, outputs)
    return [record for _, record in found if record]


def _accepted(
    project: Project, producer: Producer, old: Record | None, reason: str
) -> Record | None:
    """None if there is nothing to accept."""
    if not old and isinstance(producer, Step) and producer.is_made_already():
        return _adopted(project, producer, reason)
    if not (old and (changed := Comparison(project, producer, old).changed)):
        return None
    if old.is_reduced:
        message = f"the results of '{producer.name}' are private, and are not on this machine"
        raise Failure(producer.mistake(message, "have someone with the data accept the change"))
    read = old.names(*old.inputs)
    read |= {pin.path for pin in load_pins(project.root).values() if pin.name in read}
    modules = _modules(project, [*old.inputs.get("code", ()), producer.file])
    new = {*_named(project, producer, modules), *producer.parameters} - read
    scripts = [n for n in (*old.inputs.get("files", ()), *new) if _is_script(project, n)]
    inputs = old.inputs | {
        "code": code.fingerprints(modules, producer.file, producer.defined_as),
        "notebooks": take(project, "notebooks", old.inputs.get("notebooks", ())),
        "files": old.inputs.get("files", {}) | take(project, "files", {*scripts} - {*modules}),
    }
    accepted = [*old.accepted, {"reason": reason, "changed": changed}]
    record = replace(old, inputs={k: v for k, v in inputs.items() if v}, accepted=accepted)
    if others := [*Comparison(project, producer, record).changed, *sorted(new.difference(scripts))]:
        differs = f"'{producer.name}' also differs in {listed(others)}"
        message = f"only code can be accepted, and {differs}"
        raise Failure(producer.mistake(message, "undo that, or build to rerun it"))
    return record


def _adopted(project: Project, step: Step, reason: str) -> Record:
    """No run shows what it reads, so its inputs are those that are declared or named."""
    if "inputs" not in step.table.data:
        message = f"'{step.name}' has never run here, so nothing shows what it reads"
        raise Failure(step.mistake(message, "list its data in `inputs`; [] will do if it has none"))
    if missing := [pattern for pattern in step.patterns if not step.matches(pattern)]:
        raise Failure(step.mistake(f"'{step.name}' reads {missing[0]}, which matches no file"))
    modules = _modules(project, list(_named(project, step, {})))
    files = {*_named(project, step, modules)} - {*modules, step.notebook}
    pins = {pin.path: pin for pin in load_pins(project.root).values()}
    inputs = {
        "code": code.fingerprints(modules, "", ""),
        "notebooks": take(project, "notebooks", filter(None, [step.notebook])),
        "files": take(project, "files", files - pins.keys()),
        "sources": {pins[file].name: pins[file].sha256 for file in files & pins.keys()},
    }
    return Record(
        {kind: names for kind, names in inputs.items() if names},
        read_values(project.root, step.values, step.defined_as),
        take(project, "files", step.outputs),
        step.definition(),
        accepted=[{"reason": reason, "changed": []}],
    )


def _is_script(project: Project, name: str) -> bool:
    return bool(_SCRIPT.fullmatch(name)) and name not in step_outputs(project).steps


def _modules(project: Project, files: list[str]) -> dict[str, code.Code]:
    """The Python among these files, and each module of the project that it may now import."""
    by_name: dict[str, list[str]] = {}
    for folder, names in project.walk():
        for path in (folder / name for name in names if name.endswith(".py")):
            name = folder.name if path.stem == "__init__" else path.stem
            by_name.setdefault(name, []).append(project.relative(path))
    modules = {}
    for file in files:
        if file.endswith(".py") and file not in modules:
            with suppress(FileNotFoundError):
                try:
                    modules[file] = found = code.read_code(project, file)
                except SyntaxError as error:
                    raise failure(file, error.lineno, f"SyntaxError: {error.msg}") from None
                imports = {name for statement in found.statements for name in statement.imports}
                files += (other for name in imports for other in by_name.get(name, ()))
    return modules


def _named(project: Project, producer: Producer, modules: dict[str, code.Code]) -> Iterator[str]:
    """The files, sources and constants that today's code names."""
    if isinstance(producer, Step):
        yield from (declared := producer.input_files())
        named = Named(project, producer.command, [project.root / n for n in (*declared, *modules)])
        words = {name for name in map(project.relative, named.files) if not name.endswith(PROSE)}
        words = {name for name in words if not producer.writes(name)}
    else:
        texts = code.texts(modules, producer.file, producer.defined_as)
        yield from texts.intersection([*load_pins(project.root), *load_constants(project.root)])
        words = {project.relative(project.root / w) for text in texts for w in paths.words(text)}
    found = (name for name in words - {SETTINGS_FILE} if not is_generated(name))
    yield from (name for name in found if os.path.isfile(project.root / name))  # noqa: PTH113
