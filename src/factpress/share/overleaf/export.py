"""Lay documents out for Overleaf, and write build/overleaf/ with zips that are known to compile."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic, refuse
from factpress.base.files import encode_text, write_atomically
from factpress.base.lock import build_lock
from factpress.base.settings import Project
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.door import Door
from factpress.pipeline.listener import Listener
from factpress.pipeline.runner import built_documents
from factpress.share import button
from factpress.share.button import PACKAGE, is_plain
from factpress.share.button.contents import document_class, figures, generate, offer
from factpress.share.button.leaving import narrowed
from factpress.share.button.refresh import ButtonBuild
from factpress.share.gather import as_written, refused_files, writing
from factpress.share.latex.plain import export
from factpress.share.limits import dropped_by_overleaf, overleaf_warnings
from factpress.share.packing import new_folder, write_zip
from factpress.share.proof import prove as prove_alone

GENERATED = "generated"
PROJECT_ZIP = "project.zip"


class Needed(NamedTuple):
    content: bytes
    origin: Path | None = None  # the author's file that it is taken from, unless it is generated


def export_for_overleaf(project: Project, listener: Listener) -> dict[str, list[BuiltDocument]]:
    """Write build/overleaf/, and return the documents in each of its zips."""
    with build_lock(project, listener.waiting), new_folder(project, "overleaf", listener) as folder:
        build, zips = ButtonBuild(project, listener), dict[str, list[BuiltDocument]]()
        for built in built_documents(build, "nothing was exported, because the build fails"):
            is_template = not is_plain(built.workspace.document)
            name = f"{built.name}-latex.zip" if is_template else PROJECT_ZIP
            if built.compiled:  # Overleaf builds no Markdown
                zips.setdefault(name, []).append(built)
        for name, builds in zips.items():
            refuse(refused_files(door := Door(project, build.catalogue, builds), "overleaf"))
            if name == PROJECT_ZIP:
                files = _project_files(door, folder / GENERATED)
            else:
                files = export(builds[0], for_arxiv=False).files
            write_zip(folder / name, files)
            listener.found(overleaf_warnings(folder / name, files))
    return zips


def _project_files(door: Door, folder: Path) -> dict[str, bytes]:
    """Every file of the project's zip. The generated ones are also written into `folder`."""
    project, builds, files = door.project, door.built, dict[str, bytes]()
    refuse_obstacles(builds)
    for built in builds:
        for place, needed in needed_files(built, project.root).items():
            files.setdefault(project.relative(place), needed.content)
    for place, content in generated_files(door).items():
        files[project.relative(place)] = content
        write_atomically(folder / project.relative(place), content)
    prove(builds, files, project.root)
    return files


def generated_files(door: Door) -> dict[Path, bytes]:
    """The package, the values and the figures of the door's documents, by their places."""
    project, catalogue = door.project, door.catalogue
    wholes = (offer(project, catalogue, built.rendering, built.findings) for built in door.built)
    offers = [narrowed(whole, door) for whole in wholes]
    return {
        folder.resolve() / name: content
        for folder, generated in generate(project, offers).items()
        for name, content in generated.with_package().items()
    }


def needed_files(built: BuiltDocument, top: Path) -> dict[Path, Needed]:
    """Each other place where TeX alone needs a file for a document.

    Args:
        built: The document.
        top: The folder that Overleaf gets. A place outside it cannot be provided.
    """
    workspace, project = built.workspace, built.workspace.project
    beside, drawn = workspace.folder.resolve(), figures(project, workspace.document)
    # TeX searches templates/ only once our package is loaded, and BibTeX never does.
    read = [path.name for path in built.read]
    early = read[: read.index(PACKAGE)] if PACKAGE in read else read
    files: dict[Path, Needed] = {}
    for path, content in as_written(built).items():
        is_inside = path.is_relative_to(top)
        is_unreachable = not is_inside or path.name in early or path.suffix in (".bib", ".bst")
        folders = [project.templates] if is_unreachable else []
        folders += [folder for folder in workspace.searched if not beside.is_relative_to(folder)]
        copies = [beside / path.relative_to(one) for one in folders if path.is_relative_to(one)]
        for copy in copies:
            files.setdefault(copy, Needed(content, path))
        if is_inside or not (copies or path in drawn):
            files[path] = Needed(content, path)
    for other, labels in built.rendering.external.items():  # Overleaf compiles one document
        content = encode_text(writing(f"{other}.aux", labels))
        files[(beside / f"{other}.aux.tex").resolve()] = Needed(content)
    return files


def prove(builds: Sequence[BuiltDocument], files: Mapping[str, bytes], top: Path) -> None:
    """Compile each document as Overleaf does, from the files that it gets of the folder `top`."""
    for built in builds:
        main = (built.workspace.project.root / built.workspace.document.main).resolve()
        refuse(_hidden(built, files, top))
        prove_alone(built, files, main.relative_to(top).as_posix())


def _hidden(built: BuiltDocument, files: Mapping[str, bytes], top: Path) -> Iterator[Diagnostic]:
    """The proof compares text, so it would miss another figure of the same name."""
    beside = built.workspace.folder.resolve()
    for place, (content, origin) in needed_files(built, top).items():
        name = place.relative_to(beside).as_posix() if place.is_relative_to(beside) else ""
        if beside != top and files.get(name, content).splitlines() != content.splitlines():
            message = f"on Overleaf, TeX would read the {name} at the top in its place"
            file = built.workspace.project.relative(origin or place)
            yield Diagnostic(file, None, message, "rename one of the two")


def refuse_obstacles(builds: Sequence[BuiltDocument]) -> None:
    """Fail at what a build can do and TeX alone cannot."""
    refuse(one for built in builds for one in _obstacles(built, builds))


def _obstacles(built: BuiltDocument, builds: Sequence[BuiltDocument]) -> Iterator[Diagnostic]:
    project, rendering = built.workspace.project, built.rendering
    if (package := built.workspace.folder / PACKAGE).exists() and not button.owned(package.parent):
        message = "it was not generated by factpress, and is in the way of the file that is"
        yield Diagnostic(project.relative(package), None, message, "move it")
    if (rendering.uses or rendering.external) and PACKAGE not in {path.name for path in built.read}:
        message = "on Overleaf, only the package has the values, and other documents' labels"
        hint = "add \\usepackage{factpress} to the preamble"
        yield Diagnostic(rendering.document.main, None, message, hint)
    for path in as_written(built):
        if not path.is_relative_to(project.root):
            message = "it lies outside the project, where Overleaf cannot reach it"
            yield Diagnostic(project.relative(path), None, message, "move it into the project")
        elif dropped_by_overleaf(path.name):
            message = "a document reads it, and Overleaf drops a file of such a name"
            hint = "add the .bib file, or rename this one to references.tex and \\input that"
            hint = hint if path.suffix == ".bbl" else "rename it"
            yield Diagnostic(project.relative(path), None, message, hint)
    for other in (name for name in rendering.external if ".." in name):
        message = f"on Overleaf, it cannot be given the labels of {other}"
        yield Diagnostic(rendering.document.main, None, message, "keep the two in one folder")
    first = next(one.rendering for one in builds if _looks_alike(one, built))
    if first.style != rendering.style:
        message = f"on Overleaf, it would get the number marks of {first.document.main}"
        yield Diagnostic(rendering.document.main, None, message, "give it a folder of its own")
    for use in (use for use in rendering.uses if not use.file.endswith(".j2")):
        before = rendering.sources[use.file][max(0, use.offset - 20) : use.offset]
        if use.kind != "typed" and re.search("[%#]", use.expression):
            message = "on Overleaf, TeX reads this expression, and cannot read its % or #"
            yield Diagnostic(use.file, use.line, message, "return the value under another key")
        elif use.raw and before.rstrip().endswith(("^", "_")):
            message = "on Overleaf, only the first digit of this value would be raised or lowered"
            yield Diagnostic(use.file, use.line, message, "put braces around it")


def _looks_alike(one: BuiltDocument, other: BuiltDocument) -> bool:
    """Whether the package cannot tell two documents apart, where every job has one name."""
    is_beside = one.workspace.folder == other.workspace.folder
    return is_beside and document_class(one.rendering) == document_class(other.rendering)
