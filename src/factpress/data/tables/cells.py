"""What one cell spells, as spreadsheets write it: a number, a share, an amount or a date."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from itertools import product

import pandas as pd

from factpress.values.dates import moment

SPACES = " \u202f\u2009'’"  # these group digits in any notation
BLANKS = frozenset(["", *"NA N/A n/a #N/A NaN nan NULL null None <NA>".split()])
_USUAL_MARKS = str.maketrans("−–－％٪٫٬．，￥", "---%%.'.,¥", "\u200e\u200f\u061c")
_AMOUNT = re.compile(r"(\D*?)((?:(?<!\w)[.,])?\d(?:[\d.,\s'’]*\d)?(?:[eE][-+]?\d+)?)(\D*)")
_CURRENCIES = {
    *"US$ $US CA$ $CA C$ AU$ A$ NZ$ HK$ NT$ MX$ S$ R$ CN¥ JP¥ S/".split(),
    *"kr zł Kč Ft lei лв руб р грн Fr SFr TL Rs Rp RM đ 円 元 원".split(),
}

_LANGUAGES = "en en_GB de fr es it pt nl sv da nb fi pl cs sk sl hu ro tr el ru uk bg id de_AT"
_TIME = re.compile(
    r"(?:,?\s+|t)(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]\.?\s?m\.?)?(?:\s?(?:z|utc|gmt|[-+][\d:]+))?)$"
)
_FILLERS = re.compile(r"(?<=\d)(?:st|nd|rd|th|er)\b|\s(?:de|of|at|um|à|r|г|р)\b\.?|[日일]")
_IN_DIGITS = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?")
_WORD = r"[^\W\d_]{3,}"
_IN_WORDS = re.compile(
    rf"(?:{_WORD}(?:-feira)?\.?,? )?(?:\d{{1,4}}[-/. ]*{_WORD}|{_WORD}[-/. ]+\d\d?\b)[-/., ]*\d+\.?"
)

_TIME_OR_TRUTH = re.compile(r"\d+(:\d\d)+|true|false", re.I)
# No quantity, and no heading either: a missing answer, a spreadsheet's error, a bound or a slip.
_NO_ANSWER = re.compile(
    r"#?n[/.]?[ad]\.?|nan|null|none|<na>|missing|unknown|[-–—?.]*|#.*[!?]|[<>≤≥~].+|\d[\d\W]*", re.I
)


@dataclass(frozen=True)
class Notation:
    """How a column writes its numbers: 1,014.5 or 1.014,5."""

    decimal: str
    thousands: str

    @cached_property
    def groups(self) -> re.Pattern[str]:
        return re.compile(f"[{re.escape(self.thousands + SPACES)}]")

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        point, group = re.escape(self.decimal), self.groups.pattern
        indian = rf"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
        whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|{indian}"
        digits = rf"(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+"
        return re.compile(rf"[-+]?(?:(?:{digits})(?:[eE][-+]?[0-9]+)?|[iI]nf)")


POINT, COMMA = Notation(".", ","), Notation(",", ".")


def stated_notation(decimal: str | None, thousands: str | None) -> Notation | None:
    """The notation that the options name, if they name one."""
    if decimal not in (None, ".", ",") or thousands not in (None, "", ".", ",", *SPACES):
        raise ValueError('decimal= is "." or ","; thousands= is one of those, a space or "\'"')
    if decimal and decimal == thousands:
        raise ValueError("decimal= and thousands= cannot be the same mark")
    decimal = decimal or {",": ".", ".": ","}.get(thousands or "")
    if decimal is None:
        return None
    usual = POINT if decimal == "." else COMMA
    return usual if thousands is None else Notation(decimal, thousands)


def split_unit(text: str) -> tuple[str, str]:
    """A cell's signed number, and its % or currency: ($1,234) gives -1,234 and $."""
    if not text.isascii():
        text = re.sub(r"\d", lambda digit: str(int(digit[0])), text.translate(_USUAL_MARKS))
    if text.removeprefix("-")[:1].isdigit() and text[-1].isdigit():
        return text, ""
    if not (found := _AMOUNT.fullmatch(text)):
        unit = text.replace("-", "", 1).strip()  # accountants write zero as $ -
        return ("0", unit) if "-" in text and _is_currency(unit) else (text, "")
    before, digits, after = found.groups()
    signs, unit = re.sub(r"[^-+()]", "", before + after), re.sub(r"[-+()\s]", "", before + after)
    # CAD1 and CAD-1 are codes, and 65+ and 18- are labels.
    is_code = before[:1].isalpha() and unit.isalpha() and " " not in before
    is_label = "+" in after or (digits.isdigit() and (is_code or after == "-"))
    if is_label or signs not in ("", "+", "-", "()"):
        return text, ""
    if unit not in ("", "%") and not _is_currency(unit):
        return text, ""
    return digits if signs in ("", "+") else f"-{digits}", unit


def _is_currency(unit: str) -> bool:
    if re.fullmatch("[A-Z]{3}", unit) and unit not in ("ALL", "CUP", "TOP"):  # more often words
        from babel.numbers import is_currency

        return is_currency(unit)
    is_sign = len(unit) == 1 and unicodedata.category(unit) == "Sc"
    return is_sign or unit.removesuffix(".") in _CURRENCIES


def is_numeral(text: str) -> bool:
    numeral = split_unit(text)[0]
    return bool(POINT.pattern.fullmatch(numeral) or COMMA.pattern.fullmatch(numeral))


def read_number(text: str, notation: Notation) -> str | None:
    """A cell's number as Python writes it, without its unit, if it is in this notation."""
    if text.isascii() and text.isdigit():  # most cells, and far quicker
        return text
    if not notation.pattern.fullmatch(numeral := split_unit(text)[0]):
        return None
    return notation.groups.sub("", numeral).replace(notation.decimal, ".")


def number_in(text: str, notation: Notation) -> float:
    """A cell's number without its unit, or NaN."""
    if notation is POINT:
        with suppress(ValueError):
            return float(text)
    return float(read_number(text, notation) or "nan")


def read_date(text: str, day_first: bool = True) -> datetime | None:
    """The date, and any time, that a cell spells. A year of two digits is from 1969 to 2068.

    pandas would guess the order of day and month, cell by cell.
    """
    if (when := moment(text)) or len(text) > 60:
        return when
    text, *time = _TIME.split(re.sub("[年月년월] ?", "-", _FILLERS.sub("", text.lower())))
    numbers = re.findall(r"\d+", text)
    if _IN_DIGITS.fullmatch(text):
        day, month, year = numbers
        if not day_first and len(day) < 4:
            day, month = month, day
    elif _IN_WORDS.fullmatch(text):
        *weekday, month = map(_month, re.findall(_WORD, text.replace("-feira", "")))
        day, year = numbers
        if None in weekday or not month:
            return None
    else:
        return None
    if len(day) == 4:
        day, year = year, day
    if len(year) == 2:
        year = f"{19 if year > '68' else 20}{year}"
    with suppress(ValueError, OverflowError):
        when = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}")
        if time:
            clock = re.sub(r"\s|(?<=[APM])\.", "", time[0].upper())
            return pd.Timestamp(f"{when.date()} {clock}")
        return when
    return None


def is_date(text: str) -> bool:
    return bool(read_date(text) or read_date(text, day_first=False))


def read_serial(text: str, epoch: datetime) -> datetime | None:
    """A date that is written as one number: 20240305, or a spreadsheet's count of days."""
    if re.fullmatch(r"\d{8}", text):
        return moment(f"{text[:4]}-{text[4:6]}-{text[6:]}")
    if re.fullmatch(r"([3-9]|\d\d)\d{3}([.,]\d+)?", text):  # a smaller number may be a year
        return epoch + pd.Timedelta(days=float(text.replace(",", "."))).round("s").to_pytimedelta()
    return None


@cache
def _month(word: str) -> int | None:
    """The number of the month that a word names in some language, or 0 for a weekday."""
    from babel import Locale

    for locale in map(Locale.parse, _LANGUAGES.split()):
        for use, width in product(("format", "stand-alone"), ("wide", "abbreviated")):
            weekdays = ((0, name) for name in locale.days[use][width].values())
            for number, name in [*locale.months[use][width].items(), *weekdays]:
                if name.lower().removesuffix(".").removesuffix("-feira") == word:
                    return int(number)
    return {"mrz": 3}.get(word)  # Excel's own in German


def is_quantity(text: str) -> bool:
    return is_numeral(text) or bool(_TIME_OR_TRUTH.fullmatch(text)) or is_date(text)


def is_wording(text: str) -> bool:
    """Whether it could be a heading."""
    return not (_NO_ANSWER.fullmatch(text) or is_quantity(text))
