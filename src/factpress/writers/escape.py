"""The one place where text from data becomes LaTeX. It prints as written and is never run."""

import re
import unicodedata
from functools import cache

from pylatex import escape_latex

from factpress.values.value import Unprintable

# PyLaTeX's escaping where it serves. It makes an accent of ^, and leaves < > | as they are.
_OURS = {
    **{character: escape_latex(character) for character in "#$%&{}[]\\\N{NO-BREAK SPACE}"},
    "*": "{*}",  # not the star of a \\ before it
    "_": r"\asciichar{\textunderscore}",
    "~": r"\asciichar{\textasciitilde}",
    "^": r"\asciichar{\textasciicircum}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "−": r"\ensuremath{-}",
    "\N{THIN SPACE}": r"\,",
    "\N{NARROW NO-BREAK SPACE}": r"\,",
    "\N{ZERO WIDTH SPACE}": "",
    "\N{NON-BREAKING HYPHEN}": r"\mbox{-}",
    "\N{SOFT HYPHEN}": r"\-",
    **{
        character: rf"\textsuperscript{{{digit}}}"
        for character, digit in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", [*"0123456789+", "$-$"], strict=True)
    },
    **{character: rf"\textsubscript{{{digit}}}" for digit, character in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    "ș": r"\textcommabelow{s}",
    "ț": r"\textcommabelow{t}",
    "Ș": r"\textcommabelow{S}",
    "Ț": r"\textcommabelow{T}",
}

# pylatexenc knows many more, but those need packages that a document may not have loaded.
_WITHOUT_PACKAGES = re.compile(
    "(?![ĦħĸĿŀŉŦŧſ΢])[¡-žΑ-Ωα-ωϕϵ‐–—‘’‚“”„†‡•…‰′‹›€™ℓ←↑→↓↔⇒⇔∂∈∑√∞∩∪∼≈≠≡≤≥≪≫⊂⊆⋅]"
)
_GREEK_WORD = re.compile("[\u0370-\u03ff\u1f00-\u1fff]{2}")
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"  # part of the spelling in some scripts
_NEEDS_WORK = re.compile(r"""[^ !'()+,\-./0-9:;=?@A-Za-z]|(?<=([-,']))\1""")


def escape(text: str) -> str:
    text = re.sub(r"[ \t\r\n]+", " ", unicodedata.normalize("NFC", text))
    return _NEEDS_WORK.sub(_replacement, text)


def _replacement(found: re.Match[str]) -> str:
    if found[1]:  # a doubled dash, comma or quote is split so that it does not become a ligature
        return "{}" + found[1]
    character, latex = found[0], _latex(found[0])
    in_word = _GREEK_WORD.search(found.string, max(0, found.start() - 1), found.end() + 1)
    return rf"\greekletter{{{character}}}{{{latex}}}" if in_word and latex != character else latex


@cache
def _latex(character: str) -> str:
    if character in _OURS:
        return _OURS[character]
    if _WITHOUT_PACKAGES.match(character):
        from pylatexenc.latexencode import unicode_to_latex

        return str(unicode_to_latex(character, replacement_latex_protection="braces-all"))
    if unicodedata.category(character)[0] in "LMNPS" or character in _JOINERS:
        return character  # TeX says so if the document's fonts lack it
    if unicodedata.category(character) == "Zs":
        return " "
    name = unicodedata.name(character, "unnamed")
    raise Unprintable(
        f"it holds the character {character!r} (U+{ord(character):04X}, {name}), "
        "which cannot be printed"
    )
