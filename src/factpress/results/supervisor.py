"""Run each job in its own process, and see that no process which it starts outlives it.

The process is forked from a server that has loaded the libraries and none of the author's code.
"""

import atexit
import multiprocessing
import multiprocessing.util
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from multiprocessing.connection import Listener, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from factpress.base import system
from factpress.base.diagnostics import Failure
from factpress.base.installation import ENGINE
from factpress.results.producer import (
    ENVIRONMENT_LOCK,
    KILL_SIGNAL,
    KILLED_HINT,
    Job,
    Killed,
    Outcome,
)

Services = Mapping[str, Callable[..., Any]]  # what a job may `ask` for, by name

_GRACE = 1  # seconds in which a job's other processes can remove their scratch files
_turns = threading.Condition()
_company: dict[str, set[str]] = {}  # for each running task, those that have run beside it
_alone: set[str] = set()  # the running task, if no other may start


def run_job(job: Job, libraries: Sequence[str], services: Services) -> Outcome:
    """Run a job to its end. `libraries` are loaded once, for this job and all later ones.

    The system kills a process when memory runs out, so one that dies in company runs again alone.
    """
    with _turn(job.producer.task, is_alone=False) as company:
        try:
            return _run(job, libraries, services)
        except Killed:
            if not company:
                raise
    with _turn(job.producer.task, is_alone=True):
        return _run(job, libraries, services)


@contextmanager
def _turn(task: str, is_alone: bool) -> Iterator[set[str]]:
    with _turns:
        _turns.wait_for(lambda: not (_company if is_alone else _alone))
        for others in _company.values():
            others.add(task)
        company = _company[task] = set(_company)
        _alone.update([task] if is_alone else [])
    try:
        yield company
    finally:
        with _turns:
            del _company[task]
            _alone.discard(task)
            _turns.notify_all()


def _run(job: Job, libraries: Sequence[str], services: Services) -> Outcome:
    with ENVIRONMENT_LOCK:
        system.socket_folder()  # for the listener and the fork server
    scratch = TemporaryDirectory(prefix="factpress-", ignore_cleanup_errors=True)
    with scratch as folder, Listener(backlog=64) as listener:
        job = replace(job, scratch=Path(folder).resolve(), address=str(listener.address))
        process, started = _start(job, libraries), time.monotonic()
        threading.Thread(target=_tell_of_end, args=(job, process), daemon=True).start()
        try:
            while True:
                asker = listener.accept()
                try:
                    service, arguments = asker.recv()
                except (EOFError, OSError):  # it died while asking
                    continue
                if service == "refuse":
                    raise Failure(*arguments)
                answer = services[service](*arguments) if service != "end" else None
                with asker, suppress(OSError):
                    asker.send(answer)
                if service == "end":
                    break
            process.join(timeout=_GRACE + 1)
        finally:
            if process.is_alive():
                process.terminate()
                process.join()
    outcome: Outcome | Exception = arguments[0] if arguments else _death(job, process.exitcode)
    if isinstance(outcome, Exception):
        raise outcome
    return replace(outcome, seconds=time.monotonic() - started)


def _tell_of_end(job: Job, process: Any) -> None:
    """Wake the build if the job's process dies without an outcome.

    Holding the process keeps its sentinel open. A wait on a closed one could seize whichever pipe
    took its number, and the reader of that pipe would wait for ever.
    """
    wait([process.sentinel])
    with suppress(EOFError, OSError):  # the build has the outcome, and no longer listens
        job.ask("end")


def _death(job: Job, code: int) -> Failure:
    producer = job.producer
    if code == -signal.SIGINT:
        return Failure(producer.mistake(f"'{producer.name}' was interrupted"))
    message = f"the process running '{producer.name}' died, with code {code}"
    if code == -KILL_SIGNAL:
        return Killed(producer.mistake(message, KILLED_HINT))
    return Failure(producer.mistake(message))


def _start(job: Job, libraries: Sequence[str]) -> Any:
    forks = "forkserver" in multiprocessing.get_all_start_methods()
    context: Any = multiprocessing.get_context("forkserver" if forks else "spawn")
    if forks:
        ours = [f"factpress.results.python.{name}" for name in ("forkserver_init", "run")]
        context.set_forkserver_preload([*ours, __name__, *libraries])
        _stop_servers_at_exit()
    process = context.Process(target=_work, args=(job,))
    # multiprocessing hands on this process's environment and path, and has no other way to set
    # them. Neither the working directory nor the root, which doit adds, may be on the path.
    with ENVIRONMENT_LOCK:
        wanted, path = {**job.environment, "PYTHONSAFEPATH": "1"}, sys.path
        before = {n: os.environ.get(n) for n in wanted if os.environ.get(n) != wanted[n]}
        os.environ.update({name: wanted[name] for name in before})
        unwanted = {"", str(job.project.root)} - {str(ENGINE.parent)}
        sys.path = [entry for entry in path if entry not in unwanted]
        try:
            process.start()
        finally:
            sys.path = path
            for name, value in before.items():
                os.environ.pop(name)
                if value is not None:
                    os.environ[name] = value
    return process


@cache
def _stop_servers_at_exit() -> None:
    """multiprocessing's two servers would outlive the command, and it has no public way to stop."""
    from multiprocessing import forkserver, resource_tracker

    def stop(server: Any, tracker: Any) -> None:
        with suppress(OSError, TypeError):  # one never started
            os.kill(server._forkserver_pid, KILL_SIGNAL)  # unloading its libraries takes a while
            server._stop()
            os.close(tracker._fd)  # it ends once it has removed what the jobs left
            tracker._fd, limit = None, time.monotonic() + _GRACE
            while not os.waitpid(tracker._pid, os.WNOHANG)[0] and time.monotonic() < limit:
                time.sleep(0.002)

    servers = forkserver._forkserver, resource_tracker._resource_tracker
    multiprocessing.util.Finalize(None, stop, servers, exitpriority=-1)  # after the jobs have ended


def _work(job: Job) -> NoReturn:
    _continue_supervised(job.scratch)
    atexit._clear()  # the fork server's handlers
    os.environ.clear()
    os.environ.update(job.environment)
    job.enter()
    outcome: Outcome | Exception
    try:
        outcome = job.producer.run(job)
    except Exception as error:
        outcome = error
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    job.ask("end", outcome)
    # An ordinary exit would wait for ever on the workers of a pool that was left open, and Python
    # has no public way to run its exit handlers without that wait.
    atexit._run_exitfuncs()
    multiprocessing.util._run_finalizers()  # type: ignore[attr-defined]
    os._exit(0)


def _continue_supervised(scratch: Path) -> None:
    """Return in a new process with a session of its own. This one stays behind to end it.

    The one that stays is in the terminal's process group, so Ctrl-C and Ctrl-Z reach it.
    """

    def abandon() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)

    if system.WINDOWS:
        system.end_descendants_with_this_process()
        _when_the_build_ends(lambda: os._exit(1))
    elif runner := os.fork():
        _supervise(runner, scratch)
    else:
        os.setsid()
        _when_the_build_ends(abandon)  # the supervisor may have been killed with the build


def _when_the_build_ends(act: Callable[[], Any]) -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            act()

    threading.Thread(target=watch, daemon=True).start()


def _supervise(runner: int, scratch: Path) -> NoReturn:
    received = []

    def stop(number: int = signal.SIGKILL, *_: Any) -> None:
        received.append(number)
        with suppress(OSError):
            os.kill(runner, signal.SIGKILL)

    def suspend(*_: Any) -> None:
        with suppress(OSError):
            os.killpg(runner, signal.SIGSTOP)
            os.kill(os.getpid(), signal.SIGSTOP)
            os.killpg(runner, signal.SIGCONT)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
    signal.signal(signal.SIGTSTP, suspend)
    _when_the_build_ends(stop)
    code = os.waitstatus_to_exitcode(os.waitpid(runner, 0)[1])
    code = -received[0] if received else code
    with suppress(OSError):  # raised once the group is empty
        os.killpg(runner, signal.SIGTERM)
        deadline = time.monotonic() + _GRACE
        while time.monotonic() < deadline:
            time.sleep(0.01)
            os.killpg(runner, 0)
        os.killpg(runner, signal.SIGKILL)
    shutil.rmtree(scratch, ignore_errors=True)
    if code < 0:  # end as it did, so that the build can say how
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)
