"""The tokenizer behind `Source`: text, comments, verbatim and our own commands."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, cast

from factpress.syntax.latex.vocabulary import DEFINERS

Kind = Literal[
    "text",
    "comment",  # from % up to the line end, which is not included
    "verbatim",
    "val",  # the whole command; the argument is its expression
    "block",  # likewise
    "holds",  # up to the brace that opens the text; the argument is the condition
    "typed",  # likewise; the argument is the reason
    "close",  # the brace that ends the text of a `holds` or `typed`
    "input",  # \input or \include; the argument is the name
    "bibliography",  # \bibliography or \addbibresource; the argument is the list of names
    "malformed",  # one of our commands without its arguments; the argument is its name
    "redefined",  # a definition that takes the name of one of our commands; likewise
]


class Token(NamedTuple):
    kind: Kind
    start: int
    end: int
    line: int
    argument: str = ""


Names = Mapping[str, str]  # what a project calls each of our commands
COMMANDS = {"val": "val", "holds": "holds", "typed": "typed"}

_OPEN = re.compile(r"[ \t]*(?:%[^\n]*)?\n?[ \t]*\{")
_EXPRESSION_PART = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[{}]""")
_TEX_PART = re.compile(r"\\.|[{}]", re.S)
_NAME = re.compile(r"[ \t]*(?:\[[^]\n]*\])?\{([^{}\\#%]+)\}")
_BARE_NAME = re.compile(r"[ \t]+([\w./-]+)(?=[\s%}]|$)")
_ENVIRONMENT = re.compile(r"[ \t]*\{([\w*]+)\}")
# \providecommand leaves a name as it is, if that is defined already.
_DEFINER = re.compile(rf"\\(?![Pp]rovide)(?:{DEFINERS})\*?\s*\{{?\s*$")
_DELIMITED = r"(?:\{(?:[^{}\n]|\{[^{}\n]*\})*\}|([^\sA-Za-z{}\\])[^\n]*?\1)"
_INLINE_VERBATIM = {
    "verb": re.compile(r"\*?([^\sA-Za-z\\}])[^\n]*?\1"),
    "Verb": re.compile(r"\*?(?:\[[^]\n]*\])?" + _DELIMITED),
    "lstinline": re.compile(r"(?:\[[^]\n]*\])?" + _DELIMITED),
    "mintinline": re.compile(r"(?:\[[^]\n]*\])?\{\w+\}" + _DELIMITED),
}
_VERBATIM = {
    *("verbatim", "Verbatim", "BVerbatim", "LVerbatim", "spverbatim"),
    *("lstlisting", "minted", "comment", "filecontents"),
}
_NEW_VERBATIM = re.compile(
    r"\\(?:lstnewenvironment|DefineVerbatimEnvironment|excludecomment|newtcblisting)\s*\{(\w+)\}"
    r"|\\newminted\s*(?:\[(\w+)\]|\{(\w+)\})"
)
_LITERAL_PERCENT = {"alltt", "semiverbatim"}  # commands work there, and % starts no comment
_MOST_UNCLOSED = 10
_ADDRESS = {"url", "href", "path", "nolinkurl", "doi"}


def verbatim_environments(text: str) -> set[str]:
    """The names of the verbatim environments that `text` defines."""
    found = _NEW_VERBATIM.findall(text)
    return {plain or named or f"{language}code" for plain, named, language in found}


def group_end(text: str, start: int, parts: re.Pattern[str] = _TEX_PART) -> int | None:
    """The index after the brace that closes the group whose content begins at `start`."""
    depth = 1
    for part in parts.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(part[0], 0)
        if depth == 0:
            return part.end()
    return None


Found = tuple[Kind, int, str]  # kind, end, argument


class Scanner:
    symbols = re.compile(r"\\(?:[A-Za-z]+|.)|[%{}]", re.S)

    def __init__(self, text: str, names: Names) -> None:
        self.text = text
        self.ours = {name: kind for kind, name in {**names, "block": "BLOCK"}.items()}
        self.verbatim = _VERBATIM | verbatim_environments(text)
        self.depth = 0
        self.open_texts: list[int] = []  # the brace depth of each unfinished holds or typed
        self.literal_end = 0  # up to here % is an ordinary character, as in an address
        self.unclosed = 0  # our commands without a closing brace; each costs a scan to the end

    def tokens(self, text: str) -> list[Token]:
        """Tokens that cover `text`: the original, since `self.text` may have blanked lines."""
        tokens: list[Token] = []
        position, line = 0, 1
        for kind, start, end, argument in self.specials():
            if start > position:
                tokens.append(Token("text", position, start, line))
                line += text.count("\n", position, start)
            tokens.append(Token(kind, start, end, line, argument))
            line += text.count("\n", start, end)
            position = end
        if position < len(text):
            tokens.append(Token("text", position, len(text), line))
        return tokens

    def specials(self) -> Iterator[tuple[Kind, int, int, str]]:
        position = 0
        while match := self.symbols.search(self.text, position):
            start, position = match.span()
            if found := self.special(match[0], start, position):
                kind, position, argument = found
                yield kind, start, position, argument

    def special(self, symbol: str, start: int, end: int) -> Found | None:
        if symbol == "%" and start >= self.literal_end:
            line_end = self.text.find("\n", start)
            return "comment", len(self.text) if line_end < 0 else line_end, ""
        if symbol == "{":
            self.depth += 1
        elif symbol == "}":
            self.depth -= 1
            if self.open_texts and self.open_texts[-1] == self.depth:
                self.open_texts.pop()
                return "close", end, ""
        elif symbol[0] == "\\":
            name = symbol[1:]
            return self.our_command(name, start, end) if name in self.ours else self.tex(name, end)
        return None

    def tex(self, name: str, end: int) -> Found | None:
        text = self.text
        if name in _INLINE_VERBATIM and (inline := _INLINE_VERBATIM[name].match(text, end)):
            return "verbatim", inline.end(), ""
        if name in _ADDRESS and text.startswith("{", end) and end > self.literal_end:
            nearby = text[end : end + 2000]
            self.literal_end = end + (group_end(nearby, 1) or len(nearby))
        elif name == "begin" and (environment := _ENVIRONMENT.match(text, end)):
            return self.environment(environment[1], end)
        elif name in ("input", "include"):
            if file := _NAME.match(text, end) or (name == "input" and _BARE_NAME.match(text, end)):
                return "input", file.end(), file[1].strip().strip('"')
        elif name in ("bibliography", "addbibresource") and (files := _NAME.match(text, end)):
            return "bibliography", files.end(), files[1]
        return None

    def environment(self, name: str, end: int) -> Found | None:
        if name in _LITERAL_PERCENT:
            self.literal_end = max(self.literal_end, self.text.find(rf"\end{{{name}}}", end))
        elif name.rstrip("*") in self.verbatim:
            closing = rf"\end{{{name}}}"
            if (found := self.text.find(closing, end)) >= 0:
                return "verbatim", found + len(closing), ""
            self.verbatim.discard(name)
        return None

    def our_command(self, name: str, start: int, end: int) -> Found | None:
        text, kind = self.text, cast(Kind, self.ours[name])
        if _DEFINER.search(text, max(0, start - 40), start):
            return "redefined", end, name
        if not (opening := _OPEN.match(text, end)):
            return None  # such as TikZ's `\foreach \val in ...`
        parts = _TEX_PART if kind == "typed" else _EXPRESSION_PART
        after = group_end(text, opening.end(), parts) if self.unclosed < _MOST_UNCLOSED else None
        if after is None:
            self.unclosed += 1
            return "malformed", end, name
        argument = text[opening.end() : after - 1]
        if kind in ("val", "block"):
            return kind, after, argument
        if not (second := _OPEN.match(text, after)):
            return "malformed", after, name
        self.open_texts.append(self.depth)
        self.depth += 1
        return kind, second.end(), argument
