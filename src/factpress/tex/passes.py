"""The one driver: run TeX and its helpers until what TeX reads stops changing."""

import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from factpress.base.cache import Memo, ReadSet, signatures
from factpress.base.diagnostics import Diagnostic, Failure, failure
from factpress.tex.lists import Lists, foresee_bibliography, make_lists
from factpress.tex.log import Log, Message, explain_stop, parse_log, undefined_command
from factpress.tex.output import Output
from factpress.tex.prestart import PrestartedTeX
from factpress.tex.reads import read_set, words_of
from factpress.tex.stage import Stage
from factpress.tex.workspace import HARMLESS_PROGRAMS, TimedOut, Workspace

MOST_PASSES = 6
_LOG_START = 2**20  # bytes read of the log of a run that never ended


class TexError(Failure):
    """TeX made no PDF. `read` is what it had opened by then."""

    read: list[Path]
    is_certain: bool  # neither a mark of ours nor an old auxiliary file can be the cause


@dataclass(frozen=True)
class Compiled:
    pdf: Path
    log: Log  # of the last pass, with each error that TeX ran past
    read: list[Path]  # by TeX and its helpers
    dependencies: ReadSet  # its read-set
    lists: Lists  # the bibliographies, indexes and the like of the last pass


def compile_stage(
    workspace: Workspace,
    stage: Stage,
    *,
    afresh: bool = False,
    meanwhile: Callable[[], object] = tuple,
) -> Compiled:
    """The PDF of a stage, in the workspace. If nothing has changed, TeX is not run at all.

    Auxiliary files come from the last run that made a PDF, unless `afresh`. A prestarted
    process makes the first pass, if one fits. `meanwhile` is called during each pass.
    """
    project, texts = workspace.project, stage.texts()
    workspace.write_source(texts)
    stamp = [texts, project.date, workspace.search_path, repr(workspace.document)]
    memo: Memo[Compiled] = Memo(project, workspace.home / "compiled", stamp)
    if afresh or not (compiled := memo.load()):
        waiting = None if afresh else PrestartedTeX(workspace).take(stage)
        compiled = _compile(waiting or Output(workspace, afresh=afresh), stage, meanwhile)
        pdf = signatures(project, [project.relative(compiled.pdf)])
        memo.save(compiled, {**compiled.dependencies, **pdf})
    return compiled


def _compile(output: Output, stage: Stage, meanwhile: Callable[[], object]) -> Compiled:
    workspace, started, before = output.workspace, time.time_ns(), output.inherited
    final, embedded = workspace.home / "output", set[str]()
    shutil.rmtree(final, ignore_errors=True)
    try:
        if workspace.runs_helpers and not before:
            foresee_bibliography(workspace, stage, output.folder)
        for turn in range(MOST_PASSES):
            draft = not (turn or before)  # another pass must follow, so this one needs no PDF
            log = run_pass(output, stage, draft=draft, meanwhile=meanwhile)
            embedded.update(log.embedded)
            lists = Lists()
            if workspace.runs_helpers:
                lists = make_lists(workspace, stage, output.folder)
            after = output.auxiliary()
            if not draft and after == before:
                break
            moving = sorted(name for name in after | before if after.get(name) != before.get(name))
            before = after
        else:
            lists.findings.append(_unsettled(workspace, moving))
        read, tried = output.recorded() + _unrecorded(output, log), output.tried(log.commands)
        # `filecontents` skips a file that exists, so a kept one would outlive an edit.
        workspace.kept_auxiliary.save({name: after[name] for name in after.keys() - embedded})
        if output.inherited:  # a document that is built a second time will be built often
            output.unpack_format()
    finally:
        output.stop()
        output.folder.rename(final)
    read = list(dict.fromkeys(_resolved(read + lists.read)))
    dependencies = read_set(workspace, read, tried, started)
    return Compiled(final / f"{stage.job}.pdf", log, read, dependencies, lists)


def _unsettled(workspace: Workspace, moving: list[str]) -> Diagnostic:
    """It has a code, since latexmk and Overleaf give such a document its PDF."""
    message = f"references and page numbers still move after {MOST_PASSES} passes"
    hint = f"reword the text near a page reference; each pass changes {', '.join(moving[:3])}"
    main = workspace.document.main
    return Diagnostic(main, None, message, hint, code="tex-error", subject="unsettled")


def run_pass(
    output: Output, stage: Stage, *, draft: bool = False, meanwhile: Callable[[], object] = tuple
) -> Log:
    """One pass, which must reach the document's end. As on Overleaf, TeX runs past errors."""
    workspace, program = output.workspace, output.workspace.engine.program
    try:
        code, printed = output.run(stage, draft=draft, meanwhile=meanwhile)
    except TimedOut as late:  # running past an error can lead TeX into an endless loop
        raise Failure(*_first_error(output, stage), *late.diagnostics) from None
    if not output.file(".log").exists():
        raise failure(workspace.document.main, None, f"{program} did not start:\n{printed}")
    log = parse_log(output.file(".log").read_bytes())
    if output.has_missed_a_file():
        workspace.needs_any_case.save(True)
        return run_pass(output, stage, draft=draft, meanwhile=meanwhile)
    if not output.mirror and _asks_for_mirror(log):
        workspace.asked_of_mirror.save([])
        return run_pass(output, stage, draft=draft, meanwhile=meanwhile)
    # The recorder lists the command of `\input|"..."` as if it were a file.
    log.commands += [n for n in output.inputs() if " " in n and not os.access(output.origin(n), 0)]
    if output.mirror and output.mirror.order_missing(output.tried(log.commands)):
        return run_pass(output, stage, draft=draft, meanwhile=meanwhile)
    if code and not log.errors:
        log.gave_up = True
        log.errors.append(Message(f"{program} failed: {printed.strip()[-300:]}", "", None))
    if log.gave_up or not (draft or output.file(".pdf").exists()):
        error = TexError(*explain_stop(log, workspace, stage))
        error.read = output.recorded()
        error.is_certain = bool(log.errors) and is_typo(log.errors[0], workspace, stage)
        raise error
    return log


def _asks_for_mirror(log: Log) -> bool:
    programs = {command.partition(" ")[0] for command in log.commands}
    cannot_write = any("I can't write on file" in error.text for error in log.errors)
    return cannot_write or bool(programs - set(HARMLESS_PROGRAMS.split(",")))


def _unrecorded(output: Output, log: Log) -> list[Path]:
    """Fonts, and files that a command names, neither of which TeX's recorder lists."""
    local = sorted(name for name in words_of(log.commands) if not Path(name).is_absolute())
    return [path for path in map(output.origin, [*log.fonts, *local]) if path.is_file()]


def _first_error(output: Output, stage: Stage) -> list[Diagnostic]:
    if not output.file(".log").exists():
        return []
    with output.file(".log").open("rb") as file:
        log = parse_log(file.read(_LOG_START))
    return explain_stop(log, output.workspace, stage)[:1] if log.errors else []


def _resolved(paths: list[Path]) -> list[Path]:
    """Hundreds of files lie in a few folders, and each folder is resolved once."""
    folder = cache(os.path.realpath)
    return [
        path.resolve() if path.is_symlink() else Path(folder(str(path.parent)), path.name)
        for path in paths
    ]


def is_typo(error: Message, workspace: Workspace, stage: Stage) -> bool:
    """Whether an error is an undefined command that stands in a staged file's own line."""
    return bool(
        (command := undefined_command(error))
        and error.context.startswith("l.")
        and "factpress" not in command
        and error.file.removeprefix(workspace.argument(workspace.source) + "/") in stage.files
    )
