"""Make every list that TeX asks for, between its passes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from factpress.base.cache import Memo, checksum
from factpress.base.diagnostics import Diagnostic, Failure, has_errors
from factpress.base.files import write_atomically
from factpress.base.system import temporary_folder
from factpress.tex.lists import bibliographies, drawings, sorting
from factpress.tex.lists.request import Lists, Pass, Request, Run
from factpress.tex.stage import Stage
from factpress.tex.workspace import Workspace

__all__ = ["Lists", "foresee_bibliography", "make_lists"]

# Each finds the requests of one kind in what a pass wrote.
_FINDERS = (
    *(bibliographies.for_bibtex, bibliographies.for_biber),
    *(sorting.indexes, sorting.glossaries, sorting.nomenclature, drawings.diagrams),
)
_MADE = "factpress-lists.txt"  # among the auxiliary files: the names of the lists made last time
# LaTeX is right to go on without these: the labels of a part that is left out, a font's shapes.
_OPTIONAL = (".aux", ".fd")


def make_lists(workspace: Workspace, stage: Stage, output: Path) -> Lists:
    """After a pass: put its lists in `output`, and remove those that it no longer calls for."""
    after, lists = Pass(workspace, stage, output), Lists()
    for find in _FINDERS:
        for request in find(after):
            lists.add(_serve(request, after))
    # A document may \input the author's JOB.bbl, which the output folder would otherwise hide.
    own = workspace.folder / f"{stage.job}.bbl"
    if own.name not in lists.made and own.is_file() and own.name in after.recorded("INPUT"):
        lists.add(Lists({own.name: own.read_bytes()}, read=[own]))
    _write(lists, after)
    lists.findings += _unmade(after)
    return lists


def foresee_bibliography(workspace: Workspace, stage: Stage, output: Path) -> None:
    """Before a first pass: run BibTeX on the citations in sight, which saves that build one pass.

    A wrong guess costs that pass and no more, since BibTeX runs again on what TeX asks for.
    """
    before = Pass(workspace, stage, output)
    for request in bibliographies.foreseen(before):
        with suppress(Failure):  # the real request will meet it again
            if not has_errors((lists := _serve(request, before)).findings):
                _write(lists, before)


def _write(lists: Lists, after: Pass) -> None:
    for name in set(after.text(_MADE).splitlines()) - lists.made.keys():
        (after.output / name).unlink(missing_ok=True)
    for name, content in lists.made.items():
        write_atomically(after.output / name, content)
    write_atomically(after.output / _MADE, "\n".join(lists.made))


def _serve(request: Request, after: Pass) -> Lists:
    workspace = after.workspace
    inputs = [path for name in request.inputs for path in after.candidates(name)]
    sums = [checksum(workspace.project, path) for path in inputs]
    stamp = [request.program, request.text, request.options, sums]
    memo = Memo[Lists](workspace.project, workspace.home / "lists" / request.product, stamp)
    if (lists := memo.load()) is None:
        with temporary_folder(dir=workspace.home, prefix="list-") as scratch:
            lists = request.make(Run(request, after, Path(scratch)))
        # A finding outside the .bib files is not cached: its line can move, or a style arrive.
        if all(found.file in lists.cited for found in lists.findings):
            memo.save(lists)
    lists.read += [path for path in inputs if not path.is_relative_to(workspace.home)]
    return lists


def _unmade(after: Pass) -> Iterator[Diagnostic]:
    """An error for each file that TeX asked for and that nothing made, whatever the package."""
    for name in after.missing:
        ending = PurePosixPath(name).suffix
        if ending in _OPTIONAL or (after.output / name).exists():
            continue
        if ending == ".tex":
            message, hint = f"there is no file {name}, so its text is left out", ""
            asking = rf"include(?=\{{{re.escape(name.removesuffix(ending))}\}})"
        else:
            message = f"TeX asks for {name}, and nothing makes it, so its content is left out"
            asking = "print(?:index|glossar[a-z]+|nomenclature|bibliography)"
            hint = (
                "a list needs its \\makeindex, \\makeglossaries or the like in the preamble; "
                "if another program makes it, keep that program's file beside the main file"
            )
        code = "bibliography" if ending == ".bbl" else "tex-error"
        yield Diagnostic(*after.place_of(asking), message, hint, code=code, subject=name)
