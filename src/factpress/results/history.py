"""The facts as they stood at a git revision."""

from __future__ import annotations

import subprocess
from pathlib import Path, PurePosixPath

from factpress.files import decode_text
from factpress.results.facts import Facts
from factpress.results.record import RESULTS_FOLDER, parse_record
from factpress.sources.constants import CONSTANTS_FILE, parse_constants


def facts_at(root: Path, revision: str = "HEAD") -> Facts | None:
    """None where there is no git, no repository or no such revision."""
    listing = _git(root, "ls-tree", "-z", "--name-only", revision, "--", f"{RESULTS_FOLDER}/")
    if listing is None:
        return None
    records = {}
    for file in decode_text(listing).split("\0"):
        content = _git(root, "show", f"{revision}:./{file}") if file.endswith(".json") else None
        if content and (record := parse_record(content, f"{revision}:{file}")):
            records[PurePosixPath(file).stem] = record
    constants = _git(root, "show", f"{revision}:./{CONSTANTS_FILE}") or b""
    return Facts(records, parse_constants(decode_text(constants)))


def _git(root: Path, *arguments: str) -> bytes | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=False)
    except OSError:
        return None
    return done.stdout if done.returncode == 0 else None
