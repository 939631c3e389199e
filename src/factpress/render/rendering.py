"""A rendered document: pieces of text that each know their origin, and every use of a fact."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from factpress.base.diagnostics import Diagnostic, locate
from factpress.base.settings import Document
from factpress.render.databases import all_entries
from factpress.results.multiplicity import ALPHA
from factpress.results.record import RESULTS_FOLDER
from factpress.syntax.bib.entries import BIBER, BIBTEX, Dialect, Entry
from factpress.syntax.latex.files import ProjectFiles
from factpress.syntax.latex.source import BLANK, Source
from factpress.values.printed import NOTHING, Printed, is_long, is_raw
from factpress.values.style import DEFAULT, Style
from factpress.writers.text import NamedCell

PARAGRAPH_END = re.compile(r"\n[ \t]*\n|\\par\b|\\end\{frame\}")

_parsed = lru_cache(maxsize=4)(
    Source
)  # each keystroke makes a whole document anew, so few are kept


@dataclass(frozen=True)
class Use:
    """One printed value, claim or waiver. A loop gives one for each iteration."""

    kind: Literal["val", "holds", "typed"]
    file: str
    line: int
    offset: int  # in its file; with `file`, it identifies the command that the author wrote
    expression: str  # for a waiver, the reason
    text: str = ""  # a value as it prints, or a claim's or waiver's LaTeX with values filled in
    value: Any = None  # before rounding; for a claim, whether it holds. None after an error.
    reads: dict[str, str] = field(default_factory=dict)  # key -> its current value, in words
    has_literal: bool = False  # a typed number takes part in the arithmetic
    end: int = 0  # of the command in its file; for a claim or a waiver, where its text starts
    printed: Printed = NOTHING  # a value's nodes
    cells: Mapping[str, NamedCell] = field(default_factory=dict)  # of a table, by their keys
    is_share: bool = False  # it seems to be a share of 1, though it prints with no unit
    variables: tuple[str, ...] = ()  # the template's that it reads, each as "name = expression"
    sides: Mapping[str, str] = field(default_factory=dict)  # see `render.sentences.sides`

    @property
    def raw(self) -> bool:
        """Whether TeX may have to read it, so that nothing can be put around it."""
        return is_raw(self.printed)

    @property
    def is_long(self) -> bool:
        return is_long(self.printed)


class Stop(NamedTuple):
    """A mistake after which uses may be missing, unlike one inside a single command."""

    diagnostic: Diagnostic
    unknown_key: str | None = None  # the key that a failed \BLOCK asked for


class Piece(NamedTuple):
    kind: Literal[
        "text",
        "comment",
        "verbatim",
        "value",
        "open",  # the start of a claim's or waiver's text
        "close",
        "enter",  # an \input or \include, whose file's pieces follow, up to the matching leave
        "leave",
        "bibliography",
    ]
    text: str
    file: str
    line: int
    use: int | None = None  # for value, open and close: an index into `Rendering.uses`
    name: str = ""  # for enter and bibliography: the name or names, as written
    start: int = -1  # of its token in its file, unless it has a use


@dataclass
class Rendering:
    """A document with its expressions evaluated. It can be pickled."""

    document: Document
    files: ProjectFiles
    style: Style = DEFAULT  # in which it prints numbers, and in which its typed ones are read
    alpha: float = ALPHA  # the project's significance level
    sources: dict[str, str] = field(default_factory=dict)  # each source file's text, by path
    pieces: list[Piece] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    needs: set[str] = field(default_factory=set)  # of the results: see `results.partial`
    # What `at` read, by a key such as v1:trial.n: its "revision", "key", "value" and "private".
    earlier: dict[str, dict[str, Any]] = field(default_factory=dict)
    commits: dict[str, str | None] = field(default_factory=dict)  # those revisions, as a read-set
    diagnostics: list[Diagnostic] = field(default_factory=list)
    stops: list[Stop] = field(default_factory=list)  # each is among the diagnostics too
    complete: bool = True  # False when a mistake cut it short, so that TeX should not see it
    # The labels of each document that it refers to with xr, by the name that it uses for that one.
    external: dict[str, str] = field(default_factory=dict)

    @property
    def read_set(self) -> dict[str, str | None]:
        return self.files.checksums | self.commits

    @property
    def earlier_file(self) -> str:
        """The record that holds `earlier`."""
        return f"{RESULTS_FOLDER}/at/{self.document.name}.json"

    def whole(self) -> Source:
        """The whole document as one text, without comments. Included files are in their places."""
        pieces = [piece for piece in self.pieces if piece.kind != "comment"]
        code = (BLANK * len(p.text) if p.kind == "verbatim" else p.text for p in pieces)
        return _parsed("".join(piece.text for piece in pieces), code="".join(code))

    def preamble(self) -> str:
        """The lines that TeX must read before the document, for the values that it prints."""
        from factpress.writers import latex  # PyLaTeX loads only once TeX has been started

        return latex.preamble([use.printed for use in self.uses], self.style)

    def local_styles(self) -> dict[str, str]:
        """The text of each class and style in the project that it loads, even indirectly."""
        styles: dict[str, str] = {}
        unread = list(self.sources)
        while unread:
            for name in self.files.source(unread.pop()).styles:
                # A build uses its own factpress.sty, never an exported copy.
                file = name != "factpress.sty" and self.files.find(self.document, name, ("",))
                if file and file not in styles:
                    styles[file] = self.files.text(file) or ""
                    unread.append(file)
        return styles

    def bibliography_files(self) -> dict[str, str | None]:
        """Each name that the document gives, with its file; None leaves the search to BibTeX."""
        return {
            name: self.files.find(self.document, name, (".bib", ""))
            for piece in self.pieces
            if piece.kind == "bibliography"
            for name in map(str.strip, piece.name.split(","))
        }

    def dialect(self) -> Dialect:
        """Which program will read its bibliography, as far as can be told without TeX."""
        code = "".join(p.text for p in self.pieces if p.kind not in ("comment", "verbatim"))
        if not re.search(r"\\(addbibresource|printbibliography)\b", code):
            return BIBTEX
        code += "".join(self.local_styles().values())
        return BIBTEX if re.search(r"backend\s*=\s*bibtex", code) else BIBER

    def entries(self) -> list[Entry]:
        """All entries of its bibliographies, cited or not. Keep what is needed in a `Memo`."""
        files = filter(None, self.bibliography_files().values())
        return all_entries(self.files.project, files, self.dialect())

    def report(self, use: Use, message: str, hint: str, **more: Any) -> None:
        """Note a mistake in one of our commands. `more` has other fields of its `Diagnostic`."""
        line, columns = locate(self.sources[use.file], use.offset, use.end)
        fields = {"line": line, "columns": columns, "subject": next(iter(use.reads), ""), **more}
        message = f"{self.files.source(use.file).spelled(use.kind, use.expression)}: {message}"
        self.diagnostics.append(Diagnostic(use.file, message=message, hint=hint, **fields))

    def stop(
        self, file: str | None, line: int | None, message: str, hint: str = "", key: str = ""
    ) -> None:
        """Report a mistake that cuts the rendering short. `key` is the unknown key, if any."""
        self.diagnostics.append(diagnostic := Diagnostic(file, line, message, hint, subject=key))
        if (stop := Stop(diagnostic, key or None)) not in self.stops:
            self.stops.append(stop)
        self.complete = False
