"""Keep records current in a copy that lacks files which their runs listed and never read.

A record that is changed here has not been run here, so a build checks it unless it is slow.
"""

from collections.abc import Iterator
from dataclasses import replace
from posixpath import dirname

from factpress.base.files import write_atomically
from factpress.base.settings import Project
from factpress.results.fingerprints import fingerprint, holds
from factpress.results.privacy import private_paths
from factpress.results.record import Record, load_tracked, on_disk, record_file

Sight = tuple[str, str]  # a kind of input, and a path


def records_in(project: Project) -> dict[str, Record]:
    """Each intact record, by its file."""
    found = {record_file(*one): load_tracked(project.root, *one) for one in on_disk(project.root)}
    return {file: record for file, record in found.items() if record}


def current_sights(project: Project) -> set[Sight]:
    """What the records say of public folders, where that is true of this project."""
    seen = [one for record in records_in(project).values() for one in _sights(record)]
    private = private_paths(project, {name for (kind, name), _ in seen if kind == "folders"})
    return {
        (kind, name)
        for (kind, name), recorded in seen
        if (name if kind == "folders" else dirname(name)) not in private
        and holds(project, kind, name, recorded)
    }


def list_again(project: Project, sights: set[Sight]) -> None:
    """Make the records say of these what is now true of this project."""
    for file, record in records_in(project).items():
        inputs = {kind: dict(names) for kind, names in record.inputs.items()}
        for (kind, name), recorded in _sights(record):
            if (kind, name) in sights and not holds(project, kind, name, recorded):
                inputs[kind][name] = fingerprint(project, kind, name)
        if inputs != record.inputs:
            write_atomically(project.root / file, replace(record, inputs=inputs).dumps())


def _sights(record: Record) -> Iterator[tuple[Sight, object]]:
    folders = record.inputs.get("folders", {})
    yield from ((("folders", name), recorded) for name, recorded in folders.items())
    for name, recorded in record.inputs.get("exists", {}).items():
        if recorded == "folder" or (dirname(name) or ".") in folders:
            yield ("exists", name), recorded
