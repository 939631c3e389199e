"""Lay a rendering out as the files that TeX reads. The author's own files are never touched."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from factpress.base.settings import Project
from factpress.render.mapped import MappedText, Place
from factpress.render.rendering import Piece, Rendering, Use
from factpress.tex.engines import job_name

# LaTeX to put before and after a use, given its index in `Rendering.uses`.
Decoration = Callable[[int, Use], tuple[str, str]]

LATEX = Path(__file__).parent / "macros"
PRELUDE = "factpress-prelude.tex"

_ENDS_IN_COMMAND = re.compile(r"(?<!\\)(?:\\\\)*\\[A-Za-z@]+$")


@dataclass
class Stage:
    job: str  # the main file is JOB.tex
    files: dict[str, MappedText] = field(default_factory=dict)  # by the name that TeX asks for
    generated: dict[str, str] = field(default_factory=dict)  # our own files, which have no line map
    frames_apart: bool = True  # whether each Beamer frame's body has a file of its own

    def texts(self) -> dict[str, str]:
        return self.generated | {name: file.text for name, file in self.files.items()}

    def locate(self, name: str, line: int, near: str = "") -> Place | None:
        """The author's place for a staged line.

        TeX names the line where an argument ends, so the lines above are searched for `near`.
        """
        file = self.files.get(name) or self.files.get(f"{name}.tex")
        if not file:
            return None
        places, lines = file.lines(), file.text.split("\n")
        line = max(1, min(line, len(places)))
        nearby = range(line, max(0, line - 40), -1)
        return places[next((n for n in nearby if near and near in lines[n - 1]), line) - 1]


def undecorated(index: int, use: Use) -> tuple[str, str]:
    return "", ""


def stage(
    rendering: Rendering, decorate: Decoration = undecorated, *, frames_apart: bool = True
) -> Stage:
    """The files that TeX will read. `decorate` gives the LaTeX to put around each use."""
    job = job_name(rendering.document)
    staged = Stage(
        job, generated=_package_files(rendering.files.project), frames_apart=frames_apart
    )
    staged.generated[PRELUDE] += rendering.preamble()
    opened: list[tuple[Piece | None, list[Piece]]] = [(None, [])]
    for piece in rendering.pieces:
        if piece.kind == "enter":
            opened.append((piece, []))
            continue
        if piece.kind == "leave":
            enter, inner = opened.pop()
            assert enter
            piece = _stage_input(staged, enter, join(inner, rendering.uses, decorate))
        opened[-1][1].append(piece)
    staged.files[f"{job}.tex"] = join(opened[0][1], rendering.uses, decorate)
    _stage_includeonly(staged)
    for name, labels in rendering.external.items():
        _stage_labels(staged, name, labels, rendering.document.main)
    for name in [name for name in staged.files if frames_apart and name.endswith(".tex")]:
        _move_frame_bodies(staged, name)
    return staged


def join(
    pieces: Iterable[Piece], uses: list[Use], decorate: Decoration = undecorated
) -> MappedText:
    """Write pieces one after another, so that TeX reads them as it would have read our commands."""
    output = MappedText()
    previous = None
    for piece in pieces:
        text, line = piece.text, output.last_line
        if piece.use is not None:
            before, after = decorate(piece.use, uses[piece.use])
            text = {"open": before, "close": after}.get(piece.kind, before + text + after)
        if piece.kind == "value" and line.rstrip().endswith(("^", "_")):
            text = f"{{{text}}}"
        elif _ENDS_IN_COMMAND.search(line[-80:]) and piece.kind != "comment":
            if text[:1].isalpha():
                text = f" {text}"
            elif text[:1].isspace() and previous in ("close", "value"):
                text = f"{{}}{text}"
        if previous in ("open", "close", "value") and not line.strip():
            text = re.sub(r"^[ \t]*\n", "%\n", text)  # an emptied line must not end the paragraph
        inert = piece.kind in ("comment", "verbatim")
        output.add(text, (piece.file, piece.line), inert=inert, one_line=piece.kind == "value")
        previous = piece.kind
    return output


def support(project: Project) -> str:
    """The definitions that printed values need, and the DOI. They never mention factpress."""
    from factpress.writers.escape import escape

    doi = f"\\def\\releasedoi{{{escape(project.doi)}}}\n" if project.doi else ""
    return (LATEX / "support.tex").read_text(encoding="utf-8") + doi


def with_command_names(project: Project, package: str) -> str:
    """A package's text, with `<val>` and the like spelled as this project spells them."""
    for command, name in project.commands.items():
        package = package.replace(f"<{command}>", name)
    return package


def _package_files(project: Project) -> dict[str, str]:
    """factpress.sty as a build sees it, and what is read before the main file."""
    package = with_command_names(project, (LATEX / "factpress.sty").read_text(encoding="utf-8"))
    prelude = (LATEX / "prelude.tex").read_text(encoding="utf-8")
    return {"factpress.sty": package, PRELUDE: prelude + support(project)}


def _inside(name: str) -> str:
    """A name that stays inside the stage, since TeX searches no path for `../x` or `./x`."""
    parts = PurePosixPath(name).parts
    return "/".join({"..": "up", "/": "root"}.get(part, part) for part in parts)


def _stage_input(staged: Stage, enter: Piece, content: MappedText) -> Piece:
    """Keep an included file under the name that it was asked for, and return the command."""
    included = enter.text.startswith(r"\include")
    name = _inside(enter.name).removesuffix(".j2")
    stem, ending = (name.removesuffix(".tex"), ".tex") if enter.text else (name, "")
    asked, copy = stem, 1
    # In a loop, one file renders differently each time.
    while (
        staged.files.setdefault(asked + ending, content).text != content.text or asked == staged.job
    ):
        asked = f"{stem}-{(copy := copy + 1)}"
    command = rf"\include{{{asked}}}" if included else rf"\input{{{asked}.tex}}"
    return enter._replace(kind="text", text=command if enter.text else "")


def _stage_includeonly(staged: Stage) -> None:
    """`\\includeonly` compares names, so it must spell them as the staged `\\include` does."""
    for name, file in staged.files.items():
        for command in file.source.commands("includeonly") if "includeonly" in file.text else ():
            if "./" in command.argument:
                listed = command.arguments[0]
                names = ",".join(_inside(part.strip()) for part in command.argument.split(","))
                staged.files[name] = _replaced(file, [(listed.start, listed.end)], names)


def _replaced(file: MappedText, spans: Iterable[tuple[int, int]], text: str) -> MappedText:
    changed, position = MappedText(), 0
    for start, end in spans:
        changed.extend(file, position, start)
        changed.add(text, file.place_at(start))
        position = end
    changed.extend(file, position, len(file))
    return changed


def _stage_labels(staged: Stage, name: str, labels: str, main: str) -> None:
    """Keep another document's labels as the .aux file that `\\externaldocument{name}` reads."""
    inside = re.sub(r"[^A-Za-z0-9_./-]", "-", _inside(name))
    for file_name, file in staged.files.items() if inside != name else ():
        mentions = re.finditer(rf"(?<=\{{){re.escape(name)}(?=\}})", file.code)
        staged.files[file_name] = _replaced(file, (found.span() for found in mentions), inside)
    # xr opens the other main file too, which would then count as a part of this document.
    staged.generated[f"{inside}.tex"] = ""
    staged.files[f"{inside}.aux"] = content = MappedText()
    content.add(labels, (main, 1), one_line=True)


def _move_frame_bodies(staged: Stage, name: str) -> None:
    """Give each Beamer frame's body a file of its own.

    Beamer reads a whole frame before it sets any of it, and so blames `\\end{frame}` for every
    mistake. Through `\\input`, TeX names the true line, and `\\verb` works without `fragile`.
    """
    whole, rest, position = staged.files[name], MappedText(), 0
    if not whole.source.frames:
        return
    for number, frame in enumerate(whole.source.frames, 1):
        body_name = f"{name.removesuffix('.tex')}-frame-{number}.tex"
        body = staged.files[body_name] = MappedText()
        body.extend(whole, frame.body_start, frame.body_end)
        rest.extend(whole, position, frame.header_end)
        # Messages about the whole frame, such as an overflow, should point to its first line.
        closing = f"\n\\input{{{body_name}}}%\n\\end{{frame}}"
        rest.add(closing, whole.place_at(frame.start), one_line=True)
        position = frame.end
    rest.extend(whole, position, len(whole))
    staged.files[name] = rest
