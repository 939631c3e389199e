"""Checksums, writes that are never seen half done, and the small formats read everywhere."""

import hashlib
import json
import os
import threading
from pathlib import Path
from typing import Any

from factpress.base import system


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_sha256(path: Path) -> str | None:
    """The checksum of a file's content, or None where there is no such file."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def digest(data: object) -> str:
    """The checksum of JSON-like data, whatever the order of its keys."""
    return sha256(json.dumps(data, sort_keys=True, default=str).encode())


def partial_path(path: Path) -> Path:
    """A private name beside `path`, from which a finished file can be renamed into place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.partial")


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace a file by rename. A file that already has this content is not touched."""
    data = encode_text(content) if isinstance(content, str) else content
    if path.is_file() and path.read_bytes() == data:
        return
    partial = partial_path(path)
    try:
        partial.write_bytes(data)
        system.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def read_state(path: Path) -> Any:
    """Disposable JSON state: a missing or damaged file reads as an empty mapping."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}


def read_text(path: Path) -> str:
    """An author's file, with `\\n` line ends. Bytes that are not UTF-8 survive a round trip."""
    return decode_text(path.read_bytes())


def text_or_empty(path: Path) -> str:
    """`read_text`, for a file that need not exist."""
    return read_text(path) if path.is_file() else ""


def decode_text(data: bytes) -> str:
    return data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").replace("\r", "\n")


def encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode_output(data: bytes) -> str:
    """What a program printed or logged, fit to be shown in a message."""
    return data.decode("utf-8", "backslashreplace")


def files_under(place: Path) -> list[Path]:
    """The files in a folder at any depth, or the file itself."""
    return [path for path in (place, *sorted(place.rglob("*"))) if path.is_file()]
