"""Markdown as a `Source`, with the tokens that LaTeX has. markdown-it-py finds its blocks.

Each of our commands may also be a pair of marks: `<!-- val: trial.n -->1,284<!-- /val -->`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, cast

from factpress.base.diagnostics import Diagnostic, locate
from factpress.syntax.latex.scan import COMMANDS, Found, Kind, Scanner, Token
from factpress.syntax.latex.source import BLANK, Group, Row, Source, Tabular
from factpress.syntax.latex.vocabulary import BREAK

_MARK = re.compile(r"<!--\s*(?:/(val|holds|typed)|(val|holds|typed):(.*?))\s*-->", re.S)
_HTML_CODE = re.compile(r"<(code|pre|script|style)\b.*?</\1>", re.S | re.I)
# As in pandoc, the dollars of "$5 or $6" make no formula.
_FORMULA = re.compile(
    r"\\.|(\$\$[^$\0]+\$\$|\$(?!\s)(?:\\.|(?!<!--|\n\n)[^$\\\0])+(?<!\s)\$(?![\d<]|\\\w+\{))", re.S
)
_CONTAINERS = re.compile(r"(?:[ \t>]|(?:[-+*]|\d{1,9}[.)])(?=\s))*")
_HEADING = re.compile(r"#+ +(?:\d{1,2}(?:\.\d+)*\.? (?=[A-Z]))?")
_PICTURE = re.compile(
    r"""!\[(?:[^][]|\[[^][]*\])*\]\(\s*(?:<([^<>\n]+)>|([^\s()]+))
    | (?<!\\)<img\s[^<>]*?\bsrc=["']([^"'<>]+)
    | ^[ ]*\[[^][\n]+\]:\s*(\S+\.(?:png|jpe?g|gif|svg|webp))\b""",
    re.X | re.M,
)
_UNPRINTED = re.compile(
    r"""(?P<edge></?(?:t[dhr]|li|p|br|h\d)\b[^<>]*>)
    | \](?:\((?:[^()\n]|\([^()\n]*\))*\)|\[[^][\n]*\]) | \[\^?[^][\n]+\]:[ ]*\S*[./\#]\S+.*
    | \[\^\w+\] | </?[A-Za-z][^<>]*> | \{[\#.\w][^{}\n]*[=:][^{}\n]*\} | &\#?\w+; | :\w+:
    | (?<![^\W_])_+ | _+(?![^\W_]) | [*\\]""",
    re.X,
)
_LITERAL = str.maketrans("$&#", "¤/№")  # characters that LaTeX would not print, and their like


class Markdown(Source):
    """`code` has code and comments blanked. `mistakes` and `marks` come with the tokens."""

    @cached_property
    def _scanner(self) -> _Scanner:
        return _Scanner(self)

    @cached_property
    def tokens(self) -> list[Token]:
        return self._scanner.tokens(self.text)

    @property
    def marks(self) -> dict[int, tuple[int, int]]:
        """The span between each `val` mark and its end, by the offset of the mark."""
        return self._scanner.marks if self.tokens else {}

    @property
    def mistakes(self) -> list[Diagnostic]:
        return self._scanner.mistakes if self.tokens else []

    @cached_property
    def _blocks(self) -> list[Any]:
        from markdown_it import MarkdownIt

        parser = MarkdownIt("commonmark").enable("table").disable("inline")
        return [token for token in parser.parse(self.text) if token.map]

    def blocks(self, *kinds: str) -> list[range]:
        """The offsets of the whole lines of each block of these kinds, in markdown-it's words."""
        starts = [*self._line_starts, len(self.text)]
        maps = (block.map for block in self._blocks if block.type in kinds)
        return [range(starts[first], starts[last]) for first, last in maps]

    def block_at(self, offset: int, *kinds: str) -> range | None:
        return next((block for block in self.blocks(*kinds) if offset in block), None)

    def margin(self, offset: int) -> str:
        """What a further line must start with to stay in the same list item or quotation."""
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return re.sub(r"[^>\t]", " ", _CONTAINERS.findall(line)[0])

    @cached_property
    def formulas(self) -> list[range]:
        return [range(*found.span()) for found in _FORMULA.finditer(self.code) if found[1]]

    @cached_property
    def pictures(self) -> list[Group]:
        """The address of each picture."""
        found = _PICTURE.finditer(self.code)
        return [Group(self, *one.span(one.lastindex or 0)) for one in found]

    @cached_property
    def as_latex(self) -> str:
        ours = (token for token in self.tokens if token.kind != "text")
        text = self.replaced((one.start, one.end, BLANK * (one.end - one.start)) for one in ours)
        printed = _UNPRINTED.sub(lambda x: (BREAK if x["edge"] else BLANK) * len(x[0]), text)
        page = list(printed.translate(_LITERAL))
        for block in self.blocks("list_item_open", "heading_open", "blockquote_open"):
            lead = _CONTAINERS.findall(text[block.start : block.stop])[0]
            heading = _HEADING.match(text, block.start + len(lead))
            end = heading.end() if heading else block.start + len(lead)
            page[block.start : end] = BREAK * (end - block.start)
        for row in self.blocks("tr_open"):
            for bar in re.compile(r"(?<!\\)\||\n").finditer(text, row.start, row.stop):
                page[bar.start()] = "&"
        for formula in self.formulas:
            page[formula.start : formula.stop] = text[formula.start : formula.stop]
        return "".join(page)

    @cached_property
    def tabulars(self) -> list[Tabular]:
        def row(line: range) -> Row:
            bars = [line.start - 1, *(at for at in line if self.as_latex[at] == "&"), line.stop]
            cells = [Group(self, before + 1, bar) for before, bar in pairwise(bars)]
            filled = [place for place, cell in enumerate(cells) if cell.text.strip()] or [0]
            first = 0 if filled[0] == 0 else 1  # the bar before the first cell is optional
            return Row(line.start, cells[first : filled[-1] + 1], line.stop)

        rows = list(map(row, self.blocks("tr_open")))
        return [
            Tabular(at.start, at.stop, Group(self, 0, 0), [r for r in rows if r.start in at])
            for at in self.blocks("table_open")
        ]


class InPlace(Markdown):
    """A file that is its own output, so it has marks and no commands."""

    def spelled(self, kind: str, argument: str, text: str | None = None, at: int = -1) -> str:
        argument = argument.replace("|", r"\|") if self.block_at(at, "tr_open") else argument
        return f"<!-- {kind}: {argument} -->" + ("" if text is None else f"{text}<!-- /{kind} -->")


class _Scanner(Scanner):
    symbols = re.compile(r"\\(?:[A-Za-z]+|.)|[{}]|\0+|`+|<(?:!--|\w)", re.S)

    def __init__(self, source: Markdown) -> None:
        code = ((at.start, at.stop, BLANK * len(at)) for at in source.blocks("fence", "code_block"))
        super().__init__(source.replaced(code), source.names)
        self.source, self.paragraphs = source, source.blocks("inline")
        self.open_marks: list[re.Match[str]] = []
        self.marks: dict[int, tuple[int, int]] = {}
        self.mistakes: list[Diagnostic] = []

    def specials(self) -> Iterator[tuple[Kind, int, int, str]]:
        yield from super().specials()
        for mark in self.open_marks:
            self.refuse(mark, "this mark has no end", f"end its text with <!-- /{mark[2]} -->")
            yield "close", len(self.text), len(self.text), ""

    def special(self, symbol: str, start: int, end: int) -> Found | None:
        if symbol[0] == BLANK:
            return "verbatim", end, ""
        if symbol[0] == "`":
            limit = next((block.stop for block in self.paragraphs if start in block), end)
            closing = re.compile(f"(?<!`){symbol}(?!`)").search(self.text, end, limit)
            return ("verbatim", closing.end(), "") if closing else None
        if symbol == "<!--":
            return self.comment(start)
        if symbol[0] == "<":
            code = _HTML_CODE.match(self.text, start)
            return ("verbatim", code.end(), "") if code else None
        return super().special(symbol, start, end)

    def tex(self, name: str, end: int) -> None:
        """No other command means anything here."""

    def our_command(self, name: str, start: int, end: int) -> Found | None:
        found = super().our_command(name, start, end)
        if found and found[0] in COMMANDS and isinstance(self.source, InPlace):
            line, columns = locate(self.text, start, found[1])
            hint = f"write {self.source.spelled(found[0], found[2], '...', start)}"
            message = f"\\{name} would stay as it is in a file that is built in place"
            self.mistakes.append(Diagnostic(self.source.file, line, message, hint, columns=columns))
        return found

    def comment(self, start: int) -> Found | None:
        block = self.source.block_at(start, "html_block", "inline")
        if (end := self.text.find("-->", start, block.stop if block else start) + 3) < start + 3:
            return None
        if not (mark := _MARK.fullmatch(self.text, start, end)):
            return "comment", end, ""
        if mark[1]:
            if self.open_marks and self.open_marks[-1][2] == mark[1]:
                self.open_marks.pop()
                return "close", end, ""
            self.refuse(mark, "this ends no mark", f"put <!-- {mark[1]}: ... --> before the text")
            return "comment", end, ""
        argument = mark[3].replace(r"\|", "|").strip()
        if mark[2] != "val":
            self.open_marks.append(mark)
        elif (last := _MARK.search(self.text, end)) and last[1] == "val":
            self.marks[start], end = (end, last.start()), last.end()
        else:
            self.refuse(mark, "this mark has no end", "end the value with <!-- /val -->")
        self.check_place(mark, end)
        return cast(Kind, mark[2]), end, argument

    def check_place(self, mark: re.Match[str], end: int) -> None:
        """Report a mark that changes how Markdown reads the text around it."""
        source, start = self.source, mark.start()
        if source.block_at(start, "tr_open") and re.search(r"(?<!\\)\|", mark[0]):
            self.refuse(mark, "a | ends a table's cell, even inside a mark", r"write \|")
        block, line = source.block_at(start, "html_block"), self.text[end:].partition("\n")[0]
        if block and _CONTAINERS.fullmatch(self.text, block.start, start) and line.strip():
            message = "a line that starts with a mark is read as HTML, apart from its paragraph"
            other = "" if mark[2] == "val" else ", or give the mark a line of its own"
            self.refuse(mark, message, f"let a word start the line{other}", warning=True)

    def refuse(self, mark: re.Match[str], message: str, hint: str, warning: bool = False) -> None:
        line, columns = locate(self.text, *mark.span())
        file = self.source.file
        self.mistakes.append(Diagnostic(file, line, message, hint, warning, columns=columns))
