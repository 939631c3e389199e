"""What arXiv and Overleaf would refuse, said before the author uploads."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from factpress.base.diagnostics import Diagnostic
from factpress.pipeline.built import BuiltDocument
from factpress.syntax.latex.source import Source

ARXIV_ABSTRACT = 1920  # characters
ARXIV_BBL_FORMAT = "3.3"  # of biblatex in TeX Live 2025, arXiv's default
OVERLEAF_UPLOAD = 50_000_000  # bytes
OVERLEAF_FILES = 2000
OVERLEAF_EDITABLE = 2_000_000  # bytes of one text
OVERLEAF_TEXTS = 7_000_000  # bytes of all texts
OVERLEAF_PUSHED = 50 * 2**20  # bytes of one file
OVERLEAF_TEXT_ENDINGS = tuple(
    ".tex .ltx .tikz .txt .md .sty .cls .clo .def .cfg .ldf .bib .bst .bbx .cbx .lbx .ist".split()
)
_DROPPED = "aux bbl blg doc docx dvi fls glg glo gls gz ind log nlo out swp toc".split()

_FONT_COMMANDS = (r"set\w*font", "fontspec", r"(?:newfontfa(?:mily|ce))\s*\\\w+")
_FONT_FILE = re.compile(r"\.(?:otf|tt[fc])\b|Extension\s*=", re.I)


def arxiv_findings(
    built: BuiltDocument, files: Mapping[str, bytes], abstract: str | None
) -> Iterator[Diagnostic]:
    """An error for what cannot work there, and a warning for what may not."""
    main, read = built.workspace.document.main, {path.name for path in built.read}
    if not (engine := built.workspace.engine).on_arxiv:
        yield Diagnostic(
            main, None, f"arXiv does not run {engine.program}", "use xelatex or pdflatex"
        )
    for package in sorted(read & {"animate.sty", "media9.sty", "insdljs.sty"}):
        message = f"arXiv rejects a PDF with JavaScript, which {package} may write"
        yield Diagnostic(main, None, message, "send a film as an ancillary file", warning=True)
    if "fontspec.sty" in read:
        yield from _fonts_by_name(built, read)
    for message, hint in (*_in_compiling(built, files), *in_abstract(abstract)):
        yield Diagnostic(main, None, message, hint, warning=True)


def _fonts_by_name(built: BuiltDocument, read: set[str]) -> Iterator[Diagnostic]:
    for file, text in (built.rendering.sources | built.rendering.local_styles()).items():
        for font in (source := Source.of(text)).commands(*_FONT_COMMANDS):
            options = source.next_group(font.end)
            is_file = _FONT_FILE.search(text, font.start, options.end if options else font.end)
            if not (is_file or f"{font.argument}.fontspec" in read):
                message = f"arXiv finds a font only by its file, and not as '{font.argument}'"
                hint = "name the file, as in \\setmainfont{texgyrepagella-regular.otf}"
                yield Diagnostic(file, font.line, message, hint)


def _in_compiling(built: BuiltDocument, files: Mapping[str, bytes]) -> Iterator[tuple[str, str]]:
    """What a build allows and arXiv's own compilation does not, each with a hint."""
    if built.workspace.document.shell_escape:
        hint = "the bundle holds what the programs made, but minted's cache needs arXiv's TeX Live"
        yield "arXiv does not allow shell escape", hint
    if built.compiled and built.compiled.log.errors:
        yield "TeX reports errors, for which arXiv may refuse it", "mend them first"
    for name, content in files.items():
        found = re.search(rb"biblatex bbl format version ([\d.]+)", content[:200])
        if found and (version := found[1].decode()) != ARXIV_BBL_FORMAT:
            message = f"{name} has biblatex's format {version}, and arXiv needs {ARXIV_BBL_FORMAT}"
            yield message, "choose TeX Live 2023 there, or delete it so that arXiv makes its own"


def in_abstract(abstract: str | None) -> Iterator[tuple[str, str]]:
    """What arXiv's form would not take, each with a hint."""
    if abstract == "":
        yield "TeX cannot set the abstract alone, so its text is left out", "copy it from the PDF"
    if (length := len(text := (abstract or "").strip())) > ARXIV_ABSTRACT:
        message = f"the abstract has {length:,} characters, and arXiv takes {ARXIV_ABSTRACT:,}"
        yield message, "shorten it for the form"
    if others := "".join(dict.fromkeys(re.findall(r"[^\0-\x7f]", text))):
        yield f"arXiv's form takes ASCII only, and the abstract has {others}", "replace those there"


def dropped_by_overleaf(name: str) -> bool:
    """Whether an upload loses this file, without a word."""
    base = name.rpartition("/")[2].lower()
    return base.startswith(".") or base.rpartition(".")[2] in _DROPPED


def overleaf_warnings(archive: Path | None, files: Mapping[str, bytes]) -> list[Diagnostic]:
    """For these files, which are uploaded as `archive` or else pushed."""
    texts = {name: len(files[name]) for name in files if name.endswith(OVERLEAF_TEXT_ENDINGS)}
    problems = [
        f"{name} is over {OVERLEAF_EDITABLE:,} bytes, so Overleaf will not let anyone edit it"
        for name, size in texts.items()
        if size > OVERLEAF_EDITABLE
    ]
    if (size := sum(texts.values())) > OVERLEAF_TEXTS:
        problems.append(f"its texts have {size:,} bytes, and Overleaf compiles {OVERLEAF_TEXTS:,}")
    for large in (name for name in files if not archive and len(files[name]) > OVERLEAF_PUSHED):
        problems.append(f"{large} is over {OVERLEAF_PUSHED:,} bytes, which Overleaf's git refuses")
    if len(files) > OVERLEAF_FILES:
        problems.append(f"it has {len(files):,} files, and Overleaf takes {OVERLEAF_FILES:,}")
    if archive and (size := archive.stat().st_size) > OVERLEAF_UPLOAD:
        problems.append(f"it has {size:,} bytes, and Overleaf takes {OVERLEAF_UPLOAD:,} at once")
    name = archive.name if archive else None
    return [Diagnostic(name, None, problem, warning=True) for problem in problems]
