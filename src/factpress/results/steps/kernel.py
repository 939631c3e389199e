"""A program that runs a notebook from top to bottom in a fresh kernel, in the notebook's folder.

Usage: python -m factpress.results.steps.kernel NOTEBOOK SOCKETS, where the paths of its sockets
start with SOCKETS. It prints what the cells print.
"""

import re
import sys
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

from factpress.base import system
from factpress.results.steps.notebook import read_notebook

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SHELL_CELL = re.compile(r"\A\s*%%(script\s+)?(ba)?sh\b(?!.*--no-raise-error).*\n")


class _Client(NotebookClient):
    place = "before its first cell"

    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> Any:
        if msg["msg_type"] == "execute_input":
            first = cell.source.strip().partition("\n")[0]
            self.place = f"in cell {cell_index + 1}, which starts with: {first}"
        elif msg["msg_type"] == "stream":
            print(msg["content"]["text"], end="", flush=True)
        elif msg["msg_type"] == "error":
            print(_COLOUR.sub("", "\n".join(msg["content"]["traceback"])), flush=True)
        return super().process_message(msg, cell, cell_index)


def main(file: str, sockets: str) -> int:
    if not (summary := read_notebook(Path(file))):
        print(f"{file} is not a Jupyter notebook of format 4")
        return 1
    notebook = nbformat.reads(Path(file).read_text("utf-8-sig"), as_version=4)  # type: ignore[no-untyped-call]
    specs, name, options = KernelSpecManager(), summary.kernel, []
    if summary.language == "python":
        # With no folders to search, "python3" is the Python that runs factpress.
        specs, name = KernelSpecManager(kernel_dirs=[]), "python3"
        options = ["--InteractiveShell.system_raise_on_error=True"]  # for `!` and %system
        for cell in notebook.cells:
            cell.source = _SHELL_CELL.sub(r"\g<0>set -e; ", cell.source)
    manager = AsyncKernelManager(kernel_name=name, kernel_spec_manager=specs)
    if not system.WINDOWS:  # sockets in a private folder, and so no open port
        manager.transport, manager.ip = "ipc", sockets
    client = _Client(
        notebook,
        manager,
        timeout=None,
        extra_arguments=options,
        shutdown_kernel="graceful",  # so that files which a cell left open are flushed
        resources={"metadata": {"path": str(Path(file).parent)}},
    )
    try:
        client.execute(cleanup_kc=True)
    except (CellExecutionError, DeadKernelError) as error:
        what = "The kernel died" if isinstance(error, DeadKernelError) else "The error is"
        print(f"{what} {client.place}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
