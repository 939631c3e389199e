"""One file to which all the processes of a run add what they see, and the inputs that it gives."""

import json
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Any

from factpress.base import system
from factpress.base.files import file_sha256, write_atomically
from factpress.base.settings import Project
from factpress.data.constants import CONSTANTS_FILE
from factpress.data.pins import PINS_FILE, RAW_FOLDER
from factpress.results.fingerprints import PATH_KINDS, fingerprint, listing
from factpress.results.paths import absolute
from factpress.results.record import CHANGED_WHILE_RUNNING, Inputs

OWN_KINDS = ("caches", "written")  # what a run wrote; a cache is a file that it looked for first


class Journal:
    def __init__(self, path: Path) -> None:
        write_atomically(path, "")
        self.path, self._added = path, set[str]()
        self.started = path.stat().st_mtime_ns  # on the file system's clock, which dates all files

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
        self.inputs: Inputs = defaultdict(dict)
        self.behind_caches: dict[str, Inputs] = {}  # what the writer of each cache had read
        self._final: Inputs | None = None  # the inputs of a run that reached its end
        for line in journal.read_bytes().split(b"\n")[:-1]:
            match json.loads(line):
                case "input", kind, name, found:
                    if kind not in PATH_KINDS or not self._is_accounted(name):
                        self._note(kind, name, found)
                case "cache", name, inputs:
                    self.behind_caches[name] = inputs
                case "final", inputs:
                    self._final = inputs
                case event, name if event != "opened" or not self._is_accounted(name):
                    self.names[event].add(name)

    def so_far(self) -> Inputs:
        """The inputs of another run, which may have been cut short or be still going."""
        if self._final is not None:
            return self._final
        code = self.inputs["code"]
        for name, checksum in code.items():  # until the end, these are checksums of the bytes
            if checksum == file_sha256(self.project.root / name):
                code[name] = fingerprint(self.project, "code", name)
        self._take_as_own(self.names["made"] & self.names["chosen"])
        return self.inputs | {kind: dict.fromkeys(self.inputs[kind]) for kind in OWN_KINDS}

    def settle_named(self, started: int, earlier: Inputs) -> None:
        """A file that was only named is an input, unless it was written since the run `started`.

        `earlier` are the inputs of the run before.
        """
        for name in sorted(self.names["named"]):
            path = absolute(self.project.root / name)
            if not path.is_file() or self._is_accounted(name):
                continue
            if system.changed_at(path.stat()) <= started:
                if name not in self.inputs["files"]:
                    self._note("files", name, fingerprint(self.project, "files", name))
            elif earlier.get("files", {}).get(name) not in (None, CHANGED_WHILE_RUNNING):
                # The run before only read it, so somebody else may have written it.
                self._note("files", name, CHANGED_WHILE_RUNNING)
            elif name not in self.names["opened"]:
                self.names["made"].add(name)
                self.names["chosen"].add(name)

    def settle(self, by_others: Collection[str]) -> None:
        """Finish the inputs of a run that has ended. `by_others` are other producers' files."""
        written = {name for name in self.names["chosen"] if self._wrote(name, by_others)}
        self._take_as_own(written - self.names["fetched"])
        for kind in PATH_KINDS:
            for name, first in list(self.inputs[kind].items()):
                is_made = name in self.names["new_folders"] or self._is_accounted(name)
                if first is None and is_made:
                    del self.inputs[kind][name]
                elif fingerprint(self.project, kind, name) != first:
                    self.inputs[kind][name] = CHANGED_WHILE_RUNNING  # which forces a rerun
        for name in self.inputs["files"]:
            self.inputs["exists"].pop(name, None)
        self.inputs = {kind: names for kind, names in self.inputs.items() if names}

    def _note(self, kind: str, name: str, found: Any) -> None:
        first = self.inputs[kind].setdefault(name, found)
        if first not in (found, None):  # `settle` judges what has appeared
            self.inputs[kind][name] = CHANGED_WHILE_RUNNING

    def _is_accounted(self, name: str) -> bool:
        """Whether a file is no input, since the run fetched it or made it."""
        return name in self.names["fetched"] or not self.names["made"].isdisjoint(_places(name))

    def _looks_at(self, name: str) -> list[Any]:
        """What the run found when it asked for a file's existence or content, if it did."""
        looks = (self.inputs["exists"], self.inputs["files"])
        return [found[name] for found in looks if name in found]

    def _wrote(self, name: str, by_others: Collection[str]) -> bool:
        """Native code writes unseen, so a file that appears is the run's, if it is no other's."""
        looks = self._looks_at(name)
        if name in self.names["made"]:
            return None in looks or not looks  # else it is data that the run rewrote
        return None in looks and name not in by_others

    def _take_as_own(self, written: set[str]) -> None:
        """List these files and the caches under `OWN_KINDS`, and inherit the caches' inputs."""
        project, inputs = self.project, self.inputs
        own = {name for name in (*written, *self.behind_caches) if (project.root / name).is_file()}
        for name in own:
            kind = "caches" if self._looks_at(name) or name in self.behind_caches else "written"
            inputs[kind][name] = fingerprint(project, "files", name)
            inputs["files"].pop(name, None)
            for place in _places(name):
                inputs["exists"].pop(place, None)
        for folder, first in inputs["folders"].items():
            if first == listing(project, folder, without={RAW_FOLDER, *own}):
                inputs["folders"][folder] = listing(project, folder)
        for behind in self.behind_caches.values():
            for kind, inherited in behind.items():
                inputs[kind] = inherited | inputs[kind]
            for file, used in behind.get("code", {}).items():
                if inputs["code"][file] not in (used, CHANGED_WHILE_RUNNING):  # it used other parts
                    inputs["code"][file] = fingerprint(project, "code", file)


def _places(name: str) -> list[str]:
    return [name, *map(str, PurePosixPath(name).parents)]
