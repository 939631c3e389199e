"""Find the main documents in a folder of LaTeX, and what would clash with our commands."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from factpress.base.diagnostics import Failure, failure
from factpress.base.settings import RESERVED_NAMES, Document, Project
from factpress.front.init.setup import find_latexmkrc, find_setup
from factpress.front.init.strays import foremost, set_aside
from factpress.render.rendering import Rendering
from factpress.render.standalone import read_standalone
from factpress.share.button import is_generated
from factpress.syntax.latex.scan import COMMANDS

_PARTS = ("standalone", "subfiles")  # the classes of files that belong to another
_ROOT = re.compile(r"^%\s*!\s*TeX\s+root\s*=\s*(.*\S)", re.I | re.M)


@dataclass(frozen=True)
class Survey:
    root: Path
    documents: dict[str, Document]
    commands: dict[str, str]  # ours, under other names where the LaTeX has taken the usual ones
    shell_reasons: dict[str, str]  # what asks for shell escape, by main file. Only authors give it.
    foremost: str  # the main file of the likeliest main document
    set_aside: dict[str, str]  # other main files, and what they seem
    ignored: dict[str, list[str]]  # settings, by their latexmkrc
    readable: list[str]  # all LaTeX files that could be read

    @property
    def project(self) -> Project:
        return Project(self.root, dict(self.documents), commands=self.commands)


def latex_files(root: Path) -> list[str]:
    """The LaTeX files and templates under `root`, as paths from it."""
    paths = (folder / name for folder, names in Project(root).walk() for name in names)
    latex = (path for path in paths if path.name.endswith((".tex", ".tex.j2")) and path.is_file())
    files = (path.relative_to(root).as_posix() for path in latex)
    return sorted(file for file in files if not is_generated(file))


def survey(root: Path, files: list[str]) -> Survey:
    project, read = Project(root), {}
    for file in files:
        with suppress(Failure):  # such as a huge generated file; a build that needs it says so
            read[file] = read_standalone(project, file)
    classes = {file: kind for file in read if (kind := _document_class(read[file]))}
    included = {part for file in classes for part in read[file].sources if part != file}
    mains = [file for file in classes if file not in included and classes[file] not in _PARTS]
    if not mains:
        message = f"there is LaTeX here ({files[0]}), but no file with a \\documentclass and a body"
        hint = "run it in the folder that holds the main file; for a starter, name a new folder"
        raise failure(None, None, message, hint)
    rcs = {file: find_latexmkrc(root, (root / file).parent) for file in mains}
    declared = [path for rc in rcs.values() if rc for path in rc.mains]
    for file, rendering in read.items():
        declared += [(root / file).parent / name for name in _ROOT.findall(rendering.sources[file])]
    aside = set_aside({file: read[file] for file in mains}, set(map(project.relative, declared)))
    mains = [file for file in mains if file not in aside]
    kinds = {file: "slides" if "beamer" in classes[file] else "paper" for file in mains}
    taken = {
        token.argument
        for file in mains
        for part in read[file].sources | read[file].local_styles()
        for token in read[file].files.source(part).tokens
        if token.kind == "redefined"
    }
    setups = [find_setup(name, read[file], rcs[file]) for name, file in _named(root, kinds).items()]
    return Survey(
        root,
        {document.name: document for document, _ in setups},
        {name: f"fact{name}" if name in taken else name for name in COMMANDS},
        {document.main: reason for document, reason in setups if reason},
        foremost(mains, read),
        aside,
        {project.relative(rc.path): rc.ignored for file in mains if (rc := rcs[file])},
        list(read),
    )


def _document_class(rendering: Rendering) -> str | None:
    """The class of a file that, with what it includes, has both a class and a body."""
    sources = [rendering.files.source(file) for file in rendering.sources]
    if any(begin.argument == "document" for s in sources for begin in s.commands("begin")):
        return next(filter(None, (source.document_class for source in sources)), None)
    return None


def _named(root: Path, kinds: dict[str, str]) -> dict[str, str]:
    """A lone paper is `paper` and a lone talk `slides`. Others are named after their files.

    No name is one whose PDF would replace a file in a build/ folder of the author's.
    """
    counts = Counter(kinds.values())
    stems = {file: PurePosixPath(file).name.partition(".tex")[0] for file in kinds}
    documents: dict[str, str] = {}
    for file, kind in kinds.items():
        is_shared = list(stems.values()).count(stems[file]) > 1
        words = file.partition(".tex")[0] if is_shared else stems[file]
        plain = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode()
        name = kind if counts[kind] == 1 else "-".join(re.findall(r"\w+", plain.lower())) or kind
        while name in documents or name in RESERVED_NAMES or (root / f"build/{name}.pdf").exists():
            name += "-factpress" if name == kind else f"-{kind}"
        documents[name] = file
    return documents
