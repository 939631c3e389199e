"""Fetch from Overleaf and push to it, with a token that only those commands see."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from factpress.base.diagnostics import Failure, failure
from factpress.base.git import Commit, Entry, GitError, Repository
from factpress.base.settings import SETTINGS_FILE, Project

TOKEN = "OVERLEAF_TOKEN"
SOURCE_TRAILER = "Factpress-Commit"  # on Overleaf: the commit of ours whose text a push holds
COPY_TRAILER = "Factpress-Copy"  # on Overleaf: the blob and path of a file that goes one way

_FETCHED = "refs/overleaf/remote"
# A credential helper. printf is built into the shell, so no command line ever shows the token.
_HELPER = (
    f"""!f() {{ test "$1" != get || printf 'username=git\\npassword=%s\\n' "${TOKEN}"; }}; f"""
)
_LOOPBACK = ("127.0.0.1", "::1", "localhost")

Changes = dict[str, Entry | None]  # by name on Overleaf; None for a file that is deleted


class Remote:
    """The project on Overleaf, as of the last `fetch`."""

    def __init__(self, repository: Repository, url: str, token: str) -> None:
        self._repository, self._url, self._token = repository, url, token
        self._branch = "master"  # the only one of an older project; a newer one has `main`
        self.commits: list[Commit] = []  # newest first
        self.pushes: list[Commit] = []  # those that a sync made
        self.copies: set[str] = set()  # each version of a file that went one way, as "BLOB PATH"

    @property
    def tip(self) -> str | None:
        return self.commits[0].id if self.commits else None

    def fetch(self) -> None:
        listed = self._run("ls-remote", "--symref", "--", self._url)
        if not (branches := re.findall(r"^\w+\trefs/heads/(.+)$", listed, re.M)):
            return
        named = re.findall(r"^ref: refs/heads/(.+)\tHEAD$", listed, re.M)
        self._branch = next(one for one in (*named, "master", "main", *branches) if one in branches)
        options = ("--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        self._run("fetch", *options, "--", self._url, f"+refs/heads/{self._branch}:{_FETCHED}")
        self.commits = self._repository.log(_FETCHED)
        self.pushes = [commit for commit in self.commits if commit.trailers(SOURCE_TRAILER)]
        self.copies = {copy for commit in self.pushes for copy in commit.trailers(COPY_TRAILER)}

    def push(self, commit: str) -> bool:
        """Never forced. False if Overleaf refused because it has new commits, which are fetched."""
        # The author's hooks are for their own remote, and would see the token.
        options = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        try:
            self._run("push", *options, "--", self._url, f"{commit}:refs/heads/{self._branch}")
        except Failure:
            before = self.tip
            self.fetch()
            if self.tip == before:
                raise
            return self.tip == commit
        return True

    def _run(self, *arguments: str) -> str:
        environment, settings = {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}, []
        address = urlsplit(self._url)
        if self._token and address.scheme in ("http", "https"):
            # An empty value drops the author's helpers, which would store the token in a file.
            helper = f"credential.{address.scheme}://{address.netloc}.helper"
            settings = ["-c", "credential.helper=", "-c", f"{helper}={_HELPER}"]
            environment[TOKEN] = self._token
        try:
            return self._repository.run(*settings, *arguments, environment=environment)
        except GitError as error:
            said = error.said.replace(self._token, "...") if self._token else error.said
            hint = ""
            if re.search(r"Authentication failed|could not read|error: 40[13]", said):
                hint = f"put a git token from Overleaf's account settings in {TOKEN}; "
                hint += "the project's owner needs a paid plan"
            action = "the push was refused" if arguments[0] == "push" else "Overleaf cannot be read"
            raise failure(None, None, f"{action}; git says: {said}", hint) from None


@contextmanager
def opened(project: Project) -> Iterator[Remote]:
    """Meanwhile the token is out of the environment, where a co-author's TeX could read it."""
    (repository := Repository(project.root)).require()
    if repository.run("rev-parse", "--is-shallow-repository") == "true":
        message = "this clone lacks the older commits, which say what has been merged"
        raise failure(None, None, message, "run `git fetch --unshallow`")
    url = _address(project)
    token = os.environ.pop(TOKEN, None)
    try:
        yield Remote(repository, url, (token or "").strip())
    finally:
        if token is not None:
            os.environ[TOKEN] = token


def _address(project: Project) -> str:
    url = project.overleaf.get("url", "").strip()
    try:
        address = urlsplit(url)
    except ValueError:
        address = urlsplit(url := "")
    if not url:
        setting = 'overleaf = { url = "https://git.overleaf.com/PROJECT", folder = "paper" }'
        message = "it gives no address of an Overleaf project"
        raise failure(SETTINGS_FILE, None, message, f"add under [tool.factpress]: {setting}")
    if address.password or (address.scheme != "ssh" and address.username not in (None, "git")):
        message = "the address of the Overleaf project holds a password or a token"
        hint = f"remove it, revoke it if it was ever committed, and use {TOKEN}"
        raise failure(SETTINGS_FILE, None, message, hint)
    if address.scheme == "http" and address.hostname not in _LOOPBACK:
        message = "http:// would send the token unencrypted"
        raise failure(SETTINGS_FILE, None, message, "use https://")
    if address.hostname in ("overleaf.com", "www.overleaf.com"):
        hint = "use https://git.overleaf.com/PROJECT, with the last part of this address"
        raise failure(SETTINGS_FILE, None, "that is the address of Overleaf's editor", hint)
    return url if ":" in url else str(project.root / url)
