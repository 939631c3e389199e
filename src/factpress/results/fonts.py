"""Let figures use TeX's Latin Modern, so that they match the text around them.

TeX ships it as OpenType with PostScript outlines, in many optical sizes. matplotlib embeds those
under the wrong font type and picks a size by chance, so the 10 pt faces are converted to TrueType.
"""

from __future__ import annotations

import io
import subprocess
from collections.abc import Collection
from pathlib import Path

from factpress.files import write_atomically

_FACES = {
    "Latin Modern Roman": [f"lmroman10-{s}" for s in ("regular", "bold", "italic", "bolditalic")],
    "Latin Modern Sans": [f"lmsans10-{s}" for s in ("regular", "bold", "oblique", "boldoblique")],
    "Latin Modern Mono": ["lmmono10-regular", "lmmono10-italic"],
}


def provide_fonts(families: Collection[str]) -> None:
    import matplotlib
    from matplotlib.font_manager import fontManager

    for family in _FACES.keys() & set(families):
        fontManager.ttflist = [font for font in fontManager.ttflist if font.name != family]
        for face in _FACES[family]:
            converted = Path(matplotlib.get_cachedir(), "factpress-fonts", f"{face}.ttf")
            if not converted.exists():
                write_atomically(converted, _as_truetype(_find(family, face)))
            fontManager.addfont(converted)


def _find(family: str, face: str) -> str:
    found = subprocess.run(["kpsewhich", f"{face}.otf"], capture_output=True, text=True)
    if found.returncode:
        raise LookupError(f"TeX has no font '{family}'; install lmodern (Debian) or lm (tlmgr)")
    return found.stdout.strip()


def _as_truetype(path: str) -> bytes:
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen
    from fontTools.ttLib import TTFont

    font = TTFont(path, recalcTimestamp=False)
    glyphs = {}
    for name, outline in font.getGlyphSet().items():
        pen = TTGlyphPen(None)
        outline.draw(Cu2QuPen(pen, max_err=1, reverse_direction=True))
        glyphs[name] = pen.glyph()
    font.ensureDecompiled()
    del font["CFF "]
    font.sfntVersion = "\0\1\0\0"
    builder = FontBuilder(font=font)
    builder.isTTF = True
    builder.setupGlyf(glyphs)
    builder.setupMaxp()
    builder.setupPost()
    converted = io.BytesIO()
    font.save(converted)
    return converted.getvalue()
