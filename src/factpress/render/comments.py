"""Find the comments in LaTeX, and take them out so that TeX reads the same tokens as before."""

import re
from collections.abc import Collection, Iterator

from factpress.render.rendering import Rendering
from factpress.syntax.latex.scan import verbatim_environments
from factpress.syntax.latex.source import Source

_MARK = "%\x01"  # where a comment was, until the lines around it are known
_UNPRINTED = re.compile(r"\\excludecomment\s*\{(\w+)\}")
_COMMENT_LINES = re.compile(r"(?:^[ \t]*%.*\n)+", re.M)
_NOTICE = re.compile(r"copyright|licen[cs]e", re.I)
# This licence forbids passing on a changed file under its old name without saying so.
LPPL = re.compile(r"LPPL|LaTeX Project Public", re.I)


def listings(rendering: Rendering) -> set[str]:
    """The environments in which a % prints. The scanner knows only those of its own file."""
    texts = [*rendering.sources.values(), *rendering.local_styles().values()]
    names = {name for text in texts for name in verbatim_environments(text)}
    return names - {name for text in texts for name in _UNPRINTED.findall(text)}


def comments(
    source: Source, listed: Collection[str] = (), *, is_style: bool = False
) -> Iterator[tuple[int, int, str]]:
    """Each comment's span, and what keeps its lines. A style's licence notice is none."""
    blocks = _COMMENT_LINES.finditer(source.text) if is_style else ()
    kept = [range(*block.span()) for block in blocks if _NOTICE.search(block[0])]
    kept += (
        range(a.end, b.start) for name in listed for a, b in source.environments(rf"{name}\*?")
    )
    for token in () if is_style and LPPL.search(source.text) else source.tokens:
        if token.kind == "comment" and not any(token.start in span for span in kept):
            yield token.start, token.end, "%"
        text = source.text[token.start : token.end] if token.kind == "verbatim" else ""
        found = re.fullmatch(r"\\begin\s*\{(\w+)\}(.*)\\end\{\1\}", text, re.S)
        if found and found[1] in ("comment", *_UNPRINTED.findall(source.code)):
            start, end = (token.start + at for at in found.span(2))
            yield start, end, "\n" * found[2].count("\n")


def without_comments(text: str, listed: Collection[str] = (), *, is_style: bool = False) -> str:
    """After text, a comment leaves its %, so that the line's end adds no space."""
    found = comments(source := Source.of(text), listed, is_style=is_style)
    text = source.replaced((start, end, left.replace("%", _MARK)) for start, end, left in found)
    text = re.sub(rf"^[ \t]*{_MARK}\n?", "", text, flags=re.M)
    text = re.sub(rf"(?<=[^\\ \t])[ \t]+{_MARK}", "", text)
    return text.replace(_MARK, "%")
