"""The one rendering path, for templates and plain LaTeX alike."""

from __future__ import annotations

import re
import traceback
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from jinja2 import BaseLoader, Template, TemplateNotFound, TemplateSyntaxError
from jinja2.runtime import Context

from factpress.diagnostics import Diagnostic, Failure
from factpress.files import sha256
from factpress.render import limits, uses
from factpress.render.expressions.compiler import Compiler, Expression
from factpress.render.expressions.sandbox import MARK, Sandbox
from factpress.render.expressions.traced import Origins, consulted, origins_of, plain
from factpress.render.limits import LimitExceeded
from factpress.render.rendering import Piece, Reader, Rendering, Use
from factpress.render.scan import Token, scan
from factpress.render.skeleton import statement, tokens_of
from factpress.render.styles import local_styles
from factpress.results.facts import Facts
from factpress.settings import Document, Project

SOURCE_ENDINGS = (".tex", ".tex.j2", "", ".j2")
UNPRINTED = "??"

_REFERENCE = re.compile(f"{MARK}([^{MARK}]*){MARK}")
_TEX_INSIDE = re.compile(r"""^(?:[^"'#\\]|"[^"]*"|'[^']*')*(#\d?|\\[A-Za-z]*)""")


def render(
    project: Project, document: Document, facts: Facts, also: Sequence[str] = ()
) -> Rendering:
    """Render a document. Its mistakes are collected in the result, not raised.

    `also` names files that the document loads in ways that only TeX can follow.
    """
    return _Renderer(project, document, facts).run(also)


@dataclass(frozen=True)
class _Site:
    """A `\\val` or `\\holds` as written."""

    use: Use
    expression: Expression
    token: Token


class _Renderer(BaseLoader):
    def __init__(self, project: Project, document: Document, facts: Facts) -> None:
        self.project, self.document = project, document
        self.rendering = Rendering(document, Reader(project))
        self.sandbox = Sandbox(facts, loader=self)
        self.sandbox.functions["_evaluate"] = self.evaluate
        self.compiler = Compiler(self.sandbox, project.state / "compiled" / document.name)
        self.pieces: dict[str, tuple[Piece, Use | None]] = {}  # by reference
        self.sites: dict[str, _Site] = {}
        self.templates: dict[str, Template] = {}
        self.origins: dict[Template, tuple[str, list[Token]]] = {}
        self.open_files: list[str] = []

    def run(self, also: Sequence[str]) -> Rendering:
        main = self.document.main
        try:
            if self.rendering.reader.text(main) is None:
                hint = f"it is the main file of '{self.document.name}' in pyproject.toml"
                raise Failure(Diagnostic(main, None, "no such file", hint))
            output = self.output_of(main)
            for name in also:
                if file := self.find(name):
                    enter = self.keep(Piece("enter", "", file, 1, name=name))
                    output += enter + self.output_of(file) + self.keep(Piece("leave", "", file, 1))
            self.assemble(output)
            self.check_styles()
        except Failure as failed:
            self.rendering.diagnostics += failed.diagnostics
            self.rendering.complete = False
        except (LimitExceeded, RecursionError) as error:
            runaway = (
                "a macro calls itself without end" if isinstance(error, RecursionError) else error
            )
            self.stop(*self.place_of(error), f"stopped at a limit: {runaway}")
        self.compiler.save()
        self.rendering.diagnostics = list(dict.fromkeys(self.rendering.diagnostics))
        return self.rendering

    def report(self, file: str, line: int | None, message: str, hint: str = "") -> None:
        self.rendering.diagnostics.append(Diagnostic(file, line, message, hint))

    def stop(self, file: str, line: int | None, message: str, hint: str = "") -> None:
        self.report(file, line, message, hint)
        self.rendering.complete = False

    # Loading: from a source file to a template.

    def find(self, name: str) -> str | None:
        return self.rendering.reader.find(self.document, name, SOURCE_ENDINGS)

    def load(self, environment: Any, name: Any, globals: Any = None) -> Template:
        """Jinja's way in, for `include` and `import`."""
        name = str(plain(name))
        file = self.find(name) or (self.rendering.reader.text(name) is not None and name)
        if not file:
            raise TemplateNotFound(name, f"no file '{name}' beside the main file or in templates/")
        return self.template(file)

    def template(self, file: str) -> Template:
        if file not in self.templates:
            text = self.rendering.sources[file] = self.rendering.reader.text(file) or ""
            tokens = tokens_of(file, text, self.project.commands)
            prefix = sha256(file.encode("utf-8", "replace"))[:12]
            lines = [
                self.translate(f"{prefix}-{place}", file, text, token)
                for place, token in enumerate(tokens)
            ]
            try:
                template = self.compiler.template("\n".join(lines))
            except TemplateSyntaxError as error:
                self.stop(file, _blamed_block(tokens, error.lineno), f"in \\BLOCK: {error.message}")
                template = self.compiler.template("")
            self.guard(template, file)
            self.templates[file], self.origins[template] = template, (file, tokens)
        return self.templates[file]

    def translate(self, reference: str, file: str, text: str, token: Token) -> str:
        """One token's line of the template."""
        source, line, argument = text[token.start : token.end], token.line, token.argument
        match token.kind:
            case "block":
                if re.match(r"\s*print\b", statement(token)):  # its output would vanish unseen
                    self.report(file, line, "\\BLOCK cannot print", "write \\val{...}")
                return f"{{% {statement(token)} %}}"
            case "val" | "holds":
                use = Use(token.kind, file, line, token.start, " ".join(argument.split()))
                return self.translate_expression(reference, use, token)
            case "typed":
                if not argument.strip():
                    self.report(
                        file, line, "\\typed needs a reason", "say why this is not a result"
                    )
                use = Use("typed", file, line, token.start, " ".join(argument.split()))
                return self.keep(Piece("open", "", file, line), use, reference)
            case "close":
                return self.keep(Piece("close", "", file, line), None, reference)
            case "input" if self.find(argument):
                enter = self.keep(
                    Piece("enter", source, file, line, name=argument), None, reference
                )
                leave = self.keep(Piece("leave", "", file, line), None, f"{reference}-end")
                return f"{enter}{{% include {argument!r} %}}{leave}"
            case "bibliography":
                piece = Piece("bibliography", source, file, line, name=argument)
                return self.keep(piece, None, reference)
            case "comment" | "verbatim":
                return self.keep(Piece(token.kind, source, file, line), None, reference)
            case "malformed":
                self.stop(file, line, f"\\{argument} lacks an argument or a closing brace")
            case "redefined":
                self.name_clash(file, token)
        return self.keep(Piece("text", source, file, line), None, reference)

    def name_clash(self, file: str, token: Token) -> None:
        ours = next((k for k, name in self.project.commands.items() if name == token.argument), "")
        setting = f'commands = {{ {ours} = "fact{ours}" }}'
        hint = f"rename factpress's: set {setting} under [tool.factpress]" * bool(ours)
        if ours or file.endswith(".j2"):
            self.stop(file, token.line, f"the document defines its own \\{token.argument}", hint)

    def check_styles(self) -> None:
        """An author's `\\val` in a class or style would otherwise be taken for ours."""
        for file, text in local_styles(self.rendering).items():
            if any(f"\\{name}" in text for name in self.project.commands.values()):
                for token in scan(text, self.project.commands):
                    if token.kind == "redefined":
                        self.name_clash(file, token)

    def translate_expression(self, reference: str, use: Use, token: Token) -> str:
        source = token.argument
        try:
            expression = self.compiler.expression(source)
        except TemplateSyntaxError as error:
            message, hint = str(error.message), ""
            if tex := _TEX_INSIDE.match(source):
                message = f"{tex[1]} means nothing here: expressions are evaluated before TeX runs"
                hint = "write the key itself; a whole \\val can be a macro's argument or body"
            return self.failed(use, message, hint, reference)
        self.sites[reference] = _Site(
            replace(use, has_literal=expression.has_literal), expression, token
        )
        return f"{{{{ _evaluate({', '.join([repr(reference), *expression.names])}) }}}}"

    def guard(self, template: Template, file: str) -> None:
        """Bound a template's nesting, and let a mistake in it end that file alone."""
        render_file = template.root_render_func

        def guarded(context: Context) -> Iterator[str]:
            self.sandbox.step()
            if file in self.open_files:
                raise LimitExceeded(f"an include cycle, {' -> '.join([*self.open_files, file])}")
            if len(self.open_files) >= limits.INCLUDE_DEPTH:
                raise LimitExceeded(f"includes are nested more than {limits.INCLUDE_DEPTH} deep")
            self.open_files.append(file)
            try:
                yield from render_file(context)
            except (LimitExceeded, RecursionError, Failure):
                raise
            except Exception as error:
                self.stop(*self.place_of(error), f"in \\BLOCK: {error}", getattr(error, "hint", ""))
            finally:
                self.open_files.pop()

        template.root_render_func = guarded

    def place_of(self, error: BaseException) -> tuple[str, int | None]:
        """The innermost line of the author's that was running."""
        place: tuple[str, int | None] = (self.document.main, None)
        for frame, line in traceback.walk_tb(error.__traceback__):
            template = frame.f_globals.get("__jinja_template__")
            if template in self.origins:
                file, tokens = self.origins[template]
                place = (file, tokens[template.get_corresponding_lineno(line) - 1].line)
        return place

    # Running: from a template to references.

    def output_of(self, file: str) -> str:
        template = self.template(file)
        return "".join(template.root_render_func(template.new_context()))

    def keep(self, piece: Piece, use: Use | None = None, reference: str | None = None) -> str:
        reference = reference or str(len(self.pieces))
        self.pieces[reference] = (piece, use)
        return MARK + reference + MARK

    def failed(self, use: Use, message: str, hint: str, reference: str | None = None) -> str:
        command = self.project.commands[use.kind]
        self.report(use.file, use.line, f"\\{command}{{{use.expression}}}: {message}", hint)
        if use.kind == "val":
            piece = Piece("value", UNPRINTED, use.file, use.line)
            self.rendering.complete &= not re.search(r"\|\s*raw\b", use.expression)
            return self.keep(piece, replace(use, text=UNPRINTED), reference)
        return self.keep(Piece("open", "", use.file, use.line), use, reference)

    def evaluate(self, reference: str, *variables: Any) -> str:
        site = self.sites[reference]
        use = site.use
        decisive: Origins = {}
        outer = consulted.set(decisive)
        try:
            outcome = site.expression.evaluate(variables)
            if isinstance(outcome, str) and MARK in outcome and use.kind == "val":
                return _template_text(outcome, self.pieces)
            use = replace(use, reads=uses.describe(decisive | origins_of(outcome)))
            if use.kind == "holds":
                piece = Piece("open", "", use.file, use.line)
                return self.keep(piece, replace(use, value=uses.verdict(outcome, decisive)))
            printed, value, raw = uses.print_outcome(outcome, decisive, site.token.in_math)
            if site.token.in_number:
                uses.refuse_unless_numeral(printed)
            piece = Piece("value", printed.latex, use.file, use.line)
            return self.keep(piece, replace(use, text=printed.text, value=value, raw=raw))
        except (LimitExceeded, RecursionError, Failure):
            raise
        except Exception as error:
            return self.failed(use, str(error), getattr(error, "hint", ""))
        finally:
            consulted.reset(outer)

    # Assembling: from references to pieces and uses, in the order of the document.

    def assemble(self, output: str) -> None:
        pieces, found = self.rendering.pieces, self.rendering.uses
        unclosed: list[tuple[int, list[str]]] = []  # each open use, with its text so far
        size = 0
        for reference in _REFERENCE.findall(output):
            if reference not in self.pieces:
                continue
            piece, use = self.pieces[reference]
            if (size := size + len(piece.text)) > limits.RENDERED_CHARACTERS:
                limit = f"{limits.RENDERED_CHARACTERS:,} characters"
                self.stop(piece.file, piece.line, f"stopped at a limit: it renders to over {limit}")
                return
            for _, words in unclosed:
                words.append(use.text if use else piece.text * (piece.kind != "comment"))
            if use:
                piece = piece._replace(use=len(found))
                if piece.kind == "open":
                    unclosed.append((len(found), []))
                found.append(use)
            elif piece.kind == "close" and unclosed:
                place, words = unclosed.pop()
                found[place] = replace(found[place], text=" ".join("".join(words).split()))
                piece = piece._replace(use=place)
            pieces.append(piece)
        for place, _ in unclosed:
            use = found[place]
            self.stop(use.file, use.line, f"the text of this \\{use.kind} has no closing brace")


def _template_text(output: str, pieces: Container[str]) -> str:
    """The output of a Jinja macro, which is made of pieces already."""
    if len(output) > limits.RENDERED_CHARACTERS:
        raise LimitExceeded(f"it renders to over {limits.RENDERED_CHARACTERS:,} characters")
    if _REFERENCE.sub("", output).strip():
        raise uses.Misuse("it joins a macro's text to other text", "give each a \\val of its own")
    if any(reference and reference not in pieces for reference in _REFERENCE.findall(output)):
        raise uses.Misuse("a filter cannot change a macro's text", "filter the values inside it")
    return output


def _blamed_block(tokens: list[Token], line: int) -> int | None:
    """The line of the last block up to a template's `line`, since only blocks hold statements."""
    return next((token.line for token in reversed(tokens[:line]) if token.kind == "block"), None)
