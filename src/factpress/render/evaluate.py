"""Evaluate each `\\val` and `\\holds` on its own, so that one mistake hides no other."""

import re
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from operator import or_
from typing import Any

from jinja2 import TemplateSyntaxError

from factpress.base.diagnostics import Failure
from factpress.render.expressions.compiler import Compiler, Expression
from factpress.render.expressions.sandbox import MARK, UnknownKey, is_label
from factpress.render.expressions.traced import (
    GIVE_A_SOURCE,
    Evaluation,
    Misuse,
    Origins,
    Traced,
    defined,
    evaluating,
    is_percentage,
    origins_of,
    plain,
)
from factpress.render.limits import LimitExceeded
from factpress.render.references import References
from factpress.render.rendering import Piece, Rendering, Use
from factpress.render.rounded import Claim, Shown, doubts, shown_numbers
from factpress.render.sentences import sides
from factpress.render.writing import write_at
from factpress.results.partial import unblanked
from factpress.values.formats import format_value
from factpress.values.keys import lineage, members
from factpress.values.printed import Printed
from factpress.values.statistics import Statistic
from factpress.values.style import Style
from factpress.values.tables import format_table
from factpress.values.value import StoredTable, Unprintable, as_value, is_single, unrounded
from factpress.writers import text

UNPRINTED = "??"

_TEX_INSIDE = re.compile(r"""^(?:[^"'#\\]|"[^"]*"|'[^']*')*(#\d?|\\[A-Za-z]*)""")


class Evaluator:
    """Compiles the commands of one rendering, and runs each when its template reaches it."""

    def __init__(self, rendering: Rendering, compiler: Compiler, references: References) -> None:
        self.rendering, self.compiler, self.references = rendering, compiler, references
        self.style = rendering.style
        self._commands: dict[str, tuple[Use, Expression]] = {}
        self.notes: dict[str, Claim | Shown] = {}  # each by the text that refers to its piece
        compiler.sandbox.functions["_evaluate"] = self._evaluate

    def translate(self, reference: str, use: Use, source: str) -> str:
        """The line of a template that evaluates this command, whose argument is `source`."""
        try:
            expression = self.compiler.expression(source)
        except TemplateSyntaxError as error:
            message, hint = str(error.message), getattr(error, "hint", "")
            if tex := _TEX_INSIDE.match(source):
                message = f"{tex[1]} means nothing here: expressions are evaluated before TeX runs"
                hint = "write the key itself; a whole \\val can be a macro's argument or body"
            self.rendering.report(use, message, hint)
            return self._failed(use, reference)
        self._commands[reference] = (replace(use, has_literal=expression.has_literal), expression)
        return f"{{{{ _evaluate({', '.join([repr(reference), *expression.names])}) }}}}"

    def _evaluate(self, reference: str, *variables: Any) -> str:
        use, expression = self._commands[reference]
        try:
            with evaluating(Evaluation(self.style)) as evaluation:
                outcome = expression.evaluate(variables)
            evaluation.note(outcome.variables if isinstance(outcome, Traced) else {})
            if isinstance(outcome, str) and MARK in outcome and use.kind == "val":
                return self.references.passed_on(outcome)
            read = evaluation.decisive | origins_of(outcome)
            # A value that is printed as it is does not depend on why a variable came to hold it.
            if evaluation.decisive or use.kind == "holds":
                read = reduce(or_, [*evaluation.variables.values(), read])
            named = tuple(filter(None, evaluation.variables))
            use = replace(use, reads=_describe(read), variables=named)
            if use.kind == "val":
                return self._print(use, _printable(outcome, evaluation.decisive))
            use = replace(use, value=_verdict(outcome, evaluation.decisive))
            kept = self.references.keep(Piece("open", "", use.file, use.line), use)
            if use.value:
                again = partial(expression.evaluate, variables)
                self.notes[kept] = Claim(evaluation.comparisons, again)
            return kept
        except (LimitExceeded, RecursionError, Failure):
            raise
        except Exception as error:
            more = {"subject": error.key} if isinstance(error, UnknownKey) else {}
            self.rendering.report(use, str(error), getattr(error, "hint", ""), **more)
            return self._failed(use)

    def _print(self, use: Use, outcome: Traced) -> str:
        value = outcome.value
        try:
            printed = format_result(outcome, self.style)
            written = write_at(self.rendering.files.source(use.file), use.offset, use.end, printed)
        except Unprintable as error:
            raise Unprintable(f"{outcome.name} cannot be printed: {error}") from None
        for message, hint in doubts(value, self.style):
            self.rendering.report(use, message, hint, warning=True)
        use = replace(
            use,
            printed=printed,
            text=text.write(printed),
            value=unrounded(value),
            cells={cell.key: cell for cell in text.cells(printed)},
            sides=sides(value, printed, outcome.key, self.compiler.sandbox.facts.alpha),
            is_share=not use.has_literal and _is_share(outcome),
        )
        kept = self.references.keep(Piece("value", written, use.file, use.line), use)
        self.notes[kept] = shown_numbers(outcome, self.style)
        return kept

    def _failed(self, use: Use, reference: str | None = None) -> str:
        if use.kind == "holds":
            return self.references.keep(Piece("open", "", use.file, use.line), use, reference)
        # TeX can go on past a ?? and find more mistakes, unless it must read it as a number.
        self.rendering.complete &= not re.search(r"\|\s*raw\b", use.expression)
        piece = Piece("value", UNPRINTED, use.file, use.line)
        return self.references.keep(piece, replace(use, text=UNPRINTED), reference)


def _printable(outcome: Any, decisive: Origins) -> Traced:
    """What an expression gave, if results gave it. `decisive` has those that chose its branch."""
    if callable(defined(outcome)):
        raise Misuse("it names a function, not a result", "call it, or check the key")
    if isinstance(outcome, Traced):
        return outcome
    if not (decisive and is_label(outcome)):  # as in `"rose" if change > 0 else "fell"`
        message = "it is a typed value: it does not come from a result or a constant"
        raise Misuse(message, GIVE_A_SOURCE)
    return Traced(outcome, decisive)


def format_result(result: Traced, style: Style) -> Printed:
    """A single value or a table as it prints. Raises `Misuse` or `Unprintable`."""
    if isinstance(result.content, dict | list):
        names = ", ".join(list(result.members)[:12])
        raise Misuse(f"{result.name} holds several values", f"name one of them: {names}")
    if isinstance(table := result.content, StoredTable):
        for cell in chain(table.header, *table.rows):
            unblanked(cell, result.name)
        return format_table(result.value, next(iter(result.origins)), style)
    return format_value(result.value, style)


def _is_share(outcome: Traced) -> bool:
    """Whether a number up to 1 comes from shares, or has no format and no name to say otherwise."""
    if not (isinstance(outcome.content, float) and 0 < abs(outcome.content) <= 1):
        return False
    if is_percentage(outcome.node) or (outcome.term and outcome.term.factor != 1):
        return False
    is_explained = outcome.value.format or re.search("(?i)percent|pct|_pp", outcome.name)
    return not is_explained or all(map(is_percentage, outcome.origins.values()))


def _verdict(outcome: Any, decisive: Origins) -> bool:
    holds = plain(defined(outcome))
    if not (isinstance(outcome, Traced) or decisive):
        raise Misuse(
            "the condition reads no result, so the data could never contradict it",
            "state what the sentence needs of the results",
        )
    if not isinstance(holds, bool):
        raise Misuse("the condition is neither true nor false", "compare it with something")
    return holds


def _describe(origins: Origins) -> dict[str, str]:
    """Each key with its value in words. A container is left out when one of its parts is there."""
    ancestors = {outer for key in origins for outer in lineage(key)[:-1]}
    return {key: _in_words(node) for key, node in origins.items() if key not in ancestors}


def _in_words(node: Any, depth: int = 0) -> str:
    value = as_value(node)
    if not is_single(value):
        if depth:
            return "…"
        parts = list(members(node).items())
        listed = [f"{name}: {_in_words(part, depth + 1)}" for name, part in parts[:12]]
        return "{" + ", ".join(listed) + (", …}" if len(parts) > 12 else "}")
    if isinstance(value, Statistic):
        return ", ".join(f"{name}: {_in_words(part)}" for name, part in value.parts().items())
    exact = f"{value.value:.6g}" if isinstance(value.value, float) else repr(value.value)
    if "low" in value.shown and None not in (ends := unrounded(value)[1:]):
        return f"{exact} [{ends[0]:.6g}, {ends[1]:.6g}]"
    return exact
