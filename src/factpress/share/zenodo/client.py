"""The calls of Zenodo's records API. One that is not safe to repeat is sent once."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from factpress.base.diagnostics import failure
from factpress.data.http import Channel, ServiceError

URL_VARIABLE = "FACTPRESS_ZENODO_URL"
PAUSE = 0.6  # seconds; Zenodo allows 100 requests a minute

Json = dict[str, Any]


@dataclass(frozen=True)
class Site:
    api: str
    token_variable: str
    setting: str  # in the `zenodo` table: the record that new versions follow

    @property
    def host(self) -> str:
        return urlsplit(self.api).netloc

    def page(self, kind: str, record: str = "") -> str:
        return f"{self.api.removesuffix('/api')}/{kind}/{record}".rstrip("/")


def choose_site(live: bool) -> Site:
    default = "https://zenodo.org/api" if live else "https://sandbox.zenodo.org/api"
    api = (os.environ.get(URL_VARIABLE) or default).rstrip("/")
    if not re.fullmatch(r"https?://[^@?#\s]+", api):
        raise failure(None, None, f"{URL_VARIABLE} must start with http(s):// and hold no key")
    if live:
        return Site(api, "ZENODO_TOKEN", "record")
    return Site(api, "ZENODO_SANDBOX_TOKEN", "sandbox-record")


class Zenodo:
    def __init__(self, site: Site, report: Callable[[str], None]) -> None:
        self.site = site
        self._token = os.environ.get(site.token_variable, "").strip()
        if not re.fullmatch("[!-~]+", self._token):
            hint = f"make one at {site.host}, with the scopes deposit:write and deposit:actions"
            raise failure(None, None, f"{site.token_variable} must hold your access token", hint)
        self._channel = Channel("Zenodo", pause=PAUSE, report=report)

    def create(self, metadata: Json) -> Json:
        return self._call("POST", "", once=True, json=metadata)

    def new_version(self, record: str) -> Json:
        """Safe to repeat: Zenodo returns the pending draft if there is one."""
        return self._call("POST", f"/{record}/versions")

    def draft(self, record: str) -> Json:
        """The draft with this id, or {} if there is none."""
        return self._call("GET", f"/{record}/draft", tolerate=[404])

    def published(self, record: str) -> Json:
        """The published record with this id, or {} if there is none."""
        return self._call("GET", f"/{record}", tolerate=[404])

    def doi(self, draft: Json) -> str:
        """A draft's DOI, which is reserved now if it has none."""
        record = draft["id"]
        if not _has_doi(draft):  # a 400 means that an earlier request has reserved one
            reserved = self._call("POST", f"/{record}/draft/pids/doi", tolerate=[400])
            draft = reserved or self.draft(record)
        if not _has_doi(draft):
            raise failure(None, None, f"Zenodo has not reserved a DOI for the draft {record}")
        return str(draft["pids"]["doi"]["identifier"])

    def describe(self, record: str, metadata: Json) -> None:
        """Zenodo saves an invalid draft, and lists its faults and advice in a successful answer."""
        saved = self._call("PUT", f"/{record}/draft", json=metadata)
        if any(found.get("severity", "error") == "error" for found in saved.get("errors", [])):
            raise ServiceError(f"Zenodo finds fault with the metadata:{self._explanation(saved)}")

    def files(self, record: str) -> dict[str, str | None]:
        """Each file's checksum, or None where its upload is unfinished."""
        entries = self._call("GET", f"/{record}/draft/files")["entries"]
        return {e["key"]: e["checksum"] if e["status"] == "completed" else None for e in entries}

    def remove(self, record: str, name: str) -> None:
        self._call("DELETE", f"/{record}/draft/files/{quote(name, safe='')}", tolerate=[404])

    def upload(self, record: str, name: str, path: Path) -> None:
        files = f"/{record}/draft/files"
        try:
            self._call("POST", files, json=[{"key": name}])
        except ServiceError as error:  # a retried request gets 400 if the first one worked
            if error.status != 400 or name not in self.files(record):
                raise
        file, binary = f"{files}/{quote(name, safe='')}", "application/octet-stream"
        self._call("PUT", f"{file}/content", content_type=binary, data=_Body(path))
        self._call("POST", f"{file}/commit")

    def publish(self, record: str) -> None:
        try:
            self._call("POST", f"/{record}/draft/actions/publish", once=True)
        except ServiceError:  # the answer may be lost although Zenodo has published it
            if not self.published(record):
                raise

    def _call(
        self,
        method: str,
        path: str,
        *,
        tolerate: Collection[int] = (),
        content_type: str = "application/json",
        **options: Any,
    ) -> Json:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/vnd.inveniordm.v1+json",
            "Content-Type": content_type,
        }
        url = f"{self.site.api}/records{path}"
        reply = self._channel.send(method, url, headers=headers, **options)
        if (status := reply.status_code) == 204 or status in tolerate:
            return {}
        if status < 300:
            return dict(reply.json())
        try:
            said = self._explanation(reply.json())
        except (ValueError, AttributeError, TypeError):
            said = ""
        hint = f"check {self.site.token_variable} and its scopes" if status in (401, 403) else ""
        message = f"Zenodo: {method} {urlsplit(url).path}: HTTP {status}{said}"
        raise ServiceError(message, hint, status=status)

    def _explanation(self, body: Json) -> str:
        faults = [
            f"{e.get('field')}: {' '.join(e.get('messages', []))}" for e in body.get("errors", [])
        ]
        lines = filter(None, [body.get("message"), *faults])
        return "".join(f"\n{line}" for line in lines).replace(self._token, "***")


def _has_doi(draft: Json) -> bool:
    return bool(draft.get("pids", {}).get("doi", {}).get("identifier"))


@dataclass(frozen=True)
class _Body:
    """A file to upload in chunks. Unlike an open file, it starts afresh on each retry."""

    path: Path

    def __len__(self) -> int:
        return self.path.stat().st_size

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as stream:
            yield from iter(lambda: stream.read(1 << 20), b"")
