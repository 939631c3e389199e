"""The flags that hold for every build that a command starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from factpress.base.diagnostics import failure


class Flags(NamedTuple):
    recompute: bool = False
    frozen: bool = False
    cluster: bool = False


_FLAGS: ContextVar[Flags] = ContextVar("flags")


def current_flags() -> Flags:
    return _FLAGS.get(Flags())


@contextmanager
def flags_in_force(*, recompute: bool, frozen: bool, cluster: bool = False) -> Iterator[None]:
    if recompute and frozen:
        raise failure(None, None, "--recompute runs every analysis and --frozen none; choose one")
    before = _FLAGS.set(Flags(recompute, frozen, cluster))
    try:
        yield
    finally:
        _FLAGS.reset(before)
