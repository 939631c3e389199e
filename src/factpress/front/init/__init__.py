"""`init`: start a project, or adopt the LaTeX in a folder. Nothing is moved or overwritten.

`start` and `adopt` return the lines of a report for the author.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from factpress.base.diagnostics import Failure, failure, first_few
from factpress.base.files import read_text
from factpress.base.settings import SETTINGS_FILE, Document, Project
from factpress.base.tree import Disk
from factpress.checks.baseline import BASELINE_FILE, Baseline
from factpress.checks.baseline.verdict import in_words
from factpress.front.cli.printing import counted
from factpress.front.init.scaffold import Scaffold, document_setting
from factpress.front.init.survey import Survey
from factpress.pipeline.adopting import NEEDS_SHELL, obstacles, renew_baseline, survey_build
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.checking import Checker
from factpress.pipeline.listener import Listener
from factpress.pipeline.runner import current_facts
from factpress.results.facts import Facts

_STARTER = Disk(Path(__file__).parent / "project")
_STARTER_MAINS = {"slides": "slides/talk.tex", "paper": "paper/main.tex"}
_MOST_LISTED = 8  # of the files that are left out
# How a class or theme that came with TeX says that it needs another engine.
_OTHER_ENGINE = re.compile(
    r"(?:requires?|use|only|needs?|with)\b.{0,40}?\b(Xe|Lua)(?:La)?TeX", re.I
)


def start(scaffold: Scaffold) -> list[str]:
    names = _STARTER.files()
    for name in [*names, "build/slides.pdf", "build/paper.pdf"]:
        if os.path.lexists(scaffold.root / name):
            message = "the starter project has a file of this name, and would overwrite it"
            raise failure(name, None, message, "name a new folder: factpress init demo")
    documents = {name: Document(name, main, name) for name, main in _STARTER_MAINS.items()}
    scaffold.add_settings(Project(scaffold.root, documents))
    for name in names:
        scaffold.write(name, _STARTER.read(name) or b"")
    scaffold.add_missing()
    return ["Started a talk and a paper, on synthetic data:", *map(_described, documents.values())]


def adopt(scaffold: Scaffold, found: Survey, listener: Listener) -> list[str]:
    """Compile before anything is written, so that an interrupted `init` can be run again."""
    project, documents = found.project, found.documents
    scaffold.settings_for(project)  # only to fail early
    if (project.root / BASELINE_FILE).exists():
        try:
            Baseline.parse(read_text(project.root / BASELINE_FILE))
        except Failure:
            message = "it is not a baseline that this factpress can read, and would be replaced"
            raise failure(BASELINE_FILE, None, message, "move it") from None
    try:
        facts = current_facts(project, listener, refresh=False)
    except Failure:  # which the first build will report
        facts = Facts({}, {})
    builds = [_compile(found, name, facts, listener) for name in documents]
    if any(built.compiled for built in builds):  # a side document that fails must block nothing
        for side in (documents[built.name] for built in builds if not built.compiled):
            if side.main != found.foremost and side.main not in found.shell_reasons:
                documents[side.name] = replace(side, default=False)
    # The baseline also covers drafts, which may come into use. The count covers only documents.
    checker = Checker(project := found.project, facts, found.readable)
    allowed = renew_baseline(checker, builds, unseen=found.shell_reasons)
    allowed["typed-number"] = len(Checker(project, facts).quantities())
    scaffold.add_settings(project)
    scaffold.written.append(BASELINE_FILE)
    scaffold.add_missing()
    lines = [
        f"Adopted {counted(len(documents), 'document')}:",
        *map(_described, documents.values()),
        *_left_out(found),
        f"Wrote {', '.join(scaffold.written)}. Nothing else of yours has changed.",
    ]
    if faults := in_words(allowed):
        lines.append(f"The baseline allows today's {faults}. Any new one will fail the build.")
    return lines + [line for built in builds for line in _to_do(found, built)]


def _compile(found: Survey, name: str, facts: Facts, listener: Listener) -> BuiltDocument:
    """Compile a document, and correct `found` by what TeX says that it needs."""
    document = found.documents[name]
    built = survey_build(found.project, document, facts, listener)
    errors = [*built.findings, *(allowed.finding for allowed in built.allowed)]
    said = "\n".join(error.message for error in errors if error.code in ("", "tex-error"))
    if document.engine == "pdflatex" and (other := _OTHER_ENGINE.search(said)):
        found.documents[name] = replace(document, engine=f"{other[1].lower()}latex")
        return _compile(found, name, facts, listener)
    if NEEDS_SHELL.search(said):
        found.shell_reasons.setdefault(document.main, "one of its packages")
    return built


def _described(document: Document) -> str:
    engine = f", with {document.engine}" if document.engine != "pdflatex" else ""
    search = f", searching {', '.join(document.search)}" if document.search else ""
    return f"  {document.main} -> build/{document.name}.pdf{engine}{search}"


def _left_out(found: Survey) -> Iterator[str]:
    if aside := found.set_aside:
        yield f"Left out; to build one, add it under [tool.factpress.documents] in {SETTINGS_FILE}:"
    for what in dict.fromkeys(aside.values()):
        files = [file for file in aside if aside[file] == what]
        yield f"  {first_few(files, _MOST_LISTED)} ({what})"
    for file, names in found.ignored.items():
        ignored = f" Ignored in it: {', '.join(names)}." if names else ""
        yield f"{file} was read for the engine and search folders, and is never run.{ignored}"


def _to_do(found: Survey, built: BuiltDocument) -> Iterator[str]:
    document = found.documents[built.name]
    if reason := found.shell_reasons.get(document.main):
        yield f"{document.main} asks for shell escape ({reason}), which lets it run any program."
        yield f"If you trust it, make its line in {SETTINGS_FILE}:"
        yield f"  {document_setting(replace(document, shell_escape=True))}"
    if not built.compiled:
        yield f"{document.main} made no PDF, so the faults of its pages are not in the baseline:"
        for obstacle in obstacles(built)[:2]:
            yield "  " + str(obstacle).replace("\n", "\n  ")
        yield "  Mend that, then run `factpress check --baseline`."
        if not document.default:
            yield f"  It is built only by `factpress {built.name}` while it has `default = false`."
