"""Which files may pass between the shared folder and Overleaf."""

import re
from pathlib import Path, PurePosixPath

from factpress.base.diagnostics import Diagnostic, failure
from factpress.base.git import Repository
from factpress.base.settings import SETTINGS_FILE, Project
from factpress.results.discover import discover
from factpress.results.record import load_record, output_checksums
from factpress.share.button import is_generated, is_plain

# Only these cross, since a list of the dangerous endings could never be complete.
_ENDINGS = frozenset(
    ".tex .ltx .tikz .pgf .pdf_tex .sty .cls .clo .def .cfg .fd .ldf "
    ".bib .bst .bbx .cbx .lbx .dbx .ist .pdf .png .jpg .jpeg .eps .svg .otf .ttf".split()
)
_PYTHON_SETTINGS = ("setup.cfg", "pyvenv.cfg")
# Hidden, or a name that some file system reads as another one.
_ODD_NAME = re.compile(r"^\.|^$|[\\:\x00-\x1f\x7f\u200c-\u200f\u202a-\u202e\ufeff]|[. ]$|~\d+$")


class Boundary:
    """A `name` is a path on Overleaf, and so from the shared folder."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.folder = folder = (project.root / project.overleaf.get("folder", ".")).resolve()
        if not (folder.is_dir() and project.is_authors(folder)):
            message = f"Overleaf's folder '{project.relative(folder)}' is no folder of the project"
            raise failure(SETTINGS_FILE, None, message)
        plain = filter(is_plain, project.documents.values())
        inside = [one for one in plain if project.folder(one).resolve().is_relative_to(folder)]
        if not inside:
            message = f"no document has a plain .tex main file in '{project.relative(folder)}'"
            hint = "Overleaf cannot run a template, but a plain main file may \\input one"
            raise failure(SETTINGS_FILE, None, message, hint)
        self.documents = [document for document in inside if document.default] or inside
        self.repository = Repository(Repository(project.root).top)  # it may lie above the project
        parts = folder.relative_to(self.repository.folder).parts
        self.prefix = "".join(f"{part}/" for part in parts)  # of its paths in the repository
        self._inputs, self._outputs = set[str](), set[str]()  # of producers, in lower case
        for producer in discover(project).producers:
            if record := load_record(project.root, producer.kind, producer.name):
                self._inputs |= set(map(str.casefold, record.names("files")))
                self._outputs |= set(map(str.casefold, output_checksums(producer.kind, record)))

    def uncommitted(self) -> list[Diagnostic]:
        """An error for each shared file that differs from HEAD. Any other file may."""
        options = ("--name-only", "--no-renames", "--relative", "-z")
        names = Repository(self.folder).fields("diff", *options, "HEAD", "--")
        message, hint = "it has changes that are not committed", "commit or stash them, then sync"
        shared = (self.shown(name) for name in names if not self.why_refused(name))
        return [Diagnostic(file, None, message, hint) for file in shared]

    def shown(self, name: str) -> str:
        """The file's path from the root. A name from Overleaf may hold control characters."""
        folder = self.project.relative(self.folder)
        text = name if name.isprintable() else ascii(name)
        return text if folder == "." else f"{folder}/{text}"

    def is_output(self, path: Path) -> bool:
        return self.project.relative(path).casefold() in self._outputs

    def why_not_text(self, path: Path) -> str:
        """Why a file is no part of the shared text. A co-author's \\input must not fetch it."""
        file = self.project.relative(path).casefold()
        if any(map(_ODD_NAME.search, file.split("/"))):
            return "its path is hidden or unsafe"
        if PurePosixPath(file).suffix not in _ENDINGS or path.name.casefold() in _PYTHON_SETTINGS:
            return "it is not LaTeX, a bibliography, a picture or a font"
        if self.is_output(path):
            return ""
        analyses = self.project.relative(self.project.root / self.project.analyses)
        for folder in ("data", "build", analyses):
            if file.startswith(f"{folder.casefold()}/"):
                return f"it lies in {folder}/"
        return "an analysis or step reads it" if file in self._inputs else ""

    def why_refused(self, name: str) -> str:
        """Why a file may not come in; nothing if it may."""
        if any(map(_ODD_NAME.search, name.split("/"))):
            return "its path is hidden or unsafe"
        path = self.folder / name
        if is_generated(name) or self.is_output(path):
            return "it is generated here"
        steps = [self.folder / part for part in (Path(name), *Path(name).parents[:-1])]
        if any(step.is_symlink() or (step / ".git").exists() for step in steps):
            return "its path here leads through a link or a submodule"
        return self.why_not_text(path)
