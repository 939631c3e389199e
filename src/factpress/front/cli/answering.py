"""End a build by finding what the next one would print if nothing changed, and keep that."""

import io
import sys
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout, suppress
from copy import copy

from factpress.base.diagnostics import Failure
from factpress.base.files import write_atomically
from factpress.base.looks import Looks, paused, still_hold
from factpress.base.settings import Project, load_project
from factpress.front.cli.answer import Answer
from factpress.front.cli.printing import Console
from factpress.pipeline.tasks import Build
from factpress.results.store import Store
from factpress.share.button.refresh import ButtonBuild


class _Console(Console):
    @contextmanager
    def working(self, task: str) -> Iterator[None]:
        """Only what decides whether a task must run is noted, and not what it does."""
        with paused(), super().working(task):
            yield


class AnsweringBuild(ButtonBuild):
    def __init__(self, project: Project, answer: Answer | None) -> None:
        self.answer = answer
        if answer and answer.looks:
            answer.looks.own = f"{project.build}/"
        super().__init__(project, _Console())

    def conclude(self, store: Store) -> None:
        super().conclude(store)
        # A task with no reason is the author's own, or doit was told always to run it.
        is_plain = self.wanted and all(map(self.reasons.get, self.ran))
        if self.answer and self.answer.looks and is_plain and not (self.failed or sys.exception()):
            with suppress(Failure, OSError):  # the next build takes the full path, and meets it
                self._keep(self.answer, self.answer.looks, store)

    def _keep(self, answer: Answer, looks: Looks, store: Store) -> None:
        for name in ("dodo.py", "doit.cfg"):  # doit reads these before it imports us
            looks.add("stat", str(self.project.root / name))
        for is_afresh in (False, True, True):  # the first new look may rewrite the ledger
            looks.renew("" if is_afresh else looks.own)
            output, complaints = io.StringIO(), io.StringIO()
            with redirect_stdout(output), redirect_stderr(complaints):
                again = self._afresh(looks) if is_afresh else self._with_same_results(store)
                if again:
                    again.listener.finished(ran=[], failed=[], without_data=again.lacks)
            if again and not looks.unknown_programs and still_hold(looks.statuses):
                content = answer.dumps(looks, output.getvalue(), complaints.getvalue())
                return write_atomically(self.project.state / answer.name, content)
        return None

    def _with_same_results(self, store: Store) -> Build | None:
        """The store remembers its verdicts, so an edit of prose compares no record twice."""
        again = copy(self)
        again._store, again.diagnostics, again.published = store, [], []
        again._reported = set()
        is_same = _is_idle(again, self.wanted) and {*again.diagnostics} == {*self.diagnostics}
        return again if is_same else None

    def _afresh(self, looks: Looks) -> Build | None:
        looks.replies, looks.unknown_programs = {}, 0
        with closing(ButtonBuild(load_project(self.project.root), Console())) as again:
            return again if _is_idle(again, self.wanted) else None


def _is_idle(build: Build, wanted: Collection[str]) -> bool:
    """Whether these tasks are all ours, and all up to date. None is run."""
    tasks = {":".join(filter(None, [t["basename"], t.get("name")])): t for t in build.tasks()}
    checks = (check for name in wanted for check in tasks[name].get("uptodate", ()))
    return tasks.keys() >= set(wanted) and all(check() for check in checks)
