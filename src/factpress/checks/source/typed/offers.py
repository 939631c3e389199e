"""The edits that turn typed numbers into values, and leave the printed text as it is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic, locate
from factpress.checks.source.typed import TypedNumber
from factpress.checks.source.typed.candidates import Candidate
from factpress.checks.source.typed.index import Results
from factpress.checks.source.typed.layout import Spot
from factpress.checks.source.typed.matches import Match, bound_of, scale_of
from factpress.syntax.latex.numeric import number_places
from factpress.syntax.latex.vocabulary import DATA, FORMULA
from factpress.syntax.numerals import p_before, relation_before
from factpress.values.keys import lineage, members
from factpress.values.value import Value, is_pvalue

# A numeral with no markup inside it, and then its unit.
_PLAIN = re.compile(
    r"((?:[-+−.,·'\w]|\{[,.]\}|(?:\\,|[~\s])(?=\d))+(?:\s*\\times\s*10\^(?:\d|\{-?\d+\}))?)"
    r"((?:\\,|[~\s$])*\\?%)?"
)
_AS_PRINTED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "−0123456789", "^ \xa0\u2009\u202f")
_BOUND = re.compile(r"(?:\$\s*[<>]\s*\$|[<>]|\\text(?:less|greater)(?:\{\})?)(?:\s|~|\\,)*\Z")
_BOLD = re.compile(r"\\(?:textbf|mathbf|bm|boldsymbol)\s*(?=\{)|\\(?:bf|bfseries)\b\s*|\*\*")

_parsed_places = lru_cache(maxsize=1)(number_places)


class Edit(NamedTuple):
    start: int
    end: int
    expression: str  # empty to delete
    kept: str = ""  # dollar signs and braces of the span, whose partners lie outside it


class Offer(NamedTuple):
    """Replacements to make together or not at all: a phrase, or the clear cells of a table."""

    edits: list[Diagnostic]  # each has its columns and its replacement
    numbers: list[TypedNumber]
    reasons: list[str]  # what an author needs to judge it
    is_sure: bool


def edit_for(typed: TypedNumber, match: Match, value: Value) -> Edit | None:
    """The span that a value can replace with no change to the text, and its expression."""
    text, start, style = typed.source.text, typed.start, typed.style
    is_minus = text.startswith("$-$", start - 1)
    if not (plain := _PLAIN.fullmatch(text, start + 2 * is_minus, typed.end)):
        return None
    start, end, places = start - is_minus, plain.end(1), max(0, typed.numeral.decimals)
    seen = typed.text.removesuffix("%").strip()
    seen = seen.replace("-", "−") if typed.mode == FORMULA or is_minus else seen
    is_read = typed.mode == DATA or any(
        place.start <= start < place.end for place in _parsed_places(typed.source)
    )
    formats, kept = [match.format], ""
    if scale_of(match.format) == 100:
        unit = re.match(r"\\?%|[ ~]pp\b" if style.percent == "%" else r".{0,2}?\\?%", text[end:])
        if unit and not is_read:
            seen, end = seen + unit[0].strip("\\,~ "), end + unit.end()
        else:
            match, formats = match._replace(factor=100 * match.factor), [f"digits({places})"]
    relation, typed_p = (
        relation_before(typed.before, len(typed.before)),
        p_before(text, start, style),
    )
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


def phrase_edits(phrase: Sequence[Spot], chosen: Mapping[Spot, Candidate]) -> dict[Spot, Edit]:
    """An edit for each number of a phrase, or else for none."""
    found = (
        (x, edit_for(x.typed, chosen[x].match, chosen[x].value)) for x in phrase if x in chosen
    )
    edits = {spot: edit for spot, edit in found if edit}
    return edits if len(edits) == len(phrase) else {}


def offers_for(results: Results, chosen: Mapping[Spot, Candidate]) -> Iterator[Offer]:
    """One for each likely phrase of a file, except that a table's sure cells are one."""
    tables = defaultdict[int, dict[Spot, Edit]](dict)
    for first in (spot for spot in chosen if spot is spot.phrase[0]):
        is_wanted = first.table or any(x.typed.role == "quantity" for x in first.phrase)
        if not (is_wanted and (edits := phrase_edits(first.phrase, chosen))):
            continue
        is_sure, keys = all(chosen[x].is_sure for x in edits), [chosen[x].match.key for x in edits]
        if is_sure and first.table:
            tables[id(first.table)] |= edits
        elif any(chosen[spot].is_likely for spot in edits):
            abouts = (f"{key}: {about}" for key in keys if (about := results.abouts.get(key)))
            found = [replacing(first.typed, [edit]) for edit in edits.values()]
            yield Offer(found, [x.typed for x in edits], [first.typed.sentence, *abouts], is_sure)
    for edits in tables.values():
        deletions, numbers = _follow_bold(results, edits, chosen), [x.typed for x in edits]
        found = [replacing(numbers[0], [edit]) for edit in [*edits.values(), *deletions]]
        yield Offer(found, numbers, [], is_sure=True)


def replacing(typed: TypedNumber, edits: Iterable[Edit]) -> Diagnostic:
    """Some edits in a number's file as one replacement, from the first to the last."""
    text, (first, *_) = typed.source.text, (edits := sorted(edits))
    new, end = "", first.start
    for edit in edits:
        value = typed.source.spelled(
            "val", edit.expression, text[edit.start : edit.end], edit.start
        )
        new += text[end : edit.start] + (edit.kept + value if edit.expression else "")
        end = edit.end
    line, columns = locate(text, first.start, end)
    old = " ".join(text[first.start : end].split())
    message = f"{old} -> {new}" if new else f"delete {old}"
    return Diagnostic(typed.file, line, message, subject=old, columns=columns, replacement=new)


def _follow_bold(
    results: Results, edits: dict[Spot, Edit], chosen: Mapping[Spot, Candidate]
) -> list[Edit]:
    """Where bold marks the best of a column or else of a row, let the data say which is bold.

    Changes the expressions in `edits`, and returns the deletions of the typed bold.
    """
    table = [spot for spot in next(iter(edits)).table if spot.phrase[0] is spot]
    marks = {spot: found for spot in table if (found := _bold_marks(spot))}
    by_axis = []
    for axis in (1, 0):
        lines = {id(x.lines[axis].spots): x.lines[axis].spots for x in marks}.values()
        contests = ([spot for spot in line if spot.phrase[0] is spot] for line in lines)
        by_axis.append([(x, best) for x in contests if (best := _best(x, marks))])
    deletions: list[Edit] = []
    # The axis that explains more of the bold, and then the one on which best means one thing.
    ranks = [
        (sum(len({*x} & {*marks}) for x, _ in won), -len({b for _, b in won})) for won in by_axis
    ]
    for rivals, best in by_axis[ranks.index(max(ranks))]:
        bold, bound = marks.keys() & rivals, [spot for spot in rivals if spot in edits]
        if not bold <= edits.keys():
            continue
        reading, keys = chosen[bound[0]].match, [chosen[spot].match.key for spot in bound]
        scale = reading.factor * scale_of(reading.format)
        typed = [f"{float(x.typed.numeral.number) / scale:g}" for x in rivals if x not in edits]
        parent = lineage(keys[0])[-2]
        is_all = {lineage(key)[-2] for key in keys} == {parent} and not typed
        is_all = is_all and len(members(results.nodes[parent])) == len(keys)
        is_all = is_all and isinstance(results.nodes[parent], dict)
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


def _bold_marks(spot: Spot) -> list[Edit]:
    """The deletions that take the bold from a cell. Its braces stay."""
    assert spot.cell
    found = _BOLD.finditer(spot.typed.source.code, spot.cell.start, spot.cell.end)
    return [Edit(*mark.span(), "") for mark in found]


def _best(rivals: Sequence[Spot], bold: Mapping[Spot, object]) -> str:
    """Either "max" or "min", if the bold cells are exactly those that have that number."""
    for name, pick in (("max", max), ("min", min)) if rivals[1:] else ():
        best = pick(spot.typed.numeral.number for spot in rivals)
        if all((spot in bold) == (spot.typed.numeral.number == best) for spot in rivals):
            return name
    return ""
