"""Lay documents out for Overleaf, and write build/overleaf/ with zips that are known to compile."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic, refuse
from factpress.base.lock import build_lock
from factpress.base.settings import Project
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.door import Door
from factpress.pipeline.listener import Listener
from factpress.pipeline.runner import built_documents
from factpress.share.button import PACKAGE, is_plain, owned
from factpress.share.button.contents import document_class, generate
from factpress.share.button.offers import figures, narrowed, offer
from factpress.share.button.refresh import ButtonBuild
from factpress.share.latex import plain_files, writing_aux
from factpress.share.packing import new_folder, write_files, write_zip
from factpress.share.proof import dropped_by_overleaf, prove, refused_files

GENERATED = "generated"
PROJECT_ZIP = "project.zip"
TEXT_ENDINGS = tuple(
    ".tex .ltx .tikz .txt .md .sty .cls .clo .def .cfg .ldf .bib .bst .bbx .cbx .lbx .ist".split()
)
# Overleaf's limits. All but the first are in bytes.
MOST_FILES = 2000
MOST_UPLOADED = 50_000_000
MOST_PUSHED = 50 * 2**20  # of one file
MOST_EDITABLE = 2_000_000  # of one text
MOST_TEXT = 7_000_000  # of all texts


class Needed(NamedTuple):
    content: bytes
    origin: Path | None = None  # the author's file that it is taken from, unless it is generated


def export_for_overleaf(project: Project, listener: Listener) -> dict[str, list[BuiltDocument]]:
    """Write build/overleaf/, and return the documents in each of its zips."""
    with build_lock(project, listener.waiting), new_folder(project, "overleaf", listener) as folder:
        build, zips = ButtonBuild(project, listener), dict[str, list[BuiltDocument]]()
        for built in built_documents(build, "nothing was exported, because the build fails"):
            name = PROJECT_ZIP if is_plain(built.workspace.document) else f"{built.name}-latex.zip"
            if built.compiled:  # Overleaf builds no Markdown
                zips.setdefault(name, []).append(built)
        for name, builds in zips.items():
            refuse(refused_files(door := Door(project, build.catalogue, builds), "overleaf"))
            if name == PROJECT_ZIP:
                refuse_obstacles(builds)
                write_files(folder / GENERATED, files := generated_files(door, project.root))
                for built in builds:
                    for place, needed in needed_files(built, project.root).items():
                        files.setdefault(project.relative(place), needed.content)
                prove_upload(builds, files, project.root)
            else:
                files = plain_files(builds[0], for_arxiv=False)
            write_zip(folder / name, files)
            listener.found(size_warnings(folder / name, files))
    return zips


def generated_files(door: Door, top: Path) -> dict[str, bytes]:
    """The package, the values and the figures of the door's documents, named from `top`."""
    offers = [narrowed(offer(door, built.rendering, built.findings)) for built in door.built]
    return {
        (folder.resolve() / name).relative_to(top).as_posix(): content
        for folder, generated in generate(door.project, offers).items()
        for name, content in generated.with_package().items()
    }


def _authors_files(built: BuiltDocument) -> dict[Path, None]:
    """Co-authors get these whole. The text of a template is among the generated files."""
    named = [*built.rendering.sources, *built.rendering.bibliography_files().values()]
    root = built.workspace.project.root
    sources = (root / file for file in named if file and not file.endswith(".j2"))
    return dict.fromkeys(path.resolve() for path in (*sources, *built.own_files))


def needed_files(built: BuiltDocument, top: Path) -> dict[Path, Needed]:
    """Each other place where TeX alone needs a file, if Overleaf gets the folder `top`."""
    workspace, project = built.workspace, built.workspace.project
    beside, drawn = workspace.folder.resolve(), figures(project, workspace.document)
    # TeX searches templates/ only once our package is loaded, and BibTeX never does.
    read = [path.name for path in built.read]
    early = read[: read.index(PACKAGE)] if PACKAGE in read else read
    files: dict[Path, Needed] = {}
    for path in _authors_files(built):
        needed, is_inside = Needed(path.read_bytes(), path), path.is_relative_to(top)
        is_unreachable = not is_inside or path.name in early or path.suffix in (".bib", ".bst")
        folders = [project.templates] if is_unreachable else []
        folders += [folder for folder in workspace.searched if not beside.is_relative_to(folder)]
        copies = [beside / path.relative_to(one) for one in folders if path.is_relative_to(one)]
        for copy in copies:
            files.setdefault(copy, needed)
        if is_inside or not (copies or path in drawn):
            files[path] = needed
    for other, labels in built.rendering.external.items():  # Overleaf compiles one document
        files[(beside / f"{other}.aux.tex").resolve()] = Needed(writing_aux(f"{other}.aux", labels))
    return files


def prove_upload(builds: Sequence[BuiltDocument], files: Mapping[str, bytes], top: Path) -> None:
    """Compile each document as Overleaf does, from the files that it gets of the folder `top`."""
    for built in builds:
        main = (built.workspace.project.root / built.workspace.document.main).resolve()
        refuse(_hidden(built, files, top))
        prove(built, files, main.relative_to(top).as_posix(), on_overleaf=True)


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
    if (package := built.workspace.folder / PACKAGE).exists() and not owned(package.parent):
        message = "it was not generated by factpress, and is in the way of the file that is"
        yield Diagnostic(project.relative(package), None, message, "move it")
    if (rendering.uses or rendering.external) and PACKAGE not in {path.name for path in built.read}:
        message = "on Overleaf, only the package has the values, and other documents' labels"
        hint = "add \\usepackage{factpress} to the preamble"
        yield Diagnostic(rendering.document.main, None, message, hint)
    for path in _authors_files(built):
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


def size_warnings(archive: Path | None, files: Mapping[str, bytes]) -> list[Diagnostic]:
    """For these files, which are uploaded as `archive` or else pushed."""
    texts = {name: len(files[name]) for name in files if name.endswith(TEXT_ENDINGS)}
    problems = [
        f"{name} is over {MOST_EDITABLE:,} bytes, so Overleaf will not let anyone edit it"
        for name, size in texts.items()
        if size > MOST_EDITABLE
    ]
    if (size := sum(texts.values())) > MOST_TEXT:
        problems.append(f"its texts have {size:,} bytes, and Overleaf compiles {MOST_TEXT:,}")
    for large in (name for name in files if not archive and len(files[name]) > MOST_PUSHED):
        problems.append(f"{large} is over {MOST_PUSHED:,} bytes, which Overleaf's git refuses")
    if len(files) > MOST_FILES:
        problems.append(f"it has {len(files):,} files, and Overleaf takes {MOST_FILES:,}")
    if archive and (size := archive.stat().st_size) > MOST_UPLOADED:
        problems.append(f"it has {size:,} bytes, and Overleaf takes {MOST_UPLOADED:,} at once")
    name = archive.name if archive else None
    return [Diagnostic(name, None, problem, warning=True) for problem in problems]
