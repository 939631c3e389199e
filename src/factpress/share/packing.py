"""Zips, tarballs and checksum lists whose bytes depend on the files' names and content alone."""

import gzip
import io
import shutil
import tarfile
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path

from factpress.base.files import file_sha256, files_under

SUMS_FILE = "SHA256SUMS"
_UNIX = 3  # as the system that made a zip, so that its permissions count


def by_name(folder: Path) -> dict[str, Path]:
    """Every file under a folder. Unlike a `Tree`, it hides no litter from a list of checksums."""
    return {path.relative_to(folder).as_posix(): path for path in files_under(folder)}


def sums(files: Mapping[str, Path]) -> str:
    """As `sha256sum --check` reads them."""
    return "".join(f"{file_sha256(path)}  {name}\n" for name, path in sorted(files.items()))


def zipped(files: Mapping[str, bytes]) -> bytes:
    write_zip(packed := io.BytesIO(), files)
    return packed.getvalue()


def write_zip(
    target: Path | io.BytesIO, files: Mapping[str, Path | bytes], executable: Collection[str] = ()
) -> None:
    if isinstance(target, Path):
        target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w") as zipped:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.compress_type = _UNIX, zipfile.ZIP_DEFLATED
            entry.external_attr = (0o100755 if name in executable else 0o100644) << 16
            if isinstance(content, bytes):
                zipped.writestr(entry, content)
                continue
            entry.file_size = content.stat().st_size
            with content.open("rb") as source, zipped.open(entry, "w") as sink:
                shutil.copyfileobj(source, sink)


def tarball(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as tar,
    ):
        for name, content in sorted(files.items()):
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()
