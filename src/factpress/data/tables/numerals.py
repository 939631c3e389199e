"""Numbers, shares and amounts, as spreadsheets write them."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

SPACES = " \u202f\u2009'’"  # these group digits in any notation
NOT_A_NUMBER = frozenset(["", *"NA N/A n/a #N/A NaN nan NULL null None <NA>".split()])
_USUAL_MARKS = str.maketrans("−–－％٪٫٬．，￥", "---%%.'.,¥", "\u200e\u200f\u061c")
_AMOUNT = re.compile(r"(\D*?)((?:(?<!\w)[.,])?\d(?:[\d.,\s'’]*\d)?(?:[eE][-+]?\d+)?)(\D*)")
_CURRENCIES = {
    *"US$ $US CA$ $CA C$ AU$ A$ NZ$ HK$ NT$ MX$ S$ R$ CN¥ JP¥ S/".split(),
    *"kr zł Kč Ft lei лв руб р грн Fr SFr TL Rs Rp RM đ 円 元 원".split(),
}


@dataclass(frozen=True)
class Notation:
    """How a column writes its numbers: 1,014.5 or 1.014,5."""

    decimal: str
    thousands: str

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        point, group = re.escape(self.decimal), f"[{re.escape(self.thousands + SPACES)}]"
        indian = rf"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
        whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|{indian}"
        digits = rf"(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+"
        return re.compile(rf"[-+]?(?:(?:{digits})(?:[eE][-+]?[0-9]+)?|[iI]nf)")

    def fits(self, texts: Collection[str]) -> bool:
        return all(map(self.pattern.fullmatch, texts))

    def plain(self, texts: Collection[str]) -> list[str]:
        """Numbers that fit, as Python writes them."""
        marks = {**dict.fromkeys(self.thousands + SPACES, ""), self.decimal: "."}
        return "\n".join(texts).translate(str.maketrans(marks)).splitlines()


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


def readings(texts: Collection[str]) -> list[Notation]:
    """The notations that fit every text. If both do, the values are ambiguous, as 1,250 is."""
    joined = "".join(texts)
    possible = [POINT, COMMA] if "." in joined or "," in joined else [POINT]
    return [notation for notation in possible if notation.fits(texts)]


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


def number_in(text: str, notation: Notation) -> float:
    """A cell's number without its unit, or NaN."""
    if notation is POINT or text.isdecimal():
        with suppress(ValueError):
            return float(text)
    numeral = [split_unit(text)[0]]
    return float(notation.plain(numeral)[0] if notation.fits(numeral) else "nan")
