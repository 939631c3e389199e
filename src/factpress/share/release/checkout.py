"""The private copy of the last commit in which a release is built, and cut to what may leave."""

import datetime
import json
import posixpath
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic, Failure, failure, refuse
from factpress.base.files import file_sha256, write_atomically
from factpress.base.git import Repository
from factpress.base.lock import build_lock
from factpress.base.settings import SETTINGS_FILE, Project, load_project
from factpress.base.system import temporary_folder
from factpress.base.toml import line_of
from factpress.base.tree import Committed, Disk
from factpress.checks.baseline import BASELINE_FILE, Baseline
from factpress.data.fetch import MIRROR_VARIABLE, Fetcher, Unavailable
from factpress.data.pins import PINS_FILE, RAW_FOLDER, load_pins
from factpress.pdf.comparing import text_difference
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.door import Door, Verdict
from factpress.pipeline.listener import Listener
from factpress.pipeline.rereading import FIRST_SEEN
from factpress.pipeline.runner import built_documents
from factpress.pipeline.tasks import Build
from factpress.pipeline.withholding import reduce_records
from factpress.results.agreement import values_agree
from factpress.results.facts import load_facts
from factpress.results.fingerprints import fingerprint, holds
from factpress.results.privacy import is_outside, private_paths
from factpress.results.record import RESULTS_FOLDER, Record, load_tracked, on_disk, record_file
from factpress.results.steps.declared import files_matching
from factpress.results.store import Store
from factpress.share.proof import how_to_share, refused_files
from factpress.share.stripping import strip
from factpress.values.keys import child_key, members

Listing = tuple[str, str]  # an input that tells what a folder holds: its kind, and its path


class Selection(NamedTuple):
    """Files with the reason for each, named from the project's root."""

    door: Door
    leaving: dict[str, str]
    staying: dict[str, str]  # the other tracked files
    withheld: dict[str, str]  # the private inputs, of which only checksums leave
    refusals: list[Diagnostic]
    not_run: list[str]  # the tasks whose records were taken on trust


class Copy:
    """The commit and the public pinned data, under `top`. Its files and `project` may be changed.

    `top` stands for the whole repository, of which the project may be one folder.
    """

    def __init__(self, original: Project, top: Path, listener: Listener) -> None:
        self.original, self.top, self.listener = original, top, listener
        self.head = head = clean_head(original.root)
        self.root = root = top / head.repository.prefix
        # With its history, from which a build learns that a typed number has gone stale.
        Repository(head.repository.top).run("clone", "--shared", "--no-checkout", ".", str(top))
        Repository(top).run("read-tree", head.commit)
        around = [name for name in head.entries if name.startswith("../")]
        self.tracked = head.copy([*around, *head.files(skip=lambda name: name == "build")], root)
        disk = Disk(original.root)
        with build_lock(original, listener.waiting):
            refuse(_bring_data(Fetcher(original, listener.downloading), root))
            # Git cannot tell that a number changed sides between a wording and its first commit.
            disk.copy(disk.files(original.relative(original.state / FIRST_SEEN)), root)
        project = load_project(root)
        for pattern in private_paths(original, set(map(posixpath.normpath, project.shared_files))):
            if not is_outside(pattern):
                disk.copy(files_matching(original.root, pattern), root)
        self.project = replace(project, date=project.date or _date_of(head))
        _list_again(self.project, _current_listings(original))

    def select(self, names: Sequence[str] = (), without: Collection[str] = ()) -> Selection:
        """Build and strip the documents, then ask what may leave, other than `without`."""
        build = Build(self.project, self.listener, is_copy=True)
        documents, warnings = strip(self._build_afresh(build, names), self.top)
        self.listener.found(warnings)
        door = Door(self.project, build.catalogue, documents)
        present = {*self.tracked, *Disk(self.root).files(skip=lambda name: name == "build")}
        leaving, staying = {}, {}
        for name in sorted(present.difference(without)):
            if verdict := door.file(name, "archive"):
                leaving[name] = verdict.why
            elif name in self.tracked and not name.startswith("../"):
                staying[name] = verdict.why
        withheld = {name: why for name, why in door.private_inputs.items() if name not in leaving}
        refusals = [*refused_files(door, "archive"), *reduce_records(door)]
        return Selection(door, leaving, staying, withheld, refusals, _not_run(build))

    def _build_afresh(self, build: Build, names: Sequence[str]) -> list[BuiltDocument]:
        """Compute all that can be, and insist that the commit holds what comes out."""

        def checksums() -> set[tuple[str, str | None]]:
            records = (record_file(*one) for one in on_disk(self.root))
            return {(file, file_sha256(self.root / file)) for file in {*records, *self.tracked}}

        before, refusal = checksums(), "nothing was released, because the build fails"
        hint = "a release is built from HEAD, so it sees no file that is not committed"
        documents = built_documents(build, refusal, hint, names)
        changed = sorted({file for file, _ in before ^ checksums()})
        refuse(_not_committed(self.head.repository, file) for file in changed)
        refuse(self._outdated_at_home(build))
        return documents

    def _outdated_at_home(self, build: Build) -> Iterator[Diagnostic]:
        """The copy has no private data, so its records are held against the author's own files."""
        store = Store(self.original, build.catalogue, Fetcher(self.original, offline=True))
        not_run = _not_run(build)
        for producer in build.catalogue.producers:
            if producer.task in not_run and (why := store.why_outdated(producer)):
                message = f"the committed results of '{producer.name}' are out of date: {why}"
                yield producer.mistake(message, "build, then commit")

    def private_keys(self, door: Door) -> dict[str, Verdict]:
        """Each private result of the author's, and each part of one that a document reads."""
        facts = load_facts(self.original, door.catalogue)
        names = filter(door.why_private, facts.records)
        keys = {child_key(name, member) for name in names for member in members(facts.light(name))}
        keys.update(filter(door.why_private, door.keys_read))
        return {key: door.key(key, "archive") for key in sorted(keys)}

    def reduce(self, selection: Selection) -> list[BuiltDocument]:
        """Delete all that stays home, and prove that the rest gives the same documents."""
        refuse(selection.refusals)
        door, leaving = selection.door, selection.leaving
        before = {built.name: built.files() for built in door.built}
        for record in records_in(self.project).values():
            for name in record.names("notebooks"):
                if name in leaving and not door.is_shared_file(name):
                    _clear_outputs(self.root / name)
        listings = _current_listings(self.project)
        self._keep_only(leaving)
        _list_again(self.project, listings)
        if BASELINE_FILE in leaving:
            Baseline.to_renew(self.root).save(self.root)
        return self._build_again(before)

    def _keep_only(self, files: Collection[str]) -> None:
        with temporary_folder() as gone:  # unlike rmtree, it deletes read-only files on Windows too
            shutil.move(self.top / ".git", gone)
        for path in sorted(self.top.rglob("*"), reverse=True):
            if path.is_relative_to(self.project.build):
                continue
            if not path.is_dir() and self.project.relative(path) not in files:
                path.unlink()
            elif path.is_dir() and not any(path.iterdir()):
                path.rmdir()

    def _build_again(self, before: dict[str, dict[str, bytes]]) -> list[BuiltDocument]:
        """Only what the reduction has touched runs again, and it must give what it gave."""
        build = Build(self.project, is_copy=True)  # its warnings have been given once
        records = records_in(self.project)
        refusal = "nothing was released, because the archive does not build without the other files"
        hint = "name what it needs in share.files; `factpress release --dry-run` lists what stays"
        try:
            documents = built_documents(build, refusal, hint, list(before))
        except Failure as failed:
            errors = (found for found in build.diagnostics if not found.warning)
            raise Failure(*errors, *failed.diagnostics) from None
        again = records_in(self.project)
        for producer in (one for one in build.catalogue.producers if one.task in build.ran):
            old, new = records[producer.record_file], again[producer.record_file]
            if not (values_agree(old.values, new.values) and old.outputs == new.outputs):
                folders = [f"{name}/" for name in old.inputs.get("folders", ())]
                message = f"'{producer.name}' depends on files that it lists and does not read"
                raise Failure(producer.mistake(message, how_to_share(*folders)))
        for built in (built for built in documents if built.files() != before[built.name]):
            earlier = self.project.state / "unreduced"
            write_atomically(earlier, next(iter(before[built.name].values())))
            difference = "or pictures" if built.written else text_difference(earlier, built.pdf)
            if difference:
                message = f"built from the archive alone, it has other text, {difference}"
                raise failure(built.workspace.document.main, None, message, hint)
        return documents


@contextmanager
def copy_of(project: Project, listener: Listener) -> Iterator[Copy]:
    with temporary_folder() as temporary:
        yield Copy(project, Path(temporary).resolve() / "checkout", listener)


def clean_head(root: Path) -> Committed:
    """The last commit, unless a tracked file or a record of the project differs from it."""
    repository = Repository(root)
    head = Committed(repository, repository.require())
    changed = {*repository.fields("ls-files", "-zo", "--exclude-standard", "--", RESULTS_FOLDER)}
    for other in ("HEAD", "--cached"):
        compare = ("diff", "--name-only", "--relative", "-z", other, "--", ".", ":(exclude)build")
        changed.update(repository.fields(*compare))
    message, hint = "it has changes that are not committed", "commit or stash them"
    refuse(Diagnostic(file, None, message, hint) for file in sorted(changed))
    if not head.is_file(SETTINGS_FILE):
        raise failure(SETTINGS_FILE, None, "it is not committed", "commit the project")
    return head


def _not_committed(repository: Repository, file: str) -> Diagnostic:
    message, hint = "the commit does not hold what a build gives", "build, then commit"
    if rule := repository.ask("check-ignore", "--verbose", "--", file):
        source, line, pattern = rule.partition("\t")[0].rsplit(":", 2)
        if not pattern.startswith("!"):
            message = f"a release needs it, but git ignores it: see '{pattern}' at {source}:{line}"
            hint = "narrow that rule (raw data is in /data/raw/), then commit the file"
    return Diagnostic(file, None, message, hint)


def _date_of(head: Committed) -> datetime.date:
    seconds = head.repository.run("show", "-s", "--no-show-signature", "--format=%ct", head.commit)
    return datetime.datetime.fromtimestamp(int(seconds), datetime.UTC).date()


def _not_run(build: Build) -> list[str]:
    return sorted([*build.from_records, *build.lacks])


def _bring_data(fetcher: Fetcher, root: Path) -> Iterator[Diagnostic]:
    """Copy in the public pinned files. Yields an error for each that cannot be had."""
    for pin in load_pins(root).values():
        if not pin.redistribute:
            (root / pin.path).unlink(missing_ok=True)
            continue
        try:
            (root / pin.path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(fetcher.fetch(pin), root / pin.path)
        except Unavailable as error:
            message = f"'{pin.name}' belongs in the archive and is not at hand ({error})"
            hint = f"go online, put the file under {RAW_FOLDER}/, or set {MIRROR_VARIABLE}"
            yield Diagnostic(PINS_FILE, line_of(root, PINS_FILE, pin.name), message, hint)


def _clear_outputs(notebook: Path) -> None:
    """A saved output may show private rows, and no step depends on one."""
    content = json.loads(notebook.read_bytes())
    for cell in (cell for cell in content["cells"] if "outputs" in cell):
        cell.update(outputs=[], execution_count=None)
    content.get("metadata", {}).pop("widgets", None)
    write_atomically(notebook, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def records_in(project: Project) -> dict[str, Record]:
    """Each intact record, by its file."""
    found = {record_file(*one): load_tracked(project.root, *one) for one in on_disk(project.root)}
    return {file: record for file, record in found.items() if record}


def _current_listings(project: Project) -> set[Listing]:
    """What the records say of public folders, where that is true of this project."""
    seen = [one for record in records_in(project).values() for one in _listings(record)]
    private = private_paths(project, {name for kind, name, _ in seen if kind == "folders"})
    return {
        (kind, name)
        for kind, name, recorded in seen
        if (name if kind == "folders" else posixpath.dirname(name)) not in private
        and holds(project, kind, name, recorded)
    }


def _list_again(project: Project, listings: set[Listing]) -> None:
    """Keep the records current in a copy that lacks files which their runs listed and never read.

    A record that is changed here has not been run here, so a build checks it unless it is slow.
    """
    for file, record in records_in(project).items():
        inputs = {kind: dict(names) for kind, names in record.inputs.items()}
        for kind, name, recorded in _listings(record):
            if (kind, name) in listings and not holds(project, kind, name, recorded):
                inputs[kind][name] = fingerprint(project, kind, name)
        if inputs != record.inputs:
            write_atomically(project.root / file, replace(record, inputs=inputs).dumps())


def _listings(record: Record) -> Iterator[tuple[str, str, object]]:
    """The kind, path and fingerprint of each."""
    folders = record.inputs.get("folders", {})
    yield from (("folders", name, recorded) for name, recorded in folders.items())
    for name, recorded in record.inputs.get("exists", {}).items():
        if recorded == "folder" or (posixpath.dirname(name) or ".") in folders:
            yield "exists", name, recorded
