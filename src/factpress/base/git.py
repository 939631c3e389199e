"""Read and write a git repository. Nothing else in factpress runs git."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from factpress.base import process
from factpress.base.diagnostics import Diagnostic, Failure, did_you_mean, failure

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"  # git's modes
_EMPTY = Path(__file__).with_name("empty-repository")  # the least that git takes for one


class GitError(Failure):
    """git refused a command. `said` is its own explanation."""

    def __init__(self, said: str) -> None:
        super().__init__(Diagnostic(None, None, f"git says: {said}"))
        self.said = said


class Entry(NamedTuple):
    """One version of a file, a link or a submodule."""

    blob: str
    mode: str = FILE

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)


class Commit(NamedTuple):
    id: str
    parents: str  # their ids, with spaces between
    author: str
    email: str
    date: str
    message: str

    def trailers(self, name: str) -> list[str]:
        return re.findall(rf"^{name}: (.+)$", self.message, re.M)


@dataclass(frozen=True)
class Repository:
    """The repository around `folder`, in which git runs. Making one asks git nothing."""

    folder: Path

    def output(
        self, *arguments: str, given: bytes = b"", environment: Mapping[str, str] | None = None
    ) -> bytes:
        """What `git ARGUMENTS` prints, with `given` as its input. Raises GitError if it fails."""
        command = ["git", *arguments]
        done = process.run(command, given=given, folder=self.folder, environment=environment)
        if done.code:
            raise GitError(done.complaint.removeprefix("fatal: "))
        return done.output

    def run(self, *arguments: str, **options: Any) -> str:
        """`output` as text, without its last line end."""
        return os.fsdecode(self.output(*arguments, **options)).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """`run`, or None if git refuses or is not installed."""
        with suppress(Failure):
            return self.run(*arguments)
        return None

    def fields(self, *arguments: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.run(*arguments).split("\0")[:-1]

    @cached_property
    def top(self) -> Path:
        return Path(self.run("rev-parse", "--show-toplevel")).resolve()

    @cached_property
    def prefix(self) -> str:
        """The path from the top to `folder`: empty, or with a slash at its end."""
        return self.run("rev-parse", "--show-prefix")

    def find(self, revision: str = "HEAD") -> str | None:
        """The id of the commit that a revision names. None without git or a repository, too."""
        return self.ask("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def require(self, revision: str = "HEAD") -> str:
        """`find`, or a failure that says why there is no such commit."""
        if commit := self.find(revision):
            return commit
        try:
            names = self.run("for-each-ref", "--format=%(refname:short)").split()
        except GitError as error:
            message = f"the project is not in a git repository; git says: {error.said}"
            raise failure(None, None, message, "run `git init`, build, then commit") from None
        if not self.find():
            raise failure(None, None, "the git repository has no commit yet", "build, then commit")
        hint = did_you_mean(revision, names) or "name a commit, branch or tag"
        raise failure(None, None, f"git knows no revision '{revision}'", hint)

    def held(self, names: Iterable[str]) -> set[str]:
        """Those of these paths from `folder` that git tracks, or under which it tracks a file."""
        listed = self.ask("ls-files", "-z", "--", ":/", ":(exclude)*.gitignore", ":!*.gitkeep")
        files = map(PurePosixPath, (listed or "").split("\0"))
        return {str(path) for file in files for path in (file, *file.parents)}.intersection(names)

    def ignored(self, names: Iterable[str]) -> set[str]:
        """Those of these paths under `folder` that git ignores, or will after `git init`."""
        given = os.fsencode("".join(f"./{name}\0" for name in names))
        command = ["git", "check-ignore", "--no-index", "--stdin", "-z"]
        try:
            done = process.run(command, given=given, folder=self.folder)
            if done.code > 1:  # there is no repository yet
                places = {"GIT_DIR": str(_EMPTY), "GIT_WORK_TREE": str(self.folder)}
                done = process.run(command, given=given, folder=self.folder, environment=places)
        except Failure:  # git is not installed
            return set()
        return {name.removeprefix("./") for name in os.fsdecode(done.output).split("\0")[:-1]}

    def log(self, *arguments: str) -> list[Commit]:
        """Commits, each before its parents."""
        layout = "--format=%H%x00%P%x00%an%x00%ae%x00%aI%x00%B"
        options = ("-z", "--topo-order", "--no-show-signature", "--encoding=UTF-8", layout)
        fields, size = self.fields("log", *options, *arguments, "--"), len(Commit._fields)
        return [Commit(*fields[start : start + size]) for start in range(0, len(fields), size)]

    def versions(self, patterns: Sequence[str], most: int) -> dict[str, str]:
        """The blobs that the matching files have held, newest first, each with its file's name."""
        options = ("--raw", "-z", "--no-abbrev", "--no-renames", "--no-show-signature", "--format=")
        globs = (f":(glob){pattern}" for pattern in patterns)
        fields = self.fields("log", *options, "--relative", f"-{most}", "--", *globs)
        blobs = zip((about.split()[3] for about in fields[::2]), fields[1::2], strict=True)
        return dict([(blob, name) for blob, name in blobs if blob.strip("0")][:most])

    def objects(self) -> set[str]:
        """The id of every commit, and of every version of every file, in HEAD's history."""
        return set(self.run("rev-list", "--objects", "--no-object-names", "HEAD").split())

    @lru_cache(maxsize=16)  # noqa: B019 (a Repository is only a path, so keeping one costs nothing)
    def entries(self, commit: str | None) -> Mapping[str, Entry]:
        """All that the commit with this id holds, by path from the top. Nothing for None."""
        listing = self.fields("ls-tree", "--full-tree", "-rz", commit) if commit else []
        lines = (line.split("\t", 1) for line in listing)
        return {path: Entry(about.split()[2], about.split()[0]) for about, path in lines}

    def read(self, blob: str, path: str | None = None) -> bytes:
        """A blob as stored or, given its path from the top, as filters such as LFS give it."""
        if path is None:
            return self.output("cat-file", "blob", blob)
        unconverted = ("-c", "core.autocrlf=false", "-c", "core.eol=lf")
        options = ("--filters", f"--path={posixpath.normpath(path)}")
        return self.output(*unconverted, "cat-file", *options, blob)

    def store(self, content: bytes) -> Entry:
        return Entry(self.run("hash-object", "-w", "--stdin", given=content))

    def commit(
        self,
        changes: Mapping[str, Entry | None],
        message: str,
        parents: Sequence[str],
        like: Commit | None = None,
    ) -> str:
        """Make a commit on no branch, touching neither files nor index, and return its id.

        Args:
            changes: How it differs from its first parent, by path from the top. None deletes.
            message: Its message.
            parents: Their ids.
            like: The commit whose author and date it takes. Every clone then gets the same id.
        """
        absent = Entry("0" * len(self.require()), "0")
        entries = {path: entry or absent for path, entry in changes.items()}
        lines = (f"{entry.mode} {entry.blob}\t{path}\0" for path, entry in entries.items())
        with TemporaryDirectory() as temporary:
            index = {"GIT_INDEX_FILE": str(Path(temporary) / "index")}
            self.run("read-tree", parents[0] if parents else "--empty", environment=index)
            given = os.fsencode("".join(lines))
            self.run("update-index", "-z", "--index-info", given=given, environment=index)
            tree = self.run("write-tree", environment=index)
        person = {"NAME": like.author, "EMAIL": like.email, "DATE": like.date} if like else {}
        identity = {
            f"GIT_{role}_{field}": value
            for role in ("AUTHOR", "COMMITTER")
            for field, value in person.items()
        }
        options = [word for parent in parents for word in ("-p", parent)]
        text = os.fsencode(f"{message}\n")
        return self.run("commit-tree", tree, *options, given=text, environment=identity)
