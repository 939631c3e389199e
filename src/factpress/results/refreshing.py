"""Run one producer, and store what it gives unless the old record says the same."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from factpress.base.diagnostics import Diagnostic, Failure, has_errors
from factpress.base.settings import Project
from factpress.data.fetch import MIRROR_VARIABLE, Unavailable
from factpress.data.pins import RAW_FOLDER
from factpress.results.fingerprints import PATH_KINDS, fingerprint, holds, is_personal, take
from factpress.results.freshness import Comparison, at_hand, covers, looked_for, pinned_files
from factpress.results.paths import misspelled, without_home
from factpress.results.producer import Outcome, Producer
from factpress.results.record import (
    PRIVATE_FOLDER,
    RESULTS_FOLDER,
    Inputs,
    Record,
    load_record,
    record_file,
)
from factpress.results.runs import Run, run_file

# A search from the root passes through these, which change during every build.
_BOOKKEEPING = re.compile(rf"(\.git|build/(\.state|\.manifest|jobs)|{PRIVATE_FOLDER})(/|$)")


def refresh(
    project: Project,
    producer: Producer,
    now: Comparison,
    run: Callable[[], Outcome],
    save: Callable[[Record, Mapping[str, bytes]], list[Diagnostic]],
) -> list[Diagnostic]:
    """Call `run`, which runs the producer, then `save`. Returns warnings, and raises errors."""
    old = now.record
    outcome = _succeed(project, producer, now, run)
    inputs, machine = _divide_inputs(project, outcome, now)
    _refuse_other_case(project, producer, inputs)
    is_unchanged = not (now.changed or now.absent or now.unset)
    if old and old.is_reduced and is_unchanged and producer.kind == "figure":
        outcome = _with_tracked_figures(project, outcome, old)
    record, warnings = outcome.record(inputs), list(outcome.diagnostics)
    if old and is_unchanged and old.is_reduced:
        warnings += [] if record.seal == old.seal else [_moved(producer)]
    elif old and is_unchanged:
        is_explained = now.ran_here and bool(now.run.changes(project))  # as by a new library
        if not _agrees(project, producer, old, outcome, now.ran_here and not is_explained):
            warnings += [] if is_explained else [_moved(producer)]
        elif covers(old.inputs, inputs) and not old.accepted:
            record = old
    sizes = now.run.machine.get("sizes", {}).items()  # outputs may follow an input's line ends
    if record is not old or not all(holds(project, "sizes", *size) for size in sizes):
        warnings += save(record, outcome.outputs)
    machine["sizes"] = take(
        project, "sizes", {*inputs.get("files", ()), *pinned_files(project, record)}
    )
    seconds, present = outcome.seconds, at_hand(project, record)
    Run(record.checksum, machine, outcome.versions, seconds, present).save(project, producer)
    return warnings


def _succeed(
    project: Project, producer: Producer, now: Comparison, run: Callable[[], Outcome]
) -> Outcome:
    file = record_file(producer.kind, producer.name)

    def cannot_run(lack: str, hint: str) -> Failure:
        if now.changes:
            reason = f"its recorded results no longer hold: {', '.join(now.changes)} changed"
        elif now.record:
            reason = "--recompute forbids using its recorded results"
        elif (project.root / file).exists():
            reason = f"{file} has been edited"
        else:
            reason = f"it has no recorded results in {RESULTS_FOLDER}/"
        return Failure(
            producer.mistake(f"'{producer.name}' cannot run ({lack}),\nand {reason}", hint)
        )

    if lack := producer.missing_program(project):
        raise cannot_run(lack, "install it, or have a co-author build and commit the results")
    try:
        outcome = run()
    except Unavailable as error:
        hint = f"go online, put the file under {RAW_FOLDER}/, or set {MIRROR_VARIABLE}"
        raise cannot_run(str(error), hint) from None
    if lacking := looked_for(now.absent, _divide_inputs(project, outcome, now)[0]):
        hint = f"restore it; if it is gone for good, delete {file}"
        if now.changed and set(now.changed) <= set(now.absent):
            message = f"'{producer.name}' reads {lacking}, which is missing since the last build"
            memory = project.relative(run_file(project, producer))
            raise Failure(producer.mistake(message, f"{hint}; to use that record, delete {memory}"))
        raise cannot_run(f"{lacking} is missing", hint)
    if has_errors(outcome.diagnostics):
        raise RunFailed(*outcome.diagnostics)
    return outcome


class RunFailed(Failure):
    """The author's code has failed."""


def _divide_inputs(project: Project, outcome: Outcome, now: Comparison) -> tuple[Inputs, Inputs]:
    """Those for the record, and those that are true of this machine alone."""
    inputs = {
        kind: {
            without_home(project, now.moved.get(name, name)): found for name, found in names.items()
        }
        for kind, names in outcome.inputs.items()
    }
    for kind in inputs.keys() & {"folders", "exists"}:
        inputs[kind] = {n: found for n, found in inputs[kind].items() if not _BOOKKEEPING.match(n)}
    for name, found in inputs.get("results", {}).items():
        # A private result goes by its tracked checksum, which may have other last digits.
        if (
            whole := load_record(project.root, "analysis", name)
        ) and whole.values_checksum == found:
            inputs["results"][name] = fingerprint(project, "results", name)
    machine = {**outcome.machine, "engine": take(project, "engine", [""])}
    variables = inputs.get("variables", {})
    personal = {name: variables.pop(name) for name in list(filter(is_personal, variables))}
    machine["variables"] = machine.get("variables", {}) | personal
    if Path(RAW_FOLDER).parent.name in inputs.get("folders", {}):
        # That listing holds with or without the raw folder, but a recursive search would enter it.
        machine["exists"] = take(project, "exists", [RAW_FOLDER])
    return {kind: names for kind, names in inputs.items() if names}, machine


def _refuse_other_case(project: Project, producer: Producer, inputs: Inputs) -> None:
    """Windows and macOS find a file under a name in another letter case, and Linux does not."""
    for found in (inputs.get(kind, {}) for kind in PATH_KINDS):
        for name, own in misspelled(project.root, filter(found.get, found)).items():
            if Path(name).suffix:
                message = f"'{producer.name}' reads {name}, which Linux would not find"
                raise Failure(producer.mistake(message, f"write {own}"))
            found[own] = found.pop(name)  # it may be a mere word in the code, such as "Data"


def _agrees(project: Project, producer: Producer, old: Record, new: Outcome, exactly: bool) -> bool:
    """With `exactly`, the same libraries drew both figures, so no ink may have moved."""
    labels = [set(one.inputs.get("labels", ())) for one in (old, new)]
    if labels[0] != labels[1] or not producer.agrees(old, new):
        return False
    if producer.kind != "figure":
        return True
    from factpress.pdf.comparing import looks_same

    drawn = {file: (project.root / file).read_bytes() for file in new.outputs}
    return all(looks_same(drawn[file], pdf, exactly=exactly) for file, pdf in new.outputs.items())


def _with_tracked_figures(project: Project, outcome: Outcome, old: Record) -> Outcome:
    """The outcome, with the tracked file in place of each new one that looks the same."""
    from factpress.pdf.comparing import looks_same

    drawn = {f: (project.root / f).read_bytes() for f in old.files_read & outcome.outputs.keys()}
    same = {file: pdf for file, pdf in drawn.items() if looks_same(pdf, outcome.outputs[file])}
    values = outcome.values | {file: old.values[file] for file in same}
    return replace(outcome, values=values, outputs={**outcome.outputs, **same})


def _moved(producer: Producer) -> Diagnostic:
    outcome = "draws another figure" if producer.kind == "figure" else "gives other results"
    message = f"'{producer.name}' {outcome} although no known input changed; the record is updated"
    hint = "look for a file to name in its inputs, an unseeded random number, or a new library"
    return replace(producer.mistake(message, hint), warning=True)
