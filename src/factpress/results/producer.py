"""What makes a record, the job that is one run of it, and what that run gives."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import sha256
from factpress.base.line_ends import LF, with_line_ends
from factpress.base.settings import Project
from factpress.data.pins import Pin
from factpress.results.record import RUN_MARK, Inputs, Record, record_file

KILL_SIGNAL = 9
KILLED_HINT = "the system kills a process when memory runs out"

_THREAD_VARIABLES = (
    *(f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")),
    *("VECLIB_MAXIMUM_THREADS", "POLARS_MAX_THREADS"),
)
ENVIRONMENT_LOCK = threading.Lock()  # held while `os.environ` is altered to start a job
_running: list[Job] = []  # in a job's own processes, that job


class Killed(Failure):
    """A job's process was killed, perhaps for lack of memory."""


def threads_of_each() -> int:
    """One thread for each numerical library, unless the author asks for more.

    The count must not follow `-n` or the machine: it decides the order in which numbers are added.
    """
    asked = (os.environ.get(name, "") for name in _THREAD_VARIABLES)
    return max([1, *(int(count) for count in asked if count.isdecimal())])


def job_environment() -> dict[str, str]:
    """The variables with which a job starts. A fixed hash seed fixes the order of sets."""
    if _running:
        return _running[0].environment
    with ENVIRONMENT_LOCK:
        threads = dict.fromkeys(_THREAD_VARIABLES, str(threads_of_each()))
        defaults = {**threads, "PYTHONUTF8": "1"}  # else Windows reads and prints in a code page
        return {**defaults, **os.environ, "PYTHONHASHSEED": "0", "MPLBACKEND": "agg"}


@dataclass(frozen=True)
class Job:
    """One run of a producer, as data that can be sent to another process."""

    project: Project
    producer: Producer
    arguments: dict[str, Any] = field(default_factory=dict)  # each parameter's encoded values
    awaited: Sequence[str] = ()  # the files that steps write, for `await_steps`
    writers: Sequence[tuple[str, Inputs]] = ()  # by name, the recorded runs that left files behind
    environment: dict[str, str] = field(default_factory=job_environment)
    scratch: Path = Path()  # an empty folder; the supervisor sets it, and removes it afterwards
    address: str = ""  # at which the supervisor answers `ask`

    def enter(self) -> None:
        """Call first in each of the job's processes."""
        _running[:] = [self]

    def ask(self, service: str, *arguments: Any) -> Any:
        """Have the build do something. If that fails it ends the job, so no `except` hides it."""
        from multiprocessing.connection import Client

        with Client(self.address) as build:
            build.send((service, arguments))
            return build.recv()

    def fetch(self, pin: Pin) -> Path:
        return Path(self.ask("fetch", pin))

    def say(self, line: str) -> None:
        self.ask("say", line)

    def refuse(self, mistake: Diagnostic) -> None:
        """End the job with this error, from any of its threads or processes."""
        self.ask("refuse", mistake)

    def await_steps(self, name: str) -> None:
        """If an outdated step writes at or under this path, the job starts again after it."""
        if any(name == "." or f"{file}/".startswith(f"{name}/") for file in self.awaited):
            self.ask("await_steps", name)


@dataclass(frozen=True)
class Outcome:
    """What one job gave. The store, not the producer, writes the record and the output files."""

    inputs: Inputs  # what it read, also if it failed
    values: Any = None  # for the record
    outputs: Mapping[str, bytes] = field(default_factory=dict)  # by path from the root
    diagnostics: Sequence[Diagnostic] = ()  # the run failed if any is an error
    step: dict[str, Any] = field(default_factory=dict)  # a step's definition, for the record
    machine: Inputs = field(default_factory=dict)  # inputs that differ between machines: libraries
    versions: dict[str, str] = field(default_factory=dict)  # of a step's program and packages
    seconds: float = 0  # the supervisor sets it

    def record(self) -> Record:
        outputs = {
            file: sha256(with_line_ends(file, data, LF)) for file, data in self.outputs.items()
        }
        return Record(self.inputs, self.values, outputs if self.step else {}, self.step)


class Producer(Protocol):
    """Makes a record from inputs: an analysis, a figure or a step. It must be picklable."""

    kind: str
    name: str
    file: str  # where the author defines it
    line: int
    parameters: list[str]  # the names of the producers whose values it takes
    about: str
    outputs: Sequence[str]  # the files that its settings say it writes
    slow: bool = False  # its record stands for as long as its code and inputs match
    after: Sequence[str] = ()  # the names of the steps whose output files it reads

    @property
    def task(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def record_file(self) -> str:
        return record_file(self.kind, self.name)

    @property
    def defined_as(self) -> str:
        """The name that the author wrote, which all the runs of a sweep share."""
        return self.name.partition(RUN_MARK)[0]

    @property
    def sweep(self) -> str:
        """The name of the sweep of which this is one run; else nothing."""
        return self.defined_as if RUN_MARK in self.name else ""

    def mistake(self, message: str, hint: str = "") -> Diagnostic:
        return Diagnostic(self.file, self.line, message, hint)

    def missing_program(self, project: Project) -> str:
        """What this machine lacks to run it, such as "Rscript is not installed"; else nothing."""
        return ""

    def run(self, job: Job) -> Outcome:
        """Run once. This is called in the job's own process."""

    def redefined_since(self, record: Record) -> list[str]:
        """Changes to its own definition that the record's inputs would not show, in words."""
