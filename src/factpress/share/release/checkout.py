"""The temporary copy in which a release is built: the last commit, and the public pinned data."""

import datetime
import posixpath
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from factpress.base.diagnostics import Diagnostic, Failure, failure
from factpress.base.files import file_sha256
from factpress.base.git import Repository
from factpress.base.lock import build_lock
from factpress.base.settings import SETTINGS_FILE, Project, load_project
from factpress.base.system import temporary_folder
from factpress.base.tree import Committed, Disk
from factpress.data.fetch import MIRROR_VARIABLE, Fetcher, Unavailable
from factpress.data.pins import PINS_FILE, RAW_FOLDER, load_pins
from factpress.data.sections import line_of
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.listener import Listener
from factpress.pipeline.rereading import FIRST_SEEN
from factpress.pipeline.runner import built_documents
from factpress.pipeline.tasks import Build
from factpress.results.privacy import is_outside, private_paths
from factpress.results.record import RESULTS_FOLDER, on_disk, record_file
from factpress.results.steps.declared import files_matching
from factpress.results.store import Store
from factpress.share.release.listings import current_sights, list_again


@dataclass
class Copy:
    """The commit in a folder of its own. Its files and its `project` may be changed."""

    original: Project
    head: Committed
    top: Path  # the copy of the whole repository, of which the project may be one folder
    project: Project
    tracked: list[str]  # by path from the project's root
    listener: Listener
    not_run: list[str] = field(default_factory=list)  # tasks whose records `build` took on trust

    @property
    def root(self) -> Path:
        return self.project.root

    def build(self, names: Sequence[str] = ()) -> list[BuiltDocument]:
        """Compute afresh all that can be, and insist that the commit holds what comes out."""

        def checksums() -> dict[str, str | None]:
            records = (record_file(*one) for one in on_disk(self.root))
            return {file: file_sha256(self.root / file) for file in {*records, *self.tracked}}

        before, build = checksums(), Build(self.project, self.listener, is_copy=True)
        hint = "a release is built from HEAD, so it sees no file that is not committed"
        documents = built_documents(
            build, "nothing was released, because the build fails", hint, names
        )
        if stale := sorted({file for file, _ in before.items() ^ checksums().items()}):
            raise Failure(*(_not_committed(self.head.repository, file) for file in stale))
        self.not_run = sorted([*build.from_records, *build.lacks])
        if outdated := list(self._outdated_at_home(build)):
            raise Failure(*outdated)
        return documents

    def _outdated_at_home(self, build: Build) -> Iterator[Diagnostic]:
        """The copy has no private data, so its records are held against the author's own files."""
        store = Store(self.original, build.catalogue, Fetcher(self.original, offline=True))
        for producer in build.catalogue.producers:
            if producer.task in self.not_run and (why := store.why_outdated(producer)):
                message = f"the committed results of '{producer.name}' are out of date: {why}"
                yield producer.mistake(message, "build, then commit")


@contextmanager
def copy_of(project: Project, listener: Listener) -> Iterator[Copy]:
    head = clean_head(project.root)
    with temporary_folder() as temporary:
        top = Path(temporary).resolve() / "checkout"
        # With its history, from which a build learns that a typed number has gone stale.
        Repository(head.repository.top).run("clone", "--shared", "--no-checkout", ".", str(top))
        Repository(top).run("read-tree", head.commit)
        root = top / head.repository.prefix
        around = [name for name in head.entries if name.startswith("../")]
        tracked = head.copy([*around, *head.files(skip=lambda name: name == "build")], root)
        with build_lock(project, listener.waiting):
            _bring_data(Fetcher(project, listener.downloading), root)
            disk = Disk(project.root)  # a sentence may have turned before it was committed
            disk.copy(disk.files(project.relative(project.state / FIRST_SEEN)), root)
        copy = load_project(root)
        for pattern in private_paths(project, set(map(posixpath.normpath, copy.shared_files))):
            shared = [] if is_outside(pattern) else files_matching(project.root, pattern)
            disk.copy(shared, root)
        copy = replace(copy, date=copy.date or _date_of(head))
        list_again(copy, current_sights(project))
        yield Copy(project, head, top, copy, tracked, listener)


def clean_head(root: Path) -> Committed:
    """The last commit, unless a tracked file or a record of the project differs from it."""
    repository = Repository(root)
    head = Committed(repository, repository.require())
    compare, paths = ("diff", "--name-only", "--relative", "-z"), ("--", ".", ":(exclude)build")
    changed = {n for to in ("HEAD", "--cached") for n in repository.fields(*compare, to, *paths)}
    changed |= {*repository.fields("ls-files", "-zo", "--exclude-standard", "--", RESULTS_FOLDER)}
    if changed:
        message, hint = "it has changes that are not committed", "commit or stash them"
        raise Failure(*(Diagnostic(file, None, message, hint) for file in sorted(changed)))
    if not head.is_file(SETTINGS_FILE):
        raise failure(SETTINGS_FILE, None, "it is not committed", "commit the project")
    return head


def _date_of(head: Committed) -> datetime.date:
    seconds = head.repository.run("show", "-s", "--no-show-signature", "--format=%ct", head.commit)
    return datetime.datetime.fromtimestamp(int(seconds), datetime.UTC).date()


def _bring_data(fetcher: Fetcher, root: Path) -> None:
    missing = []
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
            missing.append(Diagnostic(PINS_FILE, line_of(root, PINS_FILE, pin.name), message, hint))
    if missing:
        raise Failure(*missing)


def _not_committed(repository: Repository, file: str) -> Diagnostic:
    """The error for a file that a build gives, and that the commit lacks or holds otherwise."""
    message, hint = "the commit does not hold what a build gives", "build, then commit"
    if rule := repository.ask("check-ignore", "--verbose", "--", file):
        source, line, pattern = rule.partition("\t")[0].rsplit(":", 2)
        if not pattern.startswith("!"):
            message = f"a release needs it, but git ignores it: see '{pattern}' at {source}:{line}"
            hint = "narrow that rule (raw data is in /data/raw/), then commit the file"
    return Diagnostic(file, None, message, hint)
