"""What would give the authors away, and the search for it in a text, however that spells it."""

import getpass
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from factpress.base.diagnostics import Diagnostic, failure
from factpress.base.files import decode_output, decode_text, text_or_empty
from factpress.base.settings import CITATION_FILE, SETTINGS_FILE, Project
from factpress.base.tree import Committed
from factpress.pdf.properties import has_author, hidden_text
from factpress.pdf.reading import pdf_text
from factpress.pipeline.built import BuiltDocument

_LETTERS = str.maketrans({"ß": "ss", "ø": "o", "ł": "l", "æ": "ae", "œ": "oe", "ı": "i", "đ": "d"})
_TEX_ACCENT = re.compile(r"""\\(?:[`'^"~=.][ ]?|[-/]|[bcdHkrtuv](?:[ ]+|(?=\{)))""")
_TEX_LETTER = re.compile(r"\\(?:(ss|ae|oe|[oli])|(a)a)(?![a-z])[ ]*", re.I)
_GAP = r"(?:[\W_]|\\[a-z]+){0,40}?"  # spaces, ties, line ends, punctuation and commands
_INSTITUTION = re.compile(r"univers|institut|college|hospital|school|schule|ecole|academy|cent[er]")
_HOME = r"(?<![\w.])(?:/home|/users|[a-z]:[\\/]+users)[\\/]+\w+"
# The names of machines' accounts and of robots, which are also ordinary words.
_NOBODY = re.compile(r"root|admin|user|test|ubuntu|runner|github|overleaf|anonymous|author|.{0,3}")
_REFERENCES = re.compile(r"\\begin thebibliography.*?\\end thebibliography", re.S)
_MOST_FINDINGS = 20  # in one file
_HINT = r"remove it and commit; in LaTeX, write \ifdefined\anonymousrelease\else ...\fi around it"


class Clue(NamedTuple):
    what: str  # as a message names it
    pattern: str  # for `folded` text
    is_citable: bool = False  # a cited work may have it
    is_certain: bool = True  # or else it may be an ordinary word


def folded(text: str) -> str:
    """In lower case, without accents and braces, and with the same lines."""
    text = re.sub(r"\\u(0[0-9a-f]{3})", lambda code: chr(max(32, int(code[1], 16))), text)  # JSON's
    text = _TEX_LETTER.sub(r"\1\2", _TEX_ACCENT.sub("", re.sub(r"\\n(?=[A-Z])", " ", text)))
    text = re.sub(r"(\\[A-Za-z]+)\{", r"\1 ", text).replace("}{", " ")
    text = unicodedata.normalize("NFKD", text).lower().translate(_LETTERS)
    return re.sub("[{}\u0300-\u036f]", "", text)


def find(clues: list[Clue], text: str) -> Iterator[tuple[Clue, re.Match[str]]]:
    """Each clue's matches in `folded` text. A digit beside one may be a footnote's mark."""
    for clue in clues:
        for found in re.finditer(rf"(?:{clue.pattern})(?![^\W\d_])", text):
            if not text[found.start() - 1 : found.start()].isalpha():
                yield clue, found


def in_file(project: Project, file: str, content: bytes, clues: list[Clue]) -> Iterator[Diagnostic]:
    """The clues in a file that is to leave, at their lines in the author's own version of it."""
    is_rewritten = file == SETTINGS_FILE or file.endswith(".bib")
    for found in _in_content(file, content, clues):
        at_home = _in_text(file, text_or_empty(project.root / file), clues) if is_rewritten else ()
        yield next((one for one in at_home if one.message == found.message), found)


def _in_content(file: str, content: bytes, clues: list[Clue]) -> Iterator[Diagnostic]:
    certain = [clue for clue in clues if clue.is_certain]
    yield from _in_text(file, file, certain, "its name")
    if content.startswith(b"%PDF"):
        yield from _in_text(file, pdf_text(content) + hidden_text(content), certain, "it")
    elif zipfile.is_zipfile(io.BytesIO(content)):  # such as a workbook, which names its author
        with zipfile.ZipFile(io.BytesIO(content)) as zipped:
            for name in zipped.namelist():
                yield from _in_content(f"{file}/{name}", zipped.read(name), certain)
    elif b"\0" in content:
        # Short runs of letters occur by chance.
        texts = re.findall(r"[\w -~]{8,}", decode_output(content).replace("\0", " "))
        yield from _in_text(file, "\n".join(texts), certain, "it")
    else:
        is_list = file.endswith((".bib", ".bbl"))
        wanted = [clue for clue in clues if not (is_list and clue.is_citable)]
        yield from _in_text(file, decode_output(content), wanted)


def in_pages(built: BuiltDocument, pdf: bytes, clues: list[Clue]) -> Iterator[Diagnostic]:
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


def is_signed(content: bytes, clues: list[Clue]) -> bool:
    """Whether it is a PDF whose properties name somebody."""
    is_pdf = content.startswith(b"%PDF")
    return is_pdf and (has_author(content) or any(find(clues, folded(hidden_text(content)))))


def known_clues(project: Project, head: Committed) -> list[Clue]:
    """From the settings, the citation file, git and this machine."""
    ask = head.repository.ask
    people = (ask("log", "--format=%an%n%cn%n%ae%n%ce", head.commit) or "").splitlines()
    people += (ask("config", "--get-all", f"user.{key}") or "" for key in ("name", "email"))
    remotes = (ask("config", "--get-regexp", r"^remote\..*url$") or "").split()[1::2]
    clues = [clue for text in project.anonymous for clue in _person(text)[:1] or [_phrase(text)]]
    clues += _from_citation(decode_text(head.read(CITATION_FILE) or b""))
    names = sorted({line for text in people for line in text.splitlines()})
    clues += (clue for n in names for clue in ([_address(n)] if "@" in n else _person(n)))
    ordinary = set(folded(" ".join(name for name in names if name.istitle())).split())
    for remote in remotes:
        path = re.sub(r"^\w+://[^/]*|^[^/]*:|\.git/?$", "", remote).strip("./")
        clues += [_address(path), *_account(path.split("/")[-2], True)] if "/" in path else []
    for name in (*names, getpass.getuser(), Path.home().name):
        clues += [] if re.search("[ @]", name) else _account(name, folded(name) in ordinary)
    clues.append(Clue("a home folder", _HOME))
    clues += [_address(project.root.as_posix())] if project.root.parts[2:] else []
    # Digits alone could be data, so such an id counts only from its twelfth character.
    ids = (ask("rev-list", "--max-count=1000", head.commit) or "").split()
    starts = (one[:12] if re.fullmatch(r"\d+e?\d*", one[:7]) else one[:7] for one in ids)
    commit = rf"(?<![\w.])(?=\w{{7}})(?:{'|'.join(starts)})[0-9a-f]*"
    clues.append(Clue("the id of a commit", commit))
    return list({clue.pattern: clue for clue in reversed(clues)}.values())  # the first one counts


def _from_citation(text: str) -> Iterator[Clue]:
    try:
        cited: Any = YAML(typ="base").load(text) or {}
        for work in (cited, cited.get("preferred-citation", {})):
            places = [work.get(k) for k in ("doi", "url", "repository", "repository-code")]
            places += (identifier.get("value") for identifier in work.get("identifiers", ()))
            for one in (*work.get("authors", ()), *work.get("contact", ())):
                places += (one.get(key) for key in ("email", "orcid", "website"))
                parts = (one.get(key) for key in ("given-names", "name-particle", "family-names"))
                yield from _person(" ".join(filter(None, parts))) + _account(one.get("alias", ""))
                for name in filter(None, map(one.get, ("name", "affiliation", "address"))):
                    parts = (p for p in re.split("[,;]", name) if _INSTITUTION.search(folded(p)))
                    yield from map(_phrase, [name, *(p for p in parts if len(p.split()) > 1)])
            yield from map(_address, filter(None, places))
    except (YAMLError, AttributeError, TypeError):
        message = "the authors' names cannot be read from it"
        raise failure(CITATION_FILE, None, message, "mend it, or remove it") from None


def _address(text: str) -> Clue:
    bare = re.sub(r"^https?://(www\.|(dx\.)?doi\.org/|orcid\.org/)?|/$", "", text.strip())
    # TeX may escape a sign, and a line may break anywhere.
    return Clue(f"'{bare}'", r"\\?\n?".join(map(re.escape, folded(bare))) or "(?!)")


def _phrase(text: str) -> Clue:
    words = _words(re.sub(r"(?i)^\s*the\s+(?=\S+\s+\S)", "", text))
    return Clue(f"'{text.strip()}'", _GAP.join(words) or "(?!)", is_citable=True)


def _account(name: str, may_be_a_word: bool = False) -> list[Clue]:
    """An account such as "mark" is certain only where it stands as in a path or an address."""
    if _NOBODY.fullmatch(name.lower()):
        return []
    word = _phrase(name)._replace(is_certain=not may_be_a_word)
    return [word, Clue(word.what, f"(?<=[/@]){word.pattern}(?=/)|{word.pattern}(?=@)")]


def _person(name: str) -> list[Clue]:
    """A name in either order, also with initials. The family name alone is only a suspicion."""
    words = _words(" ".join(reversed(name.split(",", 1))))
    if len(name.split()) < 2 or len(words) < 2:
        return []
    first, *middle, last = words
    between = rf"{_GAP}(?:(?:{'|'.join([*middle, '[a-z]'])})(?![a-z]){_GAP}){{0,4}}"
    initial = rf"{folded(name.split(',')[-1]).strip()[0]}\."
    forms = [first + between + last, last + _GAP + first, initial + between + last]
    forms += [rf"{last},{_GAP}{initial}", _phrase(name).pattern]
    alone = [] if len(last) < 4 else [Clue(f"a part of '{name}'", last, True, False)]
    return [Clue(f"'{name}'", "|".join(forms), is_citable=True), *alone]


def _words(text: str) -> list[str]:
    """As patterns. An umlaut may also be written with an e."""
    spelled = re.sub("([äöüÄÖÜ])", "\\1\0", unicodedata.normalize("NFC", text))
    return [word.replace("\0", "e?") for word in re.findall(r"(?:[^\W_]|\0)+", folded(spelled))]
