"""Work out how an author compiles a document: its engine, its search folders, its shell escape."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from factpress.base.files import read_text, text_or_empty
from factpress.base.settings import Document, Project
from factpress.render.rendering import Rendering
from factpress.syntax.latex.source import Source
from factpress.syntax.latex.vocabulary import LOADERS

# As editors write it: TeXShop and its kin, arara, Emacs, and TeX's own first line.
_MAGIC = re.compile(
    r"^[ \t]*%+\s*(?:!\s*TeX\s+(?:TS-)?program\s*=|arara:|.*TeX-engine:|&)"
    r"\s*(pdf|xe|lua)(?:la)?tex",
    re.I | re.M,
)
_MAGIC_SHELL = re.compile(
    r"^[ \t]*%\s*(?:!\s*TeX|arara:).*(?:(?<!no)-shell-escape|shell: *[yt])", re.I | re.M
)
# The packages, classes and commands that need each engine.
_PACKAGES = {
    "lualatex": "luacode luatextra luaotfload luamplib lua-ul luatexja luatexja-fontspec luatexko "
    "directlua luacolor ltjarticle ltjsarticle ltjsbook emoji",
    "xelatex": "fontspec unicode-math polyglossia mathspec xltxtra xunicode xeCJK xepersian bidi "
    "xgreek ctex ctexart ctexrep ctexbook ctexbeamer",
}
_SHELL_PACKAGES = ("minted", "svg", "gnuplottex", "auto-pst-pdf", "bashful")
_CONDITION = re.compile(r"\\newif\s*\\\w+|\\(if(?!f\b)[A-Za-z@]*+(?!\s*\{)|fi(?![A-Za-z@]))")

# A latexmkrc is Perl, and is never run. These find the few statements that matter.
_STRING = r"""'[^'\n]*'|"[^"\n]*\""""
_COMMENT = re.compile(rf"({_STRING})|(?<!\$)#.*")
_SUBROUTINE = re.compile(r"^[ \t]*sub\s+(\w+)\s*\{(?:.*\}[ \t]*$|(?s:.*?)^\})", re.M)
_STATEMENT = re.compile(rf"(?:{_STRING}|[^;])+")
_PATHS = re.compile(
    r"(?:ensure_path\s*\(\s*|\$ENV\s*\{\s*)['\"]?(?:TEX|BIB|BST)INPUTS['\"]?(.*)", re.S
)
_NAME = re.compile(r"\$ENV\s*\{[^}]*\}|[$@%]?[A-Za-z_]\w*")
_MODES = {"1": "pdflatex", "4": "lualatex", "5": "xelatex"}


@dataclass
class Latexmkrc:
    path: Path
    engine: str | None = None
    folders: list[Path] = field(default_factory=list)
    mains: list[Path] = field(default_factory=list)
    shell_escape: bool = False
    ignored: list[str] = field(default_factory=list)  # the names of its other settings


def find_setup(name: str, rendering: Rendering, rc: Latexmkrc | None) -> tuple[Document, str]:
    """A main file as a document, and what in it asks for shell escape, if anything does."""
    project = rendering.files.project
    folder = project.folder(rendering.document)
    sources = [rendering.files.source(f) for f in [*rendering.sources, *rendering.local_styles()]]
    needs = {loaded for source in sources for loaded in _always_loaded(source)}
    needed = next((engine for engine in _PACKAGES if needs & {*_PACKAGES[engine].split()}), None)
    engine = _stated_engine(sources[0], rc, folder) or "pdflatex"
    if engine == "pdflatex":
        engine = needed or ("xelatex" if _is_chinese_by_option(sources) else engine)
    folders = [*(rc.folders if rc else ()), project.root if _names_from_root(rendering) else folder]
    search = dict.fromkeys(Path(os.path.relpath(one, folder)).as_posix() for one in folders)
    others = tuple(other for other in search if other != ".")
    document = Document(name, rendering.document.main, name, engine=engine, search=others)
    return document, _shell_reason(sources, needs, rc)


def _always_loaded(source: Source) -> Iterator[str]:
    """The packages, and commands that need an engine or a shell, outside every \\if."""
    loaders = source.commands(LOADERS)
    for command in [*loaders, *source.commands("directlua", "tikzexternalize", arguments=0)]:
        edges = filter(None, _CONDITION.findall(source.code, 0, command.start))
        if command.depth == 0 and sum(-1 if edge == "fi" else 1 for edge in edges) <= 0:
            if not command.arguments:
                yield command.name
            elif not any("frozencache" in option.text for option in command.options):
                yield from map(str.strip, command.argument.split(","))


def _is_chinese_by_option(sources: list[Source]) -> bool:
    """A class may load ctex only for one of its options. Chinese text shows that it was chosen."""
    loaders = (c for source in sources for c in source.commands("usepackage", "RequirePackage"))
    can_load = any(re.search(r"\b(ctex|xeCJK)\b", command.argument) for command in loaders)
    text = "".join(source.code for source in sources if source.file.endswith(".tex"))
    return can_load and "\\begin{CJK" not in text and bool(re.search("[\u4e00-\u9fff]", text))


def _stated_engine(main: Source, rc: Latexmkrc | None, folder: Path) -> str | None:
    """The one that a comment names, or else the latexmkrc, or else a Makefile."""
    if magic := _MAGIC.search(main.text):
        return f"{magic[1].lower()}latex"
    if rc and rc.engine:
        return rc.engine
    text = text_or_empty(folder / "Makefile")
    named = set(re.findall(r"\b(pdf|xe|lua)latex\b", re.sub("#.*", "", text)))
    named -= {"pdf"} if "-pdflatex=" in text else set()
    return f"{named.pop()}latex" if len(named) == 1 else None


def _names_from_root(rendering: Rendering) -> bool:
    """Whether a main file in a subfolder names files from the root, as Overleaf allows."""
    files, document = rendering.files, rendering.document
    root, folder = files.project.root, files.project.folder(document)
    source = files.source(document.main)
    names = [f"{include.name.removesuffix('.tex')}.tex" for include in source.includes]
    names += [*source.styles, *(f"{c.argument}.bib" for c in source.commands("bibliography"))]
    return any((root / name).is_file() and not (folder / name).is_file() for name in names)


def _shell_reason(sources: list[Source], needs: set[str], rc: Latexmkrc | None) -> str:
    if package := next((name for name in _SHELL_PACKAGES if name in needs), None):
        return f"the package {package}"
    if "tikzexternalize" in needs:
        return "\\tikzexternalize"
    if any("\\write18" in source.code for source in sources if source.file.endswith(".tex")):
        return "\\write18"
    if _MAGIC_SHELL.search(sources[0].text):
        return "a comment in it"
    return rc.path.name if rc and rc.shell_escape else ""


def find_latexmkrc(root: Path, folder: Path) -> Latexmkrc | None:
    """The one beside a main file in `folder`, or else the one in `root`."""
    paths = (place / name for place in (folder, root) for name in ("latexmkrc", ".latexmkrc"))
    return next((_read_latexmkrc(path) for path in paths if path.is_file()), None)


def _read_latexmkrc(path: Path) -> Latexmkrc:
    text = _COMMENT.sub(lambda found: found[1] or "", read_text(path))
    found = Latexmkrc(path, shell_escape=bool(re.search(r"(?<!no)-shell-escape|-write18", text)))
    found.ignored = [f"sub {name}" for name in _SUBROUTINE.findall(text)]
    mode, programs = None, {}
    for statement in map(str.strip, _STATEMENT.findall(_SUBROUTINE.sub("", text))):
        name = named[0] if (named := _NAME.search(statement)) else ""
        if paths := _PATHS.match(statement):
            found.folders += _folders(path.parent, paths[1])
        elif name == "@default_files":
            names = re.findall(r"[^\s'\",()=]+", statement.partition("=")[2])
            found.mains += [(path.parent / one).with_suffix(".tex") for one in names if one != "qw"]
        elif name == "$pdf_mode" and (number := re.search(r"=\s*['\"]?([145])", statement)):
            mode = _MODES[number[1]]
        elif name in ("$pdflatex", "$xelatex", "$lualatex", "$latex") and (
            program := re.search(r"(?:pdf|xe|lua)latex", statement.partition("=")[2])
        ):
            programs[name[1:]] = program[0]
        elif name and name not in found.ignored:
            found.ignored.append(name)
    found.engine = programs.get(mode or "pdflatex", mode)
    return found


def _folders(base: Path, value: str) -> list[Path]:
    """The folders that exist, among those in some Perl strings. Two slashes add subfolders."""
    folders = []
    for string in re.findall(_STRING, re.sub(r"\$ENV\s*\{[^}]*\}", "", value)):
        for name in filter(None, re.split("[:;]", string[1:-1])):
            if name.strip("/") and not Path(name).is_absolute() and (base / name).is_dir():
                below = Project(base).walk(base / name) if name.endswith("//") else []
                folders += [base / name, *(folder for folder, _ in below)]
    return folders
