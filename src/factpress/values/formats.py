"""Turn a value into printed nodes. Rounding is decimal, half away from zero, and never misleads."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from factpress.values.dates import Date, moment
from factpress.values.options import Format
from factpress.values.printed import Digits, Group, Look, Markup, Printed, Symbol, Text, roles
from factpress.values.rounding import WIDE, as_decimal, default_places, rounded, significant
from factpress.values.statistics import Statistic
from factpress.values.style import DEFAULT, Style
from factpress.values.value import PValue, TeX, Unprintable, Value
from factpress.values.words import spell

STAR_LEVELS = (0.05, 0.01, 0.001)  # a p-value earns a star for each level that it is below
_THRESHOLDS = [Decimal(text) for text in ("0.001", "0.01", "0.05", "1")]
_LEVEL = re.compile(
    r"(\d\d(?:\.\d+)?) ?% (?:[^\W\d][\w-]* ){0,3}?"
    r"(CI|CrI|HDI|confidence|credible|prediction|interval)"
)
_KINDS = {"CrI": "CrI", "credible": "CrI", "HDI": "HDI", "prediction": "PI"}
_RANGE = re.compile(r"\b(?:IQR|(?:inter)?quartiles?|range)\b", re.I)
_EQUALS = Symbol("=", "relation")


def format_value(value: Value, style: Style = DEFAULT, *, in_table: bool = False) -> Printed:
    """A single value in its format. A table has no "p =", and no level before an interval."""
    if value.is_bold:
        return Group((format_value(value.changed(is_bold=False), style),), "bold")
    content = ("yes" if value.value else "no") if isinstance(value.value, bool) else value.value
    if str(value.format).startswith("date") or (isinstance(content, Date) and not value.format):
        return _date(content, style, with_time=not value.format)
    if isinstance(content, str):
        if value.parsed_format not in (None, Format("raw", None)):
            raise Unprintable(f"it is the text {content!r}, and {value.format} needs a number")
        words = Markup(content) if isinstance(value, TeX) else Text(content)
        return Group((words,), "raw") if value.format else words
    parts = format_parts(value, style)
    printed = parts.get("value", Group(()))
    if isinstance(value, Statistic):
        printed = _statistic(value.name, parts, style)
    elif "low" in parts:
        printed = _estimate(parts, None if in_table else interval_level(value.about), style)
    elif "spread" in parts:
        printed = Group((printed, Symbol(" ± "), parts["spread"]), "unbroken")
    elif "value" in parts and str(value.format).startswith("pvalue") and not in_table:
        printed = p_statement(printed, style)
    stars = format_stars(value.details["p"].value) if "p" in value.shown else ()
    return Group((printed, *stars) if parts else stars) if stars else printed


def format_parts(value: Value, style: Style = DEFAULT) -> dict[str, Group]:
    """Each number that `value` shows, by the name of its part. A lone number is the "value"."""
    if isinstance(value, Statistic):
        ungrouped = replace(style, thousands="")  # or F(2, 1,200) would seem to have three
        return {
            name: format_parts(part, ungrouped if name.startswith("df") else style)["value"]
            for name, part in value.parts().items()
        }
    number, shown = as_decimal(value.value), value.shown
    if value.parsed_format:
        format = value.parsed_format
    elif "low" in shown or "spread" in shown:
        format = Format("digits", value.places_needed(value.usual_places()))
    elif 0 < abs(number) < Decimal("1e-6"):
        format = Format("sci", 2)
    else:
        format = Format("digits", default_places(number))
    if format.name == "currency" and format.places is None:  # no cents on a large or whole amount
        format = replace(format, places=0 if abs(number) >= 100 or number % 1 == 0 else 2)
    parts = {}
    if "value" in shown:
        parts["value"] = _number(number, format, style, isinstance(value, PValue))
    for end in ("low", "high") if "low" in shown else ():
        parts[end] = _end_of_interval(as_decimal(value.details[end].value), format, style)
    if "spread" in shown:
        spread = value.details["spread"]
        format = replace(spread.parsed_format or format, sign=False)
        parts["spread"] = _number(as_decimal(spread.value), format, style)
    return parts


def format_label(number: float, style: Style) -> Group:
    """A number that names a row or a column: all its digits, and no marks between thousands."""
    exact = as_decimal(number)
    return fixed(exact, _all_places(exact), replace(style, thousands=""))


def format_stars(p: Any, levels: Sequence[float] = STAR_LEVELS) -> tuple[Symbol, ...]:
    """The stars that a p-value earns, as one symbol or none."""
    _require_probability(as_decimal(p))
    stars = "*" * sum(p < level for level in levels)
    return (Symbol(stars, "stars"),) if stars else ()


def p_symbol(style: Style) -> Group:
    return Group((Symbol(style.p_symbol, "p"),), style.p_look)


def p_statement(number: Group, style: Style) -> Group:
    """A p-value's digits, or its bound, after its symbol and its relation."""
    is_bound = roles(number)[0] == "relation"
    relation = number.parts[0] if is_bound else _EQUALS
    statement = fill(style.pvalue, p=p_symbol(style), relation=relation, number=number.parts[-1])
    return replace(statement, look="unbroken")


def fill(form: str, **fields: Printed) -> Group:
    """One of a style's forms, such as "[{low}, {high}]", with its fields filled in."""
    parts = enumerate(re.split(r"\{(\w+)\}", form))
    return Group(
        tuple(fields[part] if place % 2 else Symbol(part) for place, part in parts if part)
    )


def interval_level(about: str) -> str | None:
    """The "90% CI" that an estimate's meaning names: empty for a range, None if it is silent."""
    if found := _LEVEL.search(about):
        return f"{found[1]}% {_KINDS.get(found[2], 'CI')}"
    return "" if _RANGE.search(about) else None


def _date(content: Any, style: Style, with_time: bool) -> Text:
    if not (when := moment(content)):
        raise Unprintable(f"it is {content!r}, and date needs a date such as 2024-03-05")
    if style.is_english:
        form = "{0:%B} {0.day}, {0.year}" if style.locale == "en_US" else "{0.day} {0:%B} {0.year}"
        day = form.format(when)
    else:
        from babel.dates import format_date

        day = format_date(when, "long", style.locale)
    time = f", {when:%H:%M:%S}".removesuffix(":00") if with_time and "T" in content else ""
    return Text(day + time)


def format_interval(low: Printed, high: Printed, style: Style) -> Group:
    is_signed = {"sign", "relation"} & {roles(low)[0], roles(high)[0]}
    form = style.signed_interval if is_signed and style.signed_interval else style.interval
    return replace(fill(form, low=low, high=high), look="unbroken")


def _estimate(parts: dict[str, Group], level: str | None, style: Style) -> Group:
    interval = format_interval(parts["low"], parts["high"], style)
    if "value" not in parts:
        return interval
    percent = style.percent.replace("~", "\N{NO-BREAK SPACE}")
    level = (level or "").replace(".", style.decimal).replace("%", percent)
    form = style.levelled if level and style.levelled else "{value}~" + style.enclosed
    return fill(form, **parts, interval=interval, level=Group((Text(level),), "unbroken"))


def _end_of_interval(end: Decimal, format: Format, style: Style) -> Group:
    """Only the point estimate shows a plus sign, or the unit of `points`."""
    if format.name == "pvalue":
        raise Unprintable("pvalue does not apply to it")
    unit = False if format.name == "points" else format.unit
    return _number(end, replace(format, sign=False, unit=unit), style)


def _statistic(name: str, parts: dict[str, Group], style: Style) -> Group:
    def equation(left: Printed, right: Printed) -> Group:
        return fill("{left} {equals} {right}", left=left, equals=_EQUALS, right=right)

    # Latin symbols are italic. Greek ones come from the math font, and are so already.
    symbol: list[Printed] = [Group((Text(name),), "italic" if name.isascii() else "")]
    sizes = [part for which, part in parts.items() if which.startswith("df")]
    if "n" in parts:
        sizes.append(equation(Group((Text("N"),), "italic"), parts["n"]))
    for place, size in enumerate(sizes):
        symbol += [Symbol(style.separator if place else "("), size]
    test = equation(Group((*symbol, Symbol(")")) if sizes else tuple(symbol)), parts["value"])
    if "p" not in parts:
        return Group((test,), "unbroken")
    test = Group((test, Symbol(style.separator.strip())), "unbroken")
    return Group((test, Symbol(" "), p_statement(parts["p"], style)))


def _number(number: Decimal, format: Format, style: Style, is_pvalue: bool = False) -> Group:
    places = format.places or 0
    plus = format.name == "points" if format.sign is None else format.sign
    if format.sign and (is_pvalue or format.name == "pvalue"):
        raise Unprintable("it is a p-value, which takes no sign")
    if format.commas is False:
        style = replace(style, thousands="")

    def with_unit(printed: Group, unit: str) -> Group:
        parts = printed.parts if format.unit is False else (*printed.parts, Symbol(unit, "unit"))
        return replace(printed, parts=parts)

    match format.name:
        case "pvalue":
            return _pvalue(number, format.places, style)
        case "digits" if is_pvalue:
            return _pvalue(number, max(places, 1), style)
        case "digits":
            return fixed(number, places, style, plus)
        case "correlation":
            if abs(significant(number, 12)) > 1:
                raise Unprintable(f"it is {number}, and a correlation lies between -1 and 1")
            return fixed(number, places, style, plus, "correlation")
        case "percent":
            return with_unit(_percent(number, places, style, plus), style.percent)
        case "points":
            points = fixed(number.scaleb(2, WIDE), places, style, plus).parts
            look: Look = "" if format.unit is False else "unbroken"
            return with_unit(Group(points, look, float(rounded(number, places + 2))), " pp")
        case "times":
            return with_unit(fixed(number, places, style, plus), "×")
        case "currency":
            amount = fixed(number, places, style, plus)
            return amount if format.unit is False else _money(amount, str(format.code), style)
        case "compact":
            return _compact(number, places, style, plus)
        case "sci":
            if is_pvalue:
                places = _honest_places(number, places, lambda n: significant(number, n + 1))
            return _scientific(significant(number, places + 1), places, style, plus, format.e)
        case "words":
            if places:
                raise Unprintable("words takes no decimal places")
            if number != number.to_integral_value():
                raise Unprintable(f"it is {number}, and words needs a whole number")
            if not style.is_english:
                return fixed(number, 0, style, plus)
            words = f"plus {spell(int(number))}" if plus and number > 0 else spell(int(number))
            return Group((Text(words),), number=float(number))
    if format.places is None:
        places = _all_places(number)
    elif is_pvalue:
        places = _honest_places(number, places, lambda n: rounded(number, n))
    return replace(fixed(number, places, Style(thousands="", minus="-"), plus), look="raw")


def _all_places(number: Decimal) -> int:
    return max(0, -int(number.normalize(WIDE).as_tuple().exponent))


def fixed(number: Decimal, places: int, style: Style, plus: bool = False, kind: str = "") -> Group:
    """A sign, unless the number rounds to zero, and then the digits. `kind` names its format."""
    number = rounded(number, places)
    marks = "," if abs(number) >= style.grouped_from else ""
    whole, _, fraction = f"{number.copy_abs():{marks}f}".partition(".")
    if whole == "0" and fraction and kind in style.without_zero:
        whole = ""
    digits = Digits(whole.replace(",", style.thousands), fraction and style.decimal + fraction)
    sign = style.minus if number < 0 else "+" if plus and number > 0 else ""
    return Group((Symbol(sign, "sign"), digits) if sign else (digits,), number=float(number))


def _percent(share: Decimal, places: int, style: Style, plus: bool) -> Group:
    percent, step = rounded(share.scaleb(2, WIDE), places), Decimal(1).scaleb(-places)
    if 0 < share < 1 and percent in (0, 100):
        relation, bound = (">", 100 - step) if percent else ("<", step)
        return Group((Symbol(relation, "relation"), *fixed(bound, places, style, plus).parts))
    return replace(fixed(percent, places, style, plus), number=float(percent.scaleb(-2, WIDE)))


def _money(amount: Group, code: str, style: Style) -> Group:
    """The amount with its currency's symbol, on the side that the language has it."""
    from babel import Locale, numbers

    if not numbers.is_currency(code):
        raise Unprintable(f"{code} is not the code of a currency, such as USD or EUR")
    name = numbers.get_currency_symbol(code, style.locale)
    name = name if re.fullmatch("[A-Za-z.$€£¥]+", name) else code  # which every font has
    symbol, (*sign, digits) = Group((Text(name),), "unbroken"), amount.parts
    if "¤" in Locale.parse(style.locale).currency_formats["standard"].suffix[0]:
        return replace(amount, parts=(*sign, digits, Symbol("~"), symbol))
    gap = [Symbol("~")] if name[-1].isalpha() else []
    return replace(amount, parts=(*sign, symbol, *gap, digits))


def _compact(number: Decimal, places: int, style: Style, plus: bool) -> Group:
    if abs(number) < 1000 and number == number.to_integral_value():
        places = 0
    for power in range(0, 13, 3):
        scaled = rounded(number.scaleb(-power, WIDE), places)
        if abs(scaled) < 1000:
            break
    suffix = Text(["", *style.multiples][power // 3])
    parts = (*fixed(scaled, places, style, plus).parts, suffix)
    return Group(parts, "unbroken", float(scaled.scaleb(power, WIDE)))


def _scientific(number: Decimal, places: int, style: Style, plus: bool, e: int | None) -> Group:
    if not number:
        return fixed(number, 0, style)
    mantissa = fixed(number.scaleb(-number.adjusted(), WIDE), places, style, plus)
    if e:
        exponent = Text(f"e{number.adjusted():+0{e + 1}}")
        return Group((*mantissa.parts, exponent), "unbroken", float(number))
    power = Group(fixed(Decimal(number.adjusted()), 0, style).parts, "superscript")
    return Group((*mantissa.parts, Symbol(" × "), Digits("10"), power), "unbroken", float(number))


def _honest_places(p: Decimal, places: int, to_places: Callable[[int], Decimal]) -> int:
    """The fewest places, from `places` up, that leave `p` on its own side of every threshold."""
    while any(to_places(places).compare(level) != p.compare(level) for level in _THRESHOLDS):
        places += 1
    return places


def _require_probability(p: Decimal) -> None:
    if not 0 <= p <= 1:
        raise Unprintable(f"it is {p}, and a p-value lies between 0 and 1")


def _pvalue(p: Decimal, places: int | None, style: Style) -> Group:
    """Its digits, after a < or > at either end of the scale. With no `places`, the style's."""
    _require_probability(p)
    if places is None:
        places = style.p_places[sum(significant(p, 2) < Decimal(x) for x in ("0.1", "0.01"))]
    step = Decimal(1).scaleb(-places)
    if p < (least := min(step, _THRESHOLDS[0])):
        return bound("<", least, style)
    if rounded(p, places) == 1 and (p < 1 or not style.p_reaches_one):
        return bound(">", 1 - step, style)
    places = _honest_places(p, places, lambda n: rounded(p, n))
    return fixed(p, places, style, kind="pvalue")


def bound(relation: str, p: Decimal, style: Style) -> Group:
    """A limit for a p-value, such as < 0.001."""
    digits = fixed(p, -int(p.as_tuple().exponent), style, kind="pvalue")
    gap = [Symbol(" ")] if "{relation} " in style.pvalue else []
    return Group((Symbol(relation, "relation"), *gap, *digits.parts), "unbroken")
