"""The marks and forms in which a document writes numbers: a journal's, and its language's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from factpress.values.printed import Look

THIN_SPACE = "\N{NARROW NO-BREAK SPACE}"


@dataclass(frozen=True)
class Style:
    """How numbers are printed, and how typed ones are read. In a form, ~ is a no-break space."""

    decimal: str = "."
    thousands: str = ","
    minus: str = "−"
    grouped_from: int = 1000  # the least number that has marks between its thousands
    without_zero: tuple[str, ...] = ()  # the formats that print .05 for 0.05
    interval: str = "[{low}, {high}]"
    signed_interval: str = ""  # with a negative end or a bound, if a dash would then mislead
    enclosed: str = "{interval}"  # an interval that stands behind or under its estimate
    levelled: str = ""  # an estimate in a sentence, if that gives its level, as in "95% CI"
    p_symbol: str = "p"
    p_look: Look = "italic"
    pvalue: str = "{p} {relation} {number}"  # a p-value in a sentence
    p_places: tuple[int, int, int] = (3, 3, 3)  # its decimals from 0.1 up, from 0.01 up, and below
    p_reaches_one: bool = True  # or else 1 prints as > 0.99
    separator: str = ", "  # between two numbers, such as degrees of freedom
    percent: str = "%"
    multiples: tuple[str, ...] = ("K", "M", "B", "T")  # for the format `compact`
    months: tuple[str, ...] = ()  # their names in a date, in a language other than English
    locale: str = "en"  # the Babel library's name for the language

    @property
    def is_english(self) -> bool:
        return self.locale.partition("_")[0] == "en"

    @property
    def marks(self) -> dict[str, str]:
        return {"locale": self.locale, "decimal": self.decimal, "thousands": self.thousands}

    def in_language(self, locale: str) -> Style:
        """With a language's marks. Babel, which is slow to load, is not needed for English."""
        if (style := replace(self, locale=locale)).is_english:
            return style
        from babel import Locale

        data = Locale.parse(locale)
        symbols, compact = data.number_symbols["latn"], data.compact_decimal_formats["short"]
        forms = [compact["other"][str(1000**power)] for power in range(1, 5)]
        # Some languages leave thousands whole, or count in other steps, as Japanese does.
        multiples = (
            form.suffix[0].replace("'", "") if form.int_prec[0] == 1 and form.suffix[0] else usual
            for form, usual in zip(forms, self.multiples, strict=True)
        )
        return replace(
            style,
            decimal=symbols["decimal"],
            thousands=symbols["group"],
            percent="~%" if data.percent_formats[None].suffix[0][:1].isspace() else "%",
            multiples=tuple(multiples),
            months=tuple(data.months["format"]["wide"].values()),
        )

    def with_marks(self, marks: Mapping[str, str]) -> Style:
        """With an author's "decimal" and "thousands", and the rest changed to suit those."""
        decimal = marks.get("decimal", self.decimal)
        thousands = marks.get("thousands", self.thousands)
        if decimal == thousands:  # the one that the author did not set gives way
            other = "," if decimal == "." else "."
            decimal, thousands = (decimal, other) if "decimal" in marks else (other, thousands)
        separator = "; " if decimal == "," else ", "
        return replace(
            self,
            decimal=decimal,
            thousands=THIN_SPACE if thousands.isspace() else thousands,
            separator=separator,
            interval=self.interval.replace(", ", separator),
            levelled=self.levelled.replace(", ", separator),
        )


DEFAULT = Style()

_MEDICAL = Style(
    grouped_from=10_000,
    interval="{low} to {high}",
    signed_interval="{low} to {high}",
    enclosed="({interval})",
    levelled="{value} ({level}, {interval})",
    p_symbol="P",
    p_places=(2, 2, 3),
    p_reaches_one=False,
)

# By a document's setting `style`.
STYLES: dict[str | None, Style] = {
    None: DEFAULT,
    "apa": Style(without_zero=("pvalue", "correlation"), levelled="{value}, {level}~{interval}"),
    "jama": replace(
        _MEDICAL, thousands=THIN_SPACE, without_zero=("pvalue",), interval="{low}-{high}"
    ),
    "nejm": replace(_MEDICAL, p_look="upright", pvalue="{p}{relation}{number}"),
    "lancet": replace(
        _MEDICAL,
        decimal="·",
        thousands=THIN_SPACE,
        interval="{low}–{high}",
        levelled="{value} ({level} {interval})",
        p_symbol="p",
        p_look="upright",
        pvalue="{p}{relation}{number}",
        p_places=(2, 3, 4),
    ),
}
