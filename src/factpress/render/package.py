"""The LaTeX that factpress supplies to a document."""

from __future__ import annotations

from pathlib import Path

from factpress.settings import Project
from factpress.values.escape import escape

LATEX = Path(__file__).parent / "latex"
PRELUDE = "factpress-prelude.tex"


def support(project: Project) -> str:
    """Plain LaTeX that lets every printed value be set, and the DOI. It names nothing of ours."""
    doi = f"\\def\\releasedoi{{{escape(project.doi)}}}\n" if project.doi else ""
    return (LATEX / "support.tex").read_text(encoding="utf-8") + doi


def with_command_names(project: Project, package: str) -> str:
    """A package's text, with `<val>` and the like spelled as this project spells them."""
    for command, name in project.commands.items():
        package = package.replace(f"<{command}>", name)
    return package


def package_files(project: Project) -> dict[str, str]:
    """factpress.sty as a build sees it, and what is read before the main file."""
    package = with_command_names(project, (LATEX / "factpress.sty").read_text(encoding="utf-8"))
    prelude = (LATEX / "prelude.tex").read_text(encoding="utf-8")
    return {"factpress.sty": package, PRELUDE: prelude + support(project)}
