"""All that an expression can call: formats, filters, tests and the helpers of conditions."""

import inspect
import math
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial, wraps
from itertools import pairwise
from typing import Any

from jinja2 import Undefined, pass_context, pass_environment
from jinja2.filters import FILTERS as JINJA_FILTERS
from jinja2.filters import make_attrgetter
from jinja2.runtime import Context
from jinja2.tests import TESTS as JINJA_TESTS

from factpress.render import limits
from factpress.render.expressions.traced import (
    GIVE_A_SOURCE,
    Misuse,
    Traced,
    comparable,
    compare,
    current,
    defined,
    origins_of,
    plain,
    refuse_mapping,
    refuse_numeral_as_text,
    series,
    trace,
)
from factpress.values.formats import format_value
from factpress.values.keys import Column
from factpress.values.options import FORMATS, make_format
from factpress.values.rounding import as_decimal, rounded
from factpress.values.statistics import Statistic
from factpress.values.tables import in_form, picked, reformatted
from factpress.values.value import StoredTable, TeX, Value, is_missing, is_number, is_pvalue
from factpress.values.words import spells_a_quantity
from factpress.writers import latex

Function = Callable[..., Any]

_REARRANGING = "first last list reverse sort unique map select reject selectattr rejectattr min max"
_FOR_TEXT = "lower upper capitalize title trim string"
_JINJAS_TESTS = """== != < <= > >= eq ne lt le gt ge equalto lessthan greaterthan odd even
    divisibleby true false boolean integer float number string mapping"""
_RELATIONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
_PASSED_BY_JINJA = ("environment", "context", "eval_ctx")
_ROUNDINGS = {"common": "ROUND_HALF_UP", "ceil": "ROUND_CEILING", "floor": "ROUND_FLOOR"}


def _format(name: str, value: Any, /, *arguments: Any, **options: Any) -> Any:
    return _formatted(value, str(make_format(name, *plain(arguments), **plain(options))))


def _formatted(value: Any, spec: str) -> Any:
    if isinstance(value, list | tuple):
        return [_formatted(item, spec) for item in value]
    if not isinstance(value, Traced):
        return value  # a literal, which is refused when it is printed
    if isinstance(value.content, StoredTable):
        return value.derived(reformatted(value.value, spec))
    if isinstance(value.content, list):
        return value.derived([_formatted(item, spec) for item in value])
    if isinstance(value.content, dict):
        entries = {plain(label): _formatted(item, spec) for label, item in value.pairs()}
        return value.derived(type(value.content)(entries))
    if spec.startswith("raw"):
        value = _point(value)
    if spec.startswith("pvalue"):
        value = _p_of(value)
    return value.formatted(spec)


def _point(value: Traced) -> Traced:
    """An estimate's or a statistic's own number, unless a filter has chosen what it shows."""
    node = value.value
    is_whole = isinstance(node, Statistic) or node.shown == ("value", "low", "high")
    point = value.member("value") if is_whole and "p" not in node.shown else None
    return value if point is None else point


def _interval(value: Any) -> Traced:
    if not (isinstance(value, Traced) and "low" in value.value.details):
        raise TypeError("interval needs an Estimate")
    return value.printed_as(value.node.changed(shown=("low", "high")))


def _table(value: Any, filter: str) -> Traced:
    if not (isinstance(value, Traced) and isinstance(value.content, StoredTable)):
        raise TypeError(f"{filter} needs a table")
    return value


def _pick(value: Any, rows: Any = None, columns: Any = None) -> Traced:
    lists = (x if x is None or isinstance(x, list) else [x] for x in plain([rows, columns]))
    return _table(value, "pick").printed_as(picked(value.value, *lists))


def _number(value: Any, filter: str) -> Traced:
    value = defined(value)
    if not isinstance(value, Traced):
        message = f"{filter} is given a typed value: it does not come from a result or a constant"
        raise Misuse(message, GIVE_A_SOURCE)
    if not is_number(comparable(value)):
        raise TypeError(f"{filter} needs a single number, which {value.name} is not")
    return value.printed_as(value.value)


def _with_detail(value: Traced, name: str, detail: Traced) -> Traced:
    node = value.value
    if name in node.shown:
        raise TypeError(f"{value.name} already has its {name}")
    if name == "spread" and (isinstance(node, Statistic) or "low" in node.shown):
        raise TypeError(f"a spread follows one number, and {value.name} shows several")
    details = {**node.details, name: detail.value}
    outcome = value.printed_as(node.changed(details=details, shown=(*node.shown, name)))
    outcome.origins = value.origins | detail.origins
    return outcome


def _pm(value: Any, sd: Any = None) -> Traced:
    """`value ± sd`, by default a cell's own. A spread with no format takes the value's."""
    value = _number(value, "pm")
    if sd is None:
        if not (own := value.value.details.get("spread") or value.value.details.get("sd")):
            raise Misuse(f"{value.name} has no spread of its own", "give one, as in mean|pm(sd)")
        return _with_detail(value, "spread", value.derived(own))
    sd = _number(sd, "pm")
    if sd.content < 0:
        raise ValueError(f"a spread cannot be negative, and {sd.name} is {sd.content}")
    return _with_detail(_point(value), "spread", _point(sd))


def _p_of(value: Traced) -> Traced:
    p = value.member("p") if isinstance(value.node, Statistic) else value
    if p is None:
        raise TypeError(f"{value.name} has no p-value")
    return p


def _stars(value: Any, p: Any = None) -> Traced:
    """`p|stars` prints the stars alone, and `x|stars(p)` prints them behind x."""
    value = _number(value, "stars")
    test = _p_of(value if p is None else _number(p, "stars"))
    if p is not None:
        return _with_detail(value, "p", test)
    if not is_pvalue(test.node):  # or a coefficient below 0.05 would print as a star
        raise Misuse(
            f"{test.name} is not known to be a p-value",
            "write x|stars(p) for a number with its stars, or p|pvalue|stars for the stars alone",
        )
    return test.derived(test.node.changed(details={"p": test.node}, shown=("p",)))


def _bold(value: Any, condition: Any) -> Traced:
    """In bold if the condition holds, so that the bold in an author's table follows the data."""
    if not isinstance(comparable(condition), bool):
        raise TypeError("bold takes a condition, as in x|bold(x == scores|max)")
    return _number(value, "bold").printed_as(value.value.changed(is_bold=bool(condition)))


def share_format(value: Any, name: str, *arguments: Any, **options: Any) -> Any:
    """Apply the format that ends `a if c else b|percent` to a number in an earlier branch."""
    if not (isinstance(value, Traced) and is_number(value.content)):
        return value
    formatted = FORMATTING[name](value, *arguments, **options)
    is_count = isinstance(value.content, int) and name in ("percent", "points")
    has_other_format = not str(value.value.format or name).startswith(name)
    if (is_count or has_other_format) and str(formatted) != str(value):
        raise Misuse(
            f"the final |{name} applies to every branch, so {value.name} prints as {formatted}",
            f"say which with brackets: (a if c else b)|{name} or a if c else (b|{name})",
        )
    return formatted


FORMATTING: dict[str, Function] = {
    **{name: partial(_format, name) for name in FORMATS},
    "interval": _interval,
    "long": lambda value: _table(value, "long").printed_as(in_form(value.value, "long")),
    "rows": lambda value: _table(value, "rows").printed_as(in_form(value.value, "rows")),
    "bold": _bold,
    "pm": _pm,
    "stars": _stars,
}


def check_length(size: int) -> None:
    if size > limits.ITEMS:
        raise limits.LimitExceeded(f"a computed text or list is longer than {limits.ITEMS:,}")


def keeping_format(outcome: Any, value: Any) -> Any:
    """`outcome` in the format of `value`. A change of sign does not change the unit."""
    traced = trace(outcome, value)
    source = value.value if isinstance(value, Traced) else Value(None)
    format = source.parts().get("value", source).format
    return traced.formatted(format) if isinstance(format, str) else traced


def staying_raw(outcome: Any, *operands: Any) -> Any:
    """`outcome`, raw if the results among its operands are, so that a year gains no comma."""
    formats = {operand.value.format for operand in operands if isinstance(operand, Traced)}
    return outcome.formatted("raw") if formats == {"raw"} else outcome


def _int(value: Any, base: Any = None) -> Any:
    whole = int(comparable(value)) if base is None else int(comparable(value), plain(base))
    return staying_raw(trace(whole, value), value)


def _abs(value: Any) -> Any:
    size = keeping_format(abs(comparable(value)), value)
    format = isinstance(size, Traced) and size.value.parsed_format
    is_signed = format and (format.sign or format.name == "points")
    return size.formatted(str(replace(format, sign=False))) if format and is_signed else size


def _round(value: Any, precision: Any = 0, method: str = "common") -> Any:
    """Half away from zero, as the formats do. The outcome prints with `precision` decimals."""
    number, precision = comparable(value), plain(precision)
    if not is_number(number):
        raise TypeError("round needs a single number")
    if abs(precision) > 20:
        raise ValueError("round takes at most 20 places")
    if method not in _ROUNDINGS:
        raise ValueError(f"round's method is one of {', '.join(_ROUNDINGS)}, not {method!r}")
    number = rounded(as_decimal(number), precision, _ROUNDINGS[method])
    outcome = trace(float(number) if precision > 0 else int(number), value)
    if isinstance(value, Traced) and value.term:
        outcome.term = value.term._replace(is_rounded=True)
    if not isinstance(value, Traced) or precision <= 0:
        return staying_raw(outcome, value)
    return (value if is_pvalue(value.value) else outcome).formatted(f"digits({precision})")


@pass_environment
def _sum(environment: Any, values: Any, attribute: Any = None) -> Any:
    items = list(map(make_attrgetter(environment, attribute), series(values)))
    return trace(sum(map(comparable, items)), items, values)


def concatenate(parts: list[Any], separator: Any = "") -> Any:
    """Join values, each in its own format. With a typed number, the text has no trace."""
    texts = [str(part) for part in parts]
    check_length(sum(map(len, texts)) + len(str(separator)) * len(texts))
    text = str(separator).join(texts)
    literals = " ".join(str(part) for part in [*parts, separator] if not isinstance(part, Traced))
    if re.search(r"\d", literals) or spells_a_quantity(literals):
        return text
    if not any(map(_is_tex, [*parts, separator])):
        return trace(text, parts)

    nodes = (x.value if isinstance(x, Traced) else Value(str(x)) for x in [separator, *parts])
    between, *written = (latex.write(format_value(node, current().style)) for node in nodes)
    return trace(TeX(between.join(f"{{{part}}}" for part in written)), parts, separator)


def _is_tex(value: Any) -> bool:
    return isinstance(value, Traced) and isinstance(value.node, TeX)


def _text(value: Any) -> str:
    if _is_tex(value):
        raise TypeError(f"{value.name} is LaTeX, which a filter for text would break")
    return str(value)


@pass_environment
def _join(environment: Any, values: Any, d: Any = "", attribute: Any = None) -> Any:
    return concatenate(list(map(make_attrgetter(environment, attribute), values)), d)


def _replace(value: Any, old: Any, new: Any) -> Any:
    parts = _text(value).split(str(old))
    return concatenate([trace(part, value) for part in parts], new)


def _computing(function: Function, prepare: Function = comparable) -> Function:
    """A filter that works on bare data, and whose outcome inherits the trace of its subject."""

    @wraps(function)
    def apply(value: Any, *arguments: Any, **options: Any) -> Any:
        return trace(function(prepare(value), *plain(arguments), **plain(options)), value)

    return apply


def _rearranging(name: str) -> Function:
    """One of Jinja's filters that picks or orders items. Each item keeps its own trace."""
    function: Any = JINJA_FILTERS[name]

    @pass_context
    @wraps(function)
    def apply(context: Context, value: Any, *arguments: Any, **options: Any) -> Any:
        refuse_mapping(value, f"|{name}")
        outcome = context.call(function, value, *arguments, **options)
        if name in ("first", "last", "min", "max"):
            return outcome
        items = list(outcome) if isinstance(outcome, Iterator) else outcome
        return _Picked(items, origins_of(value)) if origins_of(value) else items

    return apply


class _Picked(Traced):
    """A list made in an expression. Its items do not inherit its trace, as a literal must not."""

    def member(self, name: Any) -> Any:
        inside = isinstance(name, int) and -len(self.node) <= name < len(self.node)
        return self.node[name] if inside else None


def items(value: Any) -> Any:
    return _Picked(value.pairs(), value.origins) if isinstance(value, Traced) else [*value.items()]


def _dictsort(value: Any, by: str = "key", reverse: bool = False) -> Any:
    if by not in ("key", "value"):
        raise ValueError(f'dictsort sorts by "key" or by "value", not by {by!r}')
    place = ["key", "value"].index(by)
    pairs = sorted(items(value), key=lambda pair: pair[place], reverse=reverse)
    return _Picked(pairs, origins_of(value))


@cache
def _options_of(function: Function) -> inspect.Signature:
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([p for p in parameters if p.name not in _PASSED_BY_JINJA][1:])


def _checked(name: str, function: Function) -> Function:
    """`function`, with a plain error for an unknown key, or for an option that it does not take."""

    @pass_context
    def apply(context: Context, value: Any, /, *arguments: Any, **options: Any) -> Any:
        known = _options_of(function).parameters
        try:
            _options_of(function).bind(*arguments, **options)
        except TypeError as error:
            unknown = [option for option in options if option not in known]
            message = f"{name} has no option '{unknown[0]}'" if unknown else f"{name}: {error}"
            raise Misuse(message, f"it takes {', '.join(known) or 'no options'}") from None
        for option, given in zip(known.values(), arguments, strict=False):
            if isinstance(option.default, bool) and not isinstance(plain(given), bool):  # max(0)
                message = f"{name} takes {plain(given)!r} for {option.name}, which is true or false"
                raise Misuse(message, f"name the option that you mean: {', '.join(known)}")
        subject = value if name == "default" else defined(value)
        return context.call(function, subject, *arguments, **options)

    return apply


_UNCHECKED: dict[str, Function] = {
    **FORMATTING,
    "pick": _pick,
    "abs": _abs,
    "round": _round,
    "int": _int,
    "float": _computing(lambda value: float(value)),
    "length": _computing(len, lambda value: value),
    "count": _computing(len, lambda value: value),
    "sum": _sum,
    "join": _join,
    "replace": _replace,
    "items": items,
    "dictsort": _dictsort,
    "default": JINJA_FILTERS["default"],
    **{name: _computing(JINJA_FILTERS[name], _text) for name in _FOR_TEXT.split()},
    **{name: _rearranging(name) for name in _REARRANGING.split()},
}
FILTERS = {name: _checked(name, function) for name, function in _UNCHECKED.items()}


def _at_least(count: int, values: tuple[Any, ...]) -> list[Any]:
    items = series(values[0]) if len(values) == 1 else list(values)
    if len(items) < count:
        needed = "1 value" if count == 1 else f"{count} values"
        raise ValueError(f"it needs at least {needed}, and has {len(items)}")
    return items


def _monotonic(relation: Callable[[Any, Any], Any], *values: Any) -> Any:
    items = _at_least(2, values)
    return trace(all(compare(relation, *step) for step in pairwise(items)), items)


def excludes(interval: Any, value: Any) -> Any:
    """Whether `value` lies outside an estimate's interval, or outside a pair [low, high]."""
    if isinstance(interval, Traced) and "low" in interval.value.details:
        ends = [interval.member("low"), interval.member("high")]
    elif len(ends := series(interval)) != 2:
        raise ValueError("excludes needs an Estimate, or a pair [low, high]")
    low, high = sorted(ends, key=comparable)
    return trace(compare(operator.lt, value, low) or compare(operator.gt, value, high), ends, value)


def roughly(first: Any, second: Any, within: Any = 0.1) -> Any:
    """Whether the two differ by at most the share `within` of the larger."""
    if not 0 <= comparable(within) < 1:
        raise ValueError("within is a share below 1, such as 0.1 for a tenth")
    close = math.isclose(comparable(first), comparable(second), rel_tol=comparable(within))
    return trace(close, first, second)


def _quantified(combine: Callable[[Any], bool], *conditions: Any) -> Any:
    items = _at_least(1, conditions)
    verdicts = [comparable(item) for item in items]
    if not all(isinstance(verdict, bool) for verdict in verdicts):
        # `all(ps|select("lt", 0.05))` would hold, having dropped whatever contradicts it.
        hint = "for numbers, compare their min or max"
        raise TypeError(f"{combine.__name__} needs values that are true or false; {hint}")
    return trace(combine(verdicts), items)


CONDITIONS: dict[str, Function] = {
    "increasing": partial(_monotonic, operator.lt),
    "decreasing": partial(_monotonic, operator.gt),
    "excludes": excludes,
    "roughly": roughly,
    "all": partial(_quantified, all),
    "any": partial(_quantified, any),
}


def _test(function: Any, *values: Any) -> Any:
    """One of Jinja's tests, on the bare data."""
    if function in _RELATIONS:
        return trace(compare(function, *values), values)
    return trace(function(*(None if plain(x) is None else comparable(x) for x in values)), values)


def _is_in(value: Any, container: Any) -> Any:
    if isinstance(container, Traced) and isinstance(container.content, Column):
        raise TypeError("look in the column's .values() or .keys(), to say which you mean")
    sought, content = comparable(value), plain(container)
    among = plain(content.labels) if isinstance(content, StoredTable) else content
    if not (found := sought in among):
        for item in among:
            if str(item) == str(sought):
                refuse_numeral_as_text(item, sought)
    return trace(found, value, container)


TESTS: dict[str, Function] = {
    **{name: partial(_test, JINJA_TESTS[name]) for name in _JINJAS_TESTS.split()},
    "none": lambda value: trace(is_missing(plain(value)), value),
    "in": _is_in,
    "defined": lambda value: trace(not isinstance(value, Undefined), value),
    "undefined": lambda value: trace(isinstance(value, Undefined), value),
}
