"""Tell which pages of a PDF are as they were, far sooner than they could be read again."""

import io
import re
from functools import lru_cache
from typing import Any

import pikepdf

from factpress.base.files import sha256

_PAPER = ("/MediaBox", "/CropBox", "/Rotate", "/UserUnit")
_FONT_CHOICE = re.compile(rb"/\w+(?= [\d.]+ Tf)")


@lru_cache(maxsize=2)
def page_digests(content: bytes) -> list[str]:
    """For each page, a checksum that changes with its text and with the place of all it draws."""
    known: dict[tuple[int, int], str] = {}

    def digest(item: Any) -> str:
        if not isinstance(item, pikepdf.Object) or not item.is_indirect:
            return describe(item)
        if item.objgen not in known:
            known[item.objgen] = ""  # an object may refer to itself
            known[item.objgen] = sha256(describe(item).encode(errors="replace"))
        return known[item.objgen]

    def describe(item: Any) -> str:
        if isinstance(item, pikepdf.Array):
            return f"[{' '.join(map(digest, item))}]"
        if not isinstance(item, pikepdf.Dictionary | pikepdf.Stream):
            return repr(item.unparse() if isinstance(item, pikepdf.Object) else item)
        if "/BaseFont" in item:  # the rest of a font changes with the letters that other pages use
            return repr(item.BaseFont.unparse().rpartition(b"+")[2])
        has_code = isinstance(item, pikepdf.Stream) and item.get("/Subtype") != "/Image"
        entries = " ".join(f"{name} {digest(entry)}" for name, entry in item.items())
        return f"<{entries}> {sha256(item.read_raw_bytes()) if has_code else ''}"

    def of_page(page: Any) -> str:
        """Fonts count by what they are, since one new word can make microtype renumber them all."""
        resources = dict(page.get("/Resources", {}))
        fonts = {n.encode(): digest(x).encode() for n, x in resources.pop("/Font", {}).items()}
        contents = page.get("/Contents", pikepdf.Array())
        streams = contents if isinstance(contents, pikepdf.Array) else [contents]
        code = b" ".join(stream.read_bytes() for stream in streams)
        code = _FONT_CHOICE.sub(lambda name: fonts.get(name[0], name[0]), code)
        rest = map(digest, [pikepdf.Dictionary(resources), *map(page.get, _PAPER)])
        return sha256(b" ".join([code, *sorted(fonts.values()), *map(str.encode, rest)]))

    with pikepdf.open(io.BytesIO(content)) as pdf:
        return [of_page(page.obj) for page in pdf.pages]
