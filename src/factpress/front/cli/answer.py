"""Say that nothing has changed, before doit or the engine is imported.

An answer is what the full path printed when it had nothing to do, kept with all that it looked at.
It decides nothing: if anything differs, the full path is taken.
"""

# ruff: noqa: PTH109, PTH118, PTH120, PTH123 (pathlib is slow to import)

import hashlib
import marshal
import os
import sys
import time
from collections.abc import Sequence

from factpress.base.looks import Looks, Question, still_hold


class Answer:
    """The answer to one command line, in the working folder and environment as they are now."""

    def __init__(self, program: str, arguments: Sequence[str]) -> None:
        self.folder = os.getcwd()
        self.name = f"answers/{_digest(program, *arguments, self.folder)[:32]}"
        variables = sorted(os.environ.items())
        python = sys.executable, sys.version, sys.path, sys.flags, __file__
        self.stamp = _digest(variables, python, time.strftime("%Y-%m-%d"))
        # An option may ask for more than judging, and Windows cannot show that a file is untouched.
        self.is_possible = os.name != "nt" and not any(w.startswith("-") for w in arguments)
        self.looks: Looks | None = None  # of the full path

    def dumps(self, looks: Looks, output: str, complaints: str) -> bytes:
        content = marshal.dumps((looks.statuses, looks.replies, output, complaints))
        return _digest(self.stamp, content).encode() + content

    def repeat(self) -> bool:
        """Print it if it still holds. Otherwise, begin to note what the full path looks at."""
        if not self.is_possible:
            return False
        if printed := self._printed():
            sys.stderr.write(printed[1])
            sys.stdout.write(printed[0])
        else:
            self.looks = Looks()
        return bool(printed)

    def _printed(self) -> tuple[str, str] | None:
        seal, content = (stored := self._stored())[:64], stored[64:]
        if seal != _digest(self.stamp, content).encode():
            return None
        statuses, replies, output, complaints = marshal.loads(content)
        holds = still_hold(statuses) and all(_ask(asked) == replies[asked] for asked in replies)
        return (output, complaints) if holds else None

    def _stored(self) -> bytes:
        folder, below = self.folder, ""
        while folder != below:
            try:
                with open(os.path.join(folder, "build", ".state", self.name), "rb") as file:
                    return file.read()
            except OSError:
                folder, below = os.path.dirname(folder), folder
        return b""


def _ask(question: Question) -> tuple[int, bytes] | None:
    import subprocess

    command, folder, variables, given = question
    environment = os.environ | dict(variables)
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, input=given, capture_output=True
        )
    except OSError:
        return None
    return done.returncode, done.stdout


def _digest(*parts: object) -> str:
    return hashlib.sha256(
        b"".join(p if isinstance(p, bytes) else ascii(p).encode() for p in parts)
    ).hexdigest()
