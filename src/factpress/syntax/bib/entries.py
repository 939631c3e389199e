"""Read and write .bib files with bibtexparser, and choose the entries that citations need.

bibtexparser is imported where it is used, since most builds only load entries from a cache.
"""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import reduce
from typing import Any, NamedTuple

logging.getLogger("bibtexparser").addHandler(logging.NullHandler())  # we report its faults

# Fields that name other entries, which must then be read too.
_LINKS = ("crossref", "xdata", "xref", "related", "entryset")
_NAME = r"""[^\0- "#%'(),={}]++"""
_BRACED = reduce(lambda inner, _: rf"\{{(?:[^{{}}]++|{inner})*+\}}", range(12), "(?!)")  # nested
_QUOTED = rf'"(?:[^"{{}}]++|{_BRACED})*+"'
_TEXT = rf"{_BRACED}|{_QUOTED}"
_VALUE = re.compile(rf"(?:{_TEXT}|{_NAME})(?:\s*#\s*(?:{_TEXT}|{_NAME}))*+")
_COMMENT = re.compile(rf"([=#]\s*(?:{_TEXT})|@\w+\s*\{{[^\s,]*)|%.*")  # group 1 holds none
_OPENING = re.compile(r"@(\s*)(\w+)(\s*)([{(])")
# Stand-ins for what bibtexparser would misread: a backslash before a brace, a no-break space, a
# quote inside a quoted value, and the start of a type such as @commentary.
_HIDDEN = str.maketrans({"\x01": "\\", "\x02": "\xa0", "\x03": '"'})


class Dialect(NamedTuple):
    """The program that reads a bibliography, which decides what a key and a comment are."""

    program: str

    def fold(self, key: str) -> str:
        """The form in which two keys are compared. BibTeX ignores the case of ASCII letters."""
        if self.program == "biber":
            return unicodedata.normalize("NFC", key)
        return key.lower() if key.isascii() else re.sub("[A-Z]", lambda m: m[0].lower(), key)


BIBTEX, BIBER = Dialect("bibtex"), Dialect("biber")


class Entry(NamedTuple):
    """One @-item. If only part of it can be read, `problem` says why, and `fields` is that part."""

    file: str
    line: int
    text: str
    type: str
    key: str  # it may be empty, as some sites export it
    fields: dict[str, str]  # each value as it is written, with its braces or quotes
    problem: str = ""
    loses_text: bool = False  # a field, or part of one, lies after the problem

    @property
    def is_definition(self) -> bool:
        return self.type in ("string", "preamble")

    def has_line(self, line: int) -> bool:
        return 0 <= line - self.line <= self.text.count("\n")

    def keys_in(self, field: str) -> list[str]:
        return re.findall(r'[^\s{}",]+', self.fields.get(field, ""))

    def names(self, dialect: Dialect) -> list[str]:
        """What it can be cited as, folded. Only biber knows the aliases in `ids`."""
        aliases = self.keys_in("ids") if dialect == BIBER else []
        return [dialect.fold(name) for name in (self.key, *aliases) if name]


def parse(file: str, text: str, dialect: Dialect) -> list[Entry]:
    """The entries in `text`, in order. `file` is the name to record in each."""
    from bibtexparser import model

    blocks, entries = _blocks(_prepared(text, dialect)), []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        entry = Entry(file, block.start_line + 1, _restored(block.raw), "", "", {})
        if isinstance(block, model.String):
            fields = {block.key: _restored(block.value)}
            entries.append(entry._replace(type="string", fields=fields))
        elif isinstance(block, model.Preamble):
            entries.append(entry._replace(type="preamble", fields={"": _restored(block.value)}))
        elif isinstance(block, model.Entry):
            entries.append(_with_fields(entry, block, dialect))
        elif isinstance(block, model.ParsingFailedBlock):
            # bibtexparser stops at the fault, and gives the rest of the entry as a comment.
            rest = following.raw if isinstance(following, model.ImplicitComment) else ""
            if read := _readable_part(entry, block, rest or "", dialect):
                # BibTeX drops a field that the end of the file follows.
                entries.append(read if following else read._replace(loses_text=True))
    return entries


def _readable_part(entry: Entry, block: Any, rest: str, dialect: Dialect) -> Entry | None:
    """The longest start of a failed block that is an entry once it is closed."""
    from bibtexparser import model

    for part in (block.raw, block.raw.rpartition(",")[0], block.raw.split()[0]):
        if isinstance(closed := next(iter(_blocks(part + "}")), None), model.Entry):
            read = _with_fields(entry, closed, dialect)
            problem = read.problem or " ".join(block.error.abort_reason.split()).rstrip(".")
            takes_next = not rest and block.raw.rstrip().endswith(",")  # for a field's name
            loses_text = read.loses_text or takes_next or "=" in block.raw[len(part) :] + rest
            text = entry.text + _restored(rest)
            return read._replace(text=text, problem=problem, loses_text=loses_text)
    return None


def _prepared(text: str, dialect: Dialect) -> str:
    """The text with the same lines, in a form that bibtexparser reads as the program would."""

    def opening(found: re.Match[str]) -> str:
        kind, spaces = found[2].lower(), found[1] + found[3]
        if kind == "comment":  # BibTeX skips only the word, and reads any entry inside
            return found[0] if dialect == BIBER else spaces
        return f"@{'_' if kind.startswith('comment') else ''}{kind}{found[4]}{spaces}"

    def quoted(found: re.Match[str]) -> str:
        return found[1] + '"' + found[2][1:-1].replace('"', "\x03") + '"'

    text = _COMMENT.sub(r"\1", text) if dialect == BIBER and "%" in text else text
    text = re.sub(r"\\(?=[{}\n])", "\x01", text).replace("\xa0", "\x02")
    return _OPENING.sub(opening, re.sub(rf"([=#]\s*)({_QUOTED})", quoted, text))


def _restored(text: str) -> str:
    return text.translate(_HIDDEN).replace("@_comment", "@comment")


def _blocks(text: str) -> list[Any]:
    """A block that only repeats a key or a field counts as read."""
    from bibtexparser.entrypoint import parse_string

    blocks = parse_string(text, parse_stack=[]).blocks
    return [getattr(block, "ignore_error_block", None) or block for block in blocks]


def _with_fields(entry: Entry, block: Any, dialect: Dialect) -> Entry:
    """Stop where BibTeX would. bibtexparser reads on, and could hide a private field in a title."""
    fields: dict[str, str] = {}
    key, *stray = _restored(block.key).split(maxsplit=1) or [""]
    problem = "a comma is missing after the key" if stray else ""
    for field in () if stray else block.fields:
        name, value = _restored(field.key).lower(), _restored(field.value)
        if not re.fullmatch(_NAME, name):
            problem = f"{name!r} is no field's name"
            break
        if (readable := _VALUE.match(value)) and (dialect == BIBER or name not in fields):
            fields[name] = readable[0]  # of two with one name, BibTeX takes the first
        if not readable or readable[0] != value:
            lack = "a comma is missing after" if readable else "no value can be read in"
            problem = f"{lack} the field '{name}'"
            break
    read = entry._replace(type=block.entry_type.lstrip("_"), key=key, fields=fields)
    return read._replace(problem=problem, loses_text=bool(problem))


def select(entries: list[Entry], keys: Collection[str], dialect: Dialect) -> list[Entry]:
    """The entries cited as `keys`, those that they name, and every @string and @preamble."""
    if "*" in keys:
        return entries
    places = defaultdict(list)
    for place, entry in enumerate(entries):
        for name in entry.names(dialect):
            places[name].append(place)
    chosen = {place for place, entry in enumerate(entries) if entry.is_definition}
    waiting = list(keys)
    while waiting:
        for place in places.pop(dialect.fold(waiting.pop()), []):
            chosen.add(place)
            waiting += (key for link in _LINKS for key in entries[place].keys_in(link))
    return [entries[place] for place in sorted(chosen)]


def written(entries: Iterable[Entry]) -> str:
    """A .bib file with what could be read of these entries, and with no comments."""
    from bibtexparser import model
    from bibtexparser.entrypoint import write_string
    from bibtexparser.library import Library

    def block(entry: Entry) -> Any:
        if not entry.is_definition:
            fields = [model.Field(name, value) for name, value in entry.fields.items()]
            return model.Entry(entry.type, entry.key, fields)
        ((name, value),) = entry.fields.items()
        return model.String(name, value) if entry.type == "string" else model.Preamble(value)

    # A library of its own for each, since one library refuses a repeated key.
    return "".join(write_string(Library([block(entry)]), unparse_stack=[]) for entry in entries)
