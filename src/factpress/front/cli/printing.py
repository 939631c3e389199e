"""What a build looks like on the screen."""

import os
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import TextIO

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.front.cli.progress import LiveLines, duration
from factpress.pipeline.listener import Listener
from factpress.pipeline.progress import Progress
from factpress.results.record import RUN_MARK

_MOST_RUNS = 3  # of one sweep, that a list of tasks names
_QUIET = 60  # seconds between two lines about a sweep, where there is no terminal


def print_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    print_lines(dict.fromkeys(map(str, diagnostics)), sys.stderr)  # some differ only in columns


def print_lines(lines: Iterable[str], stream: TextIO | None = None) -> None:
    """By default on standard output. What the terminal cannot show is escaped, not fatal."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        for line in lines:
            stream.write(f"{line}\n".encode(encoding, "backslashreplace").decode(encoding))
            stream.flush()
    except BrokenPipeError:  # as under `head`; the work goes on
        silence(stream)


def explain(error: Exception) -> int:
    """Print what ended a command, and give its exit code. A fault of ours is raised again."""
    if isinstance(error, BrokenPipeError):
        silence(sys.stdout)
        return 141
    if isinstance(error, OSError):
        error = Failure(Diagnostic(error.filename, None, error.strerror or str(error)))
    if not isinstance(error, Failure):
        raise error
    print_diagnostics(error.diagnostics)
    return 1


def silence(stream: TextIO) -> None:
    """Send the rest nowhere. Otherwise Python flushes again on its way out, and complains."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def tasks_in_words(tasks: Iterable[str]) -> str:
    """Many runs of one sweep are counted, and not named."""
    families: dict[str, list[str]] = {}
    for task in tasks:
        families.setdefault("".join(task.partition(RUN_MARK)[:2]), []).append(task)
    return ", ".join(
        f"{len(runs):,} runs of {name.rstrip(RUN_MARK)}" if runs[_MOST_RUNS:] else ", ".join(runs)
        for name, runs in families.items()
    )


class Console(Listener):
    """One line for each task that runs, and on a terminal a bar for each that takes a while.

    With `to_stderr`, standard output is left to the command's own answer.
    """

    def __init__(self, *, to_stderr: bool = False) -> None:
        self.to_stderr = to_stderr
        self._live = LiveLines()
        self._downloads: set[str] = set()
        self._last_said: dict[str, float] = {}  # of each sweep

    def say(self, line: str) -> None:
        print_lines([line], sys.stderr if self.to_stderr else sys.stdout)

    def waiting(self) -> None:
        self.say("Waiting for another build of this project to end.")

    def downloading(self, name: str, done: int, total: int | None) -> None:
        if name not in self._downloads:
            self._downloads.add(name)
            self.say(f"Downloading {name}")
        if done == total:
            self._live.remove(name)
        else:
            self._live.show(name, done, total, f"{done / 1e6:.1f} MB" if done else "")

    def working(self, task: str) -> AbstractContextManager[None]:
        return self._live.running(task)

    def started(self, task: str, reason: str = "") -> None:
        self.say(f".  {task}  ({reason})" if reason else f".  {task}")

    def progressed(self, sweep: Progress) -> None:
        ended, running, waiting = sweep.done + sweep.failed, len(sweep.running), len(sweep.waiting)
        text = f"{sweep.done:,} done, {running:,} running, {waiting:,} waiting"
        text += f", {sweep.failed:,} failed"
        if left := sweep.seconds_left:
            text += f"; about {duration(left)} left"
        if running or waiting:
            self._live.show(sweep.task, ended, ended + running + waiting, text)
            is_soon = time.monotonic() < self._last_said.get(sweep.task, -_QUIET) + _QUIET
            if is_soon or sys.stderr.isatty():
                return
        self._live.remove(sweep.task)
        self._last_said[sweep.task] = time.monotonic()
        self.say(f"   {sweep.task}: {text}")

    def found(self, diagnostics: list[Diagnostic]) -> None:
        print_diagnostics(found for found in diagnostics if not found.note)
        for note in (found for found in diagnostics if found.note):
            self.say(str(note))

    def finished(
        self, *, ran: list[str], failed: list[str], without_data: Mapping[str, str]
    ) -> None:
        self._live.clear()
        for lack in sorted(set(without_data.values())):
            first, *others = sorted(task for task, its in without_data.items() if its == lack)
            listed = f"{first} and {counted(len(others), 'other task')}" if others else first
            self.say(f"Using recorded results for {listed}: {lack}.")
        if failed:
            print_lines([f"Failed: {tasks_in_words(failed)}."], sys.stderr)
        elif not ran and not self.to_stderr:
            self.say("Everything is up to date.")
