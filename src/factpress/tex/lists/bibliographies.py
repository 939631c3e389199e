"""BibTeX and biber. Whatever they object to is a finding, beside the list that they could make."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import decode_text
from factpress.render.databases import all_entries
from factpress.syntax.bib.entries import BIBER, BIBTEX, Dialect, Entry, parse, select, written
from factpress.syntax.bib.faults import entry_faults, fault, malformed, unescaped
from factpress.tex.lists.rule import Lists, Pass, Request, Run

_AUX_LINE = re.compile(r"^(\\(?:citation|bibdata|bibstyle)\{.*|\\@input\{(.*)\})", re.M)
_DATASOURCE = re.compile(r'(<bcf:datasource[^>]*datatype="bibtex"[^>]*>)(.*?)(?=<)')
_BIBTEX_ERROR = re.compile(r"^(.+?)\n?---(?:line (\d+) of|while reading) file (.+)", re.M)
_BIBER_SYNTAX = re.compile(
    r".*Found BibTeX data source '[^\n]*/(\d+)\.bib'.*?\nERROR - [^\n]*, line (\d+), ([^\n]*)", re.S
)
_ENTRY_ERROR = re.compile(
    r"^(?:(?P<error>.+) for entry (?P<key>\S+)\nwhile executing-"
    r'|(?P<link>A bad cross reference)---entry "(?P<child>.+)"\n(?P<why>.+))',
    re.M,
)
_UNDEFINED_STRING = re.compile(r'^Warning--string name "(.+)" is undefined\n--line (\d+) ', re.M)
_NAMES_DATABASES = ("bibliography(?!style)[a-z]*", "addbibresource", "putbib")
# Some classes call an empty list an error, which would hide the citations that are undefined.
_ALLOW_EMPTY = rb"\begingroup\expandafter\let\csname @noitemerr\endcsname\relax"


def in_aux_files(after: Pass) -> Iterator[Request]:
    """BibTeX's requests: the document's own, and those of multibib, bibunits and chapterbib."""
    files = {name: after.text(name) for name in after.written if name.endswith(".aux")}
    for name, own in files.items():
        product = name.removesuffix(".aux") + ".bbl"
        is_part = any(f"\\@input{{{name}}}" in text for text in files.values())
        if after.asked_for(product) or ("\\bibdata{" in own and not is_part):
            yield from in_lines(after, product, _bibtex_lines(after, name))


def in_lines(after: Pass, product: str, lines: str) -> Iterator[Request]:
    """BibTeX's request, if these lines of an .aux file name a database."""
    styles = [f"{style.removesuffix('.bst')}.bst" for style in _listed("bibstyle", lines)]
    if bases := [f"{base.removesuffix('.bib')}.bib" for base in _listed("bibdata", lines)]:
        yield Request(product, lines, (*styles, *bases, *_own_list(after, product, bases)))


def in_control_file(after: Pass) -> Iterator[Request]:
    """biber's request, which covers every refsection."""
    job = after.stage.job
    if f"{job}.bcf" in after.written:
        text, product = after.text(f"{job}.bcf"), f"{job}.bbl"
        databases = [html.unescape(name) for _, name in _DATASOURCE.findall(text)]
        yield Request(
            product, text, (*databases, "biber.conf", *_own_list(after, product, databases))
        )


def run_bibtex(run: Run) -> Lists:
    """BibTeX reads the author's own files, so the list is the one that latexmk gives."""
    request = run.request
    databases = [name for name in request.inputs if name.endswith(".bib")]
    if kept := _in_place_of_databases(run, databases):
        return kept
    keys = _listed("citation", request.text)
    _, printed = run.program(run.write("list.aux", request.text))
    if (made := run.product("list.bbl")) is None:
        raise Failure(run.failed(printed))
    if b"\\begin{thebibliography}" in made and not re.search(rb"\\\w*item", made):
        made = b"%b\n%b\\endgroup\n" % (_ALLOW_EMPTY, made)
    unseen = re.findall(r'^Warning--I didn\'t find a database entry for "(.*)"', printed, re.M)
    cited = _cited(run, databases, [key for key in keys if key not in unseen], BIBTEX)
    lists = _judged(run, cited, made, BIBTEX)
    lists.findings += _bibtex_syntax(run.after, printed, lists.cited)
    if keys:  # BibTeX calls it an error to cite nothing
        lists.findings += _bibtex_errors(run.after, printed, lists.cited)
    return lists


def run_biber(run: Run) -> Lists:
    """biber gets only the cited entries: it is slow, and gives up at a fault in any entry."""
    request = run.request
    databases = [html.unescape(name) for _, name in _DATASOURCE.findall(request.text)]
    if kept := _in_place_of_databases(run, databases):
        return kept
    keys = re.findall(r"<bcf:citekey\b[^>]*>(.*?)<", request.text)
    members = ",".join(re.findall(r'<bcf:citekey [^>]*members="(.*?)"', request.text))
    keys = [html.unescape(key).strip() for key in (*keys, *members.split(","))]
    cited, relative = _cited(run, databases, keys, BIBER), run.after.workspace.project.relative
    by_name = {name: cited[relative(path)] for name in databases if (path := run.after.find(name))}

    def run_on(excerpt: Callable[[list[Entry]], str]) -> str:
        def source(found: re.Match[str]) -> str:
            if (entries := by_name.get(name := html.unescape(found[2]))) is None:
                return found[0]
            return found[1] + run.write(f"{databases.index(name)}.bib", excerpt(entries))

        return run.program(run.write("list.bcf", _DATASOURCE.sub(source, request.text)))[1]

    printed, unread = run_on(_on_their_lines), {}
    if stop := _BIBER_SYNTAX.match(printed):
        # biber stops at its first fault. It can still list the part of each entry that was read.
        entries, line = [entry for listed in cited.values() for entry in listed], int(stop[2])
        unread = {entry.key: malformed(entry, BIBER) for entry in entries if entry.problem}
        for entry in by_name[databases[int(stop[1])]]:
            if entry.has_line(line) and (entry.problem or not unread):
                unread[entry.key] = malformed(entry, BIBER, stop[3], line)
        printed = run_on(written)
    made = run.product("list.bbl")
    lists = _judged(run, cited, made or b"", BIBER)
    lists.findings += unread.values()
    for error in re.findall(r"^ERROR - (.*)", printed, re.M):
        message = re.sub(
            r"\S*/(\d+)\.bib[^\s,']*(, line \d+)?", lambda m: databases[int(m[1])], error
        )
        place = run.after.place_of(*_NAMES_DATABASES)
        lists.findings.append(Diagnostic(*place, f"biber: {message}", code="bibliography"))
    if made is None and "ERROR - " not in printed:
        raise Failure(run.failed(printed))
    return lists


def _on_their_lines(entries: list[Entry]) -> str:
    """The entries as they are written, placed so that biber's log gives the author's lines."""
    parts, line = [], 1
    for entry in entries:
        parts += ["\n" * (entry.line - line), entry.text]
        line = max(line, entry.line) + entry.text.count("\n")
    return "".join(parts) + "\n"


def finished_by_author(after: Pass, lists: Lists) -> Lists:
    """A JOB.bbl that the document loads itself, which the output folder would otherwise hide."""
    name = f"{after.stage.job}.bbl"
    path = after.workspace.folder / name
    if name in lists.made or name not in after.read or not path.is_file():
        return Lists()
    return Lists({name: path.read_bytes()}, read=[path])


def _bibtex_lines(after: Pass, name: str) -> str:
    """What BibTeX needs of an .aux file and of those that it includes."""
    return "".join(
        _bibtex_lines(after, included) if included else f"{line}\n"
        for line, included in _AUX_LINE.findall(after.text(name))
    )


def _listed(command: str, text: str) -> list[str]:
    lists = re.findall(rf"^\\{command}\{{(.*)\}}", text, re.M)
    return [name for names in lists for name in names.split(",") if name]


def _own_list(after: Pass, product: str, databases: list[str]) -> list[str]:
    """The name of the finished list that the author may keep, if a database is not at hand."""
    if all(map(after.find, databases)):
        return []
    stem = Path(after.workspace.document.main).name.removesuffix(".j2").removesuffix(".tex")
    return [f"./{stem}.bbl" if product == f"{after.stage.job}.bbl" else f"./{product}"]


def _in_place_of_databases(run: Run, databases: list[str]) -> Lists | None:
    """As under latexmk and on arXiv, the author's .bbl stands if a .bib file is missing."""
    after = run.after
    names = _own_list(after, run.request.product, databases)
    if not (own := next(map(after.find, names), None)):
        return None
    found = {database: after.find(database) for database in databases}
    absent = [
        database
        for database, path in found.items()
        if not path and after.workspace.run(["kpsewhich", database], after.output)[0]
    ]
    if not absent:
        return None
    lists = Lists({run.request.product: own.read_bytes()})
    if any(path and not path.is_relative_to(after.output) for path in found.values()):
        message = f"there is no {absent[0]}, so {own.name} is printed and no .bib file is read"
        place = after.place_of(*_NAMES_DATABASES)
        lists.findings.append(Diagnostic(*place, message, warning=True, code="bibliography"))
    return lists


def _cited(
    run: Run, databases: list[str], keys: Collection[str], dialect: Dialect
) -> dict[str, list[Entry]]:
    """The entries that `keys` need, by file. A database that came with TeX is left out."""
    project, entries = run.after.workspace.project, []
    paths = {project.relative(path): path for path in filter(None, map(run.after.find, databases))}
    for file, path in paths.items():
        if path.is_relative_to(run.after.output):  # `filecontents` wrote it: nothing to cache
            entries += parse(file, decode_text(path.read_bytes()), dialect)
        else:
            entries += all_entries(project, [file], dialect)
    chosen = select(entries, keys, dialect)
    return {file: [entry for entry in chosen if entry.file == file] for file in paths}


def _judged(run: Run, cited: dict[str, list[Entry]], made: bytes, dialect: Dialect) -> Lists:
    """The list, with the faults of the entries that come from the author's .bib files."""
    workspace = run.after.workspace
    ours = workspace.project.relative(run.after.output)
    cited = {file: entries for file, entries in cited.items() if not file.startswith(ours)}
    entries = [entry for listed in cited.values() for entry in listed]
    findings = [*entry_faults(entries, dialect), *unescaped(entries, decode_text(made))]
    return Lists({run.request.product: made}, findings, cited=cited)


def _bibtex_syntax(
    after: Pass, printed: str, cited: dict[str, list[Entry]]
) -> Iterator[Diagnostic]:
    """The faults of syntax that BibTeX's log places in the cited entries."""
    complaints: dict[str, dict[int, str]] = defaultdict(dict)
    for message, line, name in _BIBTEX_ERROR.findall(printed):
        if line and message != "Repeated entry" and (path := after.find(name)):
            complaints[after.workspace.project.relative(path)][int(line)] = message
    for file, said in complaints.items():
        for entry in (entry for entry in cited.get(file, []) if entry.key):
            # An unclosed entry is noticed only at the start of the next, or at the end of the file.
            inside = [n for n in said if entry.has_line(n) and n > entry.line]
            line = next((n for n in inside if not said[n].startswith("Illegal end")), 0)
            if line or entry.problem:
                yield malformed(entry, BIBTEX, said.get(line, ""), line)


def _bibtex_errors(
    after: Pass, printed: str, cited: dict[str, list[Entry]]
) -> Iterator[Diagnostic]:
    """What BibTeX's log objects to, other than the syntax of a database."""
    entries = [entry for listed in cited.values() for entry in listed]
    for message, _, file in _BIBTEX_ERROR.findall(printed):
        if file.endswith(".aux") and not message.startswith("I found no database"):
            if message.startswith("I found no style") and "I couldn't open style" in printed:
                continue
            names = ("bibliographystyle[a-z]*",) if "style" in message else _NAMES_DATABASES
            yield Diagnostic(*after.place_of(*names), f"BibTeX: {message}", code="bibliography")
    by_key = {BIBTEX.fold(entry.key): entry for entry in reversed(entries)}
    for found in _ENTRY_ERROR.finditer(printed):
        key = found["key"] or found["child"]
        named = by_key.get(BIBTEX.fold(key))
        place = (named.file, named.line) if named else after.place_of(*_NAMES_DATABASES)
        said = found["error"] or f"it {found['why']}"
        message = f"BibTeX, in the entry '{key}': {said}"
        subject = f"{key} {'crossref' if found['link'] else 'names'}"
        yield Diagnostic(*place, message, code="bibliography", subject=subject)
    for name, number in _UNDEFINED_STRING.findall(printed):
        for entry in entries:
            if entry.key and entry.has_line(int(number)) and name in entry.text.lower():
                message = f"'{entry.key}' uses the abbreviation {name}, which no @string defines"
                yield fault(entry, name, message, warning=True)
    if fatal := re.search(r"^Sorry---you've exceeded BibTeX's .*", printed, re.M):
        place = after.place_of(*_NAMES_DATABASES)
        yield Diagnostic(*place, f"BibTeX: {fatal[0]}", code="bibliography")
