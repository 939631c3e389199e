"""Which inputs are private, and which results were computed from one."""

import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from factpress.base.git import Repository
from factpress.base.settings import Project
from factpress.base.tree import Disk
from factpress.data.pins import RAW_FOLDER, Pin, load_pins
from factpress.results.producer import Producer
from factpress.results.record import Inputs, Record, load_record, load_tracked, output_checksums
from factpress.values.keys import parts


def paths_read(inputs: Inputs) -> list[str]:
    """The files and folders that a run read, without those that it sought in vain."""
    return [n for how in ("files", "folders") for n, seen in inputs.get(how, {}).items() if seen]


def private_paths(project: Project, given: Iterable[str]) -> dict[str, str]:
    """Those of these files and folders that are private in themselves, each with the reason."""
    names = list(given)
    pins = {pin.path: pin for pin in load_pins(project.root).values()}
    withheld = (name for name in names if name in pins and not pins[name].redistribute)
    found = dict.fromkeys(withheld, "is pinned with redistribute = false")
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
    return {*output_checksums(kind, record), *record.names("written", "caches")}


class Privacy:
    """Which producers are private. Git is asked only about the records that are added."""

    def __init__(self, project: Project, producers: Iterable[Producer]) -> None:
        self.project = project
        self.records: dict[str, tuple[Producer, Record]] = {}  # by task
        self.makers: dict[str, str] = {}  # the task that makes each file
        self._tasks: dict[str, str] = {}  # by the name under which others take its results
        self._own: dict[str, str] = {}  # why a task is private, whatever the others are
        stored = ((one, load_record(project.root, one.kind, one.name)) for one in producers)
        self.add([(producer, record) for producer, record in stored if record])

    def add(self, records: Sequence[tuple[Producer, Record]]) -> None:
        for producer, record in records:
            self.records[producer.task] = producer, record
            self.makers |= dict.fromkeys(files_made(producer.kind, record), producer.task)
            if producer.kind != "figure":
                self._tasks[producer.name] = producer.task
        read = {path for _, record in records for path in paths_read(record.inputs)}
        paths = private_paths(self.project, (p for p in read - {"build"} if p not in self.makers))
        pins = {name for name, pin in load_pins(self.project.root).items() if not pin.redistribute}
        for producer, record in records:
            name, why = producer.name, ""
            if pinned := sorted(pins & record.names("sources")):
                why = f"'{name}' reads '{pinned[0]}', whose pin says redistribute = false"
            elif path := next(filter(paths.get, paths_read(record.inputs)), None):
                why = f"'{name}' reads {path}, which {paths[path]}"
            elif record.is_reduced or self._was_private(producer):
                why = f"'{name}' was computed from private data"
            self._own[producer.task] = why

    def _was_private(self, producer: Producer) -> bool:
        """In an unpacked archive, which has no git to ask, a private record stays private."""
        tracked = load_tracked(self.project.root, producer.kind, producer.name)
        return bool(tracked and tracked.is_reduced and not self._has_git)

    @cached_property
    def _has_git(self) -> bool:
        return bool(Repository(self.project.root).ask("rev-parse", "--git-dir"))

    def reason(self, task: str) -> str:
        """The nearest private input behind a task, in words. Nothing if the task is public."""
        waiting, seen = [task], set()
        for each in waiting:
            if each in self.records and each not in seen:
                if self._own[each]:
                    return self._own[each]
                seen.add(each)
                inputs = self.records[each][1].inputs
                waiting += (self._tasks.get(name, "") for name in inputs.get("results", ()))
                waiting += (self.makers.get(file, "") for file in paths_read(inputs))
        return ""

    def reasons(self) -> dict[str, str]:
        """Why each private producer is private, by its task, such as "figure:ages"."""
        return {task: why for task in self.records if (why := self.reason(task))}
