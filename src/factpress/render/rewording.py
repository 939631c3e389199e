"""Render an edit of prose without Jinja, by putting its words into the templates' last output.

No template sees the author's text, so with the same commands and results it gives the same output.
"""

from dataclasses import replace
from typing import NamedTuple

from factpress.render.pieces import Part, tokens_of
from factpress.render.rendering import PARAGRAPH_END, Rendering
from factpress.syntax.latex.scan import Token
from factpress.syntax.latex.source import Source


class TemplateOutput(NamedTuple):
    """What a document's templates gave, with no mistake or warning."""

    parts: list[Part]
    needs: set[str]
    sources: dict[str, str]
    checksums: dict[str, str | None]  # of all the files that they read or sought


def reword(last: TemplateOutput, rendering: Rendering) -> list[Part] | None:
    """The parts for today's files, if only their words differ. `rendering` gets all else."""
    files, moved = rendering.files, dict[tuple[str, int], Token]()
    for file, checksum in last.checksums.items():
        text = files.text(file)
        if files.checksums[file] != checksum:
            if text is None or file not in last.sources or type(files.source(file)) is not Source:
                return None
            new = files.source(file)
            old = Source.of(last.sources[file], file, new.names)
            if _commands(old) != _commands(new):
                return None
            for before, after in zip(tokens_of(old), tokens_of(new), strict=True):
                moved[file, before.start] = after
    rendering.sources |= {file: files.text(file) or "" for file in last.sources}
    rendering.needs |= last.needs
    parts = []
    for piece, use in last.parts:
        if token := moved.get((piece.file, use.offset if use else piece.start)):
            piece = piece._replace(line=token.line, start=-1 if use else token.start)
            if use:
                use = replace(use, line=token.line, offset=token.start, end=token.end)
            elif piece.kind not in ("close", "leave"):
                piece = piece._replace(text=rendering.sources[piece.file][token.start : token.end])
        parts.append((piece, use))
    return parts


def _commands(source: Source) -> object:
    """All that an evaluation depends on. A claim depends on the values in its paragraph too."""
    tokens = []
    for kind, start, end, _, argument in tokens_of(source):
        ends_paragraph = kind == "text" and bool(PARAGRAPH_END.search(source.text[start:end]))
        tokens.append((kind, argument, kind == "val" and source.in_math(start), ends_paragraph))
    return tokens, [(one.command, one.folder, one.name) for one in source.includes]
