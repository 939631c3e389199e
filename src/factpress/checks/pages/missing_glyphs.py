"""Characters that their font lacks, so that nothing is printed."""

import re
from collections import defaultdict
from dataclasses import replace

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.checks.baseline import Baseline
from factpress.render.rendering import Rendering
from factpress.tex.twins import Change, Typeset, compile_variant

_MOST_PLACES = 8
_CODE = re.compile(r"""\((?:"|U\+)([0-9A-F]+)\)|^(?:\^\^|\\x)([0-9a-f]{2})""")


def check_glyphs(typeset: Typeset) -> list[Diagnostic]:
    """One finding for each character, whose extent is how often it is lost."""
    rendering, lost = typeset.rendering, defaultdict(list)
    for glyph, font, message in typeset.compiled.log.missing_glyphs():
        if font != "nullfont":
            lost[_code_point(glyph)].append((message, f"the font {font} has no {glyph}"))
    found = []
    for point, losses in lost.items():
        name, (messages, fonts) = f"U+{point:04X}", zip(*losses, strict=True)
        typed = _places_typed(rendering, point) if chr(point) in messages[0].text else []
        # A running head or an overlay loses one typed character many times.
        extent = min(len(messages), len(typed) or len(messages))
        place = typed[-1] if typed else typeset.place(messages[0])
        text = f"missing glyph, so nothing is printed: {'; '.join(dict.fromkeys(fonts))}"
        if extent > 1:
            places = dict.fromkeys(f"{file}:{line}" for file, line in typed[-_MOST_PLACES:])
            text += f"\nit is lost {extent} times"
            text += f"; see {', '.join(places)}" if places else ""
        hint = "use a font or a command that has it"
        finding = Diagnostic(*place, text, hint, code="missing-glyph", subject=name, extent=extent)
        found.append(finding)
    if any(not one.line and not _is_known(one, rendering) for one in found):
        lines = _lines_by_compiling(typeset)
        for index, (point, one) in enumerate(zip(lost, found, strict=True)):
            in_file = {code: line for (code, file), line in lines.items() if file == one.file}
            line = one.line or in_file.get(point) or min(in_file.values(), default=None)
            found[index] = replace(one, line=line)
    return found


def _code_point(shown: str) -> int:
    """TeX shows a character as itself or as ^^c8, and some versions add its code."""
    if code := _CODE.search(shown):
        return int(code[1] or code[2], 16)
    return ord(shown[2]) ^ 64 if shown.startswith("^^") and shown[2:] else ord(shown[0])


def _places_typed(rendering: Rendering, point: int) -> list[tuple[str, int | None]]:
    """Where the character itself stands. An ASCII one is too common to search for."""
    sources = map(rendering.files.source, rendering.sources) if point > 127 else ()
    return [
        (source.file, source.line_and_column(found.start())[0])
        for source in sources
        for found in re.finditer(chr(point), source.code)
    ]


def _is_known(finding: Diagnostic, rendering: Rendering) -> bool:
    """Whether it will not be shown, so that its line is not worth another compilation."""
    if rendering.files.project.checks.get(finding.code) == "off":
        return True
    entries = Baseline.of(rendering).entries
    return any(e.name == finding.subject and e.extent >= finding.extent for e in entries)


def _lines_by_compiling(typeset: Typeset) -> dict[tuple[int, str | None], int]:
    """TeX gives the line only for an error, which a sound TikZ picture causes too."""
    change = Change("glyphs", prelude=r"\AtBeginDocument{\tracinglostchars=3 }")
    try:
        twin = compile_variant(typeset, change)
    except Failure:
        return {}
    return {
        (_code_point(glyph), file): line
        for glyph, font, error in twin.compiled.log.missing_glyphs()
        for file, line in [twin.place(error)]
        if line and font != "nullfont"
    }
