"""On a terminal, a live line for each running task, each sweep and each download."""

import atexit
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_PATIENCE = 0.4  # seconds: a task that ends sooner is not shown, and rich is not loaded for it


def duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if seconds < 100:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    return f"{hours:,} h {minutes} min" if hours else f"{minutes} min"


class LiveLines:
    """The lines vanish as they end. Whatever is printed meanwhile goes above them."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._display: Any = None
        self._lines: dict[str, Any] = {}

    @contextmanager
    def running(self, task: str) -> Iterator[None]:
        timer = threading.Timer(_PATIENCE, self.show, [task])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            self.remove(task)

    def show(self, name: str, done: int = 0, total: int | None = None, text: str = "") -> None:
        with self._lock:
            if not sys.stderr.isatty():
                return
            self._display = self._display or _start_display()
            if name not in self._lines:
                self._lines[name] = self._display.add_task(name, total=total, text="")
            self._display.update(self._lines[name], completed=done, text=text)

    def remove(self, *names: str) -> None:
        with self._lock:
            for name in self._lines.keys() & names:
                self._display.remove_task(self._lines.pop(name))
            if self._display and not self._lines:
                self._display.stop()
                self._display = None

    def clear(self) -> None:
        with self._lock:
            self.remove(*self._lines)


def _start_display() -> Any:
    from rich import console, progress

    display = progress.Progress(
        "   {task.description}",
        progress.BarColumn(bar_width=24),
        progress.TimeElapsedColumn(),
        "{task.fields[text]}",
        console=console.Console(file=sys.stderr, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    display.start()
    atexit.register(display.stop)  # after Ctrl-C too, the cursor comes back
    return display
