"""Jobs on a Slurm cluster that shares the project's file system.

Each job array has a folder in build/jobs/, and Slurm knows it by that folder's name. For its job
N there is a ticket N.json from before it is sent until its record is saved, then N.log, and at its
end N.outcome. So any later build can take a job up, and none is sent twice.
"""

import json
import pickle
import secrets
import shutil
import signal
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from factpress.base import process
from factpress.base.diagnostics import Failure, failure
from factpress.base.files import decode_output, read_state, write_atomically
from factpress.base.migrate import require_format
from factpress.base.settings import SETTINGS_FILE, Project
from factpress.data.fetch import Fetcher, Unavailable
from factpress.results.producer import Job, Outcome, Producer, job_environment

FORMAT = 1
_LARGEST_ARRAY = 1000  # Slurm's default limit
_LONGEST_PAUSE = 30  # seconds between two questions to Slurm
_NFS_DELAY = 60  # seconds for which a file that a node has written may not show here
_TRIES = 8  # of a question that Slurm does not answer
_LOG_LINES = 20
_ENDED = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY"),
    *("NODE_FAIL", "BOOT_FAIL", "PREEMPTED", "DEADLINE", "GONE"),
}


def require_slurm() -> None:
    if not shutil.which("sbatch"):
        hint = "build on the cluster's login node, or without --cluster"
        raise failure(None, None, "--cluster needs Slurm, and sbatch is not installed", hint)
    if not find_spec("submitit"):
        raise failure(None, None, "--cluster needs submitit", "pip install 'factpress[cluster]'")


class Cluster:
    def __init__(self, project: Project) -> None:
        self.project, self.folder = project, project.build / "jobs"
        self.tickets: dict[str, Path] = {}  # of each task whose job has not been taken up
        self._ends: dict[Path, str] = {}  # how each ticket's job ended, once that is known
        for path in sorted(self.folder.glob("*/*.json")):
            if ticket := read_state(path):
                require_format(project.relative(path), ticket["format"], FORMAT)
                self.tickets[ticket["task"]] = path

    def send(self, jobs: Sequence[Job]) -> None:
        import submitit

        for start in range(0, len(jobs), _LARGEST_ARRAY):
            array = jobs[start : start + _LARGEST_ARRAY]
            folder = self.folder / f"{array[0].producer.defined_as}-{secrets.token_hex(4)}"
            tickets = {job.producer.task: folder / f"{n}.json" for n, job in enumerate(array)}
            for task, path in tickets.items():
                write_atomically(path, json.dumps({"format": FORMAT, "task": task}))
            log = folder / ("%a.log" if array[1:] else "0.log")
            options = {
                name.replace("-", "_"): value for name, value in self.project.cluster.items()
            }
            options |= {"job_name": folder.name, "output": log}
            slurm = submitit.SlurmExecutor(folder / "submitit")
            slurm.update_parameters(  # without submitit's own limit of five minutes
                time=None,
                wckey=None,
                use_srun=False,
                stderr_to_stdout=True,
                additional_parameters=options,
            )
            try:
                slurm.map_array(
                    _work, [replace(job, environment={}) for job in array], tickets.values()
                )
            except submitit.core.utils.FailedJobError as error:
                shutil.rmtree(folder)
                message, hint = f"Slurm refused the jobs\n{error}", "see [tool.factpress.cluster]"
                raise failure(SETTINGS_FILE, None, message.strip(), hint) from None
            self.tickets |= tickets

    def follow(self, tasks: Collection[str]) -> Iterator[tuple[list[str], list[str]]]:
        """Those whose jobs are running, and those whose jobs have just ended, until all have."""
        waiting = {task: path for task in tasks if (path := self.tickets.get(task))}
        started = time.monotonic()
        while waiting:
            known = self._states({path.parent for path in waiting.values()})
            states = {task: known.get(path, "GONE") for task, path in waiting.items()}
            ended = [task for task, state in states.items() if state in _ENDED]
            self._ends |= {waiting.pop(task): states[task] for task in ended}
            yield [task for task, state in states.items() if state == "RUNNING"], ended
            if waiting:
                time.sleep(min(_LONGEST_PAUSE, 0.5 + (time.monotonic() - started) / 20))

    def _states(self, folders: Collection[Path]) -> dict[Path, str]:
        """By ticket. `sacct` would know older jobs too, but not every cluster has it."""
        names = ",".join(folder.name for folder in folders)
        command = ["squeue", "--all", "-hr", "--states=all", f"--name={names}", "--format=%j %K %T"]
        for attempt in range(_TRIES):
            answer = process.run(command, install=f"Slurm, which has the jobs in {self.folder}")
            if not answer.code:
                rows = map(str.split, decode_output(answer.output).splitlines())
                return {
                    self.folder / name / f"{n if n.isdecimal() else 0}.json": state
                    for name, n, state in rows
                }
            time.sleep(attempt)
        hint = "the jobs go on; build again later"
        raise failure(None, None, f"squeue fails: {answer.complaint}", hint)

    def outcome(self, producer: Producer) -> Outcome:
        """Wait for a task's job, and return or raise what it would have here."""
        if (ticket := self.tickets[producer.task]) not in self._ends:
            list(self.follow([producer.task]))
        file, log = ticket.with_suffix(".outcome"), ticket.with_suffix(".log")
        end, deadline = self._ends[ticket], time.monotonic() + _NFS_DELAY
        while end == "COMPLETED" and not file.exists() and time.monotonic() < deadline:
            time.sleep(1)
        if not file.exists():
            lines = decode_output(log.read_bytes()).splitlines() if log.exists() else []
            lines = [line for line in lines if not line.startswith("submitit ")]
            how = "" if end == "GONE" else f" ({end.lower().replace('_', ' ')})"
            message = f"the job of '{producer.name}' ended without a result{how}"
            hint = f"its log is {self.project.relative(log)}; " if lines else ""
            hint += "build with --cluster to send it again"
            raise Failure(producer.mistake("\n".join([message, *lines[-_LOG_LINES:]]), hint))
        outcome: Outcome | Exception = pickle.loads(file.read_bytes())
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def forget(self, task: str) -> None:
        """Its job has been taken up. Only the log stays."""
        if ticket := self.tickets.pop(task, None):
            ticket.unlink()
            ticket.with_suffix(".outcome").unlink(missing_ok=True)
            if not any(ticket.parent.glob("*.json")):
                shutil.rmtree(ticket.parent / "submitit", ignore_errors=True)


def _work(job: Job, ticket: Path) -> None:
    """Run on a node, under the same supervisor as here, and with the variables that Slurm set."""
    from factpress.results.supervisor import Services, run_job

    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit would ignore a cancellation
    services: Services = {
        "fetch": Fetcher(job.project, offline=True).fetch,
        "say": lambda line: sys.stderr.write(f"{line}\n"),
    }
    outcome: Outcome | Exception
    try:
        outcome = run_job(replace(job, environment=job_environment(), awaited=()), [], services)
    except Unavailable as error:
        outcome = error
    except Failure as failed:  # the process may have died, and then the log tells why
        sys.exit(str(failed))
    write_atomically(ticket.with_suffix(".outcome"), pickle.dumps(outcome))
