"""Time a command, and find the most memory that its processes held at once."""

from __future__ import annotations

import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

PROGRAMS = Path(sys.executable).parent
FACTPRESS, DOIT = str(PROGRAMS / "factpress"), str(PROGRAMS / "doit")


def seconds(command: Sequence[str], folder: Path, *, expect: str = "") -> float:
    """The wall-clock time of a command that must succeed, and print `expect`."""
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    elapsed = time.perf_counter() - start
    if done.returncode or expect not in done.stdout:
        printed = (done.stdout + done.stderr)[-3000:]
        sys.exit(f"`{' '.join(command)}` did not do what the case measures:\n{printed}")
    return elapsed


def seconds_and_megabytes(command: Sequence[str], folder: Path) -> tuple[float, float]:
    """Memory is sampled ten times a second, and summed over all the command's processes."""
    samples, ended = [0], threading.Event()

    def sample() -> None:
        while not ended.wait(0.1):
            samples.append(sum(map(_bytes_held, psutil.Process().children(recursive=True))))

    threading.Thread(target=sample, daemon=True).start()
    try:
        return seconds(command, folder), max(samples) / 1e6
    finally:
        ended.set()


def _bytes_held(process: psutil.Process) -> int:
    """Where the system can tell, a page that forked processes share counts once."""
    with suppress(psutil.Error):
        return int(process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss)
    return 0


def wait_until_idle(pid: int) -> None:
    """Until a process and its children sleep, so that they take no core from what is timed next."""
    parent, calm = psutil.Process(pid), 0
    while calm < 10:
        time.sleep(0.02)
        family = [parent, *parent.children(recursive=True)]
        with suppress(psutil.NoSuchProcess):
            calm = 0 if any(one.status() == psutil.STATUS_RUNNING for one in family) else calm + 1
