"""Check an export: that its files may leave, and that they print what the build did."""

import json
import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from factpress.base.diagnostics import Diagnostic, Failure, failure, has_errors
from factpress.base.system import temporary_folder
from factpress.pdf.comparing import text_difference
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.door import Door, Place
from factpress.share.button import OVERLEAF_JOB
from factpress.share.packing import write_files
from factpress.tex.deadline import SIGNAL_PAGES
from factpress.tex.log import explain_stop
from factpress.tex.passes import compile_stage
from factpress.tex.stage import Stage
from factpress.tex.workspace import SEARCH_VARIABLES, Workspace

_DROPPED = "aux bbl blg doc docx dvi fls glg glo gls gz ind log nlo out swp toc".split()


def refused_files(door: Door, place: Place) -> Iterator[Diagnostic]:
    """An error for each file that the door's documents read, and that may not go to a place."""
    for built in door.built:
        for name in sorted(built.loaded_files):
            if not (verdict := door.file(name, place)):
                message = f"it reads {name}, which may hold more than a page prints: {verdict.why}"
                yield Diagnostic(built.rendering.document.main, None, message, how_to_share(name))


def how_to_share(*files: str) -> str:
    return f"if others may see all of it, set share = {{ files = {json.dumps(files)} }}"


def dropped_by_overleaf(name: str) -> bool:
    """Whether an upload loses this file, without a word."""
    base = name.rpartition("/")[2].lower()
    return base.startswith(".") or base.rpartition(".")[2] in _DROPPED


@dataclass(frozen=True)
class _Bare(Workspace):
    """One in which TeX finds nothing but an export's folder and its own distribution."""

    @property
    def job(self) -> str:
        return OVERLEAF_JOB if self.runs_helpers else super().job  # arXiv gets finished lists

    @property
    def first_line(self) -> str:
        return rf'{SIGNAL_PAGES}\input{{"{Path(self.document.main).name}"}}'

    def output_folders(self, staged: Iterable[str]) -> set[Path]:
        return {path.parent.relative_to(self.folder) for path in self.folder.rglob("*.tex")}

    def environment(self, output: Path) -> dict[str, str]:
        # TeX must find the files that it writes itself, such as REVTeX's .bib file of notes.
        written = dict.fromkeys(SEARCH_VARIABLES, f"{self.argument(output)}{os.pathsep}")
        return super().environment(output) | written | {"TEXMFHOME": os.devnull}


def prove(
    built: BuiltDocument, files: Mapping[str, bytes], main: str, *, on_overleaf: bool
) -> None:
    """Fail unless, with `files` in a folder of their own, `main` gives the text of our PDF."""
    if on_overleaf:  # whose output folder, where TeX looks first, is the top of the project
        files = {name: files[name] for name in files if not dropped_by_overleaf(name)}
        files |= {posixpath.join(posixpath.dirname(main), name): files[name] for name in files}
    with temporary_folder() as temporary:
        root = Path(temporary).resolve() / "export"
        write_files(root, files)
        project = replace(built.workspace.project, root=root)
        document = replace(built.workspace.document, main=main)
        bare = _Bare(project, document, root.with_name("tex"), runs_helpers=on_overleaf)
        bare.source.mkdir(parents=True)  # nothing is staged, but a mirror of it may be made
        export = f"the export of '{built.name}'"
        try:
            compiled = compile_stage(bare, Stage(bare.job))
            errors = compiled.log.errors
            if has_errors(built.findings):  # which our package repeats, so that co-authors see them
                errors = [error for error in errors if "Package factpress Error" not in error.text]
            # They are counted and not compared, since a renamed file changes their wording.
            if len(errors) > len(built.typeset.compiled.log.errors):
                raise Failure(*explain_stop(compiled.log, bare, Stage(bare.job)))
        except Failure as failed:
            said = "\n".join(str(replace(found, hint="")) for found in failed.diagnostics)
            message = f"{export} does not compile with {bare.engine.program} alone:\n{said}"
            raise failure(None, None, message) from None
        if difference := text_difference(built.pdf, compiled.pdf):
            raise failure(None, None, f"{export} does not print what the build does: {difference}")
