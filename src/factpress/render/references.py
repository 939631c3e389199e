"""A template outputs references to pieces, and no text.

So Jinja never reads LaTeX, and every piece of the output still knows its file and line.
"""

import re

from factpress.render import limits
from factpress.render.expressions.sandbox import MARK
from factpress.render.expressions.traced import Misuse
from factpress.render.pieces import Part
from factpress.render.rendering import Piece, Use

_REFERENCE = re.compile(f"{MARK}[^{MARK}]*{MARK}")


class References(dict[str, Part]):
    def keep(self, piece: Piece, use: Use | None = None, name: str | None = None) -> str:
        """Store `piece` and return the text that refers to it.

        A template passes `name`, so that its source, and so its compiled code, stays the same.
        """
        reference = f"{MARK}{name or len(self)}{MARK}"
        self[reference] = piece, use
        return reference

    def among(self, output: str) -> list[str]:
        return [reference for reference in _REFERENCE.findall(output) if reference in self]

    def passed_on(self, output: str) -> str:
        """A Jinja macro's output. It is refused if an expression has changed its references."""
        if len(output) > limits.RENDERED_CHARACTERS:
            raise limits.LimitExceeded(limits.TOO_LONG)
        if _REFERENCE.sub("", output).strip():
            raise Misuse("it joins a macro's text to other text", "give each a \\val of its own")
        if any(one.strip(MARK) and one not in self for one in _REFERENCE.findall(output)):
            raise Misuse("a filter cannot change a macro's text", "filter the values inside it")
        return output
