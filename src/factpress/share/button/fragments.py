"""The templates that a plain document inputs, as the text that they rendered to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from factpress.base.files import encode_text, sha256
from factpress.render.rendering import Piece, Rendering, Use
from factpress.tex.stage import join


@dataclass
class Fragments:
    folder: str
    files: dict[str, bytes]  # by their names beside the main file
    outside: list[Piece] = field(default_factory=list)  # what TeX reads from the author's files
    substitutes: dict[str, str] = field(default_factory=dict)  # by the name that TeX asks for


def fragments_of(rendering: Rendering, folder: str, files: dict[str, bytes]) -> Fragments:
    """The fragments' texts are added to `files`, which the documents of one folder share."""
    found, pieces = Fragments(folder, files), iter(rendering.pieces)
    for piece in pieces:
        file = piece.kind == "enter" and rendering.files.find(rendering.document, piece.name)
        if file and file.endswith(".j2"):
            found.substitutes[piece.name] = _write(found, rendering, file, pieces)
        else:
            found.outside.append(piece)
    return found


def _write(found: Fragments, rendering: Rendering, file: str, pieces: Iterator[Piece]) -> str:
    """Keep the pieces up to the end of `file` as a generated file, and return its name."""
    inner = []
    for piece in pieces:
        if piece.kind == "leave":
            break
        if piece.kind == "enter":  # even a plain file may use the template's variables
            text = rf"\input{{{_write(found, rendering, piece.name, pieces)}}}"
            if piece.text.startswith(r"\include"):
                text = rf"\clearpage{text}\clearpage"
            piece = piece._replace(kind="text", text=text)
        inner.append(piece)
    content = encode_text(join(inner, rendering.uses, _red_if_false).text)
    stem = re.sub(r"[^A-Za-z0-9]+", "-", PurePosixPath(file).name.partition(".")[0])
    name = f"{found.folder}/{stem}.tex"
    if found.files.setdefault(name, content) != content:
        found.files[name := f"{found.folder}/{stem}-{sha256(content)[:8]}.tex"] = content
    return name


def _red_if_false(index: int, use: Use) -> tuple[str, str]:
    is_false = use.kind == "holds" and use.value is False
    return (r"\factpressred{}", r"\factpressunred{}") if is_false else ("", "")
