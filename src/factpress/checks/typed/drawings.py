"""Read TikZ and preambles, where nothing is printed except nodes, labels and plotted data."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from factpress.checks.typed import vocabulary
from factpress.checks.typed.markup import Argument, Markup
from factpress.checks.typed.page import DATA, PROSE

if TYPE_CHECKING:
    from factpress.checks.typed.reader import Reader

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


def is_path(reader: Reader, name: str, position: int) -> bool:
    """Whether a command that has the name of a TikZ path is one; `\\fill` is also a length."""
    return name in ("tikz", "node") or bool(_PATH_START.match(reader.text, position))


def is_wordy(markup: Markup, argument: Argument) -> bool:
    """Whether an argument of unknown use reads like text, and not like code or coordinates."""
    content = markup.content(argument)
    return bool(_WORDY.search(content)) and not _CODE_LIKE.search(content)


def read_statement(reader: Reader, name: str, start: int, end: int, limit: int) -> int:
    """A piece of TikZ met outside a picture: inline, or in the body of a macro."""
    if name == "foreach":
        return _read_loop(reader, end, limit)
    if name == "tikz":
        start = reader.arguments("", end, limit, PROSE)
        if group := reader.markup.next_argument(start, limit):
            return read_code(reader, group.start, group.end) + 1
    return read_code(reader, start, limit, one_statement=True)


def read_code(
    reader: Reader,
    position: int,
    limit: int,
    *,
    preamble: bool = False,
    one_statement: bool = False,
) -> int:
    markup, plotting = reader.markup, False
    while match := _CODE.search(reader.text, position, limit):
        position, command, keyword = match.end(), match[1], match[2]
        if match[0] == ";":
            plotting = False
            if one_statement:
                return position
        elif match[0] == "[" and (options := markup.argument(match.start(), limit)):
            read_options(reader, options)
            position = options.end + 1
        elif command in ("node", "matrix") or (keyword == "node" and not preamble):
            position = _read_node(reader, position, limit)
        elif keyword and plotting:
            position = reader.arguments("d", position, limit, DATA)
        elif command == "foreach":
            position = _read_loop(reader, position, limit)
        elif command in vocabulary.DEFINERS and preamble:
            position = reader.definition(command, position, limit)
        elif command in vocabulary.PATHS:
            plotting = command == "addplot"
        elif command:
            position = _read_arguments(reader, command, position, limit)
    return limit


def read_options(reader: Reader, options: Argument) -> None:
    """The few options whose values are printed, such as an axis's title or a node's label."""
    position = options.start
    while match := _TEXT_OPTION.search(reader.text, position, options.end):
        braced = reader.markup.argument(match.start(1), options.end) if match[1] else None
        end = braced.end if braced else _next_at_top(reader, _OPTION_END, match.end(), options.end)
        reader.show(match.end(), end)
        position = max(end + 1, match.end())


def _next_at_top(reader: Reader, pattern: re.Pattern[str], position: int, limit: int) -> int:
    """Where a separator next stands outside braces."""
    while match := pattern.search(reader.text, position, limit):
        if match[0] != "{" and match[0][0] != "\\":
            return match.start()
        position = reader.markup.closers.get(match.start(), match.end() - 1) + 1
    return limit


def _read_arguments(reader: Reader, command: str, position: int, limit: int) -> int:
    if (signature := reader.signature(command)) is not None:
        return reader.arguments(signature, position, limit, PROSE)
    for argument in reader.markup.adjacent_arguments(position, limit):
        if argument.optional:
            read_options(reader, argument)
        elif is_wordy(reader.markup, argument):
            reader.show(argument.start, argument.end)
        elif _CODE_LIKE.search(reader.markup.content(argument)):
            break
        position = argument.end + 1
    return position


def _read_node(reader: Reader, position: int, limit: int) -> int:
    parentheses = 0
    while (match := _NODE_PART.search(reader.text, position, limit)) and match[0] != ";":
        position = match.end()
        parentheses += {"(": 1, ")": -1}.get(match[0], 0)
        if group := reader.markup.argument(match.start(), limit):
            position = group.end + 1
            if group.optional:
                read_options(reader, group)
            elif parentheses <= 0:
                reader.show(group.start, group.end)
                return position
    return match.start() if match else limit


def _read_loop(reader: Reader, position: int, limit: int) -> int:
    """Of a `\\foreach` list, the columns whose variables end up in a node's text."""
    head = _LOOP.match(reader.text, position, limit)
    items = reader.markup.argument(head.end(), limit) if head else None
    if not head or not items:
        return position
    variables = re.findall(r"\\[A-Za-z]+", head[1])
    if len(variables) == 1 and re.fullmatch(r"[\d\s.,-]*", reader.markup.content(items)):
        return items.end + 1  # the ticks of an axis
    body = reader.markup.next_argument(items.end + 1, limit)
    code = reader.markup.content(body or Argument(items.end, limit, False), 600)
    texts = " ".join(_NODE_TEXT.findall(code if body else code.partition(";")[0]))
    printed = set(re.findall(r"\\[A-Za-z]+", texts))
    position, column = items.start, 0
    while position < items.end:
        end = _next_at_top(reader, _LIST_PART, position, items.end)
        if column < len(variables) and variables[column] in printed:
            reader.show(position, end)
        position, column = end + 1, column + 1 if reader.text[end] == "/" else 0
    return items.end + 1
