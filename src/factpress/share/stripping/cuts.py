"""What seems to print nothing in the LaTeX and the bibliographies of some built documents."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from factpress.base.diagnostics import Failure, failure
from factpress.base.files import decode_text, read_text, write_atomically
from factpress.pdf.properties import hidden_text
from factpress.pdf.reading import pdf_text
from factpress.pipeline.built import BuiltDocument, render_document
from factpress.render.comments import LPPL, comments
from factpress.render.databases import all_entries
from factpress.results.facts import Facts
from factpress.syntax.bib.entries import BIBTEX, Entry, parse, select, written
from factpress.syntax.latex.passages import Passage, ends, passages, prose
from factpress.syntax.latex.source import Source
from factpress.tex.output import Output
from factpress.tex.passes import TexError, run_pass
from factpress.tex.stage import PRELUDE, stage

_STYLES = (".sty", ".cls", ".def", ".cfg", ".clo", ".bbx", ".cbx", ".lbx", ".ldf", ".bbl")
# A witness is a command that we put in a passage, to learn whether TeX ever gets there.
# It expands to nothing, so it can stand in a key or a file's name as well as in text.
# Looking for a file is an effect that an expansion can have, and a build reports each search.
_SEEK = r"""
\ifdefined\directlua \def\factpressseek#1{\directlua{lfs.isfile("#1")}}
\else\ifdefined\XeTeXversion \let\factpressseek\filesize \else \let\factpressseek\pdffilesize \fi\fi
"""
_AS_LETTERS = str.maketrans("0123456789", "ABCDEFGHIJ")
_TESTED = re.compile(r"\\if(?:x|defequal|defstring)[\s{]*\\([A-Za-z@]+)[\s{}]*(?:\\([A-Za-z@]+))?")
WORD_PAIR = re.compile(r"(?=\b([A-Za-z]{2,}\s+[A-Za-z]{2,})\b)")
# What reference managers add for their owner. A short one may be on a page by chance.
_PRIVATE_FIELD = re.compile(
    r"file|pdf|local-?(?:url|file)|attachments?|annote|annotation|abstract|comments?|review"
    r"|notes|keywords?|owner|timestamp|groups|rating|read|date-(?:added|modified)"
    r"|(?:bdsk|mendeley)-[\w-]+"
)
# These say what a work is, or how it is sorted and labelled. A style may respell them.
_NEEDED_FIELD = re.compile(
    r"author|editor|translator|(?:book|journal|short)?title|journal|publisher|school|institution"
    r"|year|month|[a-z]*date|edition|type|crossref|xdata|xref|related\w*|entryset|ids|key|sort\w+"
    r"|options|langid|language|eprinttype|archiveprefix"
)
_IN_BIBERS_LIST = re.compile(
    r"^ *(?:\\field\{([\w-]+)\}(.*)|\\verb\{([\w-]+)\}\n(.*)\n *\\endverb)", re.M
)
_EMBEDDED = re.compile(
    r"\\begin\{(filecontents\*?)\}(?:\[.*\])?\{.*\.bib\}.*\n((?s:.*?))\\end\{\1\}"
)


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


class Manuscript:
    """The files of some built documents that lie in the disposable folder `copy`."""

    def __init__(self, documents: Sequence[BuiltDocument], facts: Facts, copy: Path) -> None:
        self.documents, self.facts = documents, facts
        self.project = project = documents[0].workspace.project
        rendered, files, pages, self._lists = set[str](), set[str](), [], list[str]()
        for built in documents:
            rendered.update(built.rendering.sources)
            files |= built.loaded_files
            files.update(file for file, found in built.rendering.files.checksums.items() if found)
            pages += [pdf_text(built.pdf), hidden_text(built.pdf.read_bytes())]
            self._lists += map(decode_text, built.lists(built.workspace.job).values())
        pages += (text for text in self._lists if "\\bibitem" in text)  # with accents as TeX's
        self.printed = letters(" ".join(pages))
        inside = [f for f in sorted(files) if (project.root / f).resolve().is_relative_to(copy)]
        self._sources = {
            file: Source.of(read_text(project.root / file), file, project.commands)
            for file in inside
            if file in rendered or file.endswith((*_STYLES, ".tex", ".tex.j2"))
        }
        self._prose = {f: source for f, source in self._sources.items() if not f.endswith(_STYLES)}
        self._databases = self._cited([file for file in inside if file.endswith(".bib")])
        self.texts = {file: source.text for file, source in self._sources.items()}
        self.texts |= {file: written(entries) for file, entries in self._databases.items()}

    def cuts(self) -> Iterator[Cut]:
        """In `texts`. It leaves witnesses in the files, which must then be written again."""
        for source in self._sources.values():
            yield from _inert(source)
            yield from self._embedded_fields(source)
        yield from self._fields()
        yield from self._skipped()

    def _cited(self, files: list[str]) -> dict[str, list[Entry]]:
        """Each file's entries that a document or a constant cites, with the strings they use."""
        dialects, chosen = dict.fromkeys(files, BIBTEX), {}
        keys = {constant.source for constant in self.facts.constants.values()}
        for built in self.documents:
            cited = built.typeset.compiled.lists.cited
            keys |= {entry.key for entries in cited.values() for entry in entries}
            dialects |= dict.fromkeys(cited, built.rendering.dialect())
        words = set()
        for file in files:
            entries = all_entries(self.project, [file], dialects[file])
            chosen[file] = select(entries, keys, dialects[file])
            values = " ".join(value for one in chosen[file] for value in one.fields.values())
            words.update(re.findall(r'[^\s#{}"]+', values.lower()))

        def is_used(entry: Entry) -> bool:
            return entry.type != "string" or any(name.lower() in words for name in entry.fields)

        return {file: list(filter(is_used, entries)) for file, entries in chosen.items()}

    def _unprinted_fields(self, entry: Entry) -> Iterator[str]:
        for name, value in () if entry.is_definition else entry.fields.items():
            is_abbreviation = value[:1].isalpha()  # whose text is in a @string
            is_needed = _NEEDED_FIELD.fullmatch(name) or is_abbreviation
            if _PRIVATE_FIELD.fullmatch(name) or not (is_needed or letters(value) in self.printed):
                yield name

    def _fields(self) -> Iterator[Cut]:
        """Of the .bib files, those that the style seems not to print."""
        for file, entries in self._databases.items():
            offset = 0
            for entry in entries:
                text = written([entry])
                for name in self._unprinted_fields(entry):
                    line = re.escape(f"{name} = {entry.fields[name]}")
                    field = re.search(rf"(?m)^\t{line},?\n", text)
                    assert field
                    yield Cut(name, file, offset + field.start(), offset + field.end())
                offset += len(text)

    def _embedded_fields(self, source: Source) -> Iterator[Cut]:
        """Likewise in a list of biber's that the author keeps, and in `filecontents`."""
        for field in _IN_BIBERS_LIST.finditer(source.text) if source.file.endswith(".bbl") else ():
            if _PRIVATE_FIELD.fullmatch(name := field[1] or field[3]):
                yield Cut(name, source.file, *field.span(), "%" + "\n%" * field[0].count("\n"))
        for found in _EMBEDDED.finditer(source.text):
            keys = set(re.findall(r"\{([^{}\s]+)\}", "".join(self._lists))) - {"*"}
            dialect, kept = self.documents[0].rendering.dialect(), []
            for entry in select(parse(source.file, found[2], dialect), keys, dialect):
                unprinted = set(self._unprinted_fields(entry))
                fields = {name: one for name, one in entry.fields.items() if name not in unprinted}
                kept.append(entry._replace(fields=fields))
            filler = " ".join(written(kept).split()) + "\n" * found[2].count("\n")
            yield Cut("{filecontents}", source.file, *found.span(2), filler)

    def _skipped(self) -> Iterator[Cut]:
        """The passages that no document uses, as one pass of TeX shows."""
        styles = (x for built in self.documents for x in built.rendering.local_styles().values())
        everything = [*self._prose.values(), *map(Source.of, styles)]
        code = "".join(source.code for source in everything)
        own = {definition.name for source in everything for definition in source.definitions}
        own |= set(re.findall(r"\\newif\s*\\([A-Za-z@]+)", code))
        compared = {name for names in _TESTED.findall(code) for name in names}
        texts = {
            (file, one): prose(source, one.start, one.end)
            for file, source in self._prose.items()
            for one in passages(source, own, compared)
        }
        try:
            unreached = self._unreached(list(texts))
        except Failure:  # some macro cannot bear a witness, so leave out those in printed text
            unreached = self._unreached([x for x in texts if letters(texts[x]) not in self.printed])
        for (file, (kind, start, end, witness)), text in texts.items():
            # TeX may also set an argument in a box and throw that away, or store it unused.
            is_argument = kind[0] == "\\" and not re.search("[=;]", text)
            pairs = WORD_PAIR.findall(text) if is_argument else []
            is_prose = len(pairs) >= (1 if kind[1:] in own else 2)
            is_lost = is_prose and not any(letters(pair) in self.printed for pair in pairs)
            if is_lost or (file, witness) in unreached:
                filler = "{}" if kind == "text" else _blank(self._prose[file], start, end)
                yield Cut(kind, file, start, end, filler)

    def _unreached(self, found: list[tuple[str, Passage]]) -> set[tuple[str, int]]:
        """The witnesses that TeX never expands. That of an environment must get onto a page."""
        at_shipout = {(file, one.witness): one.kind[0] == "{" for file, one in found}
        names, prelude = {}, _SEEK
        marks: dict[str, list[tuple[int, int, str]]] = {file: [] for file in self._prose}
        for number, (file, at) in enumerate(at_shipout):
            # Each is a single token, since packages such as soul take their argument apart.
            names[file, at] = name = f"factpresswitness{number}".translate(_AS_LETTERS)
            mark = f"\\write-1{{\\{name}}}%\n" if at_shipout[file, at] else f"\\{name} "
            marks[file].append((at, at, mark))
            prelude += f"\\def\\{name}{{\\factpressseek{{./{name}}}}}\n"
        for file, source in self._prose.items():
            write_atomically(self.project.root / file, source.replaced(marks[file]))
        sought = (x for built in self.documents for x in _files_sought(built, self.facts, prelude))
        reached = {PurePosixPath(file).stem for file in sought}
        return {place for place, name in names.items() if name not in reached}


def _inert(source: Source) -> Iterator[Cut]:
    """Comments, and whatever follows the file's end."""
    file, is_style = source.file, source.file.endswith(_STYLES)
    if is_style and LPPL.search(source.text):
        return
    yield from (Cut("end", file, at, len(source.text), "\n") for at in ends(source))
    for one in passages(source, (), ()) if is_style else ():  # a style gets no witnesses
        if source.code.endswith(r"\iffalse", 0, one.start):
            yield Cut("branch", file, one.start, one.end, _blank(source, one.start, one.end))
    yield from (Cut("comment", file, *found) for found in comments(source, is_style=is_style))


def _blank(source: Source, start: int, end: int) -> str:
    """As many lines as a stretch has, in which TeX reads nothing."""
    return "%\n" * source.text.count("\n", start, end)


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
