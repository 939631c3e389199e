"""Find a project's marked functions by reading its modules, without importing them."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from factpress.base.cache import Memo
from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.installation import package_folders
from factpress.base.settings import Project
from factpress.results.producer import Job, Outcome, Producer
from factpress.results.python.code import read_code
from factpress.results.record import Record
from factpress.results.sweeps import Point, Sweep, grid_mistake, other_over, points
from factpress.values.style import Style

_DRAWING_LIBRARIES = ("matplotlib.pyplot", "matplotlib.backends.backend_pdf", "fontTools.subset")


@dataclass
class PythonFunction(Producer):
    """An analysis, a figure or a collector."""

    kind: str
    name: str
    line: int
    parameters: list[str]
    about: str
    file: str
    module: str  # the name by which it is imported
    has_inputs: bool  # whether its mark gives `inputs=`
    slow: bool = False
    outputs: Sequence[str] = ()
    styles: Mapping[str, Style] = field(default_factory=dict)  # for a figure: see `_figure_styles`
    point: Point = field(default_factory=dict)  # for a run of a sweep

    def run(self, job: Job) -> Outcome:
        from factpress.results.python.run import run_observed

        return run_observed(job, self.module, self.has_inputs, self.point)

    def redefined_since(self, record: Record) -> list[str]:
        drawn = [file.split("/")[1] for file in record.values] if self.kind == "figure" else []
        now = {name: self.styles[name].marks for name in drawn if name in self.styles}
        moved = [] if self.file in record.inputs.get("code", {}) else [self.file]
        moved += other_over(record, self.point)
        return moved if now == record.inputs.get("marks", {}) else [*moved, "the number marks"]


def find_functions(project: Project) -> tuple[list[Producer], list[str], list[Diagnostic]]:
    """The marked functions in the folder of analyses, the libraries they import, and mistakes."""
    functions: list[Producer] = []
    mistakes, imports, used, styles = [], {}, [], cache(lambda: _figure_styles(project))
    for module, path in _modules(project):
        file = project.relative(path)
        if _is_library_name(top := module.partition(".")[0]):
            message = f"'{top}' is also the name of a library, which this module would hide"
            mistakes.append(Diagnostic(file, None, message, "rename it"))
        try:
            code = read_code(project, file)
        except SyntaxError as error:
            if b"factpress" in path.read_bytes():  # other modules fail when they are imported
                mistakes.append(Diagnostic(file, error.lineno, f"SyntaxError: {error.msg}"))
            continue
        imports[module] = code.imports
        for mark in code.functions:
            options = mark.options if mark.kind == "analysis" else {}
            if (slow := options.get("slow", False)) is None:
                message = "`slow` is read without running the module, so it must be True or False"
                mistakes.append(Diagnostic(file, mark.line, message))
            has_inputs = "inputs" in mark.options or None in mark.options  # None stands for `**`
            function = PythonFunction(*mark[:5], file, module, has_inputs, bool(slow))
            function.styles = styles() if mark.kind == "figure" else {}
            used += [module] if mark.kind != "collector" else []
            try:
                functions += _sweep(function, options["over"]) if "over" in options else [function]
            except Failure as failed:
                mistakes += failed.diagnostics
    libraries = _libraries(used, imports)
    if any(function.kind == "figure" for function in functions):
        libraries += _DRAWING_LIBRARIES
    return functions, libraries, mistakes


def _sweep(function: PythonFunction, over: Any) -> list[Producer]:
    """The runs of a function, and then their table."""
    if over is None:
        message = "`over` is read without running the module, so it cannot be computed"
        hint = "use lists, range(), and constants of this module that are written out"
        raise Failure(function.mistake(message, hint))
    if mistake := grid_mistake(over):
        raise Failure(function.mistake(mistake))
    if unknown := [name for name in over if name not in function.parameters]:
        message = f"'{function.name}' needs a parameter '{unknown[0]}', without a default"
        raise Failure(function.mistake(message, "each name in `over` is a parameter"))
    others = [name for name in function.parameters if name not in over]
    runs = points(function.name, over).items()
    return [
        *(replace(function, name=name, parameters=others, point=point) for name, point in runs),
        Sweep(function.kind, function.name, function.file, function.line, function.about, over),
    ]


def _figure_styles(project: Project) -> dict[str, Style]:
    """The number marks of each document whose marks are not English."""
    memo = Memo[dict[str, Style]](project, "figure-styles", repr(project.documents))
    if (styles := memo.load()) is None:
        from factpress.syntax.latex.files import ProjectFiles
        from factpress.syntax.latex.language import figure_styles

        styles = figure_styles(files := ProjectFiles(project))
        memo.save(styles, files.checksums)
    return styles


def _modules(project: Project) -> Iterator[tuple[str, Path]]:
    top = project.root / project.analyses
    for folder, files in project.walk(top):
        for path in (folder / name for name in files if name.endswith(".py")):
            module = ".".join(path.relative_to(top).with_suffix("").parts)
            yield module.removesuffix(".__init__"), path


def _is_library_name(name: str) -> bool:
    if name == "factpress" or name in sys.stdlib_module_names:
        return True
    spec = PathFinder.find_spec(name, list(package_folders()))
    return bool(spec and spec.origin)


def _libraries(modules: list[str], imports: dict[str, list[str]]) -> list[str]:
    """What these modules import from outside the project, directly or through each other."""
    reached = list(dict.fromkeys(modules))
    for module in reached:
        reached += [name for name in imports.get(module, ()) if name not in reached]
    tops = set(filter(_is_library_name, {name.partition(".")[0] for name in reached}))
    return sorted(name for name in reached if name.partition(".")[0] in tops)
