"""A built document as pandoc's tree, with slots. TeX sets whatever pandoc cannot read."""

import json
import re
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
from factpress.share.pandoc.simplify import (
    CAPTION,
    FOR_TEX,
    HEAD,
    PICTURES,
    for_pandoc,
    joined,
    simplified,
)
from factpress.share.pandoc.slots import SLOT, Slot, Slots
from factpress.share.pandoc.tree import BREAK, NO_ATTRIBUTES, Node, changed, node, nodes
from factpress.share.snippets import Snippet, set_apart
from factpress.share.stripping.cuts import letters
from factpress.tex.stage import stage
from factpress.values.printed import Group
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


def read_markdown(built: BuiltDocument, slots: Slots) -> Any:
    assert built.written
    pieces = list(slots.pieces(built.rendering, built.pages))
    written = replace(built.written, text=replace(built.rendering, pieces=pieces).whole().text)
    files = written.files(built.workspace.project, built.name)
    form = "gfm+footnotes+tex_math_dollars+yaml_metadata_block"
    read = pandoc("-f", form, "-t", "json", given=files[f"{built.name}.md"])
    tree = json.loads(read)
    if b'"c":["html"' in read:  # which only pandoc's reader of HTML can put in a Word file
        page = pandoc("-f", "json", "-t", "html", "--mathjax", "--no-highlight", given=tree)
        again = pandoc(
            "--sandbox", "-f", "html+tex_math_single_backslash", "-t", "json", given=page
        )
        tree["blocks"] = json.loads(again)["blocks"]

    def embedded(old: Node) -> list[Node]:
        if old["t"] != "Image":
            return [old]
        attributes, inner, (place, title) = old["c"]
        if not (content := files.get(unquote(place))):  # pandoc would download it
            return [node("Link", [NO_ATTRIBUTES, inner or [node("Str", place)], [place, title]])]
        name = slots.picture(content, Path(place).suffix)
        return [node("Image", [attributes, inner, [name, title]])]

    return changed(tree, embedded)


def read_latex(built: BuiltDocument, slots: Slots) -> tuple[Any, list[Diagnostic]]:
    """With a warning for each snippet that is lost, or that can no longer be edited."""
    rendering, snippets = built.rendering, dict[int, str]()
    pieces, listed = list(slots.pieces(rendering, built.pages)), listings(rendering)
    staged = stage(replace(rendering, pieces=pieces), frames_apart=False)
    texts = {name: without_comments(file.text, listed) for name, file in staged.files.items()}
    styles = "".join(for_pandoc(without_comments(x)) for x in rendering.local_styles().values())
    whole = encode_text(simplified(styles + joined(texts, f"{staged.job}.tex")))
    tree = json.loads(pandoc("--sandbox", "-f", "latex+raw_tex", "-t", "json", given=whole))

    def ask(latex: str) -> str:
        snippets[len(slots)] = re.sub(f"{CAPTION}.|{HEAD}", "", latex.replace(FOR_TEX, "\\"))
        return slots.add(Slot())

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
    return changed(tree, asking), _set(built, slots, snippets)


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
    return {
        x for x, html in zip(formulas, page.split("<p>")[1:], strict=True) if "<math" not in html
    }


def _set(built: BuiltDocument, slots: Slots, snippets: dict[int, str]) -> list[Diagnostic]:
    """Have TeX fill the slots of these snippets."""
    asked = [
        Snippet(SLOT.sub(lambda x: slots[int(x[1])].latex, latex), bool(_IS_PICTURE.search(latex)))
        for latex in snippets.values()
    ]
    warnings = []
    for number, snippet, setting in zip(snippets, asked, set_apart(built, asked), strict=True):
        slot = slots[number]
        slot.seen = letters(" ".join(map(text.write, setting.lines)))
        slot.lines, slot.png = [] if snippet.is_picture else [*setting.lines], setting.png
        for inner in () if setting.error else map(int, SLOT.findall(snippets[number])):
            use, value = slots[inner].use, Group(tuple(slots[inner].lines))
            slot.holds += (
                [inner] if (use and use.raw) or letters(text.write(value)) in slot.seen else []
            )
        start = " ".join(snippet.latex.split())[:50]
        if setting.error:
            warnings.append(_at(built, start, f"is left out. Alone, TeX says: {setting.error}"))
        elif setting.png and not _IS_FIGURE.search(snippet.latex):
            warnings.append(_at(built, start, "is a picture there, since pandoc cannot read it"))
    return warnings


def _at(built: BuiltDocument, start: str, message: str) -> Diagnostic:
    """A warning at the line that has most of a snippet's start. Its macros have been expanded."""
    for length in (50, 30, 15):
        pattern = r"\s*".join(map(re.escape, start[:length].removeprefix("\\(").replace(" ", "")))
        for file, source in built.rendering.sources.items():
            if found := re.search(pattern, source):
                line = source.count("\n", 0, found.start()) + 1
                return Diagnostic(file, line, f"'{start}' {message}", warning=True)
    return Diagnostic(built.rendering.document.main, None, f"'{start}' {message}", warning=True)
