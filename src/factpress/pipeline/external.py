"""Documents that refer to each other's labels, with xr or xr-hyper.

A build compiles a private copy of each document that it refers to. So the documents can be built
in any order, or alone, and one that fails its checks does not hold up the others.
"""

import posixpath
import re
from dataclasses import replace

from factpress.base.cache import Memo
from factpress.base.settings import Document
from factpress.render.rendering import Rendering
from factpress.tex.log import whole_aux
from factpress.tex.passes import Compiled
from factpress.tex.workspace import Workspace

_REFERS = re.compile(r"\\z?external(?:cite)?document\b")
_NAME = re.compile(r"\{([^{}\\#\n\0]+)\}")
_LABEL = re.compile(r"^\\(?:newlabel|bibcite|zref@newlabel)\{.*\n", re.M)  # what xr reads


def known_labels(workspace: Workspace) -> Memo[dict[str, str]]:
    """`Rendering.external`, as of the last build."""
    return workspace.memo("external-labels")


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
    aux = whole_aux(compiled.pdf.parent, f"{compiled.pdf.stem}.aux") if compiled else ""
    hook = "\\HyperFirstAtBeginDocument"  # xr-hyper tells from it that the labels have links
    links = re.findall(rf"(?m)^\\providecommand\{hook}.*\n", aux)
    return "".join(["\\relax\n", *(f"{line}{hook}{{}}\n" for line in links), *_LABEL.findall(aux)])
