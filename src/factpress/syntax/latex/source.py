"""`Source`, the one LaTeX parser: tokens, commands, definitions, formulas, rows and includes."""

from __future__ import annotations

import re
import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple, Self, cast

from factpress.base.diagnostics import Diagnostic
from factpress.syntax.latex import vocabulary
from factpress.syntax.latex.scan import COMMANDS, Names, Scanner, Token

BLANK = "\0"  # replaces each character of a comment or of verbatim, so that offsets stay the same
STYLE_ENDINGS = (".sty", ".cls")

_DELIMITER = re.compile(r"\\(begin|end)\s*\{([\w*@-]+)\}|\\.|[][{}]|\n[ \t]*\n", re.S)
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_GAP = re.compile(r"[ \t]*\n?[ \t]*(?:\0+\n[ \t]*)*")  # what TeX skips before an argument
_OVERLAY = re.compile(
    r"<((?:[\d+.,|:@()* #-]|[a-z]++(?=[:@])|\\[A-Za-z]++|handout|beamer|article|presentation|all)"
    r"{1,40})>"
)
_LINE_END = re.compile(r"[ \t]*\n")
_MOST_OPTIONS = 9  # TeX's own limit on a macro's arguments
_LARGE = 50_000  # characters
_TEMPLATE_INCLUDE = re.compile(r"""-?\s*(?:include|import|from)\s+["']([^"']+)""")
_LITERAL = re.compile(r"[^{}\\#]+")
_DEFINITION = re.compile(
    rf"\\(?P<definer>{vocabulary.DEFINERS})(?![A-Za-z@])\*?\s*"
    r"(?:\{\s*\\?(?P<braced>[\w@*]+)\s*\}|\\(?P<bare>[A-Za-z@]+|.))(?P<parameters>[^][{}\n]{0,40})"
)
_ALIAS = re.compile(r"[\s=]*(\\[A-Za-z@]+)")
_FORMULA_EDGE = re.compile(
    rf"(?P<opens>\\[(\[]|\\begin\s*\{{{vocabulary.FORMULAS}\}})"
    rf"|(?P<closes>\\[)\]]|\\end\s*\{{{vocabulary.FORMULAS}\}}|\n[ \t]*\n)"
    r"|\\(?P<command>ensuremath|text[a-z]*|mbox)\s*\{|\$\$?|\\.",
    re.S,
)
_CELL_EDGE = re.compile(
    r"(?P<row_end>(?:\\\\\*?|\\tabularnewline\b)(?:\[[^]]*\])?)|\\begin\b|\\.|[&{]", re.S
)
_RULES = re.compile(
    rf"(?:[\s\0]*\\(?:{vocabulary.BETWEEN_ROWS})(?![A-Za-z])"
    r"(?:\[[^]]*\]|\([^()]*\)|\{(?:[^{}]|\{[^{}]*\})*\})*)*[\s\0]*"
)
_HAS_WIDTH = re.compile(r"[Tt]abular\*|tabular[xy]$|xltabular|TabularX")
_SKIPPED = re.compile(r"\\iffalse\b.*?\\(?:fi|else)\b|\\end\{document\}.*", re.S)


class Group(NamedTuple):
    """What stands between two braces or brackets. The span leaves those out."""

    source: Source
    start: int
    end: int

    @property
    def optional(self) -> bool:
        """Whether it is in brackets."""
        return self.source.code[self.start - 1] == "["

    @property
    def text(self) -> str:
        """Its content, without comments and verbatim."""
        return self.source.code[self.start : self.end].replace(BLANK, "")

    @property
    def is_literal(self) -> bool:
        """Whether it is plain characters, with no macro or parameter for TeX to expand."""
        return bool(_LITERAL.fullmatch(self.source.code, self.start, self.end))


class Command(NamedTuple):
    """`\\name*<overlay>[option]{argument}`. The span runs to the end of the last argument."""

    source: Source
    name: str
    start: int
    end: int
    options: list[Group]
    arguments: list[Group]

    @property
    def argument(self) -> str:
        """The text of the first argument, stripped."""
        return self.arguments[0].text.strip()

    @property
    def depth(self) -> int:
        """How many braces are open around it. At 0 it is outside every definition."""
        return self.source.depth_at(self.start)

    @property
    def line(self) -> int:
        return self.source.line_and_column(self.start)[0]

    @property
    def column(self) -> int:
        return self.source.line_and_column(self.start)[1]


class Environment(NamedTuple):
    begin: Command
    end: Command

    @property
    def body(self) -> Group:
        return Group(self.begin.source, self.begin.end, self.end.start)


class Definition(NamedTuple):
    """A macro or an environment that `\\newcommand`, `\\def`, `\\let` or the like defines."""

    definer: str
    name: str
    start: int
    end: int
    body: Group  # of an environment, the code that opens it
    arity: int = 0  # how many arguments, where they are declared by number or as #1#2
    has_option: bool = False  # whether its #1 is an argument in brackets


class Row(NamedTuple):
    """A table's row. The span takes in the rules above it and the `\\\\` that ends it."""

    start: int
    cells: list[Group]  # the first starts after the rules
    end: int


class Tabular(NamedTuple):
    """A `tabular`, `longtable`, `array` or the like."""

    start: int
    end: int
    columns: Group  # its column types
    rows: list[Row]


class Frame(NamedTuple):
    """The offsets of a Beamer frame. Its header is its options, title and subtitle."""

    start: int
    header_end: int
    body_start: int
    body_end: int
    end: int


class Include(NamedTuple):
    command: str  # input, include, subfile, import, subimport, or BLOCK for a template's
    name: str
    start: int
    folder: str = ""  # the first argument of \import and \subimport


class Source:
    """Parsed LaTeX. Each part is computed when it is first used, and then kept.

    Args:
        text: The LaTeX.
        file: The file that it came from, if any.
        names: What the project calls each of our commands: `Project.commands`.
        code: The text with parts blanked, from a caller that knows which parts to ignore.
    """

    def __init__(self, text: str, file: str = "", names: Names = COMMANDS, code: str | None = None):
        self.text, self.file, self.names = text, file, names
        self._commands: dict[tuple[str, int], list[Command]] = {}
        if code is not None:
            self.code = code

    @classmethod
    def of(
        cls, text: str, file: str = "", names: Names = COMMANDS, code: str | None = None
    ) -> Self:
        """Like the constructor, but the same content gives the same object, parsed once."""
        cached: Any = _cached_large if len(text) > _LARGE else _cached
        return cast(Self, cached(cls, text, file, tuple(names.items()), code))

    @cached_property
    def tokens(self) -> list[Token]:
        """Text, comments, verbatim and our own commands. They cover the text, in order."""
        return Scanner(self.text, self.names).tokens(self.text)

    @cached_property
    def code(self) -> str:
        """The text with its comments and verbatim blanked."""
        inert = (token for token in self.tokens if token.kind in ("comment", "verbatim"))
        return self.replaced((t.start, t.end, BLANK * (t.end - t.start)) for t in inert)

    @property
    def mistakes(self) -> list[Diagnostic]:
        """What the parser finds wrong, which for LaTeX is nothing, since TeX judges that."""
        return []

    @property
    def as_latex(self) -> str:
        """LaTeX of the same length that prints the same words, outside our own commands."""
        return self.text

    def spelled(self, kind: str, argument: str, text: str | None = None, at: int = -1) -> str:
        """One of our commands as it is written at an offset, with the `text` that it prints."""
        rest = "" if text is None or kind == "val" else f"{{{text}}}"
        return f"\\{self.names[kind]}{{{argument}}}{rest}"

    def replaced(self, replacements: Iterable[tuple[int, int, str]]) -> str:
        """The text after each `(start, end, new text)` is applied. Spans must not overlap."""
        parts, position = [], 0
        for start, end, new in sorted(replacements, key=lambda change: change[:2]):
            if start < position:
                raise ValueError(f"two replacements overlap at offset {start}")
            parts += [self.text[position:start], new]
            position = end
        return "".join([*parts, self.text[position:]])

    @cached_property
    def closers(self) -> dict[int, int]:
        """For the offset of each `{`, `[` and `\\begin` that is closed, that of its closer."""
        closers = {}
        groups: list[tuple[int, list[int]]] = []
        brackets: list[int] = []  # as in LaTeX, the first `]` in the same group ends an option
        environments = defaultdict(list)
        for match in _DELIMITER.finditer(self.code):
            symbol, position = match[0], match.start()
            if symbol == "{":
                groups.append((position, brackets))
                brackets = []
            elif symbol == "}" and groups:
                opening, brackets = groups.pop()
                closers[opening] = position
            elif symbol == "[":
                brackets.append(position)
            elif symbol == "]":
                closers.update(dict.fromkeys(brackets, position))
                brackets = []
            elif symbol[0] == "\n":
                brackets = []
            elif match[1]:
                closers[match.start(2) - 1] = match.end(2)
                if match[1] == "begin":
                    environments[match[2]].append(position)
                elif environments[match[2]]:
                    closers[environments[match[2]].pop()] = position
        return closers

    def group_at(self, position: int, limit: int | None = None) -> Group | None:
        """The group that opens exactly at `position`, if it closes before `limit`."""
        end = self.closers.get(position)
        if end is None or (limit is not None and end >= limit) or self.code[position] == "\\":
            return None
        return Group(self, position + 1, end)

    def commands(self, *names: str, arguments: int = 1) -> Iterator[Command]:
        """Each use that has so many `arguments` in braces, outside comments and verbatim.

        The names have no backslash, and each may be a regular expression.
        """
        pattern = rf"\\\\|\\({'|'.join(names)})(?![A-Za-z@])\*?"
        if (pattern, arguments) not in self._commands:
            uses = []
            for match in filter(lambda match: match[1], re.finditer(pattern, self.code)):
                end, options, found = self._read_arguments(match.end(), arguments)
                if len(found) == arguments:
                    uses.append(Command(self, match[1], match.start(), end, options, found))
            self._commands[pattern, arguments] = uses
        return iter(self._commands[pattern, arguments])

    def skip_gap(self, position: int) -> int:
        """The position after the spaces and comments that TeX skips before an argument."""
        return _end_of(_GAP, self.code, position)

    def skip_overlay(self, position: int) -> int:
        """The position after Beamer's `<2->`, if one starts here."""
        return _end_of(_OVERLAY, self.code, position)

    def next_group(self, position: int, limit: int | None = None) -> Group | None:
        """The argument or option that follows `position`, if it closes before `limit`."""
        return self.group_at(self.skip_gap(self.skip_overlay(position)), limit)

    def arguments_at(self, position: int, most: int) -> list[Group]:
        """Up to `most` arguments in braces that follow `position`, passing over any options."""
        return self._read_arguments(position, most)[2]

    def _read_arguments(self, position: int, most: int) -> tuple[int, list[Group], list[Group]]:
        """The end, the options and up to `most` arguments of what follows `position`."""
        options, arguments = list[Group](), list[Group]()
        for _ in range(most + _MOST_OPTIONS):
            if overlay := _OVERLAY.match(self.code, self.skip_gap(position)):
                position = overlay.end()
            if not (group := self.next_group(position)) or not (group.optional or most):
                break
            (options if group.optional else arguments).append(group)
            position = group.end + 1
            if most and len(arguments) == most:
                break
        return position, options, arguments

    def environments(self, name: str) -> list[Environment]:
        """Each closed environment whose name matches the regular expression `name`, in order."""
        ends = {command.start: command for command in self._edges("end", name)}
        pairs = ((begin, self.closers.get(begin.start)) for begin in self._edges("begin", name))
        return [Environment(begin, ends[end]) for begin, end in pairs if end in ends]

    def _edges(self, edge: str, name: str) -> Iterator[Command]:
        return self.commands(rf"{edge}(?=\s*\{{(?:{name})\}})")

    @cached_property
    def definitions(self) -> list[Definition]:
        """The macros and environments that it defines, in order, even inside each other."""
        definers = re.finditer(rf"\\(?:{vocabulary.DEFINERS})", self.code)
        found = filter(None, (self.definition_at(definer.start()) for definer in definers))
        return [one for one in found if re.match("[A-Za-z@]", one.name)]

    def definition_at(self, start: int) -> Definition | None:
        """The definition whose `\\newcommand` or the like starts exactly here."""
        if not (head := _DEFINITION.match(self.code, start)):
            return None
        definer, name = head["definer"], head["braced"] or head["bare"]
        if definer == "let":
            alias = _ALIAS.match(self.code, head.start("parameters"))
            body = alias and Group(self, *alias.span(1))
            return Definition(definer, name, start, body.end, body) if body else None
        is_xparse, is_environment = definer.endswith("DocumentCommand"), "environment" in definer
        wanted = 2 if is_xparse or is_environment else 1
        end, options, groups = self._read_arguments(head.end(), wanted)
        if len(groups) < wanted:
            return None
        if is_xparse:  # its first group lists the arguments
            has_option = groups[0].text.strip().startswith(("o", "O"))
            return Definition(definer, name, start, end, groups[1], 0, has_option)
        declared = options[0].text.strip() if options else ""
        count = int(declared) if re.fullmatch("[1-9]", declared) else head["parameters"].count("#")
        return Definition(definer, name, start, end, groups[0], count, len(options) > 1)

    @cached_property
    def formulas(self) -> list[range]:
        """The offsets of each outermost formula, with its `$` signs or other delimiters."""
        ours = {t.start: t.end for t in self.tokens if t.kind in ("val", "block")}
        found, position = [], 0
        opening: re.Match[str] | None = None
        while edge := _FORMULA_EDGE.search(self.code, position):
            position = ours.get(edge.start(), edge.end())
            if edge["command"]:
                if opening or edge["command"] == "ensuremath":
                    position = self.closers.get(position - 1, position - 1) + 1
                    found += [] if opening else [range(edge.start(), position)]
            elif opening and (edge["closes"] or edge[0][0] == "$"):
                if (opening[0], edge[0]) == ("$", "$$"):  # as in $a$$b$
                    position -= 1
                found.append(range(opening.start(), position))
                opening = None
            elif not opening and (edge["opens"] or edge[0][0] == "$"):
                opening = edge
        return found

    def in_math(self, offset: int) -> bool:
        """Whether `offset` lies in a formula. Text inside a formula counts as part of it."""
        before = bisect_right(self.formulas, offset, key=lambda formula: formula.start)
        return before > 0 and offset in self.formulas[before - 1]

    def rows(self, start: int = 0, end: int | None = None) -> list[Row]:
        """Split a table's body into rows and cells. Braces and inner environments stay whole."""
        end = len(self.code) if end is None else end
        rows, cells = list[Row](), list[Group]()
        position = cell_start = _end_of(_RULES, self.code, start, end)
        while edge := _CELL_EDGE.search(self.code, position, end):
            position = max(edge.end(), self.closers.get(edge.start(), 0))
            if edge[0] == "&" or edge["row_end"]:
                cells.append(Group(self, cell_start, edge.start()))
                cell_start = position
            if edge["row_end"]:
                rows.append(Row(start, cells, position))
                start, cells = position, []
                position = cell_start = _end_of(_RULES, self.code, start, end)
        if cells or cell_start < end:  # the last row needs no \\
            rows.append(Row(start, [*cells, Group(self, cell_start, end)], end))
        return rows

    @cached_property
    def tabulars(self) -> list[Tabular]:
        """Its tables, in the order in which they begin."""
        found = []
        for begin, end in self.environments(vocabulary.TABULARS):
            count = 2 if _HAS_WIDTH.search(begin.argument) else 1
            if len(groups := self.arguments_at(begin.end, count)) == count:
                rows = self.rows(groups[-1].end + 1, end.start)
                found.append(Tabular(begin.start, end.end, groups[-1], rows))
        return found

    @cached_property
    def citations(self) -> list[tuple[str, int]]:
        """Each cited key, with its offset. A list that holds a macro or a comment is left out."""
        skipped = [range(*found.span()) for found in _SKIPPED.finditer(self.code)]
        found: list[tuple[str, int]] = []
        for command in self.commands(vocabulary.CITING):
            keys = command.arguments[0]
            is_plain = keys.is_literal and len(keys.text) == keys.end - keys.start
            if is_plain and not any(command.start in span for span in skipped):
                listed = re.finditer(r"[^\s,]+", keys.text)
                found += ((key[0], keys.start + key.start()) for key in listed)
        return found

    @cached_property
    def frames(self) -> list[Frame]:
        """The frames whose bodies can be moved to another file: those outside every definition."""
        frames = []
        for begin, end in self.environments("frame"):
            header_end = self._read_arguments(begin.end, 0)[0]
            for _ in ("title", "subtitle"):
                if (title := self.next_group(header_end)) and not title.optional:
                    header_end = title.end + 1
            # A doubled # works only while Beamer reads the body as a macro's argument.
            if begin.depth == end.depth == 0 and "##" not in self.code[header_end : end.start]:
                body = _end_of(_LINE_END, self.code, header_end)
                frames.append(Frame(begin.start, header_end, body, end.start, end.end))
        return frames

    @cached_property
    def begin_document(self) -> Command | None:
        """The first `\\begin{document}` outside all braces. The body starts at its end."""
        return next((c for c in self._edges("begin", "document") if c.depth == 0), None)

    @cached_property
    def end_document(self) -> Command | None:
        """The first `\\end{document}` outside all braces."""
        return next((c for c in self._edges("end", "document") if c.depth == 0), None)

    @cached_property
    def document_class(self) -> str | None:
        return next((command.argument for command in self.commands("documentclass")), None)

    @cached_property
    def includes(self) -> list[Include]:
        """The other LaTeX files that it names, in order."""
        found = [Include(c.name, c.argument, c.start) for c in self.commands("subfile")]
        for command in self.commands("import", "subimport", arguments=2):
            folder, name = (argument.text.strip() for argument in command.arguments)
            found.append(Include(command.name, name, command.start, folder))
        for token in self.tokens:
            if token.kind == "input":
                kind = "include" if self.text.startswith(r"\include", token.start) else "input"
                found.append(Include(kind, token.argument, token.start))
            elif token.kind == "block" and (block := _TEMPLATE_INCLUDE.match(token.argument)):
                found.append(Include("BLOCK", block[1], token.start))
        return sorted(found, key=lambda include: include.start)

    @cached_property
    def styles(self) -> list[str]:
        """The file name of each class, package and Beamer theme that it loads."""
        files = []
        for command in self.commands(vocabulary.LOADERS):
            is_theme = command.name.endswith("theme")
            prefix = "beamer" + command.name.removeprefix("use") if is_theme else ""
            ending = ".cls" if command.name.lower().endswith("class") else ".sty"
            if command.arguments[0].is_literal:
                files += [prefix + name.strip() + ending for name in command.argument.split(",")]
        return files

    def line_and_column(self, offset: int) -> tuple[int, int]:
        """Where the character at `offset` is. Both count from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def depth_at(self, offset: int) -> int:
        """How many braces are open just before `offset`."""
        offsets, depths = self._depths
        return depths[bisect_left(offsets, offset)]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    @cached_property
    def _depths(self) -> tuple[list[int], list[int]]:
        braces = [match for match in _BRACE.finditer(self.code) if len(match[0]) == 1]
        steps = (1 if brace[0] == "{" else -1 for brace in braces)
        return [brace.start() for brace in braces], list(accumulate(steps, initial=0))


def _end_of(pattern: re.Pattern[str], text: str, start: int, end: int = sys.maxsize) -> int:
    """The position after `pattern`, or `start` if it does not match there."""
    return found.end() if (found := pattern.match(text, start, end)) else start


def _made(kind: Any, text: str, file: str, names: Any, code: str | None) -> Any:
    return kind(text, file, dict(names), code)


# Every edit makes a source anew, so fewer of the large ones are kept.
_cached, _cached_large = lru_cache(maxsize=256)(_made), lru_cache(maxsize=32)(_made)
