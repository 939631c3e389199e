"""Turn the tables under `[tool.factpress.steps]` into producers, with each mistake at its line."""

import keyword
import posixpath
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import digest
from factpress.base.settings import SETTINGS_FILE, Project
from factpress.base.toml import ANYTHING, TRUTH, Field, TomlTable
from factpress.data.pins import load_pins
from factpress.results.paths import without_home
from factpress.results.producer import Job, Outcome, Producer
from factpress.results.record import RESULTS_FOLDER, Record, load_record
from factpress.results.steps.declared import (
    DeclaredStep,
    covers,
    files_matching,
    is_pattern,
    step_outputs,
)
from factpress.results.steps.notebook import missing_for_notebook
from factpress.results.steps.values import ENDINGS
from factpress.results.sweeps import Point, Sweep, filled, grid_mistake, points


def _are_texts(values: object) -> bool:
    return isinstance(values, list) and all(type(v) is str and v.strip() for v in values)


_SETTINGS = {
    "run": Field(lambda value: _are_texts([value]), "a command, or the path of a notebook"),
    "inputs": Field(_are_texts, "a list of files, folders or patterns"),
    "outputs": Field(_are_texts, "a list of files"),
    "values": Field(lambda value: _are_texts([value]), "the path of a file, or a pattern"),
    "slow": TRUTH,
    "over": ANYTHING,
}
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\$`])*\"""", re.S)
_SHELL_SYNTAX = re.compile(r"^\w+=|&&|[|&;<>`$*\n]|(?<!\S)~")
# Between double quotes, TOML has already made a control character of the backslash in `a\train.py`.
_WINDOWS_PATH = re.compile(r"[\w.:/-]+(\\[\w.]|[\b\f\r\t]\w)\S*")
_NOT_FOR_OUTPUTS = ("..", ".", ".git", "build", RESULTS_FOLDER, SETTINGS_FILE)


@dataclass
class Step(DeclaredStep, Producer):
    """A declared step as a producer: whether it can run here, and whether its record holds."""

    slow: bool = False
    after: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.kind, self.parameters = "step", []
        self.file, self.line = self.table.file, self.table.line() or 1

    def missing_program(self, project: Project) -> str:
        if self.notebook:
            return missing_for_notebook(project.root / self.notebook)
        if not self.command:
            return ""
        program = self.command[0]
        if "/" in program and not program.startswith("/") and "/bin/" not in program:
            return ""  # the project's own script, which is an input
        is_here = shutil.which(project.root / program if "/" in program else program)
        return "" if is_here else f"{program} is not installed"

    def run(self, job: Job) -> Outcome:
        from factpress.results.steps.running import run_step

        if self.is_made_already() and not load_record(self.project.root, self.kind, self.name):
            first = "" if self.slow else "set `slow = true` and "
            command = f'factpress accept {self.task} --reason "..."'
            job.say(f"   Its files exist already. To keep them, stop now, {first}run: {command}")
        definition = self.definition()
        return replace(run_step(self, job), step=definition)

    def definition(self) -> dict[str, Any]:
        inputs = {pattern: digest(self.matches(pattern)) for pattern in self.patterns}
        return {"run": self.command, "inputs": inputs, "values": self.values}

    def is_made_already(self) -> bool:
        """Whether the project has every file that its command writes."""
        written = filter(None, [*self.outputs, self.values])
        return bool(self.command) and all(files_matching(self.project.root, x) for x in written)

    def redefined_since(self, record: Record) -> list[str]:
        then = record.step
        recorded = (then.get("run"), then.get("values"), set(then.get("inputs", ())))
        same = recorded == (self.command, self.values, set(self.patterns))
        if not same or sorted(record.outputs) != list(self.outputs):
            return [f"the settings of step '{self.name}'"]
        pins = load_pins(self.project.root)
        pinned = {pins[name].path for name in record.inputs.get("sources", ()) if name in pins}
        known = pinned.union(*(record.inputs.get(k, ()) for k in ("files", "code", "notebooks")))
        unnamed = record.inputs.get("unnamed", ())  # whose checksums cover any new file
        named = (
            without_home(self.project, file) for file in self.input_files() if file not in known
        )
        new = [f for f in named if f not in known and not any(covers(mask, f) for mask in unnamed)]
        return [f"the list of inputs (now with {new[0]})"] if new else []


def find_steps(project: Project) -> tuple[list[Producer], list[Diagnostic]]:
    """The project's steps, and the mistakes in their settings."""
    found: list[Producer] = []
    mistakes: list[Diagnostic] = []
    for name in project.steps:
        try:
            found += _declared(project, name, project.step_settings.table(name))
        except Failure as failed:
            mistakes += failed.diagnostics
    if mistakes:
        return found, mistakes
    outputs, writers = step_outputs(project), dict[str, Step]()
    for step in (each for each in found if isinstance(each, Step)):
        step.after = list(dict.fromkeys(outputs.steps[file] for file in step.reads_of(outputs)))
        for file in step.outputs:
            if (first := writers.setdefault(file.lower(), step)) is not step:
                message = f"{file} is an output of both '{first.name}' and '{step.name}'"
                is_shared = step.sweep and step.sweep == first.sweep
                hint = "give each step files of its own"
                hint = "put each {name} of `over` in its path" if is_shared else hint
                return found, [step.mistake(message, hint, "outputs")]
    return found, []


def _declared(project: Project, name: str, table: TomlTable) -> list[Producer]:
    """A step, or the runs of a sweep and then their table."""
    if not name.isidentifier() or keyword.iskeyword(name):
        hint = "it starts the keys of its values: use letters, digits and _"
        raise table.mistake("", f"a step cannot be named '{name}'", hint)
    table.check(_SETTINGS)
    given = table.data
    if "run" not in given and (key := next((k for k in given if k not in ("values", "over")), "")):
        hint = "add `run`; results that were made elsewhere need only `values`"
        raise table.mistake(key, f"'{name}' has '{key}', but nothing to run", hint)
    if not (given.get("values") or given.get("outputs")):
        raise table.mistake("", f"'{name}' gives nothing", "add `values` or `outputs`")
    command = _command(project.root, table) if "run" in given else []
    if "over" not in given:
        return [_step(project, name, table, command, {})]
    if mistake := grid_mistake(over := given["over"]):
        raise table.mistake("over", mistake)
    setting = "run" if command else "values"
    if unused := [key for key in over if f"{{{key}}}" not in given[setting]]:
        message = f"'{name}' has no {{{unused[0]}}} in `{setting}`"
        raise table.mistake("over", message, "without it, the runs would not differ")
    runs = [_step(project, run, table, command, at) for run, at in points(name, over).items()]
    about = given.get("run") or f"read from {given['values']}"
    return [*runs, Sweep("step", name, table.file, runs[0].line, about, over)]


def _step(project: Project, name: str, table: TomlTable, words: list[str], point: Point) -> Step:
    given, command = table.data, [filled(word, point) for word in words]
    inputs = [_path(table, "inputs", filled(each, point)) for each in given.get("inputs", ())]
    outputs = sorted(
        {_output(project.root, table, filled(f, point)) for f in given.get("outputs", ())}
    )
    values = _path(table, "values", filled(given["values"], point)) if "values" in given else ""
    ending = PurePosixPath(values).suffix.lower()
    if values and ending not in ENDINGS and not is_pattern(ending):
        hint = f"its name must end in one of {', '.join(ENDINGS)}"
        raise table.mistake("values", f"values cannot be read from {values}", hint)
    if values and covers(values, f"{RESULTS_FOLDER}/{name}.json"):
        message = f"{values} would match the records that factpress keeps in {RESULTS_FOLDER}/"
        raise table.mistake("values", message, "keep your files in another folder, and name that")
    if command and values.startswith("../"):
        raise table.mistake("values", "a step writes its values inside the project")
    for file in {*inputs, *command[:1]} & {*outputs, values}:
        hint = "write the result to another file"
        raise table.mistake("inputs", f"'{name}' both reads and writes {file}", hint)
    return Step(project, table, name, command, inputs, outputs, values, given.get("slow", False))


def _command(root: Path, table: TomlTable) -> list[str]:
    run = table.data["run"].strip()
    if run.endswith(".ipynb") and (root / run).is_file():
        return [_path(table, "run", run)]  # its name may have spaces
    if found := _WINDOWS_PATH.search(re.sub(r"'[^']*'|\"[^\"]*\"", "-", run)):
        message = f"'run' has {found[0]!r}, in which a backslash would be lost"
        raise table.mistake("run", message, "write / between folders, on Windows too")
    try:
        words = shlex.split(run)
    except ValueError as error:
        raise table.mistake("run", f"'run' cannot be split into words: {error}") from None
    if found := _SHELL_SYNTAX.search(_QUOTED.sub("-", run)):
        message = f"'run' has {found[0]!r}, which needs a shell, and none is used"
        hint = "put it in single quotes if it is text; or write sh -c '...', or use a script"
        raise table.mistake("run", message, hint)
    is_notebook = len(words) == 1 and words[0].endswith(".ipynb")
    return [_path(table, "run", words[0])] if is_notebook else words


def _path(table: TomlTable, key: str, name: str) -> str:
    if "\\" in name or name.startswith("~") or PureWindowsPath(name).anchor:
        hint = "write it from the project's root, with / between folders"
        raise table.mistake(key, f"{name} would not be found on another machine", hint)
    return posixpath.normpath(name)


def _output(root: Path, table: TomlTable, name: str) -> str:
    file = _path(table, "outputs", name)
    if is_pattern(file) or name.endswith("/") or (root / file).is_dir():
        raise table.mistake("outputs", f"{name} is not one file", "name each output")
    if f"{file}/".startswith(tuple(f"{place}/" for place in _NOT_FOR_OUTPUTS)):
        hint = f"choose a place in the project, outside build/ and {RESULTS_FOLDER}/"
        raise table.mistake("outputs", f"a step cannot write {file}", hint)
    return file
