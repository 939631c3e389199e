"""Put files in a folder, a zip or a tarball. The bytes depend on their names and content alone."""

import gzip
import io
import shutil
import tarfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from factpress.base import owned
from factpress.base.files import encode_text, file_sha256, files_under, sha256, write_atomically
from factpress.base.lock import build_lock
from factpress.base.settings import Project
from factpress.base.system import temporary_folder
from factpress.pipeline.listener import Listener

Files = Mapping[str, bytes | Path]  # by name; one that may be too large for memory is a path

_UNIX = 3  # as the system that made a zip, so that its permissions count


def by_name(folder: Path) -> dict[str, Path]:
    """Every file under a folder. Unlike a `Tree`, it hides no litter from a list of checksums."""
    return {path.relative_to(folder).as_posix(): path for path in files_under(folder)}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        write_atomically(folder / name, content)


@contextmanager
def new_folder(project: Project, name: str, listener: Listener) -> Iterator[Path]:
    """An empty folder to fill. It then replaces build/NAME, unless the filling has failed."""
    with temporary_folder() as temporary:
        (folder := Path(temporary) / name).mkdir()
        yield folder
        with build_lock(project, listener.waiting):
            listener.found(owned.replace_folder(project, project.build / name, folder))


def size(file: bytes | Path) -> int:
    return file.stat().st_size if isinstance(file, Path) else len(file)


def sums(files: Files) -> bytes:
    """As `sha256sum --check` reads them."""
    lines = (
        f"{file_sha256(file) if isinstance(file, Path) else sha256(file)}  {name}\n"
        for name, file in sorted(files.items())
    )
    return encode_text("".join(lines))


def zipped(files: Files) -> bytes:
    write_zip(packed := io.BytesIO(), files)
    return packed.getvalue()


def write_zip(target: Path | io.BytesIO, files: Files) -> None:
    with zipfile.ZipFile(target, "w") as zipped:
        for name, file in sorted(files.items()):
            is_program = isinstance(file, Path) and file.stat().st_mode & 0o100
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.compress_type = _UNIX, zipfile.ZIP_DEFLATED
            entry.external_attr = (0o100755 if is_program else 0o100644) << 16
            entry.file_size = size(file)
            source = file.open("rb") if isinstance(file, Path) else io.BytesIO(file)
            with source, zipped.open(entry, "w") as sink:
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
