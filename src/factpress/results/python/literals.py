"""The values that a module writes out, read without running it."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


def literal(node: ast.expr | None, constants: Mapping[str, Any]) -> Any:
    """As `ast.literal_eval`, with `range` and constants. Raises ValueError or TypeError."""
    match node:
        case ast.Name(id=name) if name in constants:
            return constants[name]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [literal(item, constants) for item in items]
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return {literal(key, constants): literal(value, constants) for key, value in pairs}
        case ast.Call(func=ast.Name(id="range"), args=bounds):
            return range(*(literal(bound, constants) for bound in bounds))
        case ast.Call(func=ast.Name(id="list" | "tuple"), args=[items]):
            found = literal(items, constants)
            return found if isinstance(found, range) else list(found)  # a range may be huge
    return ast.literal_eval(node or ast.Pass())


def module_constants(tree: ast.Module) -> dict[str, Any]:
    """The names that are given a literal at the top level, and that nothing else there alters."""
    constants: dict[str, Any] = {}
    mentioned: set[str] = set()
    for statement in (node for node in tree.body if not isinstance(node, ast.FunctionDef)):
        altered = {name for node in ast.walk(statement) if (name := _altered(node))}
        constants = {name: value for name, value in constants.items() if name not in altered}
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                with suppress(ValueError, TypeError):
                    constants |= {} if name in mentioned else {name: literal(value, constants)}
        mentioned |= altered
    return constants


def _altered(node: ast.AST) -> str:
    match node:
        case (
            ast.Name(name, ast.Store() | ast.Del())
            | ast.Subscript(ast.Name(name), _, ast.Store() | ast.Del())
            | ast.Attribute(ast.Name(name))
        ):
            return name
    return ""
