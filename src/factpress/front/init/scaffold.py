"""The settings and files that every project gets. A file that exists is only added to."""

import json
import os
from pathlib import Path

from factpress.base.files import read_text, write_atomically
from factpress.base.git import Repository
from factpress.base.ignoring import IGNORE_FILE, add_usual_rules
from factpress.base.line_ends import line_end_of
from factpress.base.owned import keep_aside
from factpress.base.settings import SETTINGS_FILE, Project
from factpress.base.toml import TomlTable
from factpress.data.pins import RAW_FOLDER
from factpress.front.init.setup import Setup
from factpress.front.init.survey import Survey
from factpress.front.init.wheel import wheel
from factpress.share.button import PACKAGE, is_plain, owned, starting_files
from factpress.tex.engines import ENGINES

_DODO_IMPORT = "from factpress.dodo import DOIT_CONFIG, task_factpress  # noqa: F401"
_DODO = f'"""Lets `doit` do what `factpress` does. Add your own tasks here."""\n\n{_DODO_IMPORT}\n'
_IGNORED = "/build/\n/data/raw/\n__pycache__/\n"
# What the compile button leaves. A .bbl, .log or .out file may be the author's own.
_BY_PRODUCTS = "aux bcf blg fdb_latexmk fls nav run.xml snm synctex.gz toc".split()
_WORKFLOW = ".github/workflows/factpress.yml"
_USUAL_PACKAGES = "biber lmodern texlive-bibtex-extra texlive-fonts-recommended texlive-latex-extra"


class Scaffold:
    """Adds files to a folder, and keeps an account of that for the author."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.written: list[str] = []
        self.notes: list[str] = []  # what the author should know or do
        self._settings = read_text(path) if (path := root / SETTINGS_FILE).is_file() else ""

    def is_project(self) -> bool:
        return "factpress" in TomlTable.parse(SETTINGS_FILE, self._settings).table("tool").data

    def write(self, path: Path, content: str | bytes) -> bool:
        """Write a file, unless something has its name."""
        if is_missing := not os.path.lexists(path):
            write_atomically(path, content)
            self.written.append(Project(self.root).relative(path))
        return is_missing

    def settings_for(self, found: Survey) -> str:
        """What to append to the settings file. Fails if that would spoil it."""
        renamed = ", ".join(f'{name} = "{ours}"' for name, ours in found.renamed.items())
        lines = [
            "\n[tool.factpress]" if self._settings else "[tool.factpress]",
            'analyses = "scripts"',
            *([f"commands = {{ {renamed} }}"] if renamed else []),
            "\n[tool.factpress.documents]",
            *(document_setting(name, setup) for name, setup in found.documents.items()),
        ]
        addition = "\n".join(lines) + "\n"
        TomlTable.parse(SETTINGS_FILE, self._settings + addition)
        return addition

    def add_settings(self, found: Survey) -> None:
        addition = self.settings_for(found)
        self.root.mkdir(parents=True, exist_ok=True)
        path = self.root / SETTINGS_FILE
        with path.open("a", encoding="utf-8", newline=line_end_of(path)) as settings:
            settings.write(addition)
        self.written.append(SETTINGS_FILE)
        for name, ours in found.renamed.items():
            clash = f"Your LaTeX defines \\{name}, so factpress's is \\{ours}"
            self.notes.append(f"{clash}: see `commands` in {SETTINGS_FILE}.")

    def add_missing(self, project: Project) -> None:
        """Write dodo.py, .gitignore and what the compile button needs."""
        by_products = "".join(f"*.{ending}\n" for ending in _BY_PRODUCTS)
        dodo = self.root / "dodo.py"
        if not (self.write(dodo, _DODO) or (dodo.is_file() and "factpress" in read_text(dodo))):
            advice = f"For `doit` to build too, add: {_DODO_IMPORT}"
            self.notes.append(f"Your dodo.py is unchanged. {advice}")
        self.write(self.root / IGNORE_FILE, _IGNORED + by_products)
        if rules := add_usual_rules(self.root, ["build", RAW_FOLDER]):
            self.notes.append(f"Your {IGNORE_FILE} now ends with: {' '.join(rules)}")
        plain = filter(is_plain, project.documents.values())
        for folder in dict.fromkeys(map(project.folder, plain)):
            if not os.path.lexists(folder / PACKAGE):
                for name, content in starting_files().items():
                    self.write(folder / name, content)
            elif not owned(folder):
                package = project.relative(folder / PACKAGE)
                self.notes.append(f"Your {package} is unchanged. For the compile button, move it.")

    def add_workflow(self, project: Project) -> None:
        """Write a GitHub workflow that builds from the committed results."""
        engines = (ENGINES[document.engine] for document in project.documents.values())
        packages = " ".join([_USUAL_PACKAGES, *(engine.debian_packages for engine in engines)])
        template = read_text(Path(__file__).parent / "workflow.yml")
        text = template.replace("<packages>", " ".join(sorted(set(packages.split()))))
        name, content = wheel()
        for earlier in self.root.glob(".github/factpress-*.whl"):
            if (earlier.name, earlier.read_bytes()) != (name, content):
                self.notes.append(str(keep_aside(project, earlier, "it is another version")))
        self.write(self.root / ".github" / name, content)
        self.notes.append(f"Commit .github/{name} too: the workflow installs factpress from it.")
        if not self.write(self.root / _WORKFLOW, text):
            self.notes.append(f"Your {_WORKFLOW} is unchanged.")
        elif Repository(self.root).ask("rev-parse", "--show-prefix"):
            self.notes.append(
                "GitHub reads workflows only at the top of a repository: move it there, and set\n"
                "its `working-directory` and the PDFs' `path`."
            )


def document_setting(name: str, setup: Setup, *, shell_escape: bool = False) -> str:
    """A document's line in the settings."""
    fields = {
        "main": setup.main,
        "engine": setup.engine if setup.engine != "pdflatex" else None,
        "search": list(setup.search) or None,
        "shell-escape": shell_escape or None,
        "default": None if setup.default else False,
    }
    given = {k: json.dumps(v, ensure_ascii=False) for k, v in fields.items() if v is not None}
    table = "{ " + ", ".join(f"{key} = {value}" for key, value in given.items()) + " }"
    return f"{name} = {table if len(given) > 1 else given['main']}"
