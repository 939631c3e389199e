"""Start TeX before the body is known, so that it loads the preamble in the meantime."""

from __future__ import annotations

import os
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from factpress.base.files import read_text
from factpress.tex.output import Output
from factpress.tex.reads import last_change
from factpress.tex.workspace import Workspace

if TYPE_CHECKING:
    from factpress.tex.stage import Stage

_PAUSE = r"\factpresspause"
_BLANK_REST_OF_LINE = re.compile(r"[ \t]*\n?")


def body_name(stage: Stage) -> str:
    return f"{stage.job}-factpress-body.tex"


def with_pause(stage: Stage) -> Stage:
    """Give all that follows `\\begin{document}` a file of its own, and pause before it."""
    from factpress.render.mapped import MappedText  # TeX is started before the parser is loaded

    whole = stage.files[f"{stage.job}.tex"]
    source = whole.source
    if not (begin := source.begin_document) or "ignorenonframetext" in source.code:
        return stage  # with that option, Beamer would skip the \input
    rest = _BLANK_REST_OF_LINE.match(source.code, begin.end)
    head, body = MappedText(), MappedText()
    head.extend(whole, 0, begin.end)
    head.add(f"{_PAUSE}\\input{{{body_name(stage)}}}\n", whole.place_at(begin.start))
    body.extend(whole, rest.end() if rest else begin.end, len(whole))
    return replace(stage, files=stage.files | {f"{stage.job}.tex": head, body_name(stage): body})


@dataclass(frozen=True)
class _Waiter:
    output: Output
    # How things stood before it started:
    since: int
    texts: dict[str, str]
    setting: object


_waiting: dict[Path, list[_Waiter]] = {}  # by workspace, so that a build finds its head start


class PrestartedTeX:
    """Processes started on the sources that were staged last. Each serves one pass."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._waiters = _waiting.setdefault(workspace.home, [])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.empty()

    def empty(self) -> None:
        while self._waiters:
            self._waiters.pop().output.discard()

    def fill(self, count: int) -> None:
        """Have `count` processes waiting, if an earlier run has left a preamble to load."""
        workspace, source = self.workspace, self.workspace.source
        kept, job = workspace.kept_auxiliary.load() or {}, workspace.job
        for waiter in [waiter for waiter in self._waiters if waiter.output.inherited != kept]:
            self._waiters.remove(waiter)
            waiter.output.discard()
        files = (path for path in source.rglob("*") if path.is_file())
        texts = {path.relative_to(source).as_posix(): read_text(path) for path in files}
        can_wait = _PAUSE in texts.get(f"{job}.tex", "") and not workspace.needs_mirror
        if kept.get(f"{job}.aux") and can_wait:
            setting = self._setting()
            while len(self._waiters) < count:
                self._waiters.append(_Waiter(Output(workspace), time.time_ns(), texts, setting))
                self._waiters[-1].output.start()

    def take(self, stage: Stage) -> Output | None:
        """A process that has read just what a new one would. `stage` must be on disk already."""
        while self._waiters:
            if self._fits(waiter := self._waiters.pop(0), stage.texts()):
                return waiter.output
            waiter.output.discard()
        return None

    def take_started_on(self, texts: dict[str, str]) -> Output | None:
        """As `take`, for a caller that knows what else has changed since these were staged."""
        waiter = next((one for one in self._waiters if one.texts == texts), None)
        if not waiter or waiter.output.inherited != self.workspace.kept_auxiliary.load():
            return None
        self._waiters.remove(waiter)
        return waiter.output

    def _setting(self) -> object:
        """TeX never looks again in a folder that it has found missing."""
        folders = list(filter(Path.is_dir, self.workspace.search_path))
        return folders, self.workspace, dict(os.environ)

    def _fits(self, waiter: _Waiter, texts: dict[str, str]) -> bool:
        """Whatever it has not asked for yet, it will find as it is now."""
        output, root = waiter.output, self.workspace.project.root
        if not output.running or output.running.process.poll() not in (None, 0):
            return False
        changed = tuple(f"/{name}" for name, _ in waiter.texts.items() ^ texts.items())
        try:  # another build may have removed its folder
            present = [root / name for name in output.tried() if os.access(f"{root}/{name}", 0)]
            touched = any(
                path.as_posix().endswith(changed)
                or (output.folder.name not in path.parts and last_change(path) >= waiter.since)
                for path in output.recorded() + present
            )
        except OSError:
            return False
        return (
            not touched
            and waiter.setting == self._setting()
            and output.inherited == self.workspace.kept_auxiliary.load()
        )
