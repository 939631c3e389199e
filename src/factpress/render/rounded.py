"""Find where rounding makes the page say what the data does not."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from factpress.render.expressions.traced import Comparison, Evaluation, Term, Traced, evaluating
from factpress.render.rendering import PARAGRAPH_END, Rendering, Use
from factpress.values.formats import format_parts, interval_level
from factpress.values.keys import child_key
from factpress.values.statistics import Statistic
from factpress.values.style import Style
from factpress.values.value import Value, is_number
from factpress.writers import text

_NOISE = 1e-12  # what arithmetic on floats leaves of a true zero

Shown = dict[str, tuple[float, str]]  # a term's name -> what a reader takes it to be, and its text


class Claim(NamedTuple):
    """A claim that holds, with a way to evaluate it again."""

    comparisons: list[Comparison]
    verdict: Callable[[], object]


def doubts(value: Value, style: Style) -> Iterator[tuple[str, str]]:
    """A message and a hint for each thing about a printed number that may be an oversight."""
    if not is_number(value.value) or isinstance(value, Statistic):
        return
    parts, exact = format_parts(value, style), {"value": value, **value.details}
    for name, part in parts.items():
        if part.number == 0 and abs(exact[name].value) > _NOISE:
            yield (
                f"{exact[name].value:.3g} prints as {text.write(part)}, although it is not zero",
                "give the format more decimals; or, if zero is what you mean, |round it first",
            )
    if "low" in parts and exact["low"] != exact["high"] and parts["low"] == parts["high"]:
        ends = text.write(parts["low"])
        yield f"both ends of the interval print as {ends}", "give the format more decimals"
    if style.levelled and {"value", "low"} <= parts.keys() and interval_level(value.about) is None:
        hint = 'name the level in the Estimate, as in about="Mean gain, 95% CI"'
        yield "this style gives an interval's level, and the estimate names none", hint


def shown_numbers(outcome: Traced, style: Style) -> Shown:
    """The numbers that a value prints. A bound, such as <0.1%, is none."""
    if not (outcome.term and is_number(outcome.content)):
        return {}
    name, factor, _ = outcome.term
    found = {
        child_key(name, part): (printed.number / factor, text.write(printed))
        for part, printed in format_parts(outcome.value, style).items()
        if printed.number is not None
    }
    point = found.get(child_key(name, "value"))
    return {**found, name: point} if point else found


def check_claims(rendering: Rendering, notes: Sequence[Claim | Shown | None]) -> None:
    """Refuse each claim that would be false of the numbers printed in its paragraph.

    `notes` has, for each of `rendering.uses`, a claim that holds or the numbers of a value.
    """
    claims = {place: note for place, note in enumerate(notes) if isinstance(note, Claim)}
    shown = {place: note for place, note in enumerate(notes) if isinstance(note, dict)}
    paragraphs: list[list[int]] = [[]]
    for piece in rendering.pieces:
        if piece.kind == "text" and PARAGRAPH_END.search(piece.text):
            paragraphs.append([])
        elif piece.kind in ("value", "open") and piece.use is not None:
            paragraphs[-1].append(piece.use)
    for paragraph in paragraphs:
        for place in filter(claims.__contains__, paragraph):
            # If a key prints twice, the print nearest to the claim's text, at `place + 1`, counts.
            beside: Shown = {}
            for other in sorted(paragraph, key=lambda other: (-abs(other - place - 1), -other)):
                beside |= shown.get(other, {})
            _check_claim(rendering, rendering.uses[place], claims[place], beside)


def _check_claim(rendering: Rendering, use: Use, claim: Claim, beside: Shown) -> None:
    def printed(step: Comparison) -> tuple[str, ...]:
        """Its sides or else the results in them, if all are printed. Otherwise nothing."""
        return next((names for names in (step.terms, step.keys) if beside.keys() >= set(names)), ())

    if not any(map(printed, claim.comparisons)):
        return
    stand_ins: dict[Term | None, float] = {
        Term(name): number for name, (number, _) in beside.items()
    }
    # Rounded numbers may not evaluate, as when a divisor becomes zero. That contradicts nothing.
    with suppress(Exception), evaluating(Evaluation(stand_ins=stand_ins)) as again:
        if claim.verdict():
            return
        for before, after in zip(claim.comparisons, again.comparisons, strict=False):
            if before.outcome != after.outcome and (names := printed(before)):
                numbers = " and ".join(f"{name} as {beside[name][1]}" for name in names)
                message = f"it holds, but not of the numbers beside it, which show {numbers}"
                rendering.report(use, message, "print them with more decimals")
                return
