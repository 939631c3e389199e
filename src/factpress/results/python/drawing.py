"""Draw a figure once per document: at its final size, in that document's style."""

import io
import warnings
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from factpress.base import process, system
from factpress.base.diagnostics import Failure, failure, hint_among
from factpress.base.files import decode_output, write_atomically
from factpress.results.fingerprints import fingerprint
from factpress.results.python.api import Size
from factpress.results.python.observe import Observer
from factpress.values.style import DEFAULT

Draw = Callable[[], Any]  # calls the author's function

DEFAULT_SIZE = (120, 70)
MILLIMETRES_PER_INCH = 25.4

_DEFAULT_STYLE: Any = {"font.size": 9, "figure.constrained_layout.use": True}
# TrueType, since the default is Type 3; and no cropping, which would change the size.
_SAVING: Any = {"pdf.fonttype": 42, "savefig.bbox": None}
_NO_METADATA = {"CreationDate": None, "Creator": None, "Producer": None}
_FACES = {
    "Latin Modern Roman": [f"lmroman10-{s}" for s in ("regular", "bold", "italic", "bolditalic")],
    "Latin Modern Sans": [f"lmsans10-{s}" for s in ("regular", "bold", "oblique", "boldoblique")],
    "Latin Modern Mono": ["lmmono10-regular", "lmmono10-italic"],
}


def reset_style() -> None:
    """Forget this machine's matplotlibrc, which a co-author would not have."""
    import matplotlib

    matplotlib.rcdefaults()
    matplotlib.rcParams.update(_DEFAULT_STYLE)


def draw(call: Draw, sizes: Mapping[str, Size], observer: Observer) -> dict[str, bytes]:
    """The PDF for each document, by its path from the root."""
    producer = observer.job.producer
    documents = fingerprint(observer.project, "settings", "documents")
    if not sizes:
        observer.note("settings", "documents", documents)
    for name, size in sizes.items():
        if name not in documents:
            message = f"'{producer.name}' is sized for '{name}', not a document"
            raise Failure(producer.mistake(message, hint_among(name, documents, "documents")))
        if not (isinstance(size, tuple | list) and len(size) == 2 and min(size) > 0):
            message = f"{name}={size!r} is not (width, height) in millimetres"
            raise Failure(producer.mistake(message))
    return {
        f"figures/{name}/{producer.name}.pdf": _draw_one(call, name, size, observer)
        for name, size in (sizes or dict.fromkeys(documents, DEFAULT_SIZE)).items()
    }


def _draw_one(call: Draw, document: str, size: Size, observer: Observer) -> bytes:
    import matplotlib
    import matplotlib.pyplot as plt

    producer = observer.job.producer
    observer.style = style = getattr(producer, "styles", {}).get(document, DEFAULT)
    if style != DEFAULT:
        observer.note("marks", document, style.marks)
    inches = (size[0] / MILLIMETRES_PER_INCH, size[1] / MILLIMETRES_PER_INCH)
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("error", message="Glyph .* missing")
        _apply_style(document, observer)
        matplotlib.rcParams["figure.figsize"] = inches
        returned = call()
        figure = getattr(returned, "figure", None)  # of a Figure, an Axes or a seaborn grid
        if figure is None:
            kind = type(returned).__name__
            message = f"'{producer.name}' returns a {kind}, not a matplotlib figure"
            raise Failure(producer.mistake(message, "end it with `return fig`"))
        figure.set_size_inches(inches)
        if style.decimal != ".":
            _use_decimal_mark(figure, style.decimal)
        matplotlib.rcParams.update(_SAVING)
        pdf = io.BytesIO()
        figure.savefig(pdf, format="pdf", metadata=_NO_METADATA)
        plt.close("all")
    return pdf.getvalue()


def _use_decimal_mark(figure: Any, mark: str) -> None:
    """In the ticks that matplotlib words itself. Its own setting needs a locale of the system."""
    from matplotlib.axis import Axis
    from matplotlib.ticker import PercentFormatter, ScalarFormatter

    def with_mark(plain: Callable[[Any], list[str]]) -> Callable[[Any], list[str]]:
        return lambda ticks: [
            x.replace(".", f"{{{mark}}}" if "$" in x else mark) for x in plain(ticks)
        ]

    for formatter in {axis.get_major_formatter() for axis in figure.findobj(Axis)}:
        if isinstance(formatter, ScalarFormatter | PercentFormatter):
            vars(formatter)["format_ticks"] = with_mark(formatter.format_ticks)


def _apply_style(document: str, observer: Observer) -> None:
    import matplotlib

    style = observer.project.templates / f"{document}.mplstyle"
    if style.exists():
        try:
            settings = matplotlib.rc_params_from_file(style, True, use_default_template=False)
        except (ValueError, KeyError) as error:
            raise failure(observer.project.relative(style), None, str(error)) from None
        matplotlib.rcParams.update(settings)
    with observer.paused():
        generic = ["font.family", "font.sans-serif", "font.serif", "font.monospace"]
        parameters: Any = matplotlib.rcParams
        _provide_fonts({family for name in generic for family in parameters[name]})


def _provide_fonts(families: Collection[str]) -> None:
    """Let figures use TeX's Latin Modern, so that they match the text around them.

    TeX ships it as OpenType in many optical sizes. matplotlib embeds those under the wrong font
    type and picks a size by chance, so the 10 pt faces are converted to TrueType.
    """
    import matplotlib
    from matplotlib.font_manager import fontManager

    for family in _FACES.keys() & set(families):
        fontManager.ttflist = [font for font in fontManager.ttflist if font.name != family]
        for face in _FACES[family]:
            converted = Path(matplotlib.get_cachedir(), "factpress-fonts", f"{face}.ttf")
            if not converted.exists():
                write_atomically(converted, _as_truetype(_find_font(family, face)))
            fontManager.addfont(converted)


def _find_font(family: str, face: str) -> str:
    found = process.run(["kpsewhich", f"{face}.otf"])
    if found.code:
        raise LookupError(f"TeX has no font '{family}'; {system.install_hint('lmodern', 'lm')}")
    return decode_output(found.output).strip()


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
