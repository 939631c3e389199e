"""The lists that makeindex or xindy sorts: indexes, glossaries, acronyms and nomenclature."""

import re
from collections import defaultdict
from collections.abc import Iterator

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import decode_output
from factpress.tex.lists.request import Lists, Pass, Request, Run

_RAW_INDEX = re.compile(r"(.+)\.([a-z])dx")  # index.sty's further indexes are .adx and the like
_NAMED_ENTRY = re.compile(r"^\\indexentry\[(.*?)\](.*\n)", re.M)  # splitidx writes these
_GLOSSARY = re.compile(r"^\\@newglossary\{(.*?)\}\{.*?\}\{(.*?)\}\{(.*?)\}", re.M)
# imakeidx runs the program itself, in a folder that lacks the index, or asks the author to.
_COMMAND = re.compile(r"(?:runsystem\(|`)(makeindex|texindy|xindy) (.*?)(\S+\.idx)[)']")
_MAKEINDEX_FLAGS = ("-c", "-g", "-l", "-r", "-L", "-T")
_REJECTED = re.compile(r"^!! Input index error \(file = .*, line = (\d+)\):\n\s*-- (.*)", re.M)


def indexes(after: Pass) -> Iterator[Request]:
    """Those of makeidx, imakeidx, multind, index and splitidx."""
    commands = {name: (program, how) for program, how, name in _COMMAND.findall(after.log)}
    for (stem, letter), text in _raw_indexes(after).items():
        program, options = commands.get(f"{stem}.{letter}dx", ("makeindex", ""))
        if program == "makeindex":
            style = re.search(r"""-s\s*["']?([^\s"']+)""", options)
            # makeindex looks for STEM.mst unasked.
            styles = [style[1], f"{style[1]}.ist"] if style else [f"{stem}.mst"]
            flags = [flag for flag in options.split() if flag in _MAKEINDEX_FLAGS]
            if found := next(filter(after.find, styles), style and style[1]):
                flags += ["-s", found]
        else:
            program, given = "xindy", re.findall(r"(-[CLM])\s*([\w./-]+)", options)
            styles = [f"{name.removesuffix('.xdy')}.xdy" for flag, name in given if flag == "-M"]
            flags = ["-I", "latex", "-M", "texindy", *(part for pair in given for part in pair)]
        yield Request(program, _sort, f"{stem}.{letter}nd", text, styles, flags)


def glossaries(after: Pass) -> Iterator[Request]:
    """The glossaries package names its lists, their style and their order in the .aux file."""
    job = after.stage.job
    for kind, product, source in _GLOSSARY.findall(after.text(f"{job}.aux")):
        style = _setting(after, "@istfilename")
        by_letter = _setting(after, "@glsorder") == "letter"
        if style.endswith(".xdy"):
            language = _setting(after, f"@xdylanguage{{{kind}}}") or "english"
            encoding = _setting(after, f"@gls@codepage{{{kind}}}") or "utf8"
            program, flags = "xindy", ["-I", "xindy", "-L", language, "-C", encoding, "-M", style]
            flags += ["-M", "ord/letorder"] if by_letter else []
        else:
            program, flags = "makeindex", ["-l", "-s", style] if by_letter else ["-s", style]
        if (raw := f"{job}.{source}") in after.written:
            yield Request(program, _sort, f"{job}.{product}", after.text(raw), [style], flags)


def nomenclature(after: Pass) -> Iterator[Request]:
    job = after.stage.job
    for source, product in ((".nlo", ".nls"), (".glo", ".gls")):  # the second in older versions
        if job + source in after.written and after.asked_for("nomencl.sty"):
            style = "nomentbl.ist" if after.asked_for("nomentbl.sty") else "nomencl.ist"
            if source == ".nlo" or not _setting(after, "@istfilename"):  # else it is a glossary
                text = after.text(job + source)
                yield Request("makeindex", _sort, job + product, text, [style], ["-s", style])


def _sort(run: Run) -> Lists:
    request, after = run.request, run.after
    if not request.text.strip():
        return Lists({request.product: b""})
    paths = {name: path for name in request.inputs if (path := after.find(name))}
    options = [
        f"./{after.workspace.argument(paths[option])}" if option in paths else option
        for option in request.options
    ]
    code, printed = run.program(*options, run.write("list.idx", request.text))
    if code:  # as when the style is missing
        return Lists({request.product: b""}, [run.failed(printed, "tex-error")])
    if (made := run.read("list.ind")) is None:
        raise Failure(run.failed(printed))
    lists, main = Lists({request.product: made}), after.workspace.document.main
    for line, reason in _REJECTED.findall(decode_output(run.read("list.ilg") or b"")):
        entry = request.text.split("\n")[int(line) - 1].rpartition("{")[0]
        message = f"makeindex leaves {entry} out of {request.product}: {reason.rstrip('.')}"
        lists.findings.append(Diagnostic(main, None, message, warning=True, code="tex-error"))
    return lists


def _raw_indexes(after: Pass) -> dict[tuple[str, str], str]:
    """Each index's entries, by the stem of its file and the letter with which its ending starts."""
    entries: dict[tuple[str, str], str] = defaultdict(str)
    for file in filter(None, map(_RAW_INDEX.fullmatch, after.written)):
        stem, letter, text = file[1], file[2], after.text(file[0])
        if letter == "i" or not text or "\\indexentry" in text:
            entries[stem, letter] += _NAMED_ENTRY.sub("", text)
            for part, entry in _NAMED_ENTRY.findall(text):
                entries[f"{stem}-{part}", letter] += f"\\indexentry{entry}"
    return entries


def _setting(after: Pass, command: str) -> str:
    aux = after.text(f"{after.stage.job}.aux")
    found = re.search(rf"^\\{re.escape(command)}\{{(.*?)\}}", aux, re.M)
    return found[1].strip('"') if found else ""
