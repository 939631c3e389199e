"""When to stop a program that has not ended: at the author's time limit, or once it is stuck."""

import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# For TeX's first line. At each page TeX opens its own log, and so adds a line to the recorder's
# file, the only output that every engine writes out at once in every mode.
SIGNAL_PAGES = (
    r"\AddToHook{shipout/before}{\openin\csname @inputcheck\endcsname\jobname.log "
    r"\closein\csname @inputcheck\endcsname}"
)

PAGE_SECONDS = 60.0  # that TeX may take for one page
MOST_PAGES = 5000  # later pages do not count as progress
HELPER_SECONDS = 1800.0  # for a program that shows no progress, such as biber

_RECORDER_HEAD = 2**22  # bytes, which hold the lines of MOST_PAGES pages


class Deadline:
    """The time that is left to one running program.

    Args:
        pid: Its process.
        time_limit: The author's setting, which nothing extends.
        recorder: The .fls file, if the program is TeX.
    """

    def __init__(self, pid: int, time_limit: float | None, recorder: Path | None) -> None:
        self.pid, self.time_limit, self.recorder = pid, time_limit, recorder
        self.pages = 0
        self._allowed = PAGE_SECONDS if recorder else HELPER_SECONDS
        if time_limit is not None:
            self._allowed = time_limit
        self._slept = 0.0
        self.begin()

    def begin(self) -> None:
        """Count from now: a process may have waited a long time for its turn."""
        self._looked = time.monotonic()
        self._progressed = self._now()
        self._limit_processor_time()

    def has_passed(self) -> bool:
        if self.recorder and self.time_limit is None:
            pages = min(_pages_signalled(self.recorder), MOST_PAGES)
            if pages > self.pages:
                self.pages, self._progressed = pages, self._now()
                self._limit_processor_time()
        return self._now() - self._progressed >= self._allowed

    def reason(self) -> str:
        """Why it has passed, to follow "was stopped"."""
        if self.time_limit is not None or not self.recorder:
            return f"at the time limit of {self._allowed:g} s"
        if self.pages == MOST_PAGES:
            return f"after more than {MOST_PAGES:,} pages"
        return f"after {self._allowed:g} s without a new page"

    def _now(self) -> float:
        """The program's processor time, and its time asleep. A busy machine adds to neither."""
        usages = list(map(_usage, _with_descendants(self.pid)))
        before, self._looked = self._looked, time.monotonic()
        if all(usage.is_asleep for usage in usages):
            self._slept += self._looked - before
        return self._slept + sum(usage.seconds for usage in usages)

    def _limit_processor_time(self) -> None:
        """Have the system stop the program a little later than we would, in case we are killed."""
        if sys.platform == "linux":
            import resource

            for pid in _with_descendants(self.pid):
                with suppress(OSError, ValueError, OverflowError):
                    seconds = math.ceil(_usage(pid).seconds + self._allowed) + 2
                    _, hard = resource.prlimit(pid, resource.RLIMIT_CPU)
                    resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
                    resource.prlimit(pid, resource.RLIMIT_CPU, (seconds, hard))


class _Usage(NamedTuple):
    seconds: float  # on a processor, with those of its children that have ended
    is_asleep: bool


def _usage(pid: int) -> _Usage:
    if sys.platform == "linux":  # only Linux tells, so elsewhere all time counts
        with suppress(OSError):
            state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            return _Usage(sum(map(int, fields[10:14])) / os.sysconf("SC_CLK_TCK"), state in b"SZ")
    return _Usage(0, is_asleep=True)


def _with_descendants(pid: int) -> Iterator[int]:
    """Children inherit the limit, so XeTeX's xdvipdfmx needs it raised too as pages are made."""
    yield pid
    with suppress(OSError):
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_bytes().split():
            yield from _with_descendants(int(child))


def _pages_signalled(recorder: Path) -> int:
    try:
        with recorder.open("rb") as file:
            mentions = file.read(_RECORDER_HEAD).count(recorder.with_suffix(".log").name.encode())
    except OSError:
        return 0
    return max(0, mentions - 1)  # the first mention is of the log's creation
