"""Write and remove records and their output files, and lose no work in doing so.

What was slow to make, or is not as a build wrote it, moves to build/kept/.
"""

import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from factpress.base import system
from factpress.base.cache import has_checksum
from factpress.base.diagnostics import Diagnostic, failure
from factpress.base.files import file_sha256, partial_path, sha256, write_atomically
from factpress.base.ignoring import IGNORE_FILE, hide
from factpress.base.owned import keep_aside, kept_path
from factpress.base.settings import Project
from factpress.results.freshness import Comparison, Run
from factpress.results.privacy import files_made, is_outside, is_shared_file
from factpress.results.producer import Producer
from factpress.results.record import (
    PRIVATE_FOLDER,
    Record,
    load_file,
    load_record,
    load_tracked,
    on_disk,
    output_checksums,
    private_file,
    record_file,
    stands_for,
)
from factpress.results.reducing import Reading, readers_of, reduced

_LONG = 60  # seconds; a run that takes longer is worth keeping, as a slow one is
_hiding = threading.Lock()


def refuse_foreign_record(root: Path, producer: Producer) -> None:
    """A file with no trace of a record may be the author's data, and must stay where it is."""
    path = root / producer.record_file
    content = path.read_bytes().strip() if path.is_file() else b""
    if b'"checksum"' not in content and not b'{\n "checksum"'.startswith(content):
        name = producer.name
        message = f"factpress did not write this file, and the record of '{name}' belongs here"
        hint = f"move the file, or rename '{name}' at {producer.file}:{producer.line}"
        raise failure(producer.record_file, None, message, hint)


def save(
    project: Project,
    producer: Producer,
    record: Record,
    outputs: Mapping[str, bytes],
    is_private: bool,
) -> list[Diagnostic]:
    """Put these outputs, and last the record, in place. Returns what had to move aside."""
    kind, name = producer.kind, producer.name
    is_slow = producer.slow or Run.load(project, producer).seconds > _LONG
    why_kept = "it was slow to make" if is_slow else ""
    old, tracked, files = load_tracked(project.root, kind, name), record, dict(outputs)
    if is_private and not record.is_reduced:
        files[_ignored_file(project, kind, name)] = record.dumps().encode()
        if old and stands_for(kind, old, record) and old.accepted == record.accepted:
            tracked = old
        else:
            readers = old.withheld.get("read by", {}) if old else {}
            tracked = reduced(project, kind, name, record, readers, old)
    file = record_file(kind, name)  # one that still stands keeps its bytes, even in an older format
    files[file] = (project.root / file).read_bytes() if tracked is old else tracked.dumps().encode()
    with _hiding:  # git must ignore the outputs before they exist
        notes = hide_outputs(project, (kind, tracked)) if is_private else []
        return notes + _replace(project, kind, name, files, why_kept)


def track(
    project: Project, producer: Producer, record: Record, readings: Mapping[str, Reading]
) -> None:
    """Reduce a private record's tracked form to what these documents read."""
    root, kind, name = project.root, producer.kind, producer.name
    old = load_tracked(root, kind, name)
    withheld = old.withheld if old else {}
    if not withheld:
        write_atomically(root / _ignored_file(project, kind, name), record.dumps())
    readers = readers_of(kind, name, record, readings, withheld.get("read by", {}))
    if readers != withheld.get("read by") or [*project.shared_keys] != withheld.get("share", []):
        new = reduced(project, kind, name, record, readers, old, readings.values())
        write_atomically(root / producer.record_file, new.dumps())


def _ignored_file(project: Project, kind: str, name: str) -> str:
    write_atomically(project.root / PRIVATE_FOLDER / IGNORE_FILE, "*\n")
    return private_file(kind, name)


def hide_outputs(project: Project, coming: tuple[str, Record] | None = None) -> list[Diagnostic]:
    """Have git ignore the private outputs that no document reads.

    Given the kind and tracked form of a record that is about to be saved, it only adds that one's.
    """
    root = project.root
    stored = [coming] if coming else ((k, load_tracked(root, k, name)) for k, name in on_disk(root))
    made, read = set[str](), set[str]()
    for kind, record in stored:
        if record and record.is_reduced:
            made |= files_made(kind, record)
            read |= record.files_read
    # A pattern in the root would hide the author's own files too.
    made = {f for f in made if not (is_outside(f) or f.startswith(("build/", "*")))}
    read |= {file for file in made if is_shared_file(project, file)}
    message = "it is made from private data and no document reads it, so git no longer tracks it"
    untracked = hide(root, made, read, adding=bool(coming))
    return [Diagnostic(file, None, message, warning=True, note=True) for file in untracked]


def remove_undefined(project: Project, defined: Iterable[Producer]) -> list[Diagnostic]:
    """Move aside what removed producers left, so that no document can go on showing it."""
    files, moved = {producer.record_file for producer in defined}, []
    for kind, name in sorted(set(on_disk(project.root))):
        if record_file(kind, name) not in files:
            moved += _replace(project, kind, name, {}, f"'{name}' is not defined")
    return moved


def _replace(
    project: Project, kind: str, name: str, files: Mapping[str, bytes], why_kept: str
) -> list[Diagnostic]:
    """With `why_kept`, the old record and outputs move aside even if they are as we wrote them."""
    root, moved = project.root, []
    new = {f: content for f, content in files.items() if file_sha256(root / f) != sha256(content)}
    partials = {file: partial_path(root / file) for file in new}
    try:  # all are written before any is renamed, so a full disk leaves the old ones together
        for file, partial in partials.items():
            partial.write_bytes(new[file])
        ours = _as_written(project, kind, name)
        # A reduced record is not worth keeping beside the whole one.
        derived = record_file(kind, name) if private_file(kind, name) in ours else None
        for file in [*sorted(ours - files.keys()), *new]:
            path = root / file
            is_ours = file in ours and path.resolve().is_relative_to(root)
            if is_ours and why_kept and file != derived:
                moved.append(replace(keep_aside(project, path, why_kept), note=True))
            elif is_ours and file not in new:
                path.unlink()
            elif file not in ours and path.is_file():
                moved.append(keep_aside(project, path, f"it is not as '{name}' wrote it"))
            if file in new:
                system.replace(partials[file], path)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)
    return moved


def _as_written(project: Project, kind: str, name: str) -> set[str]:
    """A producer's intact records, and those of their outputs that are as they say."""
    root, private, intact = project.root, private_file(kind, name), set()
    records = {record_file(kind, name): load_record(root, kind, name)}
    for file, record in (records | {private: load_file(root, private)}).items():
        if record:
            outputs = output_checksums(kind, record)
            intact |= {file, *(f for f in outputs if has_checksum(project, root / f, outputs[f]))}
    return {file for file in intact if (root / file).is_file()}


def kept_run(present: Comparison) -> tuple[Record, dict[str, bytes]] | None:
    """The record and the outputs of the latest kept run that matches the producer as it is now."""
    project, producer = present.project, present.producer
    private, tracked = private_file(producer.kind, producer.name), producer.record_file
    beside = [project.root / private] if producer.slow else []  # as after a change of branch
    for path in [*beside, *_kept_copies(project, private), *_kept_copies(project, tracked)]:
        if not (record := load_file(project.root, project.relative(path))):
            continue
        now, wanted = Comparison(project, producer, record), output_checksums(producer.kind, record)
        if record.is_reduced:
            wanted = {file: wanted[file] for file in wanted.keys() & record.files_read}
        is_in_doubt = present.record and (now.absent or now.unset)  # it would displace another
        if not is_in_doubt and set(now.changed) <= wanted.keys():
            outputs = {
                output: copy.read_bytes()
                for output, checksum in wanted.items()
                for copy in (project.root / output, *_kept_copies(project, output))
                if has_checksum(project, copy, checksum)
            }
            if outputs.keys() == wanted.keys():
                return record, outputs
    return None


def _kept_copies(project: Project, file: str) -> Iterator[Path]:
    first = kept_path(project, project.root / file)
    numbered = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
    copies = filter(Path.is_file, [first, *itertools.takewhile(Path.exists, numbered)])
    yield from sorted(copies, key=lambda copy: copy.stat().st_mtime_ns, reverse=True)
