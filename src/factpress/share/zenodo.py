"""Put a commit's release in a Zenodo draft. An interrupted run can safely be repeated."""

import datetime
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from factpress.base.diagnostics import Diagnostic, Failure, failure
from factpress.base.files import write_atomically
from factpress.base.lock import build_lock
from factpress.base.migrate import require_format
from factpress.base.settings import Project
from factpress.data.http import Channel, ServiceError
from factpress.pipeline.listener import Listener
from factpress.share.release.assemble import make_release
from factpress.share.release.checkout import clean_head
from factpress.share.release.citation import Citation, bare_doi

FORMAT = 1  # of build/deposit.json
NEW = "new"  # `--draft new` starts a draft, whatever is remembered

_URL_VARIABLE = "FACTPRESS_ZENODO_URL"
_PAUSE = 0.6  # seconds; Zenodo allows 100 requests a minute
# Fields that Zenodo gets even if the citation file lacks the key from which they come.
_DEFAULTED = {
    "description": "abstract",
    "resource_type": "type",
    "publication_date": "date-released",
    "subjects": "keywords",
    "publisher": "publisher",
}

Json = dict[str, Any]


class Zenodo:
    """The records API of zenodo.org, or of its sandbox."""

    def __init__(self, *, live: bool, report: Callable[[str], None]) -> None:
        default = "https://zenodo.org/api" if live else "https://sandbox.zenodo.org/api"
        self.api = (os.environ.get(_URL_VARIABLE) or default).rstrip("/")
        if not re.fullmatch(r"https?://[^@?#\s]+", self.api):
            raise failure(None, None, f"{_URL_VARIABLE} must start with http(s):// and hold no key")
        self.host, self.site = urlsplit(self.api).netloc, self.api.removesuffix("/api")
        self.setting = "record" if live else "sandbox-record"  # the one that new versions follow
        self._variable = "ZENODO_TOKEN" if live else "ZENODO_SANDBOX_TOKEN"
        self._token = os.environ.get(self._variable, "").strip()
        self._channel = Channel("Zenodo", pause=_PAUSE, report=report)

    def require_token(self) -> None:
        if not re.fullmatch("[!-~]+", self._token):
            hint = f"make one at {self.host}, with the scopes deposit:write and deposit:actions"
            raise failure(None, None, f"{self._variable} must hold your access token", hint)

    def call(self, method: str, path: str, *, unless: int = 0, **options: Any) -> Json:
        """The answer, or {} if its status is `unless`. `options` are those of `Channel.send`."""
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/vnd.inveniordm.v1+json",
            "Content-Type": "application/octet-stream" if "data" in options else "application/json",
        }
        url = f"{self.api}/records{path}"
        reply = self._channel.send(method, url, headers=headers, **options)
        if (status := reply.status_code) in (204, unless):
            return {}
        if status < 300:
            return dict(reply.json())
        try:
            said = self.explanation(reply.json())
        except (ValueError, AttributeError, TypeError):
            said = ""
        hint = f"check {self._variable} and its scopes" if status in (401, 403) else ""
        message = f"Zenodo: {method} {urlsplit(url).path}: HTTP {status}{said}"
        raise ServiceError(message, hint, status=status)

    def get(self, path: str) -> Json:
        """What is there, or {} if there is nothing."""
        return self.call("GET", path, unless=404)

    def explanation(self, body: Json) -> str:
        errors = body.get("errors", [])
        faults = [f"{one.get('field')}: {' '.join(one.get('messages', []))}" for one in errors]
        lines = filter(None, [body.get("message"), *faults])
        return "".join(f"\n{line}" for line in lines).replace(self._token, "***")


class Deposit(NamedTuple):
    page: str
    doi: str
    published: bool


def deposit(
    project: Project, zenodo: Zenodo, listener: Listener, *, wanted: str | None, publish: bool
) -> Deposit:
    """`wanted` is the option --draft."""
    zenodo.require_token()
    commit, citation = clean_head(project.root).commit, Citation(project.root)
    with build_lock(project, listener.waiting):
        drafts = _Drafts(project, zenodo)
        found = drafts.find(wanted, commit, citation.for_zenodo(datetime.date.today()))
        record, draft = str(found["id"]), f"/{found['id']}/draft"
        doi = _reserve_doi(zenodo, found)
        if not found.get("is_published"):
            release = make_release(project, doi, listener)
            drafts.remember(id=record)  # forget the old commit while its files are replaced
            _upload(zenodo, record, release.files, listener)
            # Read anew, since a release takes a while. Replacing a file unsets it as the preview.
            current = zenodo.get(draft) | {"files": found.get("files", {})}
            ours, sent = release.metadata["metadata"], drafts.state.get("sent", {})
            # Zenodo saves an invalid draft, and lists its faults and advice in a successful answer.
            saved = zenodo.call("PUT", draft, json=_merged(current, ours, citation, sent))
            if any(one.get("severity", "error") == "error" for one in saved.get("errors", [])):
                message = f"Zenodo finds fault with the metadata:{zenodo.explanation(saved)}"
                raise ServiceError(message)
            drafts.remember(id=record, commit=release.commit, sent=ours)
            if not publish:
                return Deposit(f"{zenodo.site}/uploads/{record}", doi, published=False)
            try:
                zenodo.call("POST", f"{draft}/actions/publish", once=True)
            except ServiceError:  # the answer may be lost although Zenodo has published it
                if not zenodo.get(f"/{record}"):
                    raise
    return Deposit(f"{zenodo.site}/records/{record}", doi, published=True)


def _reserve_doi(zenodo: Zenodo, draft: Json) -> str:
    def doi_of(answer: Json) -> str:
        return str(answer.get("pids", {}).get("doi", {}).get("identifier") or "")

    path = f"/{draft['id']}/draft"
    # A 400 means that an earlier request has reserved one.
    doi = doi_of(draft) or doi_of(zenodo.call("POST", f"{path}/pids/doi", unless=400))
    if not (doi := doi or doi_of(zenodo.get(path))):
        raise failure(None, None, f"Zenodo has not reserved a DOI for the draft {draft['id']}")
    return bare_doi(doi)


def _upload(zenodo: Zenodo, record: str, files: dict[str, Path], listener: Listener) -> None:
    """Make the draft's files those of the release, sending only what is not there yet."""
    folder = f"/{record}/draft/files"

    def checksums() -> dict[str, str | None]:
        entries = zenodo.call("GET", folder)["entries"]
        return {e["key"]: e["checksum"] if e["status"] == "completed" else None for e in entries}

    wanted, there = {name: _Body(path).md5() for name, path in files.items()}, checksums()
    if foreign := sorted(there.keys() - wanted.keys()):  # perhaps it is the wrong draft
        message = f"the draft has files that are no part of the release: {', '.join(foreign)}"
        hint = f"delete them at {zenodo.site}/uploads/{record}, or pass another --draft"
        raise failure(None, None, message, hint)
    for name in (name for name in files if there.get(name) != wanted[name]):
        listener.started(f"upload:{name}")
        file = f"{folder}/{quote(name, safe='')}"
        if name in there:
            zenodo.call("DELETE", file, unless=404)
        try:
            zenodo.call("POST", folder, json=[{"key": name}])
        except ServiceError as error:  # a retried request gets 400 if the first one worked
            if error.status != 400 or name not in checksums():
                raise
        zenodo.call("PUT", f"{file}/content", data=_Body(files[name]))
        zenodo.call("POST", f"{file}/commit")
    there = checksums()
    for name, checksum in wanted.items():
        if there.get(name) != checksum:
            raise failure(name, None, f"Zenodo has {there.get(name)}, not {checksum}", "try again")


@dataclass(frozen=True)
class _Body:
    """A file to upload in chunks. Unlike an open file, it starts afresh on each retry."""

    path: Path

    def __len__(self) -> int:
        return self.path.stat().st_size

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as stream:
            yield from iter(lambda: stream.read(1 << 20), b"")

    def md5(self) -> str:
        with self.path.open("rb") as stream:
            checksum = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False))
        return f"md5:{checksum.hexdigest()}"


def _merged(draft: Json, ours: Json, citation: Citation, sent: Json) -> Json:
    """A draft with what CITATION.cff says, and with all else that its author has set on Zenodo.

    A mere default in `ours` gives way to the draft's value, unless the last deposit `sent` that.
    """
    theirs = draft.get("metadata", {})
    metadata = theirs | ours | {"creators": []}
    for name, key in _DEFAULTED.items():
        if key not in citation.fields and theirs.get(name) not in (None, sent.get(name)):
            metadata[name] = theirs[name]
    if "keywords" in citation.fields:  # they are free text, unlike the terms of a vocabulary
        terms = [subject for subject in theirs.get("subjects", []) if "id" in subject]
        metadata["subjects"] = [*ours["subjects"], *terms]
    known = {_name(creator): creator for creator in theirs.get("creators", [])}
    for creator in ours["creators"]:
        # A role stays, and so do identifiers and affiliations where the citation file has none.
        old = known.get(_name(creator), {})
        who = old.get("person_or_org", {}) | creator["person_or_org"]
        metadata["creators"].append(old | creator | {"person_or_org": who})
    files = {k: v for k, v in draft.get("files", {}).items() if k in ("default_preview", "order")}
    kept = {name: draft[name] for name in ("access", "custom_fields", "pids") if name in draft}
    return kept | {"metadata": metadata, "files": files | {"enabled": True}}


def _name(creator: Json) -> tuple[str, str]:
    who = creator["person_or_org"]
    return who.get("family_name") or who.get("name"), who.get("given_name", "")


class _Drafts:
    """Finds the project's one draft, and never makes a second by accident.

    build/deposit.json holds a state for each host. That has the draft's `id` and, once it is
    uploaded, the `commit`. It is `creating` from the request for a draft until the answer. The
    metadata that was last `sent` stays from one state to the next.
    """

    def __init__(self, project: Project, zenodo: Zenodo) -> None:
        self.zenodo, self.followed = zenodo, project.zenodo.get(zenodo.setting)
        self.path, self.hosts = project.build / "deposit.json", dict[str, Json]()
        try:
            if self.path.exists():
                stored = json.loads(self.path.read_bytes())
                require_format(project.relative(self.path), stored["format"], FORMAT)
                self.hosts = {host: dict(state) for host, state in stored["hosts"].items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            hint = "delete it, and name your draft with --draft ID"
            raise failure(project.relative(self.path), None, "it cannot be read", hint) from None
        self.state = self.hosts.get(zenodo.host, {})

    def remember(self, **state: Any) -> None:
        self.state = self.hosts[self.zenodo.host] = {"sent": self.state.get("sent", {}), **state}
        write_atomically(self.path, json.dumps({"format": FORMAT, "hosts": self.hosts}, indent=1))

    def find(self, wanted: str | None, commit: str, metadata: Json) -> Json:
        """The draft to upload to, or the record if `commit` is published."""
        if wanted:
            return self._start(metadata) if wanted == NEW else self._resume(wanted)
        if self.state.get("creating"):
            raise Failure(self._outcome_unknown())
        if not (known := self.state.get("id")):
            return self._start(metadata)
        if not (published := self.zenodo.get(f"/{known}")):
            return self._resume(known)
        if self.state.get("commit") == commit:
            return published
        if self.followed:
            return self._start(metadata)
        message = f"this project has been published as {self.zenodo.site}/records/{known}"
        hint = f"for a new version, commit `zenodo = {{ {self.zenodo.setting} = {known} }}` under "
        hint += f"[tool.factpress]; for a separate record, pass --draft {NEW}"
        raise failure(None, None, message, hint)

    def _resume(self, record: str) -> Json:
        if not (draft := self.zenodo.get(f"/{record}/draft")) or draft.get("is_published"):
            hint = f"name another with --draft ID, or start one with --draft {NEW}"
            raise failure(None, None, f"{self.zenodo.host} has no unpublished draft {record}", hint)
        if record != self.state.get("id"):
            self.remember(id=record)
        return draft

    def _start(self, metadata: Json) -> Json:
        if self.followed:  # safe to repeat, since Zenodo returns the pending draft if there is one
            draft = self.zenodo.call("POST", f"/{self.followed}/versions")
        else:
            before = self.state
            self.remember(creating=True, sent=metadata["metadata"])  # first, in case of a kill
            try:
                draft = self.zenodo.call("POST", "", once=True, json=metadata)
            except ServiceError as error:
                if not 400 <= (error.status or 0) < 500:
                    raise Failure(*error.diagnostics, self._outcome_unknown()) from None
                self.remember(**before)
                raise
        self.remember(id=str(draft["id"]))
        return draft

    def _outcome_unknown(self) -> Diagnostic:
        message = "a draft was asked for, and may or may not have been made"
        hint = f"look at {self.zenodo.site}/me/uploads, then pass --draft ID; "
        return Diagnostic(None, None, message, f"{hint}if it is not there, pass --draft {NEW}")
