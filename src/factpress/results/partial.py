"""Results of which only a part is at hand, and what a document needs of a result.

A record holds a part because the rest is private. A build opens a part because the rest is large.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from factpress.values.codec import decode, encode
from factpress.values.keys import Column, child_key, lineage, members, parts
from factpress.values.value import StoredTable, as_value

# A need is a key, for all that it names, or a key with one of these endings.
SIZE, PRESENCE = "|length", " is defined"
BLANK = "<withheld>"  # starts a text that stands for a private label or value

_ROOM = 500_000  # bytes of a large result that every build opens
_MOST_MEMBERS = 1000

_needs: ContextVar[set[str]] = ContextVar("needs")


@contextmanager
def noting(needs: set[str]) -> Iterator[None]:
    """Collect what `need` is told."""
    outer = _needs.set(needs)
    try:
        yield
    finally:
        _needs.reset(outer)


def need(key: str | None, ending: str = "") -> None:
    if key:
        _needs.get(set()).add(key + ending)


def key_of(need: str) -> str:
    return re.sub(r"(\|length|\|some\([\w, ]+\)| is defined)$", "", need)


def fewest(needs: Collection[str]) -> list[str]:
    """The needs that no other implies."""
    lines = {one: lineage(key_of(one)) for one in needs}
    implied = {outer + PRESENCE for line in lines.values() for outer in line[:-1]}
    implied |= {key_of(one) + PRESENCE for one in needs if not one.endswith(PRESENCE)}
    kept = (one for one in lines.keys() - implied if lines.keys().isdisjoint({*lines[one]} - {one}))
    return sorted(kept)


class NeedsData(Exception):
    def __init__(self, key: str) -> None:
        super().__init__(f"'{key}' needs the private data: the record here does not hold it")
        self.hint = (
            "check the key; then someone with the data must build (slow work with --recompute)"
        )


def is_blank(content: Any) -> bool:
    return isinstance(content, str) and content.startswith(BLANK)


def unblanked(content: Any, key: str = "this value") -> Any:
    """The same content, unless it is a blank."""
    if is_blank(content):
        raise NeedsData(key)
    return content


class Part(dict[Any, Any]):
    """Some of the members of a result."""

    size: int | None = None  # of the whole
    is_list = False
    absent: Collection[str] = ()  # names that the whole does not have either
    load: Callable[[], Any] | None = None

    def whole(self, key: str) -> Any:
        """All of the result. Without it, the error names `key`."""
        if not self.load:
            raise NeedsData(key)
        return self.load()


def size_of(node: Any, key: str) -> int:
    if isinstance(node, Part):
        return size_of(node.whole(key), key) if node.size is None else node.size
    content = as_value(node).value
    return len(content.rows if isinstance(content, StoredTable) else content)


def is_list(node: Any) -> bool:
    return node.is_list if isinstance(node, Part) else isinstance(node, list)


def _is_part(data: Any) -> bool:
    return isinstance(data, dict) and "$part" in data


def opened(data: Any) -> Any:
    """`decode`, also for what `cut` and `outlined` give."""
    if isinstance(data, dict) and "$packed" in data:
        inside = data["$packed"] if isinstance(data["$packed"], dict) else {}
        labels = inside.get("$keys") or [re.sub(r"^\$", "", name) for name in inside]
        part = Part({x: opened(inside[re.sub(r"^\$", "$$", str(x))]) for x in labels})
        part.size, part.is_list = data["size"], data["list"]
        part.load = cache(lambda: opened(filled(data)))
        return part
    if not _is_part(data):
        return decode(data)
    found = {
        label: opened(data["$part"][str(label)]) for label in data.get("labels", data["$part"])
    }
    if data.get("column"):
        return Column(found)
    part = Part(found)
    part.size, part.is_list, part.absent = data.get("size"), "list" in data, data.get("absent", ())
    return part


def outlined(data: Any, room: int = _ROOM) -> Any:
    """Encoded values, with each part that does not fit in `room` bytes packed up as text."""
    if not isinstance(data, list | dict) or len(text := json.dumps(data)) <= max(room, 500):
        return data
    is_mapping = isinstance(data, dict) and not any(re.match(r"\$(?!\$|keys$)", n) for n in data)
    packed = {"size": len(data) if isinstance(data, list) else None, "list": isinstance(data, list)}
    if isinstance(data, list) or not (is_mapping and len(data) <= _MOST_MEMBERS):
        return data if '"family": ' in text else packed | {"$packed": text}  # `tests` needs those
    sizes, inside = {name: len(json.dumps(data[name])) for name in data}, dict(data)
    for name in sorted(data.keys() - {"$keys"}, key=lambda name: (sizes[name], name)):
        inside[name] = outlined(data[name], room)
        room = max(room - sizes[name], 0)
    return packed | {"$packed": inside}


def filled(data: Any) -> Any:
    """The reverse of `outlined`."""
    if not (isinstance(data, dict) and "$packed" in data):
        return data
    if isinstance(inside := data["$packed"], str):
        return json.loads(inside)
    return {name: filled(member) for name, member in inside.items()}


def cut(node: Any, key: str, needs: Collection[str]) -> Any:
    """The encoding of as much of a result as these needs ask for."""
    outer = {outer for one in needs for outer in lineage(key_of(one))}

    def part_of(node: Any, key: str) -> Any:
        if key in needs and not isinstance(node, Part | Column):
            return encode(node, key)
        inside = {child_key(key, name): (name, member) for name, member in members(node).items()}
        kept = {
            name: (at, member)
            for at, (name, member) in inside.items()
            if key in needs or at in outer
        }
        encode_one = encode if key in needs and isinstance(node, Column) else part_of
        data: dict[str, Any] = {"$part": {str(n): encode_one(x, at) for n, (at, x) in kept.items()}}
        is_all = len(kept) == len(inside) and not any(map(_is_part, data["$part"].values()))
        if is_all and type(node) in (dict, list) and (kept or key + SIZE in needs):
            return encode(node, key)
        unfound = (at for at in outer - inside.keys() if lineage(at)[-2:-1] == [key])
        more = {
            "labels": list(kept) if list(kept) != sorted(data["$part"]) else None,
            "column": (key in needs and isinstance(node, Column)) or None,
            "size": size_of(node, key) if key + SIZE in needs else None,
            "list": is_list(node) or None,
            "absent": sorted({parts(at)[-1] for at in unfound}) or None,
        }
        return data | {name: given for name, given in more.items() if given is not None}

    return part_of(node, key)
