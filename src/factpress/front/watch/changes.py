"""Hear of saved files, on a thread of its own, and know which inputs a save concerns."""

# ruff: noqa: PTH112, PTH114, PTH118, PTH119, PTH120 (too slow for thousands of names)

import os
import posixpath
import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path

import watchfiles

from factpress.base.settings import Project
from factpress.base.tree import is_litter

_QUIET = 5  # milliseconds without an event, after which a save counts as complete


class WatchedNames:
    """The folders to watch for a project and its `inputs`, and the names of what changes in them.

    An input may lie outside the project, behind a link, or in a folder that does not exist yet.
    So every entry on the way to it is watched, and a change to one counts as a change to it.
    """

    def __init__(self, project: Project, inputs: Iterable[str] = ()) -> None:
        settled = set(map(str, (project.root, *project.root.parents)))

        @cache
        def follow(name: str) -> tuple[str, set[str]]:
            """Where an absolute path leads, and the entries on the way there."""
            if name in settled or name == os.path.dirname(name):
                return name, set()
            folder, entries = follow(os.path.dirname(name))
            entry = os.path.join(folder, os.path.basename(name))
            target = os.path.realpath(entry) if os.path.islink(entry) else entry
            return target, {entry, *entries, *(follow(target)[1] if target != entry else ())}

        # Each folder whose files all count, with the names by which the project knows it.
        self._listed = defaultdict(set, {f: {project.relative(f)} for f, _ in project.walk()})
        self._on_the_way: dict[str, set[str]] = defaultdict(set)  # an entry -> inputs behind it
        for name in inputs:
            target, entries = follow(os.path.normpath(os.path.join(project.root, name)))
            if not target.startswith(str(project.state)):
                for entry in entries:
                    self._on_the_way[entry].add(name)
                if os.path.isdir(target):
                    self._listed[Path(target)].add(name)
        folders = {*self._listed, *map(Path, set(map(os.path.dirname, self._on_the_way)))}
        self.folders = frozenset(filter(Path.is_dir, folders))

    def of(self, paths: Iterable[Path]) -> set[str]:
        """The names, from the root, of the files that have changed if these paths have."""
        names = set()
        for path in paths:
            folders = self._listed.get(path.parent, ())
            names |= {posixpath.normpath(f"{folder}/{path.name}") for folder in folders}
            names |= self._on_the_way.get(str(path), set())
        return names


class FolderWatcher:
    """Folders are watched, not files, so a save by rename is seen like any other.

    `noticed` is called at once, on the watching thread, with each set of changed paths.
    """

    def __init__(self, noticed: Callable[[set[Path]], None]) -> None:
        self.noticed = noticed
        self.folders: frozenset[Path] = frozenset()  # those that are being watched
        self._batches: queue.SimpleQueue[set[Path] | Exception] = queue.SimpleQueue()
        self._watchers: list[tuple[threading.Thread, threading.Event]] = []

    def follow(self, folders: Collection[Path]) -> None:
        """Watch these folders from now on, with no gap in those that were watched before."""
        self.folders = frozenset(folders)
        ready, stop = threading.Event(), threading.Event()
        thread = threading.Thread(target=self._watch, args=(folders, ready, stop), daemon=True)
        # Noted before it starts: a watcher that Ctrl-C left running would crash Python's exit.
        self._watchers.append((thread, stop))
        thread.start()
        ready.wait()
        _stop(self._watchers[:-1])
        del self._watchers[:-1]

    def close(self) -> None:
        _stop(self._watchers)

    def take(self, *, wait: bool) -> set[Path]:
        """All that changed since the last call."""
        paths: set[Path] = set()
        while (wait and not paths) or not self._batches.empty():
            try:
                batch = self._batches.get(timeout=0.5)  # Windows hears Ctrl-C only between waits
            except queue.Empty:
                continue
            if isinstance(batch, Exception):
                raise batch
            paths |= batch
        return paths

    def _watch(
        self, folders: Collection[Path], ready: threading.Event, stop: threading.Event
    ) -> None:
        try:
            for events in watchfiles.watch(
                *folders,
                watch_filter=lambda _, path: not is_litter(Path(path).name),
                step=_QUIET,
                debounce=200,
                stop_event=stop,
                rust_timeout=100,  # its first yield shows that it is listening
                yield_on_timeout=True,
                recursive=False,
                ignore_permission_denied=True,
            ):
                ready.set()
                # The system stops watching a deleted folder, even if another takes its name.
                deleted = (Path(path) for how, path in events if how == watchfiles.Change.deleted)
                for gone in self.folders.intersection(deleted):
                    self.folders = frozenset(f for f in self.folders if not f.is_relative_to(gone))
                if paths := {Path(path) for _, path in events}:
                    self.noticed(paths)
                    self._batches.put(paths)
        except Exception as error:
            self._batches.put(error)
        finally:
            ready.set()


def _stop(watchers: list[tuple[threading.Thread, threading.Event]]) -> None:
    for thread, stop in watchers:
        stop.set()
        if thread.is_alive():
            thread.join()
