"""The `factpress` command: arguments and printing, and no logic."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module

# With nothing to do, `factpress` must end before anything else is imported.
from factpress.base.looks import stop_looking
from factpress.front.cli.answer import Answer

# Each is a module in commands/ with `add_arguments(parser)` and `run(arguments)`,
# loaded only when it is called. pyproject.toml registers the same names with doit.
COMMANDS: dict[str, str] = {
    "watch": "Rebuild on every save, into build/preview/",
    "lsp": "Serve an editor: show each value, and mistakes as you type",
    "init": "Start a project, or adopt the LaTeX in a folder",
    "check": "Check the sources without TeX; record or convert typed numbers",
    "why": "Trace a key or a printed number to its code and data",
    "diff": "Show the numbers and claims that differ from a git revision",
    "audit": "Write a page, and tinted PDFs, from which every number can be traced",
    "accept": "Keep a slow result across a harmless change to its code",
    "update": "Collect fresh data, rebuild, and show what changed",
    "export": "Write a document as Word, HTML or plain LaTeX, with its values proved",
    "overleaf": "Export what plain LaTeX needs to compile without Python",
    "release": "Make the PDFs, the archive and the arXiv bundle of the last commit",
    "verify": "Rebuild a release from its archive, and compare",
    "deposit": "Put a release in a Zenodo draft",
}

FLAGS = ("--recompute", "--frozen", "--cluster")  # they go with any command

_HELP = """\
usage: factpress [--recompute | --frozen] [--dry-run] [--cluster] [-n N] [DOCUMENT or TASK ...]
       factpress [--recompute | --frozen] [--cluster] COMMAND [--help]

Builds talks and papers in which no number is copied by hand. With no arguments, it builds
every document, with all checks.

  --recompute  rerun every analysis, and fail if its data cannot be had
  --frozen     run no analysis or step, and fail if a record does not match
  --dry-run    say what would run, why, and how long it took last time
  --cluster    run the slow tasks as Slurm jobs
  -n N         run at most N tasks at once (default: one for each core, up to 8)
  --version    print the version

commands:
{commands}
Anything else goes to doit: `list`, `clean`, `analysis:NAME`, `figure:NAME`, `step:NAME`, and the
tasks of the project's own dodo.py."""


def main(arguments: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if arguments is None else arguments)
    first = given[0] if given else ""
    if first in ("-h", "--help"):
        commands = "".join(f"  {name:11}  {doc}\n" for name, doc in COMMANDS.items())
        return without_traceback(lambda: _show(_HELP.format(commands=commands)))
    if first == "--version":
        from importlib.metadata import version

        return _show(f"factpress {version('factpress')}")
    name = next((word for word in given if word not in FLAGS), "")
    if name in COMMANDS:
        given.remove(name)
        return run_command(name, given)
    return without_traceback(lambda: _run_tasks(given))


def _show(text: str) -> int:
    print(text)
    return 0


def _run_tasks(arguments: list[str]) -> int:
    if (answer := Answer("factpress", arguments)).repeat():
        return 0
    try:
        from factpress.pipeline.flags import flags_in_force
        from factpress.pipeline.head_start import head_start

        flags = {flag.lstrip("-"): flag in arguments for flag in FLAGS}
        rest = [word for word in arguments if word not in FLAGS]
        with flags_in_force(**flags), head_start(arguments):
            if "--dry-run" in rest and "clean" not in rest:  # doit's `clean` has its own
                return int(import_module("factpress.front.cli.planning").print_plan(rest))
            tasks = import_module("factpress.front.cli.tasks")
            return int(tasks.run_tasks(rest, COMMANDS, answer))
    finally:
        stop_looking()


def run_command(name: str, arguments: Sequence[str]) -> int:
    def run() -> int:
        import argparse

        from factpress.pipeline.flags import flags_in_force

        command = import_module(f"factpress.front.cli.commands.{name}")
        parser = argparse.ArgumentParser(
            prog=f"factpress {name}", description=COMMANDS[name], conflict_handler="resolve"
        )
        for flag in FLAGS:
            parser.add_argument(flag, action="store_true", help=argparse.SUPPRESS)
        command.add_arguments(parser)
        parsed = parser.parse_args(arguments)
        with flags_in_force(
            recompute=parsed.recompute, frozen=parsed.frozen, cluster=parsed.cluster
        ):
            return int(command.run(parsed))

    return without_traceback(run)


def without_traceback(work: Callable[[], int]) -> int:
    """Ctrl-C and a closed pipe end a command silently. A full disk or the like gets one line."""
    try:
        code = work()
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        from factpress.front.cli.printing import explain

        return explain(error)
