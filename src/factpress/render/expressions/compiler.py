"""Parse expressions and templates, refuse those that mislead, and compile the rest."""

import marshal
import re
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

from jinja2 import Template, TemplateSyntaxError, nodes
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from factpress.base.cache import Memo
from factpress.base.diagnostics import hint_among
from factpress.render.expressions.filters import FORMATTING
from factpress.render.expressions.sandbox import Sandbox
from factpress.values.options import FORMATS

_NUMERIC = ("round", "int", "float", "sum")  # each gives a number with no format
_TEXT = ("join", "replace", "lower", "upper", "capitalize", "title", "trim", "string")
_CHOICES = (nodes.CondExpr, nodes.And, nodes.Or)
# These hand on an operand's format.
_PASSING = (*_CHOICES, nodes.Neg, nodes.Pos, nodes.List, nodes.Tuple, nodes.Getitem, nodes.Getattr)
_BARE_KEY = re.compile(r"(?!(?i:true|false|none|not)\b)[A-Za-z]\w*(?:\.[A-Za-z]\w*)*", re.ASCII)

_latest: dict[Path, dict[tuple[str, ...], Any]] = {}  # the code that each document last used


@dataclass(frozen=True)
class Expression:
    sandbox: Sandbox
    code: Any  # None for a bare key, which most expressions are and which needs no compiling
    names: tuple[str, ...]  # the variables that it reads
    has_literal: bool = False  # whether a typed number takes part in its arithmetic
    members: tuple[str, ...] = ()  # the rest of a bare key

    @cached_property
    def template(self) -> Template:
        """Made on first use, since most outcomes are reused from the last rendering."""
        return Template.from_code(self.sandbox, self.code, {})

    def evaluate(self, values: tuple[Any, ...]) -> Any:
        if self.code is None:
            return reduce(self.sandbox.getitem, self.members, values[0])
        context = self.template.new_context(dict(zip(self.names, values, strict=True)), shared=True)
        for _ in self.template.root_render_func(context):
            pass
        return context.vars["_outcome"]


class Compiler:
    """Keeps compiled code between builds, since compiling is half of a first rendering."""

    def __init__(self, sandbox: Sandbox, cache: Memo[bytes]) -> None:
        self.sandbox, self.cache = sandbox, cache
        if cache.path not in _latest:
            stored = cache.load()  # marshalled, since pickle cannot hold code
            _latest[cache.path] = marshal.loads(stored) if stored else {}
        self._known = ChainMap(*_latest.values())  # documents may share files
        self._used: dict[tuple[str, ...], Any] = {}

    def save(self) -> None:
        if self._used.keys() - _latest[self.cache.path].keys():
            self.cache.save(marshal.dumps(self._used))
            _latest[self.cache.path] = self._used

    def template(self, source: str, file: str) -> Template:
        """Raises TemplateSyntaxError. In a traceback, its frames have the name `file`."""
        return Template.from_code(self.sandbox, self._cached(self._template, source, file), {})

    def expression(self, source: str) -> Expression:
        """Raises TemplateSyntaxError."""
        if _BARE_KEY.fullmatch(source):
            name, *members = source.split(".")
            return Expression(self.sandbox, None, (name,), members=tuple(members))
        return Expression(self.sandbox, *self._cached(self._expression, source, ""))

    def _cached(self, make: Callable[[str, str], Any], *key: str) -> Any:
        self._used[key] = self._used.get(key) or self._known.get(key) or make(*key)
        return self._used[key]

    def _template(self, source: str, file: str) -> Any:
        tree = _Parser(self.sandbox, source).parse()
        for block in tree.find_all(nodes.FilterBlock):
            raise TemplateSyntaxError("a filter applies to a value, not to a block", block.lineno)
        return self._compile(tree, file, source)

    def _expression(self, source: str, file: str) -> tuple[Any, tuple[str, ...], bool]:
        parser = _Parser(self.sandbox, source, state="variable")
        tree = nodes.Assign(nodes.Name("_outcome", "store"), parser.parse_expression(), lineno=1)
        if not parser.stream.eos:
            raise TemplateSyntaxError(f"unexpected '{parser.stream.current.value}'", 1)
        names = sorted({name.name for name in tree.find_all(nodes.Name) if name.ctx == "load"})
        has_literal = any(
            isinstance(operand, nodes.Const) and not isinstance(operand.value, str | bool)
            for operation in tree.find_all(nodes.BinExpr)
            for side in (operation.left, operation.right)
            for operand in [side.node if isinstance(side, nodes.UnaryExpr) else side]
        )
        return self._compile(nodes.Template([tree], lineno=1), file), tuple(names), has_literal

    def _compile(self, tree: nodes.Template, file: str, source: str = "") -> Any:
        _refuse_lost_formats(tree)
        for node in tree.find_all(nodes.Filter):
            if node.name not in self.sandbox.filters:
                public = [name for name in self.sandbox.filters if name[0] != "_"]
                hint = hint_among(node.name, public, "filters")
                raise TemplateSyntaxError(f"unknown filter '{node.name}'; {hint}", node.lineno)
        traced = _KeepTraces(source).visit(tree).set_environment(self.sandbox)
        return self.sandbox.compile(traced, filename=file or None)


class _Unclear(TemplateSyntaxError):
    """An expression that would not do what it seems to say."""

    def __init__(self, node: nodes.Node, message: str, hint: str) -> None:
        super().__init__(message, node.lineno)
        self.hint = hint


class _Parser(Parser):
    """Jinja's parser, but a final format applies to the whole expression.

    Jinja binds a filter to the nearest operand, so `a - b|points` would format b, and the
    subtraction would then discard the format. Here it applies to the difference.
    """

    _bracketed: tuple[nodes.Node, ...] = ()

    def parse_primary(self, *arguments: Any, **options: Any) -> nodes.Expr:
        opens = self.stream.current.type == "lparen"
        node = super().parse_primary(*arguments, **options)
        if opens:
            self._bracketed += (node,)
        return node

    def parse_filter(self, node: Any, start_inline: bool = False) -> Any:
        """`x|digits(2)|raw` is read as `x|raw(2)`."""
        link = chain = super().parse_filter(node, start_inline)
        while isinstance(link, nodes.Filter) and isinstance(inner := link.node, nodes.Filter):
            if (inner.name, link.name) == ("digits", "raw") and not (link.args or inner.kwargs):
                link.args, link.node = inner.args or [nodes.Const(FORMATS["digits"])], inner.node
            link = link.node
        return chain

    def parse_print(self) -> nodes.Output:
        """Refuse `print`, whose output would silently be left out of the document."""
        raise _Unclear(super().parse_print(), "it cannot print", "write \\val{...}")

    def parse_math1(self) -> Any:
        return self._lifted(super().parse_math1())

    def parse_condexpr(self) -> nodes.Expr:
        node = super().parse_condexpr()
        if not isinstance(node, nodes.CondExpr | nodes.Or) or self._is_bracketed(node):
            return node
        sides = ("expr1", "expr2") if isinstance(node, nodes.CondExpr) else ("left", "right")
        first, last = (getattr(node, side) for side in sides)
        while isinstance(last, nodes.CondExpr) and not self._is_bracketed(last):
            last = last.expr2
        if self._is_format(last) and last.name in FORMATS and not _formats(first):
            options = [nodes.Const(last.name), *last.args]
            shared = nodes.Filter(first, "_share", options, last.kwargs, None, None)
            setattr(node, sides[0], shared.set_lineno(node.lineno))
        return node

    def _is_bracketed(self, node: nodes.Node) -> bool:
        return any(node is other for other in self._bracketed)

    def _is_format(self, node: Any) -> bool:
        is_format = isinstance(node, nodes.Filter) and node.name in FORMATTING
        return is_format and not self._is_bracketed(node)

    def _lifted(self, node: Any) -> Any:
        """Arithmetic, with the formats that follow its last operand moved around the whole."""
        if not _is_arithmetic(node) or self._is_bracketed(node):
            return node
        parent: Any = node
        while _is_arithmetic(parent.right) and not self._is_bracketed(parent.right):
            parent = parent.right
        last = parent.right
        if self._is_format(last) and not _is_list(node):
            parent.right = last.node
            last.node = self._lifted(node)
            return last
        if isinstance(last, nodes.Filter) and last.name in ("round", "abs", "int"):
            uses = [found for found in node.find_all(nodes.Filter) if found.name == last.name]
            if len(uses) == 1 and not self._is_bracketed(last):
                message = f"|{last.name} applies only to the last operand of '{parent.operator}'"
                hint = f"say which with brackets: (a - b)|{last.name} or a - (b|{last.name})"
                raise _Unclear(node, message, hint)
        return node


def _is_arithmetic(node: nodes.Node) -> bool:
    return isinstance(node, nodes.BinExpr) and not isinstance(node, _CHOICES)


def _formats(node: Any) -> list[str]:
    """The formats written in `node` that its value may still carry."""
    if isinstance(node, nodes.Filter):
        name = node.name
        if name == "map" and node.args and isinstance(node.args[0], nodes.Const):
            name = node.args[0].value
        if name in FORMATTING:
            return [name, *(kept for kept in _formats(node.node) if kept not in FORMATS)]
        return [] if name in (*_NUMERIC, *_TEXT, "length", "count") else _formats(node.node)
    children = node.iter_child_nodes(exclude=("test", "arg")) if isinstance(node, _PASSING) else ()
    return [name for child in children for name in _formats(child)]


def _refuse_lost_formats(tree: nodes.Node) -> None:
    """Raise if a format is written and then discarded, since its author expects it to count."""
    for node in tree.find_all(nodes.Expr):
        operands: list[Any] = list(node.iter_child_nodes())
        name = node.name if isinstance(node, nodes.Filter) and operands else ""
        lost, cause, hint = [], f"|{name}", "put the format last, as in (a - b)|points(1)"
        if isinstance(node, nodes.BinExpr) and _is_arithmetic(node):
            lost, cause = _formats(node.left) + _formats(node.right), f"'{node.operator}'"
            typed = any(isinstance(side, nodes.Const) for side in operands)
            stays_raw = node.operator in "+-" and lost == ["raw"] * (1 if typed else 2)  # year + 1
            lost = [] if stays_raw or _is_list(node) else lost
        elif name in FORMATS:
            lost = [format for format in _formats(operands[0]) if format in FORMATS]
            hint = "keep one format; for TeX to read, write x|round(2)|raw"
        elif name == "at" and isinstance(operands[0], nodes.Filter):
            message = f"|{operands[0].name} would apply to today's result"
            raise _Unclear(node, message, f"put |at(...) before |{operands[0].name}")
        elif name in _NUMERIC:
            lost = _formats(operands[0])
        elif isinstance(node, nodes.Compare | nodes.Test) or _is_condition(node):
            sides = [side.expr if isinstance(side, nodes.Operand) else side for side in operands]
            lost, cause = [format for side in sides for format in _formats(side)], "a comparison"
            hint = "drop the format; to compare rounded numbers, write x|round(2)"
        elif isinstance(node, nodes.Neg | nodes.Pos) or name == "abs":
            lost = [format for format in _formats(operands[0]) if format not in FORMATS]
            cause = "a change of sign"
        if lost:
            raise _Unclear(node, f"{cause} discards the format |{lost[0]}", hint)


def _is_list(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Add):
        return _is_list(node.left) or _is_list(node.right)
    lists = isinstance(node, nodes.Filter) and node.name == "list"
    return lists or isinstance(node, nodes.List)


def _is_condition(node: nodes.Node) -> bool:
    names = ("increasing", "decreasing", "excludes", "roughly")
    return isinstance(node, nodes.Call) and getattr(node.node, "name", "") in names


class _KeepTraces(NodeTransformer):
    """Python's `not`, `in` and string joins drop a trace, so they become filters and tests."""

    def __init__(self, template: str) -> None:
        self.lines = template.split("\n")  # one statement a line; empty for an expression

    def _filter(self, name: str, subject: nodes.Node, *arguments: nodes.Node) -> nodes.Node:
        return nodes.Filter(subject, name, list(arguments), [], None, None, lineno=subject.lineno)

    def _definition(self, node: nodes.Node, written: str = "") -> Any:
        begun = self._filter("_begin", nodes.Const(None, lineno=node.lineno))
        return self._filter("_end", begun, node, nodes.Const(written))

    def visit_Assign(self, node: nodes.Assign) -> nodes.Node:
        self.generic_visit(node)
        if any(self.lines):
            words = self.lines[node.lineno - 1].strip("{%}").split()
            node.node = self._definition(node.node, " ".join(words[1:]))
        return node

    def visit_And(self, node: nodes.Node) -> Any:
        """Its outcome keeps the trace of both sides, for a claim that receives it later."""
        return self._definition(self.generic_visit(node))

    visit_Or = visit_And

    def visit_Not(self, node: nodes.Not) -> nodes.Node:
        return self._filter("_not", self.visit(node.node))

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        parts = nodes.List([self.visit(part) for part in node.nodes], lineno=node.lineno)
        return self._filter("_concatenate", parts)

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        if len(node.ops) > 1 or node.ops[0].op not in ("in", "notin"):
            return node
        test = nodes.Test(node.expr, "in", [node.ops[0].expr], [], None, None, lineno=node.lineno)
        return test if node.ops[0].op == "in" else self._filter("_not", test)

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        node.iter = self._filter("_turns", node.iter)
        return node
