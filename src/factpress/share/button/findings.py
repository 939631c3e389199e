"""What the last build found wrong, for the package to show: false claims, and the findings."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from factpress.base.diagnostics import Diagnostic
from factpress.render.rendering import Piece, Use

_LONGEST = 600  # characters of a warning
_UNREADABLE = re.compile(r"(?<!\\)%|#")  # TeX fails at these in the document itself
# Editors follow the log's parentheses to know which file is open, so a message has none.
_FOR_THE_LOG = str.maketrans(
    {
        "\\": r"\@backslashchar ",
        "{": r"\@charlb ",
        "}": r"\@charrb ",
        "%": r"\@percentchar ",
        "#": r"\factpress@hash ",
        "(": "[",
        ")": "]",
        **{character: rf"\string{character}" for character in "~^"},
    }
)


def false_claims(pieces: Iterable[Piece], uses: list[Use]) -> Iterator[str]:
    """A line for each false condition among the pieces."""
    for piece in pieces:
        use = uses[piece.use] if piece.kind == "open" and piece.use is not None else None
        is_false = use and use.kind == "holds" and use.value is False
        if use and is_false and not _UNREADABLE.search(use.expression):
            yield rf"\factpress@false{{{use.expression}}}"


def warnings(root: Path, folder: Path, findings: Iterable[Diagnostic]) -> Iterator[str]:
    """A line for each finding, for a main file in `folder`.

    One that no setting could allow, such as a false claim or a stale number, is TeX's error too.
    """
    for finding in findings:
        if finding.note:
            continue
        text = _plain(f"{finding.message}; {finding.hint}" if finding.hint else finding.message)
        if finding.file:
            file = _plain(Path(os.path.relpath(root / finding.file, folder)).as_posix())
            yield rf"\factpress@finding{{{file}}}{{{finding.line or 1}}}{{{text}}}"
        if not (finding.warning or finding.code):
            yield rf"\factpress@refuse{{The last build failed: {text}}}"
        elif not finding.file:
            yield rf"\PackageWarningNoLine{{factpress}}{{{text}}}"


def _plain(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    words = " ".join(printable.split())[:_LONGEST].translate(_FOR_THE_LOG)
    return words.replace("  ", r" \space ")  # TeX skips the spaces after a command
