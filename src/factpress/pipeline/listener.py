"""What a build has to say as it goes. This one says nothing; the command line's prints."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from factpress.base.diagnostics import Diagnostic
from factpress.pipeline.progress import Progress


class Listener:
    def waiting(self) -> None:
        """Another build holds the lock."""

    def downloading(self, name: str, done: int, total: int | None) -> None:
        """Some more bytes of a pinned source have come."""

    def started(self, task: str, reason: str = "") -> None:
        """A task that is not up to date has begun."""

    def working(self, task: str) -> AbstractContextManager[None]:
        """Entered for as long as one of the engine's own tasks runs."""
        return nullcontext()

    def progressed(self, sweep: Progress) -> None:
        """A sweep's run has begun or ended, or Slurm has been asked about its jobs."""

    def found(self, diagnostics: list[Diagnostic]) -> None:
        """Mistakes or warnings that this build has not given before."""

    def finished(
        self, *, ran: list[str], failed: list[str], without_data: Mapping[str, str]
    ) -> None:
        """The run is over. `without_data` says what each task that could not run lacks."""
