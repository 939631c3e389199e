"""The files that make a folder a project: its settings, a dodo.py and a .gitignore."""

from __future__ import annotations

import json
from pathlib import Path

from factpress.diagnostics import failure
from factpress.files import parse_toml, read_text, toml_line
from factpress.settings import SETTINGS_FILE
from factpress.starter.survey import Survey

_DODO_IMPORT = "from factpress.dodo import DOIT_CONFIG, task_factpress  # noqa: F401"
_DODO = f'"""Lets `doit` do what `factpress` does. Add your own tasks here."""\n\n{_DODO_IMPORT}\n'
_IGNORED = "/build/\n/data/raw/\n__pycache__/\n"


def refuse_project(root: Path) -> None:
    text = _settings_text(root)
    if "factpress" in parse_toml(text, SETTINGS_FILE).get("tool", {}):
        hint = "run `factpress` to build it; for a starter, name a new folder"
        raise failure(
            SETTINGS_FILE, toml_line(text, "factpress"), "this is a project already", hint
        )


def write_scaffold(root: Path, found: Survey) -> tuple[list[str], list[str]]:
    """The files written, and notes on those that were there already."""
    _append_settings(root, found)
    written = [SETTINGS_FILE]
    notes = [
        f"Your LaTeX defines \\{name}, so factpress's is \\{ours}: "
        f"see `commands` in {SETTINGS_FILE}."
        for name, ours in found.renamed.items()
    ]
    for name, content, mark, advice in (
        ("dodo.py", _DODO, "factpress", f"For `doit` to build too, add: {_DODO_IMPORT}"),
        (".gitignore", _IGNORED, "build", "Add a line to it: /build/"),
    ):
        if not (root / name).exists():
            (root / name).write_text(content, encoding="utf-8")
            written.append(name)
        elif mark not in read_text(root / name):
            notes.append(f"Your {name} is unchanged. {advice}")
    notes += [
        f"A build will replace build/{name}.pdf. Move it first if you need it."
        for name in found.documents
        if (root / "build" / f"{name}.pdf").exists()
    ]
    return written, notes


def _settings_text(root: Path) -> str:
    return read_text(root / SETTINGS_FILE) if (root / SETTINGS_FILE).is_file() else ""


def _append_settings(root: Path, found: Survey) -> None:
    renamed = ", ".join(f'{name} = "{ours}"' for name, ours in found.renamed.items())
    lines = [
        "[tool.factpress]",
        'analyses = "scripts"',
        *([f"commands = {{ {renamed} }}"] if renamed else []),
        "",
        "[tool.factpress.documents]",
        *(f"{n} = {json.dumps(main, ensure_ascii=False)}" for n, main in found.documents.items()),
    ]
    existing = _settings_text(root)
    addition = "\n" * bool(existing) + "\n".join(lines) + "\n"
    parse_toml(existing + addition, SETTINGS_FILE)  # refuse before spoiling the author's file
    root.mkdir(parents=True, exist_ok=True)
    with (root / SETTINGS_FILE).open("a", encoding="utf-8") as settings:
        settings.write(addition)
