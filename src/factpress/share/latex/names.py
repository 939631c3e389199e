"""Give an export's files names that arXiv takes, and make the LaTeX ask for them by those."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from factpress.syntax.latex import vocabulary
from factpress.syntax.latex.source import Source
from factpress.tex.workspace import Workspace

_LOADERS = (vocabulary.LOADERS, r"include\w*", "input", "bibliography(?:style)?")
_WRITTEN_OUT = re.compile(r"[^{}\\#\n]+")  # a name with no macro in it


def safe_name(name: str) -> str:
    ascii_only = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    parts = (re.sub(r"[^A-Za-z0-9_+.-]+", "-", part) for part in ascii_only.split("/"))
    parts = (re.sub(r"^[-.]+|-+(?=\.|$)", "", part) for part in parts if part.strip("."))
    return "/".join(part or "file" for part in parts)


class Names:
    """Each file's name in an export, which is one folder in place of a build's search path."""

    def __init__(
        self,
        workspace: Workspace,
        paths: Iterable[Path],
        texts: Iterable[str],
        as_pdf: Iterable[Path],
    ) -> None:
        self._folders = [folder.resolve() for folder in workspace.search_path]
        self._beside = workspace.folder.resolve()
        listed = "".join(
            c.argument for text in texts for c in Source.of(text).commands("graphicspath")
        )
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
