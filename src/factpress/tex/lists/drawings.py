"""Drawings that TeX writes out for MetaPost, as feynmp and emp do."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from factpress.tex.lists.request import Lists, Pass, Request, Run

_DRAWN = re.compile(r"\.(t?\d+|mps)")  # a figure, or feynmp's labels for it


def diagrams(after: Pass) -> Iterator[Request]:
    for name in after.written:
        if name.endswith(".mp"):
            text = after.text(name)
            loaded = re.findall(r"^\s*input\s+([\w./-]+?)(?:\.mp)?[\s;]", text, re.M)
            # A loaded file may lie beside the main file or beside the drawing, which wins.
            folders = dict.fromkeys(["", posixpath.dirname(name)])
            inputs = [posixpath.join(top, f"{file}.mp") for top in folders for file in loaded]
            yield Request("mpost", _draw, name, text, inputs)


def _draw(run: Run) -> Lists:
    """MetaPost writes into its working directory, so it runs in the scratch folder."""
    folder, name = posixpath.split(run.request.product)
    for file in run.request.inputs:
        if path := run.after.find(file):
            (run.scratch / path.name).write_bytes(path.read_bytes())
    run.write(name, run.request.text)
    options = ("-restricted", "-interaction=nonstopmode")
    code, printed = run.program(*options, f"./{name}", folder=run.scratch)
    drawn = sorted(path for path in run.scratch.rglob("*") if _DRAWN.fullmatch(path.suffix))
    made = {posixpath.join(folder, path.name): path.read_bytes() for path in drawn}
    if not code:
        return Lists(made)
    errors = "; ".join(dict.fromkeys(re.findall(r"^! (.*?)\.?$", printed, re.M)))
    failed = run.failed(printed, "tex-error")
    if errors:
        failed = replace(failed, message=f"MetaPost, in {run.request.product}: {errors}", hint="")
    return Lists(made, [failed])
