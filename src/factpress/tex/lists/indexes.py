"""Sorted lists: indexes, glossaries, acronyms and nomenclature."""

import re
from collections import defaultdict
from collections.abc import Iterator

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import decode_output
from factpress.tex.lists.rule import Lists, Pass, Request, Run

_RAW_INDEX = re.compile(r"(.+)\.([a-z])dx")  # index.sty's further indexes are .adx and the like
_NAMED_ENTRY = re.compile(r"^\\indexentry\[(.*?)\](.*\n)", re.M)  # splitidx writes these
_GLOSSARY = re.compile(r"^\\@newglossary\{(.*?)\}\{.*?\}\{(.*?)\}\{(.*?)\}", re.M)
# imakeidx runs the program itself, in a folder that lacks the index, or asks the author to.
_COMMAND = re.compile(r"(?:runsystem\(|`)(makeindex|texindy|xindy) (.*?)(\S+\.idx)[)']")
_MAKEINDEX_FLAGS = ("-c", "-g", "-l", "-r", "-L", "-T")


def indexes(after: Pass) -> Iterator[Request]:
    """Those of makeidx, imakeidx, multind, index and splitidx."""
    for name, product, text, program, options in _raw_indexes(after):
        if program == "makeindex":
            own_style = name.rpartition(".")[0] + ".mst"  # makeindex looks for it unasked
            style = re.search(r"""-s\s*["']?([^\s"']+)""", options)
            styles = (style[1], f"{style[1]}.ist") if style else (own_style,)
            flags = [flag for flag in options.split() if flag in _MAKEINDEX_FLAGS]
            if found := next(filter(after.find, styles), style and style[1]):
                flags += ["-s", found]
            yield Request(product, text, styles, tuple(flags))


def glossaries(after: Pass) -> Iterator[Request]:
    """The glossaries package names its lists, their style and their order in the .aux file."""
    style = _setting(after, "@istfilename")
    if not style.endswith(".xdy"):
        order = ("-l",) if _setting(after, "@glsorder") == "letter" else ()
        for _, product, text in _raw_glossaries(after):
            yield Request(product, text, (style,), (*order, "-s", style))


def nomenclature(after: Pass) -> Iterator[Request]:
    job = after.stage.job
    style = "nomentbl.ist" if after.asked_for("nomentbl.sty") else "nomencl.ist"
    for source, product in ((".nlo", ".nls"), (".glo", ".gls")):  # the second in older versions
        is_ours = source == ".nlo" or not _setting(after, "@istfilename")
        if job + source in after.written and is_ours and after.asked_for("nomencl.sty"):
            yield Request(job + product, after.text(job + source), (style,), ("-s", style))


def for_xindy(after: Pass) -> Iterator[Request]:
    """Indexes and glossaries whose author chose xindy."""
    for _, product, text, program, options in _raw_indexes(after):
        if program != "makeindex":
            given = re.findall(r"(-[CLM])\s*([\w./-]+)", options)
            modules = tuple(f"{name.removesuffix('.xdy')}.xdy" for f, name in given if f == "-M")
            flags = [part for option in given for part in option]
            yield Request(product, text, modules, ("-I", "latex", "-M", "texindy", *flags))
    if (style := _setting(after, "@istfilename")).endswith(".xdy"):
        for kind, product, text in _raw_glossaries(after):
            language = _setting(after, f"@xdylanguage{{{kind}}}") or "english"
            encoding = _setting(after, f"@gls@codepage{{{kind}}}") or "utf8"
            flags = ["-I", "xindy", "-L", language, "-C", encoding, "-M", style]
            if _setting(after, "@glsorder") == "letter":
                flags += ["-M", "ord/letorder"]
            yield Request(product, text, (style,), tuple(flags))


def run_makeindex(run: Run) -> Lists:
    lists = run_sorter(run)
    rejected = re.findall(
        r"^!! Input index error \(file = .*, line = (\d+)\):\n\s*-- (.*)",
        decode_output(run.product("list.ilg") or b""),
        re.M,
    )
    for line, reason in rejected:
        entry = run.request.text.split("\n")[int(line) - 1].rpartition("{")[0]
        message = f"makeindex leaves {entry} out of {run.request.product}: {reason.rstrip('.')}"
        main = run.after.workspace.document.main
        lists.findings.append(Diagnostic(main, None, message, warning=True, code="tex-error"))
    return lists


def run_sorter(run: Run) -> Lists:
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
    if (made := run.product("list.ind")) is None:
        raise Failure(run.failed(printed))
    return Lists({request.product: made})


def _raw_indexes(after: Pass) -> Iterator[tuple[str, str, str, str, str]]:
    """Each index's file, product and entries, and the program and options that it calls for."""
    commands = {name: (program, how) for program, how, name in _COMMAND.findall(after.log)}
    for file in filter(None, map(_RAW_INDEX.fullmatch, after.written)):
        stem, letter, text = file[1], file[2], after.text(file[0])
        if letter != "i" and text and "\\indexentry" not in text:
            continue
        parts = defaultdict(list, {stem: [_NAMED_ENTRY.sub("", text)]})
        for part, entry in _NAMED_ENTRY.findall(text):
            parts[f"{stem}-{part}"].append(f"\\indexentry{entry}")
        for part, entries in parts.items():
            name = f"{part}.{letter}dx"
            program, options = commands.get(name, ("makeindex", ""))
            yield name, f"{part}.{letter}nd", "".join(entries), program, options


def _raw_glossaries(after: Pass) -> Iterator[tuple[str, str, str]]:
    """Each glossary's name, product and entries."""
    job = after.stage.job
    for kind, product, source in _GLOSSARY.findall(after.text(f"{job}.aux")):
        if f"{job}.{source}" in after.written:
            yield kind, f"{job}.{product}", after.text(f"{job}.{source}")


def _setting(after: Pass, command: str) -> str:
    aux = after.text(f"{after.stage.job}.aux")
    found = re.search(rf"^\\{re.escape(command)}\{{(.*?)\}}", aux, re.M)
    return found[1].strip('"') if found else ""
