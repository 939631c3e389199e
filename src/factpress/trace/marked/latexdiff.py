"""Mark changed prose with latexdiff, which keeps today's commands and comments out deleted ones."""

import re
import shutil
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from factpress.base import process, system
from factpress.base.diagnostics import failure
from factpress.base.files import decode_text, write_atomically
from factpress.syntax.latex.source import Source
from factpress.syntax.latex.vocabulary import BETWEEN_ROWS, TABULARS

_PROSE = re.compile(r"[^\W\d]{2,}\s+[^\W\d]{2,}\s+[^\W\d]{2,}")
_NOT_PROSE = re.compile(
    r"begin|node|item|index|label|url|note|title|author|date|institute|\w*(?:command|set|setup|def)"
    r"|\w*cite\w*|(?:sub)*(?:section|paragraph)|chapter|footnote|text\w+|emph|mbox|frametitle"
    r"|alert|structure"
)
_OPTIONS = (
    *("--encoding=utf8", "--no-label", "--graphics-markup=none", "--enforce-auto-mbox"),
    "--append-safecmd=ensuremath,pm,le,ge,smallsymbol,capitalsymbol,string",
    "--append-textcmd=frametitle,framesubtitle,alert,structure",
    "--append-context2cmd=note,subtitle",
    "--append-mboxsafecmd=(?:num|qty|SI)(?:range|list|product)?,ang,tablenum,numprint,np",
)
_CAUTIOUS = ("--math-markup=off", f"--add-to-config=PICTUREENV={TABULARS}")
_MOST_DELETED = 120  # characters in one place of a frame
_COMMA = "FACTPRESSCOMMA"  # so that latexdiff takes 1,240 for one word
_HAS_MARKS = re.compile(r"\\DIF(?:del|add)|FACTPRESSNUMBER")
# latexdiff would take the number behind one of these for a word, and put a mark between them.
_PRIMITIVE = re.compile(r"\\(?:setbox|box|[hv]skip|kern|penalty) *-?[\d.]+(?:pt|[cme]m|ex|in)?")
_FRAME = re.compile(r"\\begin\s*\{frame}((?:<[^>]*>|\[[^]]*])*)(?:\s*\\frametitle(?=\{))?")
_DELETED = re.compile(r"\\DIFdelbegin (.*?)\\DIFdelend ?", re.S)
_STARTS_ROW = re.compile(rf"(?:\s|\\DIFaddbegin)*\\(?:multicolumn|{BETWEEN_ROWS})\b")


def require_latexdiff() -> None:
    if not shutil.which("latexdiff"):
        hint = system.install_hint("latexdiff", tex="latexdiff ulem")
        raise failure(None, None, "latexdiff is needed for this, and is not on the PATH", hint)


def mark_prose(old: str, new: str, cautious: bool) -> str:
    """If `cautious`, formulas, tables and the arguments of unknown commands are not compared."""
    names = set() if cautious else _take_prose(old) | _take_prose(new)
    with_text = ",".join(sorted({"caption", "multicolumn", "FACTPRESSFRAME", *names}))
    options = [*_OPTIONS, f"--append-context1cmd={with_text}", *(_CAUTIOUS if cautious else ())]
    old = re.sub(r"\d+(?:,\d{3})+", lambda found: _as_spelled_in(new, found[0]), old)
    with TemporaryDirectory() as folder:
        for name, text in {"old.tex": old, "new.tex": new, "none.tex": "%"}.items():
            text = _PRIMITIVE.sub(r"\\FACTPRESSTEX{\g<0>}", text.replace("{,}", _COMMA))
            # As one command with its title, a frame is matched with the old frame of that title.
            write_atomically(Path(folder, name), _FRAME.sub(r"\\FACTPRESSFRAME\1", text) + "\n")
        command = ["latexdiff", *options, "--preamble=none.tex", "old.tex", "new.tex"]
        done = process.run(command, folder=Path(folder))
    if done.code:
        raise failure(None, None, f"latexdiff failed: {done.complaint[-400:]}")
    marked = decode_text(done.output).replace(_COMMA, "{,}").removesuffix("\n")
    marked = re.sub(r"(\\DIF[a-z]+)FL", r"\1", marked)  # floats need no other marks
    marked = re.sub(r"\\FACTPRESSTEX\{([^}]*)}", r"\1", marked)
    marked = _with_room(Source.of(marked.replace(r"\FACTPRESSFRAME", r"\begin{frame}")))
    return re.sub(r"\\DIF(?:add|del|mod)(?:begin|end)(?![A-Za-z]) ?", "", marked)


def _with_room(source: Source) -> str:
    """Give deleted text a row or a slide of its own, where its old one is gone or has no room."""
    text, edits, slides = source.text, [], defaultdict[int, str](str)
    for deleted in (found for found in _DELETED.finditer(text) if r"\DIFdel{" in found[1]):
        start, end = deleted.span()
        frame = next((frame for frame in source.frames if frame.start < start < frame.end), None)
        size = sum(len(mark.argument) for mark in Source.of(deleted[1]).commands("DIFdel"))
        is_movable = size > _MOST_DELETED and source.depth_at(start) == source.depth_at(end) == 0
        if is_movable if frame else r"\begin{frame}" in deleted[1]:
            slides[frame.start if frame else start] += f"{deleted[1]}\\par\n"
            edits.append((start, end, ""))
        elif _STARTS_ROW.match(text, end):
            edits.append((end, end, r"\\ "))
    edits += [(start, start, rf"\DIFslide{{{content}}}") for start, content in slides.items()]
    for frame in source.frames:
        opening = _FRAME.match(text, frame.start)
        if opening and _HAS_MARKS.search(text, frame.start, frame.end):
            options = re.sub(r"(?:\[([^]<]*)])?$", r"[shrink,\1]", opening[1], count=1)
            edits += [] if "allowframebreaks" in options else [(*opening.span(1), options)]
    return source.replaced(edits)


def _as_spelled_in(new: str, number: str) -> str:
    """A typed 1,240 that has become a printed 1{,}240 is no change."""
    printed = number.replace(",", "{,}")
    return printed if printed in new and number not in new else number


def _take_prose(latex: str) -> set[str]:
    """The commands whose last argument holds prose, such as an author's `\\source`."""
    source = Source.of(latex)
    start = source.begin_document.end if source.begin_document else 0
    return {
        command.name
        for command in source.commands("[A-Za-z]+")
        if command.start > start and not _NOT_PROSE.fullmatch(command.name)
        if _PROSE.search([*command.arguments, *source.arguments_at(command.end, 8)][-1].text)
    }
