"""Jinja's sandbox, narrowed: an expression reaches results and our helpers, and no Python."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from fractions import Fraction
from typing import Any

from jinja2 import BaseLoader, StrictUndefined
from jinja2.environment import TemplateModule
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import SandboxedEnvironment, safe_range
from jinja2.utils import Namespace, missing

from factpress.base.diagnostics import did_you_mean, first_few
from factpress.render import limits
from factpress.render.expressions import filters, traced
from factpress.render.expressions.traced import Misuse, Traced, comparable, defined, plain, trace
from factpress.results.facts import Facts
from factpress.values.dates import moment
from factpress.values.keys import child_key
from factpress.values.value import StoredTable, is_number
from factpress.values.words import spells_a_quantity

# Template output is a string of references to pieces, each between two of these.
MARK = "\0"

_FUNCTIONS: dict[str, Any] = {
    **filters.CONDITIONS,
    "namespace": Namespace,
    "range": lambda *bounds: trace(list(safe_range(*bounds)), bounds),
    "zip": lambda *lists: list(zip(*lists, strict=True)),
}
_SHORT_DECIMAL = re.compile(r"-?[\d.]{1,13}")
_LOOP_FIELDS = {"index", "index0", "revindex", "revindex0", "first", "last", "length"}


class _Context(Context):
    def resolve_or_missing(self, key: str) -> Any:
        found = super().resolve_or_missing(key)
        assert isinstance(self.environment, Sandbox)
        return self.environment.top_level(key) if found is missing else found


class _LoopItems:
    """What a loop runs over. It counts the turns, and lets `loop.index` inherit the trace."""

    def __init__(self, sandbox: Sandbox, items: Iterable[Any]) -> None:
        self.sandbox, self.items = sandbox, defined(items)

    def __iter__(self) -> Iterator[Any]:
        for item in self.items:
            self.sandbox.step()
            yield item


class Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset(SandboxedEnvironment.default_binop_table)
    intercepted_unops = frozenset(SandboxedEnvironment.default_unop_table)
    context_class = _Context

    def __init__(self, facts: Facts, loader: BaseLoader) -> None:
        super().__init__(loader=loader, undefined=StrictUndefined, optimized=False, cache_size=-1)
        self.facts, self.steps = facts, 0
        self.globals, self.tests = {}, dict(filters.TESTS)
        self.functions = dict(_FUNCTIONS)
        self.filters = {
            **filters.FILTERS,
            "_share": filters.share_format,
            "_not": _not,
            "_begin": traced.begin_definition,
            "_end": traced.end_definition,
            "_concatenate": filters.concatenate,
            "_turns": lambda items: _LoopItems(self, items),
        }
        self._results: dict[str, Traced] = {}  # kept, so that their members are indexed once

    def step(self) -> None:
        self.steps += 1
        if self.steps > limits.STEPS:
            raise limits.LimitExceeded(f"more than {limits.STEPS:,} loop turns, calls and includes")

    def top_level(self, name: str) -> Any:
        if name in self.facts:
            return self._results.setdefault(name, Traced.result(name, self.facts.light(name)))
        if name in self.functions:
            return self.functions[name]
        return _Unknown(name, name, self.facts)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        """A result named `items` or `size` wins over Python's attribute of that name."""
        name = plain(argument)
        if isinstance(obj, _Unknown):
            return obj.inner(name)
        if isinstance(obj, Traced):
            return self._member(obj, name)
        if isinstance(obj, dict | list | tuple):
            try:
                # In `{0: "control"}[result]` the text depends on the result, so it is traced.
                found = obj[name]
                return trace(found, argument) if is_label(found) else found
            except (LookupError, TypeError):
                if isinstance(obj, dict) and name in traced.MAPPING_METHODS:
                    return lambda: list(getattr(obj, name)())
        elif isinstance(obj, LoopContext) and name in _LOOP_FIELDS:
            turns: Any = obj._iterable  # Jinja has no public way to what a loop runs over
            return trace(getattr(obj, name), getattr(turns, "items", None))
        elif isinstance(obj, LoopContext | Namespace | TemplateModule) and str(name)[:1] != "_":
            return super().getattr(obj, str(name))
        return self.undefined(obj=defined(obj), name=str(name))

    def _member(self, parent: Traced, name: Any) -> Any:
        if (found := parent.member(name)) is not None:
            return found
        key = child_key(parent.key or "(a computed value)", name)
        if name in ("holm", "bh") and (adjusted := self.facts.adjusted(parent.key, name)):
            return Traced.result(key, adjusted)
        if name in traced.MAPPING_METHODS and isinstance(parent.content, dict | StoredTable):
            pairs = parent.pairs()
            if name == "items":
                return lambda: filters.items(parent)
            return lambda: parent.derived([pair[name == "values"] for pair in pairs])
        if name in ("year", "month", "day") and not parent.members and moment(parent.content):
            return parent.derived(getattr(moment(parent.content), name)).formatted("raw")
        if name == "value" and not parent.members and not isinstance(parent.node, dict):
            return parent
        return _Unknown(key, str(name), parent.members)

    def call(self, context: Context, callee: Any, /, *arguments: Any, **options: Any) -> Any:
        self.step()
        if isinstance(callee, Traced):
            shadows_method = callee.name.endswith((".items", ".values"))
            hint = "; loop with the filter |items" if shadows_method else ""
            raise TypeError(f"{callee.name} is a result, not a function{hint}")
        outcome = super().call(context, callee, *arguments, **options)
        # An empty reference, so that even an empty output is known for a macro's.
        return outcome + MARK * 2 if isinstance(callee, Macro) else outcome

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        a, b = plain(left), plain(right)
        if operator == "+" and isinstance(a, str) and isinstance(b, str):
            return filters.concatenate([left, right])
        if operator == "+" and isinstance(a, list) and isinstance(b, list):
            filters.check_length(len(a) + len(b))
            self.steps += (len(a) + len(b)) // 100
            return [*left, *right]
        if operator == "-" and (end := moment(a)) and (start := moment(b)):
            return trace((end - start) / timedelta(days=1), left, right)
        if not all(isinstance(operand, int | float) for operand in (a, b)):
            raise TypeError(f"'{operator}' needs two numbers, not {_kind(a)} and {_kind(b)}")
        if isinstance(a, int) and isinstance(b, int):
            bits = a.bit_length() * b if operator == "**" else a.bit_length() + b.bit_length()
            if bits > limits.INTEGER_BITS and abs(a) > 1:
                raise limits.LimitExceeded(f"a number has more than {limits.INTEGER_BITS:,} bits")
        operation = self.binop_table[operator]
        number = operation(a, b) if operator == "**" else _calculate(operation, a, b)
        if isinstance(outcome := trace(number, left, right), Traced):
            outcome.find_term(left, operator, right)
        return filters.staying_raw(outcome, left, right) if operator in "+-" else outcome

    def call_unop(self, context: Context, operator: str, arg: Any) -> Any:
        return filters.keeping_format(self.unop_table[operator](comparable(arg)), arg)


class UnknownKey(Misuse):
    def __init__(self, key: str, hint: str) -> None:
        super().__init__(f"unknown key '{key}'", hint)
        self.key = key


class _Unknown(StrictUndefined):
    """A key that names nothing. The hint is worked out only if the key is used."""

    __slots__ = ("whole_key",)

    def __init__(self, key: str, name: str, known: Iterable[str]) -> None:
        def error(message: str) -> UnknownKey:
            names = list(known)
            prefix = key.removesuffix(name) if key.endswith(name) else ""
            if dotted := [one for one in names if prefix and one.startswith(f"{name}.")]:
                return UnknownKey(key, f"write {prefix[:-1]}[{dotted[0]!r}]")  # as R names things
            hint = did_you_mean(name, names).replace(" '", f" '{prefix}")
            return UnknownKey(key, hint or (f"there are: {first_few(names, 12)}" if names else ""))

        super().__init__(f"unknown key '{key}'", exc=error)  # type: ignore[arg-type]
        self.whole_key = key

    def inner(self, name: Any) -> _Unknown:
        """A key inside it, whose error is the same."""
        inner = _Unknown(child_key(self.whole_key, name), "", ())
        inner._undefined_exception = self._undefined_exception
        return inner


def key_named(value: Any) -> str | None:
    """The key of a result that no filter has changed, or a key that names nothing today."""
    if isinstance(value, _Unknown):
        return value.whole_key
    key = value.key if isinstance(value, Traced) else None
    stored = key and Traced.result(key, value.origins[key]).node
    return key if key and (stored is value.node or stored == value.node) else None


def is_label(value: Any) -> bool:
    """Whether a literal is text with no number in it, other than in a name such as GPT-2."""
    return (
        isinstance(value, str)
        and MARK not in value
        and not re.search(r"(?<![A-Za-z\d])(?<![A-Za-z]-)\d", value)
        and not spells_a_quantity(value)
    )


def _not(value: Any) -> Any:
    if isinstance(value, Traced):
        comparable(value)  # raises for a missing result, which `not` would turn into True
    return trace(not value, value)


def _calculate(operation: Callable[[Any, Any], Any], a: float, b: float) -> Any:
    """Calculate exactly with short decimals. In floats, 0.4 - 0.3 is more than 0.1."""
    outcome = operation(a, b)
    if isinstance(outcome, float) and all(_SHORT_DECIMAL.fullmatch(repr(x)) for x in (a, b)):
        return float(operation(Fraction(repr(a)), Fraction(repr(b))))
    return outcome


def _kind(value: Any) -> str:
    if isinstance(value, str):
        return "text"
    return "a number" if is_number(value) else repr(value)[:30]
