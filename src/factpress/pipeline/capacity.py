"""How many analyses this machine can run at once."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from factpress.base.files import read_text
from factpress.results.producer import threads_of_each

_MOST_AT_ONCE = 8  # unless `-n` asks for more


def tasks_at_once() -> int:
    """The default of `-n`."""
    return max(1, min(_MOST_AT_ONCE, cores() // threads_of_each()))


def cores(system: Path = Path("/")) -> int:
    """Those that this process may use, within its container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = (
        _numbers(group / "cpu.max")
        or _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        for group in _control_groups(system)
    )
    return min([allowed or 1, *(math.ceil(q[0] / q[1]) for q in quotas if len(q) == 2)])


def _control_groups(system: Path) -> Iterator[Path]:
    """The folders in which Linux keeps this process's limits: its group's, and those above."""
    for line in _lines(system / "proc/self/cgroup"):
        _, controllers, name = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            group = Path(name.lstrip("/"))
            top = system / "sys/fs/cgroup" / controllers
            yield from (top / folder for folder in (group, *group.parents))


def _numbers(path: Path) -> list[int]:
    """Without "max" and "-1", which stand for no limit."""
    return [int(word) for line in _lines(path) for word in line.split() if word.isdecimal()]


def _lines(path: Path) -> list[str]:
    return read_text(path).splitlines() if os.access(path, os.R_OK) else []
