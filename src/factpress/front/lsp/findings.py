"""The mistakes in a file as it is now, those that its last build found, and their quick fixes."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache
from typing import NamedTuple

from lsprotocol import types as lsp

from factpress.base.diagnostics import Diagnostic
from factpress.front.lsp.workspace import Span, View, Workspace, span_at
from factpress.render.rendering import Use
from factpress.values.keys import lineage, parts

REWORD = "factpress.reword"  # a command that takes a file's address, a range and a message


class Finding(NamedTuple):
    span: Span
    found: Diagnostic
    source: str = "factpress"

    def for_editor(self) -> lsp.Diagnostic:
        span, found, source = self
        message = f"{found.message}\nhint: {found.hint}" if found.hint else found.message
        severity = lsp.DiagnosticSeverity.Warning if found.warning else lsp.DiagnosticSeverity.Error
        return lsp.Diagnostic(span.range, message, severity, found.code or None, source=source)


def files_with_findings(workspace: Workspace) -> set[str]:
    live = (x for one in workspace.project.documents.values() for x in workspace.findings(one))
    return {found.file for found in (*live, *workspace.build_findings) if found.file}


def findings(workspace: Workspace, file: str) -> Iterator[Finding]:
    """A file that is in no document has no mistakes of its own, since no build reads it."""
    text, document, seen = workspace.text(file), workspace.document_of(file), set()
    for found in workspace.findings(document) if document else ():
        if found.file == file:
            seen.add((found.line, found.code, found.subject))
            span = span_at(file, text, found.line, found.columns)
            yield Finding(span, _blaming_record(workspace, found))
    for found, old_text in workspace.build_findings.items():
        if found.file == file:
            line = _moved(old_text, text).get(found.line) if old_text and found.line else found.line
            is_edited = found.line and not line
            if not (is_edited or (line, found.code, found.subject) in seen):
                yield Finding(span_at(file, text, line), found, "factpress (last build)")


def _blaming_record(workspace: Workspace, found: Diagnostic) -> Diagnostic:
    """A key may be unknown only because no build has stored it yet."""
    name = next(iter(parts(found.subject)), "")
    if found.code or name not in workspace.catalogue.analyses:
        return found
    doubt = workspace.doubt([name]) if name in workspace.facts else f"'{name}' has no sound record"
    hint = f"{found.hint}\n{doubt}; run `factpress`".strip()
    return replace(found, hint=hint) if doubt else found


@lru_cache(maxsize=1)
def _moved(old: str, new: str) -> dict[int, int]:
    """The new number of each line that is unchanged."""
    blocks = SequenceMatcher(None, old.split("\n"), new.split("\n")).get_matching_blocks()
    return {was + n: now + n for was, now, size in blocks for n in range(1, size + 1)}


def quick_fixes(view: View, request: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    start, end = view.offset(request.range.start), view.offset(request.range.end)
    address, kind, actions = request.text_document.uri, lsp.CodeActionKind.QuickFix, {}
    for finding in findings(view.workspace, view.source.file):
        if end < finding.span.start or finding.span.end < start:
            continue
        marked = finding.for_editor()
        for span, text in _replacements(view, finding):
            edit = lsp.WorkspaceEdit({address: [lsp.TextEdit(span.range, text)]})
            title = f"Write {text}" if text else "Delete it"
            actions[span, title] = lsp.CodeAction(title, kind, [marked], edit=edit)
        # No edit can mend a false claim, since its words and its condition must change together.
        if claim := _false_claim(view, finding):
            title = "Go to the sentence to reword it, and show its values"
            values = "; ".join(f"{key} = {value}" for key, value in claim.reads.items())
            sentence, message = _text_of(view, claim), f"{values}. It needs {claim.expression}."
            command = lsp.Command(title, REWORD, None, [address, sentence.range, message])
            actions[sentence, title] = lsp.CodeAction(title, kind, [marked], command=command)
    return list(actions.values())


def _replacements(view: View, finding: Finding) -> Iterator[tuple[Span, str]]:
    span, found, _ = finding
    if found.replacement is not None:
        yield span, found.replacement
    if found.code == "typed-number":
        yield span, view.source.spelled("typed", "", span.text[span.start : span.end], span.start)
    for start, written in span.written_keys():
        if not found.code and parts(written) == parts(found.subject):
            yield from _respellings(view, start, written)


def _respellings(view: View, start: int, written: str) -> Iterator[tuple[Span, str]]:
    """The closest names, in place of the first part of a key that names nothing."""
    for key in lineage(written):
        *outer, name = parts(key)
        if name not in (known := view.workspace.keys_inside(outer)):
            span = view.span(start, start + len(key))
            yield from ((span, known[close]) for close in get_close_matches(name, known))
            return


def _false_claim(view: View, finding: Finding) -> Use | None:
    """The one that a finding marks, if any."""
    claims = (use for use in view.rendering.uses if use.kind == "holds" and use.value is False)
    marked = (finding.span.file, finding.span.start, finding.span.end)
    return next((use for use in claims if (use.file, use.offset, use.end) == marked), None)


def _text_of(view: View, claim: Use) -> Span:
    depth = 1  # it may hold other claims and waivers
    for token in (token for token in view.source.tokens if token.start >= claim.end):
        depth += {"holds": 1, "typed": 1, "close": -1}.get(token.kind, 0)
        if not depth:
            return view.span(claim.end, token.start)
    return view.span(claim.end, claim.end)
