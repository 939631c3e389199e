"""One document as plain LaTeX, for arXiv and for leaving factpress, proved to compile."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import encode_text, read_text
from factpress.pipeline.built import BuiltDocument
from factpress.render.comments import listings, without_comments
from factpress.share.abstract import abstract_text, form_problems
from factpress.share.packing import tarball
from factpress.share.proof import prove
from factpress.syntax.bib.entries import written
from factpress.syntax.latex import vocabulary
from factpress.syntax.latex.source import STYLE_ENDINGS, Source
from factpress.tex.stage import stage, support
from factpress.tex.workspace import Workspace

ARXIV_BBL_FORMAT = "3.3"  # of biblatex in TeX Live 2025, arXiv's default

_SUPPORT = "print-support.tex"
_CONVERTED = "-eps-converted-to.pdf"
_LOADERS = (vocabulary.LOADERS, r"include\w*", "input", "bibliography(?:style)?")
_WRITTEN_OUT = re.compile(r"[^{}\\#\n]+")  # a name with no macro in it
_FONT_COMMANDS = (r"set\w*font", "fontspec", r"(?:newfontfa(?:mily|ce))\s*\\\w+")
_FONT_FILE = re.compile(r"\.(?:otf|tt[fc])\b|Extension\s*=", re.I)


def bundle(built: BuiltDocument) -> tuple[dict[str, bytes], list[Diagnostic]]:
    """A stripped document's tarball and abstract, and what arXiv would hold against them."""
    files, abstract = plain_files(built), abstract_text(built)
    made = {f"{built.name}-latex.tar.gz": tarball(files)}
    made |= {f"{built.name}-abstract.txt": encode_text(abstract)} if abstract else {}
    main, doubts = built.workspace.document.main, [*_doubts(built, files), *form_problems(abstract)]
    warnings = [Diagnostic(main, None, message, hint, warning=True) for message, hint in doubts]
    return made, [*_impossible(built), *warnings]


def plain_files(built: BuiltDocument, *, for_arxiv: bool = True) -> dict[str, bytes]:
    """Frames stay where the author wrote them, unless one compiles only as a build lays it out.

    For arXiv, the finished bibliography and index are among the files. Such a document must come
    from `stripping.strip`, since only comments are removed here.
    """
    try:
        return _laid_out(built, for_arxiv, frames_apart=False)
    except Failure:
        if not built.typeset.compiled.log.is_beamer:
            raise
    return _laid_out(built, for_arxiv, frames_apart=True)


def _laid_out(built: BuiltDocument, for_arxiv: bool, frames_apart: bool) -> dict[str, bytes]:
    texts = _texts(built, frames_apart)
    converted = _converted_figures(built) if for_arxiv else {}
    others = [path for path in built.own_files if path not in (*texts, *converted.values())]
    names = _Names(built.workspace, [*texts, *others], texts.values(), as_pdf=converted)
    main, cited, files = names.of[next(iter(texts))], built.typeset.compiled.lists.cited, {}
    for path in others:
        if (file := built.workspace.project.relative(path)) in cited:
            files[names.of[path]] = encode_text(written(cited[file]))
        else:
            files[names.of[path]] = converted.get(path, path).read_bytes()
    for path, text in texts.items():
        if (name := names.of[path]).endswith(".aux"):
            files[f"{name}.tex"] = writing_aux(name, text)
        else:
            files[name] = encode_text(names.rewritten(_without_our_package(text)))
    labels = (f"\\input{{{name}}}\n" for name in files if name.endswith(".aux.tex"))
    files[_SUPPORT] += "".join(labels).encode()
    if for_arxiv:
        files |= {k: made for k, made in built.by_products().items() if not k.endswith(_CONVERTED)}
        files |= built.lists(main.removesuffix(".tex"))
    prove(built, files, main, on_overleaf=not for_arxiv)
    return files


def _texts(built: BuiltDocument, frames_apart: bool) -> dict[Path, str]:
    """The LaTeX with its numbers and no comments, main file first."""
    project, folder = built.workspace.project, built.workspace.source.resolve()
    staged, listed = stage(built.rendering, frames_apart=frames_apart), listings(built.rendering)
    names = dict.fromkeys([f"{staged.job}.tex", *staged.files])
    texts = {folder / name: without_comments(staged.files[name].text, listed) for name in names}
    main = next(iter(texts))
    if end := Source.of(texts[main]).end_document:
        texts[main] = texts[main][: end.end] + "\n"
    texts[main] = f"\\input{{{_SUPPORT}}}\n{texts[main]}"
    for path in (path for path in built.own_files if path.suffix in STYLE_ENDINGS):
        texts[path] = without_comments(read_text(path), is_style=True)
    # The date is fixed, since arXiv compiles a paper again on other days.
    date = f"{project.date:\\year=%Y \\month=%m \\day=%d}\n" if project.date else ""
    preamble = date + support(project) + built.rendering.preamble()
    return texts | {folder / _SUPPORT: without_comments(preamble)}


def writing_aux(name: str, labels: str) -> bytes:
    """LaTeX that writes another document's .aux file, since an upload of one is dropped."""
    opening = f"\\begin{{filecontents*}}[overwrite]{{{name}}}"
    return encode_text(f"{opening}\n{labels}\\end{{filecontents*}}\n")


def _converted_figures(built: BuiltDocument) -> dict[Path, Path]:
    """The PDF that TeX made of each EPS figure, which arXiv would not do."""
    made = {pdf.as_posix(): pdf for pdf in built.read if pdf.name.endswith(_CONVERTED)}
    return {
        eps: made[name]
        for eps in built.own_files
        for name in made  # in a mirror, which repeats the whole path
        if name.endswith(Path(*eps.parts[1:]).as_posix().removesuffix(".eps") + _CONVERTED)
    }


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


def _impossible(built: BuiltDocument) -> Iterator[Diagnostic]:
    """An error for what cannot work on arXiv."""
    rendering, read = built.rendering, {path.name for path in built.read}
    if not (engine := built.workspace.engine).on_arxiv:
        message = f"arXiv does not run {engine.program}"
        yield Diagnostic(rendering.document.main, None, message, "use xelatex or pdflatex")
    if "fontspec.sty" not in read:
        return
    for file, text in (rendering.sources | rendering.local_styles()).items():
        for font in (source := Source.of(text)).commands(*_FONT_COMMANDS):
            options = source.next_group(font.end)
            is_file = _FONT_FILE.search(text, font.start, options.end if options else font.end)
            if not (is_file or f"{font.argument}.fontspec" in read):
                message = f"arXiv finds a font only by its file, and not as '{font.argument}'"
                hint = "name the file, as in \\setmainfont{texgyrepagella-regular.otf}"
                yield Diagnostic(file, font.line, message, hint)


def _doubts(built: BuiltDocument, files: Mapping[str, bytes]) -> Iterator[tuple[str, str]]:
    """What a build allows and arXiv may not, each with a hint."""
    read = {path.name for path in built.read}
    for package in sorted(read & {"animate.sty", "media9.sty", "insdljs.sty"}):
        message = f"arXiv rejects a PDF with JavaScript, which {package} may write"
        yield message, "send a film as an ancillary file"
    if built.workspace.document.shell_escape:
        hint = "the bundle holds what the programs made, but minted's cache needs arXiv's TeX Live"
        yield "arXiv does not allow shell escape", hint
    if built.typeset.compiled.log.errors:
        yield "TeX reports errors, for which arXiv may refuse it", "mend them first"
    for name, content in files.items():
        found = re.search(rb"biblatex bbl format version ([\d.]+)", content[:200])
        if found and (version := found[1].decode()) != ARXIV_BBL_FORMAT:
            message = f"{name} has biblatex's format {version}, and arXiv needs {ARXIV_BBL_FORMAT}"
            yield message, "choose TeX Live 2023 there, or delete it so that arXiv makes its own"


def safe_name(name: str) -> str:
    """A name that arXiv takes."""
    ascii_only = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    parts = (re.sub(r"[^A-Za-z0-9_+.-]+", "-", part) for part in ascii_only.split("/"))
    parts = (re.sub(r"^[-.]+|-+(?=\.|$)", "", part) for part in parts if part.strip("."))
    return "/".join(part or "file" for part in parts)


class _Names:
    """Each file's name in an export, which is one folder in place of a build's search path."""

    def __init__(
        self, workspace: Workspace, paths: list[Path], texts: Iterable[str], as_pdf: Iterable[Path]
    ) -> None:
        self._folders = [folder.resolve() for folder in workspace.search_path]
        self._beside = workspace.folder.resolve()
        listed = "".join(c.argument for x in texts for c in Source.of(x).commands("graphicspath"))
        self._prefixes = ["", *(p.strip('"') for p in re.findall(r"\{([^{}]*)\}", listed))]
        self.of: dict[Path, str] = {}
        asked = {path: self._asked(workspace, path) for path in paths}
        wanted = {path: safe_name(name) for path, name in asked.items()}
        wanted |= {path: wanted[path].removesuffix(path.suffix) + ".pdf" for path in as_pdf}
        # Names that are safe already go first, so that they stay as they are.
        for path in sorted(asked, key=lambda path: wanted[path] != asked[path]):
            self.of[path] = self._unused(wanted[path])
        self._endings = list(dict.fromkeys(["", *(path.suffix for path in self.of)]))

    def _asked(self, workspace: Workspace, path: Path) -> str:
        source, figures, _, *searched = self._folders
        for folder in (source, figures, *searched):
            if path.is_relative_to(folder) and not workspace.folder.is_relative_to(folder):
                return path.relative_to(folder).as_posix()
        return workspace.argument(path)

    def _unused(self, wanted: str) -> str:
        taken, name, copy = {name.lower() for name in self.of.values()}, PurePosixPath(wanted), 1
        while str(name).lower() in taken:
            name = name.with_stem(f"{PurePosixPath(wanted).stem}-{(copy := copy + 1)}")
        return str(name)

    def rewritten(self, text: str) -> str:
        source = Source.of(text)
        loaders = {c.arguments[0].start: c.name for c in source.commands(*_LOADERS)}
        groups = filter(None, map(source.group_at, source.closers))
        return source.replaced(
            (group.start, group.end, self._rewrite(name[0], loaders.get(group.start)))
            for group in groups
            if not group.optional and (name := _WRITTEN_OUT.fullmatch(text, group.start, group.end))
        )

    def _rewrite(self, written: str, loader: str | None) -> str:
        """Any macro may load a file, but a bare word names one only after a known loader."""
        if not loader and not re.search(r"/|\.\w{1,5}$", written):
            return written
        graphic = loader in (None, "includegraphics")
        names = [written] if self._renamed(written, graphic) else written.split(",")
        return ",".join(self._renamed(name, graphic) or name for name in names)

    def _renamed(self, written: str, graphic: bool) -> str | None:
        """The name to write instead, if this is one of our files and would not be found."""
        name = written.strip().strip('"')
        # With no ending, \includegraphics{a} is never a.tex, and \include{a} never a.pdf.
        endings = sorted(self._endings, key=lambda e: (e in (".pdf", ".png", ".jpg")) != graphic)
        for ending in endings:
            for prefix in self._prefixes:
                # TeX searches no path for a name that starts with ./ or ../
                is_anchored = (prefix + name).startswith(("./", "../"))
                for folder in [self._beside] if is_anchored else self._folders:
                    path = Path(os.path.realpath(folder / (prefix + name + ending)))
                    if (new := self.of.get(path)) is not None:
                        return None if new == prefix + name + ending else new.removesuffix(ending)
        return None
