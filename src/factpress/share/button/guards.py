"""Checksums by which TeX alone can tell that the generated values are out of date."""

import hashlib
import os
import re
from pathlib import Path

from factpress.base.cache import Memo, signatures
from factpress.base.files import encode_text
from factpress.base.settings import SETTINGS_FILE, Project
from factpress.data.constants import CONSTANTS_FILE
from factpress.data.pins import PINS_FILE, load_pins
from factpress.results.discover import Catalogue
from factpress.results.record import load_record, record_file
from factpress.share.button import FOLDER

_LOCAL = f"{FOLDER}/local"  # it names private files, so neither git nor an export takes it

_LARGE = 20_000_000  # bytes; hashing a larger file would slow every pass of TeX
_BEYOND_TEX = re.compile(r'[\\{}"\n]')

Guard = tuple[str, str]  # a command of the package, and its arguments after the file's name
Guarded = tuple[dict[Path, Guard], dict[str, str | None]]


def of_results(project: Project, catalogue: Catalogue) -> Guarded:
    """A guard for each input of the results, and the read-set by which those stay current."""
    memo: Memo[Guarded] = Memo(project, "guards", catalogue)
    if not (found := memo.load()):
        inputs = _inputs_of(project, catalogue)
        large = [str(path) for path in inputs if _is_large(path)]  # TeX compares their times
        read = signatures(project, [*map(project.relative, inputs), *large])
        memo.save(found := ({path: guard(path) for path in inputs}, read), read)
    return found


def _inputs_of(project: Project, catalogue: Catalogue) -> set[Path]:
    """The records, and each file that one of them was made from or looked for in vain."""
    names = {CONSTANTS_FILE, SETTINGS_FILE} if project.steps else {CONSTANTS_FILE}
    pins = load_pins(project.root)
    for producer in catalogue.producers:
        names.add(record_file(producer.kind, producer.name))
        record = load_record(project.root, producer.kind, producer.name)
        for kind, inputs in record.inputs.items() if record else ():
            if kind == "sources":
                names |= {PINS_FILE, *(pins[name].path for name in inputs if name in pins)}
            elif kind in ("code", "notebooks", "files"):
                names |= inputs.keys()
            elif kind == "exists":
                names |= {name for name, found in inputs.items() if not found}
    return {path for name in names if not (path := project.path(name)).is_dir()}


def guard(path: Path) -> Guard:
    if _is_large(path):
        # The time is written so that a touched input leads to a newer file of guards.
        return "large", f"{{{path.stat().st_size}}}{{{path.stat().st_mtime_ns}}}"
    checksum = hashlib.md5(path.read_bytes()).hexdigest().upper() if path.is_file() else ""
    return "input", f"{{{checksum}}}"


def files(folder: Path, guards: dict[Path, Guard]) -> dict[str, bytes]:
    """The files that hold the guards, for the main files in `folder`."""
    lines = []
    for path, (command, arguments) in sorted(guards.items()):
        if not _BEYOND_TEX.search(name := Path(os.path.relpath(path, folder)).as_posix()):
            lines.append(f"\\factpress@{command}{{./{name}}}{arguments}\n")
    return {f"{_LOCAL}/.gitignore": b"*\n", f"{_LOCAL}/inputs.tex": encode_text("".join(lines))}


def _is_large(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > _LARGE
