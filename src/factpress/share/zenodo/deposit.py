"""Put a commit's release in a Zenodo draft. An interrupted run can safely be repeated."""

import datetime
import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from factpress.base.diagnostics import Diagnostic, Failure, failure
from factpress.base.files import write_atomically
from factpress.base.lock import build_lock
from factpress.base.migrate import require_format
from factpress.base.settings import Project
from factpress.data.http import ServiceError
from factpress.pipeline.listener import Listener
from factpress.share.release.assemble import make_release
from factpress.share.release.checkout import clean_head
from factpress.share.release.citation import bare_doi, load_citation
from factpress.share.release.metadata import zenodo_metadata
from factpress.share.zenodo.client import Json, Zenodo
from factpress.share.zenodo.merging import merged

FORMAT = 1
NEW = "new"  # `--draft new` starts a draft, whatever is remembered


class Deposit(NamedTuple):
    page: str
    doi: str
    published: bool


def deposit(
    project: Project, zenodo: Zenodo, listener: Listener, *, draft: str | None, publish: bool
) -> Deposit:
    commit, citation = clean_head(project.root).commit, load_citation(project.root)
    with build_lock(project, listener.waiting):
        drafts = Drafts(project, zenodo)
        found = drafts.find(draft, commit, zenodo_metadata(citation, datetime.date.today()))
        record, published = str(found["id"]), bool(found.get("is_published"))
        doi = bare_doi(zenodo.doi(found))
        if not published:
            release = make_release(project, doi, listener)
            drafts.remember(id=record)  # forget the old commit while its files are replaced
            _upload(zenodo, record, release.files, listener)
            # Read anew, since a release takes a while. Replacing a file unsets it as the preview.
            current = zenodo.draft(record) | {"files": found.get("files", {})}
            ours, sent = release.metadata["metadata"], drafts.state.get("sent", {})
            zenodo.describe(record, merged(current, ours, citation, sent))
            drafts.remember(id=record, commit=release.manifest.commit, sent=ours)
            if publish:
                zenodo.publish(record)
    published |= publish
    return Deposit(zenodo.site.page("records" if published else "uploads", record), doi, published)


def _upload(zenodo: Zenodo, record: str, files: dict[str, Path], listener: Listener) -> None:
    """Make the draft's files those of the release, sending only what is not there yet."""
    wanted, there = {name: _md5(path) for name, path in files.items()}, zenodo.files(record)
    if foreign := sorted(there.keys() - wanted.keys()):  # perhaps it is the wrong draft
        message = f"the draft has files that are no part of the release: {', '.join(foreign)}"
        hint = f"delete them at {zenodo.site.page('uploads', record)}, or pass another --draft"
        raise failure(None, None, message, hint)
    for name, path in files.items():
        if there.get(name) != wanted[name]:
            listener.started(f"upload:{name}")
            if name in there:
                zenodo.remove(record, name)
            zenodo.upload(record, name, path)
    there = zenodo.files(record)
    for name, checksum in wanted.items():
        if there.get(name) != checksum:
            raise failure(name, None, f"Zenodo has {there.get(name)}, not {checksum}", "try again")


def _md5(path: Path) -> str:
    with path.open("rb") as stream:
        checksum = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False))
    return f"md5:{checksum.hexdigest()}"


class Drafts:
    """Finds the project's one draft, and never makes a second by accident.

    build/deposit.json holds a state for each host. That has the draft's `id` and, once it is
    uploaded, the `commit`. It is `creating` from the request for a draft until the answer. The
    metadata that was last `sent` stays from one state to the next.
    """

    def __init__(self, project: Project, zenodo: Zenodo) -> None:
        self.project, self.zenodo, self.site = project, zenodo, zenodo.site
        self.path = project.build / "deposit.json"
        self.hosts = self._load() if self.path.exists() else {}

    def _load(self) -> dict[str, Json]:
        file = self.project.relative(self.path)
        try:
            stored = json.loads(self.path.read_bytes())
            require_format(file, stored["format"], FORMAT)
            return {host: dict(state) for host, state in stored["hosts"].items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            hint = "delete it, and name your draft with --draft ID"
            raise failure(file, None, "it cannot be read", hint) from None

    @property
    def state(self) -> Json:
        return self.hosts.get(self.site.host, {})

    def remember(self, **state: Any) -> None:
        self.hosts[self.site.host] = {"sent": self.state.get("sent", {}), **state}
        write_atomically(self.path, json.dumps({"format": FORMAT, "hosts": self.hosts}, indent=1))

    def find(self, wanted: str | None, commit: str, metadata: Json) -> Json:
        """The draft to upload to, or the record if `commit` is published. `wanted` is --draft."""
        if wanted == NEW:
            return self._start(metadata)
        if wanted:
            return self._resume(wanted)
        if self.state.get("creating"):
            raise Failure(self._outcome_unknown())
        if not (known := self.state.get("id")):
            return self._start(metadata)
        if not (record := self.zenodo.published(known)):
            return self._resume(known)
        if self.state.get("commit") == commit:
            return record
        if self.site.setting not in self.project.zenodo:
            message = f"this project has been published as {self.site.page('records', known)}"
            hint = (
                f"for a new version, commit `zenodo = {{ {self.site.setting} = {known} }}` under "
                f"[tool.factpress]; for a separate record, pass --draft {NEW}"
            )
            raise failure(None, None, message, hint)
        return self._start(metadata)

    def _resume(self, record: str) -> Json:
        if not (draft := self.zenodo.draft(record)) or draft.get("is_published"):
            hint = f"name another with --draft ID, or start one with --draft {NEW}"
            raise failure(None, None, f"{self.site.host} has no unpublished draft {record}", hint)
        if record != self.state.get("id"):
            self.remember(id=record)
        return draft

    def _start(self, metadata: Json) -> Json:
        if followed := self.project.zenodo.get(self.site.setting):
            draft = self.zenodo.new_version(str(followed))
        else:
            before = self.state
            self.remember(creating=True, sent=metadata["metadata"])  # first, in case of a kill
            try:
                draft = self.zenodo.create(metadata)
            except ServiceError as error:
                if not 400 <= (error.status or 0) < 500:
                    raise Failure(*error.diagnostics, self._outcome_unknown()) from None
                self.remember(**before)
                raise
        self.remember(id=str(draft["id"]))
        return draft

    def _outcome_unknown(self) -> Diagnostic:
        hint = (
            f"look at {self.site.page('me/uploads')}, then pass --draft ID; "
            f"if it is not there, pass --draft {NEW}"
        )
        message = "a draft was asked for, and may or may not have been made"
        return Diagnostic(None, None, message, hint)
