"""The format of archive.zip: its layout, its release.json, and how it is safely opened."""

import datetime
import json
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic, failure, refuse
from factpress.base.files import digest, file_sha256, read_text
from factpress.base.migrate import RELEASE_UPGRADES, newest
from factpress.base.settings import SETTINGS_FILE
from factpress.pipeline.built import BuiltDocument
from factpress.share.packing import Files, by_name, size, sums, write_zip

FORMAT = 2
MANIFEST_FILE = "release.json"
SUMS_FILE = "SHA256SUMS"
PROJECT_FOLDER = "project"
DOCUMENTS_FOLDER = "documents"
MOST_BYTES = 20 * 10**9  # once unpacked
MOST_FILES = 200_000

_SHAPES_A_PDF = ".cls .sty .def .cfg .tex .fd .tfm .pfb .enc .otf .ttf .ttc".split()
_LEAVES_THE_FOLDER = re.compile(r"^/|^[A-Za-z]:|\\|(^|/)\.\.(/|$)|[\0-\x1f]")


class Manifest(NamedTuple):
    """What a release was made from, and with what."""

    commit: str
    date: datetime.date
    doi: str | None
    tools: dict[str, str]  # as `tools_behind` gives them
    software: dict[str, dict[str, str]]  # by step: the version of each program and package it used
    from_records: list[str]  # the tasks that the release did not run
    root: str  # the project's place in the archive: deeper than project/ if it reads files above it


def tools_behind(documents: Sequence[BuiltDocument]) -> dict[str, str]:
    """The versions that decide the bytes of a PDF, beside the project itself."""
    tools = {name: version(name) for name in ("factpress", "matplotlib")}
    if documents := [built for built in documents if built.compiled]:
        packages = {
            path.name: file_sha256(path)
            for built in documents
            for path in built.read
            if path.suffix in _SHAPES_A_PDF and built.workspace.is_installed(path)
        }
        tools["TeX"] = "; ".join(sorted({built.workspace.engine.version() for built in documents}))
        tools["TeX's packages and fonts"] = digest(packages)[:16]
    return tools


def laid_out(root: Path, files: Collection[str]) -> tuple[str, dict[str, bytes | Path]]:
    """A project's place in an archive, and these files of it by their names there."""
    depth = max(name.split("/").count("..") for name in files)
    top = root.joinpath(*[".."] * depth).resolve()

    def archived(name: str) -> str:
        return Path(PROJECT_FOLDER, (root / name).resolve().relative_to(top)).as_posix()

    return archived("."), {archived(name): root / name for name in files}


def pack(archive: Path, manifest: Manifest, files: Files) -> None:
    stored = json.dumps({"format": FORMAT, **manifest._asdict()}, indent=1, default=str)
    files = {**files, MANIFEST_FILE: f"{stored}\n".encode()}
    files[SUMS_FILE] = sums(files)
    _refuse_unsafe(archive.name, files, sum(map(size, files.values())))
    write_zip(archive, files)


def unpack(archive: Path, folder: Path) -> Manifest:
    """Unpack a stranger's archive and check its sums. A link in it becomes a plain file."""
    file, member = str(archive), ""
    try:
        with zipfile.ZipFile(archive) as zipped:
            entries = zipped.infolist()
            # zipfile never gives more bytes than an entry declares.
            _refuse_unsafe(file, zipped.namelist(), sum(entry.file_size for entry in entries))
            for entry in entries:
                member = f"{entry.filename}: "
                path = Path(zipped.extract(entry, folder))
                if entry.external_attr >> 16 & 0o100:
                    path.chmod(0o755)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise failure(file, None, f"it cannot be unpacked: {member}{reason}") from None
    files = by_name(folder)

    def required(name: str) -> Path:
        if name not in files:
            raise failure(file, None, f"it has no {name}, so no release made it")
        return files[name]

    refuse(_wrong_sums(read_text(required(SUMS_FILE)), files))
    try:
        written = json.loads(read_text(required(MANIFEST_FILE)))
        stored = newest(MANIFEST_FILE, written, RELEASE_UPGRADES)
        stored |= {"commit": str(stored["commit"]), "root": str(stored["root"])}
        stored |= {"tools": dict(stored["tools"]), "software": dict(stored["software"])}
        stored["date"] = datetime.date.fromisoformat(stored["date"])
        manifest = Manifest(*(stored[name] for name in Manifest._fields))
    except (ValueError, KeyError, TypeError):
        raise failure(MANIFEST_FILE, None, "it is not as a release writes it") from None
    required(f"{manifest.root}/{SETTINGS_FILE}")
    return manifest


def _refuse_unsafe(archive: str, names: Collection[str], size: int) -> None:
    """Fail unless files of these names and this total size may be unpacked."""
    if unsafe := next(filter(_LEAVES_THE_FOLDER.search, names), None):
        raise failure(archive, None, f"the path {unsafe!r} could lead out of the archive's folder")
    if len(names) > len(set(names)):
        raise failure(archive, None, "it holds two files of one name")
    if len(names) > MOST_FILES or size > MOST_BYTES:
        limit = f"{MOST_FILES:,} files or {MOST_BYTES:,} bytes"
        raise failure(archive, None, f"it is past the limit of {limit}, unpacked")


def _wrong_sums(text: str, files: Mapping[str, Path]) -> Iterator[Diagnostic]:
    listed = {name: checksum for checksum, name in re.findall(r"^(\w{64})  (.+)$", text, re.M)}
    for name in sorted({*listed, *files} - {SUMS_FILE}):
        if name not in files:
            yield Diagnostic(name, None, f"it is in {SUMS_FILE} and not in the archive")
        elif name not in listed:
            yield Diagnostic(name, None, f"it is in the archive and not in {SUMS_FILE}")
        elif file_sha256(files[name]) != listed[name]:
            yield Diagnostic(name, None, f"it differs from {SUMS_FILE}")
