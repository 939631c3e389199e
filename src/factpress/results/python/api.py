"""What an analysis calls. Outside a build, as in a test or a notebook, it works unobserved."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, overload

from factpress.base.diagnostics import did_you_mean
from factpress.base.settings import Project, load_project
from factpress.data.constants import CONSTANTS_FILE, load_constants
from factpress.data.fetch import Fetcher
from factpress.data.pins import Pin, find_pin, load_pins, matching
from factpress.values.keys import child_key
from factpress.values.native import native
from factpress.values.style import DEFAULT
from factpress.writers.text import shown

Function = TypeVar("Function", bound=Callable[..., Any])
Size = tuple[float, float]
Grid = Mapping[str, Sequence[Any]]
Paths = str | Path | Iterable[str | Path]


class Host:
    """How the functions below reach the project. In a build it is the run's `Observer`."""

    style = DEFAULT  # of the document that a figure is being drawn for
    shown: dict[str, set[str]] | None = None  # in a figure, each label with the keys behind it

    @property
    def project(self) -> Project:
        return load_project()

    def fetch(self, pin: Pin) -> Path:
        return Fetcher(self.project).fetch(pin)

    def note(self, kind: str, name: str, fingerprint: Any) -> None:
        """Record an input of the running analysis."""


host = Host()


def _mark(function: Any, inputs: Paths | None, **options: Any) -> Any:
    def decorate(function: Any) -> Any:
        entries = [inputs] if isinstance(inputs, str | Path) else inputs or []
        function.factpress_options = {"inputs": list(map(str, entries)), **options}
        return function

    return decorate if function is None else decorate(function)


@overload
def analysis(function: Function, /) -> Function: ...
@overload
def analysis(
    *, inputs: Paths | None = None, slow: bool = False, over: Grid | None = None
) -> Callable[[Function], Function]: ...
def analysis(
    function: Any = None,
    /,
    *,
    inputs: Paths | None = None,
    slow: bool = False,
    over: Grid | None = None,
) -> Any:
    """Mark a function whose return value documents can print, under the function's name.

    Args:
        function: Each of its parameters receives the results of the analysis of that name.
        inputs: Files, folders or patterns that a subprocess or native code reads.
        slow: Keep its record for as long as its code and inputs match, in a new clone and under
            new libraries too.
        over: The values that some of its parameters take. It runs once for each combination, and
            its results are a table with a row for each run.
    """
    return _mark(function, inputs)


@overload
def figure(function: Function, /) -> Function: ...
@overload
def figure(*, inputs: Paths | None = None, **sizes: Size) -> Callable[[Function], Function]: ...
def figure(function: Any = None, /, *, inputs: Paths | None = None, **sizes: Size) -> Any:
    """Mark a function that returns a matplotlib figure, drawn once for each document named.

    Args:
        function: Each of its parameters receives the results of the analysis of that name.
        inputs: Files, folders or patterns that a subprocess or native code reads.
        **sizes: (width, height) in millimetres, by document. With none, every document gets it.
    """
    return _mark(function, inputs, sizes=sizes)


def collector(function: Function, /) -> Function:
    """Mark a function that collects fresh data for `factpress update`.

    Args:
        function: Takes no arguments and returns a `Snapshot`.
    """
    return function


def source(name: str) -> Path:
    """The verified path of a file pinned in data/sources.toml, fetched if need be.

    Args:
        name: The name of its table in that file.
    """
    pin = find_pin(load_pins(host.project.root), name)
    host.note("sources", name, pin.sha256)
    return host.fetch(pin)


def sources(pattern: str) -> dict[str, Path]:
    """The verified paths of the pinned files whose names match, sorted by name.

    Args:
        pattern: A shell-style pattern for the names, such as `trial*`.
    """
    names = matching(load_pins(host.project.root), pattern)
    host.note("patterns", pattern, names)
    return {name: source(name) for name in names}


def show(value: Any, format: str | None = None) -> str:
    """A value as plain text, for a label in a figure, with the marks of the figure's document.

    Args:
        value: A result, or any number.
        format: A format such as `percent(1)`. By default, the value's own.
    """
    text = shown(value, format, host.style)
    host.note("labels", text, True)  # if the text changes, the tracked figure is replaced
    if host.shown is not None and (key := getattr(value, "result_key", "")):
        host.shown.setdefault(text, set()).add(key)
    return text


def constant(name: str) -> Any:
    """A figure from the literature, as given in data/constants.toml.

    Args:
        name: The name of its table in that file.
    """
    constants = load_constants(host.project.root)
    host.note("constants", name, constants[name].stored if name in constants else None)
    if name not in constants:
        hint = did_you_mean(name, constants)
        raise LookupError(f"no constant '{name}' in {CONSTANTS_FILE}; {hint}".strip("; "))
    return native(constants[name].value, "" if host.shown is None else child_key("const", name))
