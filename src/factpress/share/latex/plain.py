"""One document as a folder of LaTeX with no trace of factpress, proved to compile."""

from pathlib import Path
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import encode_text
from factpress.pipeline.built import BuiltDocument
from factpress.render.comments import without_comments
from factpress.share.gather import as_printed, writing
from factpress.share.latex.abstract import abstract_text
from factpress.share.latex.names import Names
from factpress.share.limits import arxiv_findings
from factpress.share.packing import tarball
from factpress.share.proof import prove
from factpress.syntax.latex.source import Source
from factpress.tex.stage import support

_SUPPORT = "print-support.tex"
_CONVERTED = "-eps-converted-to.pdf"


class Export(NamedTuple):
    files: dict[str, bytes]
    abstract: str | None = None


def bundle(built: BuiltDocument) -> tuple[dict[str, bytes], list[Diagnostic]]:
    """A stripped document's tarball and abstract, and what arXiv would hold against them."""
    files, abstract = export(built)
    made = {f"{built.name}-latex.tar.gz": tarball(files)}
    made |= {f"{built.name}-abstract.txt": encode_text(abstract)} if abstract else {}
    return made, list(arxiv_findings(built, files, abstract))


def export(built: BuiltDocument, *, for_arxiv: bool = True) -> Export:
    """Frames stay where the author wrote them, unless one compiles only as a build lays it out.

    For arXiv, it holds the finished bibliography and index, and has the abstract as text. Such a
    document must come from `stripping.strip`, since only comments are removed here.
    """
    try:
        return _export(built, for_arxiv, frames_apart=False)
    except Failure:
        if not (built.compiled and built.compiled.log.is_beamer):
            raise
    return _export(built, for_arxiv, frames_apart=True)


def _export(built: BuiltDocument, for_arxiv: bool, frames_apart: bool) -> Export:
    texts, others = as_printed(built, frames_apart=frames_apart)
    main = next(iter(texts))
    texts[main] = f"\\input{{{_SUPPORT}}}\n{texts[main]}"
    texts[built.workspace.source.resolve() / _SUPPORT] = _support(built)
    converted = _converted_figures(built) if for_arxiv else {}
    others = {path: content for path, content in others.items() if path not in converted.values()}
    others |= {eps: pdf.read_bytes() for eps, pdf in converted.items()}
    names = Names(built.workspace, [*texts, *others], texts.values(), as_pdf=converted)
    files = {names.of[path]: content for path, content in others.items()}
    for path, text in texts.items():
        if (name := names.of[path]).endswith(".aux"):
            files[f"{name}.tex"] = encode_text(writing(name, text))
        else:
            files[name] = encode_text(names.rewritten(_without_our_package(text)))
    labels = (f"\\input{{{name}}}\n" for name in files if name.endswith(".aux.tex"))
    files[_SUPPORT] += "".join(labels).encode()
    if for_arxiv:
        files |= {k: made for k, made in built.by_products().items() if not k.endswith(_CONVERTED)}
        files |= built.lists(names.of[main].removesuffix(".tex"))
    prove(built, files, names.of[main], on_overleaf=not for_arxiv)
    return Export(files, abstract_text(built) if for_arxiv else None)


def _converted_figures(built: BuiltDocument) -> dict[Path, Path]:
    """The PDF that TeX made of each EPS figure, which arXiv would not do."""
    made = {pdf.as_posix(): pdf for pdf in built.read if pdf.name.endswith(_CONVERTED)}
    return {
        eps: made[name]
        for eps in built.own_files
        for name in made  # in a mirror, which repeats the whole path
        if name.endswith(Path(*eps.parts[1:]).as_posix().removesuffix(".eps") + _CONVERTED)
    }


def _support(built: BuiltDocument) -> str:
    """With the date fixed, since arXiv compiles a paper again on other days."""
    project = built.workspace.project
    date = f"{project.date:\\year=%Y \\month=%m \\day=%d}\n" if project.date else ""
    packages = built.rendering.preamble()
    return without_comments(date + support(project) + packages)


def _without_our_package(text: str) -> str:
    source, edits = Source.of(text), []
    for command in source.commands("usepackage", "RequirePackage"):
        names = command.arguments[0]
        listed = text[names.start : names.end].split(",")
        if others := [name for name in listed if name.strip() != "factpress"]:
            edits.append((names.start, names.end, ",".join(others)))
        else:
            fills_line = command.column == 1 and text.startswith("\n", command.end)
            edits.append((command.start, command.end + fills_line, ""))
    return source.replaced(edits)
