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
    """Meanwhile, each call of `need` adds to this set."""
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
    # To need anything of a key is to need that it and its holders are defined.
    implied = {outer + PRESENCE for line in lines.values() for outer in line[:-1]}
    implied |= {key_of(one) + PRESENCE for one in needs if not one.endswith(PRESENCE)}
    # To need a key whole is to need all that is in it.
    implied |= {one for one in lines if any(key != one and key in lines for key in lines[one])}
    return sorted(lines.keys() - implied)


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


def _has(data: Any, mark: str) -> bool:
    return isinstance(data, dict) and mark in data


def opened(data: Any) -> Any:
    """`decode`, also for what `cut` and `outlined` give."""
    if _has(data, "$packed"):
        inside = data["$packed"] if isinstance(data["$packed"], dict) else {}
        labels = inside.get("$keys") or [re.sub(r"^\$", "", name) for name in inside]
        part = Part({x: opened(inside[re.sub(r"^\$", "$$", str(x))]) for x in labels})
        part.load = cache(lambda: opened(filled(data)))
    elif _has(data, "$part"):
        inside = data["$part"]
        part = Part({label: opened(inside[str(label)]) for label in data.get("labels", inside)})
    else:
        return decode(data)
    part.size, part.is_list = data.get("size"), data.get("list", False)
    part.absent = data.get("absent", ())
    return Column(part) if data.get("column") else part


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
    if not _has(data, "$packed"):
        return data
    if isinstance(inside := data["$packed"], str):
        return json.loads(inside)
    return {name: filled(member) for name, member in inside.items()}


def cut(node: Any, key: str, needs: Collection[str]) -> Any:
    """The encoding of as much of a result as these needs ask for."""
    wanted = {outer for one in needs for outer in lineage(key_of(one))}

    def part_of(node: Any, key: str) -> Any:
        is_needed, is_measured = key in needs, key + SIZE in needs
        if is_needed and not isinstance(node, Part | Column):
            return encode(node, key)
        inside, is_column = members(node), is_needed and isinstance(node, Column)
        keys = {name: child_key(key, name) for name in inside}
        labels = [name for name in inside if is_needed or keys[name] in wanted]
        encode_one = encode if is_column else part_of
        kept = {str(name): encode_one(inside[name], keys[name]) for name in labels}
        is_all = len(labels) == len(inside) and not any(_has(x, "$part") for x in kept.values())
        if is_all and type(node) in (dict, list) and (kept or is_measured):
            return encode(node, key)
        absent = (at for at in wanted.difference(keys.values()) if lineage(at)[-2:-1] == [key])
        data = {
            "$part": kept,
            "labels": labels if labels != sorted(kept) else None,
            "column": is_column or None,
            "size": size_of(node, key) if is_measured else None,
            "list": is_list(node) or None,
            "absent": sorted({parts(at)[-1] for at in absent}) or None,
        }
        return {name: given for name, given in data.items() if given is not None}

    return part_of(node, key)
