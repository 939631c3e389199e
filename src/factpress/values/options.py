"""A format with its options, from a filter's arguments or a text such as "percent(1)"."""

import ast
from dataclasses import dataclass
from functools import cache
from typing import Any

from factpress.base.diagnostics import did_you_mean
from factpress.values.rounding import Unprintable

# Each format, with the decimal places that it shows unless told otherwise. With None, they depend
# on the number or the style.
FORMATS: dict[str, int | None] = {
    **{"digits": 2, "percent": 1, "points": 1, "times": 1, "currency": None, "sci": 1},
    **{"compact": 1, "pvalue": None, "correlation": 2, "words": 0, "raw": None, "date": None},
}
MOST_PLACES = 20
_USUAL = ("places", "sign", "commas")
_OPTIONS = {
    **dict.fromkeys(("percent", "points", "times"), (*_USUAL, "unit")),
    "currency": ("code", *_USUAL, "unit"),
    "sci": (*_USUAL, "e"),
    "date": (),
}


@dataclass(frozen=True)
class Format:
    name: str
    places: int | None
    sign: bool | None = None  # whether a positive number shows a plus; by default, in `points`
    commas: bool | None = None  # False leaves out the marks between thousands
    unit: bool | None = None  # False leaves out the %, for a heading to give
    code: str | None = None  # of a currency
    e: int | None = None  # 1 prints 1.5e-9, and 2 prints 1.5e-09

    def __str__(self) -> str:
        options = [repr(x) for x in (self.code, self.places) if x is not None]
        for name in ("sign", "commas", "unit"):
            if (choice := getattr(self, name)) is not None:
                options.append(f"{name}={str(choice).lower()}")
        options += [f"e={self.e}"] if self.e else []
        return f"{self.name}({', '.join(options)})" if options else self.name


def make_format(name: str, /, *arguments: Any, **options: Any) -> Format:
    known = _OPTIONS.get(name, _USUAL)
    takes = f"it takes {', '.join(known) or 'no options'}"
    if unknown := [option for option in options if option not in known]:
        raise Unprintable(f"{name} has no option '{unknown[0]}'; {takes}")
    unnamed = (option for option in known if option not in ("commas", "unit", "e"))
    given = dict(zip(unnamed, arguments, strict=False)) | options
    if len(given) < len(arguments) + len(options):
        raise Unprintable(f"{name} is given too many options; {takes}")
    places, code = given.pop("places", FORMATS[name]), given.pop("code", None)
    if name == "currency" and not (isinstance(code, str) and code.isupper() and len(code) == 3):
        raise Unprintable('currency starts with a code of three letters, as in currency("USD")')
    if places != FORMATS[name] and (type(places) is not int or places < 0):
        raise Unprintable(f"{name} takes a whole number of decimal places, not {places!r}")
    if places and places > MOST_PLACES:
        raise Unprintable(f"{name}({places}) asks for more than {MOST_PLACES} decimal places")
    if (e := given.pop("e", None)) not in (None, 1, 2):
        raise Unprintable(f"e is 1 or 2, the fewest digits of the exponent, not {e!r}")
    for option, choice in given.items():
        if choice not in (None, True, False):
            raise Unprintable(f"{option} is true or false, not {choice!r}")
    choices = {option: bool(choice) for option, choice in given.items() if choice is not None}
    return Format(name, places, code=code, e=e and int(e), **choices)


@cache
def parse_format(spec: str) -> Format:
    name = spec.partition("(")[0]
    if name not in FORMATS:
        hint = did_you_mean(name, FORMATS) or f"use one of {', '.join(FORMATS)}"
        raise Unprintable(f"'{spec}' is not a format such as 'percent(1)'; {hint}")
    source = spec.replace("true", "True").replace("false", "False") if "(" in spec else f"{name}()"
    try:
        call: Any = ast.parse(source, mode="eval").body
        arguments = list(map(ast.literal_eval, call.args))
        options = {option.arg: ast.literal_eval(option.value) for option in call.keywords}
    except (SyntaxError, ValueError, AttributeError):
        raise Unprintable(f"'{spec}' is not a format such as '{name}(1, sign=true)'") from None
    return make_format(name, *arguments, **options)
