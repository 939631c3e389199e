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
from factpress.results.steps.declared import DeclaredStep, fixed_part
from factpress.results.steps.scratch import Scratch
from factpress.results.steps.scripts import Named, is_installed

PROSE = (".tex", ".j2", ".md", ".bib", "pyproject.toml")  # to name one is not yet to read it
_MOST_FILES = 1000  # that count as read when a script names their folder, outside the project
# These choose a program's packages and start-up files, or how it sorts text and reads dates.
_SETUP = "HOME PYTHONPATH R_LIBS* R_PROFILE* R_ENVIRON* MATPLOTLIBRC MPLCONFIGDIR LANG LC_* TZ"


class Accesses:
    """All that one run of a step looked at, by real and absolute paths."""

    def __init__(self, step: DeclaredStep, copy: Scratch, named: Named, declared: set[str]) -> None:
        self.step, self.scratch, self.named, self.root = step, copy, named, step.project.root
        self.paths: dict[str, set[Path]] = defaultdict(set)  # by kind of input
        self.bypassed: set[Path] = set()  # the project's own files, reached without the copy
        self.variables, self.installed = named.variables, named.installed
        self.versions, self._declared = dict[str, str](), declared
        read, written = copy.touched()
        self._as_code = {self.root / name for name in declared - read if copy.tells_reads}
        self._opened: set[Path] = set()  # by the author's code, as data
        read, self.overwritten = read | declared, written - declared
        self._listed = {self.root / name for name in read if (copy.root / name).is_dir()}
        self.paths["files"] = {paths.absolute(self.root / name) for name in read} - self._listed
        named.add(self.paths["files"])
        for line in read_text(copy.report).split("\n"):
            if found := re.fullmatch(r"(\w+)\t([01])\t([^\0]+)", line):
                self._add_report(found[1], found[3], found[2] == "1")
        self.paths["folders"] |= self._listed
        self._add_named(named)

    def _add_report(self, kind: str, name: str, by_author: bool) -> None:
        given = paths.absolute(name)
        path = self.scratch.original(given)
        is_opened = os.path.isdir(path) if kind == "folders" else os.path.isfile(path)
        self._opened.update([path] if kind == "files" and by_author else [])
        if kind == "code":
            self._as_code.add(path)
        elif kind == "version":
            self.versions.update([name.partition(" ")[::2]])
        elif kind == "variables":
            self.variables.update([name] if by_author else [])
        elif kind == "installed":
            self._add_package(path)
        elif kind == "searched" or (not by_author and self.root.is_relative_to(path)):
            self._listed.discard(path)  # Python looked for a module, or a library for the root
        elif any(map(path.is_relative_to, (self.scratch.top, ENGINE))) or paths.is_system(path):
            pass
        elif is_installed(path, self.root):
            self.installed.update([] if os.path.isdir(path) else [path])
        elif path.is_relative_to(self.root):
            self.paths[kind].add(path)
            self.bypassed.update([path] if path == given else [])
        elif by_author or path in self.named.files or (is_opened and not _is_hidden(path)):
            self.paths["files" if os.path.isfile(path) else kind].add(path)
        elif is_opened or not os.path.isdir(path):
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
        relative = self.step.project.relative
        if named.names_root:
            self.bypassed |= named.files - self.paths["files"]
        # One script may serve several steps, and name files that a build makes later.
        files = named.files - named.outputs
        self.paths["exists"] |= (files := {f for f in files if not is_generated(relative(f))})
        self.paths["files"] |= {file for file in files if not file.name.endswith(PROSE)}
        shared = (self.root, Path.home(), Path(gettempdir()))
        own = [self.root / file for file in (*self.step.outputs, self.step.values) if file]
        for pattern in (p for p in named.patterns if not any(file.match(str(p)) for file in own)):
            folder = Path(fixed_part(pattern.as_posix()))
            matches = glob.glob(paths.as_pattern(str(pattern)))  # noqa: PTH207
            if folder.is_relative_to(self.root):
                self.paths["folders"].update([folder] if matches or folder != self.root else [])
            elif not (shared[2].is_relative_to(folder) or is_installed(folder, self.root)):
                self.paths["folders"].add(folder)
                self.paths["files"].update(map(Path, matches))
        if not self.scratch.tells_reads:
            self.paths["folders"] |= {f for f in named.folders if self.root in f.parents}
        for folder in (tree for tree in named.trees if not tree.is_relative_to(self.root)):
            present = filter(os.path.exists, self.paths["files"])
            if not any(path.is_relative_to(folder) for path in (*shared, *present)):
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
        scratch, wanted = self.scratch, {*self.names("files"), *self.names("folders")}
        return sorted(
            name
            for name in {*wanted, *self.names("exists")}
            if (path := self.root / name) not in self.bypassed
            and not name.startswith("../")
            and os.path.exists(path)
            and (name in wanted & scratch.stand_ins or not scratch.had(name))
        )

    def changed(self, path: Path) -> bool:
        """Whether a file was written while the step ran."""
        return os.path.isfile(path) and system.changed_at(path.stat()) > self.scratch.started

    def inputs(self, earlier: Inputs) -> Inputs:
        """For the record. `earlier` are those of the run before."""
        project = self.step.project
        inputs = {k: take(project, k, self.names(k)) for k in ("files", "exists", "folders")}
        for name in inputs["folders"].keys() & self.scratch.listings.keys():
            inputs["folders"][name] = self.scratch.listings[name]
        inputs["code"] = fingerprints(dict(self._modules(inputs["files"])), "", "")
        inputs["files"] = {
            n: found for n, found in inputs["files"].items() if n not in inputs["code"]
        }
        for name in [name for name in inputs["files"] if self.changed(self.root / name)]:
            inputs["files"][name] = CHANGED_WHILE_RUNNING
            was_input = earlier.get("files", {}).get(name) not in (None, CHANGED_WHILE_RUNNING)
            if name.startswith("../") and not was_input:  # so the step itself writes it
                del inputs["files"][name]
        return inputs | {"variables": take(project, "variables", self.variables)}

    def _modules(self, files: Collection[str]) -> Iterator[tuple[str, Code]]:
        """The Python scripts whose comments cannot matter, as they were when the step began."""
        found = self._as_code - self._opened - self.named.outputs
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


def _is_hidden(path: Path) -> bool:
    return any(part[0] == "." or part in ("Library", "AppData") for part in path.parts)
