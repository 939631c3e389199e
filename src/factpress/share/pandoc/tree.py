"""pandoc's tree, in its JSON form. We use only what pandoc 2.17 and 3 share."""

from collections.abc import Callable, Iterator
from typing import Any

Node = dict[str, Any]

NO_ATTRIBUTES: list[Any] = ["", [], []]
BREAK = {"t": "LineBreak", "is_end": True}  # where it can, it ends the paragraph


def node(kind: str, content: Any) -> Node:
    return {"t": kind, "c": content}


def changed(tree: Any, change: Callable[[Node], list[Node]]) -> Any:
    """The tree with each node replaced by those that `change` gives, inner nodes first."""
    if isinstance(tree, dict):
        return {key: changed(value, change) for key, value in tree.items()}
    if not isinstance(tree, list):
        return tree
    items = (changed(item, change) for item in tree)
    return [new for x in items for new in (change(x) if isinstance(x, dict) and "t" in x else [x])]


def nodes(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict) and "t" in tree:
        yield tree
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(part)
