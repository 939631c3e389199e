"""Dates as spreadsheets write them. pandas would guess the order of day and month, cell by cell."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import product

import pandas as pd

from factpress.values.dates import moment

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


def read_date(text: str, day_first: bool = True) -> datetime | None:
    """The date, and any time, that a cell spells. A year of two digits is from 1969 to 2068."""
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
