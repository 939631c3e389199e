"""The mistakes in a file that show without evaluating it."""

import re
from pathlib import PurePosixPath

from factpress.base.diagnostics import Diagnostic, failure, locate
from factpress.base.settings import Document, Project
from factpress.render.expressions.traced import GIVE_A_SOURCE
from factpress.render.rendering import Rendering
from factpress.syntax.latex.files import ProjectFiles
from factpress.syntax.latex.language import style_of
from factpress.syntax.latex.scan import Token
from factpress.syntax.latex.source import Source

_NOT_A_NAME = re.compile(
    r""""[^"]*"|'[^']*'|[|.]\s*\w+|\w+\s*=(?!=)|\b(?:\d\w*|if|else|and|or|not|in|(?i:true|false))\b"""
)


def read_standalone(project: Project, file: str) -> Rendering:
    """Read a file that is in no document, and all that it includes, without evaluating them.

    The result has their sources, and the mistakes that can be seen without results.
    """
    document, files = Document(PurePosixPath(file).stem, file, figures=""), ProjectFiles(project)
    rendering = Rendering(document, files, complete=False)
    if files.text(file) is None:
        is_folder = (project.root / file).is_dir()
        raise failure(file, None, "it is a folder, not a file" if is_folder else "no such file")
    rendering.style = style_of(document, files)
    for name in dict.fromkeys([file, *files.follow(document, files.source(file).includes)]):
        source = files.source(name)
        rendering.sources[name] = source.text
        rendering.diagnostics += source.mistakes
        if not any(token.kind == "redefined" for token in source.tokens):
            found = (misuse(source, token) for token in source.tokens)
            rendering.diagnostics += filter(None, found)
    return rendering


def misuse(source: Source, token: Token) -> Diagnostic | None:
    """The mistake in a command that shows without evaluating it."""
    has_name = re.search(r"\w", _NOT_A_NAME.sub("", token.argument))
    if token.kind == "typed" and not token.argument.strip():
        message, hint = f"\\{source.names['typed']} needs a reason", "say why this is not a result"
    elif token.kind in ("val", "holds") and not has_name:
        message, hint = (
            f"{source.spelled(token.kind, token.argument)} reads no result",
            GIVE_A_SOURCE,
        )
    else:
        return None
    line, columns = locate(source.text, token.start, token.end)
    return Diagnostic(source.file, line, message, hint, columns=columns)
