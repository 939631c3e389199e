"""Evaluate only those commands that the last rendering did not have.

With the same results and style, what a command gives depends on its expression, its variables and
whether it is in a formula, but not on its place. So an edit evaluates only what it adds.
"""

import pickle
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from factpress.base.cache import Memo
from factpress.render.evaluate import Evaluator
from factpress.render.expressions.compiler import Compiler
from factpress.render.expressions.filters import CONDITIONS
from factpress.render.expressions.sandbox import MARK
from factpress.render.expressions.traced import Comparison, Traced
from factpress.render.references import References
from factpress.render.rendering import Piece, Rendering, Use
from factpress.render.rounded import Claim, Shown
from factpress.results.partial import noting
from factpress.syntax.markdown import Markdown
from factpress.values.value import Value


class _Outcome(NamedTuple):
    piece: Piece
    use: Use
    note: Shown | list[Comparison] | None
    needs: set[str]


class _Unnamed(Exception):
    """A variable that may change, or that holds a template's text: a macro, a namespace, a loop."""


class ReusingEvaluator(Evaluator):
    """A command with a mistake or a warning is evaluated each time, and so is all after an `at`."""

    def __init__(self, rendering: Rendering, compiler: Compiler, references: References) -> None:
        super().__init__(rendering, compiler, references)
        name, self.stamp = f"evaluated/{rendering.document.name}", compiler.sandbox.facts.stamp
        stamp = [self.stamp, repr(self.style)]
        project = rendering.files.project
        self._memo = Memo[dict[object, _Outcome]](project, name, stamp, is_held=True)
        self._known = self._memo.load() or {}
        self._used: dict[object, _Outcome] = {}

    def save(self) -> None:
        if self._used.keys() - self._known.keys():
            self._memo.save(self._used)

    def _evaluate(self, reference: str, *variables: Any) -> str:
        rendering, (use, expression) = self.rendering, self._commands[reference]
        if not (key := self._key(use, variables)):
            return super()._evaluate(reference, *variables)
        if outcome := self._used.get(key) or self._known.get(key):
            self._used[key] = piece, known, note, needs = outcome
            kept = self.references.keep(
                piece._replace(file=use.file, line=use.line),
                replace(known, file=use.file, line=use.line, offset=use.offset, end=use.end),
            )
            if note is not None:
                again = partial(expression.evaluate, variables)
                self.notes[kept] = Claim(note, again) if isinstance(note, list) else note
        else:
            mistakes, needs = len(rendering.diagnostics), set()
            with noting(needs):
                kept = super()._evaluate(reference, *variables)
            is_plain = len(rendering.diagnostics) == mistakes and not rendering.earlier
            if is_plain and (made := self.references.get(kept)) and made[1]:
                noted = self.notes.get(kept)
                note = noted.comparisons if isinstance(noted, Claim) else noted
                self._used[key] = _Outcome(made[0], made[1], note, needs)
        rendering.needs |= needs
        return kept

    def _key(self, use: Use, variables: tuple[Any, ...]) -> object:
        source = self.rendering.files.source(use.file)
        if not self.stamp or self.rendering.earlier or isinstance(source, Markdown):
            return None
        written = source.text[use.offset : use.end]  # `expression` has lost the spaces in its texts
        try:
            return written, source.in_math(use.offset), _identity(variables)
        except _Unnamed:
            return None


def _identity(value: Any) -> object:
    """Equal for two variables only if no expression can tell them apart."""
    if isinstance(value, Traced):
        is_stored = value.key and value.node is value.origins.get(value.key)
        defined = tuple((written, *origins) for written, origins in value.variables.items())
        return is_stored or _identity(value.node), value.key, value.term, (*value.origins,), defined
    if type(value) in (list, tuple, dict):
        items = value.items() if isinstance(value, dict) else value
        return type(value).__name__, *map(_identity, items)
    if isinstance(value, Value | int | float | None) or (type(value) is str and MARK not in value):
        return pickle.dumps(value)
    if name := _CONDITIONS.get(id(value)):
        return name
    raise _Unnamed


_CONDITIONS = {id(function): name for name, function in CONDITIONS.items()}
