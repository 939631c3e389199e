"""The read-set of a compilation: all that TeX and its programs looked at, found or not.

TeX's recorder lists the files that it opened. What it looked for is in the debugging output of
kpathsea, its library for finding files, to which the prelude adds what Lua code asks for.
"""

import os
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from factpress.base import system
from factpress.base.cache import TODAY, VARIABLE, ReadSet, signatures
from factpress.base.files import decode_text, read_text
from factpress.tex.workspace import SEARCH_VARIABLES, Workspace

REPORT_SEARCHES = {"KPATHSEA_DEBUG": "32"}
# To find a name in any letter case, each search lists each folder, which slows a pass by a fifth.
EXACT_CASE = {"texmf_casefold_search": "0"}
PICTURES = (".pdf", ".png", ".jpg", ".jpeg", ".eps", ".ps", ".mps", ".pgf", ".svg", ".bmp")

_REQUEST = re.compile(rb"kdebug:(?:kpse_find_file: |lua ).*")
_SEARCH = re.compile(r"searching for (.+) of type (tex|lua|graphic/figure|\w+type fonts) \(")
_ANY_SEARCH = re.compile(rb"kpse_find_file: searching for (.+) of type ")
_TEX_ENDINGS = (".tex", ".sty", ".cls", ".fd", ".aux", ".bbl", ".def", ".clo", ".ldf")
_VARIABLES = (*SEARCH_VARIABLES, "TEXMFHOME", "TEXMFCNF", "TEXFONTS", "INDEXSTYLE", "OSFONTDIR")
_LUA_FILE = re.compile(r"^kdebug:lua (?!getenv)\w+\((.+)\)$", re.M)
_READS_VARIABLE = re.compile(r"(?:\$\{?|-var-value[= ]+|(?:getenv|environ(?:\.get)?)\W+)([A-Z]\w*)")
_WORD = re.compile(r"""["']([^"'\n]+)["']|([^\s"'=<>|;&(),]+)""")
_SCRIPTS = (".py", ".r", ".sh", ".pl", ".lua", ".jl", ".gp", ".gnuplot")
_LONGEST_NAME = 200


def names_searched(report: str) -> set[str]:
    """The names in kpathsea's report. For TeX's inputs it also tries the ending .tex."""
    found = set(_SEARCH.findall(report))
    bare = (name for name, kind in found if kind == "tex" and not name.endswith(_TEX_ENDINGS))
    return {*(name for name, _ in found), *(f"{name}.tex" for name in bare)}


def differs_by_case(workspace: Workspace, report: Path) -> bool:
    """Whether a name in kpathsea's report is that of a file of the author's, but for its case."""
    asked = map(os.fsdecode, set(_ANY_SEARCH.findall(report.read_bytes())))
    names = [posixpath.split(name) for name in asked if not workspace.is_installed(Path(name))]
    tops = [*workspace.search_path, *workspace.variable_folders()]
    folders = {top / inner for inner in {inner for inner, _ in names} for top in tops}
    spellings = defaultdict(set)
    for folder in folders.union(workspace.variable_folders(trees=True)):
        with suppress(OSError):
            for file in folder.iterdir():
                for spelling in (file.name, file.stem):  # kpathsea may add the ending
                    spellings[spelling.lower()].add(spelling)
    return any(spellings[name.lower()] - {name} for _, name in names)


def words_of(commands: Iterable[str]) -> set[str]:
    """Whatever may be a file's name in these commands. A wildcard stands for its folder."""
    words = (quoted or bare for line in commands for quoted, bare in _WORD.findall(line))
    return {
        re.sub(r"[^/]*\*.*", ".", word)
        for word in words
        if len(word) < _LONGEST_NAME and word.isprintable()
    }


def asked_for(
    workspace: Workspace, output: Path, stderr: bytes, commands: Sequence[str]
) -> set[str]:
    """What TeX, Lua, the commands and their scripts ask for outside `output`, for a read-set."""

    def is_outside(name: str) -> bool:
        return name.startswith(("/", "..")) or not os.access(f"{output}/{name}", os.F_OK)

    report = decode_text(b"\n".join(set(_REQUEST.findall(stderr))))
    words = words_of(commands)
    scripts = (workspace.folder / word for word in words if word.lower().endswith(_SCRIPTS))
    texts = list(map(read_text, filter(Path.is_file, scripts)))
    words |= {word for word in words_of(texts) if re.search(r"\w/|/\w|\.\w+$", word)}
    words |= set(_LUA_FILE.findall(report))
    folders = filter(Path.is_dir, (workspace.folder / word for word in words))
    code = "\n".join([*commands, *texts, *re.findall(r"kdebug:lua .*", report)])
    return {
        *places_tried(workspace, filter(is_outside, names_searched(report) | words)),
        *(f"{workspace.project.relative(folder.resolve())}/" for folder in folders),
        *(VARIABLE + name for name in _READS_VARIABLE.findall(code)),
    }


def places_tried(workspace: Workspace, names: Iterable[str]) -> Iterator[str]:
    """For each name, the places that a search tries until it finds a file, from the root."""
    project = workspace.project
    here, staged, *others = (
        project.relative(folder.resolve())
        for folder in (workspace.folder, *workspace.search_path, *workspace.variable_folders())
    )

    def is_file(name: str) -> bool:
        return os.path.isfile(f"{project.root}/{name}")  # noqa: PTH113 (pathlib is too slow here)

    for name in names:
        if os.path.isabs(name):  # noqa: PTH117
            yield from [] if workspace.is_installed(Path(name)) else [name]
        elif not is_file(f"{staged}/{name}") or name.startswith("."):
            for folder in [here] if name.startswith(("./", "../")) else others:
                yield (place := posixpath.normpath(f"{folder}/{name}"))
                if is_file(place):
                    break


def read_set(
    workspace: Workspace,
    read: Collection[Path],
    tried: Iterable[str],
    since: int,
) -> ReadSet:
    """Everything outside the workspace on which a compilation depends.

    Args:
        workspace: Where it ran.
        read: The files that it opened, resolved.
        tried: Other files, folders and variables that it asked for, present or not.
        since: When it began. A file written later may have been read in its earlier form, and
            gets a signature that matches nothing.
    """
    project, home = workspace.project, f"{workspace.project.relative(workspace.home.resolve())}/"
    installed = set(filter(workspace.is_installed, read))
    # A new file can take the place of an installed one, and a new @figure outdate a picture.
    rivals = set(places_tried(workspace, {path.name for path in installed}))
    drawn = [project.figures(document).resolve() for document in project.documents.values()]
    for path in set(read) - installed:
        if path.suffix.lower() in PICTURES and not (path.parent in drawn and path.suffix == ".pdf"):
            rivals |= {project.relative(folder / f"{path.stem}.pdf") for folder in drawn}
    own = {*map(project.relative, set(read) - installed), *tried, *rivals}
    names = [
        *(name for name in own if not name.startswith(home)),
        *map(str, installed),
        *(f"{project.relative(folder)}/" for folder in workspace.variable_folders(trees=True)),
        *(VARIABLE + name for name in _VARIABLES),
        *([] if project.date else [TODAY]),
    ]
    found = signatures(project, names)
    files = (name for name in own if found.get(name) and (project.root / name).is_file())
    rewritten = [name for name in files if last_change(project.root / name) >= since]
    return found | dict.fromkeys(rewritten, "changed while TeX ran")


def last_change(path: Path) -> int:
    """When a file last changed, or the link that leads to it. A time in the future says nothing."""
    times = map(system.changed_at, (path.stat(), path.lstat()))
    return max((moment for moment in times if moment <= time.time_ns()), default=0)
