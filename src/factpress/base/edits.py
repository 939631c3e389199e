"""Change parts of an author's file, and leave every other byte as it is."""

import re
from collections.abc import Iterable
from pathlib import Path

from factpress.base.diagnostics import Diagnostic
from factpress.base.files import encode_text, write_atomically


def rewrite(path: Path, findings: Iterable[Diagnostic]) -> None:
    """Make the replacements. The file keeps its mode."""
    mode = path.stat().st_mode
    write_atomically(path, edited(path, findings))
    path.chmod(mode)


def edited(path: Path, findings: Iterable[Diagnostic]) -> bytes:
    """A file with the replacements made. It keeps its byte-order mark and its line ends."""
    text = path.read_bytes().decode("utf-8", "surrogateescape")
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    # Each item is one character as the findings count them, so a CRLF is one.
    characters = re.findall(r"\r\n|.", text[len(mark) :], re.S)
    ends = [place for place, character in enumerate(characters) if character[-1] in "\r\n"]
    line_end = characters[ends[0]] if ends else "\n"
    for found in sorted(findings, key=lambda one: (one.line, one.columns), reverse=True):
        assert found.line and found.columns and found.replacement is not None
        first, last = ([-1, *ends][found.line - 1] + 1 + column for column in found.columns)
        characters[first:last] = [found.replacement.replace("\n", line_end)]
    return encode_text(mark + "".join(characters))
