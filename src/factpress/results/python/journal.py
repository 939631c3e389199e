"""One file to which all the processes of a run add what they see, and the inputs that it gives."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from factpress.base import system
from factpress.base.settings import Project
from factpress.data.constants import CONSTANTS_FILE
from factpress.data.pins import PINS_FILE
from factpress.results.fingerprints import PATH_KINDS, fingerprint
from factpress.results.paths import absolute
from factpress.results.record import CHANGED_WHILE_RUNNING, Inputs


class Journal:
    def __init__(self, path: Path) -> None:
        self.path, self._added = path, set[str]()

    def add(self, event: str, *details: Any) -> None:
        """Append a line, unless this process already has. A killed worker loses nothing."""
        if (line := json.dumps([event, *details])) not in self._added:
            self._added.add(line)
            with self.path.open("ab", buffering=0) as stream:
                stream.write(f"{line}\n".encode())


class Seen:
    """All that a run's processes did.

    Besides its inputs, a journal lists names under these events:
        opened: files that were certainly read
        named: files that were perhaps read, perhaps written
        made: files and scratch folders that the run made or overwrote
        chosen: files that are the run's own if it makes them, and not a library's
        new_folders: folders that it made
        moved: outdated caches that it moved aside
        fetched: pinned files, which are inputs under another name
        libraries: top-level modules that it imported
        variables: those that a library read; `*` if the author's code listed them all
    """

    def __init__(self, project: Project, journal: Path) -> None:
        self.project, self.names = project, defaultdict[str, set[str]](set)
        self.names["fetched"] = {PINS_FILE, CONSTANTS_FILE}
        self.inputs: Inputs = {}
        self.behind_caches: dict[str, Inputs] = {}  # what the writer of each cache had read
        self.final: Inputs | None = None  # the inputs of a run that reached its end
        for event, *details in map(json.loads, journal.read_bytes().split(b"\n")[:-1]):
            match event, *details:
                case "input", kind, name, found:
                    if kind not in PATH_KINDS or not self.is_accounted(name):
                        self.note(kind, name, found)
                case "cache", name, inputs:
                    self.behind_caches[name] = inputs
                case "final", inputs:
                    self.final = inputs
                case _, name if event != "opened" or not self.is_accounted(name):
                    self.names[event].add(name)

    def note(self, kind: str, name: str, found: Any) -> None:
        known = self.inputs.setdefault(kind, {})
        if known.setdefault(name, found) not in (found, None):  # `settle` judges what has appeared
            known[name] = CHANGED_WHILE_RUNNING

    def is_accounted(self, name: str) -> bool:
        places = map(Path.as_posix, [Path(name), *Path(name).parents])
        return name in self.names["fetched"] or not self.names["made"].isdisjoint(places)

    def first_look(self, name: str) -> list[Any]:
        """What the run found when it asked for a file's existence or content, if it did."""
        looks = (self.inputs.get(kind, {}) for kind in ("exists", "files"))
        return [found[name] for found in looks if name in found]

    def settle_named(self, started: int, earlier: Inputs) -> None:
        """A file that was only named is an input, unless it was written during the run.

        Args:
            started: When the run began, in nanoseconds on the file system's clock.
            earlier: The inputs of the run before.
        """
        for name in sorted(self.names["named"]):
            path = absolute(self.project.root / name)
            if not path.is_file() or self.is_accounted(name):
                continue
            if system.changed_at(path.stat()) <= started:
                if name not in self.inputs.get("files", {}):
                    self.note("files", name, fingerprint(self.project, "files", name))
            elif earlier.get("files", {}).get(name) not in (None, CHANGED_WHILE_RUNNING):
                # The run before only read it, so somebody else may have written it.
                self.note("files", name, CHANGED_WHILE_RUNNING)
            elif name not in self.names["opened"]:
                self.names["made"].add(name)
                self.names["chosen"].add(name)

    def settle(self) -> None:
        """Mark each input that changed after it was read, to force a rerun."""
        for kind in PATH_KINDS:
            inputs = self.inputs.get(kind, {})
            for name, first in list(inputs.items()):
                if first is None and (name in self.names["new_folders"] or self.is_accounted(name)):
                    del inputs[name]
                elif fingerprint(self.project, kind, name) != first:
                    inputs[name] = CHANGED_WHILE_RUNNING
        for name in self.inputs.get("files", {}):
            self.inputs.get("exists", {}).pop(name, None)
        self.inputs = {kind: names for kind, names in self.inputs.items() if names}
