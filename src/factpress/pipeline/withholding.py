"""Keep the tracked records of private results in step with what the documents read."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from factpress.base.diagnostics import Diagnostic
from factpress.base.files import write_atomically
from factpress.base.git import Repository
from factpress.base.settings import Document, Project
from factpress.pipeline.documents import default_documents
from factpress.pipeline.door import Door
from factpress.pipeline.reading import current_reading, reading_of
from factpress.results import saving
from factpress.results.discover import Catalogue
from factpress.results.facts import load_facts
from factpress.results.partial import is_blank, opened
from factpress.results.record import Record, load_record, load_tracked, private_file, record_file
from factpress.results.reducing import has_results, p_values, readers_of, reduced
from factpress.results.store import Store
from factpress.values.keys import leaves, lineage


def settle(store: Store, unsettled: Collection[str]) -> list[Diagnostic]:
    """Rewrite each current record whose readers or whose privacy have changed.

    A clone that lacks the data or the whole record changes nothing.
    """
    project, catalogue, private = store.project, store.catalogue, store.privacy.reasons()
    root, due, has_opened = project.root, [], False
    for producer in (one for one in catalogue.producers if one.task not in unsettled):
        tracked = load_tracked(root, producer.kind, producer.name)
        if not tracked or not (tracked.is_reduced or producer.task in private):
            continue
        if not (record := store.load(producer)) or record.is_reduced:
            continue
        if producer.task not in private:
            (root / private_file(producer.kind, producer.name)).replace(root / producer.record_file)
            has_opened = True
        elif tracked.is_reduced or store.has_data(producer):
            due.append((producer, record, tracked))
    if not due:
        return saving.hide_outputs(project) if has_opened else []
    names = {name for name, producer in catalogue.analyses.items() if producer.task in private}
    readings = {
        n: current_reading(project, catalogue, d, names) for n, d in project.documents.items()
    }
    are_known = all(readings[one.name].files is not None for one in default_documents(project))
    for producer, record, tracked in due:
        # Reducing a committed record untracks its figures, so wait to learn which are printed.
        if are_known or tracked.is_reduced or not Repository(root).held([producer.record_file]):
            saving.track(project, producer, record, readings)
    return saving.hide_outputs(project)


def read_ahead(project: Project, catalogue: Catalogue, documents: Iterable[Document]) -> None:
    """Have the readings at hand that `settle` will want of documents that are not being built."""
    tracked = {name: load_tracked(project.root, "analysis", name) for name in catalogue.analyses}
    private = {name for name, record in tracked.items() if record and record.is_reduced}
    for document in documents if private else ():
        current_reading(project, catalogue, document, private)


def reduce_records(door: Door) -> list[Diagnostic]:
    """In a copy of a project, cut each private record to what the door's documents read.

    Returns an error for each value that they need and that may not go into an archive.
    """
    project, facts = door.project, load_facts(door.project, door.catalogue)
    private = [one for one in door.catalogue.producers if one.task in door.private]
    names = {producer.name for producer in private if producer.kind != "figure"}
    files = {file for built in door.built for file in built.loaded_files}
    readings = {
        rendering.document.name: replace(reading_of(rendering, facts, names), files=files)
        for rendering in door.renderings
    }
    earlier = {key: door.key(key, "archive") for key in door.earlier}
    rewritten, refused = {}, {key: verdict.why for key, verdict in earlier.items() if not verdict}
    for kind, name in ((producer.kind, producer.name) for producer in private):
        record, old = load_record(project.root, kind, name), load_tracked(project.root, kind, name)
        assert record
        readers = readers_of(kind, name, record, readings, {})
        new = reduced(project, kind, name, record, readers, old, readings.values())
        rewritten[kind, name] = new
        keys = _keys_held(name, record, new) if has_results(kind, new) else ()
        refused |= {key: verdict.why for key in keys if not (verdict := door.key(key, "archive"))}
    for (kind, name), record in rewritten.items():  # last, since the door reads the old ones
        write_atomically(project.root / record_file(kind, name), record.dumps())
        (project.root / private_file(kind, name)).unlink(missing_ok=True)
    return list(_refusals(door, refused))


def _keys_held(name: str, before: Record, after: Record) -> Iterator[str]:
    """The keys of the values that a record has kept, p-values for `tests` among them."""
    found = leaves(opened(after.values), name)
    yield from (key for key, value in found if not is_blank(value.value))
    if after.withheld.get("tests"):
        are_named = not before.withheld.get("tests")
        yield from p_values(opened(before.outline), name) if are_named else [name]


def _refusals(door: Door, refused: Mapping[str, str]) -> Iterator[Diagnostic]:
    """One for each key that a document asks for, however many values lie inside it."""
    uses = [use for rendering in door.renderings for use in rendering.uses]
    outermost = {
        next((outer for outer in lineage(key) if outer in door.keys_read), key): why
        for key, why in refused.items()
    }
    for key, why in outermost.items():
        use = next((u for u in uses if any(key in lineage(read) for read in u.reads)), None)
        hint = f"print it, or let it leave with share = {{ keys = [{json.dumps(key)}] }}"
        file, line = (use.file, use.line) if use else (None, None)
        yield Diagnostic(file, line, f"the archive would need {key}, but {why}", hint, subject=key)
