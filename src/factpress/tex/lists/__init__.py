"""Make every list that TeX asks for, between its passes. Each program is a row of `RULES`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from factpress.base.cache import Memo, checksum
from factpress.base.diagnostics import Diagnostic, Failure, has_errors
from factpress.base.files import write_atomically
from factpress.base.system import temporary_folder
from factpress.tex.lists import bibliographies, drawings, indexes
from factpress.tex.lists.foresee import foreseen_aux
from factpress.tex.lists.rule import Lists, Pass, Request, Rule, Run
from factpress.tex.stage import Stage
from factpress.tex.workspace import Workspace

__all__ = ["RULES", "Lists", "foresee_bibliography", "make_lists"]

RULES = (
    Rule("bibtex", "texlive-binaries", bibliographies.in_aux_files, bibliographies.run_bibtex),
    Rule("biber", "biber", bibliographies.in_control_file, bibliographies.run_biber),
    Rule("makeindex", "texlive-binaries", indexes.indexes, indexes.run_makeindex),
    Rule("makeindex", "texlive-binaries", indexes.glossaries, indexes.run_makeindex),
    Rule("makeindex", "texlive-binaries", indexes.nomenclature, indexes.run_makeindex),
    Rule("xindy", "xindy", indexes.for_xindy, indexes.run_sorter),
    Rule("mpost", "texlive-metapost feynmf", drawings.diagrams, drawings.run_metapost),
)

_MADE = "factpress-lists.txt"  # among the auxiliary files: the names of the lists made last time
# LaTeX is right to go on without these: the labels of a part that is left out, a font's shapes.
_OPTIONAL = (".aux", ".fd")


def make_lists(workspace: Workspace, stage: Stage, output: Path) -> Lists:
    """After a pass: put its lists in `output`, and remove those that it no longer calls for."""
    after, lists = Pass(workspace, stage, output), Lists()
    for rule in RULES:
        for request in rule.requests(after):
            lists.add(_serve(rule, request, after))
    lists.add(bibliographies.finished_by_author(after, lists))
    for name in set(after.text(_MADE).splitlines()) - lists.made.keys():
        (output / name).unlink(missing_ok=True)
    _write(lists, output)
    lists.findings += _unmade(after)
    return lists


def foresee_bibliography(workspace: Workspace, stage: Stage, output: Path) -> None:
    """Before a first pass: put the bibliography that it will probably ask for in `output`."""
    before, lines = Pass(workspace, stage, output), foreseen_aux(stage, f"{stage.job}.tex")
    if "\\bibstyle" in lines and "\\citation" in lines:
        for request in bibliographies.in_lines(before, f"{stage.job}.bbl", lines):
            with suppress(Failure):  # the real request will meet it again
                if not has_errors((lists := _serve(RULES[0], request, before)).findings):
                    _write(lists, output)


def _write(lists: Lists, output: Path) -> None:
    for name, content in lists.made.items():
        write_atomically(output / name, content)
    write_atomically(output / _MADE, "\n".join(lists.made))


def _serve(rule: Rule, request: Request, after: Pass) -> Lists:
    workspace = after.workspace
    inputs = [path for name in request.inputs for path in after.candidates(name)]
    sums = [checksum(workspace.project, path) for path in inputs]
    stamp = [rule.program, request.text, request.options, sums]
    memo = Memo[Lists](workspace.project, workspace.home / "lists" / request.product, stamp)
    if (lists := memo.load()) is None:
        with temporary_folder(dir=workspace.home, prefix="list-") as scratch:
            lists = rule.make(Run(rule, request, after, Path(scratch)))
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
