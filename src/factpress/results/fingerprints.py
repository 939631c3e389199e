"""What each kind of input looks like now. A record holds what it looked like when it was read."""

import glob
import hashlib
import os
import posixpath
import re
import shutil
import unicodedata
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from factpress.base.cache import Memo, checksum, has_checksum, signature
from factpress.base.files import digest
from factpress.base.installation import computing_digest, distributions_by_module
from factpress.base.line_ends import LF
from factpress.base.settings import Project
from factpress.base.tree import Disk, is_litter
from factpress.data.constants import load_constants
from factpress.data.pins import RAW_FOLDER, load_pins, matching
from factpress.results.privacy import private_paths
from factpress.results.producer import job_environment
from factpress.results.python.code import read_code
from factpress.results.record import RESULTS_FOLDER, load_tracked
from factpress.results.steps.declared import step_outputs
from factpress.results.steps.notebook import notebook_checksum

PATH_KINDS = ("files", "folders", "exists", "links")
# These variables differ between any two machines or cluster jobs, so no record holds them.
is_personal = re.compile(
    r"HOME|USERPROFILE|USER|USERNAME|LOGNAME|HOSTNAME|PATH|PYTHONPATH|PWD|TMPDIR|TEMP|TMP"
    r"|SLURM_.*|CUDA_VISIBLE_DEVICES"
).fullmatch
_GENERATED = {"build", "figures", RESULTS_FOLDER}


class InputKind(NamedTuple):
    description: str  # for messages; {} stands for the input's name
    fingerprint: Callable[[Project, str], Any]
    # Whether a recorded fingerprint holds although it is not the one that `fingerprint` gives.
    accepts: Callable[[Project, str, Any], bool] = lambda *_: False


def fingerprint(project: Project, kind: str, name: str) -> Any:
    """JSON data that changes when the input does. None stands for absence."""
    return INPUT_KINDS[kind].fingerprint(project, name)


def take(project: Project, kind: str, names: Iterable[str]) -> dict[str, Any]:
    return {name: fingerprint(project, kind, name) for name in sorted(names)}


def holds(project: Project, kind: str, name: str, recorded: Any) -> bool:
    """Whether the input is still as it was recorded."""
    accepts = INPUT_KINDS[kind].accepts
    return accepts(project, name, recorded) or fingerprint(project, kind, name) == recorded


def describe(kind: str, name: str) -> str:
    if kind == "installed":  # an R package is known by the folder of its DESCRIPTION
        name = Path(name.removesuffix("DESCRIPTION")).name
    return INPUT_KINDS[kind].description.format(name)


def is_generated(name: str) -> bool:
    """Whether a path from the root lies where factpress puts what it makes."""
    return name.startswith(("build/", f"{RESULTS_FOLDER}/")) or (
        name.startswith("figures/") and name.endswith(".pdf")
    )


def _code(project: Project, name: str) -> str | None:
    with suppress(OSError, SyntaxError):
        return read_code(project, name).whole
    return None


def _used_code_matches(project: Project, name: str, recorded: str) -> bool:
    with suppress(OSError, SyntaxError):
        return read_code(project, name).matches(recorded)
    return False


def _target(project: Project, name: str) -> str | None:
    path = project.path(name)
    return digest(project.relative(os.path.realpath(path))) if path.is_symlink() else None


def _existence(project: Project, name: str) -> str | None:
    path = project.path(name)
    return "folder" if path.is_dir() else "file" if path.exists() else None


def _content(project: Project, name: str) -> str | None:
    path = project.path(name)
    try:  # a pipe is not a file, and so is never read
        found = checksum(project, path, LF) if path.is_file() else None
        return found or ("folder" if path.is_dir() else None)
    except OSError:
        return None


def _is_absent(project: Project, name: str, _: Any) -> bool:
    return not project.path(name).exists()


def _content_matches(project: Project, name: str, recorded: str | None) -> bool:
    with suppress(OSError):
        return (path := project.path(name)).is_file() and has_checksum(project, path, recorded)
    return False


def _cache_holds(project: Project, name: str, recorded: str | None) -> bool:
    return _is_absent(project, name, recorded) or _content_matches(project, name, recorded)


def _size(project: Project, name: str) -> int | None:
    return path.stat().st_size if (path := project.path(name)).is_file() else None


def _unnamed(project: Project, pattern: str) -> str | None:
    """One checksum of the names and contents of the private files that match a pattern."""
    escaped = glob.escape(str(project.path(pattern))).replace("[*]", "*")
    found = [path for path in map(Path, glob.glob(escaped)) if not is_litter(path.name)]  # noqa: PTH207
    names = private_paths(project, list(map(project.relative, found)))
    depth = pattern[pattern.index("*") :].count("/") + 1
    files = sorted((name.split("/")[-depth:], _content(project, name)) for name in names)
    return digest(files) if files else None


def listing(
    project: Project, name: str, without: Collection[str] = (RAW_FOLDER,), composed: bool = True
) -> str | None:
    """A checksum of the names in a folder. Steps' outputs count, whether or not they are made."""
    folder, expected = project.path(name), step_outputs(project).children.get(name, {})
    if not (folder.is_dir() or expected):
        return None
    names = {*Disk(project.root).children(str(folder)), *map(posixpath.basename, expected)}
    names |= set() if without or name != posixpath.dirname(RAW_FOLDER) else {Path(RAW_FOLDER).name}
    names = {unicodedata.normalize("NFC", n) for n in names} if composed else names
    ignored = {*_GENERATED, *without, name}
    return digest(
        sorted(n for n in names if not is_litter(n) and Path(name, n).as_posix() not in ignored)
    )


def _listing_matches(project: Project, name: str, recorded: str | None) -> bool:
    """A clone need not have the folder of raw data, so a listing holds with it or without.

    Earlier releases listed accents as the file system gave them.
    """
    withouts = [(RAW_FOLDER,), *([()] if name == Path(RAW_FOLDER).parent.name else [])]
    forms = (listing(project, name, w, composed) for composed in (True, False) for w in withouts)
    return recorded in forms


def _variable(project: Project, name: str) -> str | None:
    """A name that ends in `*` stands for all the variables that start with it."""
    environment = job_environment()
    names = [n for n in environment if n.startswith(name[:-1])] if name.endswith("*") else [name]
    text = "\0".join(f"{n}={environment[n]}" for n in sorted(names) if n in environment)
    if not is_personal(name):  # the same place in a co-author's project or home folder
        text = text.replace(f"={project.root}", "=.").replace(f"={Path.home()}{os.sep}", "=~/")
    return _slow_hash(text) if text else None


@cache
def _slow_hash(text: str) -> str:
    """Records are committed and a variable may hold a password, so each guess must cost time."""
    return hashlib.pbkdf2_hmac("sha256", os.fsencode(text), b"factpress", 20_000).hex()


def _program(project: Project, name: str) -> list[str | None] | None:
    found = shutil.which(name)
    return [os.path.realpath(found), signature(project, found)] if found else None


def _library(project: Project, name: str) -> list[str]:
    """With the time of installation, since a package can be rebuilt under the same version."""
    installed = _distributions(project.root).get(name, [])
    return [f"{path.stem} {signature(project, str(path))}" for path in installed]


@cache
def _distributions(root: Path) -> dict[str, list[Path]]:
    memo: Memo[dict[str, list[Path]]] = Memo(Project(root), "libraries")
    return memo.load_or_make(distributions_by_module)


def _pin(project: Project, name: str) -> Any:
    pin = load_pins(project.root).get(name)
    return pin and pin.sha256


def _pin_names(project: Project, pattern: str) -> list[str]:
    return matching(load_pins(project.root), pattern)


def _constant(project: Project, name: str) -> Any:
    constant = load_constants(project.root).get(name)
    return constant and constant.stored


def _results(project: Project, name: str) -> Any:
    record = load_tracked(project.root, "analysis", name)
    return record and record.withheld.get("values", record.values_checksum)


def _documents_with_figures(project: Project, _: str) -> list[str]:
    return sorted({document.figures for document in project.documents.values()})


# The keys are stored in records.
INPUT_KINDS = {
    "code": InputKind("{}", _code, _used_code_matches),
    "notebooks": InputKind("the code in {}", notebook_checksum),
    "files": InputKind("{}", _content, _content_matches),
    "exists": InputKind("{}", _existence),
    "folders": InputKind("the list of files in {}", listing, _listing_matches),
    "unnamed": InputKind("{}", _unnamed),  # only in a reduced record
    "links": InputKind("the link {}", _target),
    # A file that a run made to save itself work, and can make again if it is absent.
    "caches": InputKind("{}", _content, _cache_holds),
    # A file that a run left behind. It is recorded only so that a reader can find its writer.
    "written": InputKind("{}", _content, lambda *_: True),
    "variables": InputKind("the variable {}", _variable),
    "sources": InputKind("the pin of '{}'", _pin),
    "patterns": InputKind("the set of sources that match '{}'", _pin_names),
    "constants": InputKind("const.{}", _constant),
    "results": InputKind("the results of '{}'", _results),
    "settings": InputKind("the list of {}", _documents_with_figures),
    # Text that `show` put in a figure. Only a rerun can find that it has changed.
    "labels": InputKind("the label '{}'", lambda *_: True),
    # A document's language and marks, unless they are English. The figure itself compares them.
    "marks": InputKind("the number marks of {}", lambda *_: None, lambda *_: True),
    # The point of a sweep's run, or the grid of its table. The producer itself compares it.
    "over": InputKind("`over`", lambda *_: None, lambda *_: True),
    # These are true of one machine, and so are kept in its `Run` and never in a record.
    "engine": InputKind("Python or factpress", lambda *_: computing_digest()),
    # Text with the same fingerprint and another size has other line ends, which code may notice.
    "sizes": InputKind("the line ends of {}", _size, _is_absent),
    "libraries": InputKind("the version of {}", _library),
    "programs": InputKind("the version of {}", _program),
    "installed": InputKind("the version of {}", signature),  # by its absolute path
}
