"""Start other programs, and say what to install when one is missing."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from factpress.base.diagnostics import failure
from factpress.base.files import decode_output
from factpress.base.looks import note_reply

Command = Sequence[str | Path]


class Finished(NamedTuple):
    code: int
    output: bytes
    complaint: str  # what it wrote to standard error


def start(
    command: Command,
    *,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    install: str = "",
    **options: Any,
) -> subprocess.Popen[bytes]:
    """Start a program, with pipes for its standard streams unless `options` say otherwise.

    Args:
        command: The program and its arguments. No shell reads them.
        folder: Where it runs.
        environment: Variables to add for it.
        install: How to get the program, for the message if it is missing.
        options: More arguments of `subprocess.Popen`.
    """
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    variables = {**os.environ, **(environment or {})}
    try:
        return subprocess.Popen(command, cwd=folder, env=variables, **pipes | options)
    except FileNotFoundError:
        if folder and not folder.is_dir():
            raise
        message = f"{command[0]} is needed for this, and is not on the PATH"
        raise failure(None, None, message, install) from None


def run(command: Command, *, given: bytes = b"", **options: Any) -> Finished:
    """Run a program to its end, with `given` as its input. `options` are those of `start`."""
    with start(command, **options) as process:
        try:
            output, complaint = process.communicate(given)
        finally:
            process.kill()  # only an interruption leaves it running
    variables, folder = tuple((options.get("environment") or {}).items()), options.get("folder")
    question = tuple(map(str, command)), folder and str(folder), variables, given
    note_reply(question, process.returncode, output)
    return Finished(process.returncode, output or b"", decode_output(complaint or b"").strip())
