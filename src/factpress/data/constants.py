"""data/constants.toml: figures from the literature, each with its source."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from factpress.base.files import text_or_empty
from factpress.base.toml import ANYTHING, TEXT, line_of, parse_sections
from factpress.values.codec import Unstorable, decode, encode
from factpress.values.value import Unprintable, Value

CONSTANTS_FILE = "data/constants.toml"

_FIELDS = {"value": ANYTHING, "source": TEXT, "format": TEXT, "about": TEXT}


@dataclass(frozen=True)
class Constant:
    stored: Any  # encoded, as a result is
    source: str  # a bibliography key
    about: str

    @property
    def value(self) -> Any:
        return decode(self.stored)


def load_constants(root: Path) -> dict[str, Constant]:
    return dict(parse_constants(text_or_empty(root / CONSTANTS_FILE)))


@lru_cache(maxsize=4)  # every record asks for them
def parse_constants(text: str) -> dict[str, Constant]:
    constants = {}
    for name, table in parse_sections(text, CONSTANTS_FILE, _FIELDS, ("value", "source")).items():
        section, value = table.data, table.data["value"]
        if name == "significance_level" and not (isinstance(value, float) and 0 < value < 1):
            raise table.mistake("value", "the significance level must lie between 0 and 1")
        try:
            if "format" in section:
                value = Value(value, section["format"])
            stored = encode(value, f"const.{name}")
        except (Unprintable, Unstorable) as error:
            raise table.mistake("", str(error)) from None
        constants[name] = Constant(stored, section["source"], section.get("about", ""))
    return constants


def constant_line(root: Path, name: str) -> int | None:
    return line_of(root, CONSTANTS_FILE, name)
