"""Read a Jupyter notebook's code, without Jupyter."""

import importlib.util
import json
from dataclasses import dataclass
from pathlib import Path

from factpress.base.files import digest
from factpress.base.settings import Project

SKIP_TAG = "skip-execution"  # nbclient passes over a cell that has it


@dataclass(frozen=True)
class Notebook:
    kernel: str
    language: str
    code: list[str]  # of each cell that runs


def read_notebook(path: Path) -> Notebook | None:
    """None if the file is missing, or is not a notebook of format 4."""
    try:
        content = json.loads(path.read_bytes())
        about = content.get("metadata", {})
        kernel, stated = about.get("kernelspec", {}), about.get("language_info", {}).get("name")
        code = [
            "".join(cell["source"])
            for cell in content["cells"]
            if cell["cell_type"] == "code"
            and SKIP_TAG not in cell.get("metadata", {}).get("tags", ())
        ]
        name = kernel.get("name", "python3")
        language = kernel.get("language", "python" if "python" in name else stated or name).lower()
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    return Notebook(name, language, [cell for cell in code if cell.strip()])


def notebook_checksum(project: Project, name: str) -> str | None:
    """A checksum that prose, saved output and execution counts leave unchanged."""
    notebook = read_notebook(project.root / name)
    return digest([notebook.language, notebook.code]) if notebook else None


def missing_for_notebook(path: Path) -> str:
    """What this machine lacks to run a notebook, in words; else nothing."""
    notebook = read_notebook(path)
    is_python = not notebook or notebook.language == "python"
    if not all(map(importlib.util.find_spec, ["nbclient", *(["ipykernel"] if is_python else [])])):
        return "factpress[notebooks] is not installed"
    if notebook and not is_python:
        from jupyter_client.kernelspec import find_kernel_specs

        if notebook.kernel not in find_kernel_specs():
            return f"the Jupyter kernel '{notebook.kernel}' is not installed"
    return ""
