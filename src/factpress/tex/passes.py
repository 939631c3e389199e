"""Run pdflatex until what it reads stops changing."""

from __future__ import annotations

import io
import json
import os
import shutil
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from factpress.diagnostics import Failure, failure
from factpress.files import digest, read_state, write_atomically
from factpress.render.stage import Stage
from factpress.tex.dependencies import Dependencies, dependencies_of, unchanged
from factpress.tex.helpers import run_helpers
from factpress.tex.log import Log, explain_error, parse_log
from factpress.tex.workspace import Workspace

MOST_PASSES = 6

_NEVER_READ_BACK = {".log", ".pdf", ".fls", ".blg", ".ilg", ".gz", ".vrb", ".synctex", ".json"}
# Left in the author's folder by another tool, these would be read in place of ours.
_LEFTOVERS = (".aux", ".toc", ".out", ".nav", ".snm", ".lof", ".lot", ".bbl")


class TexError(Failure):
    """pdflatex stopped at an error. `read` is what it had opened by then."""

    read: list[Path]


@dataclass(frozen=True)
class Compiled:
    pdf: Path
    log: Log
    read: list[Path]
    dependencies: Dependencies


def compile_stage(workspace: Workspace, stage: Stage, *, afresh: bool = False) -> Compiled:
    """The PDF of a stage, in the workspace. If nothing has changed, TeX is not run at all.

    Auxiliary files come from the last run that ended well, unless `afresh`.
    """
    texts = stage.texts()
    workspace.write_source(texts)
    final = workspace.home / "output"
    pdf, log = final / f"{stage.job}.pdf", final / f"{stage.job}.log"
    stamp = digest([texts, workspace.project.date, workspace.search_path])
    last = read_state(final / "run.json")
    if afresh or last.get("stamp") != stamp or not unchanged(workspace.project, last["needs"]):
        last = _run(workspace, stage, afresh) | {"stamp": stamp}
        last["needs"] |= dependencies_of(workspace.project, [pdf, log])
        write_atomically(final / "run.json", json.dumps(last))
    return Compiled(pdf, parse_log(log.read_bytes()), list(map(Path, last["read"])), last["inputs"])


def pdflatex_command(workspace: Workspace, stage: Stage, output: Path) -> list[str]:
    """All but the first line of input."""
    return [
        "pdflatex",
        "-interaction=batchmode",
        "-halt-on-error",
        "-file-line-error",
        "-no-shell-escape",
        "-recorder",
        f"-jobname={stage.job}",
        f"-output-directory={workspace.argument(output)}",
    ]


def _run(workspace: Workspace, stage: Stage, afresh: bool) -> dict[str, Any]:
    # A folder of this process's own: after a kill, the last TeX may still be writing to its one.
    for earlier in workspace.home.glob("output*"):
        shutil.rmtree(earlier, ignore_errors=True)
    output = workspace.home / f"output-{os.getpid()}"
    for name in stage.files:  # \include writes an .aux beside each file's name
        (output / name).parent.mkdir(parents=True, exist_ok=True)
    kept = workspace.home / "auxiliary.zip"
    if afresh or not _unpack(kept, output):
        for ending in _LEFTOVERS:
            if (workspace.folder / f"{stage.job}{ending}").exists():
                (output / f"{stage.job}{ending}").touch()
    started = time.time_ns()
    try:
        read = _settle(workspace, stage, output)
        _pack(kept, _auxiliary(output))
    finally:
        output.rename(workspace.home / "output")
    outside = [path for path in read if not path.is_relative_to(workspace.home.resolve())]
    inputs = dependencies_of(workspace.project, outside, workspace.search_path[1:], since=started)
    return {"read": list(map(str, read)), "inputs": inputs, "needs": dict(inputs)}


def _settle(workspace: Workspace, stage: Stage, output: Path) -> list[Path]:
    job = output / stage.job
    first_line = rf"\input{{factpress-prelude}}\input{{{stage.job}.tex}}"
    for _ in range(MOST_PASSES):
        before = _auxiliary(output)
        draft = ["-draftmode"] if not before.get(f"{stage.job}.aux") else []  # another must follow
        code, printed = workspace.run(
            [*pdflatex_command(workspace, stage, output), *draft, first_line], output
        )
        if not job.with_suffix(".log").exists():
            raise failure(workspace.document.main, None, f"pdflatex did not start:\n{printed}")
        if code or not (draft or job.with_suffix(".pdf").exists()):
            log = parse_log(job.with_suffix(".log").read_bytes())
            error = TexError(explain_error(log, workspace, stage))
            error.read = _recorded(workspace, job)
            raise error
        read = _recorded(workspace, job) + run_helpers(workspace, stage, output)
        if not draft and _auxiliary(output) == before:
            return [path.resolve() for path in read]
    message = f"references and page numbers still move after {MOST_PASSES} passes"
    raise failure(workspace.document.main, None, message, "reword the text near a page reference")


def _recorded(workspace: Workspace, job: Path) -> list[Path]:
    recording = job.with_suffix(".fls")
    lines = recording.read_bytes().splitlines() if recording.exists() else []
    names = dict.fromkeys(line[6:] for line in lines if line.startswith(b"INPUT "))
    return [workspace.folder / os.fsdecode(name) for name in names]


def _auxiliary(output: Path) -> dict[str, bytes]:
    return {
        path.relative_to(output).as_posix(): path.read_bytes()
        for path in output.rglob("*")
        if path.is_file() and path.suffix not in _NEVER_READ_BACK
    }


def _pack(archive: Path, files: dict[str, bytes]) -> None:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        for name, content in sorted(files.items()):
            zipped.writestr(zipfile.ZipInfo(name), content)
    write_atomically(archive, packed.getvalue())


def _unpack(archive: Path, output: Path) -> bool:
    """A zip has checksums, so a file that was cut short is never handed back to TeX."""
    try:
        with zipfile.ZipFile(archive) as zipped:
            if zipped.testzip() is None:
                zipped.extractall(output)
                return True
    except (OSError, zipfile.BadZipFile):
        pass
    return False
