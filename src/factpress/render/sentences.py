"""A rendering's sentences as a reader sees them, and what their wording may rest on."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from factpress.render.rendering import Rendering, Use
from factpress.syntax.latex.vocabulary import NUMBER
from factpress.syntax.numerals import p_before, unit_at
from factpress.values.printed import Printed, roles
from factpress.values.statistics import Statistic
from factpress.values.value import Value, is_number, is_pvalue

_STAND_INS = {"value": NUMBER, "comment": "", "enter": "\n\n", "leave": "\n\n", "bibliography": ""}
_SHORT_FORMS = r"(?<!\b[A-Za-z])(?<!\b(?:vs|al|cf|Eq|Dr))(?<!\b(?:Fig|Tab|Sec))(?<!\bapprox)"
# A sentence starts where this ends.
_BETWEEN = re.compile(
    rf"""(?:{_SHORT_FORMS}\.|[!?])[)'"}}*]*\s+(?=[^a-z\s]) | \n\s*\n | \\\\
    | \\(?:par|item|maketitle)\b | \\(?:begin|end|(?:sub)*section|chapter|frametitle)\*?
      (?:\[[^]]*\]|\{{[^{{}}]*\}})+ | (?=\\(?:caption|(?:re)?newcommand|def)\b)
    | \n(?=[ \t]*(?:[-*\#]+[ ]|\|))""",
    re.X,
)
_MARKUP = re.compile(
    r"""\\(?P<escaped>[%&#$_{}])
    | (?P<accented>\\['"^`~](?:[A-Za-z]|\{[A-Za-z]\})|---?|``|'')
    | (?P<space>~|\}\{|\\[\\ ,;]|\\(?:item|par|maketitle)\b)
    | \$(?P<math>[^$]*[^$\s])\$(?!\d)
    | \\\w*(?:cite\w*|(?<!h)ref)\*?(?:\[[^]]*\])*\{(?P<label>[^}]*)\}
    | \\footnote(?:\[\d*\])?\{(?P<note>(?:[^{}]|\{[^{}]*\})*)\}
    | \\(?:begin|end|label|color|textcolor|href|index|[hv]space)\*?\{[^}]*\}
    | \\(?P<symbol>[A-Za-z]+)(?P<argument>\*?(?=\{[^}]))?
    | \\[-/@!()] | [{}] | (?<![\w*])(?P<stars>\*\*?)(?P<stressed>\w[^*]*)(?<!\s)(?P=stars)""",
    re.X,
)
_NAMES_INTERVAL = re.compile(r"(?:\bCr?Is?\b|\bHDI\b|(?i:confidence|credible) interval)[^.]{0,25}$")
_JOINS_ENDS = re.compile(r"\s*(?:%|pp)?\s*(?:[-–—]+|\\textendash|[,;]|to|and)\s*")
_DRESSING = re.compile(r"\\(?!textendash)(?:[A-Za-z]+|[,;:!()])?|[${}~*]")


class Sentence(NamedTuple):
    latex: str  # with `NUMBER` for each value
    values: list[Use]
    uses: list[int]  # its values, claims and waivers, as places in `Rendering.uses`
    lines: set[tuple[str, int]]  # the files and lines that it stands on

    @property
    def text(self) -> str:
        texts = iter("[a table]" if use.cells else use.text for use in self.values)
        return re.sub(NUMBER, lambda _: next(texts, ""), plain_text(self.latex))


def sentences(rendering: Rendering) -> Iterator[Sentence]:
    """Those with a value, a claim or a waiver. A claim belongs to each that its text runs over."""
    pieces = rendering.pieces
    texts = [_STAND_INS.get(piece.kind, piece.text) for piece in pieces]
    whole, starts = "".join(texts), [0, *accumulate(map(len, texts))]
    opened = {piece.use: starts[n] for n, piece in enumerate(pieces) if piece.kind == "open"}
    closed = {piece.use: starts[n] for n, piece in enumerate(pieces) if piece.kind == "close"}
    spans = [(use, at, closed.get(use, at)) for use, at in opened.items() if use is not None]
    for start, end in pairwise([0, *(one.end() for one in _BETWEEN.finditer(whole)), len(whole)]):
        own = range(bisect_right(starts, start) - 1, bisect_left(starts, end))
        values = [use for n in own if (use := pieces[n].use) is not None and texts[n] == NUMBER]
        around = [use for use, first, last in spans if first < end and start < last]
        if not (values or around):
            continue
        lines = {
            (pieces[n].file, pieces[n].line + whole.count("\n", starts[n], word.start()))
            for n in own
            for word in re.compile(r"\S.*").finditer(
                whole, max(start, starts[n]), min(end, starts[n + 1])
            )
        }
        printed = [rendering.uses[use] for use in values]
        yield Sentence(whole[start:end], printed, sorted([*values, *around]), lines)


def sides(value: Value, printed: Printed, key: str | None, alpha: float) -> dict[str, str]:
    """Where a printed number lies, in each respect that the words around it may state."""
    if not is_number(number := value.value):
        return {}
    if is_pvalue(value):
        return {"p": _side(number, number, alpha)}
    found, parts = {}, value.parts()
    if number and "value" in value.shown and getattr(printed, "number", None) != 0:
        found["sign"] = "negative" if number < 0 else "positive"
    if "p" in parts and (isinstance(value, Statistic) or "p" in value.shown):
        found["p"] = _side(parts["p"].value, parts["p"].value, alpha)
    is_share = str(value.format).startswith(("percent", "points"))
    if "low" in value.shown:
        found |= _interval_sides(parts["low"].value, parts["high"].value, is_share)
    elif str(key).endswith((".low", ".high")):
        found["end"] = _side(number, number, 1 if number > 0 and not is_share else 0)
    return found


def as_worded(sentence: Sentence, rendering: Rendering) -> list[Use]:
    """Its values, with the sides that its words give them: after "p =", or in "CI 1.2 to 3.4"."""
    uses, gaps = [*sentence.values], sentence.latex.split(NUMBER)
    bare = [
        one.value if is_number(one.value) and "p" not in one.sides else math.nan for one in uses
    ]
    for at, (use, low, gap) in enumerate(zip(uses, bare, gaps, strict=False)):
        if 0 <= low <= 1 and p_before(gap, len(gap), rendering.style):
            uses[at] = replace(use, sides={"p": _side(low, low, rendering.alpha)})
        elif at + 1 < len(uses) and low <= (high := bare[at + 1]):
            lead, join = (_DRESSING.sub(" ", one) for one in gaps[at : at + 2])
            other = uses[at + 1]
            follows_estimate = at and low <= bare[at - 1] <= high and not re.search(r"\w{3}", lead)
            are_ends = "end" in use.sides and "end" in other.sides
            if _JOINS_ENDS.fullmatch(join) and (
                are_ends or follows_estimate or _NAMES_INTERVAL.search(lead)
            ):
                is_share = "unit" in roles(other.printed) or bool(unit_at(gaps[at + 2], 0)[0])
                uses[at + 1] = replace(other, sides={})
                uses[at] = replace(
                    use,
                    expression=f"{use.expression} to {other.expression}",
                    text=f"{use.text} to {other.text}",
                    reads=use.reads | other.reads,
                    sides=_interval_sides(low, high, is_share),
                )
    return uses


def _interval_sides(low: float, high: float, is_share: bool) -> dict[str, str]:
    """One of positive numbers may be of a ratio, for which 1 is no effect."""
    ratio = {"ratio": _side(low, high, 1)} if low > 0 and not is_share else {}
    return {"interval": _side(low, high, 0), **ratio}


def _side(low: float, high: float, threshold: float) -> str:
    side = "below" if high < threshold else "above" if low > threshold else "across"
    return f"{side} {threshold}"


def plain_text(latex: str) -> str:
    """Text without its markup. Values in it may be plain text already.

    pylatexenc converts only single symbols here, since whole texts can make it raise.
    """
    from pylatexenc.latex2text import LatexNodes2Text

    converter = LatexNodes2Text()

    def plain(found: re.Match[str]) -> str:
        if found["accented"]:
            return str(converter.latex_to_text(found[0]))
        if name := found["symbol"]:
            symbol = getattr(converter.latex_context.get_macro_spec(name), "simplify_repl", None)
            if isinstance(symbol, str) and len(symbol) == 1:
                return symbol
            return found[0] if found["argument"] is None else ""
        if inner := found["math"] or found["stressed"]:  # the second is Markdown's
            return _MARKUP.sub(plain, inner)
        if found["note"]:
            return f" ({_MARKUP.sub(plain, found['note'])})"
        if found["label"]:
            return f"[{found['label']}]"
        return found["escaped"] or (" " if found["space"] else "")

    return " ".join(_MARKUP.sub(plain, latex).split()) or latex
