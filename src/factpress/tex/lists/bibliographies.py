"""BibTeX and biber. Whatever they object to is a finding, beside the list that they could make."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import decode_text, read_text
from factpress.render.databases import all_entries
from factpress.syntax.bib.entries import BIBER, BIBTEX, Dialect, Entry, parse, select, written
from factpress.syntax.bib.faults import entry_faults, fault, malformed, unescaped
from factpress.tex.lists.request import Lists, Pass, Request, Run
from factpress.tex.log import whole_aux
from factpress.tex.stage import Stage

_AUX_LINE = re.compile(r"^\\(?:citation|bibdata|bibstyle)\{.*\n", re.M)
_WRITES_TO_AUX = {"bibliography": "bibdata", "bibliographystyle": "bibstyle"}
_DATASOURCE = re.compile(r'(<bcf:datasource[^>]*datatype="bibtex"[^>]*>)(.*?)(?=<)')
_BIBTEX_ERROR = re.compile(r"^(.+?)\n?---(?:line (\d+) of|while reading) file (.+)", re.M)
_BIBER_SYNTAX = re.compile(
    r".*Found BibTeX data source '[^\n]*/(\d+)\.bib'.*?\nERROR - [^\n]*, line (\d+), ([^\n]*)", re.S
)
_EXCERPT = re.compile(r"\S*/(\d+)\.bib[^\s,']*(?:, line \d+)?")  # as biber's log names one
_ENTRY_ERROR = re.compile(
    r"^(?:(?P<error>.+) for entry (?P<key>\S+)\nwhile executing-"
    r'|(?P<link>A bad cross reference)---entry "(?P<child>.+)"\n(?P<why>.+))',
    re.M,
)
_UNDEFINED_STRING = re.compile(r'^Warning--string name "(.+)" is undefined\n--line (\d+) ', re.M)
_NAMES_DATABASES = "bibliography(?!style)[a-z]*|addbibresource|putbib"
# Some classes call an empty list an error, which would hide the citations that are undefined.
_ALLOW_EMPTY = rb"\begingroup\expandafter\let\csname @noitemerr\endcsname\relax"


def for_bibtex(after: Pass) -> Iterator[Request]:
    """The document's own request, and those of multibib, bibunits and chapterbib."""
    files = {name: after.text(name) for name in after.written if name.endswith(".aux")}
    for name, own in files.items():
        product = name.removesuffix(".aux") + ".bbl"
        is_part = any(f"\\@input{{{name}}}" in text for text in files.values())
        if after.asked_for(product) or ("\\bibdata{" in own and not is_part):
            lines = _AUX_LINE.findall(whole_aux(after.output, name))
            yield from _bibtex_request(after, product, "".join(lines))


def foreseen(before: Pass) -> Iterator[Request]:
    """What the first pass will probably ask of BibTeX."""
    lines = _foreseen_lines(before.stage, f"{before.stage.job}.tex")
    if "\\bibstyle" in lines and "\\citation" in lines:
        yield from _bibtex_request(before, f"{before.stage.job}.bbl", lines)


def for_biber(after: Pass) -> Iterator[Request]:
    """One request covers every refsection."""
    job = after.stage.job
    if f"{job}.bcf" in after.written:
        text = after.text(f"{job}.bcf")
        databases = [html.unescape(name) for _, name in _DATASOURCE.findall(text)]
        make, inputs = partial(_run_biber, databases), ["biber.conf", *databases]
        yield _or_own_list(after, Request("biber", make, f"{job}.bbl", text, inputs), databases)


def _bibtex_request(after: Pass, product: str, lines: str) -> Iterator[Request]:
    """BibTeX's request, if these lines of an .aux file name a database."""
    styles = [f"{style.removesuffix('.bst')}.bst" for style in _listed("bibstyle", lines)]
    if databases := [f"{name.removesuffix('.bib')}.bib" for name in _listed("bibdata", lines)]:
        make, inputs = partial(_run_bibtex, databases), [*styles, *databases]
        yield _or_own_list(after, Request("bibtex", make, product, lines, inputs), databases)


def _listed(command: str, text: str) -> list[str]:
    lists = re.findall(rf"^\\{command}\{{(.*)\}}", text, re.M)
    return [name for names in lists for name in names.split(",") if name]


def _foreseen_lines(stage: Stage, name: str) -> str:
    """The lines for BibTeX that a staged file will probably write to the .aux file."""
    if name not in stage.files:
        return ""
    lines, hidden_until = "", 0
    wanted = ("input", "include", "note", "(?:no)?[Cc]ite[a-z]*", *_WRITES_TO_AUX)
    for command in stage.files[name].source.commands(*wanted):
        argument = "".join(command.argument.split())
        if command.name == "note":  # Beamer's notes are hidden as a rule, and then cite nothing
            hidden_until = max(hidden_until, command.end)
        elif command.start < hidden_until or "#" in argument or "\\" in argument:
            continue
        elif command.name not in ("input", "include"):
            lines += f"\\{_WRITES_TO_AUX.get(command.name, 'citation')}{{{argument}}}\n"
        elif (inner := f"{argument.removesuffix('.tex')}.tex") != name:
            lines += _foreseen_lines(stage, inner)
    return lines


def _or_own_list(after: Pass, request: Request, databases: list[str]) -> Request:
    """As under latexmk and on arXiv, the author's .bbl stands if a .bib file is missing."""
    found = {database: after.find(database) for database in databases}
    if all(found.values()):
        return request
    stem = Path(after.workspace.document.main).name.removesuffix(".j2").removesuffix(".tex")
    own = f"{stem}.bbl" if request.product == f"{after.stage.job}.bbl" else request.product

    def is_absent(database: str) -> bool:
        is_local = bool(found[database])
        return not is_local and after.workspace.run(["kpsewhich", database], after.output)[0] != 0

    def make(run: Run) -> Lists:
        path = after.find(f"./{own}")
        if not path or not (absent := next(filter(is_absent, databases), None)):
            return request.make(run)
        lists = Lists({request.product: path.read_bytes()})
        if any(file and not file.is_relative_to(after.output) for file in found.values()):
            message = f"there is no {absent}, so {path.name} is printed and no .bib file is read"
            lists.findings.append(_at_command(after, message, warning=True))
        return lists

    return request._replace(make=make, inputs=[*request.inputs, f"./{own}"])


def _run_bibtex(databases: list[str], run: Run) -> Lists:
    """BibTeX reads the author's own files, so the list is the one that latexmk gives."""
    keys = _listed("citation", run.request.text)
    _, printed = run.program(run.write("list.aux", run.request.text))
    if (made := run.read("list.bbl")) is None:
        raise Failure(run.failed(printed))
    if b"\\begin{thebibliography}" in made and not re.search(rb"\\\w*item", made):
        made = b"%b\n%b\\endgroup\n" % (_ALLOW_EMPTY, made)
    unseen = re.findall(r'^Warning--I didn\'t find a database entry for "(.*)"', printed, re.M)
    cited = _cited(run.after, databases, [key for key in keys if key not in unseen], BIBTEX)
    lists = _judged(run, cited, made, BIBTEX)
    lists.findings += _bibtex_syntax(run.after, printed, lists)
    if keys:  # BibTeX calls it an error to cite nothing
        lists.findings += _bibtex_errors(run.after, printed, lists)
    return lists


def _run_biber(databases: list[str], run: Run) -> Lists:
    """biber gets only the cited entries: it is slow, and gives up at a fault in any entry."""
    after, control = run.after, run.request.text
    keys = re.findall(r"<bcf:citekey\b[^>]*>(.*?)<", control)
    members = ",".join(re.findall(r'<bcf:citekey [^>]*members="(.*?)"', control))
    keys = [html.unescape(key).strip() for key in (*keys, *members.split(","))]
    cited, relative = _cited(after, databases, keys, BIBER), after.workspace.project.relative
    by_name = {name: cited[relative(path)] for name in databases if (path := after.find(name))}

    def run_on(excerpt: Callable[[list[Entry]], str]) -> str:
        def source(found: re.Match[str]) -> str:
            if (entries := by_name.get(name := html.unescape(found[2]))) is None:
                return found[0]
            return found[1] + run.write(f"{databases.index(name)}.bib", excerpt(entries))

        return run.program(run.write("list.bcf", _DATASOURCE.sub(source, control)))[1]

    printed, unread = run_on(_on_their_lines), {}
    if stop := _BIBER_SYNTAX.match(printed):
        # biber stops at its first fault. It can still list the part of each entry that was read.
        entries, line = [entry for listed in cited.values() for entry in listed], int(stop[2])
        unread = {entry.key: malformed(entry, BIBER) for entry in entries if entry.problem}
        for entry in by_name[databases[int(stop[1])]]:
            if entry.has_line(line) and (entry.problem or not unread):
                unread[entry.key] = malformed(entry, BIBER, stop[3], line)
        printed = run_on(written)
    made, errors = run.read("list.bbl"), re.findall(r"^ERROR - (.*)", printed, re.M)
    if made is None and not errors:
        raise Failure(run.failed(printed))
    lists = _judged(run, cited, made or b"", BIBER)
    lists.findings += unread.values()
    for error in errors:
        message = _EXCERPT.sub(lambda excerpt: databases[int(excerpt[1])], error)
        lists.findings.append(_at_command(after, f"biber: {message}"))
    return lists


def _on_their_lines(entries: list[Entry]) -> str:
    """The entries as they are written, placed so that biber's log gives the author's lines."""
    parts, line = [], 1
    for entry in entries:
        parts += ["\n" * (entry.line - line), entry.text]
        line = max(line, entry.line) + entry.text.count("\n")
    return "".join(parts) + "\n"


def _cited(
    after: Pass, databases: list[str], keys: Collection[str], dialect: Dialect
) -> dict[str, list[Entry]]:
    """The entries that `keys` need, by file. A database that came with TeX is left out."""
    project, entries = after.workspace.project, []
    paths = {project.relative(path): path for path in filter(None, map(after.find, databases))}
    for file, path in paths.items():
        if path.is_relative_to(after.output):  # `filecontents` wrote it: nothing to cache
            entries += parse(file, read_text(path), dialect)
        else:
            entries += all_entries(project, [file], dialect)
    chosen = select(entries, keys, dialect)
    return {file: [entry for entry in chosen if entry.file == file] for file in paths}


def _judged(run: Run, cited: dict[str, list[Entry]], made: bytes, dialect: Dialect) -> Lists:
    """The list, with the faults of the entries that come from the author's .bib files."""
    ours = run.after.workspace.project.relative(run.after.output)
    cited = {file: entries for file, entries in cited.items() if not file.startswith(ours)}
    lists = Lists({run.request.product: made}, cited=cited)
    lists.findings += entry_faults(lists.entries, dialect)
    lists.findings += unescaped(lists.entries, decode_text(made))
    return lists


def _bibtex_syntax(after: Pass, printed: str, lists: Lists) -> Iterator[Diagnostic]:
    """The faults of syntax that BibTeX's log places in the cited entries."""
    complaints: dict[str, dict[int, str]] = defaultdict(dict)
    for message, line, name in _BIBTEX_ERROR.findall(printed):
        if line and message != "Repeated entry" and (path := after.find(name)):
            complaints[after.workspace.project.relative(path)][int(line)] = message
    for entry in lists.entries:
        if entry.key and (said := complaints.get(entry.file)):
            # An unclosed entry is noticed only at the start of the next, or at the end of the file.
            inside = [n for n in said if entry.has_line(n) and n > entry.line]
            line = next((n for n in inside if not said[n].startswith("Illegal end")), 0)
            if line or entry.problem:
                yield malformed(entry, BIBTEX, said.get(line, ""), line)


def _bibtex_errors(after: Pass, printed: str, lists: Lists) -> Iterator[Diagnostic]:
    """What BibTeX's log objects to, other than the syntax of a database."""
    for message, _, file in _BIBTEX_ERROR.findall(printed):
        is_echo = message.startswith("I found no style") and "I couldn't open style" in printed
        if file.endswith(".aux") and not (is_echo or message.startswith("I found no database")):
            command = "bibliographystyle[a-z]*" if "style" in message else _NAMES_DATABASES
            yield _at_command(after, f"BibTeX: {message}", command)
    for found in _ENTRY_ERROR.finditer(printed):
        key, said = found["key"] or found["child"], found["error"] or f"it {found['why']}"
        entry, message = lists.entry(key), f"BibTeX, in the entry '{key}': {said}"
        place = (entry.file, entry.line) if entry else after.place_of(_NAMES_DATABASES)
        subject = f"{key} {'crossref' if found['link'] else 'names'}"
        yield Diagnostic(*place, message, code="bibliography", subject=subject)
    for name, number in _UNDEFINED_STRING.findall(printed):
        for entry in lists.entries:
            if entry.key and entry.has_line(int(number)) and name in entry.text.lower():
                message = f"'{entry.key}' uses the abbreviation {name}, which no @string defines"
                yield fault(entry, name, message, warning=True)
    if fatal := re.search(r"^Sorry---you've exceeded BibTeX's .*", printed, re.M):
        yield _at_command(after, f"BibTeX: {fatal[0]}")


def _at_command(
    after: Pass, message: str, command: str = _NAMES_DATABASES, *, warning: bool = False
) -> Diagnostic:
    return Diagnostic(*after.place_of(command), message, warning=warning, code="bibliography")
