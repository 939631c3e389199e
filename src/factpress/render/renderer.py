"""The one rendering path, for templates and plain LaTeX alike."""

import re
import traceback
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from jinja2 import BaseLoader, Template, TemplateNotFound, TemplateSyntaxError
from jinja2.runtime import Context

from factpress.base.cache import Memo
from factpress.base.diagnostics import Diagnostic, Failure, failure, locate
from factpress.base.files import encode_text, sha256
from factpress.base.settings import Document, Project
from factpress.base.tree import Committed, Tree
from factpress.render import limits
from factpress.render.context import check_context
from factpress.render.earlier import At
from factpress.render.expressions.compiler import Compiler
from factpress.render.expressions.sandbox import Sandbox, UnknownKey
from factpress.render.expressions.traced import GIVE_A_SOURCE, Evaluation, evaluating, plain
from factpress.render.limits import LimitExceeded
from factpress.render.rendering import Piece, Rendering, Use
from factpress.render.reuse import ReusingEvaluator
from factpress.render.rounded import check_claims
from factpress.render.template import References, statement, tokens_of
from factpress.results.facts import Facts
from factpress.results.partial import noting
from factpress.syntax.latex.files import ProjectFiles
from factpress.syntax.latex.language import style_of
from factpress.syntax.latex.scan import Token
from factpress.syntax.latex.source import Source

_NOT_A_NAME = re.compile(
    r""""[^"]*"|'[^']*'|[|.]\s*\w+|\w+\s*=(?!=)|\b(?:\d\w*|if|else|and|or|not|in|(?i:true|false))\b"""
)


def render(
    project: Project,
    document: Document,
    facts: Facts,
    also: Sequence[str] = (),
    *,
    follow_imports: bool = False,
    tree: Tree | None = None,
) -> Rendering:
    """Evaluate a document. Its mistakes are collected in the result, not raised.

    Args:
        project: The project that it belongs to.
        document: What to render.
        facts: The results that its expressions read.
        also: Files that it loads in ways that only TeX can follow, as an earlier pass showed.
        follow_imports: Also render what \\import, \\subimport and \\subfile load.
        tree: Where to read the sources, such as a commit or an editor's buffers.
    """
    renderer = _Renderer(ProjectFiles(project, tree), document, facts)
    with evaluating(Evaluation(renderer.rendering.style)), noting(renderer.rendering.needs):
        rendering = renderer.run(also, follow_imports)
    if not isinstance(tree, Committed):
        renderer.compiler.save()
        renderer.evaluator.save()
    return rendering


def read_standalone(project: Project, file: str) -> Rendering:
    """Read a file that is in no document, and all that it includes, without evaluating them.

    The result has their sources, and the mistakes that can be seen without results.
    """
    document, files = Document(PurePosixPath(file).stem, file, figures=""), ProjectFiles(project)
    rendering = Rendering(document, files, complete=False)
    if files.text(file) is None:
        is_folder = (project.root / file).is_dir()
        raise failure(file, None, "it is a folder, not a file" if is_folder else "no such file")
    rendering.style = style_of(document, files)
    for name in dict.fromkeys([file, *files.follow(document, files.source(file).includes)]):
        source = files.source(name)
        rendering.sources[name] = source.text
        rendering.diagnostics += source.mistakes
        if not any(token.kind == "redefined" for token in source.tokens):
            found = (_misuse(source, token) for token in source.tokens)
            rendering.diagnostics += filter(None, found)
    return rendering


def _misuse(source: Source, token: Token) -> Diagnostic | None:
    """The mistake in a command that shows without evaluating it."""
    has_name = re.search(r"\w", _NOT_A_NAME.sub("", token.argument))
    if token.kind == "typed" and not token.argument.strip():
        message, hint = f"\\{source.names['typed']} needs a reason", "say why this is not a result"
    elif token.kind in ("val", "holds") and not has_name:
        message, hint = (
            f"{source.spelled(token.kind, token.argument)} reads no result",
            GIVE_A_SOURCE,
        )
    else:
        return None
    line, columns = locate(source.text, token.start, token.end)
    return Diagnostic(source.file, line, message, hint, columns=columns)


class _Renderer(BaseLoader):
    def __init__(self, files: ProjectFiles, document: Document, facts: Facts) -> None:
        self.project, self.document = files.project, document
        self.rendering = Rendering(document, files, style_of(document, files), facts.alpha)
        self.sandbox = Sandbox(facts, loader=self)
        self.sandbox.filters["at"] = At(self.rendering)
        self.references = References()
        self.compiler = Compiler(self.sandbox, Memo(self.project, f"compiled/{document.name}"))
        self.evaluator = ReusingEvaluator(self.rendering, self.compiler, self.references)
        self.templates: dict[str, tuple[Template, list[Token]]] = {}
        self.open_files: list[str] = []

    def run(self, also: Sequence[str], follow_imports: bool) -> Rendering:
        main = self.document.main
        try:
            if self.rendering.files.text(main) is None:
                hint = f"it is the main file of '{self.document.name}' in pyproject.toml"
                raise failure(main, None, "no such file", hint)
            output = self.output_of(main)
            imported = self.imported_files() if follow_imports else []
            for name in also:
                if file := self.find(name):
                    output += self.appended(file, name)
            for file in imported:
                if file not in self.rendering.sources:
                    output += self.appended(file, file)
            references = self.references.assemble(output, self.rendering)
            check_claims(self.rendering, list(map(self.evaluator.notes.get, references)))
            check_context(self.rendering)
            self.check_styles()
        except Failure as failed:
            for mistake in failed.diagnostics:
                self.rendering.stop(mistake.file, mistake.line, mistake.message, mistake.hint)
        except (LimitExceeded, RecursionError) as error:
            why = error if isinstance(error, LimitExceeded) else "a macro calls itself without end"
            self.rendering.stop(*self.place_of(error), f"stopped at a limit: {why}")
        self.rendering.diagnostics = list(dict.fromkeys(self.rendering.diagnostics))
        return self.rendering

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

    def translate(self, reference: str, source: Source, token: Token) -> str:
        """One token's line of the template."""
        file, line, argument = source.file, token.line, token.argument
        text = source.text[token.start : token.end]
        keep = partial(self.references.keep, reference=reference)
        if token.kind == "typed" and (mistake := _misuse(source, token)):
            self.rendering.diagnostics.append(mistake)
        match token.kind:
            case "block":
                return f"{{% {statement(token)} %}}"
            case "val" | "holds" | "typed":
                expression = " ".join(argument.split())
                use = Use(token.kind, file, line, token.start, expression, end=token.end)
                if token.kind == "typed":
                    return keep(Piece("open", "", file, line), use)
                return self.evaluator.translate(reference, use, argument)
            case "close":
                return keep(Piece("close", "", file, line))
            case "input" if self.find(argument):
                enter = keep(Piece("enter", text, file, line, name=argument))
                leave = keep(Piece("leave", "", file, line), reference=f"{reference}-end")
                return f"{enter}{{% include {argument!r} %}}{leave}"
            case "bibliography":
                return keep(Piece("bibliography", text, file, line, name=argument))
            case "comment" | "verbatim":
                return keep(Piece(token.kind, text, file, line))
            case "malformed":
                message = f"\\{argument} lacks an argument or a closing brace"
                self.rendering.stop(file, line, message)
            case "redefined":
                self.name_clash(file, token)
        return keep(Piece("text", text, file, line))

    def name_clash(self, file: str, token: Token) -> None:
        ours = next((k for k, name in self.project.commands.items() if name == token.argument), "")
        setting = f'commands = {{ {ours} = "fact{ours}" }}'
        hint = f"rename factpress's: set {setting} under [tool.factpress]" if ours else ""
        if ours or file.endswith(".j2"):
            message = f"the document defines its own \\{token.argument}"
            self.rendering.stop(file, token.line, message, hint)

    def check_styles(self) -> None:
        """Report a local class or style that defines one of our commands."""
        for file in self.rendering.local_styles():
            for token in self.rendering.files.source(file).tokens:
                if token.kind == "redefined":
                    self.name_clash(file, token)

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
