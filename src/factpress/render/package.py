"""The LaTeX that factpress supplies to a document."""

from __future__ import annotations

from pathlib import Path

from factpress.settings import Project

LATEX = Path(__file__).parent / "latex"


def support() -> str:
    """Plain LaTeX that lets every printed value be set. It names nothing of ours."""
    return (LATEX / "support.tex").read_text(encoding="utf-8")


def package_files(project: Project) -> dict[str, str]:
    """factpress.sty as a build sees it, and what is read before the main file."""
    package = (LATEX / "factpress.sty").read_text(encoding="utf-8")
    for command, name in project.commands.items():
        package = package.replace(f"<{command}>", name)
    prelude = (LATEX / "prelude.tex").read_text(encoding="utf-8")
    return {"factpress.sty": package, "factpress-prelude.tex": prelude + support()}
