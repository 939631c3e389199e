"""The edits that turn typed numbers into values, and leave the printed text as it is."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic, locate
from factpress.checks.source.typed import TypedNumber
from factpress.checks.source.typed.candidates import Candidate, Results
from factpress.checks.source.typed.layout import Spot
from factpress.checks.source.typed.matches import bound_of
from factpress.syntax.latex.numeric import number_places
from factpress.syntax.latex.vocabulary import DATA, FORMULA
from factpress.syntax.numerals import p_before, relation_before
from factpress.values.keys import lineage
from factpress.values.value import is_pvalue

# A numeral with no markup inside it, and then its unit.
_PLAIN = re.compile(
    r"((?:[-+−.,·'\w]|\{[,.]\}|(?:\\,|[~\s])(?=\d))+(?:\s*\\times\s*10\^(?:\d|\{-?\d+\}))?)"
    r"((?:\\,|[~\s$])*\\?%)?"
)
_AS_PRINTED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "−0123456789", "^ \xa0\u2009\u202f")
_BOUND = re.compile(r"(?:\$\s*[<>]\s*\$|[<>]|\\text(?:less|greater)(?:\{\})?)(?:\s|~|\\,)*\Z")
_BOLD = re.compile(r"\\(?:textbf|mathbf|bm|boldsymbol)\s*(?=\{)|\\(?:bf|bfseries)\b\s*|\*\*")

_Contests = list[tuple[list[Spot], str]]  # rival cells, and "max" or "min"
_parsed_places = lru_cache(maxsize=1)(number_places)


class Edit(NamedTuple):
    start: int
    end: int
    expression: str  # empty to delete
    kept: str = ""  # dollar signs and braces of the span, whose partners lie outside it


def edit_for(typed: TypedNumber, chosen: Candidate) -> Edit | None:
    """The span that a value can replace with no change to the text, and its expression."""
    text, start, style = typed.source.text, typed.start, typed.style
    match, value = chosen.match, chosen.value
    is_minus = text.startswith("$-$", start - 1)
    if not (plain := _PLAIN.fullmatch(text, start + 2 * is_minus, typed.end)):
        return None
    start, end, places = start - is_minus, plain.end(1), max(0, typed.numeral.decimals)
    seen = typed.text.removesuffix("%").strip()
    seen = seen.replace("-", "−") if typed.mode == FORMULA or is_minus else seen
    is_parsed = any(place.start <= start < place.end for place in _parsed_places(typed.source))
    is_read = is_parsed or typed.mode == DATA  # by TeX, as a number
    formats, kept = [match.format], ""
    if match.is_percent:
        unit = re.match(r"\\?%|[ ~]pp\b" if style.percent == "%" else r".{0,2}?\\?%", text[end:])
        if unit and not is_read:
            seen, end = seen + unit[0].strip("\\,~ "), end + unit.end()
        else:
            match, formats = match._replace(factor=100 * match.factor), [f"digits({places})"]
    relation = relation_before(typed.before, len(typed.before))
    typed_p = p_before(text, start, style)
    if typed_p and typed_p.is_plain and not typed.numeral.is_scientific and match.factor == 1:
        # The value brings its own sign, or a small one would print as "p = < 0.001".
        start, kept, seen = typed_p.start, typed_p.unpaired, f"{style.p_symbol}{relation}{seen}"
        formats = [f"pvalue({places})"]
    elif bound_of(typed) and (sign := _BOUND.search(text, max(0, start - 20), start)):
        start, seen = sign.start(), relation + seen
        formats = [f"digits({places})"] if is_pvalue(value) else formats
    elif relation not in ("", "=", "≈"):
        return None  # a bound is no result, even if one equals it
    elif is_read:
        formats = [f"raw({places})"]
    elif formats[0].startswith("digits"):  # for .43, and for a hyphen as the minus sign
        formats += [f"correlation({places})", *([f"raw({places})"] if seen[0] == "-" else [])]
    for format in formats:
        signed = format.replace(")", ", sign=true)") if seen[0] == "+" else format
        reading = match._replace(format=format if "points" in format else signed)
        if reading.printed(value, style).translate(_AS_PRINTED) == seen.translate(_AS_PRINTED):
            return Edit(start, end, reading.expression(value), kept)
    return None


def replacing(typed: TypedNumber, edits: Iterable[Edit]) -> Diagnostic:
    """Some edits in a number's file as one replacement, from the first to the last."""
    text, (first, *_) = typed.source.text, (edits := sorted(edits))
    new, end = "", first.start
    for edit in edits:
        printed = text[edit.start : edit.end]
        value = typed.source.spelled("val", edit.expression, printed, edit.start)
        new += text[end : edit.start] + (edit.kept + value if edit.expression else "")
        end = edit.end
    line, columns = locate(text, first.start, end)
    old = " ".join(text[first.start : end].split())
    message = f"{old} -> {new}" if new else f"delete {old}"
    return Diagnostic(typed.file, line, message, subject=old, columns=columns, replacement=new)


def follow_bold(
    results: Results, edits: dict[Spot, Edit], chosen: Mapping[Spot, Candidate]
) -> list[Edit]:
    """Where bold marks the best of a column or else of a row, let the data say which is bold.

    Changes the expressions in `edits`, and returns the deletions of the typed bold.
    """
    marks = defaultdict(list)  # the deletions that take the bold from a cell. Its braces stay.
    for spot in next(iter(edits)).block:
        if spot.cell and spot.phrase[0] is spot:
            for mark in _BOLD.finditer(spot.typed.source.code, spot.cell.start, spot.cell.end):
                marks[spot].append(Edit(*mark.span(), ""))
    deletions: list[Edit] = []
    for rivals, best in _contests(marks.keys()):
        bold, bound = marks.keys() & rivals, [spot for spot in rivals if spot in edits]
        if not bold <= edits.keys():
            continue
        scale, keys = chosen[bound[0]].match.scale, [chosen[spot].match.key for spot in bound]
        typed = [f"{float(spot.number) / scale:g}" for spot in rivals if spot not in edits]
        parent, *others = {lineage(key)[-2] for key in keys}
        node = results.nodes.get(parent)
        is_all = isinstance(node, dict) and len(node) == len(keys) and not (others or typed)
        top = f"{parent}.values()|{best}" if is_all else f"[{', '.join(keys + typed)}]|{best}"
        places = bound[0].typed.numeral.decimals + 2 * (scale == 100)
        for spot, key in zip(bound, keys, strict=True):
            # A tie in print is a tie, if the author took it for one.
            rounding = f"|round({places})" if len(bold) > 1 else ""
            for member in spot.phrase:
                new = f"{edits[member].expression}|bold({key}{rounding} == {top}{rounding})"
                edits[member] = edits[member]._replace(expression=new)
        deletions += (mark for spot in bold for mark in marks[spot])
    return deletions


def _contests(bold: Collection[Spot]) -> _Contests:
    """The columns, or else the rows, whose bold cells are just those with their "max" or "min"."""
    columns, rows = _Contests(), _Contests()
    for axis, contests in enumerate((rows, columns)):
        for line in dict.fromkeys(tuple(spot.lines[axis].spots) for spot in bold):
            rivals = [spot for spot in line if spot.phrase[0] is spot]
            for pick in (max, min) if rivals[1:] else ():
                best = pick(spot.number for spot in rivals)
                if all((spot in bold) == (spot.number == best) for spot in rivals):
                    contests.append((rivals, pick.__name__))
                    break

    def merit(contests: _Contests) -> tuple[int, int]:
        """It should explain more of the bold, and then have best mean one thing."""
        explained = sum(spot in bold for rivals, _ in contests for spot in rivals)
        return explained, -len({best for _, best in contests})

    return max(columns, rows, key=merit)
