"""The passages of a source that TeX may skip: branches, arguments, bodies and loose text."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from factpress.syntax.latex import vocabulary
from factpress.syntax.latex.printed import masked
from factpress.syntax.latex.source import Source

_COMMAND = re.compile(r"\\(?:[A-Za-z@]+|.)", re.S)
_CONTENT = re.compile(rf"[^\W_]{{3}}|[{vocabulary.NUMBER}{vocabulary.WORD}{vocabulary.BREAK}]")
_LOOSE_TEXT = re.compile(r"(?<=\s)[^\W\d_][^][\\{}$&\n\0-\3]*")
_OPENS_BLOCK = re.compile(r"[-\s]*(?:if|elif|else|for|macro)\b")
_TOKEN = r"(?:\0+\n\s*)?(?:\\csname.*?\\endcsname\s*|\\[A-Za-z@]+\s*|\#\d|\\?.)"
_NUMBER = r"\s*(?:-?[\d.]+(?:pt|em|ex|cm|mm|in)?[ ]?|\\[A-Za-z@]+(?:\{\w+\})?|\#\d)"
# A conditional with its test, or one of the words that end a branch. The first two lines only
# name a conditional, and \ifthenelse and its kin are macros, whose branches are arguments.
CONDITIONAL = re.compile(
    rf"""\\(?:newif|let)\s*\\[A-Za-z@]+(?:[\s=]*\\if(?:true|false))?
    | \\endcsname[\s=]*\\if(?:true|false) | \\(?:iff\b|ifthenelse)
    | (?P<opens>\\if(?:x|cat)?(?![A-Za-z@])\s*{_TOKEN}{_TOKEN} | \\ifdefined\s*{_TOKEN}
        | \\ifcsname.*?\\endcsname | \\if(?:num|dim)[^<=>]*[<=>]{_NUMBER}
        | \\if(?:case|odd){_NUMBER} | \\(?P<switch>if[A-Za-z@]+))
    | \\(?P<ends>else|or|fi)(?![A-Za-z@]) | \\.""",
    re.S | re.X,
)


class Passage(NamedTuple):
    """If TeX never gets to the offset `witness`, it should print the same without the passage."""

    kind: str  # a command as `\\note`, an environment as `{frame}`, or else a word
    start: int
    end: int
    witness: int


def passages(source: Source, own: Collection[str], compared: Collection[str]) -> list[Passage]:
    """The passages that hold a word, a value or another file. They may lie inside each other.

    Args:
        source: One of the author's files.
        own: The commands and switches that the project defines.
        compared: Macros that a conditional tests. Their bodies are keys, and no text.
    """
    plain = masked(source)
    found = [
        *_branches(plain, own),
        *_arguments(plain, own, compared),
        *_bodies(plain),
        *_loose_text(plain),
        *_blocks(source),
        Passage("file", 0, len(source.text), 0),
    ]
    texts = ((one, prose(source, one.start, one.end)) for one in found)
    return [
        one
        for one, text in texts
        if _CONTENT.search(text) or (one.kind == "branch" and re.fullmatch(r"\s*\w[\w\s.,]*", text))
    ]


def prose(source: Source, start: int, end: int) -> str:
    """A stretch of the source, with a backslash in place of each command."""
    return _COMMAND.sub(r"\\", masked(source).code[start:end])


def ends(source: Source) -> Iterator[int]:
    """Each offset at which TeX may stop reading the file."""
    for command in source.commands(r"end\s*\{document\}", "endinput", arguments=0):
        if command.depth == 0 and source.text[command.end :].strip():
            is_shared_line = command.name == "endinput"  # TeX still reads the rest of that line
            yield max(command.end, source.text.find("\n", command.end) if is_shared_line else 0)


def _branches(source: Source, own: Collection[str]) -> Iterator[Passage]:
    starts: list[int] = []
    for found in CONDITIONAL.finditer(source.code):
        if found["ends"] and starts:
            start = starts.pop()
            yield Passage("branch", start, found.start(), start)
        takes_arguments = found["switch"] and source.next_group(found.end())
        is_macro = takes_arguments and found["switch"] not in ("iffalse", "iftrue", *own)
        if (found["opens"] and not is_macro) or found["ends"] in ("else", "or"):
            starts.append(found.end())


def _arguments(
    source: Source, own: Collection[str], compared: Collection[str]
) -> Iterator[Passage]:
    head_end = 0  # up to here, a definition only names its macro
    for found in re.finditer(r"\\([A-Za-z@]+)\*?|\\.", source.code):
        if not (name := found[1]) or found.start() < head_end:
            continue
        if definition := source.definition_at(found.start()):
            head_end = definition.body.start
            groups = [] if definition.name in compared else [definition.body]
        else:
            groups = source.arguments_at(found.end(), 9)
            if name not in own and not vocabulary.HOLDS_TEXT.search(name):
                groups = groups[vocabulary.settings_taken(name) :]
        # A claim's text looks like a group here, and the body of a \let is no group.
        groups = [group for group in groups if source.text[group.start - 1] == "{"]
        yield from (Passage(f"\\{name}", one.start, one.end, one.start) for one in groups)
        # The options of a note may hold its author or its caption.
        option = source.next_group(found.end())
        if groups and option and option.optional and not definition:
            yield Passage(f"\\{name}", option.start, option.end, groups[-1].start)


def _bodies(source: Source) -> Iterator[Passage]:
    for begin, end in source.environments(r"(?!document\})[\w*@-]+"):
        start = source.skip_overlay(source.skip_gap(begin.end))
        while (option := source.next_group(start)) and option.optional:
            start = source.skip_overlay(option.end + 1)
        start = start if source.code[start - 1] in ">]" else begin.end
        if not source.in_math(begin.end) and not re.fullmatch(vocabulary.DRAWINGS, begin.argument):
            yield Passage(f"{{{begin.argument}}}", start, end.start, end.start)


def _loose_text(source: Source) -> Iterator[Passage]:
    """Text outside all braces, which a macro with a delimited argument may swallow."""
    code = [range(one.begin.start, one.end.end) for one in source.environments(vocabulary.DRAWINGS)]
    code += (range(at, end) for at, end in source.closers.items() if source.code[at] == "[")
    first = source.begin_document.end if source.begin_document else 0
    for found in _LOOSE_TEXT.finditer(source.code, first):
        at = found.start()
        if not (source.depth_at(at) or source.in_math(at) or any(at in span for span in code)):
            yield Passage("text", at, found.end(), at)


def _blocks(source: Source) -> Iterator[Passage]:
    blocks = [token for token in source.tokens if token.kind == "block"]
    for opening, following in pairwise(blocks if source.file.endswith(".j2") else ()):
        if _OPENS_BLOCK.match(opening.argument):
            yield Passage("block", opening.end, following.start, opening.end)
