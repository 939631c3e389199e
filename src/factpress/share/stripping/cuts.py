"""What seems to print nothing in LaTeX sources, as one pass of TeX shows."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from pathlib import PurePosixPath
from typing import NamedTuple

from factpress.base.diagnostics import Failure, failure
from factpress.base.files import decode_text, write_atomically
from factpress.pdf.properties import hidden_text
from factpress.pdf.reading import pdf_text
from factpress.pipeline.built import BuiltDocument, render_document
from factpress.render.comments import LPPL, comments
from factpress.results.facts import Facts
from factpress.syntax.latex.passages import Passage, ends, passages, prose
from factpress.syntax.latex.source import Source
from factpress.tex.output import Output
from factpress.tex.passes import TexError, run_pass
from factpress.tex.stage import PRELUDE, stage

# A witness expands to nothing, so it can stand in a key or a file's name as well as in text.
# Looking for a file is an effect that an expansion can have, and a build reports each search.
_SEEK = r"""
\ifdefined\directlua \def\factpressseek#1{\directlua{lfs.isfile("#1")}}
\else\ifdefined\XeTeXversion \let\factpressseek\filesize \else \let\factpressseek\pdffilesize \fi\fi
"""
_AS_LETTERS = str.maketrans("0123456789", "ABCDEFGHIJ")
_TESTED = re.compile(r"\\if(?:x|defequal|defstring)[\s{]*\\([A-Za-z@]+)[\s{}]*(?:\\([A-Za-z@]+))?")
WORD_PAIR = re.compile(r"(?=\b([A-Za-z]{2,}\s+[A-Za-z]{2,})\b)")


class Cut(NamedTuple):
    """A removal to be proved. Those of one `kind` tend to pass or fail together."""

    kind: str
    file: str
    start: int
    end: int
    filler: str = ""


def letters(text: str) -> str:
    """Text or LaTeX as its letters and digits alone, so that one can be sought in the other."""
    return re.sub(r"\\[a-z]+|[\W_]", "", unicodedata.normalize("NFKD", text).lower())


def printed_letters(documents: Sequence[BuiltDocument]) -> str:
    """The `letters` of the PDFs, and of BibTeX's lists, where accents are still TeX's."""
    texts = []
    for built in documents:
        lists = map(decode_text, built.lists(built.workspace.job).values())
        texts += [pdf_text(built.pdf), hidden_text(built.pdf.read_bytes())]
        texts += (text for text in lists if "\\bibitem" in text)
    return letters(" ".join(texts))


def inert_cuts(source: Source, is_style: bool) -> Iterator[Cut]:
    """Comments, and whatever follows the file's end."""
    file = source.file
    if is_style and LPPL.search(source.text):
        return
    yield from (Cut("end", file, at, len(source.text), "\n") for at in ends(source))
    for one in passages(source, (), ()) if is_style else ():  # a style gets no witnesses
        if source.code.endswith(r"\iffalse", 0, one.start):
            yield Cut("branch", file, one.start, one.end, _blank(source, one.start, one.end))
    yield from (Cut("comment", file, *found) for found in comments(source, is_style=is_style))


def skipped_cuts(
    documents: Sequence[BuiltDocument], facts: Facts, sources: Mapping[str, Source], printed: str
) -> Iterator[Cut]:
    """The passages that no document uses. `printed` has the `letters` of all their pages."""
    styles = (text for built in documents for text in built.rendering.local_styles().values())
    everything = [*sources.values(), *map(Source.of, styles)]
    code = "".join(source.code for source in everything)
    own = {definition.name for source in everything for definition in source.definitions}
    own |= set(re.findall(r"\\newif\s*\\([A-Za-z@]+)", code))
    compared = {name for names in _TESTED.findall(code) for name in names}
    found = [(file, one) for file in sources for one in passages(sources[file], own, compared)]
    try:
        unreached = _unreached(documents, facts, sources, found)
    except Failure:  # some macro cannot bear a witness, so leave out those in printed text
        texts = (prose(sources[file], one.start, one.end) for file, one in found)
        doubtful = compress(found, (letters(text) not in printed for text in texts))
        unreached = _unreached(documents, facts, sources, list(doubtful))
    for file, (kind, start, end, witness) in found:
        # TeX may also set an argument in a box and throw that away, or store it unused.
        text = prose(sources[file], start, end)
        pairs = WORD_PAIR.findall(text) if kind[0] == "\\" and not re.search("[=;]", text) else []
        is_prose = len(pairs) >= (1 if kind[1:] in own else 2)
        is_lost = is_prose and not any(letters(pair) in printed for pair in pairs)
        if is_lost or (file, witness) in unreached:
            filler = "{}" if kind == "text" else _blank(sources[file], start, end)
            yield Cut(kind, file, start, end, filler)


def _blank(source: Source, start: int, end: int) -> str:
    """As many lines as a stretch has, in which TeX reads nothing."""
    return "%\n" * source.text.count("\n", start, end)


def _unreached(
    documents: Sequence[BuiltDocument],
    facts: Facts,
    sources: Mapping[str, Source],
    found: list[tuple[str, Passage]],
) -> set[tuple[str, int]]:
    """The witnesses that TeX never expands. That of an environment must get onto a page."""
    at_shipout = {(file, one.witness): one.kind[0] == "{" for file, one in found}
    # Each is a single token, since packages such as soul take their argument apart.
    names = {
        place: f"factpresswitness{n}".translate(_AS_LETTERS) for n, place in enumerate(at_shipout)
    }
    for file, source in sources.items():
        marks = (
            (at, at, f"\\write-1{{\\{name}}}%\n" if at_shipout[file, at] else f"\\{name} ")
            for (holder, at), name in names.items()
            if holder == file
        )
        write_atomically(documents[0].workspace.project.root / file, source.replaced(marks))
    prelude = _SEEK + "".join(f"\\def\\{n}{{\\factpressseek{{./{n}}}}}\n" for n in names.values())
    sought = (file for built in documents for file in _files_sought(built, facts, prelude))
    reached = {PurePosixPath(file).stem for file in sought}
    return {place for place, name in names.items() if name not in reached}


def _files_sought(built: BuiltDocument, facts: Facts, prelude: str) -> set[str]:
    workspace = built.workspace
    staged = stage(render_document(workspace, facts), frames_apart=built.typeset.stage.frames_apart)
    staged.generated[PRELUDE] += prelude
    workspace.write_source(staged.texts())
    output = Output(workspace)
    try:
        run_pass(output, staged)  # a draft would not report its searches
        return output.tried()
    except TexError as error:
        message = f"TeX cannot tell which of its text prints nothing:\n{error}"
        raise failure(workspace.document.main, None, message, "simplify that place") from None
    finally:
        output.discard()
