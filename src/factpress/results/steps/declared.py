"""What a step's settings declare, and the files that their paths and patterns stand for."""

from __future__ import annotations

import glob
import posixpath
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile
from pathlib import Path, PurePosixPath

from factpress.base.cache import has_checksum
from factpress.base.diagnostics import Diagnostic
from factpress.base.settings import Project
from factpress.base.toml import TomlTable
from factpress.base.tree import Disk, is_litter
from factpress.data.pins import load_pins
from factpress.results.record import RESULTS_FOLDER, load_record
from factpress.results.sweeps import filled, grid_mistake, points


@dataclass
class DeclaredStep:
    """One table under `[tool.factpress.steps]`. Its paths are from the project's root."""

    project: Project = field(repr=False)
    table: TomlTable = field(repr=False)
    name: str
    command: list[str]  # empty if its values were made elsewhere
    inputs: list[str]
    outputs: Sequence[str]
    values: str

    def __post_init__(self) -> None:
        self.about = self.notebook or shlex.join(self.command) or f"read from {self.values}"

    @property
    def notebook(self) -> str:
        only = self.command[0] if len(self.command) == 1 else ""
        return only if only.endswith(".ipynb") else ""

    @property
    def patterns(self) -> list[str]:
        """Each must match a file."""
        return self.inputs if self.command else [self.values]

    def mistake(self, message: str, hint: str = "", setting: str = "") -> Diagnostic:
        return Diagnostic(self.table.file, self.table.line(setting), message, hint)

    def writes(self, file: str) -> bool:
        is_values = bool(self.command and self.values) and covers(self.values, file)
        return is_values or file in self.outputs

    def reads_of(self, outputs: Outputs) -> list[str]:
        """Those outputs of other steps that the settings make its inputs."""
        words = (posixpath.normpath(word.rpartition("=")[2]) for word in self.command)
        declared = (f for p in self.patterns for f in outputs.under(fixed_part(p)) if covers(p, f))
        return [f for f in (*words, *declared) if f in outputs.steps and not self.writes(f)]

    def matches(self, pattern: str) -> list[str]:
        """The inputs that a pattern stands for now. A pinned file counts before it is fetched."""
        root = self.project.root
        pinned = (pin.path for pin in load_pins(root).values() if covers(pattern, pin.path))
        # A wide pattern, such as "data", leaves out what every build writes.
        ours = tuple(f"{top}/" for top in ("build", RESULTS_FOLDER) if not covers(top, pattern))
        files = {*files_matching(root, pattern), *pinned}
        return sorted(file for file in files if not (self.writes(file) or file.startswith(ours)))

    def input_files(self) -> list[str]:
        return sorted({file for pattern in self.patterns for file in self.matches(pattern)})


class Outputs:
    """The files that the settings say steps write, indexed since a sweep may have thousands."""

    def __init__(self, project: Project) -> None:
        self.steps: dict[str, str] = {}  # the name of the step or the run that writes each file
        self.children: dict[str, dict[str, None]] = {}  # what is due in each folder, in order
        for name, given in project.steps.items():
            over, files = given.get("over"), given.get("outputs", [])
            for run, point in ({name: {}} if grid_mistake(over) else points(name, over)).items():
                self.steps |= {posixpath.normpath(filled(file, point)): run for file in files}
        for file in self.steps:
            for place, folder in pairwise([file, *map(str, PurePosixPath(file).parents)]):
                self.children.setdefault(folder, {})[place] = None

    def under(self, name: str) -> list[str]:
        """The output of this name, or those in this folder."""
        inner = (file for child in self.children.get(name, ()) for file in self.under(child))
        return [name] if name in self.steps else list(inner)


_outputs: dict[str, Outputs] = {}  # by the text of the settings


def step_outputs(project: Project) -> Outputs:
    if (text := project.step_settings.text) not in _outputs:
        _outputs[text] = Outputs(project)
    return _outputs[text]


def computed_files(project: Project) -> dict[str, str]:
    """The files that are as a step wrote them, by path from the root, with that step's name."""
    return {
        file: name
        for name in set(step_outputs(project).steps.values())
        if (record := load_record(project.root, "step", name))
        for file, recorded in record.outputs.items()
        if has_checksum(project, project.root / file, recorded)
    }


def is_pattern(name: str) -> bool:
    """Only `*` and `?` are special: brackets are common in the names of real files."""
    return "*" in name or "?" in name


def fixed_part(pattern: str) -> str:
    """The folders before the first wildcard. For a plain path, all of it."""
    return "/".join(takewhile(lambda part: not is_pattern(part), pattern.split("/"))) or "."


def files_matching(root: Path, pattern: str) -> list[str]:
    """Sorted paths from the root. A folder that matches stands for all the files under it."""
    found = glob.iglob(pattern.replace("[", "[[]"), root_dir=root, recursive=True)  # noqa: PTH207
    disk, files = Disk(root), set()
    for name in (Path(name).as_posix() for name in found):
        files.update([name] if disk.is_file(name) else disk.files(name, skip=_is_hidden))
    return sorted(file for file in files if covers(pattern, file))


def covers(pattern: str, file: str) -> bool:
    """Whether `files_matching` would give this file, if it existed."""
    return _covers([] if pattern == "." else pattern.split("/"), file.split("/"))


def _covers(pattern: Sequence[str], path: Sequence[str]) -> bool:
    if not pattern:
        return not any(map(_is_hidden, path))
    if not path or (is_pattern(pattern[0]) and pattern[0][0] != "." and _is_hidden(path[0])):
        return False
    if pattern[0] == "**":
        return _covers(pattern[1:], path) or _covers(pattern, path[1:])
    return fnmatchcase(path[0], pattern[0].replace("[", "[[]")) and _covers(pattern[1:], path[1:])


def _is_hidden(name: str) -> bool:
    return (basename := posixpath.basename(name)).startswith(".") or is_litter(basename)
