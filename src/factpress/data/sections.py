"""The shape that data/sources.toml and data/constants.toml share: one table per name."""

from collections.abc import Collection, Mapping
from pathlib import Path

from factpress.base.diagnostics import refuse
from factpress.base.files import text_or_empty
from factpress.base.toml import Field, TomlTable

FORMAT = 1


def line_of(root: Path, file: str, name: str) -> int | None:
    return TomlTable(file, text_or_empty(root / file), {}, (name,)).line()


def parse_sections(
    text: str, file: str, fields: Mapping[str, Field], required: Collection[str]
) -> dict[str, TomlTable]:
    """The tables of a file, each with the `required` fields and no others than `fields`."""
    whole = TomlTable.parse(file, text)
    names = list(whole.data)
    if not isinstance(version := whole.data.get("format", {}), dict):
        if version != FORMAT:
            message = f"this factpress reads format {FORMAT} only"
            raise whole.mistake("format", message, "upgrade factpress")
        names.remove("format")
    sections = {name: whole.table(name) for name in names}
    refuse(found for table in sections.values() for found in table.mistakes(fields, required))
    return sections
