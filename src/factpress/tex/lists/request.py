"""What a pass of TeX leaves, the lists that it asks for, and what their programs give back."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from factpress.base import system
from factpress.base.diagnostics import Diagnostic, failure
from factpress.base.files import decode_text, encode_text, text_or_empty
from factpress.syntax.bib.entries import Entry
from factpress.tex.stage import Stage
from factpress.tex.workspace import Workspace

_MOST_SHOWN = 600  # characters of what a program printed
# The packages of Debian and of TeX Live that hold a program, where they do not have its name.
_PACKAGES = {
    "bibtex": ("texlive-binaries", "bibtex"),
    "makeindex": ("texlive-binaries", "makeindex"),
    "mpost": ("texlive-metapost feynmf", "metapost"),
}
_ITEM = re.compile(r"\\(?:bibitem|entry)\s*(?:\[.*?\](?=[%\s]*\{))?[%\s]*\{([^{}]+)\}", re.S)
_NO_FILE = re.compile(
    r"^(?:Package [\w-]+ Warning: )?No file [`\"]?(\S.*?\.\w+)['\"]?(?:\.$| on )", re.M
)


@dataclass(frozen=True)
class Pass:
    """One run of TeX that has ended. Its files go by their paths inside `output`."""

    workspace: Workspace
    stage: Stage
    output: Path

    def text(self, name: str) -> str:
        return text_or_empty(self.output / name)

    @cached_property
    def log(self) -> str:
        return self.text(f"{self.stage.job}.log")

    @cached_property
    def _recorder(self) -> str:
        return self.text(f"{self.stage.job}.fls")

    def recorded(self, kind: str) -> list[str]:
        """Its INPUT or OUTPUT files in `output`. Those moved here have bare names."""
        pattern = rf"^{kind} (?:.*{re.escape(self.output.name)}/|(?!/|\.\./))(.+)$"
        names = map(os.path.normpath, re.findall(pattern, self._recorder, re.M))
        return [name for name in dict.fromkeys(names) if (self.output / name).is_file()]

    @cached_property
    def written(self) -> list[str]:
        """What this pass wrote. A file left by a package that is no longer used is not here."""
        return self.recorded("OUTPUT")

    @cached_property
    def missing(self) -> list[str]:
        """The files that LaTeX looked for and went on without."""
        return list(dict.fromkeys(_NO_FILE.findall(self.log)))

    def asked_for(self, name: str) -> bool:
        """Whether TeX sought a file, whether it found ours, the author's or none."""
        opened = re.search(rf"^INPUT (.*/)?{re.escape(name)}$", self._recorder, re.M)
        return bool(opened) or name in self.missing

    def candidates(self, name: str) -> list[Path]:
        """Where a program looks for a file until it finds it, apart from TeX's own folders."""
        workspace = self.workspace
        if name.startswith(("./", "../")):
            return [Path(os.path.normpath(workspace.folder / name))]
        elsewhere = (*workspace.variable_folders(), *workspace.variable_folders(trees=True))
        paths = [folder / name for folder in (self.output, *workspace.search_path, *elsewhere)]
        last = next((place for place, path in enumerate(paths) if path.is_file()), len(paths))
        return paths[: last + 1]

    def find(self, name: str) -> Path | None:
        return next(filter(Path.is_file, self.candidates(name)), None)

    def place_of(self, command: str) -> tuple[str, int | None]:
        """Where the author first uses a command that matches this pattern, or the main file."""
        for file in self.stage.files.values():
            if first := next(file.source.commands(command, arguments=0), None):
                return file.place_at(first.start)
        return self.workspace.document.main, None


class Request(NamedTuple):
    """One list to make. The program runs again only if this, or one of its `inputs`, changes."""

    program: str
    make: Callable[[Run], Lists]
    product: str  # the file that TeX will read
    text: str  # the part of what TeX wrote that the program needs
    inputs: Sequence[str] = ()  # the names of styles and databases
    options: Sequence[str] = ()


@dataclass
class Lists:
    """What one or more requests gave."""

    made: dict[str, bytes] = field(default_factory=dict)  # by the name that TeX asks for
    findings: list[Diagnostic] = field(default_factory=list)
    read: list[Path] = field(default_factory=list)  # the author's files, present or only sought
    cited: dict[str, list[Entry]] = field(default_factory=dict)  # by .bib file, in its order

    @property
    def entries(self) -> list[Entry]:
        return [entry for listed in self.cited.values() for entry in listed]

    def add(self, other: Lists) -> None:
        self.made |= other.made
        self.findings += other.findings
        self.read += other.read
        for file, entries in other.cited.items():
            both = {(e.line, e.text): e for e in (*self.cited.get(file, []), *entries)}
            self.cited[file] = sorted(both.values(), key=lambda entry: entry.line)

    def entry(self, key: str) -> Entry | None:
        return next((entry for entry in self.entries if entry.key.lower() == key.lower()), None)

    def entry_at(self, file: str, line: int | None) -> Entry | None:
        """The entry from which a line of a finished bibliography was made. TeX names `file`."""
        name = next((name for name in self.made if f"/{file}".endswith(f"/{name}")), "")
        above = b"\n".join(self.made.get(name, b"").split(b"\n")[: line or 0])
        keys = _ITEM.findall(decode_text(above))
        return self.entry(keys[-1]) if keys else None


class Run(NamedTuple):
    """One request being served, in an empty folder of its own."""

    request: Request
    after: Pass
    scratch: Path

    def write(self, name: str, text: str) -> str:
        """Put a file in the folder, and give its path as an argument for the program."""
        (self.scratch / name).write_bytes(encode_text(text))
        return self.after.workspace.argument(self.scratch / name)

    def read(self, name: str) -> bytes | None:
        path = self.scratch / name
        return path.read_bytes() if path.is_file() else None

    def program(self, *arguments: str, folder: Path | None = None) -> tuple[int, str]:
        """The program's exit code and what it printed. It runs in `folder`, or the author's."""
        workspace, program = self.after.workspace, self.request.program
        if not shutil.which(program):
            message = f"{program} is needed to make {self.request.product}, and is not on the PATH"
            packages = _PACKAGES.get(program, (program, program))
            raise failure(None, None, message, system.install_hint(*packages))
        if folder:  # a workspace takes its folder, and its relative paths, from the main file
            main = workspace.project.relative(folder / "main")
            workspace = replace(workspace, document=replace(workspace.document, main=main))
        # The program must write into the scratch folder, which is not its working directory.
        return workspace.run([program, *arguments], self.after.output, openout_any="a")

    def failed(self, printed: str, code: str = "") -> Diagnostic:
        """A finding for a program that made nothing."""
        message = f"{self.request.program} made no {self.request.product}"
        hint = f"it printed: {printed[-_MOST_SHOWN:].strip()}" if printed.strip() else ""
        main = self.after.workspace.document.main
        return Diagnostic(main, None, message, hint, code=code, subject=self.request.product)
