"""Our commands as doit's, so that `doit update` is `factpress update`."""

from collections.abc import Sequence

from doit.cmd_base import Command

from factpress.front.cli import COMMANDS, run_command


def __getattr__(command: str) -> type:
    """The plugin class that an entry point `factpress.front.cli.plugins:COMMAND` names."""
    if command not in COMMANDS:
        raise AttributeError(command)

    class Plugin(Command):  # type: ignore[misc]
        name, doc_purpose = command, COMMANDS[command]

        def parse_execute(self, arguments: Sequence[str]) -> int:
            return run_command(command, arguments)

        def help(self) -> str:
            return f"{self.doc_purpose}\nFor its options, run `factpress {command} --help`."

    return Plugin
