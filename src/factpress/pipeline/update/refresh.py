"""Collect, validate and repin: for all the collectors asked for, or for none."""

import json
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from factpress.base.diagnostics import Diagnostic, Failure, failure, hint_among
from factpress.base.lock import build_lock
from factpress.base.settings import Project
from factpress.data import service
from factpress.data.fetch import Fetcher, Unavailable
from factpress.data.pins import load_pins
from factpress.data.service import Snapshot
from factpress.data.tables.sheet import decode, read_delimited
from factpress.pipeline.update.pinning import pin, source_name
from factpress.results.discover import discover
from factpress.results.producer import Job, Outcome
from factpress.results.python.functions import PythonFunction
from factpress.results.python.run import explain, load_function
from factpress.results.supervisor import run_job

PAGE_LIFE = 7 * 24 * 60 * 60  # seconds; older answers would not be of the snapshot's date
LEAST_KEPT = 0.75  # of the previous size
SMALLEST_PART = 3  # values; a smaller part of a JSON file can go blank by chance
UNCHANGED = "no data or pin was changed"

Tell = Callable[[str], None]


class Pages:
    """The answers that one collector has had since its last finished update."""

    def __init__(self, project: Project, collector: PythonFunction) -> None:
        self.folder = project.state / "update" / "pages" / collector.name
        self._refused = self.folder / "refused"

    def count(self) -> int:
        return len(list(self.folder.glob("*.gz")))

    def mark_refused(self) -> None:
        """Keep these for a forced update only: any other should ask the service again."""
        if self.folder.is_dir():
            self._refused.touch()

    def drop_stale(self, *, force: bool) -> None:
        oldest = min((page.stat().st_mtime for page in self.folder.glob("*")), default=time.time())
        if time.time() - oldest > PAGE_LIFE or (self._refused.exists() and not force):
            self.drop()

    def drop(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class Collector(PythonFunction):
    def run(self, job: Job) -> Outcome:
        """The outcome's values are the snapshot, with its files as bytes. Nothing is observed."""
        if self.parameters:
            raise Failure(self.mistake(f"the collector '{self.name}' cannot take arguments"))
        project, pages = job.project, Pages(job.project, self)
        service.current = service.Collection(pages.folder, partial(job.ask, "progress"), job.say)
        sys.dont_write_bytecode = True
        try:
            snapshot = load_function(project, self, self.module)()
        except Unavailable as error:
            message = f"'{self.name}' needs a source that cannot be had: {error}"
            raise Failure(self.mistake(message)) from None
        except (Exception, SystemExit) as error:
            # If a strange answer tripped the collector up, keeping it would do so on every run.
            if service.current.last_page and not isinstance(error, Failure):
                service.current.last_page.unlink(missing_ok=True)
            modules = [str(path) for path in (project.root / project.analyses).rglob("*.py")]
            raise Failure(*explain(error, project, self, modules)) from None
        return Outcome({}, self._serialised(snapshot))

    def _serialised(self, snapshot: object) -> Snapshot:
        def mistake(message: str, hint: str = "") -> Failure:
            return Failure(self.mistake(f"'{self.name}' {message}", hint))

        if not isinstance(snapshot, Snapshot):
            hint = 'return Snapshot({"NAME.csv": table}, query=..., licence=..., credit=...)'
            raise mistake("does not return a Snapshot", hint)
        if not snapshot.files:
            raise mistake("returned no files")
        terms = {field: getattr(snapshot, field) for field in ("query", "licence", "credit")}
        for field, text in terms.items():
            if not (isinstance(text, str) and text.strip()):
                raise mistake(f"returned a snapshot that needs text as its {field}")
        files = {}
        for file, content in snapshot.files.items():
            if not re.fullmatch(r"\w[\w-]*(\.\w+)+", str(file)) or source_name(file) == "format":
                hint = "use the source's name and an extension, as in trial.csv"
                raise mistake(f"cannot name a file {file!r}", hint)
            try:
                files[file] = _as_bytes(file, content)
            except (TypeError, ValueError, Failure) as error:
                raise mistake(f"returned a broken {file}: {error}") from None
        return Snapshot(files, **terms)


def refresh(
    project: Project,
    name: str | None,
    *,
    force: bool = False,
    progress: Tell = lambda _: None,
    notice: Tell = lambda _: None,
) -> list[str]:
    """The paths of the files newly pinned: none if the services gave what was pinned already."""
    catalogue = discover(project)
    if not (known := catalogue.collectors):
        hint = "mark a function that returns a Snapshot with @collector"
        raise failure(None, None, f"there is no collector under {project.analyses}/", hint)
    if name is not None and name not in known:
        hint = hint_among(name, known, "collectors")
        raise failure(None, None, f"there is no collector '{name}'", hint)
    collectors = [Collector(**vars(one)) for one in known.values() if name in (None, one.name)]
    load_pins(project.root)  # a mistake there should not wait for the end of a long collection
    project.state.mkdir(parents=True, exist_ok=True)
    try:  # builds go on during a collection, which can take an hour, but no second update does
        only_update = FileLock(project.state / "update.lock").acquire(timeout=0)
    except Timeout:
        raise failure(None, None, "another update is running in this project") from None
    with only_update:
        collected: dict[str, Snapshot] = {}
        for collector in collectors:
            pages = Pages(project, collector)
            pages.drop_stale(force=force)
            kept = pages.count()
            notice(f"Collecting {collector.name}" + (f" (answers kept: {kept:,})" if kept else ""))
            try:
                job, services = Job(project, collector), {"progress": progress, "say": notice}
                fresh = run_job(job, catalogue.libraries, services).values
                collected[collector.name] = fresh
                _check_names(collector, collected.values())
            except Failure as error:
                resume = "; the next update goes on from here" if pages.count() else ""
                outcome = Diagnostic(None, None, UNCHANGED + resume)
                raise Failure(*error.diagnostics, outcome) from None
            if not force and (found := "\n".join(_doubts(project, fresh, notice))):
                pages.mark_refused()
                accept = f"to accept this, run: factpress update {collector.name} --force"
                hint = f"{UNCHANGED}; {accept}"
                raise Failure(collector.mistake(f"the fresh data is suspect:\n{found}", hint))
        with build_lock(project):
            pinned = pin(project, collected)
        for collector in collectors:
            Pages(project, collector).drop()
    return pinned


def _check_names(collector: Collector, collected: Iterable[Snapshot]) -> None:
    names = [source_name(file) for snapshot in collected for file in snapshot.files]
    if twice := [name for name in names if names.count(name) > 1]:
        raise Failure(collector.mistake(f"two collected files are both the source '{twice[0]}'"))


def _doubts(project: Project, snapshot: Snapshot, notice: Tell) -> Iterator[str]:
    pins, fetcher = load_pins(project.root), Fetcher(project)
    for file, data in snapshot.files.items():
        name, previous = source_name(file), None
        try:
            previous = fetcher.fetch(pins[name]) if name in pins else None
        except (Unavailable, Failure):
            notice(f"The pinned {name} cannot be had, so the fresh one is not compared with it.")
        yield from _losses(file, data, previous)


def _as_bytes(file: str, content: Any) -> bytes:
    if hasattr(content, "to_csv") and file.endswith(".csv"):
        content = content.to_csv(index=any(content.index.names), lineterminator="\n")
    elif not isinstance(content, str | bytes):
        if not file.endswith(".json"):
            raise TypeError("a .csv file takes a DataFrame, and any file takes text or bytes")
        content = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    data: bytes = content.encode() if isinstance(content, str) else content
    _parse(file, data)
    return data


def _losses(file: str, data: bytes, previous: Path | None) -> Iterator[str]:
    """Signs that the fresh file is incomplete: it is empty, has shrunk or has gone blank."""
    new = _parse(file, data)
    if not _size(new):
        yield f"{file} is empty"
    elif previous and previous.suffix == Path(file).suffix:
        try:
            old = _parse(file, previous.read_bytes())
        except (ValueError, Failure):
            return
        if _size(new) < LEAST_KEPT * _size(old):
            unit = {".json": "values", ".csv": "rows", ".tsv": "rows"}.get(previous.suffix, "bytes")
            yield f"{file} shrank from {_size(old):,} {unit} to {_size(new):,}"
        else:
            yield from (f"{file} has only blanks or zeros in {part}" for part in _emptied(old, new))


def _parse(file: str, data: bytes) -> Any:
    """JSON as it is; a table or any other file as a range of its rows or bytes."""
    if file.endswith(".json"):
        return json.loads(data)
    if file.endswith((".csv", ".tsv")):
        sheet = read_delimited(decode(data, file, None), file, names=(), skip=0)
        return range(len(sheet.rows) - 1)
    return range(len(data.strip()))


def _size(parsed: Any) -> int:
    if isinstance(parsed, range):
        return len(parsed)
    if isinstance(parsed, dict | list):
        return sum(map(_size, parsed.values() if isinstance(parsed, dict) else parsed))
    return parsed is not None and parsed != ""


def _emptied(old: Any, new: Any, where: str = "") -> Iterator[str]:
    """Mappings that have kept their place and lost their values, as a series of zeros has."""
    if isinstance(old, dict) and isinstance(new, dict):
        if sum(map(bool, old.values())) >= SMALLEST_PART and not any(new.values()):
            yield where or "every entry"
        for key in sorted(old.keys() & new.keys()):
            yield from _emptied(old[key], new[key], f"{where}.{key}".lstrip("."))
