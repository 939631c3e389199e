"""Rewrite LaTeX as the part of it that pandoc reads well. The rest is left for TeX to set."""

import re
from collections.abc import Iterator
from pathlib import Path

from factpress.syntax.latex import vocabulary
from factpress.syntax.latex.passages import CONDITIONAL
from factpress.syntax.latex.source import Source

Edit = tuple[int, int, str]

FOR_TEX = "\\viaTeX"  # starts a command's name, so that pandoc does not know it
CAPTION, HEAD = "\ue003", "\ue004"  # start a caption, and the last row of a table's header
PICTURES = rf"{vocabulary.DRAWINGS}|algorithm(?:ic)?\*?|\w*deluxetable\*?|forest|tikzcd|\w*tblr"

_SET_BY_TEX = re.compile(
    r"\\(\w*[cC]ite[a-z]*|(?:eq|auto|page|name|sub|[cCvV])?ref(?:range)?|(?:print)?bibliography"
    r"|includegraphics|(?:lst|verbatim)input\w*|inputminted|today|appendix|setcounter|[gG]ls[a-z]*"
    r"|ac[slfp]*|(?:num|qty|SI)(?:range|list)?|si|unit|ang)(?![A-Za-z])"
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
_SPAN = re.compile(r"\s*\\multicolumn\s*\{\s*(\d+)")
_LABEL = re.compile(
    r"(?:(?!\\(?:begin|end|caption|\w*section)\b|\n\n).)*?\\label\{([^{}]+)\}", re.S
)


def joined(texts: dict[str, str], name: str) -> str:
    """A file with those that it inputs, which pandoc would not open."""
    source, edits = Source.of(texts[name]), []
    others = {other: text for other, text in texts.items() if other != name}
    for one in source.commands("input", "include"):
        file = one.argument.strip(' "').removeprefix("./")
        if found := next((x for x in (f"{file}.tex", file) if x in others), None):
            edits.append((one.start, one.end, joined(others, found).partition(r"\endinput")[0]))
    return source.replaced(edits)


def simplified(text: str) -> str:
    """A whole document, which has no comments."""
    for step in (_definitions, _conditionals, _tabulars, _numbers, _environments):
        text = _edited(Source.of(text), step(Source.of(text)))
    source = Source.of(text)
    edits = [(*x.span(), FOR_TEX + x[1]) for x in _SET_BY_TEX.finditer(source.code)]
    edits += [(*x.span(1), f"{{{x[1]}}}") for x in _BARE_LENGTH.finditer(source.code)]
    if begin := source.begin_document:
        prelude = (Path(__file__).parent / "prelude.tex").read_text(encoding="utf-8")
        edits += [(0, 0, prelude), (begin.start, begin.start, prelude)]
    return _edited(source, iter(edits))


def for_pandoc(style: str) -> str:
    """The plain macros of a class or a style, which formulas may need."""
    source = Source.of(style)
    found = (one for one in source.definitions if re.match("newcommand|DeclareMath", one.definer))
    texts = (style[one.start : one.end] for one in found if not source.depth_at(one.start))
    return "".join(f"{text}\n" for text in texts if not _BEYOND_PANDOC.search(text))


def _edited(source: Source, edits: Iterator[Edit]) -> str:
    """An edit inside an earlier one is dropped."""
    kept: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        kept += [] if kept and edit[0] < kept[-1][1] else [edit]
    return source.replaced(kept)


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
        spans = ([_SPAN.match(cell.text) for cell in rows[n].cells] for n in shown)
        width = max(sum(int(span[1]) if span else 1 for span in row) for row in spans)
        opening = "".join(rows[n].cells[0].text for n in titles)
        opening += rf"\begin{{tabular}}{{{_alignment(columns.text).ljust(width, 'l')[:width]}}}"
        for place, n in enumerate(shown):
            first = rows[n].cells[0].start
            yield start, first, (r"\\" if place else opening) + "\n"
            start = rows[n].cells[-1].end
            if place == head:
                span = source.arguments_at(first + len(r"\multicolumn"), 3)[2:]
                is_span = span and source.code.startswith((r"\multicolumn", r"\multirow"), first)
                yield (at := span[0].start if is_span else first), at, HEAD
        yield start, end, "\\\\\n\\end{tabular}"


def _alignment(columns: str) -> str:
    columns = re.sub(r"\*\{(\d+)\}\{((?:[^{}]|\{[^{}]*\})*)\}", lambda x: x[2] * int(x[1]), columns)
    letters = re.sub(r"\{(?:[^{}]|\{[^{}]*\})*\}|\[[^]]*\]|[^A-Za-z]", "", columns)
    return "".join({"c": "c", "r": "r", "s": "r", "d": "r"}.get(x, "l") for x in letters.lower())


def _numbers(source: Source) -> Iterator[Edit]:
    """TeX numbers the headings and the captions, so that they agree with the references."""
    floats = source.environments(r"\w*(?:figure|table|algorithm)\*?")
    for one in source.commands("caption", *_DEPTHS):
        around = [begin.argument for begin, end in floats if begin.start < one.start < end.start]
        kind = re.findall("(?:sub)?(?:figure|table)|algorithm", "".join(["table", *around]))[-1]
        counter, title = kind if one.name == "caption" else one.name, one.arguments[0]
        label = _LABEL.match(source.code, title.start) or ["", ""]
        number = rf"\factpressnumber{{{counter}}}{{{label[1]}}}{{{_DEPTHS.get(counter, -9)}}} "
        number = "" if source.code.startswith("*", one.start + 1 + len(one.name)) else number
        if one.name == "caption":
            yield one.start, title.start, rf"\par {CAPTION}{kind[-5]}{{{number}"
            yield one.end, one.end, r"\par "
        else:
            yield title.start, title.start, number


def _environments(source: Source) -> Iterator[Edit]:
    """One that pandoc does not know gives way to its heading, if it has one, and its content."""
    own = re.findall(r"\\newenvironment\s*\{(\w+)", source.code)
    headed = "|".join([_HEADED, *re.findall(r"\\newtheorem\*?\s*\{(\w+)", source.code)])
    for edge in source.commands("begin", "end"):
        name, end, heading = edge.argument, edge.end, ""
        if _KEPT.fullmatch(name) or name in own:
            continue
        option = source.next_group(end) if edge.name == "begin" else None
        if edge.name == "begin":
            count = vocabulary.ENVIRONMENT_SIGNATURES.get(name.rstrip("*"), "").count("h")
            skipped = source.arguments_at(end, count) if count else [option] if option else []
            end = skipped[-1].end + 1 if skipped and (count or skipped[0].optional) else end
            if re.fullmatch(headed, name):
                heading = rf"\factpressopening{source.text[edge.end : end]}{{{name}}} "
            elif name == "frame" and source.code.startswith("{", end):
                heading = r"\subsection*"
        yield edge.start, end, rf"{{\par {heading}" if edge.name == "begin" else r"\par}"
