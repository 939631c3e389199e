"""Tell which pages of a PDF are as they were, far sooner than they could be read again."""

import io
from functools import lru_cache
from typing import Any

import pikepdf

from factpress.base.files import sha256

_SHOWN = ("/Contents", "/Resources", "/MediaBox", "/CropBox", "/Rotate", "/UserUnit")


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

    with pikepdf.open(io.BytesIO(content)) as pdf:
        pages = (" ".join(digest(page.obj.get(name)) for name in _SHOWN) for page in pdf.pages)
        return [sha256(page.encode(errors="replace")) for page in pages]
