"""One build at a time, in any one project."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from factpress.base.settings import Project


def build_lock(
    project: Project, waiting: Callable[[], None] = lambda: None
) -> AbstractContextManager[object]:
    """Take the project's lock, for a `with` block. A process that holds it may take it again."""
    from filelock import FileLock, Timeout

    project.build.mkdir(exist_ok=True)
    lock = FileLock(project.build / ".lock", thread_local=False, is_singleton=True)
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        waiting()
        return lock.acquire()
