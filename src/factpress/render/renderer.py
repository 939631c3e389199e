"""The one rendering path, for templates and plain LaTeX alike."""

from collections.abc import Sequence

from factpress.base.cache import Memo
from factpress.base.diagnostics import Failure, failure
from factpress.base.settings import Document, Project
from factpress.base.tree import Committed, Tree
from factpress.render.context import check_context
from factpress.render.pieces import assemble, refuse_redefinition
from factpress.render.rendering import Rendering
from factpress.render.rewording import TemplateOutput, reword
from factpress.results.facts import Facts
from factpress.syntax.latex.files import ProjectFiles
from factpress.syntax.latex.language import style_of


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
    files = ProjectFiles(project, tree)
    rendering = Rendering(document, files, style_of(document, files), facts.alpha)
    try:
        if files.text(document.main) is None:
            hint = f"it is the main file of '{document.name}' in pyproject.toml"
            raise failure(document.main, None, "no such file", hint)
        _evaluate(rendering, facts, also, follow_imports)
        check_context(rendering)
        for file in rendering.local_styles():
            for token in files.source(file).tokens:
                if token.kind == "redefined":
                    refuse_redefinition(rendering, file, token)
    except Failure as failed:
        for mistake in failed.diagnostics:
            rendering.stop(mistake.file, mistake.line, mistake.message, mistake.hint)
    rendering.diagnostics = list(dict.fromkeys(rendering.diagnostics))
    return rendering


def _evaluate(
    rendering: Rendering, facts: Facts, also: Sequence[str], follow_imports: bool
) -> None:
    document, files = rendering.document, rendering.files
    setting = repr([files.project, document, files.project.searched(document), rendering.style])
    stamp = [facts.stamp, setting, also, follow_imports]
    memo = Memo[TemplateOutput](files.project, f"output/{document.name}", stamp, is_held=True)
    is_current = facts.stamp and not isinstance(files.tree, Committed)
    if is_current and (last := memo.load()) and (parts := reword(last, rendering)):
        return assemble(rendering, parts)
    from factpress.render.template import Templates  # an edit of prose never loads Jinja

    parts = Templates(rendering, facts).run(also, follow_imports)
    if is_current and not (rendering.diagnostics or rendering.earlier):
        needs, sources = {*rendering.needs}, {**rendering.sources}
        memo.save(TemplateOutput(parts, needs, sources, {**files.checksums}))
