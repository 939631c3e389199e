"""Make SyncTeX lead to the lines that the author wrote, not to their staged copies."""

import gzip
import os
import re
from functools import cache
from pathlib import Path

from factpress.render.mapped import Place
from factpress.tex.stage import Stage
from factpress.tex.workspace import Workspace

_INPUT = re.compile(rb"^Input:(\d+):(.*)\n", re.M)
_RECORD = re.compile(rb"(\n[(\[vhxkg$r])(\d+,\d+)")  # its kind, then its file's number and line


def for_author(synctex: bytes, workspace: Workspace, stage: Stage) -> bytes:
    """The content of a .synctex.gz file, from that of TeX's .synctex file."""
    source, root = workspace.source.resolve(), workspace.project.root
    paths = {
        tag: Path(os.path.normpath(workspace.folder.resolve() / os.fsdecode(name)))
        for tag, name in _INPUT.findall(synctex)
    }
    tags: dict[Path, int] = {root / workspace.document.main: 1}

    @cache
    def line_map(path: Path) -> list[Place]:
        file = path.is_relative_to(source) and stage.files.get(path.relative_to(source).as_posix())
        return file.lines() if file else []

    @cache
    def translated(link: bytes) -> bytes:
        tag, _, number = link.partition(b",")
        if tag not in paths:
            return link
        path, line = paths[tag], int(number)
        if places := line_map(path):
            file, line = places[max(0, min(line, len(places)) - 1)]
            path = root / file
        return b"%d,%d" % (tags.setdefault(path, len(tags) + 1), line)

    parts = _RECORD.split(_INPUT.sub(b"", synctex))
    parts[2::3] = map(translated, parts[2::3])
    version, _, records = b"".join(parts).partition(b"\n")
    inputs = b"".join(b"Input:%d:%s\n" % (tag, os.fsencode(path)) for path, tag in tags.items())
    return gzip.compress(version + b"\n" + inputs + records, compresslevel=1, mtime=0)
