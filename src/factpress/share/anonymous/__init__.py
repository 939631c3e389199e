"""A double-blind submission: the PDFs, and a supplement that rebuilds them."""

import io
import re
import tomllib
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import tomlkit

from factpress.base import owned
from factpress.base.diagnostics import Diagnostic, Failure, failure, has_errors, in_order
from factpress.base.files import decode_output, files_under, read_text, write_atomically
from factpress.base.lock import build_lock
from factpress.base.settings import CITATION_FILE, SETTINGS_FILE, Project
from factpress.base.system import temporary_folder
from factpress.pdf.properties import has_author, hidden_text, without_properties
from factpress.pdf.reading import pdf_text
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.documents import default_documents
from factpress.pipeline.door import README_OR_LICENCE
from factpress.pipeline.listener import Listener
from factpress.share import packing
from factpress.share.anonymous.identity import Clue, find, folded, known_clues
from factpress.share.release.checkout import Copy, copy_of
from factpress.share.release.contents import reduce_copy

SUPPLEMENT = "supplement.zip"

_README = "# Supplement\n\nTo rebuild the PDFs, install factpress and run `factpress` in {}.\n"
_REFERENCES = re.compile(r"\\begin thebibliography.*?\\end thebibliography", re.S)
_MOST_FINDINGS = 20  # in one file
_HINT = r"remove it and commit; in LaTeX, write \ifdefined\anonymousrelease\else ...\fi around it"


def make_anonymous(project: Project, names: Sequence[str], listener: Listener) -> dict[str, Path]:
    """Write build/anonymous/, and return its files. After a refusal it has none of ours."""
    target = project.build / "anonymous"
    names = [project.document(name).name for name in names]
    for path in files_under(target):
        owned.remove(project, path)
    with copy_of(project, listener) as copy, temporary_folder() as temporary:
        clues = known_clues(project, copy.head)
        names = names or [one.name for one in default_documents(project) if not one.is_markdown]
        if not names or any(project.documents[name].is_markdown for name in names):
            raise failure(None, None, "an anonymous release is of PDFs", "name a LaTeX document")
        without = _disguise(copy)
        contents = reduce_copy(copy, copy.build(names), without)
        listener.started("anonymous")
        write_atomically(copy.root / SETTINGS_FILE, _settings(copy.project, names))
        pdfs = {
            f"{one.name}.pdf": without_properties(one.pdf.read_bytes())
            for one in contents.documents
        }
        files = {name: path.read_bytes() for name, path in contents.files.items()}
        loaded = {file for built in contents.documents for file in built.loaded_files}
        found: list[Diagnostic] = []
        for name, path in contents.files.items():
            file = copy.project.relative(path)
            if file in loaded and _is_signed(files[name], clues):
                files[name] = without_properties(files[name])
            found += _in_file(file, files[name], clues)
        found = [_at_home(project, one, clues) for one in found]
        for built in () if has_errors(found) else contents.documents:  # else it says them again
            found += _in_pages(built, pdfs[f"{built.name}.pdf"], clues)
        if has_errors(found):
            raise Failure(*in_order(one for one in found if not one.warning))
        listener.found(in_order(found))
        folder = Path(temporary) / "anonymous"
        for name, pdf in pdfs.items():
            write_atomically(folder / name, pdf)
        files["README.md"] = _README.format(f"{contents.root}/").encode()
        programs = {name for name, path in contents.files.items() if path.stat().st_mode & 0o100}
        packing.write_zip(folder / SUPPLEMENT, files, programs)
        with build_lock(project, listener.waiting):
            listener.found(owned.replace_folder(project, target, folder))
    return packing.by_name(target)


def _disguise(copy: Copy) -> set[str]:
    """Turn the switch on and the DOI off, and return the files that a supplement does not need."""
    copy.project = replace(copy.project, doi=None)
    # In the source itself, so that it holds wherever the supplement is rebuilt.
    documents = copy.project.documents.values()
    for main in {copy.root / one.main for one in documents if not one.is_markdown}:
        if main.is_file():
            write_atomically(main, r"\def\anonymousrelease{}" + read_text(main))
    about = set(filter(README_OR_LICENCE.fullmatch, copy.tracked))
    return {CITATION_FILE, *about.difference(copy.project.shared_files)}


def _settings(project: Project, names: Sequence[str]) -> str:
    """Only what a build needs: no authors, addresses or comments."""
    everything = tomllib.loads(read_text(project.root / SETTINGS_FILE))
    ours = everything["tool"]["factpress"]
    ours = {key: ours[key] for key in ours if key not in ("anonymous", "overleaf", "zenodo")}
    ours["date"] = project.date
    for name, document in project.documents.items():
        ours["documents"][name] = {"main": document.main} | (
            given if isinstance(given := ours["documents"][name], dict) else {}
        )
        ours["documents"][name]["default"] = name in names
    given = everything.get("project", {})
    needs = {key: given[key] for key in ("requires-python", "dependencies") if key in given}
    package = {"name": "supplement", "version": "0", **needs}
    return tomlkit.dumps({"project": package, "tool": {"factpress": ours}})


def _at_home(project: Project, found: Diagnostic, clues: list[Clue]) -> Diagnostic:
    """A finding in a file that we have laid out anew gets its line in the author's own."""
    if found.file and (found.file == SETTINGS_FILE or found.file.endswith(".bib")):
        original = _in_text(found.file, read_text(project.root / found.file), clues)
        return next((one for one in original if one.message == found.message), found)
    return found


def _in_file(file: str, content: bytes, clues: list[Clue]) -> Iterator[Diagnostic]:
    certain = [clue for clue in clues if clue.is_certain]
    yield from _in_text(file, file, certain, "its name")
    if content.startswith(b"%PDF"):
        yield from _in_text(file, pdf_text(content) + hidden_text(content), certain, "it")
    elif zipfile.is_zipfile(io.BytesIO(content)):  # such as a workbook, which names its author
        with zipfile.ZipFile(io.BytesIO(content)) as zipped:
            for name in zipped.namelist():
                yield from _in_file(f"{file}/{name}", zipped.read(name), certain)
    elif b"\0" in content:
        # Short runs of letters occur by chance.
        texts = re.findall(r"[\w -~]{8,}", decode_output(content).replace("\0", " "))
        yield from _in_text(file, "\n".join(texts), certain, "it")
    else:
        is_list = file.endswith((".bib", ".bbl"))
        wanted = [clue for clue in clues if not (is_list and clue.is_citable)]
        yield from _in_text(file, decode_output(content), wanted)


def _in_text(file: str, text: str, clues: list[Clue], place: str = "") -> Iterator[Diagnostic]:
    """`place` is named instead of a line, if given. A suspicion is voiced once."""
    text, seen = folded(text), set[object]()
    references = [range(*found.span()) for found in _REFERENCES.finditer(text)]
    for clue, found in find(sorted(clues, key=lambda clue: not clue.is_certain), text):
        is_cited = clue.is_citable and any(found.start() in span for span in references)
        line = None if place else text.count("\n", 0, found.start()) + 1
        said = (clue.what, line if clue.is_certain else None)
        if not is_cited and said not in seen and len(seen) < _MOST_FINDINGS:
            seen.add(said)
            message = f"{place or 'this line'} has {clue.what}, which may give the authors away"
            yield Diagnostic(file, line, message, _HINT, warning=not clue.is_certain)


def _in_pages(built: BuiltDocument, pdf: bytes, clues: list[Clue]) -> Iterator[Diagnostic]:
    """For what macros put together. The pages may have the names of cited authors."""
    certain, main = [clue for clue in clues if clue.is_certain], built.workspace.document.main
    yield from _in_text(main, hidden_text(pdf), certain, "a link or a property of its PDF")
    lists = folded("".join(map(decode_output, built.lists(built.workspace.job).values())))
    lists += "".join(_REFERENCES.findall(folded(built.rendering.whole().text)))
    lists += folded("".join(entry.text for entry in built.rendering.entries()))
    cited = {clue for clue, _ in find(certain, lists) if clue.is_citable}
    uncited = [clue for clue in certain if clue not in cited]
    for number, page in enumerate(pdf_text(pdf).replace("-\n", "").split("\f"), 1):
        yield from _in_text(main, page, uncited, f"page {number} of its PDF")


def _is_signed(content: bytes, clues: list[Clue]) -> bool:
    """Other figures keep their bytes, since a record may hold their checksums."""
    is_pdf = content.startswith(b"%PDF")
    return is_pdf and (has_author(content) or any(find(clues, folded(hidden_text(content)))))
