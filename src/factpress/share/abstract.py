"""The abstract as text, for a submission form. TeX sets it, so macros and citations are right."""

import re
from collections.abc import Iterator

from factpress.pipeline.built import BuiltDocument
from factpress.render.rendering import Rendering
from factpress.share.snippets import Snippet, set_apart
from factpress.syntax.latex.source import Source
from factpress.tex.passes import TexError
from factpress.tex.stage import join
from factpress.values.printed import Digits, Group, Printed, Symbol, Text
from factpress.values.style import THIN_SPACE
from factpress.writers import latex
from factpress.writers.text import write

_LONGEST = 1920  # characters that arXiv takes
# arXiv's form shows these as typed, so a TeX command would be worse than the nearest ASCII.
_PUNCTUATION = str.maketrans(
    {"‘": "'", "’": "'", "“": '"', "”": '"', "−": "-", "‐": "-", "∗": "*", "–": "--", "—": "---"}
    | {"×": r"$\times$", "±": r"$\pm$", "°": r"$^\circ$", "$": r"\$"}
)
_CURRENCIES = str.maketrans({"€": "EUR", "£": "GBP", "¥": r"$\yen$"})
_RAISED_POINT = re.compile(r"(?<![A-Za-z])·(?=\d)")
_IN_FORMULA = str.maketrans({"−": "-", "%": r"\%", "×": r"\times", "±": r"\pm", THIN_SPACE: r"\,"})
_PLAINLY = (
    r"\RenewDocumentCommand\footnote{om}{}\let\thanks\footnote"
    r"\def\textsuperscript{\textasciicircum}\def\textsubscript{\textunderscore}"
)


def abstract_text(built: BuiltDocument) -> str | None:
    """It is ASCII with TeX's accents, as arXiv wants.

    It is None if there is no abstract, and empty if TeX cannot set it apart from the document.
    """
    from pylatexenc.latexencode import unicode_to_latex

    if (body := _abstract(built.rendering)) is None:
        return None

    def in_ascii(text: str, symbol: str) -> str:
        """With TeX's commands for other characters. `symbol` wraps that of a math symbol, \\1."""
        if built.rendering.style.decimal == "·":  # in any other style it may multiply
            text = _RAISED_POINT.sub(".", text)
        options = {"replacement_latex_protection": "braces-all", "unknown_char_warning": False}
        text = unicode_to_latex(text.translate(_CURRENCIES), non_ascii_only=True, **options)
        return re.sub(r"\{\\ensuremath\{([^{}]*)\}\}", symbol, text).replace("{,}", ",")

    # The form takes formulas as TeX, so each is left off the page and put back afterwards.
    source = Source.of(body)
    spans = [span for span in source.formulas if body.startswith(("$", r"\("), span.start)]
    formulas = [" ".join(in_ascii(body[one.start : one.stop], r"{\1}").split()) for one in spans]
    body = source.replaced((span.start, span.stop, f"@@{n}@@") for n, span in enumerate(spans))
    try:
        [setting] = set_apart(built, [Snippet(_PLAINLY + body)])
    except TexError:
        return ""
    page = in_ascii("\n".join(map(write, setting.lines)).translate(_PUNCTUATION), r"$\1$")
    text = re.sub(r"@@(\d+)@@", lambda found: formulas[int(found[1])], page).strip()
    return f"{text}\n" if text else ""


def form_problems(abstract: str | None) -> Iterator[tuple[str, str]]:
    """What arXiv's form would not take, each with a hint."""
    if abstract == "":
        yield "TeX cannot set the abstract alone, so its text is left out", "copy it from the PDF"
    if (length := len(text := (abstract or "").strip())) > _LONGEST:
        message = f"the abstract has {length:,} characters, and arXiv takes {_LONGEST:,}"
        yield message, "shorten it for the form"
    if others := "".join(dict.fromkeys(re.findall(r"[^\0-\x7f]", text))):
        yield f"arXiv's form takes ASCII only, and the abstract has {others}", "replace those there"


def _in_formula(node: Printed) -> str:
    """A value as an author would type it in a formula. The form has no \\ensuremath."""
    if isinstance(node, Group):
        inner = write(node) if node.look == "italic" else "".join(map(_in_formula, node.parts))
        return f"^{{{inner}}}" if node.look == "superscript" else inner
    if isinstance(node, Symbol) and node.role == "stars":
        return f"{{}}^{{{node.text}}}"
    if isinstance(node, Digits | Symbol):
        return re.sub(" ?[a-z]{2,}", r"\\mbox{\g<0>}", node.text).translate(_IN_FORMULA)
    words = latex.write(node)
    if isinstance(node, Text):  # every second part is a character that the form spells its own way
        parts = enumerate(re.split("([€£¥·])", node.text))
        words = "".join(part if n % 2 else latex.write(Text(part)) for n, part in parts)
    return re.sub(r"\\ensuremath\{([^{}]*)\}", r"$\1$", rf"\mbox{{{words}}}") if words else ""


def _abstract(rendering: Rendering) -> str | None:
    pieces = []
    for piece in (piece for piece in rendering.pieces if piece.kind != "enter"):
        use = rendering.uses[piece.use] if piece.kind == "value" and piece.use is not None else None
        if use and not use.cells and rendering.files.source(use.file).in_math(use.offset):
            piece = piece._replace(text=_in_formula(use.printed))
        pieces.append(piece._replace(text="%") if piece.kind == "comment" else piece)
    text = re.sub(r"(?<!\\)%\n[ \t]*(?!\n)", "", join(pieces, rendering.uses).text)
    source = Source.of(text)
    bodies = [environment.body for environment in source.environments("abstract")][-1:]
    bodies += [command.arguments[0] for command in source.commands("abstract")]
    return text[bodies[0].start : bodies[0].end] if bodies else None
