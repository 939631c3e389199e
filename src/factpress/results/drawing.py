"""Draw a figure once per document: at its final size, in that document's style."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from factpress.diagnostics import Failure, did_you_mean, failure
from factpress.results.api import Size
from factpress.results.discover import Job
from factpress.results.fingerprints import fingerprint
from factpress.results.fonts import provide_fonts
from factpress.results.observe import Observer

DEFAULT_SIZE = (120, 70)
MILLIMETRES_PER_INCH = 25.4

_DEFAULT_STYLE: Any = {"font.size": 9, "figure.constrained_layout.use": True}
# TrueType, since the default is Type 3; and no cropping, which would change the size.
_SAVING: Any = {"pdf.fonttype": 42, "savefig.bbox": None}
_NO_METADATA = {"CreationDate": None, "Creator": None, "Producer": None}


def reset_style() -> None:
    """Forget this machine's matplotlibrc, which a co-author would not have."""
    import matplotlib

    matplotlib.rcdefaults()
    matplotlib.rcParams.update(_DEFAULT_STYLE)


def draw(
    job: Job, call: Callable[[], Any], sizes: Mapping[str, Size], observer: Observer
) -> dict[str, bytes]:
    """The PDF for each document, by its path from the root."""
    documents = fingerprint(observer.project, "settings", "documents")
    if not sizes:
        observer.note("settings", "documents", documents)
    for name, size in sizes.items():
        if name not in documents:
            hint = did_you_mean(name, documents) or f"the documents are {', '.join(documents)}"
            raise Failure(job.mistake(f"'{job.name}' is sized for '{name}', not a document", hint))
        if not (isinstance(size, tuple | list) and len(size) == 2 and min(size) > 0):
            raise Failure(job.mistake(f"{name}={size!r} is not (width, height) in millimetres"))
    return {
        f"figures/{name}/{job.name}.pdf": _draw_one(job, call, name, size, observer)
        for name, size in (sizes or dict.fromkeys(documents, DEFAULT_SIZE)).items()
    }


def _draw_one(
    job: Job, call: Callable[[], Any], document: str, size: Size, observer: Observer
) -> bytes:
    import matplotlib
    import matplotlib.pyplot as plt

    inches = (size[0] / MILLIMETRES_PER_INCH, size[1] / MILLIMETRES_PER_INCH)
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("error", message="Glyph .* missing")
        _apply_style(document, observer)
        matplotlib.rcParams["figure.figsize"] = inches
        returned = call()
        figure = getattr(returned, "figure", None)  # of a Figure, an Axes or a seaborn grid
        if figure is None:
            message = f"'{job.name}' returns a {type(returned).__name__}, not a matplotlib figure"
            raise Failure(job.mistake(message, "end it with `return fig`"))
        figure.set_size_inches(inches)
        matplotlib.rcParams.update(_SAVING)
        pdf = io.BytesIO()
        figure.savefig(pdf, format="pdf", metadata=_NO_METADATA)
        plt.close("all")
    return pdf.getvalue()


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
        provide_fonts({family for name in generic for family in parameters[name]})
