"""What may be typed next in an expression: keys with their values and meanings, then filters."""

import re
from collections.abc import Iterator
from contextlib import suppress

from lsprotocol import types as lsp

from factpress.front.lsp.workspace import KEY, Span, View
from factpress.render.expressions.filters import FILTERS
from factpress.values.formats import format_value
from factpress.values.keys import meaning, members, parts
from factpress.values.options import FORMATS
from factpress.values.value import Unprintable, as_value, is_single
from factpress.writers.text import as_text, write

_MOST_KEYS = 500
_FILTER = re.compile(rf"(?:(?P<outer>{KEY})\s*)?\\?\|\s*(?P<name>\w*)$")
_MEMBER = re.compile(rf"""(?:(?P<outer>{KEY})(?:\.|\[['"]?))?(?P<name>\w*)$""")


def completions(view: View, request: lsp.CompletionParams) -> lsp.CompletionList:
    """The expression need not be complete, so it is found by its start alone."""
    source, items = view.source, list[lsp.CompletionItem]()
    names = "|".join([source.names["val"], source.names["holds"], "BLOCK"])
    opening = rf"(?:\\(?:{names})\s*\{{|<!--\s*(?:val|holds):)((?:(?!-->|\n\n)[^{{}}])*)\Z"
    if inside := re.compile(opening).search(source.text, 0, view.offset(request.position)):
        if typed := _FILTER.search(source.text, *inside.span(1)):
            items += _filters(view, typed)
        elif typed := _MEMBER.search(source.text, *inside.span(1)):
            items += _keys(view, typed)
    for place, item in enumerate(items):
        item.sort_text = f"{place:04}"
    return lsp.CompletionList(is_incomplete=True, items=items)


def _keys(view: View, typed: re.Match[str]) -> Iterator[lsp.CompletionItem]:
    nodes, analyses = view.workspace.facts.nodes, view.workspace.catalogue.analyses
    lead = typed[0].removesuffix(typed["name"])
    known = view.workspace.keys_inside(parts(typed["outer"] or ""))
    # An editor closes a bracket and a quote as they are opened.
    closers = {"[": "]", "'": "']", '"': '"]'}.get(lead[-1:], "")
    end = typed.end() + (len(closers) if view.source.text.startswith(closers, typed.end()) else 0)
    for name in [name for name in known if typed["name"].lower() in name.lower()][:_MOST_KEYS]:
        key, style = known[name], view.rendering.style
        node = nodes[key]
        value = as_text(node, style) if is_single(node) else f"{len(members(node))} inside"
        item = _item(lsp.CompletionItemKind.Value, view.span(typed.start(), end), key, value)
        item.filter_text = lead + name  # the key, as it would be typed on from here
        about = analyses[key].about if key in analyses else ""
        item.documentation = about or meaning(key, nodes) or None
        yield item


def _filters(view: View, typed: re.Match[str]) -> Iterator[lsp.CompletionItem]:
    """Formats come first, each with what it makes of the key before it."""
    key = view.workspace.stored_key(typed["outer"]) if typed["outer"] else None
    for name in dict.fromkeys([*FORMATS, *FILTERS, "at"]):
        value = ""
        if key and name in FORMATS and is_single(node := view.workspace.facts.nodes[key]):
            with suppress(Unprintable):
                value = write(format_value(as_value(node).in_format(name), view.rendering.style))
        yield _item(lsp.CompletionItemKind.Function, view.span(*typed.span("name")), name, value)


def _item(kind: lsp.CompletionItemKind, span: Span, text: str, value: str) -> lsp.CompletionItem:
    beside, edit = lsp.CompletionItemLabelDetails(description=value), lsp.TextEdit(span.range, text)
    return lsp.CompletionItem(text, beside, kind, detail=value or None, text_edit=edit)
