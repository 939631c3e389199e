"""Remember the project as it was before an update, and put it back. This needs no git."""

import json
import shutil
from contextlib import suppress

from factpress.base.diagnostics import failure
from factpress.base.files import file_sha256, read_state, sha256, write_atomically
from factpress.base.lock import build_lock
from factpress.base.migrate.records import move_old_undo
from factpress.base.settings import Project
from factpress.base.tree import Disk
from factpress.data.pins import PINS_FILE, load_pins
from factpress.pipeline.update.snapshots import Plan
from factpress.results.discover import discover
from factpress.results.record import RESULTS_FOLDER, load_record, output_checksums

FORMAT = 1
# In build/. No document can have this name, and it is not among the disposable state.
UNDO_FOLDER = ".undo"


def remember(project: Project, planned: Plan) -> None:
    """Keep a copy, named by the new pins' checksum so that a killed update spoils no other."""
    saved = project.build / UNDO_FOLDER / sha256(planned.pins)
    shutil.rmtree(saved, ignore_errors=True)
    # Records and their files are kept too, because the old sources may no longer be at hand.
    disk = Disk(project.root)
    made = [
        file
        for one in discover(project).producers
        for file in output_checksums(one.kind, load_record(project.root, one.kind, one.name))
    ]
    records = [file for file in disk.files(RESULTS_FOLDER) if file.endswith(".json")]
    disk.copy([*records, *made], saved / "made")
    write_atomically(saved / PINS_FILE, disk.read(PINS_FILE) or b"")
    write_atomically(
        saved / "added.json", json.dumps({"format": FORMAT, "folders": planned.folders})
    )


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
        snapshots = [pin.path for pin in load_pins(project.root).values()]
        write_atomically(project.root / PINS_FILE, (saved / PINS_FILE).read_bytes())
        for folder in added["folders"]:
            for file in snapshots:
                if file.startswith(f"{folder}/"):
                    (project.root / file).unlink(missing_ok=True)
            with suppress(OSError):  # the author has put files of their own in it
                (project.root / folder).rmdir()
        shutil.rmtree(saved)
