"""Which parts of the author's modules a function depends on, and their checksums.

A module counts without its docstrings and without the marked functions that go unused. Where code
looks names up at run time, the whole module counts.
"""

import ast
import re
import symtable
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from factpress.base.cache import Memo
from factpress.base.files import digest, read_text, sha256
from factpress.base.settings import Project

MARKS = ("analysis", "figure", "collector")
# With these, code can reach any function or docstring without naming it.
_DYNAMIC_NAMES = {"globals", "locals", "vars", "eval", "exec", "__import__", "__doc__"}
_DYNAMIC_ATTRIBUTES = {
    *("modules", "import_module", "__globals__", "f_globals"),
    *("__doc__", "getdoc", "getsource", "doctest"),
}
# With these, it can do so in a module that it has imported.
_REFLECTION = {"getattr", "dir", "__dict__", "getmembers", "attrgetter", "methodcaller", "*"}
_LONGEST_TEXT = 10_000


@dataclass(frozen=True)
class Statement:
    """One statement at the top level of a module."""

    checksum: str
    lines: range  # with its decorators
    defines: frozenset[str]  # empty unless it is a definition or an assignment
    is_optional: bool  # a marked function whose definition alone does nothing, or its grid
    names: frozenset[str]  # of its own module
    foreign: frozenset[str]  # attributes and imported names, which may be another module's
    imports: frozenset[str]  # every part of each imported name
    texts: frozenset[str]  # its string literals


class Marked(NamedTuple):
    """A function with one of `MARKS`, which is its kind."""

    kind: str
    name: str
    line: int
    parameters: list[str]  # those without a default
    about: str  # the first line of its docstring
    options: dict[str | None, Any]  # of its mark: each one's value, or None if it is computed


class Listing(NamedTuple):
    file: str
    line: int
    text: str


@dataclass(frozen=True)
class Code:
    """What a module's text says about it."""

    source_checksum: str
    whole: str  # a checksum that only comments and layout leave unchanged
    statements: tuple[Statement, ...]
    functions: list[Marked]
    imports: list[str]  # what it may load when it is imported. `from a import b` may load `a.b`.
    aliases: dict[str, str]  # the original of each name that is imported under another

    def fingerprint(self, used: Collection[str]) -> str:
        """A checksum of what is left with only these marked functions, and then their names."""
        kept = [s for s in self.statements if not s.is_optional or s.defines <= set(used)]
        mentioned = _union(s.names | s.defines for s in kept)
        # An unused marked function counts if it shadows a name that this code uses, like `max`.
        kept = [s for s in self.statements if not s.is_optional or s.defines <= mentioned]
        return " ".join([digest([statement.checksum for statement in kept]), *sorted(used)])

    def matches(self, fingerprint: str) -> bool:
        return fingerprint in (self.whole, self.fingerprint(fingerprint.split()[1:]))


_read: dict[str, Code] = {}  # every record that imports a module asks for it


def read_code(project: Project, file: str) -> Code:
    """Raises OSError and SyntaxError."""
    source = (project.root / file).read_bytes()
    if (checksum := sha256(source)) not in _read:
        memo: Memo[Code] = Memo(project, f"modules/{digest(file)[:20]}", checksum)
        _read[checksum] = memo.load_or_make(lambda: parse_code(source))
    return _read[checksum]


def parse_code(source: bytes) -> Code:
    tree = ast.parse(source)
    constants = _constants(tree)
    marks = dict(_marks(tree, constants))
    marked, in_grids = {}, set[str]()
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        for place, mark in enumerate(function.decorator_list):
            if mark in marks:
                over = (k for k in getattr(mark, "keywords", ()) if k.arg == "over")
                in_grids |= {n.id for k in over for n in ast.walk(k) if isinstance(n, ast.Name)}
                function.decorator_list[place] = mark = _without_scheduling(mark)
                is_alone = function.decorator_list == [mark]
                marked[function] = is_alone and not _has_call(mark, function)
    whole = digest(_canonical(tree))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            node.body = [part for part in node.body if not _is_text(part)] or [ast.Pass()]
    optional: set[ast.stmt] = {node for node, is_plain in marked.items() if is_plain}
    for statement in reversed(tree.body):  # a new seed in `SEEDS = [...]` reruns no other seed
        if _defined(statement) & in_grids & constants.keys():
            optional.add(statement)
            in_grids |= {n.id for n in ast.walk(statement) if isinstance(n, ast.Name)}
    statements = tuple(_describe(n, n in marked, n in optional) for n in tree.body)
    aliases = {n.asname: n.name for n in ast.walk(tree) if isinstance(n, ast.alias) and n.asname}
    imports = list(_imports(tree.body))
    return Code(sha256(source), whole, statements, list(marks.values()), imports, aliases)


def _imports(nodes: Iterable[ast.AST]) -> dict[str, str]:
    """The full name of each thing that these nodes import, with its name in the module."""
    found: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            found |= {alias.name: alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found.setdefault(node.module, node.module)
            found |= {f"{node.module}.{a.name}": a.asname or a.name for a in node.names}
    return found


def _marks(tree: ast.Module, constants: Mapping[str, Any]) -> Iterator[tuple[ast.expr, Marked]]:
    """Each of our decorators, however the module's imports let it be spelled."""
    spellings: dict[str, str] = {}
    for imported in (_imports([node]) for node in ast.walk(tree)):
        for mark in MARKS if "factpress" in imported else ():
            spellings[f"{imported['factpress']}.{mark}"] = mark
            if "factpress.*" in imported or f"factpress.{mark}" in imported:
                spellings[imported.get(f"factpress.{mark}", mark)] = mark
    for node in ast.walk(tree):
        if not isinstance(node, ast.FunctionDef):
            continue
        for decorator in node.decorator_list:
            if kind := spellings.get(ast.unparse(getattr(decorator, "func", decorator))):
                about = (ast.get_docstring(node) or "").partition("\n")[0]
                keywords = getattr(decorator, "keywords", [])
                options = dict.fromkeys(given.arg for given in keywords)
                for given in keywords:
                    with suppress(ValueError, TypeError):
                        options[given.arg] = _literal(given.value, constants)
                parameters = _without_default(node.args)
                yield decorator, Marked(kind, node.name, node.lineno, parameters, about, options)


def _literal(node: ast.expr | None, constants: Mapping[str, Any]) -> Any:
    """As `ast.literal_eval`, with `range` and constants. Raises ValueError or TypeError."""
    match node:
        case ast.Name(id=name) if name in constants:
            return constants[name]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_literal(item, constants) for item in items]
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return {_literal(key, constants): _literal(value, constants) for key, value in pairs}
        case ast.Call(func=ast.Name(id="range"), args=bounds):
            return range(*(_literal(bound, constants) for bound in bounds))
        case ast.Call(func=ast.Name(id="list" | "tuple"), args=[items]):
            found = _literal(items, constants)
            return found if isinstance(found, range) else list(found)  # a range may be huge
    return ast.literal_eval(node or ast.Pass())


def _constants(tree: ast.Module) -> dict[str, Any]:
    """The names that are given a literal at the top level, and that nothing else there alters."""
    constants: dict[str, Any] = {}
    mentioned: set[str] = set()
    for statement in (node for node in tree.body if not isinstance(node, ast.FunctionDef)):
        altered = {name for node in ast.walk(statement) if (name := _altered(node))}
        constants = {name: value for name, value in constants.items() if name not in altered}
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                with suppress(ValueError, TypeError):
                    constants |= {} if name in mentioned else {name: _literal(value, constants)}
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


def _without_default(arguments: ast.arguments) -> list[str]:
    positional = arguments.args[: len(arguments.args) - len(arguments.defaults)]
    pairs = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    keywords = [argument for argument, default in pairs if default is None]
    return [argument.arg for argument in positional + keywords]


def fingerprints(modules: Mapping[str, Code], file: str, function: str) -> dict[str, str]:
    """The fingerprint of each module that was loaded to run `function`, which is in `file`."""
    reached = _reach(modules, file, function, lambda statement: statement.is_optional)
    everything = [statement for statements in reached.values() for statement in statements]
    names, foreign = _union(s.names for s in everything), _union(s.foreign for s in everything)
    imports = _union(s.imports for s in everything)
    is_dynamic = names & _DYNAMIC_NAMES or foreign & _DYNAMIC_ATTRIBUTES
    reflects = (names | foreign) & _REFLECTION
    return {
        name: code.whole
        if is_dynamic or (reflects and _is_imported(name, imports) and _has_optional(code))
        else code.fingerprint(_union(s.defines for s in reached[name] if s.is_optional))
        for name, code in modules.items()
    }


def texts(modules: Mapping[str, Code], file: str, function: str) -> frozenset[str]:
    """The string literals in the function, and in the definitions and constants that it names."""
    reached = _reach(modules, file, function, lambda statement: bool(statement.defines))
    return _union(statement.texts for statements in reached.values() for statement in statements)


def definitions_behind(
    root: Path, file: str, function: str, loaded: Iterable[str]
) -> list[Listing]:
    """A function, what else ran as its modules were loaded, and the definitions that these name."""
    files = [name for name in dict.fromkeys([file, *loaded]) if (root / name).is_file()]
    modules = {name: read_code(Project(root), name) for name in files if name.endswith(".py")}
    lines = {name: ["", *read_text(root / name).split("\n")] for name in modules}
    definitions = {
        (name, s): Listing(name, s.lines.start, "\n".join(lines[name][n] for n in s.lines))
        for name, code in modules.items()
        for s in code.statements
    }
    own = [(name, s) for name, s in definitions if name == file and function in s.defines]
    # A statement such as `SETTINGS["cut"] = 55` defines no name, and may change any.
    found = own + [
        (name, s)
        for (name, s), listing in definitions.items()
        if not (s.defines or re.match(r"(import|from|if __name__)\b|$", listing.text))
    ]
    for home, user in found:
        code = modules[home]
        imports = _union(s.imports for s in code.statements)
        outer = user.names - _union(s.defines for s in code.statements)
        foreign = user.foreign | {code.aliases.get(name, name) for name in outer}
        for name, s in definitions:
            named = user.names if name == home else foreign if _is_imported(name, imports) else ()
            if not s.defines.isdisjoint(named) and (name, s) not in found:
                found.append((name, s))
    return [definitions[one] for one in dict.fromkeys([*own, *definitions]) if one in found]


def _reach(
    modules: Mapping[str, Code],
    file: str,
    function: str,
    must_be_named: Callable[[Statement], bool],
) -> dict[str, set[Statement]]:
    """In each module, the function, all that need not be named, and what those name in turn."""
    reached = {
        name: {
            statement
            for statement in code.statements
            if not must_be_named(statement) or (name == file and function in statement.defines)
        }
        for name, code in modules.items()
    }
    size = 0
    while size < len(everything := [s for statements in reached.values() for s in statements]):
        size = len(everything)
        foreign = _union(statement.foreign for statement in everything)
        imports = _union(statement.imports for statement in everything)
        if "*" in foreign:
            foreign |= _union(statement.names for statement in everything)
        for name, statements in reached.items():
            named = _union(statement.names for statement in statements)
            named |= foreign if _is_imported(name, imports) else frozenset()
            statements.update(s for s in modules[name].statements if s.defines & named)
    return reached


def _describe(statement: ast.stmt, is_marked: bool, is_optional: bool) -> Statement:
    names, foreign, imports, literals = set(), set(), set(), set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):
            foreign.add(node.attr)
        elif isinstance(node, ast.alias):
            foreign.add(node.name)
            imports.update(node.name.split("."))
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.ImportFrom):
            imports.update((node.module or "").split("."))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            literals.add(node.value[:_LONGEST_TEXT])
    if is_marked:  # a parameter is named after an analysis, but takes only its results
        names &= _global_names(symtable.symtable(ast.unparse(statement), "", "exec"))
    names.update(re.findall(r"\b(\w+)\(", " ".join(literals)))  # a formula may call a function
    first = next(iter(getattr(statement, "decorator_list", [])), statement)
    return Statement(
        digest(_canonical(statement)),
        range(getattr(first, "lineno", 1), (statement.end_lineno or 0) + 1),
        _defined(statement),
        is_optional,
        *map(frozenset, (names, foreign, imports, literals)),
    )


def _global_names(table: symtable.SymbolTable) -> set[str]:
    names = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
    return names.union(*map(_global_names, table.get_children()))


def _defined(statement: ast.stmt) -> frozenset[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return frozenset([name])
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return frozenset([name])
    return frozenset()


def _has_call(mark: ast.expr, function: ast.FunctionDef) -> bool:
    """Whether defining the function runs anything but its mark."""
    nodes = [*ast.walk(mark), *ast.walk(function.args)]
    return any(isinstance(node, ast.Call | ast.NamedExpr) and node is not mark for node in nodes)


def _has_optional(code: Code) -> bool:
    return any(statement.is_optional for statement in code.statements)


def _without_scheduling(mark: ast.expr) -> ast.expr:
    """Calling an analysis slow, or adding a run to it, is no reason to run it again."""
    if not isinstance(mark, ast.Call) or not mark.keywords:
        return mark
    mark.keywords = [keyword for keyword in mark.keywords if keyword.arg not in ("slow", "over")]
    return mark if mark.keywords or mark.args else mark.func


def _is_text(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_imported(file: str, imports: Collection[str]) -> bool:
    return PurePosixPath(file).stem in ("__init__", *imports)


def _union(sets: Iterable[frozenset[str]]) -> frozenset[str]:
    return frozenset[str]().union(*sets)


def _canonical(node: Any) -> Any:
    """Data that is unchanged by comments, layout, line ends and the version of Python."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # some versions leave empty pieces in an f-string
        return ["f", [_canonical(part) for part in node.values if getattr(part, "value", 0) != ""]]
    if isinstance(node, ast.AST):  # newer versions add fields, which old code leaves empty
        fields = {name: _canonical(part) for name, part in ast.iter_fields(node) if part}
        return [type(node).__name__, fields]
    return [_canonical(part) for part in node] if isinstance(node, list) else node
