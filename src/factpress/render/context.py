"""Check each printed value against the LaTeX around it."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any

from factpress.base.diagnostics import locate
from factpress.render.rendering import Rendering, Use
from factpress.syntax.latex.numeric import NumberPlace, number_places
from factpress.syntax.latex.source import Group, Source
from factpress.syntax.numerals import TypedP, p_before, unit_at
from factpress.values import printed
from factpress.values.printed import Grid, Symbol, leaves, roles
from factpress.writers import latex

_TYPED_SIGN = re.compile(r"(?:[\s(~$\[]|\A)(?:[-+−]|\\pm\s*)\$?\Z")
# After a word, as in `label=`, an equals sign sets an option.
_EQUATION = re.compile(r"(?:\b\w|\\\w+|[)}])[\s~$]*=[\s~$]*\Z")
_IN_PROSE = re.compile(r"(?<![\\\w])[^\W\d]{3,}[ ~]\Z")  # after a word that is no command
_FINAL_FORMAT = re.compile(r"\s*\|\s*(?:digits|pvalue|round)\b(\(\d+\))?\Z")


def check_context(rendering: Rendering) -> None:
    """Report values that TeX would misread, or that repeat or contradict the text beside them."""
    pieces = [piece for piece in rendering.pieces if piece.kind != "comment"]
    whole, ends = rendering.whole(), accumulate(len(piece.text) for piece in pieces)
    values = [
        (range(end - len(piece.text), end), rendering.uses[piece.use])
        for piece, end in zip(pieces, ends, strict=True)
        if piece.kind == "value" and piece.use is not None
        if rendering.uses[piece.use].value is not None
    ]
    edges = [0, *(edge for span, _ in values for edge in (span.start, span.stop))]
    for (span, use), previous_end in zip(values, edges[::2], strict=False):
        if not (printed.is_words(use.printed) or isinstance(use.printed, Grid)):
            before = whole.text[max(previous_end, span.start - 80) : span.start]
            _check_before(rendering, use, before)
            _check_after(rendering, use, unit_at(whole.text, span.stop)[0])
            has_point = rendering.style.decimal == "," and use.raw and "." in use.text
            if has_point and _IN_PROSE.search(before) and not whole.depth_at(span.start):
                message = f"it prints '{use.text}' in a document that has a decimal comma"
                rendering.report(use, message, "raw is for TeX to read; write |digits(2) in text")
    if values := [(span, use) for span, use in values if not printed.is_bare_numeral(use.printed)]:
        styles = list(map(Source.of, rendering.local_styles().values()))
        for name, argument in _arguments(whole, styles, _follows_p):
            for span, use in values:
                if span.start in argument and _states_p(use):
                    message = f"it prints '{use.text}' after the 'p =' of \\{name}"
                    rendering.report(use, message, f"write it without \\{name}")
        if words := [(span, use) for span, use in values if printed.is_words(use.printed)]:
            inside = [argument for _, argument in _arguments(whole, styles, _is_in_formula)]
            _box(rendering, {id(use) for at, use in words if any(at.start in x for x in inside)})
        for place in number_places(whole, *styles):
            for span, use in values:
                if span.start < place.end and place.start < span.stop:
                    _check_number_place(rendering, use, span.start, place, whole)


def _states_p(use: Use) -> bool:
    """Whether it prints as p = 0.03, or as the bound of a p-value, < 0.001."""
    return roles(use.printed)[:1] in (["p"], ["relation"]) and "unit" not in roles(use.printed)


def _check_before(rendering: Rendering, use: Use, before: str) -> None:
    parts, prints = roles(use.printed), f"it prints '{use.text}' straight after"
    if _states_p(use) and (typed := p_before(before, len(before), rendering.style)):
        hint = f"drop the typed 'p {typed.relation}'; |pvalue prints the p and its relation"
        if not typed.is_plain:
            hint += ", and after a symbol of your own, |sci prints the number alone"
        message = f"{prints} 'p {typed.relation}'"
        rendering.report(use, message, hint, **_without_second_p(rendering, use, typed))
    elif "relation" in parts and _EQUATION.search(before):
        is_bound = parts[0] == "relation"  # "= <0.1%" is clumsy, but true
        hint = "drop the sign" if is_bound else "drop what comes before it, or print its .value"
        rendering.report(use, f"{prints} an equals sign", hint, warning=is_bound)
    elif parts[:1] == ["sign"] and _TYPED_SIGN.search(before):
        hint = "drop the typed sign and write sign=true in the format, or print its |abs"
        rendering.report(use, f"{prints} another sign", hint)


def _without_second_p(rendering: Rendering, use: Use, typed: TypedP) -> dict[str, Any]:
    """The edit that leaves one p and one relation, if the author's file has both side by side."""
    source, expression = rendering.sources[use.file], use.expression
    if (
        not (written := p_before(source, use.offset, rendering.style))
        or written.relation != typed.relation
    ):
        return {}
    final = _FINAL_FORMAT.search(expression)
    stem, places = (expression[: final.start()], final[1] or "") if final else (expression, "")
    agrees = Symbol(typed.relation, "relation") in leaves(use.printed)
    if written.is_plain and (agrees or typed.relation == "="):
        start, kept = written.start, written.unpaired
        expression = expression if roles(use.printed)[0] == "p" else f"{stem}|pvalue{places}"
    elif agrees and typed.relation == "=":
        start, kept, expression = use.offset, "", f"{stem}|digits{places or '(3)'}"
    else:
        return {}
    value = rendering.files.source(use.file).spelled("val", expression, "", use.offset)
    return _edit(source, start, use.end, kept + value)


def _check_after(rendering: Rendering, use: Use, unit: str) -> None:
    if unit and "unit" in roles(use.printed):
        source, edit = rendering.sources[use.file], {}
        typed = source[use.end : unit_at(source, use.end)[1]]
        if typed and use.text.endswith(unit) and not re.search(r"[{}()]|(?<!\\)%", typed):
            edit = _edit(source, use.end, use.end + len(typed), "$" * typed.count("$"))
        message = f"it prints '{use.text}', and the text adds another unit"
        rendering.report(use, message, f"drop the '{unit}' after it", **edit)
    elif unit and use.is_share:
        format = "percent" if unit == "%" else "points"
        message = f"it prints '{use.text}', which seems to be a share of 1, before a typed '{unit}'"
        hint = f"write |{format} and drop the '{unit}'; if it is in {format} already, write |digits"
        rendering.report(use, message, hint)


def _edit(source: str, start: int, end: int, replacement: str) -> dict[str, Any]:
    line, columns = locate(source, start, end)
    return {"line": line, "columns": columns, "replacement": replacement}


def _follows_p(body: Group, offset: int) -> object:
    return p_before(body.text, offset)


def _is_in_formula(body: Group, offset: int) -> object:
    return Source.of(body.text).in_math(offset)


def _box(rendering: Rendering, boxed: set[int]) -> None:
    """Keep the words of the uses with these ids upright, since a macro puts them in a formula."""
    for place, piece in enumerate(rendering.pieces):
        if piece.kind == "value" and id(use := rendering.uses[piece.use or 0]) in boxed:
            rendering.pieces[place] = piece._replace(text=latex.write(use.printed, in_math=True))


def _arguments(
    whole: Source, styles: list[Source], is_wanted: Callable[[Group, int], object]
) -> Iterator[tuple[str, range]]:
    """Each argument whose # stands at a wanted place in its macro's body, with the macro's name."""
    for macro in (macro for source in [whole, *styles] for macro in source.definitions):
        for parameter in re.finditer(r"#(\d)", macro.body.text):
            number = int(parameter[1]) - macro.has_option
            if number > 0 and is_wanted(macro.body, parameter.start()):
                for command in whole.commands(macro.name, arguments=number):
                    yield macro.name, range(command.arguments[-1].start, command.arguments[-1].end)


def _check_number_place(
    rendering: Rendering, use: Use, start: int, place: NumberPlace, whole: Source
) -> None:
    """Refuse a value that is more than a bare numeral, at `start`, if TeX would misread it."""
    grid = use.printed if isinstance(use.printed, Grid) else None
    if place.depth is None:  # a drawing may have text for its coordinates
        is_number = not isinstance(use.value, str) or place.name.startswith("\\")
        misread = is_number and place.start <= start and not grid
    else:  # in a table's cell, only the marks among the digits are misread
        starts = [start] if printed.has_marks(use.printed) else []
        if grid:
            cells = [x for row in grid.rows for x in row if printed.has_marks(x.content)]
            spans = latex.cell_spans(grid) if cells else {}
            starts = [start + spans[cell.key][0][0] for cell in cells if cell.key]
        inside = (at for at in starts if place.start <= at < place.end)
        misread = place.depth in map(whole.depth_at, inside)
    if misread:
        shown = "its thousands separators or decimal commas" if grid else f"'{use.text}'"
        message = f"TeX reads a number in {place.name}, and would misread {shown}"
        rendering.report(use, message, "end the expression with |raw, as in x|round(2)|raw")
        rendering.complete = False
