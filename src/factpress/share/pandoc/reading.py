"""A built document as pandoc's tree, with slots. TeX sets whatever pandoc cannot read."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pylatexenc.latex2text import LatexNodes2Text

from factpress.base import process
from factpress.base.diagnostics import Diagnostic, failure
from factpress.base.files import encode_text
from factpress.base.system import install_hint
from factpress.pipeline.built import BuiltDocument
from factpress.render.comments import listings, without_comments
from factpress.share.pandoc.simplify import CAPTION, FOR_TEX, HEAD, PICTURES, simplified
from factpress.share.pandoc.slots import SLOT, Slot, Slots
from factpress.share.pandoc.tree import BREAK, NO_ATTRIBUTES, Node, changed, node, nodes
from factpress.share.snippets import Snippet, set_apart
from factpress.share.stripping.cuts import letters
from factpress.tex.stage import stage
from factpress.writers import text

_IS_PICTURE = re.compile(r"\\(?:begin\{(?!thebib)|include|\w*input|tikz|plot|e?psf|[([])")
_IS_FIGURE = re.compile(rf"\\(?:begin\{{(?:{PICTURES})|includegr|tikz|plot|e?psf)")
# Such as $<6$, which is better as text: as a formula, LibreOffice loses its sign.
_IS_NUMBER = re.compile(
    rf"(?:[-+\d\s.,<>=()]|{SLOT.pattern}|\{{,\}}|\\[%,]|\\(?:[gl]eq?|pm|times|sim|approx))+"
)
_LABEL = re.compile(r"\\label\{([^{}]*)\}")
_IN_FORMULA = re.compile(re.escape(FOR_TEX) + r"\w+\*?(?:\[[^]]*\]|\{[^{}]*\})*")


def pandoc(*arguments: str, given: Any = b"", folder: Path | None = None) -> bytes:
    """What it writes. `given` is its input: bytes, or a tree."""
    content = given if isinstance(given, bytes) else json.dumps(given).encode()
    command, dated = ["pandoc", "--quiet", *arguments], {"SOURCE_DATE_EPOCH": "946684800"}
    hint = install_hint("pandoc", elsewhere="install it from pandoc.org")
    done = process.run(command, given=content, folder=folder, environment=dated, install=hint)
    if done.code:
        raise failure(None, None, f"pandoc cannot convert it:\n{done.complaint}", "simplify that")
    return done.output


def read_markdown(built: BuiltDocument, slots: Slots) -> tuple[Any, list[Diagnostic]]:
    assert built.written
    written = replace(built.written, text=slots.put_in(built).whole().text)
    files = written.files(built.workspace.project, built.name)
    form = "gfm+footnotes+tex_math_dollars+yaml_metadata_block"
    read = pandoc("-f", form, "-t", "json", given=files[f"{built.name}.md"])
    tree = json.loads(read)
    if b'"c":["html"' in read:  # which only pandoc's reader of HTML can put in a Word file
        page = pandoc("-f", "json", "-t", "html", "--mathjax", "--no-highlight", given=tree)
        form = "html+tex_math_single_backslash"
        again = pandoc("--sandbox", "-f", form, "-t", "json", given=page)
        tree["blocks"] = json.loads(again)["blocks"]

    def embedded(old: Node) -> list[Node]:
        if old["t"] != "Image":
            return [old]
        attributes, inner, (place, title) = old["c"]
        if not (content := files.get(unquote(place))):  # pandoc would download it
            return [node("Link", [NO_ATTRIBUTES, inner or [node("Str", place)], [place, title]])]
        name = slots.picture(content, Path(place).suffix)
        return [node("Image", [attributes, inner, [name, title]])]

    return changed(tree, embedded), []


def read_latex(built: BuiltDocument, slots: Slots) -> tuple[Any, list[Diagnostic]]:
    """With a warning for each snippet that is lost, or that can no longer be edited."""
    rendering = slots.put_in(built)
    staged, listed = stage(rendering, frames_apart=False), listings(rendering)
    texts = {name: without_comments(file.text, listed) for name, file in staged.files.items()}
    styles = map(without_comments, rendering.local_styles().values())
    whole = encode_text(simplified(texts, f"{staged.job}.tex", styles))
    tree = json.loads(pandoc("--sandbox", "-f", "latex+raw_tex", "-t", "json", given=whole))

    def ask(latex: str) -> str:
        latex = re.sub(f"{CAPTION}.|{HEAD}", "", latex.replace(FOR_TEX, "\\"))
        return slots.add(Slot(latex=latex, is_snippet=True))

    def asking(old: Node) -> list[Node]:
        match old["t"], old.get("c"):
            case "RawInline" | "RawBlock", [_, latex] if not _LABEL.fullmatch(latex):
                inlines = [node("Str", ask(latex) + (" " if latex.endswith(" ") else ""))]
                return inlines if old["t"] == "RawInline" else [node("Para", inlines)]
            case "RawInline" | "RawBlock", _:
                return []
            case "Math", [{"t": "InlineMath"}, formula] if _IS_NUMBER.fullmatch(formula):
                return [node("Str", LatexNodes2Text().latex_to_text(formula).replace("-", "−"))]
            case "Math", [kind, formula]:
                numbers = ", ".join(ask(rf"\ref{{{name}}}") for name in _LABEL.findall(formula))
                if (formula := _tidied(formula)) in unread:
                    if kind["t"] == "InlineMath":
                        return [node("Str", ask(rf"\({formula}\)"))]
                    shown = ask(rf"\[{formula}\]") + (f" ({numbers})" if numbers else "")
                    return [BREAK, node("Str", shown), BREAK]
                formula = _IN_FORMULA.sub(lambda found: ask(found[0]), formula)
                formula += rf"\qquad({numbers})" if numbers else ""
                return [node("Math", [kind, formula])]
        return [old]

    unread = _unread_formulas(tree)
    return changed(tree, asking), list(_set(built, slots))


def _tidied(formula: str) -> str:
    """Without labels, a last line break and the old commands for fonts, which pandoc rejects."""
    formula = _LABEL.sub("", formula).strip().removesuffix(r"\\")
    return re.sub(r"\{\\(cal|bf|rm|it|sf|tt)\b([^{}]*)\}", r"{\\math\1{\2}}", formula)


def _unread_formulas(tree: Any) -> set[str]:
    """Those that pandoc would leave as their source."""
    formulas = [_tidied(one["c"][1]) for one in nodes(tree) if one["t"] == "Math"]
    plain = (SLOT.sub(r"\\text{0}", _IN_FORMULA.sub("0", formula)) for formula in formulas)
    blocks = [node("Para", [node("Math", [{"t": "DisplayMath"}, formula])]) for formula in plain]
    page = pandoc("-f", "json", "-t", "html", "--mathml", given=tree | {"blocks": blocks}).decode()
    paragraphs = zip(formulas, page.split("<p>")[1:], strict=True)
    return {formula for formula, html in paragraphs if "<math" not in html}


def _set(built: BuiltDocument, slots: Slots) -> Iterator[Diagnostic]:
    """Have TeX fill the slots of snippets."""
    waiting, asked = [slot for slot in slots if slot.is_snippet], []
    for slot in waiting:
        with_values = SLOT.sub(lambda found: slots[int(found[1])].latex, slot.latex)
        asked.append(Snippet(with_values, bool(_IS_PICTURE.search(slot.latex))))
    for slot, snippet, setting in zip(waiting, asked, set_apart(built, asked), strict=True):
        start = " ".join(snippet.latex.split())[:50]
        if setting.error:
            yield _at(built, start, f"is left out. Alone, TeX says: {setting.error}")
            continue
        slot.seen = letters(" ".join(map(text.write, setting.lines)))
        slot.lines, slot.png = [] if snippet.is_picture else [*setting.lines], setting.png
        for inner in map(int, SLOT.findall(slot.latex)):
            use, value = slots[inner].use, "".join(map(text.write, slots[inner].lines))
            if (use and use.raw) or letters(value) in slot.seen:
                slot.holds.append(inner)
        if setting.png and not _IS_FIGURE.search(snippet.latex):
            yield _at(built, start, "is a picture there, since pandoc cannot read it")


def _at(built: BuiltDocument, start: str, message: str) -> Diagnostic:
    """A warning at the line that has most of a snippet's start. Its macros have been expanded."""
    for length in (50, 30, 15):
        pattern = r"\s*".join(map(re.escape, start[:length].removeprefix("\\(").replace(" ", "")))
        for file, source in built.rendering.sources.items():
            if found := re.search(pattern, source):
                line = source.count("\n", 0, found.start()) + 1
                return Diagnostic(file, line, f"'{start}' {message}", warning=True)
    return Diagnostic(built.rendering.document.main, None, f"'{start}' {message}", warning=True)
