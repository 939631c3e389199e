"""A document as Word or HTML, by pandoc, and the proof that its values have arrived."""

import base64
import html
import io
import mimetypes
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from factpress.base.diagnostics import Diagnostic, failure
from factpress.pdf.reading import pdf_text
from factpress.pipeline.built import BuiltDocument
from factpress.share.packing import write_files, zipped
from factpress.share.pandoc.reading import pandoc, read_latex, read_markdown
from factpress.share.pandoc.simplify import CAPTION, HEAD
from factpress.share.pandoc.slots import END, SLOT, Slots
from factpress.share.pandoc.tree import changed, node
from factpress.share.stripping.cuts import WORD_PAIR, letters
from factpress.syntax.latex.passages import prose
from factpress.tex.workspace import Workspace
from factpress.writers import text

_MARKS = re.compile(f"{SLOT.pattern}|{END}|{HEAD}|{CAPTION}.")
# pandoc also forbids Word to fit a table's columns.
_UNWANTED = re.compile(f"{_MARKS.pattern}|<w:tblLayout [^>]*>")
_FILLED = re.compile(f"{SLOT.pattern}([^{END}]*){END}")
_READ = ("word/document.xml", "word/footnotes.xml")


def convert(built: BuiltDocument, to: str) -> tuple[dict[str, bytes], list[Diagnostic]]:
    """The file by its name, an error for each value that it lacks, and warnings of other losses."""
    slots = Slots()
    tree, warnings = (read_markdown if built.written else read_latex)(built, slots)
    if to == "html" and "title" not in tree["meta"] and (abstract := tree["meta"].get("abstract")):
        # pandoc's page shows an abstract only under a title.
        is_blocks = abstract["t"] == "MetaBlocks"
        tree["blocks"][:0] = abstract["c"] if is_blocks else [node("Para", abstract["c"])]
    write = partial(pandoc, "-f", "json", "-t", to, given=changed(tree, slots.filled))
    if to == "html":
        page = write("--standalone", "--mathml", f"--metadata=pagetitle:{built.name}").decode()
        page = re.sub(r"&#(5734[4-6]);", lambda x: chr(int(x[1])), page)  # slots' marks in MathML
        content = _MARKS.sub("", page).encode()
        for name, picture in slots.pictures.items():
            start = f"data:{mimetypes.guess_type(name)[0]};base64,".encode()
            content = content.replace(name.encode(), start + base64.b64encode(picture))
    else:
        with TemporaryDirectory() as folder:
            write_files(Path(folder), slots.pictures)
            written = write("--output=-", *_look(built.workspace), folder=Path(folder))
        with zipfile.ZipFile(io.BytesIO(written)) as docx:
            parts = {name: docx.read(name) for name in docx.namelist()}
        page = "".join(parts[name].decode() for name in _READ)
        xml = (name for name in parts if name.endswith((".xml", ".rels")))
        content = zipped(parts | {n: _UNWANTED.sub("", parts[n].decode()).encode() for n in xml})
    shown = html.unescape(re.sub(r"<annotation.*?</annotation>|<[^>]*>", "", page, flags=re.S))
    findings = [*_lost_values(slots, shown), *warnings, *_lost_words(built, slots, shown)]
    return {f"{built.name}.{to}": content}, list(dict.fromkeys(findings))


def _look(workspace: Workspace) -> list[str]:
    if not (reference := workspace.document.reference):
        return []
    if not zipfile.is_zipfile(path := workspace.project.root / reference):
        raise failure(reference, None, "the setting `reference` names it, but it is no .docx file")
    return [f"--reference-doc={path}"]


def _lost_values(slots: Slots, shown: str) -> Iterator[Diagnostic]:
    """Each slot is read back from the written file, where it still lies between its marks."""

    def plain(words: str) -> str:
        return "".join(unicodedata.normalize("NFKC", words).split())

    arrived = set()
    for number, content in _FILLED.findall(shown):
        slot = slots[int(number)]
        if plain(content) == plain("".join(map(text.write, slot.lines[:1]))):
            arrived |= {int(number), *slot.holds}
    for use in (slot.use for n, slot in enumerate(slots) if slot.use and n not in arrived):
        what = "cells of this table" if use.cells else f"the value {use.text}"
        hint = "take it out of the command or environment around it, which pandoc cannot carry"
        yield Diagnostic(use.file, use.line, f"{use.expression}: the export lacks {what}", hint)


def _lost_words(built: BuiltDocument, slots: Slots, shown: str) -> Iterator[Diagnostic]:
    """A warning at the start of each run of lines whose words the PDF has, and the export lacks."""
    printed = letters(pdf_text(built.pdf)) if built.compiled else ""
    carried = letters(_MARKS.sub("", shown) + "".join(slot.seen for slot in slots))
    for file in built.rendering.sources:
        source, last = built.rendering.files.source(file), -1
        for line, words in enumerate(prose(source, 0, len(source.text)).split("\n"), 1):
            pairs = [pair for pair in WORD_PAIR.findall(words) if letters(pair) in printed]
            if pairs and not any(letters(pair) in carried for pair in pairs):
                if line > last + 1:
                    message = f"the export lacks the text with '{pairs[0]}'"
                    yield Diagnostic(file, line, message, "add it there by hand", warning=True)
                last = line
