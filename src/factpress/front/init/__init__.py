"""`init`: start a project, or adopt the LaTeX in a folder. Nothing is moved or overwritten."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from factpress.base.diagnostics import Diagnostic, Failure, failure
from factpress.base.files import read_text
from factpress.base.settings import Document, Project
from factpress.base.tree import Disk
from factpress.checks.baseline import BASELINE_FILE, Baseline
from factpress.front.init.scaffold import Scaffold
from factpress.front.init.setup import Setup
from factpress.front.init.survey import Survey, latex_files, survey
from factpress.pipeline.adopting import NEEDS_SHELL, obstacles, renew_baseline, survey_build
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.checking import Checker
from factpress.pipeline.listener import Listener
from factpress.pipeline.runner import current_facts
from factpress.results.facts import Facts

STARTER = Disk(Path(__file__).parent / "project")

# How a class or theme that came with TeX says that it needs another engine.
_OTHER_ENGINE = re.compile(
    r"(?:requires?|use|only|needs?|with)\b.{0,40}?\b(Xe|Lua)(?:La)?TeX", re.I
)


@dataclass(frozen=True)
class Started:
    found: Survey
    allowed: Counter[str] | None = None  # the baseline's findings by code; None for the starter
    unbuilt: dict[str, list[Diagnostic]] = field(default_factory=dict)  # why each made no PDF


def initialise(scaffold: Scaffold, listener: Listener) -> Started:
    """Make a folder a project: around its LaTeX if it has any, else as the starter."""
    if (root := scaffold.root).exists() and not root.is_dir():
        raise failure(str(root), None, "it is a file, not a folder")
    files = latex_files(root)
    return _adopt(scaffold, survey(root, files), listener) if files else _start(scaffold)


def _start(scaffold: Scaffold) -> Started:
    names = STARTER.files()
    for name in [*names, "build/slides.pdf", "build/paper.pdf"]:
        if os.path.lexists(scaffold.root / name):
            message = "the starter project has a file of this name, and would overwrite it"
            raise failure(name, None, message, "name a new folder: factpress init demo")
    found = Survey({"slides": Setup("slides/talk.tex"), "paper": Setup("paper/main.tex")})
    scaffold.add_settings(found)
    for name in names:
        scaffold.write(scaffold.root / name, STARTER.read(name) or b"")
    return Started(found)


def _adopt(scaffold: Scaffold, found: Survey, listener: Listener) -> Started:
    """Compile before anything is written, so that an interrupted `init` can be run again."""
    root = scaffold.root
    scaffold.settings_for(found)  # only to fail early
    if (root / BASELINE_FILE).exists():
        try:
            Baseline.parse(read_text(root / BASELINE_FILE))
        except Failure:
            message = "it is not a baseline that this factpress can read, and would be replaced"
            raise failure(BASELINE_FILE, None, message, "move it") from None
    try:
        facts = current_facts(_project(root, found), listener, refresh=False)
    except Failure:  # which the first build will report
        facts = Facts({}, {})
    builds = [_compile(root, found, name, facts, listener) for name in list(found.documents)]
    unbuilt = {built.name: obstacles(built) for built in builds if not built.compiled}
    for name in unbuilt if len(unbuilt) < len(builds) else ():
        setup = found.documents[name]
        if setup.main != found.foremost and not setup.shell_reason:
            found.documents[name] = replace(setup, default=False)
    # The baseline also covers drafts, which may come into use. The count covers only documents.
    project = _project(root, found)
    unseen = [setup.main for setup in found.documents.values() if setup.shell_reason]
    allowed = renew_baseline(Checker(project, facts, found.readable), builds, unseen=unseen)
    allowed["typed-number"] = len(Checker(project, facts).quantities())
    scaffold.add_settings(found)
    scaffold.written.append(BASELINE_FILE)
    return Started(found, allowed, unbuilt)


def _compile(
    root: Path, found: Survey, name: str, facts: Facts, listener: Listener
) -> BuiltDocument:
    """Compile a document, and correct its setup in `found` by what TeX says that it needs."""
    project, setup = _project(root, found), found.documents[name]
    built = survey_build(project, project.documents[name], facts, listener)
    errors = [*built.findings, *(allowed.finding for allowed in built.allowed)]
    said = "\n".join(error.message for error in errors if error.code in ("", "tex-error"))
    if setup.engine == "pdflatex" and (other := _OTHER_ENGINE.search(said)):
        found.documents[name] = replace(setup, engine=f"{other[1].lower()}latex")
        return _compile(root, found, name, facts, listener)
    if NEEDS_SHELL.search(said) and not setup.shell_reason:
        found.documents[name] = replace(setup, shell_reason="one of its packages")
    return built


def _project(root: Path, found: Survey) -> Project:
    """The project that the settings will describe."""
    documents = {
        name: Document(name, setup.main, name, engine=setup.engine, search=setup.search)
        for name, setup in found.documents.items()
    }
    return Project(root, documents, commands={**Project(root).commands, **found.renamed})
