"""What a command prints, as a hint beside it; and why, for hover, definition and references."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from lsprotocol import types as lsp

from factpress.data.constants import CONSTANTS_FILE
from factpress.front.lsp.workspace import Span, View, span_at
from factpress.render.rendering import Use
from factpress.syntax.markdown import Markdown
from factpress.trace.explain import Explainer, Explanation
from factpress.trace.wording import Describer
from factpress.values.keys import parts

_MOST_TURNS = 3  # of a loop, that are shown


def hints(view: View, request: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    source, commands, found = view.source, defaultdict(list), []
    for use in view.rendering.uses:
        if use.file == source.file and use.kind != "typed" and use.reads:
            commands[use.offset, use.end].append(use)
    marks = source.marks if isinstance(source, Markdown) else {}
    for (start, end), uses in commands.items():
        label = _values(uses) if uses[0].kind == "val" else _verdict(uses)
        if doubt := view.workspace.doubt(key for use in uses for key in use.reads):
            label += " (out of date)"
        is_in_file = start in marks and source.text[slice(*marks[start])] == label
        opens_text = source.text[end - 1] == "{"
        place = view.span(start, end - 1 if opens_text else end).range.end
        if request.range.start <= place <= request.range.end and not is_in_file:
            found.append(lsp.InlayHint(place, label, tooltip=doubt or None, padding_left=True))
    return found


def _values(uses: list[Use]) -> str:
    texts = [f"a table of {len(use.cells)} values" if use.cells else use.text for use in uses]
    texts = list(dict.fromkeys(" ".join(text.split()) or "nothing" for text in texts))
    return " | ".join(texts[:_MOST_TURNS] + (["…"] if texts[_MOST_TURNS:] else []))


def _verdict(uses: list[Use]) -> str:
    if not (false := sum(not use.value for use in uses)):
        return "✓ holds"
    return "✗ false" if false == len(uses) else f"✗ false in {false} of {len(uses)}"


class _Picked(NamedTuple):
    span: Span
    subjects: list[Explanation]
    explainer: Explainer
    uses: list[Use]  # in the order of the explainer's


def hover(view: View, request: lsp.HoverParams) -> lsp.Hover | None:
    if not (picked := _pick(view, request.position)):
        return None
    describer, subjects = Describer(picked.explainer), picked.subjects
    doubt = view.workspace.doubt(key for subject in subjects for key in subject.keys)
    paragraphs = ["\n".join(describer.in_full(subject)) for subject in subjects[:_MOST_TURNS]]
    text = "\n\n".join(dict.fromkeys([doubt, *paragraphs])).strip()
    fence = "`" * (3 + text.count("`"))
    content = lsp.MarkupContent(lsp.MarkupKind.Markdown, f"{fence}text\n{text}\n{fence}")
    return lsp.Hover(content, picked.span.range)


def definitions(view: View, position: lsp.Position) -> Iterator[Span]:
    """The analyses that returned a value, and the constants that it reads."""
    if picked := _pick(view, position):
        origins, constants = picked.explainer.origins, picked.explainer.constants
        makers = [origins[name].producer for one in picked.subjects for name in one.makers]
        places: list[tuple[str, int | None]] = [(maker.file, maker.line) for maker in makers]
        read = (name for one in picked.subjects for name in one.constants if name in constants)
        places += [(CONSTANTS_FILE, constants[name]["line"]) for name in read]
        yield from (span_at(file, view.workspace.text(file), line) for file, line in places)


def references(view: View, position: lsp.Position) -> Iterator[Span]:
    """Every command, in any document, that prints a key or reads it."""
    if picked := _pick(view, position):
        places = (place for one in picked.subjects for place in one.places if place.role != "equal")
        for use in (picked.uses[place.use] for place in places):
            yield Span(use.file, view.workspace.text(use.file), use.offset, use.end)


def _pick(view: View, position: lsp.Position) -> _Picked | None:
    """The key at a position, or else the command there."""
    (workspace, source, own), offset = view, view.offset(position)
    token = next((one for one in source.tokens if one.start <= offset < one.end), None)
    if not token or token.kind not in ("val", "holds", "typed", "block"):
        return None
    every = map(workspace.rendering, workspace.project.documents.values())
    renderings = [own, *(other for other in every if other is not own)]
    explainer = Explainer(workspace, [(rendering, []) for rendering in renderings])
    uses = [use for rendering in renderings for use in rendering.uses]
    command = view.span(token.start, token.end)
    place = (source.file, token.start)
    here = [n for n, use in enumerate(own.uses) if (use.file, use.offset) == place]
    # A name that the command does not read is a template's variable, even if a result has it too.
    read = {parts(key)[0] for n in here for key in uses[n].reads}
    for start, written in command.written_keys():
        key, end = workspace.stored_key(written), start + len(written)
        if key and start <= offset < end and (parts(key)[0] in read or token.kind == "block"):
            return _Picked(view.span(start, end), [explainer.result(key)], explainer, uses)
    subjects = [explainer.use(n) for n in here if uses[n].reads or token.kind == "typed"]
    return _Picked(command, subjects, explainer, uses) if subjects else None
