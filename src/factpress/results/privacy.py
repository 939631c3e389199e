"""Which inputs are private, and which results were computed from one."""

import os
import posixpath
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache

from factpress.base.git import Repository
from factpress.base.settings import Project
from factpress.base.tree import Disk
from factpress.data.pins import RAW_FOLDER, Pin, load_pins
from factpress.results.record import Inputs, Record, load_tracked, output_checksums
from factpress.values.keys import parts

Records = Mapping[tuple[str, str], Record]  # by kind and name


def paths_read(inputs: Inputs) -> list[str]:
    """The files and folders that a run read, without those that it sought in vain."""
    return [n for how in ("files", "folders") for n, seen in inputs.get(how, {}).items() if seen]


def private_paths(project: Project, given: Iterable[str]) -> dict[str, str]:
    """Those of these files and folders that are private in themselves, each with the reason."""
    names = list(given)
    pins = {pin.path: pin for pin in load_pins(project.root).values()}
    found = {n: "is pinned with redistribute = false" for n in names if n in pins}
    found = {name: why for name, why in found.items() if not pins[name].redistribute}
    # A link is as private as what it leads to.
    real = {n: project.relative(os.path.realpath(project.path(n))) for n in names if n not in pins}
    repository = Repository(project.root)
    inside = {name for name in real.values() if not is_outside(name)} - {"."}
    ignored = repository.ignored([*inside, *(f"{n}/any" for n in inside)]) if inside else set()
    doubtful = {}
    for name, target in real.items():
        if is_outside(target):
            doubtful[name] = "lies outside the project"
        elif _is_all_pinned(project, target, pins):
            continue
        elif f"{target}/".startswith(f"{RAW_FOLDER}/"):
            doubtful[name] = f"lies under {RAW_FOLDER}/ and has no pin"
        elif ignored & {target, f"{target}/any"}:
            doubtful[name] = "is ignored by git"
    held = repository.held(real.values()) if doubtful else set()
    return found | {name: why for name, why in doubtful.items() if real[name] not in held}


def _is_all_pinned(project: Project, name: str, pins: Mapping[str, Pin]) -> bool:
    """Whether a file has a public pin, or a folder holds such files and no others."""
    public = {p for p, pin in pins.items() if pin.redistribute and f"{p}/".startswith(f"{name}/")}
    return bool(public) and public.issuperset(Disk(project.root).files(name))


def is_shared(project: Project, key: str, *, in_part: bool = False) -> bool:
    """Whether the setting `share` names a key or what holds it; with `in_part`, or some of it."""
    path, patterns = parts(key), (parts(one.removesuffix(".*")) for one in project.shared_keys)
    return any(
        (in_part or len(p) <= len(path)) and all(map(fnmatchcase, path, p)) for p in patterns
    )


def is_shared_file(project: Project, name: str) -> bool:
    patterns = map(posixpath.normpath, project.shared_files)
    return any(p == "." or fnmatchcase(name, p) or fnmatchcase(name, f"{p}/*") for p in patterns)


def is_outside(name: str) -> bool:
    return f"{name}/".startswith(("../", "~/")) or os.path.isabs(name)  # noqa: PTH117


def files_made(kind: str, record: Record) -> set[str]:
    """A producer's figures and outputs, and the files that its code left behind."""
    left = (name for how in ("written", "caches") for name in record.inputs.get(how, ()))
    return {*output_checksums(kind, record), *left}


def private_tasks(project: Project, records: Records) -> dict[str, str]:
    """Why each private producer is private, by its task."""
    return Privacy(project, records).reasons()


class Privacy:
    """Which producers are private. Git is asked only about the records that are added."""

    def __init__(self, project: Project, records: Records) -> None:
        self.project = project
        self._tasks: dict[str, str] = {}  # by the name under which others take its results
        self._makers: dict[str, str] = {}  # the task that makes each file
        self._inputs: dict[str, Inputs] = {}
        self._own: dict[str, str] = {}  # why a task is private, whatever the others are
        self.add(records)

    def add(self, records: Records) -> None:
        project = self.project
        for (kind, name), record in records.items():
            self._inputs[task := f"{kind}:{name}"] = record.inputs
            self._tasks |= {} if kind == "figure" else {name: task}
            self._makers |= dict.fromkeys(files_made(kind, record), task)
        read = {path for record in records.values() for path in paths_read(record.inputs)}
        paths = private_paths(project, (p for p in read - {"build"} if p not in self._makers))
        withheld = {name for name, pin in load_pins(project.root).items() if not pin.redistribute}
        has_git = cache(lambda: Repository(project.root).ask("rev-parse", "--git-dir"))
        for (kind, name), record in records.items():
            # In an unpacked archive, which has no git to ask, a private record stays private.
            tracked, why = load_tracked(project.root, kind, name), ""
            if pinned := sorted(withheld.intersection(record.inputs.get("sources", ()))):
                why = f"'{name}' reads '{pinned[0]}', whose pin says redistribute = false"
            elif path := next((p for p in paths_read(record.inputs) if p in paths), None):
                why = f"'{name}' reads {path}, which {paths[path]}"
            elif record.is_reduced or (tracked and tracked.is_reduced and not has_git()):
                why = f"'{name}' was computed from private data"
            self._own[f"{kind}:{name}"] = why

    def reasons(self, *tasks: str) -> dict[str, str]:
        """Why each private one is private, of these tasks and those behind them, or else of all."""
        earlier: dict[str, list[str]] = {}
        for task in (waiting := list(tasks or self._inputs)):
            if task not in earlier:
                names, files = self._inputs[task].get("results", ()), paths_read(self._inputs[task])
                behind = [*map(self._tasks.get, names), *map(self._makers.get, files)]
                earlier[task] = list(filter(None, behind))
                waiting += earlier[task]
        private = {task: self._own[task] for task in earlier if self._own[task]}
        while later := {
            task: private[other]
            for task in earlier.keys() - private.keys()
            for other in earlier[task]
            if other in private
        }:
            private |= later
        return private
