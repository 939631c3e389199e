"""A step's output files: which are as it wrote them, and when two versions say the same."""

import io
import re
from pathlib import PurePosixPath

from factpress.base.cache import has_checksum
from factpress.base.settings import Project
from factpress.results.record import load_record
from factpress.results.steps.declared import step_outputs

# Where xtable, stargazer, matplotlib and others write the time of the run.
_TIMED_COMMENT = re.compile(rb"^[ \t]*%.*(\d:\d\d:\d\d|CreationDate).*\n", re.M)
_TIMED_MARKUP = re.compile(rb"<dc:date>[^<]*</dc:date>|<!--[^>]*\d:\d\d:\d\d[^>]*-->")
_DATES = {
    **dict.fromkeys((".tex", ".pgf", ".tikz", ".eps", ".ps"), _TIMED_COMMENT),
    **dict.fromkeys((".svg", ".html"), _TIMED_MARKUP),
}


def computed_files(project: Project) -> dict[str, str]:
    """The files that are as a step wrote them, by path from the root, with that step's name."""
    return {
        file: name
        for name in set(step_outputs(project).steps.values())
        if (record := load_record(project.root, "step", name))
        for file, recorded in record.outputs.items()
        if has_checksum(project, project.root / file, recorded)
    }


def say_the_same(file: str, old: bytes, new: bytes) -> bool:
    """Whether two versions of a file differ at most in the date on which they were written."""
    ending = PurePosixPath(file).suffix.lower()
    if ending == ".pdf":
        from factpress.pdf.comparing import looks_same

        return looks_same(old, new)
    if ending == ".png":
        return _pixels(old) == _pixels(new)
    if ending in _DATES:
        old, new = (_DATES[ending].sub(b"", text.replace(b"\r\n", b"\n")) for text in (old, new))
    return old == new


def _pixels(png: bytes) -> object:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(png)) as image:
            return image.size, image.info.get("dpi"), image.convert("RGBA").tobytes()
    except (OSError, Image.DecompressionBombError):
        return png
