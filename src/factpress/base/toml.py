"""Read and check the TOML files that authors write, with each mistake at its line."""

import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from factpress.base.diagnostics import Diagnostic, Failure, failure, hint_among, refuse
from factpress.base.files import text_or_empty

SECTIONS_FORMAT = 1  # of data/sources.toml and data/constants.toml


class Field(NamedTuple):
    """What one key of a table may hold."""

    accepts: Callable[[Any], bool]
    description: str  # completes "it must be"
    inner: Mapping[str, Any] | None = None  # if it holds a table, the `Field` of each key there


def of_type(kind: Any, description: str) -> Field:
    return Field(lambda value: isinstance(value, kind), description)


def table_like(example: str, inner: Mapping[str, Field] | None = None) -> Field:
    return Field(lambda value: isinstance(value, dict), f"a table such as {{ {example} }}", inner)


def one_of(*choices: str) -> Field:
    *others, last = (f'"{choice}"' for choice in choices)
    description = f"{', '.join(others)} or {last}" if others else last
    return Field(lambda value: value in choices, description)


ANYTHING = of_type(object, "anything")
TEXT = of_type(str, "text in quotes")
TRUTH = of_type(bool, "true or false")


@dataclass(frozen=True)
class TomlTable:
    """A table that knows where in its file it stands."""

    file: str
    text: str  # of the whole file
    data: Mapping[str, Any]
    path: tuple[str, ...] = ()  # the keys that lead to it

    @classmethod
    def parse(cls, file: str, text: str) -> Self:
        try:
            return cls(file, text, tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            found = re.search(r"at line (\d+)", str(error))
            line = int(found[1]) if found else None
            raise failure(file, line, f"not valid TOML: {error}") from None

    def table(self, key: str) -> Self:
        """The table under a key, which is empty if the key is absent."""
        data = self.data.get(key, {})
        if not isinstance(data, dict):
            header = ".".join([*self.path, key])
            raise self.mistake(key, f"'{key}' must be a table", f"put its keys under [{header}]")
        return replace(self, data=data, path=(*self.path, key))

    def line(self, key: str = "") -> int | None:
        """The line of one of its keys, or else its own."""
        place = None
        for name in (*self.path, key) if key in self.data else self.path:
            pattern = rf"""(?:^[ \t]*\[?|[.{{,])[ \t]*(["']?){re.escape(name)}\1(?=[ \t]*[].=])"""
            first = self.text.rfind("\n", 0, self.text.find(name, place)) + 1  # a quicker search
            if found := re.compile(pattern, re.M).search(self.text, max(first, place or 0)):
                place = found.end()
        return None if place is None else self.text.count("\n", 0, place) + 1

    def mistake(self, key: str, message: str, hint: str = "") -> Failure:
        return failure(self.file, self.line(key), message, hint)

    def check(self, fields: Mapping[str, Field], required: Collection[str] = ()) -> None:
        """Refuse an unknown key, a value of the wrong kind, and a required key that is absent."""
        refuse(self.mistakes(fields, required))

    def mistakes(
        self, fields: Mapping[str, Field], required: Collection[str] = ()
    ) -> Iterator[Diagnostic]:
        for key, value in self.data.items():
            if key not in fields:
                hint = hint_among(key, fields, "settings")
                yield Diagnostic(self.file, self.line(key), f"unknown setting '{key}'", hint)
            elif not fields[key].accepts(value):
                message = f"'{key}' must be {fields[key].description}, not {value!r}"
                yield Diagnostic(self.file, self.line(key), message)
            elif isinstance(value, dict) and (inner := fields[key].inner):
                yield from self.table(key).mistakes(inner)
        for key in required:
            if self.data.get(key, "") == "":
                yield Diagnostic(self.file, self.line(), f"'{self.path[-1]}' has no '{key}'")


def line_of(root: Path, file: str, name: str) -> int | None:
    """Where the table of this name is."""
    return TomlTable(file, text_or_empty(root / file), {}, (name,)).line()


def parse_sections(
    text: str, file: str, fields: Mapping[str, Field], required: Collection[str]
) -> dict[str, TomlTable]:
    """A file of one table per name, each with the `required` fields and no others than `fields`."""
    whole = TomlTable.parse(file, text)
    names = list(whole.data)
    if not isinstance(version := whole.data.get("format", {}), dict):
        if version != SECTIONS_FORMAT:
            message = f"this factpress reads format {SECTIONS_FORMAT} only"
            raise whole.mistake("format", message, "upgrade factpress")
        names.remove("format")
    sections = {name: whole.table(name) for name in names}
    refuse(found for table in sections.values() for found in table.mistakes(fields, required))
    return sections
