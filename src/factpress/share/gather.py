"""Which of the author's files leave with a document, and what of each.

Every export takes its content from here, and only decides where each file goes.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from factpress.base.diagnostics import Diagnostic
from factpress.base.files import encode_text, read_text
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.door import Door, Place
from factpress.render.comments import listings, without_comments
from factpress.syntax.bib.entries import written
from factpress.syntax.latex.source import STYLE_ENDINGS, Source
from factpress.tex.stage import stage


def refused_files(door: Door, place: Place) -> Iterator[Diagnostic]:
    """An error for each file that the door's documents read, and that may not go to a place."""
    for built in door.built:
        for name in sorted(built.loaded_files):
            if not (verdict := door.file(name, place)):
                message = f"it reads {name}, which may hold more than a page prints: {verdict.why}"
                yield Diagnostic(built.rendering.document.main, None, message, how_to_share(name))


def how_to_share(*files: str) -> str:
    return f"if others may see all of it, set share = {{ files = {json.dumps(files)} }}"


def writing(name: str, labels: str) -> str:
    """LaTeX that writes another document's .aux file, since an upload of one is dropped."""
    return f"\\begin{{filecontents*}}[overwrite]{{{name}}}\n{labels}\\end{{filecontents*}}\n"


def as_written(built: BuiltDocument) -> dict[Path, bytes]:
    """For co-authors: each file whole. The text of a template is among the generated files."""
    named = [*built.rendering.sources, *built.rendering.bibliography_files().values()]
    root = built.workspace.project.root
    sources = (root / file for file in named if file and not file.endswith(".j2"))
    return {path.resolve(): path.read_bytes() for path in (*sources, *built.own_files)}


def as_printed(
    built: BuiltDocument, *, frames_apart: bool
) -> tuple[dict[Path, str], dict[Path, bytes]]:
    """For readers: the LaTeX with its numbers and no comments, main file first, and the rest.

    With `frames_apart`, Beamer's frames go in files of their own, as in a build.
    """
    project, source = built.workspace.project, built.workspace.source.resolve()
    staged, listed = stage(built.rendering, frames_apart=frames_apart), listings(built.rendering)
    names = dict.fromkeys([f"{staged.job}.tex", *staged.files])
    texts = {source / name: without_comments(staged.files[name].text, listed) for name in names}
    main = next(iter(texts))
    if end := Source.of(texts[main]).end_document:
        texts[main] = texts[main][: end.end] + "\n"
    cited, others = built.typeset.compiled.lists.cited, {}
    for path in built.own_files:
        if path.suffix in STYLE_ENDINGS:
            texts[path] = without_comments(read_text(path), is_style=True)
        elif (file := project.relative(path)) in cited:
            others[path] = encode_text(written(cited[file]))
        else:
            others[path] = path.read_bytes()
    return texts, others
