"""Tell whose fault a TeX error is: ours, a printed value's, or the author's."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from factpress.base.cache import Memo
from factpress.base.diagnostics import Diagnostic
from factpress.render.rendering import Rendering
from factpress.tex.log import Log, explain, undefined_command
from factpress.tex.passes import Compiled, TexError, compile_stage, is_typo
from factpress.tex.stage import Stage, stage
from factpress.tex.twins import Change, Typeset, compile_variant
from factpress.tex.workspace import Workspace


def compile_or_retry_plain(
    workspace: Workspace,
    rendering: Rendering,
    decorated: Stage,
    meanwhile: Callable[[], object],
) -> Typeset:
    """Compile `decorated`, or else a plainer stage, so that every error left is the document's.

    An error is the document's only if it remains without our marks, old auxiliary files and the
    splitting of frames. Those errors are remembered, so an allowed one costs no further run.
    """
    run = partial(compile_stage, workspace, meanwhile=meanwhile)
    confirmed: Memo[Counter[str]] = workspace.memo("confirmed-errors")
    has_old_files = bool(workspace.kept_auxiliary.load())
    # The staged files in which our marks caused errors. While they stay, so would the errors.
    spoiled: Memo[dict[str, str]] = workspace.memo("spoiled-by-marks")
    if (known := spoiled.load()) and known.items() <= decorated.texts().items():
        with suppress(TexError):
            if not (compiled := run(bare := stage(rendering))).log.errors:
                return Typeset(workspace, rendering, bare, compiled)
    spoiled.forget()
    try:
        compiled = run(decorated)
        doubtful = [e.wording for e in compiled.log.errors if not is_typo(e, workspace, decorated)]
        if not doubtful or Counter(doubtful) <= (confirmed.load() or Counter()):
            return Typeset(workspace, rendering, decorated, compiled)
    except TexError as error:
        if error.is_certain:
            raise
    bare, errors = _plainest(run, rendering, has_old_files)
    confirmed.save(errors)
    with suppress(TexError):
        if (compiled := run(decorated)).log.error_counts <= errors:
            return Typeset(workspace, rendering, decorated, compiled)
        blamed = (f"/{decorated.job}.tex", *(error.file for error in compiled.log.errors))
        texts = decorated.texts().items()
        spoiled.save({n: text for n, text in texts if any(f.endswith(f"/{n}") for f in blamed)})
    return Typeset(workspace, rendering, bare, run(bare))


def _plainest(
    run: Callable[..., Compiled], rendering: Rendering, afresh: bool
) -> tuple[Stage, Counter[str]]:
    """The unmarked stage with the fewest errors. In a tie, split frames give truer lines."""
    split, whole = stage(rendering), stage(rendering, frames_apart=False)
    outcomes: list[tuple[Stage, Counter[str]]] = []
    stops = []
    for candidate in [split] if split.files.keys() == whole.files.keys() else [split, whole]:
        try:
            errors = run(candidate, afresh=afresh and not outcomes).log.error_counts
            outcomes.append((candidate, errors))
        except TexError as stop:
            stops.append(stop)
        else:
            if not errors:
                break
    if not outcomes:
        raise stops[0]
    return min(outcomes, key=lambda outcome: outcome[1].total())


def tex_findings(typeset: Typeset) -> list[Diagnostic]:
    """TeX's errors. Those that a printed value causes have no code, nor has a glyph that it lacks.

    A value is the cause if the fault goes away when every value is replaced by a plain digit.
    """
    workspace, rendering, staged, compiled = typeset
    log, found = compiled.log, []
    for error in log.errors:
        found.append(replace(explain(error, workspace, staged), code="tex-error"))
        if entry := compiled.lists.entry_at(error.file, error.line):
            found[-1] = replace(found[-1], file=entry.file, line=entry.line)
    values = [piece.text for piece in rendering.pieces if piece.kind == "value"]
    glyphs = _missing_glyphs(log)
    are_typos = all(
        is_typo(error, workspace, staged) and undefined_command(error) not in "".join(values)
        for error in log.errors
    )
    if not values or (are_typos and not glyphs):
        return found
    # Remembered, so that a prose edit in a document with an allowed error needs no twin.
    stamp = [values, [error.message for error in found], sorted(glyphs.items())]
    memo: Memo[Log] = workspace.memo("log-without-values", stamp)
    without = memo.load_or_make(partial(_without_values, typeset))
    caused = log.error_counts - without.error_counts
    keys = [_values_on_line(rendering, error) for error in found]
    # Of errors with one wording, those on a value's line are blamed first.
    for place in sorted(range(len(found)), key=lambda place: not keys[place]):
        if caused[wording := log.errors[place].wording]:
            caused[wording] -= 1
            message = f"{found[place].message}\na printed value causes this: {keys[place]}"
            found[place] = replace(found[place], message=message.removesuffix(": "), code="")
    return [*found, *_lost_from_values(rendering, glyphs - _missing_glyphs(without))]


def _values_on_line(rendering: Rendering, error: Diagnostic) -> str:
    uses = (use for use in rendering.uses if (use.file, use.line) == (error.file, error.line))
    return " or ".join(dict.fromkeys(use.expression for use in uses if use.kind == "val"))


def _without_values(typeset: Typeset) -> Log:
    pieces = [p._replace(text="1") if p.kind == "value" else p for p in typeset.rendering.pieces]
    try:
        return compile_variant(typeset, Change("no-values", pieces)).compiled.log
    except TexError:
        return Log()  # with no log to compare, no fault is shown to be the author's


def _missing_glyphs(log: Log) -> Counter[tuple[str, str]]:
    """How often each character is missing from each font.

    TeX puts its empty font in place of one that it cannot load. TikZ also uses it, harmlessly.
    """
    harmless = "" if log.errors else "nullfont"
    return Counter((glyph, font) for glyph, font, _ in log.missing_glyphs() if font != harmless)


def _lost_from_values(rendering: Rendering, lost: Counter[tuple[str, str]]) -> Iterator[Diagnostic]:
    values = [use for use in rendering.uses if use.kind == "val"]
    by_place: dict[tuple[str, int | None, str, str], list[str]] = {}
    for character, font in lost:
        use = next((use for use in values if character[0] in use.text), None)
        file, line = (use.file, use.line) if use else (rendering.document.main, None)
        key = (file, line, use.expression if use else "", font)
        by_place.setdefault(key, []).append(character)
    for (file, line, expression, font), characters in by_place.items():
        message = f"the font {font} has no {', '.join(characters)}"
        message = f"{expression or 'a value'} is not printed in full: {message}"
        yield Diagnostic(file, line, message, "set it in a font that has every character")
