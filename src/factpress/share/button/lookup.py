"""The values that the package can look up, and the sheet that lists them."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from factpress.render.evaluate import format_result
from factpress.render.expressions.traced import Misuse, Traced
from factpress.render.rendering import Piece, Use
from factpress.results.facts import Facts
from factpress.values.keys import child_key, members
from factpress.values.printed import Grid, Printed, is_raw
from factpress.values.style import Style
from factpress.values.value import StoredTable, Unprintable, as_value
from factpress.writers import latex, text

_MOST_KEYS = 5000  # of one analysis. TeX reads them all in each pass, and its memory is small.
_SIMPLIFY = str.maketrans("[", ".", " '\"]")  # as the package does it
_BEYOND_TEX = re.compile(r"[%#\\{}]|\^\^")  # TeX would not hand these over as they were written


class Answer(NamedTuple):
    """What the package prints for one expression."""

    expression: str
    latex: str
    shown: str  # in the sheet
    about: str = ""
    whole: str = ""  # for a bare key: the table or list that it is part of, or else itself


def bare_keys(facts: Facts, style: Style) -> list[Answer]:
    nodes = [found for name in facts for found in _walk(facts.light(name), name)]
    for key, _, whole in list(nodes):
        adjusted = facts.tests.adjusted.get(key, {})
        nodes += [(child_key(key, name), p, whole) for name, p in adjusted.items()]
    answers = []
    for key, node, whole in (found for found in nodes if not isinstance(found[1], dict | list)):
        with suppress(Misuse, Unprintable):  # such as NaN
            answer = _answer(key, format_result(Traced.result(key, node), style))
            answers.append(answer._replace(about=as_value(node).about, whole=whole or key))
    return answers


def _walk(result: Any, name: str) -> Iterator[tuple[str, Any, str]]:
    """Each key with its node and its table or list, outer ones first, while there is room."""
    waiting, room = deque([(name, result, "")]), _MOST_KEYS
    while waiting:
        key, node, whole = waiting.popleft()
        if isinstance(content := as_value(node).value, StoredTable):
            size = len(content.rows) * len(content.header)
        else:
            size = len(content) if type(content) in (dict, list) else 0  # a column is counted
        if size <= room:
            room -= size
            whole = whole or (key if isinstance(content, StoredTable | list) else "")
            yield key, node, whole
            waiting += [(child_key(key, name), one, whole) for name, one in members(node).items()]


def printed_in(pieces: Iterable[Piece], uses: list[Use]) -> list[Answer]:
    found = (uses[piece.use] for piece in pieces if piece.kind == "value" and piece.use is not None)
    return [_answer(use.expression, use.printed) for use in found if use.value is not None]


def _answer(expression: str, printed: Printed) -> Answer:
    """Its LaTeX is the build's, in text and in a formula."""
    written, in_math = latex.write(printed), latex.write(printed, in_math=True)
    if written != in_math:
        written = rf"\factpresseither{{{written}}}{{{in_math}}}"
    shown = "(a table)" if isinstance(printed, Grid) else text.write(printed)
    return Answer(
        expression, written if is_raw(printed) else rf"\factpress@whole{{{written}}}", shown
    )


def definitions(answers: Iterable[Answer]) -> str:
    """Each value under the loosest spelling that no other value shares.

    A class such as amsart sets its title with \\uppercase, which reaches the expression before
    the package does. So that spelling gets a definition too, which TeX makes in the same way.
    """
    alike: dict[str, dict[str, Answer]] = defaultdict(dict)
    capitals = defaultdict(set)
    for answer in answers:
        if not _BEYOND_TEX.search(answer.expression):
            simple = answer.expression.translate(_SIMPLIFY)
            capitals[simple.upper()].add(alike[simple].setdefault(answer.expression, answer).latex)
    lines = []
    for simple, spellings in alike.items():
        if len(written := {answer.latex for answer in spellings.values()}) == 1:
            command = "either@case" if len(capitals[simple.upper()]) == 1 else "simple"
            lines.append(f"\\factpress@{command}{{{simple}}}{{{written.pop()}}}\n")
        else:
            lines += [f"\\factpress@exact{{{k}}}{{{one.latex}}}\n" for k, one in spellings.items()]
    return "".join(lines)


def sheet(answers: Iterable[Answer], command: str) -> str:
    lines: dict[str, str] = {}
    for answer in answers:
        if not _BEYOND_TEX.search(answer.expression):
            call = f"\\{command}{{{' '.join(answer.expression.split())}}}"
            lines.setdefault(call, f"{call:<58}  {answer.shown:<24}  {answer.about}".rstrip())
    return "".join(f"{lines[call]}\n" for call in sorted(lines))


def read_sheet(content: str) -> dict[str, str]:
    """The value that a sheet shows for each call."""
    return dict(re.findall(r"^(.+?\})  +(.+?)(?:  |$)", content, re.M))
