"""One run of an analysis or a figure, in the job's process and in the workers that it starts."""

import gc
import importlib
import multiprocessing
import os
import pickle
import re
import sys
import traceback
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from types import ModuleType
from typing import Any

from factpress.base.diagnostics import Diagnostic, Failure, did_you_mean
from factpress.base.files import digest, sha256
from factpress.base.settings import SETTINGS_FILE, Project
from factpress.data.pins import load_pins
from factpress.results import paths
from factpress.results.fingerprints import take
from factpress.results.producer import Job, Outcome, Producer
from factpress.results.python import api, code, drawing, patches
from factpress.results.python.caches import Caches
from factpress.results.python.cells import give_cells_keys
from factpress.results.python.journal import Seen
from factpress.results.python.observe import RUN_VARIABLE, STARTUP, Observer
from factpress.results.record import CHANGED_WHILE_RUNNING, load_record
from factpress.results.sweeps import Point
from factpress.values.codec import Unstorable, decode, encode
from factpress.values.native import native

_VARIABLE = re.compile(r"(?:^|[{$(])([A-Z][A-Z0-9_]*)(?:$|[})])")  # in a string literal


def run_observed(job: Job, module: str, has_inputs: bool, point: Point) -> Outcome:
    """Call a function, and find what it read. `has_inputs` is whether its mark gives them."""
    gc.freeze()  # collecting the fork server's objects would copy every page that holds one
    caches = Caches(job)
    # A forked worker inherits the hooks. Any other calls `join_run` from our sitecustomize.py.
    (job.scratch / "run").write_bytes(pickle.dumps((caches, has_inputs)))
    search_path = filter(None, [STARTUP, os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join(search_path)
    os.environ |= {RUN_VARIABLE: str(job.scratch / "run"), f"{RUN_VARIABLE}_PREFIX": sys.prefix}
    # As in a script of the author's: no start method is chosen, and no worker imports our command.
    multiprocessing.set_start_method(None, force=True)
    sys.modules["__main__"] = ModuleType("__main__")
    if job.producer.kind == "figure":
        drawing.reset_style()
    observer = _observe(caches, has_inputs)
    outputs: dict[str, bytes] = {}
    values, errors = None, []
    try:
        values, outputs = _call(job, module, point, observer)
    except BaseException as error:
        observer.is_over = True
        errors = explain(error, job.project, job.producer, observer.modules)
    observer.is_over = True
    seen = _conclude(observer)
    if seen.names["moved"]:
        hint = "a function must be able to make its cache again; if that is data, rename it"
        errors = [replace(error, hint=error.hint or hint) for error in errors]
    libraries = take(job.project, "libraries", patches.with_dependencies(seen.names["libraries"]))
    return Outcome(seen.inputs, values, outputs, errors, machine={"libraries": libraries})


def join_run() -> None:
    """Start observing this process for the run that started it."""
    if (file := Path(os.environ[RUN_VARIABLE])).is_file():
        _observe(*pickle.loads(file.read_bytes()))


def _observe(caches: Caches, has_inputs: bool) -> Observer:
    caches.job.enter()
    api.host = observer = Observer(caches, has_inputs)
    patches.install(observer)
    return observer


def _call(job: Job, module: str, point: Point, observer: Observer) -> tuple[Any, dict[str, bytes]]:
    """The values for the record, and the output files."""
    function = job.producer
    for name, values in job.arguments.items():
        observer.note("results", name, digest(values))
    for name, value in point.items():
        observer.note("over", name, value)
    loaded: Any = load_function(job.project, function, module)
    for entry in loaded.factpress_options["inputs"]:
        _read_declared(entry, observer)

    def call() -> Any:
        keys = {name: name if function.kind == "figure" else "" for name in job.arguments}
        results = {name: native(decode(job.arguments[name]), keys[name]) for name in keys}
        return loaded(**point, **results)

    if function.kind == "figure":
        give_cells_keys(job.arguments)
        observer.shown = {}
        pdfs = drawing.draw(call, loaded.factpress_options["sizes"], observer)
        return {file: sha256(pdf) for file, pdf in pdfs.items()}, pdfs
    if (returned := call()) is None:
        message = f"'{function.name}' returns nothing"
        raise Failure(function.mistake(message, "return a dict of results"))
    return encode(returned, function.defined_as), {}


def _read_declared(entry: str, observer: Observer) -> None:
    """Note what an entry of `inputs=` names. One that matches nothing is a mistake."""
    with observer.paused():
        pins = [] if observer.matches(entry) else load_pins(observer.project.root).values()
        pattern = observer.project.relative(paths.plain(entry) or ".")
    for pin in pins:
        if fnmatch(pin.path, pattern) or pin.path.startswith(f"{pattern}/"):
            api.source(pin.name)
    if not observer.read_all(entry, is_opened=False):
        with observer.paused():
            beside = [path.as_posix() for path in Path(entry).parent.glob("*")]
        function = observer.job.producer
        message = f"'{function.name}' has '{entry}' in its inputs, which matches no file"
        hint = did_you_mean(entry, beside) or "paths start from the project's root"
        raise Failure(function.mistake(message, hint))


def _conclude(observer: Observer) -> Seen:
    """What the run read and wrote: what was observed, and what its code names."""
    project, function, caches = observer.project, observer.job.producer, observer.caches
    os.chdir(project.root)
    sources, modules = Seen(project, caches.journal.path).inputs["code"], {}
    for name, checksum in sources.items():
        with suppress(OSError, SyntaxError):
            if (found := code.read_code(project, name)).source_checksum == checksum:
                modules[name] = found
    texts = code.texts(modules, function.file, function.defined_as)
    for text in texts:
        for word in paths.words(text) if "/" in text or "." in text else [text]:
            observer.name(paths.plain(word))
    seen = Seen(project, caches.journal.path)
    seen.names["named"] -= {*sources, SETTINGS_FILE}  # code names that one to find the root
    earlier = load_record(project.root, function.kind, function.name)
    seen.settle_named(caches.journal.started, earlier.inputs if earlier else {})
    variables = _named_variables(texts, seen.names["variables"], observer.job.environment)
    seen.inputs["variables"] |= take(project, "variables", variables)
    used = code.fingerprints(modules, function.file, function.defined_as)
    seen.inputs["code"] = dict.fromkeys(sources, CHANGED_WHILE_RUNNING) | used
    writers = caches.find_writers()
    seen.settle(by_others={name for name in writers if not all(w.is_own for w in writers[name])})
    if function.kind != "figure":
        seen.inputs.pop("labels", None)  # an analysis's text is in its values already
    for label, keys in (observer.shown or {}).items():
        seen.inputs["labels"][label] = sorted(keys)
    observer.add("final", seen.inputs)
    caches.forget_journals()
    return seen


def _named_variables(
    texts: Collection[str], indirect: set[str], environment: Collection[str]
) -> set[str]:
    """The variables that the code names, and that it read through a library or from a copy."""
    names = indirect.intersection(texts)
    if "*" in indirect:
        found = {name for text in texts for name in _VARIABLE.findall(text)}
        names |= {f"{name}*" if name.endswith("_") else name for name in found}
        names |= set(texts).intersection(environment)
    if any(text.startswith("~/") for text in texts):
        names.add("HOME")
    return names - {"", "*", "CI"}  # in an analysis, "CI" is a confidence interval


def load_function(project: Project, function: Producer, module: str) -> Callable[..., Any]:
    """Import a function's module as its author expects: from the root, and beside its siblings."""
    os.chdir(project.root)
    sys.path.insert(0, str(project.root / project.analyses))
    sys.path.append(str((project.root / function.file).parent))
    names = vars(importlib.import_module(module))
    loaded: Callable[..., Any] | None = names.get(function.defined_as)
    if not callable(loaded):
        message = f"'{function.name}' is not a function at the top level of its module"
        raise Failure(function.mistake(message))
    return loaded


def explain(
    error: BaseException, project: Project, function: Producer, modules: Collection[str]
) -> list[Diagnostic]:
    """Describe an exception, showing only the frames in the author's `modules`."""
    if isinstance(error, Failure):
        return list(error.diagnostics)
    if isinstance(error, SyntaxError) and error.filename in modules:
        file = project.relative(str(error.filename))
        return [Diagnostic(file, error.lineno, f"SyntaxError: {error.msg}")]
    message = str(error) if isinstance(error, Unstorable) else f"{type(error).__name__}: {error}"
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in modules]
    if not frames:
        return [function.mistake(message)]
    calls = [
        f"{project.relative(frame.filename)}:{frame.lineno}, in {frame.name}: {frame.line}"
        for frame in frames[-10:]
    ]
    hint = ""
    if isinstance(error, ImportError) and _is_misplaced(error, project):
        folder = project.analyses
        hint = f"keep your modules and packages in {folder}/, and import them by name alone"
    file, line = project.relative(frames[-1].filename), frames[-1].lineno
    return [Diagnostic(file, line, "\n".join([message, *calls]), hint)]


def _is_misplaced(error: ImportError, project: Project) -> bool:
    is_at_root = any((project.root / f"{error.name}{end}").exists() for end in ("", ".py"))
    return is_at_root or "relative import" in str(error)
