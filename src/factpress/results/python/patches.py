"""Every change that observing makes to Python and to libraries, for what no audit event tells.

None can be undone, so each run has a process of its own.
"""

import builtins
import functools
import glob
import importlib
import itertools
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

from factpress.base.files import sha256
from factpress.base.installation import is_library
from factpress.results.python.observe import STARTUP, Observer, is_authors_code, is_third_party

Notice = Callable[[tuple[Any, ...], dict[str, Any]], None]  # takes a call's arguments

# These open files in native code. Each takes a path first.
_READERS = {
    "pandas": ["read_parquet", "read_feather", "read_orc", "read_hdf", "HDFStore.__init__"],
    "pyarrow": ["memory_map", "input_stream", "OSFile"],
    "pyarrow.parquet": ["read_table", "read_pandas", "read_metadata", "read_schema"],
    "pyarrow.parquet.core": ["ParquetFile.__init__", "ParquetDataset.__init__"],
    "pyarrow.dataset": ["dataset"],
    "pyarrow.feather": ["read_table", "read_feather"],
    "pyarrow.csv": ["read_csv", "open_csv"],
    "pyarrow.json": ["read_json", "open_json"],
    "pyarrow.orc": ["ORCFile.__init__", "read_table"],
    "pyarrow.ipc": ["RecordBatchFileReader.__init__", "RecordBatchStreamReader.__init__"],
    "polars": [
        f"{verb}_{kind}"
        for verb in ("read", "scan")
        for kind in ("csv", "parquet", "ipc", "json", "ndjson", "excel", "avro")
    ],
    "h5py": ["File.__init__"],
    "tables": ["open_file"],
    "netCDF4": ["Dataset", "MFDataset.__init__"],
    "lxml.etree": ["parse", "iterparse", "ElementTree"],
    "lxml.objectify": ["parse"],
    "pyreadstat": [
        f"read_{kind}" for kind in ("sav", "por", "dta", "sas7bdat", "sas7bcat", "xport")
    ],
    "duckdb": ["connect"],
}
_PATH_KEYWORDS = (
    *("path", "source", "path_or_paths", "path_or_buf", "input_file", "where"),
    *("name", "file", "files", "filename", "filename_path", "database"),
)
# DuckDB has these as functions and as methods of a connection. Any text in them may name files.
_QUERIES = (
    *("execute", "sql", "query", "from_query", "table", "table_function"),
    *("read_csv", "from_csv_auto", "read_json", "read_parquet", "from_parquet"),
)
_ATTACH = re.compile(r"""\battach\s+(?:database\s+)?(['"])(.+?)\1\s*as\b""", re.I)


def install(observer: Observer) -> None:
    """Observe this process from now on."""
    is_library("")  # its first call imports modules, which must not come through the hooks
    sys.addaudithook(observer.audit)
    _watch_status(observer)
    _watch_paths(observer, "__str__")
    _watch_paths(observer, "__fspath__")
    _watch_variables(observer)
    _watch_modules(observer)
    note = functools.cache(functools.partial(observer.add, "libraries"))
    trace_imports(lambda name: None if observer.is_paused() else note(name))
    for module in list(sys.modules.values()):
        _wrap_readers(module, observer)


def _watch_status(observer: Observer) -> None:
    """Tests of existence, sizes and links."""

    def notice(arguments: tuple[Any, ...], options: dict[str, Any], link: bool = False) -> None:
        if options.get("dir_fd") is None:
            path = arguments[0] if arguments else options.get("path")
            observer.see(path, "links") if link else observer.stat(path)

    # On Windows, os.path's tests are native and do not call os.stat.
    tests = ("exists", "lexists", "isfile", "isdir")
    native = [(os.path, n) for n in tests if not isinstance(getattr(os.path, n), FunctionType)]
    holders = [each for each in vars(glob).values() if isinstance(each, type)]
    for module, name in [*((os, n) for n in ("stat", "lstat", "access", "readlink")), *native]:
        original = getattr(module, name)
        _wrap(module, name, functools.partial(notice, link=name == "readlink"))
        for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if original in abilities:
                abilities.add(getattr(module, name))
        for holder in holders:  # from 3.13, pathlib globs through classes that hold the originals
            if getattr(holder, name, None) is original:
                setattr(holder, name, staticmethod(getattr(module, name)))


def _watch_paths(observer: Observer, method: str) -> None:
    """A path that the author's code or a library turns into text may go to native code."""
    original, seen = getattr(PurePath, method), set()

    def converted(path: PurePath) -> str:
        text: str = original(path)
        if text not in seen and not observer.is_paused():
            caller, root = sys._getframe(1).f_code.co_filename, observer.project.root
            if is_authors_code(caller) or (
                is_third_party(caller) and observer.locate(text).is_relative_to(root)
            ):
                seen.add(text)
                observer.name(text)
        return text

    setattr(PurePath, method, converted)


class _Listed(str):
    """A name that came from listing the environment. Looking it up is part of making a copy."""


def _watch_variables(observer: Observer) -> None:
    mapping: Any = type(os.environ)
    get, put, names = mapping.__getitem__, mapping.__setitem__, mapping.__iter__

    def observed_get(environment: Any, name: Any) -> Any:
        if isinstance(name, str | bytes) and not isinstance(name, _Listed):
            observer.variable(os.fsdecode(name))
        return get(environment, name)

    def observed_names(environment: Any) -> Iterator[Any]:
        observer.variable("*")
        return (_Listed(name) if isinstance(name, str) else name for name in names(environment))

    def keep_workers_observed(environment: Any, name: Any, value: Any) -> None:
        if name == "PYTHONPATH" and STARTUP not in value:
            value = os.pathsep.join([STARTUP, value])
        put(environment, name, value)

    mapping.__getitem__, mapping.__iter__ = observed_get, observed_names
    mapping.__setitem__ = keep_workers_observed


def _watch_modules(observer: Observer) -> None:
    """Note the author's modules as they are compiled, and wrap libraries as they are loaded."""
    get_code = SourceFileLoader.get_code

    def observed_code(loader: SourceFileLoader, module: str) -> CodeType | None:
        if is_library(str(path := observer.locate(loader.path))):
            return get_code(loader, module)
        # Compile the bytes that are hashed. A .pyc with the same size and date may be stale.
        with observer.paused():
            observer.job.await_steps(name := observer.project.relative(path))
            observer.modules.add(str(path))
            observer.note("code", name, sha256(source := path.read_bytes()))
        return compile(source, str(path), "exec", dont_inherit=True)

    def wrap_after(exec_module: Any) -> Any:
        def observed_exec(loader: Any, module: ModuleType) -> None:
            exec_module(loader, module)
            _wrap_readers(module, observer)

        return observed_exec

    SourceFileLoader.get_code = observed_code  # type: ignore[method-assign,assignment]
    for loader in (SourceFileLoader, ExtensionFileLoader):
        loader.exec_module = wrap_after(loader.exec_module)  # type: ignore[method-assign]


_imported_by: defaultdict[str, set[str]] = defaultdict(set)  # between top-level names
_import, _import_module = builtins.__import__, importlib.import_module


def trace_imports(listener: Callable[[str], None] = lambda _: None) -> None:
    """Note each import, also of a library that the fork server has loaded for another analysis."""

    def note(name: str) -> None:
        frame = sys._getframe(1).f_back
        importer = frame and frame.f_globals.get("__name__")
        if (top := name.partition(".")[0]) and top not in sys.stdlib_module_names:
            _imported_by[str(importer).partition(".")[0]].add(top)
            listener(top)

    def traced_import(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        note("" if level else name)
        return _import(name, globals, locals, fromlist, level)

    def traced_import_module(name: str, package: str | None = None) -> Any:
        note(name)
        return _import_module(name, package)

    builtins.__import__, importlib.import_module = traced_import, traced_import_module


def with_dependencies(libraries: Iterable[str]) -> list[str]:
    """These libraries and all that they have imported."""
    reached = list(libraries)
    for name in reached:
        reached += _imported_by[name] - set(reached)
    return reached


def _wrap_readers(module: ModuleType, observer: Observer) -> None:
    """Make the module tell the observer what it reads, if it is one of those known here."""

    def reads(arguments: tuple[Any, ...], options: dict[str, Any], first: int = 0) -> None:
        given = [*arguments[first : first + 1], *map(options.get, _PATH_KEYWORDS)]
        path = next((path for path in given if path is not None), None)
        mode = options.get("mode", next(iter(arguments[first + 1 :]), None))
        if isinstance(mode, str) and mode in ("w", "w-", "wb", "ws", "x"):
            observer.made(path)
        else:
            for each in path if isinstance(path, list | tuple) else [path]:
                observer.read_all(each)

    module_name = getattr(module, "__name__", "")
    for reader in _READERS.get(module_name, []):
        class_name, _, name = reader.rpartition(".")
        owner = getattr(module, class_name, None) if class_name else module
        if owner is not None and hasattr(owner, name):
            _wrap(owner, name, functools.partial(reads, first=int(bool(class_name))))
    if module_name == "duckdb":
        for owner, name in itertools.product((module, module.DuckDBPyConnection), _QUERIES):
            if hasattr(owner, name):
                _wrap(owner, name, lambda *call: observer.mention(call, is_query=True), hidden=True)
    elif module_name in ("sqlite3", "sqlite3.dbapi2"):
        _trace_attachments(module, observer)
    elif module_name == "multiprocessing.spawn":  # it starts workers with no audit event

        def spawns(*_: Any) -> None:
            if sys.flags.ignore_environment or not observer.can_follow(module.get_executable()):
                observer.require_inputs("a worker with another Python or environment")

        _wrap(module, "get_preparation_data", spawns)
    elif module_name in ("_interpreters", "_xxsubinterpreters"):
        _wrap(module, "create", lambda *_: observer.require_inputs("a subinterpreter"))


def _wrap(owner: Any, name: str, notice: Notice, hidden: bool = False) -> None:
    """Have `notice` see each call of a function or a class first.

    With `hidden`, the function still finds its caller's variables: DuckDB looks for tables there.
    """
    original = getattr(owner, name)

    def wrapper(*arguments: Any, **options: Any) -> Any:
        notice(arguments, options)
        if not hidden:
            return original(*arguments, **options)
        caller = sys._getframe(1)
        call = functools.partial(original, *arguments, **options)
        return eval("__call__()", caller.f_globals, {**caller.f_locals, "__call__": call})

    wrapper.__code__ = wrapper.__code__.replace(co_name=name)  # for the observer to recognise
    functools.update_wrapper(wrapper, original)
    setattr(owner, name, _subclass(original, notice) if isinstance(original, type) else wrapper)


def _subclass(original: Any, notice: Notice) -> Any:
    """A native class cannot be altered, so a subclass stands in for it."""

    def initialise(self: Any, *arguments: Any, **options: Any) -> None:
        notice(arguments, options)
        original.__init__(self, *arguments, **options)

    def is_instance(cls: type, instance: Any) -> bool:
        return type.__instancecheck__(original if cls is stand_in else cls, instance)

    metaclass = type("StandIn", (type(original),), {"__instancecheck__": is_instance})
    members = {"__init__": initialise, "__slots__": (), "__module__": original.__module__}
    stand_in = metaclass(original.__name__, (original,), members)
    return stand_in


def _trace_attachments(module: Any, observer: Observer) -> None:
    connect = module.connect

    def trace(statement: str) -> None:
        if "attach" in statement[:200].lower() and (found := _ATTACH.search(statement)):
            observer.database(found[2].replace("''", "'"))

    @functools.wraps(connect)
    def traced(*arguments: Any, **options: Any) -> Any:
        connection = connect(*arguments, **options)
        connection.set_trace_callback(trace)  # it gets statements with their parameters filled in
        return connection

    module.connect = traced
