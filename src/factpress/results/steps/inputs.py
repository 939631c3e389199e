"""A step's inputs, from what its scripts name, its programs report and its copy shows."""
# ruff: noqa: PTH110, PTH112, PTH113 (pathlib raises an error for a word that is too long)

import glob
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import gettempdir

from factpress.base import system
from factpress.base.files import read_text
from factpress.base.installation import ENGINE, distributions_by_module
from factpress.base.tree import is_litter
from factpress.results import paths
from factpress.results.fingerprints import is_generated, take
from factpress.results.privacy import private_paths
from factpress.results.python.code import Code, fingerprints, parse_code
from factpress.results.record import CHANGED_WHILE_RUNNING, Inputs
from factpress.results.steps.declared import DeclaredStep, fixed_part, is_pattern
from factpress.results.steps.scratch import Scratch
from factpress.results.steps.scripts import Named, is_installed

PROSE = (".tex", ".j2", ".md", ".bib", "pyproject.toml")  # to name one is not yet to read it
_MOST_FILES = 1000  # that count as read when a script names their folder, outside the project
_REPORT_LINE = re.compile(r"^(\w+)\t([01])\t([^\0\n]+)$", re.M)  # see results/startup/
# These choose a program's packages and start-up files, or how it sorts text and reads dates.
_SETUP = "HOME PYTHONPATH R_LIBS* R_PROFILE* R_ENVIRON* MATPLOTLIBRC MPLCONFIGDIR LANG LC_* TZ"


class Accesses:
    """All that one run of a step looked at, by real and absolute paths."""

    def __init__(self, step: DeclaredStep, copy: Scratch, named: Named, declared: set[str]) -> None:
        self.step, self.scratch, self.named, self.root = step, copy, named, step.project.root
        self.paths: dict[str, set[Path]] = defaultdict(set)  # by kind of input
        self.bypassed: set[Path] = set()  # the project's own files, reached without the copy
        self.installed, self.versions, self._declared = named.installed, dict[str, str](), declared
        read, written = copy.touched()
        self.overwritten = written - declared
        # A Python script counts without its comments if it was run or unread, and never opened.
        self._as_code = {self.root / name for name in declared - read if copy.tells_reads}
        self._as_data: set[Path] = set()
        self._listed = {self.root / name for name in read if (copy.root / name).is_dir()}
        self.paths["files"] = {
            paths.absolute(self.root / n) for n in read | declared
        } - self._listed
        named.add(self.paths["files"])
        for kind, by_author, name in _REPORT_LINE.findall(read_text(copy.report)):
            if kind == "version":
                program, _, version = name.partition(" ")
                self.versions[program] = version
            elif kind != "variables":
                self._add_reported(kind, paths.absolute(name), by_author == "1")
            elif by_author == "1":
                named.variables.add(name)
        self.paths["folders"] |= self._listed - self.paths["searched"]
        self._add_named(named)

    def _add_reported(self, kind: str, given: Path, by_author: bool) -> None:
        path = self.scratch.original(given)
        is_ours = path.is_relative_to(self.scratch.top.parent) or path.is_relative_to(ENGINE)
        is_there = os.path.isdir(path) if kind == "folders" else os.path.isfile(path)
        if kind == "files" and by_author:
            self._as_data.add(path)
        if kind == "code":
            self._as_code.add(path)
        elif kind == "installed":
            self._add_package(path)
        elif kind == "searched" or (not by_author and self.root.is_relative_to(path)):
            self.paths["searched"].add(path)  # by Python for a module, or a library for the root
        elif is_ours or paths.is_system(path):
            pass
        elif kind == "patterns":
            self.named.patterns.add(path)
        elif is_installed(path, self.root):
            if not os.path.isdir(path):
                self.installed.add(path)
        elif path.is_relative_to(self.root):
            self.paths[kind].add(path)
            if path == given:
                self.bypassed.add(path)
        elif by_author or path in self.named.files or (is_there and not _is_hidden(path)):
            self.paths["files" if os.path.isfile(path) else kind].add(path)
        elif is_there or not os.path.isdir(path):
            self.installed.add(path)  # a library's own settings, such as a matplotlibrc

    def _add_package(self, path: Path) -> None:
        """`path` is an R package's DESCRIPTION, a Python package, or a start-up file."""
        if path.parent.name.endswith("-packages") and path.exists():
            provided = distributions_by_module((str(path.parent),)).get(path.stem, [])
            self.versions.update(info.stem.partition("-")[::2] for info in provided)
            self.installed.update(provided or [path])
            return
        self.installed.add(path)
        text = read_text(path) if path.name == "DESCRIPTION" and path.is_file() else ""
        if "Priority: base" not in text and (found := re.search(r"(?m)^Version: *(\S+)", text)):
            self.versions.setdefault(path.parent.name, found[1])

    def _add_named(self, named: Named) -> None:
        """What scripts name, since compiled code and other programs report nothing."""
        project = self.step.project
        if named.names_root:
            self.bypassed |= named.files - self.paths["files"]
        # One script may serve several steps, and name files that a build makes later.
        files = {f for f in named.files - named.outputs if not is_generated(project.relative(f))}
        self.paths["exists"] |= files
        self.paths["files"] |= {file for file in files if not file.name.endswith(PROSE)}
        own = [self.root / file for file in (*self.step.outputs, self.step.values) if file]
        for pattern in (p for p in named.patterns if not any(file.match(str(p)) for file in own)):
            self._add_pattern(pattern)
        if not self.scratch.tells_reads:
            self.paths["folders"] |= {f for f in named.folders if self.root in f.parents}
        for folder in (tree for tree in named.trees if not tree.is_relative_to(self.root)):
            self._add_outside_folder(folder)

    def _add_pattern(self, pattern: Path) -> None:
        top, matches = Path(fixed_part(pattern.as_posix())), _matches(pattern)
        if top.is_relative_to(self.root):  # the copy tells which files were read
            if matches or top != self.root:
                self.paths["folders"].add(top)
            if top in self._listed or not self.scratch.tells_reads:
                self._add_below(pattern, top)
        elif not (Path(gettempdir()).is_relative_to(top) or is_installed(top, self.root)):
            self.paths["folders"].add(top)
            self.paths["files"].update(matches)
            self._add_below(pattern, top)

    def _add_below(self, pattern: Path, top: Path) -> None:
        """To match runs/*/done.txt is to look in each folder of runs/, without listing it."""
        for part in (part for part in (pattern, *pattern.parents) if top in part.parent.parents):
            for folder in filter(os.path.isdir, _matches(part.parent)):
                if is_generated(f"{self.step.project.relative(folder)}/"):
                    continue
                if not is_pattern(part.name):
                    self.paths["exists"].add(folder / part.name)
                elif not top.is_relative_to(self.root):
                    self.paths["folders"].add(folder)

    def _add_outside_folder(self, folder: Path) -> None:
        """All of it counts as read, unless it is a common place or holds a known input."""
        inputs = filter(os.path.exists, self.paths["files"])
        known = (self.root, Path.home(), Path(gettempdir()), *inputs)
        if not any(path.is_relative_to(folder) for path in known):
            inside = list(islice(paths.contents(folder), _MOST_FILES + 1))
            for path in inside if len(inside) <= _MOST_FILES else [folder]:
                self.paths["folders" if path.is_dir() else "files"].add(path)

    def names(self, kind: str) -> list[str]:
        """The inputs of one kind, without what the step makes and what a clone would lack."""
        names = []
        for path in self.paths[kind] - (self.paths["files"] if kind == "exists" else set()):
            name, copy = self.step.project.relative(path), self.scratch.copy_of(path)
            is_made = os.path.exists(copy) and not os.path.exists(path)
            is_own = self.step.writes(name) or (is_disposable(name) and name not in self._declared)
            if not (is_own or (kind != "folders" and (is_made or os.path.isdir(path)))):
                names.append(name)
        return sorted(set(names) - self.overwritten)

    def not_copied(self) -> list[str]:
        """What the program would have found otherwise in the project itself."""
        scratch, read = self.scratch, {*self.names("files"), *self.names("folders")}
        absent = {name for name in (*read, *self.names("exists")) if not scratch.had(name)}
        inside = (
            name for name in absent | (read & scratch.stand_ins) if not name.startswith("../")
        )
        in_copy = (name for name in inside if self.root / name not in self.bypassed)
        return sorted(name for name in in_copy if os.path.exists(self.root / name))

    def changed(self, path: Path) -> bool:
        """Whether a file was written while the step ran."""
        return os.path.isfile(path) and system.changed_at(path.stat()) > self.scratch.started

    def inputs(self, earlier: Inputs) -> Inputs:
        """For the record. `earlier` are those of the run before."""
        project, names = self.step.project, self.names("files")
        code = fingerprints(dict(self._modules(names)), "", "")
        files = take(project, "files", set(names) - code.keys())
        for name in [name for name in files if self.changed(self.root / name)]:
            files[name] = CHANGED_WHILE_RUNNING
            was_input = earlier.get("files", {}).get(name) not in (None, CHANGED_WHILE_RUNNING)
            if name.startswith("../") and not was_input:  # so the step itself writes it
                del files[name]
        folders = take(project, "folders", self.names("folders"))
        return {
            "files": files,
            "exists": take(project, "exists", self.names("exists")),
            "folders": {name: self.scratch.listings.get(name, folders[name]) for name in folders},
            "code": code,
            "variables": take(project, "variables", self.named.variables),
        }

    def _modules(self, files: Collection[str]) -> Iterator[tuple[str, Code]]:
        """The Python scripts whose comments cannot matter, as they were when the step began."""
        found = self._as_code - self._as_data - self.named.outputs
        found -= {path for path in self.bypassed if self.changed(path)}
        names = {self.step.project.relative(p) for p in found if p.suffix == ".py"} & {*files}
        # A clone may lack a private script, as it may lack private data.
        for name in names.difference(private_paths(self.step.project, names)):
            folder = self.root if self.root / name in self.bypassed else self.scratch.root
            with suppress(OSError, SyntaxError, ValueError):  # it is for another version of Python
                yield name, parse_code((folder / name).read_bytes())

    def machine(self) -> Inputs:
        installed = [str(path) for path in self.installed if not self.changed(path)]
        # Git keeps no empty folder, so a folder's presence is no input for the record.
        folders = [str(path) for path in self.paths["exists"] if os.path.isdir(path)]
        names = {"installed": installed, "exists": folders, "variables": _SETUP.split()}
        names["programs"] = list(self.named.programs)
        return {kind: take(self.step.project, kind, names[kind]) for kind in names}


def is_disposable(name: str) -> bool:
    """Whether programs leave such a file behind as they work."""
    return name.endswith(("Rplots.pdf", ".Rout", ".pyc")) or any(map(is_litter, name.split("/")))


def _matches(pattern: Path) -> list[Path]:
    return list(map(Path, glob.glob(paths.as_pattern(str(pattern)))))  # noqa: PTH207


def _is_hidden(path: Path) -> bool:
    return any(part[0] == "." or part in ("Library", "AppData") for part in path.parts)
