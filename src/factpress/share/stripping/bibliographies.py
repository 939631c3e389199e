"""The entries and fields of a bibliography that no list prints."""

import re
from collections.abc import Iterator, Sequence

from factpress.base.files import decode_text
from factpress.pipeline.built import BuiltDocument
from factpress.render.databases import all_entries
from factpress.results.facts import Facts
from factpress.share.stripping.cuts import Cut, letters
from factpress.syntax.bib.entries import BIBTEX, Entry, parse, select, written
from factpress.syntax.latex.source import Source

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


def cited_entries(
    documents: Sequence[BuiltDocument], facts: Facts, files: list[str]
) -> dict[str, list[Entry]]:
    """Each .bib file's entries that a document or a constant cites, with the strings they use."""
    project, dialects = documents[0].workspace.project, dict.fromkeys(files, BIBTEX)
    keys = {constant.source for constant in facts.constants.values()}
    for built in documents:
        cited = built.typeset.compiled.lists.cited
        keys |= {entry.key for entries in cited.values() for entry in entries}
        dialects |= dict.fromkeys(cited, built.rendering.dialect())
    chosen = {f: select(all_entries(project, [f], dialects[f]), keys, dialects[f]) for f in files}
    values = " ".join(v for listed in chosen.values() for e in listed for v in e.fields.values())
    words = set(re.findall(r'[^\s#{}"]+', values.lower()))
    return {
        file: [
            one for one in entries if one.type != "string" or words & {*map(str.lower, one.fields)}
        ]
        for file, entries in chosen.items()
    }


def field_cuts(file: str, entries: list[Entry], printed: str) -> Iterator[Cut]:
    """In the text that `written` gives, the fields that the style seems not to print."""
    offset = 0
    for entry in entries:
        text = written([entry])
        for name, value in () if entry.is_definition else entry.fields.items():
            if _seems_unprinted(name, value, printed):
                field = re.search(rf"(?m)^\t{re.escape(f'{name} = {value}')},?\n", text)
                assert field
                yield Cut(name, file, offset + field.start(), offset + field.end())
        offset += len(text)


def embedded_cuts(
    source: Source, documents: Sequence[BuiltDocument], printed: str
) -> Iterator[Cut]:
    """Likewise in a list of biber's that the author keeps, and in a `filecontents` environment."""
    for field in _IN_BIBERS_LIST.finditer(source.text) if source.file.endswith(".bbl") else ():
        if _PRIVATE_FIELD.fullmatch(name := field[1] or field[3]):
            yield Cut(name, source.file, *field.span(), "%" + "\n%" * field[0].count("\n"))
    for found in _EMBEDDED.finditer(source.text):
        lists = (made for one in documents for made in one.lists(one.workspace.job).values())
        keys = re.findall(r"\{([^{}\s]+)\}", "".join(map(decode_text, lists)))
        dialect, kept = documents[0].rendering.dialect(), []
        for entry in select(parse(source.file, found[2], dialect), set(keys) - {"*"}, dialect):
            fields = {
                name: value
                for name, value in entry.fields.items()
                if entry.is_definition or not _seems_unprinted(name, value, printed)
            }
            kept.append(entry._replace(fields=fields))
        filler = " ".join(written(kept).split()) + "\n" * found[2].count("\n")
        yield Cut("{filecontents}", source.file, *found.span(2), filler)


def _seems_unprinted(name: str, value: str, printed: str) -> bool:
    is_abbreviation = value[:1].isalpha()  # whose text is in a @string
    is_absent = not (_NEEDED_FIELD.fullmatch(name) or is_abbreviation or letters(value) in printed)
    return is_absent or bool(_PRIVATE_FIELD.fullmatch(name))
