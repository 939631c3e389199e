"""How far a sweep has come."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field


@dataclass
class Progress:
    """The runs of one sweep that this build has to make, by their tasks."""

    task: str
    waiting: set[str]
    usual: float  # the seconds that a run took in earlier builds, or 0
    running: dict[str, float] = field(default_factory=dict)  # when each was seen to start
    done: int = 0
    failed: int = 0

    def start(self, tasks: Collection[str]) -> None:
        self.running |= dict.fromkeys(self.waiting.intersection(tasks), time.monotonic())
        self.waiting.difference_update(tasks)

    def end(self, task: str, seconds: float | None) -> None:
        """A run that failed has no seconds."""
        self.start([task])
        if self.running.pop(task, None) is None:
            return
        if seconds is None:
            self.failed += 1
        else:
            self.done += 1
            self.usual += (seconds - self.usual) / self.done  # the mean, in this build

    @property
    def seconds_left(self) -> float | None:
        """If runs go on at this pace, with as many at once."""
        if not (self.usual and self.running):
            return None
        left = [max(0, self.usual - (time.monotonic() - start)) for start in self.running.values()]
        return max(*left, (sum(left) + self.usual * len(self.waiting)) / len(left))
