"""What a collector works with: a JSON service whose answers are kept, and the files it returns."""

import gzip
import json
import os
import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from factpress.base.files import digest, write_atomically
from factpress.data.http import Channel, ServiceError

Headers = Mapping[str, str]


@dataclass(frozen=True)
class Snapshot:
    """What a collector returns.

    Args:
        files: Contents by file name, which is the source's name and an extension: `trial.csv`.
            A DataFrame is written as CSV, text and bytes as they are, and anything else as JSON.
        query: What was asked of the service. It is kept in the pins, as are the next two.
        licence: The terms on which the data may be used.
        credit: Whom to credit for it.
    """

    files: Mapping[str, Any]
    query: str = field(kw_only=True)
    licence: str = field(kw_only=True)
    credit: str = field(kw_only=True)


@dataclass
class Collection:
    """The state of the running collector. Outside an update, no answer is kept or reported."""

    pages: Path | None = None
    progress: Callable[[str], None] = lambda _: None  # the latest step
    notice: Callable[[str], None] = lambda _: None  # something to leave on the screen
    logging_in: bool = False
    last_page: Path | None = None


current = Collection()


class Service:
    """A JSON API, with paced and retried requests that an interrupted update need not repeat.

    Args:
        name: Names the service in messages, and in `FACTPRESS_NAME_URL`, which replaces `url`.
        url: The address that every path is added to.
        pause: The least number of seconds between two requests.
        headers: Sent with each request, such as keys. A function is called before the first
            request and again after a 401, and the answers to its own requests are never kept.
    """

    def __init__(
        self,
        name: str,
        url: str,
        *,
        pause: float = 0,
        headers: Headers | Callable[[], Headers] | None = None,
    ) -> None:
        variable = f"FACTPRESS_{re.sub('[^A-Z0-9]+', '_', name.upper())}_URL"
        self.url = (os.environ.get(variable) or url).rstrip("/")
        if not re.fullmatch(r"https?://[^@?#\s]+", self.url):
            message = f"{name}: the address must start with http(s):// and hold no key or query"
            raise ServiceError(message, f"correct {variable}, or the collector")
        self._channel = Channel(name, pause=pause, report=lambda text: current.notice(text))
        self._login = headers if callable(headers) else None
        self._headers = None if callable(headers) else headers or {}
        self._pages: list[Path] = []

    def get(self, path: str, /, **params: Any) -> Any:
        """The JSON answer from `path` below the service's address. `params` form the query."""
        return self._answer("GET", path, params, None)

    def post(self, path: str, body: Any, /, **params: Any) -> Any:
        """Like `get`, sending `body` as JSON. It may be repeated, so use it only to look up."""
        return self._answer("POST", path, params, body)

    def reject(self, message: str, hint: str = "") -> ServiceError:
        """An error to raise when the answers are wrong. The next update asks for them again."""
        for page in self._pages:
            page.unlink(missing_ok=True)
        return ServiceError(f"{self._channel.name}: {message}", hint)

    def _answer(self, method: str, path: str, params: dict[str, Any], body: Any) -> Any:
        if current.pages is None or current.logging_in:
            return self._ask(method, path, params, body)
        page = current.pages / f"{digest([method, self.url, path, params, body])}.json.gz"
        self._pages.append(page)
        current.last_page = page
        try:
            return json.loads(gzip.decompress(page.read_bytes()))
        except (OSError, EOFError, ValueError, zlib.error):
            current.progress(f"{self._channel.name}: request {len(self._pages):,}, {path}")
        answer = self._ask(method, path, params, body)
        write_atomically(page, gzip.compress(json.dumps(answer).encode(), compresslevel=1))
        return answer

    def _ask(self, method: str, path: str, params: dict[str, Any], body: Any) -> Any:
        for _ in range(2 if self._login else 1):
            headers = self._signed_in()
            reply = self._channel.send(
                method, self.url + path, params=params, json=body, headers=headers
            )
            if reply.status_code < 300:
                return reply.json() if reply.content else None
            if reply.status_code != 401 or not self._login:
                break
            self._headers = None
        secrets = [word for value in headers.values() for word in value.split()[-1:]]
        if current.logging_in and isinstance(body, dict):
            secrets += [value for value in body.values() if isinstance(value, str)]
        said = _explanation(reply.text, secrets)
        message = f"{self._channel.name}: {method} {path}: HTTP {reply.status_code} {said}"
        hint = "check the key or the login" if reply.status_code in (401, 403) else ""
        raise ServiceError(message.strip(), hint, status=reply.status_code)

    def _signed_in(self) -> Headers:
        if self._headers is None and (login := self._login):
            before, current.logging_in = current.logging_in, True
            self._login = None  # the login may use this service, and is then sent without headers
            try:
                self._headers = login()
            finally:
                self._login, current.logging_in = login, before
        return {name: value.strip() for name, value in (self._headers or {}).items()}


def _explanation(text: str, secrets: list[str]) -> str:
    """The reason that the body of a refusal gives, with any key masked."""
    try:
        body = json.loads(text)
        said = ": ".join(str(body[key]) for key in ("name", "error", "message") if key in body)
    except (ValueError, TypeError):
        return ""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        said = said.replace(secret, "***")
    return said[:300]
