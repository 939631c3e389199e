"""What a PDF holds beside its pages: properties, links and bookmarks."""

import io
from collections.abc import Iterator

import pikepdf

from factpress.base.files import decode_output

_READABLE_STREAMS = ("/Metadata", "/EmbeddedFile")


def _dictionaries(pdf: pikepdf.Pdf) -> Iterator[pikepdf.Object]:
    return (one for one in pdf.objects if isinstance(one, pikepdf.Dictionary | pikepdf.Stream))


def hidden_text(content: bytes) -> str:
    """Every string in a PDF's structure, as of its links, bookmarks and properties, and its XMP."""

    def strings(one: object) -> Iterator[str]:
        if isinstance(one, pikepdf.String):
            yield str(one)
        elif isinstance(one, pikepdf.Array | pikepdf.Dictionary | pikepdf.Stream):
            members = one if isinstance(one, pikepdf.Array) else dict(one.items()).values()
            inline = (inner for inner in members if not getattr(inner, "is_indirect", False))
            yield from (text for inner in inline for text in strings(inner))
            if isinstance(one, pikepdf.Stream) and one.get("/Type") in _READABLE_STREAMS:
                yield decode_output(one.read_bytes())

    with pikepdf.open(io.BytesIO(content)) as pdf:
        return "\n".join(text for one in pdf.objects for text in strings(one))


def has_author(content: bytes) -> bool:
    """Whether it has an author among its properties, or any XMP."""
    with pikepdf.open(io.BytesIO(content)) as pdf:
        return any(one.get("/Author") or "/Metadata" in one for one in _dictionaries(pdf))


def without_properties(content: bytes) -> bytes:
    """A PDF without its properties, or those that its figures brought."""
    with pikepdf.open(io.BytesIO(content)) as pdf:
        for one in (pdf.trailer, *_dictionaries(pdf)):
            for key in sorted(one.keys()):
                if key in ("/Info", "/Metadata", "/PieceInfo") or key.startswith("/PTEX."):
                    del one[key]
        pdf.save(saved := io.BytesIO(), deterministic_id=True)
    return saved.getvalue()
