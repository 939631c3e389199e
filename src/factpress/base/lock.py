"""One build at a time, in any one project."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from factpress.base.settings import Project


@contextmanager
def build_lock(project: Project, waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold the project's lock. A process that holds it may take it again."""
    from filelock import FileLock, Timeout

    project.build.mkdir(exist_ok=True)
    lock = FileLock(project.build / ".lock", thread_local=False, is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        waiting()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
