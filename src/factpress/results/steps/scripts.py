"""The files, folders, variables and programs that a step's command and scripts name."""
# ruff: noqa: PTH110, PTH112, PTH113 (pathlib raises an error for a word that is too long)

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from factpress.base.files import read_text
from factpress.base.settings import Project
from factpress.data.pins import load_pins
from factpress.results import paths
from factpress.results.steps.declared import step_outputs
from factpress.results.steps.notebook import read_notebook

_REPORTING = (".r", ".rprofile", ".rmd", ".qmd", ".py", ".ipynb")  # see results/startup/
_OTHER_SCRIPT = re.compile(r".*(\.((ba|z)?sh|mk|jl|do|m|sql|awk|pl|rb|js|sas|gp)|makefile)", re.I)
_STRING_OR_COMMENT = re.compile(r"""(?:"((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)')|#.*""")
_SHELL_LINE = re.compile(r"(?:^|=)\s*(?:!|%s[xy]\w*)(.*)|\A%%.*sh\b((?s:.*))", re.M)  # in notebooks
_VARIABLE = re.compile(r"""(?i:env|environ|environ\.get)[({[]\s*["'](\w+)["']""")
_SHELL_VARIABLE = re.compile(r"\$\{?([A-Za-z]\w*)\}?")
_ASSIGNED_PATH = re.compile(r"""\b(\w+)=["']?([\w$~.{}-]*/[\w$./{}-]*)["']?(?=[\s;])""")
_HOLE = re.compile(r"\$\{?\w+\}?|\{[^{}]*\}|%\d*[sd]")  # filled in when the script runs
_SOFTWARE = re.compile(r"/(usr|s?bin|lib\w*|nix|Applications|Library|opt/homebrew)(/|$)")
_PATTERN = re.compile(r"[^*|]+/[\w-]*\*[\w*/-]*|[^|]*\*[\w*/-]*\.[A-Za-z]+")  # and not sed's s/.*/
_FILE_NAME = re.compile(r"[^*?:]*\w\.[A-Za-z]\w*|\./[^*?]+")
_SHELL_TEST = re.compile(r"""((?:\[|test) +(?:! +)?-[defrs] +["']?)(?=\w)""")  # [ -f name ]


class Named:
    """Each word is tried as a path from the root, from each script, and from each named folder."""

    def __init__(self, project: Project, command: Iterable[str], files: Iterable[Path]) -> None:
        self.project, self.root = project, project.root
        self.files: set[Path] = set()  # some are absent
        self.folders: set[Path] = set()
        self.trees: set[Path] = set()  # those folders that one word gives as a path
        self.patterns: set[Path] = set()  # such as data/$site.csv, as data/*.csv
        self.variables: set[str] = set()
        self.programs: set[str] = set()
        self.installed: set[Path] = set()
        self.names_root = False  # whether a word is an absolute path into the project
        self.outputs = {self.root / file for file in step_outputs(project).steps}
        self._expected = self.outputs | {self.root / p.path for p in load_pins(self.root).values()}
        self._expected_folders = {folder for file in self._expected for folder in file.parents}
        self._words: set[str] = set()
        self._likely: set[str] = set()  # words that may name what is absent
        self._tried: set[tuple[Path, str]] = set()
        self._scripts: set[Path] = set()
        for word in command:
            self._add_code(word)
        self.add(files)

    def add(self, files: Iterable[Path]) -> None:
        """Note what the scripts among some files name, and so on in turn."""
        scripts = set(files)
        while True:
            for script in filter(os.path.isfile, scripts - self._scripts):
                self._add_script(script)
            starts = {self.root, *self.folders, *(script.parent for script in self._scripts)}
            if not (new := {(s, word) for s in starts for word in self._words} - self._tried):
                return
            self._tried |= new
            for start, word in new:  # a `..` from each new folder would climb to the top
                if ".." not in word or start == self.root or start not in self.folders:
                    self._add_path(paths.absolute(start / word), word, start)
            scripts = self.files - self._scripts

    def _add_path(self, path: Path, word: str, start: Path) -> None:
        is_file = os.path.isfile(path) or path in self._expected
        is_folder = os.path.isdir(path) or path in self._expected_folders
        if not (is_file or is_folder or word in self._likely) or path == path.parent:
            return
        if is_installed(path, self.root):
            if is_file and not paths.is_system(path):
                self.installed.add(path)
        elif is_folder:
            self.folders.add(path)
            if "/" in word:
                self.trees.add(path)
        elif is_file:
            self.files.add(path)
        elif _FILE_NAME.fullmatch(word) and len(path.parts) > 2:
            if (start == self.root and " " not in word) or os.path.isdir(path.parent):
                self.files.add(path)
        elif _PATTERN.fullmatch(word) and start == self.root:
            self.patterns.add(path)

    def _add_script(self, path: Path) -> None:
        is_small_program = _is_program(path) and path.stat().st_size < 100_000
        if path.suffix == ".ipynb" and (notebook := read_notebook(path)):
            for cell in notebook.code:
                self._add_strings(cell)
                self._add_code("\n".join(map("".join, _SHELL_LINE.findall(cell))))
        elif path.name.lower().endswith(_REPORTING):
            self._add_strings(read_text(path))
        elif is_small_program or _OTHER_SCRIPT.fullmatch(path.name):
            self._add_code(re.sub(r"(?m)(^|\s)#(?!!).*", "", read_text(path)))
        else:
            return
        self._scripts.add(path)

    def _add_strings(self, code: str) -> None:
        """R and Python name files in strings only, and report the names that they put together."""
        self.variables.update(_VARIABLE.findall(re.sub(r"(?m)^\s*#.*", "", code)))
        for string in map("".join, _STRING_OR_COMMENT.findall(code)):
            for word in paths.words(string) if "/" in string or "." in string else [string]:
                if not _HOLE.search(word):
                    self._add_word(paths.plain(word), word.startswith(("/", "~/")))

    def _add_code(self, code: str) -> None:
        """In a command, or a script of a program that reports nothing, any word may be a name."""
        used = (n for n in _SHELL_VARIABLE.findall(code) if n.isupper() or n in os.environ)
        self.variables.update(used, _VARIABLE.findall(code))
        known = {**dict(_ASSIGNED_PATH.findall(code)), **os.environ, "PWD": "."}
        for _ in range(2):  # a value may have a variable of its own, as in DATA=$HOME/data
            code = _SHELL_VARIABLE.sub(lambda found: known.get(found[1], found[0]), code)
        code = _SHELL_TEST.sub(r"\1./", code).replace('"/', "/").replace(":-", " ")
        for word in paths.words(_HOLE.sub("*", code)):
            self._add_word(paths.plain(word), is_likely=True)
            if re.fullmatch(r"[\w.+-]+", word) and shutil.which(word):
                self.programs.add(word)

    def _add_word(self, word: str, is_likely: bool) -> None:
        if word.isprintable() and len(word) < 250:
            self.names_root |= Path(word).is_relative_to(self.root)
            self._words |= {word, word.lstrip("*/")}  # the second may follow a folder's name
            if is_likely:
                self._likely.add(word)


def is_script(name: str) -> bool:
    return name.lower().endswith(_REPORTING) or bool(_OTHER_SCRIPT.fullmatch(name))


def is_installed(path: Path, root: Path) -> bool:
    """Whether a path belongs to the system or to installed software, and not to the author."""
    if any(holds_packages(folder) for folder in path.parents if not root.is_relative_to(folder)):
        return True
    is_software = _SOFTWARE.match(path.as_posix()) or paths.is_system(path) or _is_program(path)
    return bool(is_software) and not path.is_relative_to(root)


def _is_program(path: Path) -> bool:
    is_bare = not path.suffix.strip(".0123456789")  # as python3.12 is
    return is_bare and os.path.isfile(path) and os.access(path, os.X_OK)


def holds_packages(folder: Path) -> bool:
    is_marked = any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return is_marked or folder.match("renv/library") or folder.name == "node_modules"
