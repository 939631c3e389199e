"""The settings and files that every project gets. A file that exists is only added to."""

import json
import os
from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path

from factpress.base.files import read_text, text_or_empty, write_atomically
from factpress.base.git import Repository
from factpress.base.ignoring import IGNORE_FILE, add_usual_rules
from factpress.base.installation import ENGINE
from factpress.base.line_ends import line_end_of
from factpress.base.owned import keep_aside
from factpress.base.settings import SETTINGS_FILE, Document, Project, load_project
from factpress.base.toml import TomlTable
from factpress.data.pins import RAW_FOLDER
from factpress.share.button import PACKAGE, is_plain, owned, starting_files
from factpress.share.packing import zipped
from factpress.tex.engines import ENGINES

_DODO_IMPORT = "from factpress.dodo import DOIT_CONFIG, task_factpress  # noqa: F401"
_DODO = f'"""Lets `doit` do what `factpress` does. Add your own tasks here."""\n\n{_DODO_IMPORT}\n'
# What the compile button leaves. A .bbl, .log or .out file may be the author's own.
_BY_PRODUCTS = "aux bcf blg fdb_latexmk fls nav run.xml snm synctex.gz toc".split()
_IGNORED = "/build/\n/data/raw/\n__pycache__/\n" + "".join(f"*.{end}\n" for end in _BY_PRODUCTS)
_WORKFLOW = ".github/workflows/factpress.yml"
_USUAL_PACKAGES = "biber lmodern texlive-bibtex-extra texlive-fonts-recommended texlive-latex-extra"
_WHEEL = b"Wheel-Version: 1.0\nGenerator: factpress\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


class Scaffold:
    """Adds files to a folder, and keeps an account of that for the author."""

    def __init__(self, root: Path, *, with_workflow: bool) -> None:
        self.root, self.with_workflow = root, with_workflow
        self.written: list[str] = []
        self.notes: list[str] = []  # what the author should know or do
        self._settings = text_or_empty(root / SETTINGS_FILE)

    def is_project(self) -> bool:
        return "factpress" in TomlTable.parse(SETTINGS_FILE, self._settings).table("tool").data

    def write(self, name: str, content: str | bytes) -> bool:
        """Write a file, unless something has its name."""
        if is_missing := not os.path.lexists(self.root / name):
            write_atomically(self.root / name, content)
            self.written.append(name)
        return is_missing

    def settings_for(self, project: Project) -> str:
        """What to append to the settings file. Fails if that would spoil it."""
        commands = {name: ours for name, ours in project.commands.items() if ours != name}
        lines = [
            "\n[tool.factpress]" if self._settings else "[tool.factpress]",
            'analyses = "scripts"',
            *([f"commands = {_inline_table(commands)}"] if commands else []),
            "\n[tool.factpress.documents]",
            *map(document_setting, project.documents.values()),
        ]
        addition = "\n".join(lines) + "\n"
        TomlTable.parse(SETTINGS_FILE, self._settings + addition)
        return addition

    def add_settings(self, project: Project) -> None:
        addition, path = self.settings_for(project), self.root / SETTINGS_FILE
        self.root.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8", newline=line_end_of(path)) as settings:
            settings.write(addition)
        self.written.append(SETTINGS_FILE)
        for name, ours in project.commands.items():
            if ours != name:
                clash = f"Your LaTeX defines \\{name}, so factpress's is \\{ours}"
                self.notes.append(f"{clash}: see `commands` in {SETTINGS_FILE}.")

    def add_missing(self) -> None:
        """Write dodo.py, .gitignore, what the compile button needs, and any workflow."""
        project, dodo = load_project(self.root), self.root / "dodo.py"
        if not self.write("dodo.py", _DODO) and "factpress" not in text_or_empty(dodo):
            advice = f"For `doit` to build too, add: {_DODO_IMPORT}"
            self.notes.append(f"Your dodo.py is unchanged. {advice}")
        self.write(IGNORE_FILE, _IGNORED)
        if rules := add_usual_rules(self.root, ["build", RAW_FOLDER]):
            self.notes.append(f"Your {IGNORE_FILE} now ends with: {' '.join(rules)}")
        plain = filter(is_plain, project.documents.values())
        for folder in dict.fromkeys(map(project.folder, plain)):
            if not os.path.lexists(folder / PACKAGE):
                for name, content in starting_files().items():
                    self.write(project.relative(folder / name), content)
            elif not owned(folder):
                package = project.relative(folder / PACKAGE)
                self.notes.append(f"Your {package} is unchanged. For the compile button, move it.")
        if self.with_workflow:
            self._add_workflow(project)

    def _add_workflow(self, project: Project) -> None:
        """Write a GitHub workflow that builds from the committed results."""
        engines = (ENGINES[document.engine] for document in project.documents.values())
        packages = " ".join([_USUAL_PACKAGES, *(engine.debian_packages for engine in engines)])
        template = read_text(Path(__file__).parent / "workflow.yml")
        text = template.replace("<packages>", " ".join(sorted(set(packages.split()))))
        name, content = _wheel()
        for earlier in self.root.glob(".github/factpress-*.whl"):
            if (earlier.name, earlier.read_bytes()) != (name, content):
                self.notes.append(str(keep_aside(project, earlier, "it is another version")))
        self.write(f".github/{name}", content)
        self.notes.append(f"Commit .github/{name} too: the workflow installs factpress from it.")
        if not self.write(_WORKFLOW, text):
            self.notes.append(f"Your {_WORKFLOW} is unchanged.")
        elif Repository(self.root).ask("rev-parse", "--show-prefix"):
            self.notes.append(
                "GitHub reads workflows only at the top of a repository: move it there, and set\n"
                "its `working-directory` and the PDFs' `path`."
            )


def document_setting(document: Document) -> str:
    """A document's line in the settings, with only what is not the default."""
    given = {}
    for field in ("engine", "search", "shell_escape", "default"):
        if (value := getattr(document, field)) != getattr(Document, field):
            given[field.replace("_", "-")] = value
    table = _inline_table({"main": document.main, **given})
    return f"{document.name} = {table if given else _as_toml(document.main)}"


def _inline_table(fields: Mapping[str, object]) -> str:
    return "{ " + ", ".join(f"{key} = {_as_toml(value)}" for key, value in fields.items()) + " }"


def _as_toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _wheel() -> tuple[str, bytes]:
    """The running factpress, so that a workflow installs the author's own version."""
    installed = distribution("factpress")
    stem = f"factpress-{installed.version}"
    paths = (one for one in ENGINE.rglob("*") if one.is_file() and one.suffix != ".pyc")
    files = {path.relative_to(ENGINE.parent).as_posix(): path.read_bytes() for path in paths}
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL
    files[f"{stem}.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files).encode()
    return f"{stem}-py3-none-any.whl", zipped(files)
