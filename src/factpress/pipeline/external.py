"""Documents that refer to each other's labels, with xr or xr-hyper.

A build compiles a private copy of each document that it refers to. So the documents can be built
in any order, or alone, and one that fails its checks does not hold up the others.
"""

import posixpath
import re
from dataclasses import replace
from pathlib import Path

from factpress.base.cache import Memo
from factpress.base.files import read_text
from factpress.base.settings import Document
from factpress.render.rendering import Rendering
from factpress.tex.passes import Compiled
from factpress.tex.workspace import Workspace

_REFERS = re.compile(r"\\z?external(?:cite)?document\b")
_NAME = re.compile(r"\{([^{}\\#\n\0]+)\}")
# What xr reads of an .aux file. xr-hyper tells from the third whether the labels have links.
_LABEL = re.compile(
    r"^(?:\\(?:newlabel|bibcite|zref@newlabel)\{.*|(\\providecommand\\HyperFirstAtBeginDocument.*)"
    r"|\\@input\{(.*)\})",
    re.M,
)
_HAS_LINKS = "\\HyperFirstAtBeginDocument{}\n"


def known_labels(workspace: Workspace) -> Memo[dict[str, str]]:
    """`Rendering.external`, as of the last build."""
    return Memo(workspace.project, workspace.home / "external-labels")


def referred_to(rendering: Rendering) -> dict[str, Document]:
    """The documents that it names. Authors wrap the command in macros, so any argument counts."""
    whole = rendering.whole()
    if not _REFERS.search(whole.code + "".join(rendering.local_styles().values())):
        return {}
    preamble = whole.code[: whole.begin_document.start if whole.begin_document else None]
    named = (command.argument for command in whole.commands(r"\w*external\w*document"))
    names = {*named, *_NAME.findall(preamble)}
    found = {name: _document_called(rendering, name) for name in sorted(names) if len(name) < 200}
    return {name: document for name, document in found.items() if document}


def _document_called(rendering: Rendering, name: str) -> Document | None:
    files, ours = rendering.files, rendering.document
    # In `out/supplement`, the folder is where the author's own tool puts the .aux file.
    for stem in dict.fromkeys([name, posixpath.basename(name)]):
        file = files.find(ours, stem, (".tex", ".tex.j2"))
        if file and file != ours.main:
            declared = [d for d in files.project.documents.values() if d.main == file]
            if declared or files.source(file).begin_document:
                return declared[0] if declared else replace(ours, main=file, pages=None)
    return None


def labels_of(compiled: Compiled | None) -> str:
    """An .aux file for xr to read."""
    aux = compiled.pdf.with_suffix(".aux") if compiled else None
    return "\\relax\n" + (_labels_in(aux.parent, aux.name) if aux else "")


def _labels_in(folder: Path, name: str) -> str:
    """The labels of an .aux file and of those that it includes, as one text."""
    lines = []
    for found in _LABEL.finditer(read_text(folder / name) if (folder / name).is_file() else ""):
        if found[2]:
            lines.append(_labels_in(folder, found[2]))
        else:
            lines.append(f"{found[0]}\n{_HAS_LINKS if found[1] else ''}")
    return "".join(lines)
