"""`export`: one document as it stands, as Word, HTML or plain LaTeX, in build/export/."""

from dataclasses import replace
from pathlib import Path

from factpress.base import owned
from factpress.base.diagnostics import Diagnostic, Failure, failure, has_errors, refuse
from factpress.base.lock import build_lock
from factpress.base.settings import Project
from factpress.base.system import temporary_folder
from factpress.base.tree import Disk
from factpress.pipeline.built import BuiltDocument, build_document
from factpress.pipeline.documents import workspace_of
from factpress.pipeline.door import Door
from factpress.pipeline.listener import Listener
from factpress.pipeline.runner import built_documents
from factpress.results.facts import Facts, load_facts
from factpress.share.button.refresh import ButtonBuild
from factpress.share.latex import bundle
from factpress.share.pandoc import convert
from factpress.share.proof import refused_files
from factpress.share.stripping import Stripped, strip


def export(project: Project, name: str, to: str, listener: Listener) -> list[Path]:
    """Build the document, and return the files written. After an error there are none."""
    document = project.document(name)
    if document.is_markdown and to == "latex":
        raise failure(document.main, None, "Markdown has no LaTeX", "export it to docx or html")
    with build_lock(project, listener.waiting), temporary_folder() as temporary:
        build = ButtonBuild(project, listener)
        [built] = built_documents(
            build, "nothing was exported, because the build fails", "", [name]
        )
        refuse(refused_files(Door(project, build.catalogue, [built]), "arxiv"))
        listener.started(f"export:{name}")
        if not document.is_markdown:
            facts = load_facts(project, build.catalogue)
            [built], warnings = _stripped(built, facts, Path(temporary).resolve())
            listener.found(warnings)
        files, findings = bundle(built) if to == "latex" else convert(built, to)
        if has_errors(findings):
            raise Failure(*findings, Diagnostic(None, None, "Nothing was exported."))
        listener.found(findings)
        for file, content in files.items():
            listener.found(owned.write(project, project.build / "export" / file, content))
    return [project.build / "export" / file for file in files]


def _stripped(built: BuiltDocument, facts: Facts, top: Path) -> Stripped:
    """Built again from a copy of its files under `top`, less the text that prints nothing."""
    project = built.workspace.project
    # The copy repeats the whole path, so that no relative path leads out of it.
    copy = replace(project, root=top.joinpath(*project.root.parts[1:]))
    read = {*built.loaded_files, *built.rendering.files.checksums}
    read |= {name for name in built.typeset.compiled.dependencies if not Path(name).is_absolute()}
    Disk(project.root).copy((name for name in read if not name.startswith("build/.")), copy.root)
    workspace = workspace_of(copy, built.workspace.document)
    workspace.kept_auxiliary.save(built.workspace.kept_auxiliary.load() or {})  # to save passes
    if not (again := build_document(workspace, facts)).compiled:
        raise Failure(*again.findings)
    return strip([again], top, facts)
