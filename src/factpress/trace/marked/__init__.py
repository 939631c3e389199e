"""A document with the changes since a git revision marked, as journals ask for."""

import re
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from factpress.base import owned
from factpress.base.diagnostics import Diagnostic, Failure, failure
from factpress.base.files import read_text
from factpress.base.git import Repository
from factpress.base.settings import SETTINGS_FILE, Document, find_project
from factpress.base.system import temporary_folder
from factpress.base.tree import Committed
from factpress.pipeline.documents import last_build
from factpress.render.comments import listings, without_comments
from factpress.render.renderer import render
from factpress.render.rendering import Piece, Rendering
from factpress.results.facts import Facts, facts_at
from factpress.syntax.latex.source import Source
from factpress.tex.passes import Compiled, compile_stage
from factpress.tex.stage import Stage, stage
from factpress.tex.workspace import Workspace
from factpress.trace.evidence import Evidence
from factpress.trace.marked.latexdiff import mark_prose
from factpress.trace.marked.numbers import MovedNumbers
from factpress.writers.escape import escape

_MAIN = ".tex"  # stands for the main file, whose name may have changed
_CITES, _REFERS = r"\w*[cC]ite\w*", r"(?:page|eq|auto|name|[cCvV])?ref"
_PLAINER = (
    "TeX could not set the usual marks, so old text is in red brackets, and formulas, typed "
    "tables and the document's own commands show only the numbers that moved"
)


def write_marked(today: Evidence, document: Document, commit: str) -> tuple[Path, list[Diagnostic]]:
    """Write build/diff/DOCUMENT.pdf and its LaTeX. Returns the PDF, and findings about it."""
    project, pdf = today.project, today.project.build / f"diff/{document.name}.pdf"
    owned.remove(project, pdf)  # it may be against another revision
    if not (new := today.render(document)).complete:
        raise Failure(*new.diagnostics)
    old_facts = facts_at(project.root, commit) or Facts({}, {})
    old, findings = _render_revision(new, commit, old_facts)
    numbers = MovedNumbers(old, old_facts, new, today.facts)
    (_, old_texts), (now, new_texts) = (_flattened(numbers.hidden_in(side)) for side in (old, new))
    last = last_build(project, document).load()
    own_errors = len(last.built.compiled.log.errors) if last and last.built.compiled else 0
    workspace = Workspace(project, document, project.state / "diff" / document.name)
    tex = pdf.with_suffix(".tex")
    preamble = read_text(Path(__file__).with_name("marks.tex")) + _dropped_macros(old, new)

    def compiled(cautious: bool) -> Compiled:
        texts = {}
        for name, text in new_texts.items():
            before = _without_dead_links(old_texts.get(name, ""), new)
            marked = mark_prose(before, text, cautious) if name.endswith(".tex") else text
            texts[name] = numbers.shown_in(marked)
        text = preamble + ("\\DIFwithoutlines\n" if cautious else "") + texts.pop(_MAIN)
        findings.extend(owned.write(project, tex, text))
        # The main file is staged as if the author had written `tex`, so TeX's errors point there.
        alone = stage(replace(new, pieces=[Piece("text", text, project.relative(tex), 1)], uses=[]))
        staged = replace(now, files=alone.files, generated=now.generated | texts)
        return compile_stage(workspace, staged)

    try:
        outcome = compiled(cautious=False)
    except Failure:
        outcome = None
    if not outcome or len(outcome.log.errors) > own_errors:
        outcome = compiled(cautious=True)
        findings.append(Diagnostic(project.relative(pdf), None, _PLAINER, warning=True))
    if len(errors := outcome.log.errors) > own_errors:
        message = f"the marks cause an error in TeX, so pages may be wrong: {errors[0].text}"
        hint = f"mend a copy of {project.relative(tex)}, and compile that"
        findings.append(Diagnostic(project.relative(pdf), None, message, hint))
    return pdf, findings + owned.write(project, pdf, outcome.pdf.read_bytes())


def _render_revision(
    today: Rendering, commit: str, facts: Facts
) -> tuple[Rendering, list[Diagnostic]]:
    """Today's document as it was, and warnings about what it lacks. No code of the commit runs."""
    current, name, short = today.files.project, today.document.name, commit[:7]
    tree = Committed(Repository(current.root), commit)
    with temporary_folder() as folder:
        has_settings = tree.copy([SETTINGS_FILE], Path(folder))
        project = find_project(Path(folder)) if has_settings else None
    # A paper that did not use factpress yet is read with today's settings.
    is_adopted = project and name in project.documents
    project = replace(project, root=current.root) if project and is_adopted else current
    if not tree.is_file(main := project.documents[name].main):
        raise failure(main, None, f"{short} has no such file, so nothing can be marked")
    also = [piece.name for piece in today.pieces if piece.kind == "enter" and not piece.text]
    old = render(project, project.documents[name], facts, also, tree=tree)
    if not old.complete:
        first = old.stops[0].diagnostic if old.stops else old.diagnostics[0]
        message = f"at {short}, it cannot be rendered from the committed results: {first.message}"
        raise failure(first.file, first.line, message, "name a commit made after a build")
    errors = (found for found in old.diagnostics if not found.warning)
    notes = [(error.file, error.line, f"at {short}: {error.message}") for error in errors]
    for file, checksum in old.files.checksums.items():
        if checksum is None and file in today.sources:
            notes.append((file, None, f"{short} does not hold it, so all of it is marked as new"))
    return old, [Diagnostic(*note, warning=True) for note in notes]


def _flattened(rendering: Rendering) -> tuple[Stage, dict[str, str]]:
    """A stage and its plain texts, with inputs in place: text that changed files is no change."""
    pieces: list[Piece] = []
    edges: list[str | None] = []  # what stands around each open file; None if it stays a file
    for piece, following in zip_longest(rendering.pieces, rendering.pieces[1:]):
        if piece.kind == "enter":
            # A file that a macro loads has no place in the text, and \endinput would end it all.
            apart = not piece.text or r"\endinput" in rendering.sources.get(following.file, "")
            page_break = "\\clearpage\n" if piece.text.startswith(r"\include") else ""
            edges.append(None if apart else page_break)
        if piece.kind in ("enter", "leave"):
            edge = edges[-1] if piece.kind == "enter" else edges.pop()
            if edge == "" and pieces and pieces[-1].kind == "comment":  # on a file's last line
                edge = "\n"
            piece = piece if edge is None else piece._replace(kind="text", text=edge)
        pieces.append(piece)
    staged = stage(replace(rendering, pieces=pieces), frames_apart=False)
    listed = listings(rendering)
    texts = {name: without_comments(file.text, listed) for name, file in staged.files.items()}
    texts[_MAIN] = texts.pop(f"{staged.job}.tex")
    return staged, texts


def _without_dead_links(old: str, new: Rendering) -> str:
    """Old text, where a citation or reference that has lost its target shows its key."""
    source, today, edits = Source.of(old), new.whole(), list[tuple[int, int, str]]()
    targets = {
        name.strip()
        for command in today.commands("label", "bibitem", _CITES)
        for name in command.argument.split(",")
    }
    for command in source.commands(_CITES, _REFERS):
        names = [name.strip() for name in command.argument.split(",")]
        as_written = old[command.start : command.end]
        is_dead = not targets.issuperset(names) and as_written not in today.text
        inside_another = edits and command.start < edits[-1][1]
        if is_dead and command.arguments[0].is_literal and not inside_another:
            printed = "" if re.match("nocite|set", command.name) else escape(", ".join(names))
            edits.append((command.start, command.end, printed and f"({printed})"))
    return source.replaced(edits)


def _dropped_macros(old: Rendering, new: Rendering) -> str:
    """The old preamble's macros that today's lacks, since struck-out text may still use them."""
    then, kept = old.whole(), {macro.name for macro in new.whole().definitions}
    body = then.begin_document.start if then.begin_document else 0
    definitions = [
        then.text[macro.start : macro.end].replace("newcommand", "providecommand", 1)
        for macro in then.definitions
        if macro.definer == "newcommand" and macro.name not in kept
        if macro.start < body and not then.depth_at(macro.start)
    ]
    return "".join(f"\\AtBeginDocument{{{text}}}\n" for text in definitions)
