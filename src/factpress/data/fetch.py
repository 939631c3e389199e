"""Put a pinned file in place: from data/raw/, else the mirror, else its address."""

import os
import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from factpress.base.cache import Memo, checksum, has_checksum
from factpress.base.diagnostics import failure
from factpress.base.files import file_sha256, partial_path, sha256
from factpress.base.settings import Project
from factpress.base.toml import line_of
from factpress.data.pins import PINS_FILE, Pin

MIRROR_VARIABLE = "FACTPRESS_MIRROR"
TIMEOUTS = (3, 60)  # seconds to connect, and between bytes
RETRY_AFTER = 24 * 60 * 60  # seconds for which a failed download is remembered
_HEADERS = {"User-Agent": "factpress"}

Progress = Callable[[str, int, int | None], None]  # name, bytes so far, bytes in all


class Unavailable(Exception):
    """A pinned file cannot be had now. Records that were made from it still hold."""


class Fetcher:
    """Make one for each build: it remembers verified files and unreachable hosts."""

    def __init__(
        self, project: Project, progress: Progress = lambda *_: None, offline: bool = False
    ) -> None:
        self.project, self.progress, self.offline = project, progress, offline
        self._verified: set[tuple[str, str]] = set()
        self._dead_hosts: set[str] = set()
        self._lock = threading.Lock()

    def in_place(self, pin: Pin) -> bool:
        """Whether the file is in the project. One with the wrong content is an error."""
        if (pin.path, pin.sha256) not in self._verified:
            if not (found := checksum(self.project, path := self.project.root / pin.path)):
                return False
            if found != pin.sha256 and has_checksum(self.project, path, pin.sha256):
                found = pin.sha256  # git has changed its line ends
            self._verify(pin, pin.path, found, "restore the file, or delete it to fetch it again")
        return True

    def fetch(self, pin: Pin, *, insist: bool = True) -> Path:
        """The verified file. Without `insist`, a download that failed lately is not repeated."""
        target = self.project.root / pin.path
        with self._lock:
            if not self.in_place(pin):
                partial = partial_path(self.project.state / "fetching" / target.name)
                try:
                    origin = self._copy(pin, partial) or self._download(pin, partial, insist)
                    self._verify(pin, origin, file_sha256(partial), "that is not the pinned file")
                    # Moved twice, since build/ may be on another disk and only a rename is atomic.
                    Path(shutil.move(partial, partial_path(target))).replace(target)
                finally:
                    partial.unlink(missing_ok=True)
        return target

    def _verify(self, pin: Pin, origin: str, found: str | None, remedy: str) -> None:
        if found != pin.sha256:
            raise failure(
                PINS_FILE,
                line_of(self.project.root, PINS_FILE, pin.name),
                f"wrong checksum for '{pin.name}', in {origin}\n"
                f"expected {pin.sha256}\nfound    {found}",
                f"{remedy}; if the change is meant, pin the new checksum",
            )
        self._verified.add((origin, pin.sha256))

    def _copy(self, pin: Pin, partial: Path) -> str | None:
        mirror = os.environ.get(MIRROR_VARIABLE)
        if not mirror or not (original := self.project.root / mirror / pin.file).is_file():
            return None
        shutil.copyfile(original, partial)
        return str(original)

    def _download(self, pin: Pin, partial: Path, insist: bool) -> str:
        if pin.url is None or self.offline:
            raise Unavailable(f"{pin.path} is missing")
        failed_at: Memo[float] = Memo(self.project, f"failed-downloads/{sha256(pin.url.encode())}")
        if not insist and time.time() - (failed_at.load() or 0) < RETRY_AFTER:
            raise Unavailable(f"{pin.url} failed lately")
        if reason := self._request(pin.name, pin.url, partial):
            failed_at.save(time.time())
            raise Unavailable(f"{pin.url}: {reason}")
        return pin.url

    def _request(self, name: str, url: str, partial: Path) -> str | None:
        """Download into `partial`; on failure, say why."""
        import requests

        if (host := urlsplit(url).netloc) in self._dead_hosts:
            return "no connection"
        try:
            reply = requests.get(url, stream=True, timeout=TIMEOUTS, headers=_HEADERS)
        except (requests.ConnectionError, requests.Timeout):
            self._dead_hosts.add(host)
            return "no connection"
        except requests.RequestException as error:
            return str(error)
        with reply, partial.open("wb") as file:
            if not reply.ok:
                return f"HTTP {reply.status_code}"
            total = int(reply.headers.get("Content-Length", 0)) or None
            try:
                for chunk in reply.iter_content(1 << 16):
                    file.write(chunk)
                    self.progress(name, reply.raw.tell(), total)
            except requests.RequestException:
                return "the download broke off"
        return None
