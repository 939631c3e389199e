"""The pinned data of a release: what goes into the archive, what stays out, and whose it is."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from pathlib import Path

from factpress.diagnostics import Diagnostic, Failure
from factpress.files import toml_line
from factpress.results.discover import Job
from factpress.results.record import Record, parse_record, record_file
from factpress.sources.entries import text_of
from factpress.sources.fetch import MIRROR_VARIABLE, Fetcher, Unavailable
from factpress.sources.pins import PINS_FILE, RAW_FOLDER, Pin, load_pins

CREDITS_FILE = "DATA.md"


def bring_data(fetcher: Fetcher, copy: Path) -> list[Pin]:
    """Put each pinned file that can be had into a copy of the project."""
    pins, missing = list(load_pins(copy).values()), []
    for pin in pins:
        try:
            original = fetcher.fetch(pin, insist=pin.redistribute)
        except Unavailable as error:
            if pin.redistribute:
                line = toml_line(text_of(copy, PINS_FILE), pin.name)
                message = f"'{pin.name}' belongs in the archive and is not at hand ({error})"
                hint = f"go online, put the file under {RAW_FOLDER}/, or set {MIRROR_VARIABLE}"
                missing.append(Diagnostic(PINS_FILE, line, message, hint))
            continue
        (copy / pin.path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, copy / pin.path)
    if missing:
        raise Failure(*missing)
    return pins


def record_of(root: Path, job: Job) -> Record | None:
    path = root / (file := record_file(job.kind, job.name))
    return parse_record(path.read_bytes(), file) if path.is_file() else None


def unarchived_inputs(root: Path, jobs: Iterable[Job], pins: list[Pin]) -> list[Diagnostic]:
    """Files that a result stands on, and that an archive could neither hold nor do without."""
    by_path = {pin.path: pin for pin in pins}
    mistakes = []
    for job in jobs:
        record = record_of(root, job)
        for file, checksum in record.inputs.get("files", {}).items() if record else ():
            pin = by_path.get(file)
            if checksum and not pin and (file.startswith("../") or not (root / file).exists()):
                message = f"'{job.name}' reads {file}, which is neither committed nor pinned"
                hint = f"commit it, or pin it in {PINS_FILE}; `redistribute = false` keeps it out"
                mistakes.append(job.mistake(message, hint))
            elif pin and not pin.redistribute and not file.startswith(f"{RAW_FOLDER}/"):
                message = f"'{job.name}' reads {file} by its path, and the archive will not hold it"
                mistakes.append(job.mistake(message, f'read it through source("{pin.name}")'))
    return mistakes


def credits(pins: list[Pin], prefix: str) -> str:
    lines = ["# Data", "", "Each source keeps its own licence, whatever that of this archive."]
    for pin in pins:
        place = f"{prefix}/{pin.path}" if pin.redistribute else "not in this archive"
        facts = {"File": place, "Licence": pin.licence, "Credit": pin.credit, "Address": pin.url}
        lines += ["", f"## {pin.name}", ""]
        lines += [f"- {k}: {v}" for k, v in {**facts, "SHA-256": pin.sha256}.items() if v]
    return "\n".join(lines) + "\n"
