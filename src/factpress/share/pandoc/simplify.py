"""Rewrite LaTeX as the part of it that pandoc reads well. The rest is left for TeX to set."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from factpress.syntax.latex import vocabulary
from factpress.syntax.latex.passages import CONDITIONAL
from factpress.syntax.latex.source import Group, Source

Edit = tuple[int, int, str]

FOR_TEX = "\\viaTeX"  # starts a command's name, so that pandoc does not know it
CAPTION, HEAD = "\ue003", "\ue004"  # start a caption, and the last row of a table's header
PICTURES = rf"{vocabulary.DRAWINGS}|algorithm(?:ic)?\*?|\w*deluxetable\*?|forest|tikzcd|\w*tblr"

_SET_BY_TEX = (
    r"\w*[cC]ite[a-z]*|(?:eq|auto|page|name|sub|[cCvV])?ref(?:range)?|(?:print)?bibliography"
    r"|includegraphics|(?:lst|verbatim)input\w*|inputminted|today|appendix|setcounter|[gG]ls[a-z]*"
    r"|ac[slfp]*|(?:num|qty|SI)(?:range|list)?|si|unit|ang"
)
_BARE_LENGTH = re.compile(r"\\(?:set|addto)length\s*(\\[A-Za-z]+)")  # pandoc needs it in braces
_KEPT = re.compile(
    rf"{PICTURES}|{vocabulary.FORMULAS}|\w*matrix\*?|\w*cases|\w*array|split|aligned\w*|gathered"
    r"|document|abstract|itemize|enumerate|description|quot(?:e|ation)|verse|proof|tabular|alltt"
    r"|thebibliography"
)
_HEADED = r"theorem|lemma|proposition|corollary|definition|remark|example|acks|\w*(?:ackn|keyw)\w*"
_DEPTHS = {"chapter": 0, "section": 1, "subsection": 2, "subsubsection": 3}
_BEYOND_PANDOC = re.compile(r"@|\\(?:if[a-z]+|csname|expandafter|setbox|[hv]box)\b")


def simplified(texts: dict[str, str], main: str, styles: Iterable[str]) -> str:
    """A document as one text, from its files and its local styles, which have no comments."""
    source = Source.of("".join(map(_plain_macros, styles)) + _joined(texts, main))
    for step in (_definitions, _conditionals, _tabulars, _numbers, _environments, _commands):
        edits: list[Edit] = []
        for edit in sorted(step(source), key=lambda edit: edit[:2]):
            if not edits or edit[0] >= edits[-1][1]:  # one inside an earlier one is dropped
                edits.append(edit)
        source = Source.of(source.replaced(edits))
    return source.text


def _joined(texts: dict[str, str], name: str) -> str:
    """A file with those that it inputs, which pandoc would not open."""
    source, edits = Source.of(texts[name]), []
    others = {other: text for other, text in texts.items() if other != name}
    for one in source.commands("input", "include"):
        file = one.argument.strip(' "').removeprefix("./")
        if found := next((x for x in (f"{file}.tex", file) if x in others), None):
            edits.append((one.start, one.end, _joined(others, found).partition(r"\endinput")[0]))
    return source.replaced(edits)


def _commands(source: Source) -> Iterator[Edit]:
    for command in source.commands(_SET_BY_TEX, arguments=0):
        yield command.start, command.start + 1, FOR_TEX
    yield from ((*x.span(1), f"{{{x[1]}}}") for x in _BARE_LENGTH.finditer(source.code))
    if begin := source.begin_document:
        prelude = (Path(__file__).parent / "prelude.tex").read_text(encoding="utf-8")
        yield from ((at, at, prelude) for at in (0, begin.start))


def _plain_macros(style: str) -> str:
    """Those of a class or a style, which formulas may need."""
    source = Source.of(style)
    found = (one for one in source.definitions if re.match("newcommand|DeclareMath", one.definer))
    texts = (style[one.start : one.end] for one in found if not source.depth_at(one.start))
    return "".join(f"{text}\n" for text in texts if not _BEYOND_PANDOC.search(text))


def _definitions(source: Source) -> Iterator[Edit]:
    body = source.begin_document.end if source.begin_document else 0
    for one in source.definitions:
        is_in_body = one.start >= body and not source.depth_at(one.start)
        if _BEYOND_PANDOC.search(source.code, one.start, one.end) or one.name in _DEPTHS:
            yield one.start, one.end, ""
        elif re.match("the(?:table|figure|section|equation)", one.name) and is_in_body:
            yield one.start, one.end, rf"\factpressrestyle{{{one.name}}}{{{one.body.text}}}"
    for summary in source.commands("abstract") if body else ():
        yield summary.start, summary.end, ""
        yield body, body, rf"\begin{{abstract}}{summary.argument}\end{{abstract}}"


def _conditionals(source: Source) -> Iterator[Edit]:
    """Stripping has emptied each branch that TeX does not take."""
    for found in CONDITIONAL.finditer(source.code):
        is_macro = found["switch"] and source.code.startswith("{", found.end())
        if found["ends"] or found[0].startswith(r"\newif") or (found["opens"] and not is_macro):
            yield found.start(), found.end(), "{}"


def _tabulars(source: Source) -> Iterator[Edit]:
    """Each kind becomes a `tabular` with no rules, in which pandoc finds nothing but cells."""
    spans = {one.start: one for one in source.commands("multicolumn", "multirow", arguments=3)}

    def width_of(cell: Group) -> int:
        span = spans.get(cell.end - len(source.code[cell.start : cell.end].lstrip()))
        is_wide = span and span.name == "multicolumn" and span.argument.isdecimal()
        return int(span.argument) if span and is_wide else 1

    for start, end, columns, rows in source.tabulars:
        if source.in_math(start) or re.match(rf"\\begin\{{(?:{PICTURES})", source.code[start:end]):
            continue
        # What stands above each row, and last what stands below them all.
        edges = [columns.end, *(row.cells[-1].end for row in rows)]
        gaps = list(zip(edges, [*(row.cells[0].start for row in rows), end], strict=True))
        rules = [source.code[slice(*gap)] for gap in gaps]
        ends = [n for n, rule in enumerate(rules) if re.search(r"\\end\w*(?:head|foot)", rule)]
        shown = [n for n in range(len(rows)) if not (ends and ends[0] <= n < ends[-1])]
        titles = [n for n in shown if rows[n].cells[0].text.lstrip().startswith(r"\caption")]
        if not (shown := [n for n in shown if n not in titles]):
            continue
        is_ruled = [bool(re.search(r"\\(?:midrule|hline|end\w*head)", rules[n])) for n in shown[1:]]
        head = is_ruled.index(True) if True in is_ruled else None
        width = max(sum(map(width_of, rows[n].cells)) for n in shown)
        opening = "".join(rows[n].cells[0].text for n in titles)
        opening += rf"\begin{{tabular}}{{{_alignment(columns.text).ljust(width, 'l')[:width]}}}"
        for place, n in enumerate(shown):
            first = rows[n].cells[0].start
            yield start, first, (r"\\" if place else opening) + "\n"
            start = rows[n].cells[-1].end
            if place == head:
                at = spans[first].arguments[2].start if first in spans else first
                yield at, at, HEAD
        yield start, end, "\\\\\n\\end{tabular}"


def _alignment(columns: str) -> str:
    columns = re.sub(r"\*\{(\d+)\}\{((?:[^{}]|\{[^{}]*\})*)\}", lambda x: x[2] * int(x[1]), columns)
    letters = re.sub(r"\{(?:[^{}]|\{[^{}]*\})*\}|\[[^]]*\]|[^A-Za-z]", "", columns)
    return "".join({"c": "c", "r": "r", "s": "r", "d": "r"}.get(x, "l") for x in letters.lower())


def _numbers(source: Source) -> Iterator[Edit]:
    """TeX numbers the headings and the captions, so that they agree with the references."""
    floats = source.environments(r"\w*(?:figure|table|algorithm)\*?")
    marks = list(source.commands("label", "begin", "end", "caption", r"\w*section"))
    for one in source.commands("caption", *_DEPTHS):
        around = [begin.argument for begin, end in floats if begin.start < one.start < end.start]
        kind = re.findall("(?:sub)?(?:figure|table)|algorithm", "".join(["table", *around]))[-1]
        counter, title = kind if one.name == "caption" else one.name, one.arguments[0]
        after = next((other for other in marks if other.start >= title.start), one)
        is_own = after.name == "label" and "\n\n" not in source.code[title.start : after.start]
        label = after.arguments[0].text if is_own else ""
        number = rf"\factpressnumber{{{counter}}}{{{label}}}{{{_DEPTHS.get(counter, -9)}}} "
        number = "" if source.code.startswith("*", one.start + 1 + len(one.name)) else number
        if one.name == "caption":
            yield one.start, title.start, rf"\par {CAPTION}{kind[-5]}{{{number}"
            yield one.end, one.end, r"\par "
        else:
            yield title.start, title.start, number


def _environments(source: Source) -> Iterator[Edit]:
    """One that pandoc does not know gives way to its heading, if it has one, and its content."""
    own = [one.name for one in source.definitions if one.definer == "newenvironment"]
    headed = [one.argument for one in source.commands("newtheorem")]
    for edge in source.commands("begin", "end"):
        name, end, heading = edge.argument, edge.end, ""
        if _KEPT.fullmatch(name) or name in own:
            continue
        option = source.next_group(end) if edge.name == "begin" else None
        if edge.name == "begin":
            count = vocabulary.ENVIRONMENT_SIGNATURES.get(name.rstrip("*"), "").count("h")
            skipped = source.arguments_at(end, count) if count else [option] if option else []
            end = skipped[-1].end + 1 if skipped and (count or skipped[0].optional) else end
            if re.fullmatch(_HEADED, name) or name in headed:
                heading = rf"\factpressopening{source.text[edge.end : end]}{{{name}}} "
            elif name == "frame" and source.code.startswith("{", end):
                heading = r"\subsection*"
        yield edge.start, end, rf"{{\par {heading}" if edge.name == "begin" else r"\par}"
