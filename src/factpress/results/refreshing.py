"""Run one producer, and store what it gives unless the old record says the same."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from factpress.base.diagnostics import Diagnostic, Failure, has_errors
from factpress.base.migrate import with_implied_layouts
from factpress.base.settings import Project
from factpress.data.fetch import MIRROR_VARIABLE, Unavailable
from factpress.data.pins import RAW_FOLDER
from factpress.results.agreement import values_agree
from factpress.results.fingerprints import PATH_KINDS, fingerprint, holds, is_personal, take
from factpress.results.freshness import Comparison, Run, at_hand, pinned_files, run_file
from factpress.results.paths import misspelled, without_home
from factpress.results.producer import Outcome, Producer
from factpress.results.record import (
    CHANGED_WHILE_RUNNING,
    PRIVATE_FOLDER,
    RESULTS_FOLDER,
    Inputs,
    Record,
    load_record,
)

# A search from the root passes through these, which change during every build.
_BOOKKEEPING = re.compile(rf"(\.git|build/(\.state|\.manifest|jobs)|{PRIVATE_FOLDER})(/|$)")


class RunFailed(Failure):
    """The author's code has failed."""


def refresh(
    now: Comparison,
    run: Callable[[], Outcome],
    save: Callable[[Record, Mapping[str, bytes]], list[Diagnostic]],
) -> list[Diagnostic]:
    """Call `run`, which runs the producer, then `save`. Returns warnings, and raises errors."""
    project, producer, old = now.project, now.producer, now.record
    outcome = _succeed(now, run)
    is_repeat = not (now.changed or now.absent or now.unset)  # so its results should be the same
    is_explained = bool(now.machine_changes())  # a new library may well give other results
    if old and is_repeat and producer.kind == "figure":
        exactly = old.is_reduced or (now.ran_here and not is_explained)
        outcome = _with_tracked_figures(project.root, outcome, old, exactly)
    record, warnings = outcome.record(), list(outcome.diagnostics)
    if old and is_repeat:
        if not _agrees(project, old, record):
            warnings += [] if is_explained and not old.is_reduced else [_unexplained(producer)]
        elif _covers(old.inputs, record.inputs) and not (old.accepted or old.is_reduced):
            record = old
    sizes = now.run.machine.get("sizes", {}).items()  # outputs may follow an input's line ends
    if record is not old or not all(holds(project, "sizes", *size) for size in sizes):
        warnings += save(record, outcome.outputs)
    files = {*outcome.inputs.get("files", ()), *pinned_files(project, record)}
    machine = outcome.machine | {"sizes": take(project, "sizes", files)}
    seconds, present = outcome.seconds, at_hand(project, record)
    Run(record.checksum, machine, outcome.versions, seconds, present).save(project, producer)
    return warnings


def _succeed(now: Comparison, run: Callable[[], Outcome]) -> Outcome:
    """The outcome of a run that passed, and lacked none of the data that the record names."""
    project, producer = now.project, now.producer
    if lack := producer.missing_program(project):
        raise _cannot_run(now, lack, "install it, or have a co-author build and commit the results")
    try:
        outcome = _portable(now, run())
    except Unavailable as error:
        hint = f"go online, put the file under {RAW_FOLDER}/, or set {MIRROR_VARIABLE}"
        raise _cannot_run(now, str(error), hint) from None
    if lacking := _looked_for(now.absent, outcome.inputs):
        hint = f"restore it; if it is gone for good, delete {producer.record_file}"
        if now.changed and set(now.changed) <= set(now.absent):
            message = f"'{producer.name}' reads {lacking}, which is missing since the last build"
            memory = project.relative(run_file(project, producer))
            raise Failure(producer.mistake(message, f"{hint}; to use that record, delete {memory}"))
        raise _cannot_run(now, f"{lacking} is missing", hint)
    if has_errors(outcome.diagnostics):
        raise RunFailed(*outcome.diagnostics)
    _refuse_other_case(now, outcome.inputs)
    return outcome


def _cannot_run(now: Comparison, lack: str, hint: str) -> Failure:
    if now.changes:
        reason = f"its recorded results no longer hold: {', '.join(now.changes)} changed"
    elif now.record:
        reason = "--recompute forbids using its recorded results"
    elif now.is_edited:
        reason = f"{now.producer.record_file} has been edited"
    else:
        reason = f"it has no recorded results in {RESULTS_FOLDER}/"
    message = f"'{now.producer.name}' cannot run ({lack}),\nand {reason}"
    return Failure(now.producer.mistake(message, hint))


def _portable(now: Comparison, outcome: Outcome) -> Outcome:
    """The outcome, with inputs that hold in any clone. The rest are moved to its `machine`."""
    project, inputs = now.project, Inputs()
    machine = {"variables": {}, **outcome.machine, "engine": take(project, "engine", [""])}
    for kind, names in outcome.inputs.items():
        for given, found in names.items():
            name = without_home(project, now.moved.get(given, given))
            if kind == "variables" and is_personal(name):
                machine[kind] = machine[kind] | {name: found}
            elif not (kind in ("folders", "exists") and _BOOKKEEPING.match(name)):
                inputs.setdefault(kind, {})[name] = found
    for name, found in inputs.get("results", {}).items():
        # A private result goes by its tracked checksum, which may have other last digits.
        whole = load_record(project.root, "analysis", name)
        if whole and whole.values_checksum == found:
            inputs["results"][name] = fingerprint(project, "results", name)
    if Path(RAW_FOLDER).parent.name in inputs.get("folders", {}):
        # That listing holds with or without the raw folder, but a recursive search would enter it.
        machine["exists"] = take(project, "exists", [RAW_FOLDER])
    return replace(outcome, inputs=inputs, machine=machine)


def _looked_for(absent: list[str], inputs: Inputs) -> str | None:
    """An absent file that a run asked for, by name or by looking at a folder above it."""
    sought = tuple(
        f"{name}/"
        for kind in PATH_KINDS
        for name, found in inputs.get(kind, {}).items()
        if kind == "folders" or found is None
    )
    return next((name for name in absent if f"{name}/".startswith(sought)), None)


def _refuse_other_case(now: Comparison, inputs: Inputs) -> None:
    """Windows and macOS find a file under a name in another letter case, and Linux does not."""
    for found in (inputs.get(kind, {}) for kind in PATH_KINDS):
        for name, own in misspelled(now.project.root, filter(found.get, found)).items():
            if Path(name).suffix:
                message = f"'{now.producer.name}' reads {name}, which Linux would not find"
                raise Failure(now.producer.mistake(message, f"write {own}"))
            found[own] = found.pop(name)  # it may be a mere word in the code, such as "Data"


def _covers(old: Inputs, new: Inputs) -> bool:
    """Whether a rerun on unchanged inputs read nothing that the record lacks."""
    return all(
        name in old.get(kind, {}) and (kind not in ("caches", "labels") or old[kind][name] == found)
        for kind, names in new.items()
        for name, found in names.items()
        if kind != "written"
    ) and not any(CHANGED_WHILE_RUNNING in names.values() for names in new.values())


def _agrees(project: Project, old: Record, new: Record) -> bool:
    """Whether a rerun on the same inputs is close enough to leave the tracked files alone."""
    if old.is_reduced:
        return new.seal == old.seal
    return (
        new.outputs == take(project, "files", old.outputs)
        and (new.step, new.names("labels")) == (old.step, old.names("labels"))
        and values_agree(with_implied_layouts(old.values, new.values), new.values)
    )


def _with_tracked_figures(root: Path, new: Outcome, old: Record, exactly: bool) -> Outcome:
    """The outcome with the tracked files in place of its own, if they all look the same.

    Their labels must be the same too, since ink that may move could hide another digit.
    """
    from factpress.pdf.comparing import looks_same

    files = new.outputs.keys() & (old.files_read if old.is_reduced else old.values)
    tracked = {file: (root / file).read_bytes() for file in files}
    are_alike = (looks_same(tracked[file], new.outputs[file], exactly=exactly) for file in files)
    has_same_labels = old.names("labels") == set(new.inputs.get("labels", ()))
    if not ((old.is_reduced or has_same_labels) and all(are_alike)):
        return new
    values = new.values | {file: old.values[file] for file in files}
    return replace(new, values=values, outputs={**new.outputs, **tracked})


def _unexplained(producer: Producer) -> Diagnostic:
    outcome = "draws another figure" if producer.kind == "figure" else "gives other results"
    message = f"'{producer.name}' {outcome} although no known input changed; the record is updated"
    hint = "look for a file to name in its inputs, an unseeded random number, or a new library"
    return replace(producer.mistake(message, hint), warning=True)
