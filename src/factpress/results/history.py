"""The facts as they stood at a git revision."""

from pathlib import Path
from typing import Any

from factpress.base.files import decode_text
from factpress.base.git import Repository
from factpress.base.tree import Committed
from factpress.data.constants import CONSTANTS_FILE, parse_constants
from factpress.results.facts import Facts
from factpress.results.record import FOLDERS, Record, parse_record, record_file, whole_of
from factpress.values.codec import decode
from factpress.values.keys import walk


def facts_at(root: Path, revision: str = "HEAD", *, whole: bool = True) -> Facts | None:
    """None where there is no git, no repository or no such revision."""
    if not (commit := Repository(root).find(revision)):
        return None
    constants = Committed(Repository(root), commit).read(CONSTANTS_FILE) or b""
    records = records_at(root, commit, "analysis", whole=whole)
    return Facts(records, parse_constants(decode_text(constants)))


def records_at(root: Path, commit: str, kind: str, *, whole: bool = True) -> dict[str, Record]:
    """The records of analyses or of figures. One that had been edited is left out.

    With `whole`, a private one is replaced by its whole record, if this machine still has that.
    """
    tree = Committed(Repository(root), commit)
    names = sorted(n.removesuffix(".json") for n in tree.children(FOLDERS[kind]))
    contents = {name: tree.read(record_file(kind, name)) for name in names}
    return {
        name: (whole and whole_of(root, kind, name, record)) or record
        for name, content in contents.items()
        if content and (record := parse_record(content, f"{commit[:7]}:{record_file(kind, name)}"))
    }


def earlier_nodes(earlier: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """What the filter `at` read, and all that is inside it, by keys such as v1:trial.n."""
    return {k: x for name, then in earlier.items() for k, x in walk(decode(then["value"]), name)}
