"""One run of a step: copy the project, run the command there, and collect what it wrote."""

import io
import os
import posixpath
import re
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp
from threading import Thread
from typing import Any

from factpress.base import process, system
from factpress.base.diagnostics import Diagnostic, Failure, did_you_mean
from factpress.base.files import decode_output
from factpress.base.installation import ENGINE
from factpress.base.tree import Disk
from factpress.data.pins import load_pins
from factpress.results.fingerprints import take
from factpress.results.producer import KILL_SIGNAL, KILLED_HINT, Job, Killed, Outcome
from factpress.results.record import Inputs, load_record
from factpress.results.steps.declared import DeclaredStep, files_matching, fixed_part
from factpress.results.steps.inputs import Accesses, is_disposable
from factpress.results.steps.scratch import Scratch
from factpress.results.steps.scripts import Named, is_installed
from factpress.results.steps.values import read_values

_STARTUP = ENGINE / "results/startup"
_KEPT_LINES = 20
_END = b"\0 the command has ended\n"
_LOGS = (".log", "/nohup.out", "/.RData")  # a step may write these without declaring them
# Where xtable, stargazer, matplotlib and others write the time of the run.
_TIMED_COMMENT = re.compile(rb"^[ \t]*%.*(\d:\d\d:\d\d|CreationDate).*\n", re.M)
_TIMED_MARKUP = re.compile(rb"<dc:date>[^<]*</dc:date>|<!--[^>]*\d:\d\d:\d\d[^>]*-->")
_DATES = {
    **dict.fromkeys((".tex", ".pgf", ".tikz", ".eps", ".ps"), _TIMED_COMMENT),
    **dict.fromkeys((".svg", ".html"), _TIMED_MARKUP),
}


def run_step(step: DeclaredStep, job: Job) -> Outcome:
    """No file of the author's changes here. The store moves the outputs into place."""
    project, root = step.project, step.project.root
    if missing := [pattern for pattern in step.patterns if not step.matches(pattern)]:
        absent: Inputs = {"files": dict.fromkeys(map(fixed_part, missing))}
        message = f"'{step.name}' reads {missing[0]}, which matches no file"
        hint, setting = _near(root, missing[0]), "inputs" if step.command else "values"
        return Outcome(absent, diagnostics=[step.mistake(message, hint, setting)])
    pins, declared = {pin.path: pin for pin in load_pins(root).values()}, set(step.input_files())
    named = Named(project, step.command, [root / file for file in declared])
    files = {f for f in (*declared, *map(project.relative, named.files)) if not step.writes(f)}
    for file in sorted(files):
        job.await_steps(file)
        if file in pins:
            job.fetch(pins[file])
    notebooks = take(project, "notebooks", [step.notebook] if step.notebook else [])
    scratch = Scratch(step, Path(mkdtemp(dir=job.scratch)))
    scratch.fill(files, {fixed_part(project.relative(pattern)) for pattern in named.patterns})
    code, last = _run_command(step, scratch, job) if step.command else (0, [])
    seen = Accesses(step, scratch, named, declared)
    record = load_record(root, "step", step.name)
    inputs = seen.inputs(record.inputs if record else {}) | {"notebooks": notebooks}
    looked_at = {*inputs["files"], *inputs["code"], *inputs["exists"], *inputs["folders"]}
    for name in sorted(looked_at):
        job.await_steps(name)
    newer = (project.relative(file) for file in named.outputs - seen.bypassed if seen.changed(file))
    if any(not step.writes(f) and {f, posixpath.dirname(f)} & looked_at for f in newer):
        return run_step(step, job)  # another step wrote that file after the copy was made
    inputs["files"].pop(step.notebook, None)
    for file in sorted(inputs["files"].keys() & pins.keys()):
        job.fetch(pins[file])  # which checks it against its pin
        inputs.setdefault("sources", {})[pins[file].name] = pins[file].sha256
        del inputs["files"][file]
    mistakes = [*_unlike_the_project(step, seen), *_failures(step, scratch.root, code, last)]
    try:
        key = job.producer.defined_as
        values = None if mistakes else read_values(scratch.root, step.values, key)
        outputs = {} if mistakes else {file: _output(step, scratch, file) for file in step.outputs}
    except Failure as failed:
        return Outcome(inputs, diagnostics=failed.diagnostics)
    machine, versions = seen.machine() if step.command else {}, seen.versions
    return Outcome(inputs, values, outputs, mistakes, machine=machine, versions=versions)


def _near(root: Path, name: str) -> str:
    return did_you_mean(name, files_matching(root, posixpath.join(posixpath.dirname(name), "*.*")))


def _run_command(step: DeclaredStep, scratch: Scratch, job: Job) -> tuple[int, list[str]]:
    """Run to the end, showing each line. Gives the exit code and the last lines."""
    command, last = step.command, deque[str](maxlen=_KEPT_LINES)
    if step.notebook:
        runner = [sys.executable, "-Pm", "factpress.results.steps.kernel"]
        command = [*runner, step.notebook, f"{mkdtemp(dir=system.socket_folder())}/k"]
    elif is_installed(program := step.project.root / command[0], step.project.root):
        command = [str(program), *command[1:]]  # a virtual environment must run where it lies
    command = [system.program_in(scratch.root, command[0]), *command[1:]]
    environment = {
        "PWD": str(scratch.root),
        "TMPDIR": str(scratch.top),
        "PYTHONUNBUFFERED": "1",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")])),
        "R_TESTS": str(_STARTUP / "report.R"),
        "RENV_CONFIG_SYNCHRONIZED_CHECK": "FALSE",  # for which renv would read every script
        "FACTPRESS_REPORT": str(scratch.report),
    }
    reading, writing = os.pipe()
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": writing, "stderr": writing}
    try:
        running = process.start(command, folder=scratch.root, environment=environment, **streams)
    except OSError as error:
        return 126, [f"{command[0]} cannot be started: {error.strerror}"]
    # A process that it leaves in the background keeps the pipe open, so mark the end of the output.
    Thread(target=lambda: (running.wait(), os.write(writing, b"\n" + _END)), daemon=True).start()
    for printed in iter(os.fdopen(reading, "rb").readline, _END):
        if line := decode_output(printed).rstrip().replace(f"{scratch.root}{os.sep}", ""):
            last.append(line)
            job.say(f"   {step.name} | {line}")
    return running.wait(), list(last)


def _unlike_the_project(step: DeclaredStep, seen: Accesses) -> Iterator[Diagnostic]:
    """The ways in which the run differed from the same command run by hand in the project."""
    if lacking := seen.not_copied():
        message = f"'{step.name}' looked at {lacking[0]}, which is copied only if it is declared"
        yield step.mistake(message, f"add {', '.join(lacking[:5])} to `inputs`", "inputs")
    bypassed = set(map(step.project.relative, filter(seen.changed, seen.bypassed)))
    for file in sorted(seen.overwritten | bypassed):
        if f"/{file}".endswith(_LOGS) or file.startswith("../") or is_disposable(file):
            continue
        if file in bypassed:
            message = f"{file} changed while '{step.name}' ran, which uses its absolute path"
            hint = "if the step writes it, use a relative path and `outputs`; else build again"
        else:
            message = f"'{step.name}' also wrote {file}, and the project would keep its old version"
            hint = "add it to `outputs`, or delete it"
        yield step.mistake(message, hint, "outputs")


def _failures(step: DeclaredStep, root: Path, code: int, last: list[str]) -> Iterator[Diagnostic]:
    if code:
        code = code if code > 0 else 128 - code  # as a shell reports a signal
        message = "\n".join([f"'{step.name}' failed, with exit code {code}: {step.about}", *last])
        if code == 128 + KILL_SIGNAL:
            raise Killed(step.mistake(message, KILLED_HINT, "run"))
        yield step.mistake(message, setting="run")
        return
    wanted = {file: "outputs" for file in step.outputs if not (root / file).is_file()}
    if step.values and not files_matching(root, step.values):
        wanted[step.values] = "values"
    for file, setting in wanted.items():
        hint = _near(root, file) or "it runs in a copy, so it must write to relative paths"
        yield step.mistake(f"'{step.name}' did not write {file}", hint, setting)


def _output(step: DeclaredStep, scratch: Scratch, file: str) -> bytes:
    """An output's new content, or its present one if that differs only in a date."""
    old, new = Disk(step.project.root).read(file), (scratch.root / file).read_bytes()
    return old if old is not None and say_the_same(file, old, new) else new


def say_the_same(file: str, old: bytes, new: bytes) -> bool:
    """Whether two versions of a file differ at most in the date on which they were written."""
    ending = Path(file).suffix.lower()
    if ending == ".pdf":
        from factpress.pdf.comparing import looks_same

        return looks_same(old, new)
    if ending == ".png":
        return _pixels(old) == _pixels(new)
    if ending in _DATES:
        old, new = (_DATES[ending].sub(b"", text.replace(b"\r\n", b"\n")) for text in (old, new))
    return old == new


def _pixels(png: bytes) -> object:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(png)) as image:
            return image.size, image.info.get("dpi"), image.convert("RGBA").tobytes()
    except (OSError, Image.DecompressionBombError):
        return png
