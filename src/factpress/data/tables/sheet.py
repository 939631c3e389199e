"""A file's cells as text, and how to read them from a delimited file."""

import csv
import io
import re
import unicodedata
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Self

import webencodings

from factpress.base.diagnostics import Failure, failure

_ENCODING_HINT = 'save the file as "CSV UTF-8" or .xlsx, or name its encoding: encoding="cp1252"'
# In a tie the rarer sign wins: commas also occur inside numbers and prose.
SEPARATORS = "\t;,|"
LONGEST_CELL = 2**31 - 1
# How many rows are searched for the header and sampled for the separator.
TOP = 100


@dataclass(frozen=True)
class Sheet:
    """The rows that are not blank, each with the line on which it starts."""

    file: str
    rows: Sequence[Sequence[str]]
    lines: list[int]
    separator: str | None = None  # None in a workbook
    epoch: datetime = datetime(1899, 12, 30)  # the day from which serial numbers count
    numbers: Collection[str] = ()  # the cells that a workbook holds as numbers, and not as text

    def below(self, line: int) -> Self:
        first = bisect(self.lines, line)
        return replace(self, rows=self.rows[first:], lines=self.lines[first:])

    def mistake(self, rows: Sequence[int], message: str, hint: str = "") -> Failure:
        """One in these rows, at the line of the first."""
        more = f" (and {len(rows) - 1:,} more below)" if rows[1:] else ""
        return failure(self.file, self.lines[rows[0]], message + more, hint)


def tidy(text: str) -> str:
    """One spelling for what looks the same: accents joined to letters, and ordinary spaces."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def loosely(name: str) -> str:
    """A column's name without the letter case and spacing that people vary."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def best_header(rows: Sequence[Sequence[str]], names: Collection[str]) -> tuple[int, int]:
    """The most of these names that any of the top rows has, and the first row with so many."""
    top = (set(map(loosely, row)) for row in rows[:TOP]) if names else ()
    found = [sum(loosely(name) in cells for name in names) for cells in top] or [0]
    return max(found), found.index(max(found))


def decode(data: bytes, file: str, encoding: str | None) -> str:
    """A file's text, with `\\n` line ends. Without `encoding`: UTF-8, or UTF-16 with its mark."""
    try:
        text = (
            data.decode(encoding) if encoding else webencodings.decode(data, "utf-8", "strict")[0]
        )
    except LookupError:
        raise failure(file, None, f"there is no encoding named {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise failure(file, line, f"this is not {error.encoding} text", _ENCODING_HINT) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise failure(file, line, "this line holds a NUL byte, which text does not", _ENCODING_HINT)
    # Concatenated files keep each one's byte-order mark, and DOS tools end a file with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def read_delimited(text: str, file: str, names: Collection[str], skip: int) -> Sheet:
    """Split text into cells. `names`, the declared columns, help to tell its separator."""
    csv.field_size_limit(LONGEST_CELL)
    announced = re.match(r'"?sep=(.)"?[,;\t]*\n', text)  # Excel's own convention
    skip = max(skip, 1 if announced else 0)
    source = list(map(tidy, io.StringIO(text)))[skip:]
    separator = announced[1] if announced else _separator(source, names)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    rows, lines, line = [], [], skip + 1
    try:
        for row in reader:
            if "".join(row).strip():
                rows.append(tuple(row))  # faster, since the garbage collector skips such tuples
                lines.append(line)
            line = skip + reader.line_num + 1
    except csv.Error:
        message = "a quotation mark opens a cell in this row and does not close it at its end"
        hint = 'put the whole cell in quotes and double the marks inside it: "a ""b"" c"'
        raise failure(file, line, message, hint) from None
    return Sheet(file, rows, lines, separator)


def _separator(source: list[str], names: Collection[str]) -> str:
    """The separator that shows most declared names, and then gives most rows one width."""

    def fit(separator: str) -> tuple[int, int, bool]:
        reader = csv.reader(filter(str.strip, source), delimiter=separator, skipinitialspace=True)
        rows = list(islice(reader, TOP))
        widths = Counter(map(len, rows))
        found, header = best_header(rows, names)
        if found:
            agreeing = widths[len(rows[header])]
        else:
            agreeing = max((count for width, count in widths.items() if width > 1), default=0)
            if agreeing * 2 < len(rows) and len(rows[0]) == len(rows[-1]) == 1:
                agreeing = -1 if agreeing else 0  # one column, with this sign in a few cells
        return found, agreeing, set(widths) == {1} and separator == ","

    return max(SEPARATORS, key=fit)
