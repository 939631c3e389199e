"""The Jinja template of a source file, which holds none of its LaTeX.

The template has one line for each token. It outputs references to pieces, not text, so Jinja
never reads LaTeX, and every piece of the output still knows its file and line.
"""

import re
from dataclasses import replace
from weakref import WeakKeyDictionary

from factpress.render import limits
from factpress.render.expressions.sandbox import MARK
from factpress.render.expressions.traced import Misuse
from factpress.render.rendering import Piece, Rendering, Use
from factpress.syntax.latex.scan import Token
from factpress.syntax.latex.source import Source

_REFERENCE = re.compile(f"{MARK}([^{MARK}]*){MARK}")
_TOO_LONG = f"it renders to over {limits.RENDERED_CHARACTERS:,} characters"
# These read a file in which each block is \1 repeated, with \2 for a dash inside either brace.
_LINE_OF_BLOCKS = re.compile(r"^[ \t]*[\x01\x02][\x01\x02 \t]*(?:%.*)?(?:\n|\Z)", re.M)
_BESIDE_A_DASH = re.compile(r"(?<!\s)\s+(?=\x02)|(?<=\x02)\s+")

_tokens = WeakKeyDictionary[Source, list[Token]]()  # so that only an edited file is cut again


class References:
    """The pieces that templates refer to, and their assembly into a rendering."""

    def __init__(self) -> None:
        self._pieces: dict[str, tuple[Piece, Use | None]] = {}

    def keep(self, piece: Piece, use: Use | None = None, reference: str | None = None) -> str:
        """Store `piece` and return the text that refers to it.

        A template passes `reference`, so that its source, and so its compiled code, stays the same.
        """
        reference = reference or str(len(self._pieces))
        self._pieces[reference] = (piece, use)
        return MARK + reference + MARK

    def kept(self, text: str) -> tuple[Piece, Use | None] | None:
        """The piece and the use for which `keep` gave this text."""
        return self._pieces.get(text.strip(MARK))

    def passed_on(self, output: str) -> str:
        """A Jinja macro's output. It is refused if an expression has changed its references."""
        if len(output) > limits.RENDERED_CHARACTERS:
            raise limits.LimitExceeded(_TOO_LONG)
        if _REFERENCE.sub("", output).strip():
            raise Misuse("it joins a macro's text to other text", "give each a \\val of its own")
        if any(name and name not in self._pieces for name in _REFERENCE.findall(output)):
            raise Misuse("a filter cannot change a macro's text", "filter the values inside it")
        return output

    def assemble(self, output: str, rendering: Rendering) -> list[str]:
        """Fill a rendering's pieces and uses, in order. Returns what `keep` gave for each use."""
        uses, references = rendering.uses, list[str]()
        unclosed: list[tuple[int, list[str]]] = []  # each open use, with its text so far
        size = 0
        for reference in filter(self._pieces.__contains__, _REFERENCE.findall(output)):
            piece, use = self._pieces[reference]
            if (size := size + len(piece.text)) > limits.RENDERED_CHARACTERS:
                rendering.stop(piece.file, piece.line, f"stopped at a limit: {_TOO_LONG}")
                return references
            for _, words in unclosed:
                words.append(use.text if use else "" if piece.kind == "comment" else piece.text)
            if use:
                piece = piece._replace(use=len(uses))
                if piece.kind == "open":
                    unclosed.append((len(uses), []))
                uses.append(use)
                references.append(MARK + reference + MARK)
            elif piece.kind == "close" and unclosed:
                index, words = unclosed.pop()
                uses[index] = replace(uses[index], text=" ".join("".join(words).split()))
                piece = piece._replace(use=index)
            rendering.pieces.append(piece)
        for index, _ in unclosed:
            use = uses[index]
            rendering.stop(
                use.file, use.line, f"the text of this \\{use.kind} has no closing brace"
            )
        return references


def tokens_of(source: Source) -> list[Token]:
    """The tokens, without lines that hold only blocks, and the space beside a dash in a block."""
    if not source.file.endswith(".j2"):  # only a template has blocks
        return [x._replace(kind="text") if x.kind == "block" else x for x in source.tokens]
    if source in _tokens:
        return _tokens[source]
    tokens = []
    masked = source.replaced((x.start, x.end, _mask(x)) for x in source.tokens if x.kind == "block")
    cuts = (found for form in (_LINE_OF_BLOCKS, _BESIDE_A_DASH) for found in form.finditer(masked))
    removed = {offset for found in cuts for offset in range(*found.span())}
    for token in source.tokens:
        start, end = token.start, token.end
        while token.kind in ("text", "comment") and start < end and {start, end - 1} & removed:
            start, end = start + (start in removed), end - (end - 1 in removed)
        if start < end or token.kind not in ("text", "comment"):
            line = token.line + source.text.count("\n", token.start, start)
            tokens.append(token._replace(start=start, end=end, line=line))
    return _tokens.setdefault(source, tokens)


def _mask(block: Token) -> str:
    first, last = (
        "\2" if edge == "-" else "\1" for edge in (block.argument[:1], block.argument[-1:])
    )
    return first + "\1" * (block.end - block.start - 2) + last


def statement(block: Token) -> str:
    return block.argument.replace("\n", " ").strip("-")
