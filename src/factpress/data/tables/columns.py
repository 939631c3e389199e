"""Give each column its type, declared or inferred. Each distinct cell is converted once."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cached_property
from numbers import Real
from types import NoneType
from typing import Any, NamedTuple, Self, TypeVar, get_args

import pandas as pd

from factpress.base.diagnostics import Diagnostic, Failure, did_you_mean, failure, refuse
from factpress.data.tables.cells import (
    BLANKS,
    COMMA,
    POINT,
    Notation,
    is_date,
    is_numeral,
    read_date,
    read_number,
    read_serial,
    split_unit,
)
from factpress.data.tables.grid import Column, Grid
from factpress.data.tables.layout import SKIP_HINT
from factpress.data.tables.sheet import Sheet

Way = TypeVar("Way")  # to read a cell: a notation, or whether the day comes first

_DTYPES: dict[type, tuple[Any, Any]] = {  # without and with blanks
    str: (str, "string"),
    int: ("int64", "Int64"),
    float: ("float64", "Float64"),
    bool: ("bool", "boolean"),
    **dict.fromkeys((date, datetime), ("datetime64[us]", "datetime64[us]")),
}
_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "1,0", "wahr", "vrai"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "0,0", "falsch", "faux"], False),
}
_CODE_PAIR = re.compile(r"([1-9][0-9]?)(?:,([1-9][0-9]?))?")  # one or two boxes ticked in a survey
_SAMPLE = 2000  # cells from which a column's type is inferred
_IDENTIFIER = re.compile(r"(^|[\W_])(id|arxiv|doi|code|zip|version)$", re.IGNORECASE)
# Digits that a number would not keep: a leading zero, or more than 64 bits hold.
_NOT_A_QUANTITY = re.compile(r"0[0-9]+([.,][0-9]+)?|[0-9]{19,}")
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"[0-9][.,][0-9]{1,5}E\+[1-9][0-9]")
_PART_OF_ISO = re.compile(r"\d{4}(-\d\d){0,2}")  # as text, these are in the order of time
_ENGLISH_MONEY = re.compile(r"\W*([$£¥₹]|€\d|\(\d.*\d\))")  # $1,234 and (1,234) have no decimals
_VERSION = re.compile(r"\d\d?\.\d+\.\d\d?")


class ColumnType(NamedTuple):
    type: type
    blanks: bool

    @classmethod
    def declared(cls, name: str, annotation: Any) -> Self:
        members = get_args(annotation) or (annotation,)
        types = [member for member in members if member is not NoneType]
        if len(types) != 1 or types[0] not in _DTYPES:
            raise ValueError(
                f"column {name!r} is declared as {annotation!r}; "
                "use str, int, float, bool or datetime.date, with `| None` to allow blanks"
            )
        return cls(types[0], NoneType in members)


@dataclass
class Converter:
    grid: Grid
    kinds: Mapping[str, ColumnType]  # as declared
    notation: Notation | None  # as the options state it
    day_first: bool | None
    formats: dict[str, str] = field(default_factory=dict)  # that print shares and amounts as read

    def frame(self) -> pd.DataFrame:
        """Every column. Raises the first fault of each column that has one."""
        series, faults = {}, list[Diagnostic]()
        for name in self.kinds or _all_names(self.grid):
            try:
                series[name] = self._series(self.grid.column(name))
            except Failure as error:
                faults += error.diagnostics
        refuse(faults)
        frame = pd.DataFrame(series)
        if self.formats:
            frame.attrs["formats"] = self.formats
        return frame

    def _series(self, column: Column) -> "pd.Series[Any]":
        kind, blanks = self.kinds.get(column.name) or self._inferred(column)
        values: Mapping[str, Any]
        if kind is str:
            values = _texts(column)
        elif kind is bool:
            values = _truths(column)
        elif kind in (date, datetime):
            values = _moments(column, self._dates(column), kind)
        else:
            plain = self._numbers(column)
            if kind is Real:
                kind = float if re.search("[.eEn]", "".join(plain.values())) else int
            values = (
                _integers(column, plain) if kind is int else {x: float(plain[x]) for x in plain}
            )
        if not blanks:
            hint = f"fill it in, or declare the column as `{kind.__name__} | None`"
            column.refuse(column.distinct.keys() - values.keys(), "is a missing value", hint)
        cells = list(map(values.get, column.cells))
        has_zones = kind is datetime and any(getattr(when, "tzinfo", None) for when in cells)
        return pd.Series(cells, dtype=None if has_zones else _DTYPES[kind][blanks])

    def _inferred(self, column: Column) -> ColumnType:
        """The type that the cells suggest. `Real` stands for int or float."""
        texts = column.filled
        blanks = len(texts) < len(column.distinct)
        as_text = ColumnType(str, "" in column.distinct)
        if column.place == 0 and _labels_groups(column.cells):
            hint = "fill in every row, or declare the column as `str | None` and use .ffill()"
            column.refuse([""], "may belong to the group that is named above it", hint)
        if not texts or any(map(_NOT_A_QUANTITY.fullmatch, texts)):
            return as_text
        if all(text.lower() in ("true", "false") for text in texts):
            return ColumnType(bool, blanks)
        if _IDENTIFIER.search(column.name):
            return ColumnType(int, blanks) if re.fullmatch("[0-9]+", "".join(texts)) else as_text
        # A column that is mostly numbers is one of numbers, and its other cells are mistakes.
        filled = [cell for cell in column.cells if cell not in BLANKS]
        sample = filled[:: len(filled) // _SAMPLE + 1]
        if sum(map(is_numeral, sample)) * 2 < len(sample):
            return ColumnType(datetime, blanks) if _are_dates(sample, texts) else as_text
        if column.name == "index" and "%" in texts[0]:  # the row labels of quantiles
            return as_text
        if all(text.startswith("(") and not split_unit(text)[1] for text in texts):
            hint = "declare the column as float if they are negative, or else as str"
            column.refuse(texts, "is in brackets, like every number here", hint)
        if not self.notation and _may_be_codes(texts) and COMMA not in self._shown_notations:
            pairs = (text for text in texts if "," in text)
            hint = 'declare the column as str, or pass decimal=","'
            column.refuse(pairs, "may be a decimal or a list of codes", hint)
        return ColumnType(Real, blanks)

    def _numbers(self, column: Column) -> dict[str, str]:
        """Each number as Python writes it. A percentage is a share: 9.5% is 0.095."""
        units = {text: split_unit(text)[1] for text in column.filled}
        plain, stored = self._in_one_notation(column, set(units.values())), column.sheet.numbers
        if not any(units.values()):
            return plain
        first, unit = next((text, unit) for text, unit in units.items() if unit)
        for text, other in units.items():
            # A currency may stand on the first row alone. A workbook stores a share as 0.095.
            size = abs(float(plain[text]))
            needs_none = unit != "%" or size == 0 or (size <= 1 and text in stored)
            if other != unit and (other or not needs_none):
                hint = "give every cell the same unit, or declare the column as str"
                column.refuse([text], f"is not in {unit}, as {first!r} is", hint)
        places = max(len(number.partition(".")[2]) for number in plain.values())
        self.formats[column.name] = f"{'percent' if unit == '%' else 'digits'}({min(places, 6)})"
        shares = (text for text in plain if units[text] == "%")
        return plain | {text: str(Decimal(plain[text]).scaleb(-2)) for text in shares}

    def _in_one_notation(self, column: Column, units: set[str]) -> dict[str, str]:
        texts, sheet = column.filled, column.sheet
        ways = [self.notation] if self.notation else [POINT, COMMA]
        if not self.notation and any("." in x for x in sheet.numbers if x in column.distinct):
            ways = [POINT]
        hint = "correct it (no units, one decimal mark a column), or declare the column as str"
        readings, doubtful = _readings(column, read_number, ways, "a number", hint)
        if not doubtful:
            return next(iter(readings.values()))
        # Other columns may prove that the mark is decimal. Only in money is it taken for thousands.
        is_money = bool(units - {"", "%"}) or "(" in "".join(texts)
        is_english = sheet.separator == ","
        if is_money:
            is_english = sheet.separator != ";" and any(map(_ENGLISH_MONEY.match, texts))
        shown = self._shown_notations or ([POINT] if is_english else [])
        with_points = [text for text in doubtful if "." in split_unit(text)[0]]
        mark = "." if with_points else ","
        if len(shown) != 1 or not (is_money or shown[0].decimal == mark):
            hint = f'say which with decimal="{mark}" or thousands="{mark}"'
            column.refuse(with_points or doubtful, "may have decimals or thousands", hint)
        return readings[shown[0]]

    def _dates(self, column: Column) -> dict[str, datetime]:
        def read(text: str, day_first: bool) -> datetime | None:
            return read_date(text, day_first) or read_serial(text, column.sheet.epoch)

        orders = [True, False] if self.day_first is None else [self.day_first]
        hint = "correct it, or declare the column as str"
        readings, doubtful = _readings(column, read, orders, "a date", hint)
        shown = self._shown(read_date, orders) if doubtful else list(readings)[:1]
        if len(shown) != 1:
            hint = "say which comes first with day_first=True or day_first=False"
            column.refuse(doubtful, "could have its day and month swapped", hint)
        _check_dates(column, readings[shown[0]], is_ordered=len(orders) == 1)
        return readings[shown[0]]

    @cached_property
    def _shown_notations(self) -> list[Notation]:
        return self._shown(read_number, [POINT, COMMA])

    def _shown(self, read: Callable[[str, Way], object], ways: list[Way]) -> list[Way]:
        """Each way that is the only one to read some column of quantities, wanted or not."""
        as_text = {name for name, kind in self.kinds.items() if kind.type is str}
        fitting = [
            [way for way in ways if all(read(text, way) for text in column.filled)]
            for column in self.grid.measured
            if column.name not in as_text
            and not (_IDENTIFIER.search(column.name) or _may_be_codes(column.filled))
        ]
        return [way for way in ways if [way] in fitting]


def _readings(
    column: Column, read: Callable[[str, Way], Any], ways: list[Way], noun: str, hint: str
) -> tuple[dict[Way, dict[str, Any]], list[str]]:
    """The cells' values in each way that can read them all, and the cells on which those differ."""
    values = {way: {text: read(text, way) for text in column.filled} for way in ways}
    misfits = {way: [text for text, value in values[way].items() if not value] for way in ways}
    fewest = min(misfits.values(), key=len)
    column.refuse(fewest, f"is not {noun} like the others", hint)
    readings = {way: values[way] for way in ways if not misfits[way]}
    first, *others = readings.values()
    return readings, [text for other in others for text in first if first[text] != other[text]]


def _texts(column: Column) -> dict[str, str]:
    if _IDENTIFIER.search(column.name):
        _check_digits_survived(column)
    return {text: text for text in column.distinct if text}


def _truths(column: Column) -> dict[str, bool]:
    others = (text for text in column.filled if text.lower() not in _TRUTH)
    column.refuse(others, "is neither true nor false", "write true, yes or 1; false, no or 0")
    return {text: _TRUTH[text.lower()] for text in column.filled}


def _integers(column: Column, plain: Mapping[str, str]) -> dict[str, int]:
    _check_digits_survived(column)
    exact = {text: Decimal(number) for text, number in plain.items()}
    huge = (text for text, n in exact.items() if not -(2**63) <= n < 2**63)
    column.refuse(huge, "is too large for int", "declare the column as str or float")
    hint = "declare the column as float; if its mark groups digits, say so with thousands="
    column.refuse((text for text, n in exact.items() if n != int(n)), "is not a whole number", hint)
    return {text: int(number) for text, number in exact.items()}


def _check_digits_survived(column: Column) -> None:
    rounded = filter(_ROUNDED_BY_A_SPREADSHEET.fullmatch, column.distinct)
    hint = "go back to the original file, and open this column as text"
    column.refuse(rounded, "has lost digits in a spreadsheet", hint)


def _moments(column: Column, dates: dict[str, datetime], kind: type) -> dict[str, datetime]:
    """The days alone, or the times in one zone."""
    if kind is date:
        return {text: datetime.combine(when.date(), time()) for text, when in dates.items()}
    if len({when.utcoffset() for when in dates.values()}) < 2:
        return dates
    naive = (text for text, when in dates.items() if not when.tzinfo)
    hint = "add it, or declare the column as datetime.date to keep the days alone"
    column.refuse(naive, "has no time zone, and others have", hint)
    return {text: when.astimezone(UTC) for text, when in dates.items()}


def _check_dates(column: Column, dates: Mapping[str, datetime], *, is_ordered: bool) -> None:
    """Refuse what reads as a date, but perhaps as the wrong one."""
    hint = "save the dates with years of four digits, or declare the column as str"
    short = [text for text in dates if not re.search(r"\d{4}", text)]
    if not is_ordered:
        dashed = (text for text in short if re.match(r"\d\d-\d\d-", text))
        either = f"pass day_first= if it is last; or {hint}"
        column.refuse(dashed, "could have its year first or last", either)
    # Spreadsheets take 30 for 1930, and most programs for 2030.
    late = (text for text in short if dates[text].year >= 2030)
    column.refuse(late, "could be in either of two centuries", hint)
    # A spreadsheet that expects the other order converts only the days up to 12, swapped.
    converted = {text for text in dates if re.match(r"\d{4}-|\d{5}", text)}
    left = dates.keys() - converted
    are_low = converted and all(dates[text].day <= 12 for text in converted)
    if are_low and all(bool(read_date(x, True)) != bool(read_date(x, False)) for x in left):
        hint = "it may have swapped their days and months; go back to the original file"
        column.refuse(left, "is text among dates that a spreadsheet converted", hint)


def _are_dates(sample: list[str], texts: list[str]) -> bool:
    """Whether most are. Versions, and dates of which some lack a day, stay text unless all are."""
    if sum(map(is_date, sample)) * 2 <= len(sample):
        return False
    may_be_text = any(all(map(form.fullmatch, texts)) for form in (_PART_OF_ISO, _VERSION))
    return not may_be_text or all(map(read_date, texts))


def _may_be_codes(texts: Collection[str]) -> bool:
    """Whether cells such as 1,3 could all be the answers to a multiple-choice question."""
    pairs = list(map(_CODE_PAIR.fullmatch, texts))
    in_order = all(pair and (not pair[2] or int(pair[1]) < int(pair[2])) for pair in pairs)
    return in_order and "," in "".join(texts)


def _labels_groups(cells: list[str]) -> bool:
    """Whether a column looks as merged cells do once they are saved as CSV."""
    labels = list(filter(None, cells))
    return bool(cells[0]) and 1 < len(set(labels)) == len(labels) <= len(cells) * 2 / 3


def _all_names(grid: Grid) -> Collection[str]:
    """The header's names. Only a first column, of row labels, may hold data without one."""
    for column in grid.columns:
        if not column.name and any(column.cells):
            if column.place:
                message = f"column {column.place + 1} has values but no name"
                raise grid.mistake(message, f"name it; {SKIP_HINT}")
            column.name = "index"
    return dict.fromkeys(column.name for column in grid.named)


def check_key(frame: pd.DataFrame, sheet: Sheet, keys: list[str]) -> None:
    for name in keys:
        if name not in frame:
            message = f"the key {name!r} is not among the columns that are read"
            raise failure(sheet.file, None, message, did_you_mean(name, frame.columns))
        if blank := list(frame.index[frame[name].isna()]):
            raise sheet.mistake(blank, f"column {name!r}: a key cannot be blank")
    if keys and (repeats := frame.duplicated(keys)).any():
        row = int(repeats.argmax())
        first = sheet.lines[(frame[keys] == frame[keys].iloc[row]).all(axis=1).argmax()]
        value = ", ".join(str(frame[name].iloc[row]) for name in keys)
        message = f"column {', '.join(keys)!r}: the key {value!r} is already on line {first}"
        hint = "delete one of the rows, or add the column that tells them apart to key="
        raise sheet.mistake([row], message, hint)
