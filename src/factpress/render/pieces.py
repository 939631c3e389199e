"""Cut a source into the tokens that become pieces, and put pieces together as a rendering."""

import re
from dataclasses import replace
from weakref import WeakKeyDictionary

from factpress.render import limits
from factpress.render.rendering import Piece, Rendering, Use
from factpress.syntax.latex.scan import Token
from factpress.syntax.latex.source import Source

Part = tuple[Piece, Use | None]  # what one token gave

# These read a file in which each block is \1 repeated, with \2 for a dash inside either brace.
_LINE_OF_BLOCKS = re.compile(r"^[ \t]*[\x01\x02][\x01\x02 \t]*(?:%.*)?(?:\n|\Z)", re.M)
_BESIDE_A_DASH = re.compile(r"(?<!\s)\s+(?=\x02)|(?<=\x02)\s+")

_tokens = WeakKeyDictionary[Source, list[Token]]()  # so that only an edited file is cut again


def tokens_of(source: Source) -> list[Token]:
    """The tokens, without lines that hold only blocks, and the space beside a dash in a block."""
    if not source.file.endswith(".j2"):  # only a template has blocks
        return [x._replace(kind="text") if x.kind == "block" else x for x in source.tokens]
    if source in _tokens:
        return _tokens[source]
    tokens = []
    masked = source.replaced((x.start, x.end, _mask(x)) for x in source.tokens if x.kind == "block")
    forms = (_LINE_OF_BLOCKS, _BESIDE_A_DASH) if "\2" in masked else (_LINE_OF_BLOCKS,)
    cuts = (found for form in forms for found in form.finditer(masked))
    removed = {offset for found in cuts for offset in range(*found.span())}
    for token in source.tokens:
        start, end = token.start, token.end
        if token.kind not in ("text", "comment") or removed.isdisjoint((start, end - 1)):
            tokens.append(token)
        elif kept := [offset for offset in range(start, end) if offset not in removed]:
            line = token.line + source.text.count("\n", start, kept[0])
            tokens.append(Token(token.kind, kept[0], kept[-1] + 1, line, token.argument))
    return _tokens.setdefault(source, tokens)


def _mask(block: Token) -> str:
    first, last = (
        "\2" if edge == "-" else "\1" for edge in (block.argument[:1], block.argument[-1:])
    )
    return first + "\1" * (block.end - block.start - 2) + last


def refuse_redefinition(rendering: Rendering, file: str, token: Token) -> None:
    """Stop at a definition that takes the name of one of our commands."""
    commands = rendering.files.project.commands
    ours = next((kind for kind, name in commands.items() if name == token.argument), "")
    setting = f'commands = {{ {ours} = "fact{ours}" }}'
    hint = f"rename factpress's: set {setting} under [tool.factpress]" if ours else ""
    if ours or file.endswith(".j2"):
        rendering.stop(file, token.line, f"the document defines its own \\{token.argument}", hint)


def assemble(rendering: Rendering, parts: list[Part]) -> None:
    """Fill a rendering's pieces and uses."""
    uses, size = rendering.uses, 0
    unclosed: list[tuple[int, list[str]]] = []  # each open use, with its text so far
    for piece, use in parts:
        if (size := size + len(piece.text)) > limits.RENDERED_CHARACTERS:
            return rendering.stop(piece.file, piece.line, f"stopped at a limit: {limits.TOO_LONG}")
        for _, words in unclosed:
            words.append(use.text if use else "" if piece.kind == "comment" else piece.text)
        if use:
            piece = piece._replace(use=len(uses))
            if piece.kind == "open":
                unclosed.append((len(uses), []))
            uses.append(use)
        elif piece.kind == "close" and unclosed:
            index, words = unclosed.pop()
            uses[index] = replace(uses[index], text=" ".join("".join(words).split()))
            piece = piece._replace(use=index)
        rendering.pieces.append(piece)
    for use in (uses[index] for index, _ in unclosed):
        rendering.stop(use.file, use.line, f"the text of this \\{use.kind} has no closing brace")
