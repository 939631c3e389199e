"""Store collected files and pin them, and put back what was before. Neither needs git."""

import datetime
import itertools
import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
import tomlkit.items

from factpress.base.cache import has_checksum
from factpress.base.diagnostics import failure
from factpress.base.files import file_sha256, read_state, sha256, write_atomically
from factpress.base.ignoring import IGNORE_FILE, add_usual_rules, take_back_rule
from factpress.base.lock import build_lock
from factpress.base.migrate import move_old_undo
from factpress.base.settings import Project
from factpress.base.toml import SECTIONS_FORMAT
from factpress.base.tree import Disk
from factpress.data.pins import PINS_FILE, RAW_FOLDER, load_pins, parse_pins
from factpress.data.service import Snapshot
from factpress.results.discover import discover
from factpress.results.record import RESULTS_FOLDER, load_record, output_checksums
from factpress.results.saving import hide_outputs

SNAPSHOTS = "data/snapshots"
PRIVATE_SNAPSHOTS = f"{RAW_FOLDER}/snapshots"  # of sources that may not be redistributed
FORMAT = 1
# In build/. No document can have this name, and it is not among the disposable state.
UNDO_FOLDER = ".undo"


def source_name(file: str) -> str:
    return file.partition(".")[0]


def pin(project: Project, collected: Mapping[str, Snapshot]) -> list[str]:
    """Store and pin each collector's new bytes, or nothing at all. Returns the new files."""
    root, today, files = project.root, datetime.date.today(), dict[str, bytes]()
    before = (Disk(root).read(PINS_FILE) or b"").decode("utf-8-sig")
    document = tomlkit.parse(before or f"format = {SECTIONS_FORMAT}\n")
    private = {name for name, old in load_pins(root).items() if not old.redistribute}
    for collector, snapshot in collected.items():
        if _is_pinned(project, snapshot):
            continue
        terms = {"query": snapshot.query, "licence": snapshot.licence, "credit": snapshot.credit}
        for file, data in snapshot.files.items():
            top = PRIVATE_SNAPSHOTS if source_name(file) in private else SNAPSHOTS
            path = f"{_free_folder(root, f'{top}/{collector}/{today}', snapshot)}/{file}"
            files[path] = data
            fields = {"path": path, "sha256": sha256(data), "date": today}
            _repoint(document, source_name(file), fields | terms)
    if not files:
        return []
    parse_pins(text := tomlkit.dumps(document))
    folders = {file.rpartition("/")[0] for file in files}
    added = sorted(folder for folder in folders if not (root / folder).exists())
    _remember(project, checksum := sha256(text.encode()), added)
    if any(file.startswith(PRIVATE_SNAPSHOTS) for file in files):
        add_usual_rules(root, [RAW_FOLDER])
    try:
        for file, content in (*files.items(), (PINS_FILE, text.encode())):
            write_atomically(root / file, content)
    finally:
        if file_sha256(root / PINS_FILE) != checksum:
            for folder in added:
                shutil.rmtree(root / folder, ignore_errors=True)
    return list(files)


def _is_pinned(project: Project, snapshot: Snapshot) -> bool:
    pins = load_pins(project.root)
    for file, data in snapshot.files.items():
        old = pins.get(source_name(file))
        if not old or old.sha256 != sha256(data):
            return False
        if not has_checksum(project, project.root / old.path, old.sha256):
            return False
    return True


def _free_folder(root: Path, first: str, snapshot: Snapshot) -> str:
    """A day's second snapshot gets a number. What a killed update left behind is completed."""
    folders = itertools.chain([first], (f"{first}-{n}" for n in itertools.count(2)))
    return next(
        folder
        for folder in folders
        if all(
            Disk(root / folder).read(file) in (None, data) for file, data in snapshot.files.items()
        )
    )


def _repoint(document: tomlkit.TOMLDocument, name: str, fields: dict[str, object]) -> None:
    if name not in document:
        document[name] = fields
        return
    section: Any = document[name]
    # tomlkit files the comment above the next table under this one. New fields go before it.
    trailing: list[Any] = []
    while isinstance(section, tomlkit.items.Table) and section.value.body[-1][0] is None:
        trailing.insert(0, section.value.body.pop())
    for field, value in fields.items():
        section[field] = value
    for field in ("url", "file"):
        section.pop(field, None)
    if trailing:
        section.value.body.extend(trailing)


def _remember(project: Project, checksum: str, added: list[str]) -> None:
    """Keep a copy, named by the new pins' checksum so that a killed update spoils no other."""
    saved, disk = project.build / UNDO_FOLDER / checksum, Disk(project.root)
    shutil.rmtree(saved, ignore_errors=True)
    # Records and their files are kept too, because the old sources may no longer be at hand.
    made = [
        file
        for one in discover(project).producers
        for file in output_checksums(one.kind, load_record(project.root, one.kind, one.name))
    ]
    records = [file for file in disk.files(RESULTS_FOLDER) if file.endswith(".json")]
    disk.copy([*records, *made], saved / "made")
    for file in (PINS_FILE, IGNORE_FILE):
        write_atomically(saved / file, disk.read(file) or b"")
    write_atomically(saved / "added.json", json.dumps({"format": FORMAT, "folders": added}))


def undo(project: Project) -> None:
    """Put back the pins, results and figures from before the last update."""
    with build_lock(project):
        move_old_undo(project.build, UNDO_FOLDER)
        saved = project.build / UNDO_FOLDER / str(file_sha256(project.root / PINS_FILE))
        added = read_state(saved / "added.json")
        if added.get("format") != FORMAT:
            message = "no update is remembered that left this file as it is now"
            hint = f"go back with git: git restore {PINS_FILE} {RESULTS_FOLDER} figures"
            raise failure(PINS_FILE, None, message, hint)
        made = Disk(saved / "made")
        made.copy(made.files(), project.root)
        hide_outputs(project)
        snapshots = [project.root / one.path for one in load_pins(project.root).values()]
        if pins := (saved / PINS_FILE).read_bytes():
            write_atomically(project.root / PINS_FILE, pins)
        else:  # the update made the first pins, for which a build has git ignore the raw folder
            (project.root / PINS_FILE).unlink()
            take_back_rule(project.root, RAW_FOLDER, Disk(saved).read(IGNORE_FILE))
        for folder in map(project.root.joinpath, added["folders"]):
            for path in snapshots:
                if path.parent == folder:
                    path.unlink(missing_ok=True)
            with suppress(OSError):  # the author has put files of their own in it
                folder.rmdir()
        shutil.rmtree(saved)
