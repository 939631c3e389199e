"""What a Markdown document's rendering becomes: a file with its pictures, or edits in place."""

import io
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote

from factpress.base.diagnostics import Diagnostic, did_you_mean, locate
from factpress.base.files import encode_text, sha256
from factpress.base.settings import Project
from factpress.render.rendering import Rendering
from factpress.results.steps.declared import computed_files
from factpress.syntax.markdown import Markdown

_OURS = "factpress"  # the name under which a PNG holds the checksum of the PDF that it shows


@dataclass(frozen=True)
class Written:
    """A Markdown document with its values filled in, and without comments or marks."""

    text: str
    pictures: dict[str, str]  # each address in it, with its file; that of a @figure is a PDF
    copies: dict[str, str]  # for a file built in place, the PNG that it shows for each such PDF

    def files(self, project: Project, name: str) -> dict[str, bytes]:
        """NAME.md and its pictures, which can be moved anywhere together."""
        files, moved, source = {}, {}, Markdown.of(self.text)
        for address, file in self.pictures.items():
            content, flat = (project.root / file).read_bytes(), re.sub(r"\.*/", "-", file)
            if file.endswith(".pdf"):
                content, flat = _png(content), f"{flat.removesuffix('.pdf')}.png"
            files[f"{name}-files/{flat}"], moved[address] = content, quote(f"{name}-files/{flat}")
        local = (picture for picture in source.pictures if picture.text in moved)
        text = source.replaced((one.start, one.end, moved[one.text]) for one in local)
        return {f"{name}.md": encode_text(text), **files}

    def outdated_copies(self, project: Project) -> dict[str, bytes]:
        """New PNGs. One made from today's PDF stays, since machines draw different pixels."""
        pdfs = {png: (project.root / pdf).read_bytes() for pdf, png in self.copies.items()}
        return {png: _png(pdf) for png, pdf in pdfs.items() if shows(project, png) != sha256(pdf)}


def write(rendering: Rendering) -> tuple[Written, list[Diagnostic]]:
    """The finished document, and the mistakes in its pictures."""
    written, mistakes = Written(rendering.whole().text, {}, {}), []
    source = rendering.files.source(rendering.document.main)
    places = {one.text: one[1:] for one in Markdown.of(source.text).pictures}
    for address in dict.fromkeys(picture.text for picture in Markdown.of(written.text).pictures):
        is_remote = re.match(r"[A-Za-z][\w+.-]*:|//", address)
        if not is_remote and (mistake := _add_picture(written, rendering, address)):
            line, columns = locate(source.text, *places.get(address, (0, 0)))
            mistakes.append(replace(mistake, line=line, columns=columns, subject=address))
    return written, mistakes


def _add_picture(written: Written, rendering: Rendering, address: str) -> Diagnostic | None:
    """Note the file that an address means, or return why it means none."""
    files, document = rendering.files, rendering.document
    project, main, path = files.project, document.main, unquote(re.split("[?#]", address)[0])
    folder = project.root if path.startswith("/") else project.folder(document)
    file, stem = project.relative(folder / path.lstrip("/")), posixpath.basename(path).split(".")[0]
    pdf, png = (project.relative(project.figures(document) / stem) + x for x in (".pdf", ".png"))
    is_authors = files.notes(file) and file != pdf and not shows(project, file)
    if is_authors and (not files.notes(pdf) or file in computed_files(project)):
        written.pictures[address] = file
    elif not files.notes(pdf):
        hint = did_you_mean(stem, (one.stem for one in project.figures(document).glob("*.pdf")))
        message = f"there is no picture '{address}', and no @figure '{stem}' for {document.name}"
        code = "" if files.notes(file) else "undefined-reference"  # else it is of a former figure
        return Diagnostic(main, None, message, hint, code=code)
    elif (is_authors or document.in_place) and file != png:
        wanted = posixpath.relpath(png, posixpath.dirname(main)) if document.in_place else stem
        hint = f"write ![...]({wanted})" + (", or rename the file" if is_authors else "")
        return Diagnostic(main, None, f"'{address}' is not the picture that @figure draws", hint)
    else:
        written.pictures[address] = pdf
        written.copies.update({pdf: png} if document.in_place else {})
    return None


def outdated_marks(rendering: Rendering) -> Iterator[Diagnostic]:
    """For a file built in place, the replacement of each value that is not today's."""
    source = rendering.files.source(rendering.document.main)
    if not (rendering.document.in_place and isinstance(source, Markdown)):
        return
    for piece in (piece for piece in rendering.pieces if piece.kind == "value"):
        use = rendering.uses[piece.use or 0]
        if (mark := source.marks.get(use.offset)) and source.text[slice(*mark)] != piece.text:
            line, columns = locate(source.text, *mark)
            now = "" if use.cells else f": it is now {use.text}"
            message, hint = f"{use.expression} is out of date{now}", "build, then commit"
            yield Diagnostic(use.file, line, message, hint, columns=columns, replacement=piece.text)


def _png(pdf: bytes) -> bytes:
    from PIL.PngImagePlugin import PngInfo

    from factpress.pdf.reading import page_pictures

    (about := PngInfo()).add_text(_OURS, sha256(pdf))
    next(page_pictures(pdf)).save(png := io.BytesIO(), "PNG", pnginfo=about, dpi=(144, 144))
    return png.getvalue()


def shows(project: Project, file: str) -> str | None:
    """The checksum of the PDF from which we made a picture. None if it is not one of ours."""
    content = path.read_bytes() if (path := project.root / file).is_file() else b""
    found = re.search(rb"tEXt%b\0(\w{64})" % _OURS.encode(), content[:1000])
    return found[1].decode() if found else None
