"""An unpacked copy of TeX's format, which spares each pass a tenth of a second."""

import gzip
import os
from contextlib import suppress
from pathlib import Path

from factpress.base import process
from factpress.base.cache import VARIABLE, Memo, signatures
from factpress.base.files import write_atomically
from factpress.tex.workspace import Workspace

_VARIABLES = ("PATH", "HOME", "TEXFORMATS", "TEXMF", "TEXMFVAR", "TEXMFHOME", "TEXMFCNF")


def folder_of_copies(workspace: Workspace) -> Path:
    return workspace.project.state / "formats"


def original_of_copy(workspace: Workspace) -> Memo[Path]:
    """It loads only while the copy has the content of the format that TeX would find."""
    return Memo(workspace.project, folder_of_copies(workspace) / workspace.engine.program)


def unpack(workspace: Workspace, original: Path) -> None:
    """Copy the format that a pass has read, if it is packed, came with TeX and fits the disk."""
    if not workspace.is_installed(original):
        return
    copy = folder_of_copies(workspace) / original.name
    with suppress(OSError), gzip.open(original) as packed:
        known = signatures(workspace.project, [str(original)])
        write_atomically(copy, packed.read())
        asked = process.run(["kpsewhich", f"-engine={original.parent.name}", "-show-path=fmt"])
        entries = os.fsdecode(asked.output).strip().split(os.pathsep)
        rivals = (workspace.folder / entry.lstrip("!") / original.name for entry in entries)
        names = [*map(str, [copy, *rivals]), *(VARIABLE + name for name in _VARIABLES)]
        original_of_copy(workspace).save(original, signatures(workspace.project, names) | known)
