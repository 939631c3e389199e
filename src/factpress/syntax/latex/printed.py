"""What LaTeX source would print (prose, formulas and plotted data), worked out without TeX."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from factpress.syntax.latex import vocabulary
from factpress.syntax.latex.source import BLANK, Definition, Group, Source
from factpress.syntax.latex.vocabulary import BREAK, DATA, FORMULA, NUMBER, PROSE, WORD, Mode

Wanted = Callable[[str, str], bool]  # whether to read a macro, given its name and its body

_DEEPEST = 40  # arguments nested further are read as plain text, so the stack never overflows

_PART = re.compile(
    r"\\(?:([A-Za-z@]+)\*?|(.))|\$\$?|\0+|##?\d|\}\{|\{|\}|~|&|\^|_|\n[ \t]*\n|<\d\d?-\d*>", re.S
)
_ENVIRONMENT = re.compile(r"\s*\{([\w*@-]+)\}")
_LENGTH = r"(?:pt|em|ex|cm|mm|in|bp|sp)\b|\\[a-z]*(?:width|height|skip|size|length|sep|indent)\b"
_IS_LENGTH = re.compile(_LENGTH)
_NOT_TEXT = re.compile(rf"\s*(?:-?[\d.]+ ?(?:{_LENGTH})\s*$|[a-z][a-z. -]{{2,}}=[^=]*(?:,|$))")
_BARE_SIZE = re.compile(r"\{[\d.]+\}")
_STORES_ARGUMENT = re.compile(
    rf"\\(?:{vocabulary.DEFINERS})(?![A-Za-z@])[^{{}}]{{0,40}}(?:\{{\\[\w@]+\}})?\{{[^{{}}]{{0,80}}#\d"
)
_TYPEWRITER = re.compile(r"\\tt(?:family)?\b")
_NAME_GOES_ON = re.compile(r"[A-Za-z]\}-?\d")
_DIGIT_BASE = re.compile(r"(?<![\d.])\d\}?$")
_SCRIPT = re.compile(r"\s*(?:\\[A-Za-z]+|[^\s{}$\\])?")
_END_OF_FALSE = re.compile(r"\\(?:fi|else)(?![A-Za-z])")
_ALIASED = re.compile(r"\\endcsname[\s=]*$")  # before an \iffalse that a \let only names
_STAND_INS = {"val": NUMBER, "typed": NUMBER, "verbatim": WORD, "input": BREAK}
_STAND_INS |= {"bibliography": BREAK, "holds": "{", "close": "}", "redefined": "\\x"}

# In TikZ code and in preambles, only nodes, labels and plotted data are printed.
_CODE = re.compile(r"\\([A-Za-z@]+)\*?|\\.|\b(node|coordinates|table)\b|[\[;]", re.S)
_PATH_START = re.compile(r"\s*(?:[\[(<+]|at\b|coordinates\b|table\b)")
_NODE_PART = re.compile(r"[\[(){;]")
_TEXT_OPTION = re.compile(
    r"(?<![\w-])(?:[xyz]?label|pin|title|caption|legend entries|node contents) *= *"
    r"(\{?)(?:\[[^][]{0,200}\])?(?:[\w -]{1,20}:(?! ))?|\""
)
_OPTION_END = re.compile(r'[{,"]')
_WORDY = re.compile(r"\\%|^#\d$|(?<![\\\w])[^\W\d]{2,}[ ~]+[\w$]|\d[ ~]+[^\W\d]{3}")
_CODE_LIKE = re.compile(r"[a-z]{2} ?=|;\s*$|\\(?:def|let|set|(?:re)?new|draw|node|path|fill)")
_LOOP = re.compile(r"\s*((?:\\[A-Za-z]+[\s/]*){1,9})(?:\[[^][]{0,200}\]\s*)?in\s*(?=\{)")
_LIST_PART = re.compile(r"\\.|[{,/]")
_NODE_TEXT = re.compile(r"node\b[^;]{0,300}?[])\s]\{([^;]{0,300})\}")


class Page:
    """The text that a reader would see. Each list has an item for each of its characters."""

    def __init__(self) -> None:
        self.characters: list[str] = []
        self.modes: list[str] = []
        self.starts: list[int] = []  # the span of source that printed it
        self.ends: list[int] = []

    def add(self, text: str, start: int, end: int, mode: Mode) -> None:
        """Append what the source prints between `start` and `end`."""
        is_copied = end - start == len(text)
        self.characters += text
        self.modes += mode * len(text)
        self.starts += range(start, end) if is_copied else [start] * len(text)
        self.ends += range(start + 1, end + 1) if is_copied else [end] * len(text)


@lru_cache(maxsize=256)
def masked(source: Source) -> Source:
    """The source with stand-ins in its `code` for our commands, waived text and verbatim."""
    parts, open_texts = [], list[str]()
    for kind, start, end, *_ in source.tokens:
        part = source.as_latex[start:end] if kind == "text" else _STAND_INS.get(kind, "")
        parts.append(
            ("" if "typed" in open_texts else part).ljust(end - start, BLANK)[: end - start]
        )
        if kind in ("holds", "typed"):
            open_texts.append(kind)
        elif kind == "close":
            open_texts.pop()
    text = "".join(parts)
    if r"\kill" in text:  # such a line only sets tab stops
        text = re.sub(r"(?m)^[^\n{}]*\\kill\b", lambda line: BLANK * len(line[0]), text)
    return Source.of(source.text, code=text)


class PageWalker:
    """Walks a source and fills a `Page`. A method that reads returns the position to go on from."""

    def __init__(self, source: Source, macros: dict[str, str]) -> None:
        self.source = masked(source)
        self.text = self.source.code
        # The signatures of the author's commands, and under "begin NAME" of their environments.
        self.macros = macros  # "mode NAME" is the mode to which a shorthand such as \beq switches
        self.page = Page()
        self.shown_parameters: dict[str, str] = {}  # the signature's letter for each #1 met
        self.depth = 0  # of nested calls of `read`

    def document(self) -> Page:
        body = self.text.find(r"\begin{document}")
        end = self.text.rfind(r"\end{document}")
        self.read_code(0, max(body, 0), preamble=True)
        self.read(max(body, 0), end if end > body else len(self.text), PROSE)
        return self.page

    def definitions(self, wanted: Wanted | None = None) -> Page:
        """Read the bodies of macros alone, and so learn their signatures."""
        position = 0
        for macro in self.source.definitions:
            if macro.start >= position:
                position = macro.body.end
                if not wanted or wanted(macro.name, self.content(macro.body)):
                    self.definition(macro)
        return self.page

    def show(self, start: int, end: int, mode: Mode = PROSE) -> None:
        """Read a span, with a break on each side so that it joins no neighbouring text."""
        edge = " " if mode == FORMULA else BREAK
        self.page.add(edge, start, start, mode)
        self.read(start, end, mode)
        self.page.add(edge, end, end, mode)

    def read(self, position: int, limit: int, outer: Mode) -> None:
        text, add, mode = self.text, self.page.add, outer
        opener = ""
        self.depth += 1
        while match := _PART.search(text, position, limit):
            start, end = match.span()
            add(text[position:start], position, start, mode)
            position, symbol = end, match[0]
            if symbol[0] == "$":
                if (opener, symbol, mode) != ("$", "$$", FORMULA):  # $a$$b$ stays a formula
                    mode, opener = PROSE if mode == FORMULA else FORMULA, symbol
            elif match[2] and match[2] in "()[]":
                mode = FORMULA if match[2] in "([" else PROSE
            elif (switch := self.macros.get(f"mode {match[1]}")) in (FORMULA, PROSE):
                add(BREAK, start, end, mode)
                mode = FORMULA if switch == FORMULA else PROSE
            elif name := match[1] or match[2]:
                position = self.command(name, start, end, limit, mode)
            elif symbol == "^" or (
                symbol == "_" and (mode == FORMULA or text.startswith("{", end))
            ):
                position = self.script(start, limit)
            elif symbol[0] == "#":
                if not _IS_LENGTH.match(text, end):
                    self.shown_parameters[symbol[-1]] = "s" if mode == PROSE else mode
                add(vocabulary.SYMBOL if mode == FORMULA else WORD, start, end, mode)
            elif symbol[0] in "&\n":
                mode = mode if symbol == "&" else outer
                add(BREAK, start, end, mode)
            elif symbol == "{" and _TYPEWRITER.match(text, end):
                position = max(end, min(self.source.closers.get(start, end), limit))
            elif symbol == "}{":
                braced_comma = text.startswith(",}", end) or text.endswith("{,", 0, start)
                add("" if braced_comma else " ", start, end, mode)
            elif symbol[0] not in "{}<" + BLANK:
                add(symbol.replace("~", " "), start, end, mode)
        add(text[position:limit], position, limit, mode)
        self.depth -= 1

    def command(self, name: str, start: int, end: int, limit: int, mode: Mode) -> int:
        add = self.page.add
        if name in vocabulary.PRINTS:
            add(vocabulary.PRINTS[name], start, end, mode)
            if name == "item":
                return self.source.skip_overlay(self.source.skip_gap(end))
            return self.source.skip_overlay(end) if mode == PROSE and len(name) > 1 else end
        if self.depth > _DEEPEST:
            return end
        if name in ("\\", "tabularnewline"):
            add(BREAK, start, end, mode)
            option = self.source.group_at(end + self.text.startswith("*", end), limit)
            return option.end + 1 if option and _NOT_TEXT.match(self.content(option)) else end
        if name == "begin" and (environment := _ENVIRONMENT.match(self.text, end, limit)):
            return self.environment(environment[1], start, environment.end(), limit, mode)
        if macro := self.source.definition_at(start):
            return self.definition(macro)
        if name == "ensuremath" and (formula := self.source.group_at(end, limit)):
            self.read(formula.start, formula.end, FORMULA)
            return formula.end + 1
        if name == "iffalse" and not _ALIASED.search(self.text, max(0, start - 40), start):
            closing = _END_OF_FALSE.search(self.text, end, limit)
            return closing.end() if closing else limit
        if name == "foreach":
            return self.read_loop(end, limit)
        if name == "tikz":
            start = self.arguments("", end, limit, PROSE)
            if drawing := self.source.next_group(start, limit):
                return self.read_code(drawing.start, drawing.end) + 1
        # TikZ outside a picture, as in a macro. A path's name may be a length's too, like \fill.
        is_path = name in vocabulary.PATHS and _PATH_START.match(self.text, end)
        if is_path or name in ("tikz", "node"):
            return self.read_code(start, limit, one_statement=True)
        bare = vocabulary.operands(name).match(self.text, end, min(limit, end + 200))
        # In a formula, only a length is an operand: `\alpha = 3` is printed.
        if bare and bare[0] and (mode != FORMULA or re.fullmatch(r"[^=]*[a-z]", bare[0])):
            add(" ", start, end, mode)
            return bare.end()
        starred = self.text[start + 1 : end]
        signature = self.signature(starred if starred in vocabulary.SIGNATURES else name)
        if mode == FORMULA:
            if signature is None or name in self.macros or name == "sqrt":
                add(vocabulary.SYMBOL, start, end, mode)
            return end if signature is None else self.arguments(signature, end, limit, mode)
        add(BREAK if name == "end" else WORD, start, end, mode)
        if signature is not None and (after := self.arguments(signature, end, limit, mode)) > end:
            return after
        return self.unknown_arguments(end, limit)

    def signature(self, name: str) -> str | None:
        is_fixed = name in vocabulary.SIGNATURES and name not in vocabulary.OFTEN_REDEFINED
        is_own = name in self.macros and not is_fixed
        return self.macros[name] if is_own else vocabulary.signature(name)

    def arguments(self, signature: str, position: int, limit: int, mode: Mode) -> int:
        shows_option, letters = signature.startswith("o"), signature.lstrip("o")
        if letters == "*":
            first = self.source.next_group(position, limit)
            for hidden in self.adjacent_arguments(first.start - 1, limit) if first else ():
                position = hidden.end + 1
            return position
        while argument := self.source.next_group(position, limit):
            if not argument.optional and not letters:
                break
            if not argument.optional:
                letter, letters = letters[0], letters[1:]
                if letter != "h" and (letter != "w" or self.is_wordy(argument)):
                    inner = {"t": PROSE, "f": FORMULA, "d": DATA}.get(letter, mode)
                    self.show(argument.start, argument.end, inner)
                if not letters:
                    return argument.end + 1
            elif shows_option:
                self.show(argument.start, argument.end, mode)
            else:
                self.read_options(argument)
            position = argument.end + 1
        return position

    def unknown_arguments(self, position: int, limit: int) -> int:
        """Skip arguments that can only be settings. Read the others, which may be printed."""
        for argument in self.adjacent_arguments(position, limit):
            if argument.optional or _NOT_TEXT.match(self.content(argument)):
                self.read_options(argument)
            elif argument.end > argument.start:
                self.show(argument.start, argument.end)
            position = argument.end + 1
            if _NAME_GOES_ON.match(self.text, argument.end - 1):  # as in \name{CIFAR}-10
                self.page.add(vocabulary.SYMBOL, position, position, PROSE)
        return self.source.skip_overlay(position)

    def environment(self, name: str, start: int, position: int, limit: int, mode: Mode) -> int:
        end = min(self.source.closers.get(start, limit), limit)
        plain, is_formula = name.rstrip("*"), re.fullmatch(vocabulary.FORMULAS, name)
        self.page.add(BREAK, start, position, mode)
        if vocabulary.UNREAD_ENVIRONMENT.fullmatch(plain):
            return max(end, position)
        if re.fullmatch(vocabulary.DRAWINGS, name):
            self.read_code(position, end)
            return max(end, position)
        known = vocabulary.ENVIRONMENT_SIGNATURES
        signature = known.get(name, known.get(plain, self.macros.get(f"begin {name}")))
        if signature is not None:
            position = self.arguments(signature, position, end, mode)
        elif not is_formula and mode != FORMULA:
            position = self.arguments("", position, end, mode)
            if not (size := _BARE_SIZE.match(self.text, position, end)):
                return self.unknown_arguments(position, end)
            position = size.end()
        if is_formula:
            self.show(position, end, FORMULA)
            return max(end, position)
        return position

    def script(self, start: int, limit: int) -> int:
        """Skip a subscript or superscript, unless it is the exponent of a power of ten."""
        script = _SCRIPT.match(self.text, start + 1, limit)
        end = script.end() if script else start + 1
        group = self.source.group_at(end, limit)
        if group and not group.optional and not self.text[start + 1 : end].strip().isalnum():
            end = group.end + 1
        is_mark = self.text[start + 1 : end].strip("{}") in (r"\circ", "*", "**", "***")
        if self.text.endswith("10^", 0, start + 1):
            self.page.add(re.sub(r"[{}\s]", "", self.text[start:end]), start, end, FORMULA)
        elif _DIGIT_BASE.search(self.text, max(0, start - 3), start) and not is_mark:
            self.page.add(vocabulary.SYMBOL, start, end, FORMULA)  # or 2^n would read as a lone 2
        return end

    def definition(self, macro: Definition) -> int:
        """Read a macro's body, and learn from it which of its arguments are printed."""
        name, body, count = macro.name, self.content(macro.body), macro.arity
        if macro.definer in ("let", "DeclareMathOperator"):  # these hold a name, and no text
            return macro.end
        if switch := vocabulary.MODE_SWITCH.fullmatch(body):
            self.macros[f"mode {name}"] = FORMULA if switch["opens"] else PROSE
        outer, self.shown_parameters = self.shown_parameters, {}
        if not vocabulary.is_setting(name, body):
            if not _NOT_TEXT.match(body):
                self.show(macro.body.start, macro.body.end)
            letters = "".join(self.shown_parameters.get(str(n + 1), "w") for n in range(count))
            if macro.has_option:
                letters = ("" if letters[:1] == "w" else "o") + letters[1:]
            if not count and name in vocabulary.OFTEN_REDEFINED:
                count, letters = 1, "s"  # as when it stands for \textcolor{blue}
            # A macro that stores an argument may print it later, so it gets no signature.
            if count and not _STORES_ARGUMENT.search(self.content(macro.body, 2000)):
                self.macros[f"begin {name}" if "environment" in macro.definer else name] = letters
        self.shown_parameters = outer | self.shown_parameters if self.depth > 1 else {}
        return macro.body.end + 1

    def adjacent_arguments(self, position: int, limit: int) -> Iterator[Group]:
        """The groups that follow with no space between them."""
        while argument := self.source.group_at(self.source.skip_overlay(position), limit):
            yield argument
            position = argument.end + 1

    def content(self, argument: Group, most: int = 300) -> str:
        """The start of an argument. Taking it all would be quadratic for nested groups."""
        return self.text[argument.start : min(argument.end, argument.start + most)]

    def is_wordy(self, argument: Group) -> bool:
        """Whether an argument of unknown use reads like text, and not like code or coordinates."""
        content = self.content(argument)
        return bool(_WORDY.search(content)) and not _CODE_LIKE.search(content)

    def read_code(
        self, position: int, limit: int, *, preamble: bool = False, one_statement: bool = False
    ) -> int:
        """Read TikZ code or a preamble, where most text is not printed."""
        plotting = False
        while match := _CODE.search(self.text, position, limit):
            position, command, keyword = match.end(), match[1], match[2]
            if match[0] == ";":
                plotting = False
                if one_statement:
                    return position
            elif match[0] == "[" and (options := self.source.group_at(match.start(), limit)):
                self.read_options(options)
                position = options.end + 1
            elif command in ("node", "matrix") or (keyword == "node" and not preamble):
                position = self.read_node(position, limit)
            elif keyword and plotting:
                position = self.arguments("d", position, limit, DATA)
            elif command == "foreach":
                position = self.read_loop(position, limit)
            elif preamble and (macro := self.source.definition_at(match.start())):
                position = self.definition(macro)
            elif command in vocabulary.PATHS:
                plotting = command == "addplot"
            elif command:
                position = self.read_arguments_in_code(command, position, limit)
        return limit

    def read_options(self, options: Group) -> None:
        """The few options whose values are printed, such as an axis's title or a node's label."""
        position = options.start
        while match := _TEXT_OPTION.search(self.text, position, options.end):
            braced = self.source.group_at(match.start(1), options.end) if match[1] else None
            end = braced.end if braced else self.next_at_top(_OPTION_END, match.end(), options.end)
            self.show(match.end(), end)
            position = max(end + 1, match.end())

    def next_at_top(self, pattern: re.Pattern[str], position: int, limit: int) -> int:
        """Where a separator next stands outside braces."""
        while match := pattern.search(self.text, position, limit):
            if match[0] != "{" and match[0][0] != "\\":
                return match.start()
            position = self.source.closers.get(match.start(), match.end() - 1) + 1
        return limit

    def read_arguments_in_code(self, command: str, position: int, limit: int) -> int:
        if (signature := self.signature(command)) is not None:
            return self.arguments(signature, position, limit, PROSE)
        for argument in self.adjacent_arguments(position, limit):
            if argument.optional:
                self.read_options(argument)
            elif self.is_wordy(argument):
                self.show(argument.start, argument.end)
            elif _CODE_LIKE.search(self.content(argument)):
                break
            position = argument.end + 1
        return position

    def read_node(self, position: int, limit: int) -> int:
        parentheses = 0
        while (match := _NODE_PART.search(self.text, position, limit)) and match[0] != ";":
            position = match.end()
            parentheses += {"(": 1, ")": -1}.get(match[0], 0)
            if group := self.source.group_at(match.start(), limit):
                position = group.end + 1
                if group.optional:
                    self.read_options(group)
                elif parentheses <= 0:
                    self.show(group.start, group.end)
                    return position
        return match.start() if match else limit

    def read_loop(self, position: int, limit: int) -> int:
        """Of a `\\foreach` list, the columns whose variables end up in a node's text."""
        head = _LOOP.match(self.text, position, limit)
        items = self.source.group_at(head.end(), limit) if head else None
        if not head or not items:
            return position
        variables = re.findall(r"\\[A-Za-z]+", head[1])
        if len(variables) == 1 and re.fullmatch(r"[\d\s.,-]*", self.content(items)):
            return items.end + 1  # the ticks of an axis
        body = self.source.next_group(items.end + 1, limit)
        code = self.content(body or Group(self.source, items.end, limit), 600)
        texts = " ".join(_NODE_TEXT.findall(code if body else code.partition(";")[0]))
        printed = set(re.findall(r"\\[A-Za-z]+", texts))
        position, column = items.start, 0
        while position < items.end:
            end = self.next_at_top(_LIST_PART, position, items.end)
            if column < len(variables) and variables[column] in printed:
                self.show(position, end)
            position, column = end + 1, column + 1 if self.text[end] == "/" else 0
        return items.end + 1
