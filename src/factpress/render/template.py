"""Make a Jinja template of each source file, with none of its LaTeX, and run them."""

import traceback
from collections.abc import Iterator, Sequence
from typing import Any

from jinja2 import BaseLoader, Template, TemplateNotFound, TemplateSyntaxError
from jinja2.runtime import Context

from factpress.base.cache import Memo
from factpress.base.diagnostics import Failure, failure
from factpress.base.files import encode_text, sha256
from factpress.base.tree import Committed
from factpress.render import limits
from factpress.render.earlier import At
from factpress.render.expressions.compiler import Compiler
from factpress.render.expressions.sandbox import Sandbox, UnknownKey
from factpress.render.expressions.traced import Evaluation, evaluating, plain
from factpress.render.limits import LimitExceeded
from factpress.render.pieces import Part, assemble, refuse_redefinition, tokens_of
from factpress.render.references import References
from factpress.render.rendering import Piece, Rendering, Use
from factpress.render.reuse import ReusingEvaluator
from factpress.render.rounded import check_claims
from factpress.render.standalone import misuse
from factpress.results.facts import Facts
from factpress.results.partial import noting
from factpress.syntax.latex.scan import Token
from factpress.syntax.latex.source import Source


class Templates(BaseLoader):
    """One run of a document's templates. Each has one line for each token of its file."""

    def __init__(self, rendering: Rendering, facts: Facts) -> None:
        self.rendering, self.document = rendering, rendering.document
        self.sandbox = Sandbox(facts, loader=self)
        self.sandbox.filters["at"] = At(rendering)
        self.references = References()
        memo = Memo[bytes](rendering.files.project, f"compiled/{self.document.name}")
        self.compiler = Compiler(self.sandbox, memo)
        self.evaluator = ReusingEvaluator(rendering, self.compiler, self.references)
        self.templates: dict[str, tuple[Template, list[Token]]] = {}
        self.open_files: list[str] = []

    def run(self, also: Sequence[str], follow_imports: bool) -> list[Part]:
        """Fill the rendering, and return the parts of which it is made."""
        rendering = self.rendering
        with evaluating(Evaluation(rendering.style)), noting(rendering.needs):
            try:
                references = self.references.among(self.output(also, follow_imports))
            except (LimitExceeded, RecursionError) as error:
                is_ours = isinstance(error, LimitExceeded)
                why = error if is_ours else "a macro calls itself without end"
                raise failure(*self.place_of(error), f"stopped at a limit: {why}") from None
            assemble(rendering, parts := [self.references[one] for one in references])
            notes = [self.evaluator.notes.get(one) for one in references if self.references[one][1]]
            check_claims(rendering, notes)
        if not isinstance(rendering.files.tree, Committed):
            self.compiler.save()
            self.evaluator.save()
        return parts

    def output(self, also: Sequence[str], follow_imports: bool) -> str:
        output = self.output_of(self.document.main)
        imported = self.imported_files() if follow_imports else []
        for name in also:
            if file := self.find(name):
                output += self.appended(file, name)
        for file in imported:
            if file not in self.rendering.sources:
                output += self.appended(file, file)
        return output

    def imported_files(self) -> list[str]:
        """The plain files that the sources so far load with commands that we do not stage."""
        files = self.rendering.files
        includes = [i for file in self.rendering.sources for i in files.source(file).includes]
        imports = [i for i in includes if i.command in ("import", "subimport", "subfile")]
        return [file for file in files.follow(self.document, imports) if not file.endswith(".j2")]

    def appended(self, file: str, name: str) -> str:
        """The output of a file that no \\input names. TeX will ask for it as `name`."""
        keep = self.references.keep
        enter = keep(Piece("enter", "", file, 1, name=name))
        return enter + self.output_of(file) + keep(Piece("leave", "", file, 1))

    def find(self, name: str) -> str | None:
        return self.rendering.files.find(self.document, name)

    def load(self, environment: Any, name: Any, globals: Any = None) -> Template:
        """Jinja calls this for `include` and `import`."""
        name = str(plain(name))
        file = self.find(name) or (self.rendering.files.text(name) is not None and name)
        if not file:
            raise TemplateNotFound(name, f"no file '{name}' beside the main file or in templates/")
        return self.template(file)

    def template(self, file: str) -> Template:
        if file not in self.templates:
            source = self.rendering.files.source(file)
            self.rendering.sources[file] = source.text
            self.rendering.diagnostics += source.mistakes
            tokens = tokens_of(source)
            prefix = sha256(encode_text(file))[:12]
            lines = [self.translate(f"{prefix}-{n}", source, one) for n, one in enumerate(tokens)]
            try:
                template = self.compiler.template("\n".join(lines), file)
            except TemplateSyntaxError as error:
                line, hint = _blamed_block(tokens, error.lineno), getattr(error, "hint", "")
                self.rendering.stop(file, line, f"in \\BLOCK: {error.message}", hint)
                template = self.compiler.template("", file)
            self.guard(template, file)
            self.templates[file] = template, tokens
        return self.templates[file][0]

    def translate(self, name: str, source: Source, token: Token) -> str:
        """One token's line of the template."""
        file, line, argument = source.file, token.line, token.argument
        keep, text = self.references.keep, source.text[token.start : token.end]
        piece = Piece("text", text, file, line, start=token.start)
        if token.kind == "typed" and (mistake := misuse(source, token)):
            self.rendering.diagnostics.append(mistake)
        match token.kind:
            case "block":
                return "{% " + argument.replace("\n", " ").strip("-") + " %}"
            case "val" | "holds" | "typed":
                expression = " ".join(argument.split())
                use = Use(token.kind, file, line, token.start, expression, end=token.end)
                if token.kind != "typed":
                    return self.evaluator.translate(name, use, argument)
                return keep(Piece("open", "", file, line), use, name)
            case "close":
                piece = piece._replace(kind="close", text="")
            case "input" if self.find(argument):
                enter = keep(piece._replace(kind="enter", name=argument), name=name)
                leave = keep(piece._replace(kind="leave", text=""), name=f"{name}-end")
                return f"{enter}{{% include {argument!r} %}}{leave}"
            case "bibliography" | "comment" | "verbatim":
                piece = piece._replace(kind=token.kind, name=argument)
            case "malformed":
                message = f"\\{argument} lacks an argument or a closing brace"
                self.rendering.stop(file, line, message)
            case "redefined":
                refuse_redefinition(self.rendering, file, token)
        return keep(piece, name=name)

    def guard(self, template: Template, file: str) -> None:
        """Limit how deep a template is included, and let a mistake in it stop only that file."""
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
                hint = getattr(error, "hint", "")
                key = error.key if isinstance(error, UnknownKey) else ""
                self.rendering.stop(*self.place_of(error), f"in \\BLOCK: {error}", hint, key)
            finally:
                self.open_files.pop()

        template.root_render_func = guarded

    def place_of(self, error: BaseException) -> tuple[str, int | None]:
        """The innermost line of the author's that was running at `error`."""
        place: tuple[str, int | None] = (self.document.main, None)
        for frame, line in traceback.walk_tb(error.__traceback__):
            if (file := frame.f_code.co_filename) in self.templates:
                template, tokens = self.templates[file]
                place = (file, tokens[template.get_corresponding_lineno(line) - 1].line)
        return place

    def output_of(self, file: str) -> str:
        template = self.template(file)
        return "".join(template.root_render_func(template.new_context()))


def _blamed_block(tokens: list[Token], line: int) -> int | None:
    """The line of the last block up to a template's `line`, since only blocks hold statements."""
    return next((token.line for token in reversed(tokens[:line]) if token.kind == "block"), None)
