"""The project's settings: `[tool.factpress]` in pyproject.toml, and where things are kept."""

import datetime
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from factpress.base import system
from factpress.base.diagnostics import CODES, failure, hint_among
from factpress.base.files import text_or_empty
from factpress.base.toml import TRUTH, Field, TomlTable, of_type, one_of, table_like

SETTINGS_FILE = "pyproject.toml"
CITATION_FILE = "CITATION.cff"
MARKDOWN_ENDINGS = (".md", ".markdown", ".md.j2")

# Ours and doit's commands, our tasks, and the folders that we keep in build/.
RESERVED_NAMES = frozenset(
    "accept check why diff audit watch update release verify deposit overleaf export init lsp "
    "clean dumpdb forget help ignore info list reset-dep run strace tabcompletion "
    "analysis figure ledger preview".split()
)
_COMMANDS = {name: name for name in ("val", "holds", "typed")}


@dataclass(frozen=True)
class Document:
    name: str
    main: str
    figures: str  # the document whose figures it uses: its own name, unless it borrows
    pages: int | None = None
    default: bool = True  # whether it is built when no document is named
    engine: str = "pdflatex"
    shell_escape: bool = False
    search: tuple[str, ...] = ()  # more folders for TeX to search, from that of the main file
    style: str | None = None  # a publisher's way to print statistics
    marks: tuple[tuple[str, str], ...] = ()  # "decimal" and "thousands", in place of the language's
    in_place: bool = False  # a build rewrites the values in the main file itself
    reference: str | None = None  # a Word file, whose styles an export to Word takes

    @property
    def is_markdown(self) -> bool:
        return self.main.endswith(MARKDOWN_ENDINGS)


@dataclass(frozen=True)
class Project:
    root: Path
    documents: Mapping[str, Document] = field(default_factory=dict)
    analyses: str = "scripts"
    date: datetime.date | None = None
    time_limit: float | None = None  # seconds for one run of a TeX program; see `tex.deadline`
    commands: Mapping[str, str] = field(default_factory=_COMMANDS.copy)  # by their usual names
    doi: str | None = None  # from the citation file, where a release writes it
    zenodo: Mapping[str, int] = field(default_factory=dict)  # the record to follow, on each site
    checks: Mapping[str, str] = field(default_factory=dict)  # error, warn or off, by finding's code
    steps: Mapping[str, Any] = field(default_factory=dict)  # as written; `results.steps` reads them
    overleaf: Mapping[str, str] = field(default_factory=dict)  # the `url` and `folder` to sync
    shared_keys: tuple[str, ...] = ()  # patterns of private keys that may leave too
    shared_files: tuple[str, ...] = ()  # likewise of files and folders, from the root
    phrases: Mapping[str, str] = field(default_factory=dict)  # that may be typed, with reasons
    anonymous: tuple[str, ...] = ()  # further names that an anonymous release must not hold
    cluster: Mapping[str, Any] = field(default_factory=dict)  # options for Slurm's sbatch
    step_settings: TomlTable = field(default=TomlTable(SETTINGS_FILE, "", {}), repr=False)

    @property
    def build(self) -> Path:
        return self.root / "build"

    @property
    def state(self) -> Path:
        """Disposable state: deleting it costs time and nothing else."""
        return self.build / ".state"

    @property
    def templates(self) -> Path:
        return self.root / "templates"

    def document(self, name: str) -> Document:
        """The document of this name, or a failure that suggests another."""
        if name not in self.documents:
            hint = hint_among(name, self.documents, "documents")
            raise failure(None, None, f"there is no document '{name}'", hint)
        return self.documents[name]

    def output(self, document: Document) -> Path:
        """What a build publishes: the PDF, or else the finished Markdown."""
        if document.in_place:
            return self.root / document.main
        return self.build / f"{document.name}.{'md' if document.is_markdown else 'pdf'}"

    def figures(self, document: Document) -> Path:
        return self.root / "figures" / document.figures

    def folder(self, document: Document) -> Path:
        """The folder of the main file, against which the document's paths are resolved."""
        return (self.root / document.main).parent

    def searched(self, document: Document) -> list[Path]:
        """The folders of the setting `search`. One that ends in // brings its subfolders."""
        folders = []
        for name in document.search:
            top = Path(os.path.normpath(self.folder(document) / name))
            folders += [f for f, _ in self.walk(top)] if name.endswith("//") else [top]
        return folders

    def is_authors(self, path: Path) -> bool:
        """Whether a resolved path lies in the project and outside what we generate."""
        return path.is_relative_to(self.root) and not path.is_relative_to(self.build)

    def walk(self, top: Path | None = None) -> Iterator[tuple[Path, list[str]]]:
        """Each folder of the author's under `top` (by default the root), with its files' names.

        It skips build/, virtual environments, and hidden folders and files.
        """
        top = top or self.root
        for name, subfolders, files in os.walk(top):
            if Path(name) == self.build or ("pyvenv.cfg" in files and Path(name) != top):
                subfolders.clear()
                continue
            subfolders[:] = sorted(
                n for n in subfolders if not n.startswith((".", "__", "node_modules"))
            )
            yield Path(name), sorted(file for file in files if not file.startswith("."))

    def path(self, name: str) -> Path:
        """The place that a record means by a name: from the root, or after `~/` from home."""
        return Path(name).expanduser() if f"{name}/".startswith("~/") else self.root / name

    def relative(self, path: str | Path) -> str:
        """A path as the author knows it: from the root, even when it lies outside."""
        try:
            return system.as_git_names(os.path.relpath(path, self.root).replace(os.sep, "/"))
        except ValueError:  # on another Windows drive
            return Path(path).as_posix()


def find_project(start: Path | None = None) -> Project | None:
    """The project that `start` (by default the working directory) lies in, if any."""
    folder = (start or Path.cwd()).resolve()
    for root in (folder, *folder.parents):
        if "factpress" in (text := text_or_empty(root / SETTINGS_FILE)):
            tools = TomlTable.parse(SETTINGS_FILE, text).table("tool")
            if "factpress" in tools.data:
                return _project(root, tools.table("factpress"))
    return None


def load_project(start: Path | None = None) -> Project:
    if project := find_project(start):
        return project
    message = f"no {SETTINGS_FILE} with a [tool.factpress] table, here or in a folder above"
    hint = "run `factpress init` to start a project, or to adopt the LaTeX in this folder"
    raise failure(None, None, message, hint)


def _is_sbatch_option(option: tuple[str, Any]) -> bool:
    name, value = option
    is_plain = isinstance(value, str | int) and value is not False and str(value).isprintable()
    return is_plain and name != "array" and bool(re.fullmatch(r"[a-z][a-z_-]+", name))


_FOLDER = of_type(str, "the path of a folder")
_TEXTS = Field(
    lambda given: isinstance(given, list) and all(isinstance(x, str) and x for x in given),
    'a list of texts, such as ["one", "another"]',
)
_COMMAND_NAME = Field(
    lambda name: isinstance(name, str) and name.isascii() and name.isalpha(),
    "a command name, with letters only and no backslash",
)
_RECORD = of_type(int, "the number of a record")
_ADDRESS = of_type(str, "an address")
_PROJECT_SETTINGS = {
    "analyses": _FOLDER,
    "documents": of_type(dict, "a table of documents"),
    "date": of_type(str | datetime.date, "a date such as 2026-01-31"),
    "time-limit": of_type(int | float, "a number of seconds"),
    "commands": table_like('val = "fact"', dict.fromkeys(_COMMANDS, _COMMAND_NAME)),
    "zenodo": table_like("record = 123", {"record": _RECORD, "sandbox-record": _RECORD}),
    "checks": table_like('overflow = "warn"', dict.fromkeys(CODES, one_of("error", "warn", "off"))),
    "steps": of_type(dict, "a table of steps"),
    "overleaf": table_like('url = "...", folder = "paper"', {"url": _ADDRESS, "folder": _FOLDER}),
    "share": table_like('keys = ["trial.*"], files = ["a.md"]', {"keys": _TEXTS, "files": _TEXTS}),
    "typed": table_like('"95% CI" = "the confidence level"'),
    "anonymous": _TEXTS,
    "cluster": Field(
        lambda given: isinstance(given, dict) and all(map(_is_sbatch_option, given.items())),
        'a table of sbatch options other than array, such as { time = "12:00:00" }',
    ),
}
_KEPT_AS_WRITTEN = ("analyses", "zenodo", "checks", "steps", "overleaf", "cluster")
_HOUSES = ("apa", "jama", "nejm", "lancet")
_STYLE_SETTINGS = {
    "base": one_of(*_HOUSES),
    "decimal": one_of(".", ","),
    "thousands": one_of("", ",", ".", " ", "'"),
}
_DOCUMENT_SETTINGS = {
    "main": of_type(str, "the path of a file"),
    "pages": of_type(int, "a whole number"),
    "default": TRUTH,
    "in-place": TRUTH,
    "reference": of_type(str, "the path of a .docx file"),
    "figures": of_type(str, "the name of another document"),
    "engine": one_of("pdflatex", "xelatex", "lualatex"),
    "shell-escape": TRUTH,
    "search": of_type(list, "a list of folders"),
    "style": Field(
        lambda style: style in _HOUSES or isinstance(style, dict),
        '"apa", "jama", "nejm", "lancet", or a table such as { decimal = ",", thousands = "" }',
        _STYLE_SETTINGS,
    ),
}


def _project(root: Path, settings: TomlTable) -> Project:
    settings.check(_PROJECT_SETTINGS)
    given, citation = settings.data, text_or_empty(root / CITATION_FILE)
    return Project(
        root,
        _documents(settings.table("documents")),
        date=_date(settings, citation),
        time_limit=given.get("time-limit"),
        commands=_COMMANDS | given.get("commands", {}),
        doi=_cited(citation).get("doi"),
        shared_keys=tuple(given.get("share", {}).get("keys", ())),
        shared_files=tuple(given.get("share", {}).get("files", ())),
        phrases=_phrases(settings.table("typed")),
        anonymous=tuple(given.get("anonymous", ())),
        step_settings=settings.table("steps"),
        **{key: given[key] for key in _KEPT_AS_WRITTEN if key in given},
    )


def _phrases(table: TomlTable) -> Mapping[str, str]:
    for phrase, reason in table.data.items():
        if not (isinstance(reason, str) and reason.strip()):
            raise table.mistake(phrase, f"'{phrase}' needs a reason, as text in quotes")
        if not re.search(r"[^\W\d_]", phrase):
            message = f"'{phrase}' has no word, so it would cover that number everywhere"
            raise table.mistake(phrase, message, 'add what stands beside it, as in "95% CI"')
    return table.data


def _documents(settings: TomlTable) -> dict[str, Document]:
    documents = {name: _document(settings, name) for name in settings.data}
    for document in documents.values():
        lender = documents.get(document.figures)
        if lender is None or lender.figures != lender.name:
            message = f"'{document.figures}' is not a document with figures of its own"
            raise settings.mistake(document.name, message)
    return documents


def _document(settings: TomlTable, name: str) -> Document:
    if name in RESERVED_NAMES:
        raise settings.mistake(name, f"a document cannot be named '{name}': that is a command")
    if not re.fullmatch(r"\w[\w-]*", name):
        raise settings.mistake(name, f"'{name}' has more than letters, digits, _ and -")
    given = settings.data[name]
    given = given if isinstance(given, dict) else {"main": given}
    table = replace(settings, data=given, path=(*settings.path, name))
    table.check(_DOCUMENT_SETTINGS, ["main"])
    fields = {key.replace("-", "_"): value for key, value in given.items()}
    fields["search"] = tuple(map(str, given.get("search", ())))
    if isinstance(style := given.get("style"), dict):
        marks = {key: mark for key, mark in style.items() if key != "base"}
        if len(set(marks.values())) < len(marks):
            raise table.mistake("style", "'decimal' and 'thousands' cannot be the same mark")
        fields |= {"style": style.get("base"), "marks": tuple(marks.items())}
    document = Document(name, **{"figures": name, **fields})
    if document.in_place and (not document.is_markdown or document.main.endswith(".j2")):
        raise table.mistake("in-place", "only a plain Markdown file, NAME.md, is built in place")
    for key in ("pages", "engine", "shell-escape", "search") if document.is_markdown else ():
        if key in given:
            raise table.mistake(key, f"'{key}' is for LaTeX, and {document.main} is Markdown")
    return document


@cache
def _cited(citation: str) -> dict[str, str]:
    """The citation file's DOI and date. Only `release` objects to broken YAML in it."""
    keys = ("doi", "date-released")
    if not any(key in citation for key in keys):
        return {}
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    own_lines = [line for line in citation.splitlines() if line.startswith(keys)]
    for text in (citation, "\n".join(own_lines)):
        with suppress(YAMLError, UnicodeError):
            if isinstance(fields := YAML(typ="base").load(text), dict):
                return {key: str(fields[key]) for key in keys if fields.get(key)}
    return {}


def _date(settings: TomlTable, citation: str) -> datetime.date | None:
    given = settings.data.get("date", _cited(citation).get("date-released"))
    try:
        return None if given is None else datetime.date.fromisoformat(str(given)[:10])
    except ValueError:
        problem = f"must be a date such as 2026-01-31, not '{given}'"
        if "date" in settings.data:
            raise settings.mistake("date", f"'date' {problem}") from None
        line = citation.partition("date-released")[0].count("\n") + 1
        raise failure(CITATION_FILE, line, f"'date-released' {problem}") from None
