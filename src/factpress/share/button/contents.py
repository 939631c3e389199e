"""Write offers as the generated files: the package, the values, the figures and the findings."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from pathlib import Path, PurePosixPath

from factpress.base.diagnostics import Diagnostic
from factpress.base.files import encode_text, sha256
from factpress.base.settings import Project
from factpress.render.rendering import Piece, Rendering, Use
from factpress.share.button import FOLDER, OVERLEAF_JOB, SHEET, Generated
from factpress.share.button.offers import Answer, Offer, answer
from factpress.syntax.latex.source import Source
from factpress.tex.engines import job_name
from factpress.tex.stage import join, support, with_command_names

_HANDOVER = "\\IfFileExists{<folder>/body.tex}{\\input{<folder>/body.tex}\\endinput}{}\n"
_SIMPLIFY = str.maketrans("[", ".", " '\"]")  # as the package does it
_BEYOND_TEX = re.compile(r"[%#\\{}]|\^\^")  # TeX would not hand these over as they were written
_UNREADABLE = re.compile(r"(?<!\\)%|#")  # TeX fails at these in the document itself
_LONGEST = 600  # characters of a warning
# Editors follow the log's parentheses to know which file is open, so a message has none.
_FOR_THE_LOG = str.maketrans(
    {"\\": r"\@backslashchar ", "{": r"\@charlb ", "}": r"\@charrb ", "%": r"\@percentchar "}
    | {"#": r"\factpress@hash ", "~": r"\string~", "^": r"\string^", "(": "[", ")": "]"}
)


def generate(project: Project, offers: Iterable[Offer]) -> dict[Path, Generated]:
    """The files for each folder that has one of these documents."""
    by_folder = defaultdict(list)
    for one in offers:
        by_folder[project.folder(one.rendering.document)].append(one)
    # On Overleaf, a file at the top hides a subfolder's of the same name. So a subfolder's
    # generated files get names of their own, and the package at the top hands over to them.
    apart = {
        folder: f"{FOLDER}/for-{found[0].rendering.document.name}"
        for folder, found in by_folder.items()
        if by_folder.keys() & folder.parents
    }
    handover = "".join(_HANDOVER.replace("<folder>", inner) for inner in apart.values())
    generated = {}
    for folder, found in by_folder.items():
        body, files = _files(project, folder, found, apart.get(folder, FOLDER))
        if folder in apart:
            body, files[f"{apart[folder]}/body.tex"] = "", encode_text(body)
        generated[folder] = Generated(handover + body, files)
    return generated


def _files(project: Project, folder: Path, offers: list[Offer], inner: str) -> Generated:
    files: dict[str, bytes] = {}
    answers: dict[str, list[Answer]] = defaultdict(list)  # by the file that defines them
    styles = list(dict.fromkeys(one.rendering.style for one in offers))
    lines, searches, own = [], [], []
    for _, rendering, findings, keys, drawn, searched in offers:
        place, figures = styles.index(rendering.style), f"{FOLDER}/{rendering.document.figures}"
        values = f"{inner}/values-{place + 1}.tex" if place else f"{inner}/values.tex"
        answers[values] += keys
        searches += [rf"\factpress@search{{{_seen_from(folder, path)}/}}" for path in searched]
        searches.append(pictures := rf"\factpress@figures{{{figures}/}}")
        loading = rf"{pictures}\factpress@values{{{values}}}{rendering.preamble().strip()}"
        own.append((rendering, rf"\edef\factpress@own{{\unexpanded{{{loading}}}}}"))
        for other in rendering.external:  # see `latex.writing_aux`
            labels = rf"\InputIfFileExists{{{other}.aux.tex}}{{}}{{}}"
            lines.append(rf"\factpress@ifjob{{{OVERLEAF_JOB}}}{{{labels}}}")
        for piece in (pieces := iter(rendering.pieces)):
            use = None if piece.use is None else rendering.uses[piece.use]
            file = piece.kind == "enter" and rendering.files.find(rendering.document, piece.name)
            if file and file.endswith(".j2"):
                fragment = _fragment(rendering, file, pieces, f"{inner}/fragments", files)
                lines.append(rf"\declare@file@substitution{{{piece.name}}}{{{fragment}}}")
            elif use and piece.kind == "value" and use.value is not None:
                answers[values].append(answer(use.expression, use.printed))
            elif use and _is_false(use) and not _UNREADABLE.search(use.expression):
                lines.append(rf"\factpress@false{{{use.expression}}}")
        lines += warnings(project.root, folder, findings)
        for figure in drawn:
            files[f"{figures}/{figure.name}"] = figure.read_bytes()
            if re.fullmatch(r"\w+\.pdf", figure.name):
                lines.append(rf"\factpress@drawn{{{figure.name}}}")
    for name, known in answers.items():
        answers[name] = [one for one in known if not _BEYOND_TEX.search(one.expression)]
        files[name] = encode_text("".join(_definitions(answers[name])))
    files[SHEET] = _sheet(chain(*answers.values()), project.commands["val"]).encode()
    package = (Path(__file__).parent / "package.tex").read_text(encoding="utf-8")
    body = [
        with_command_names(project, package).replace("<folder>", FOLDER),
        *dict.fromkeys(searches),
        *_choice(own),
        *dict.fromkeys(lines),
        support(project) + "\\makeatletter\n",
    ]
    return Generated("\n".join(body), files)


def _seen_from(folder: Path, path: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _is_false(use: Use) -> bool:
    return use.kind == "holds" and use.value is False


def document_class(rendering: Rendering) -> str | None:
    classes = (Source.of(text).document_class for text in rendering.sources.values())
    return next(filter(None, classes), None)


def _choice(own: list[tuple[Rendering, str]]) -> list[str]:
    """TeX that runs one document's own line, told by the job's name or else by the class.

    Overleaf gives every job the same name. A later line overrules an earlier one.
    """
    pairs = own[::-1] if own[1:] else []
    return [
        own[0][1],
        *(rf"\@ifclassloaded{{{document_class(one)}}}{{{line}}}{{}}" for one, line in pairs),
        *(rf"\factpress@ifjob{{{job_name(one.document)}}}{{{line}}}" for one, line in pairs),
        r"\factpress@own",
    ]


def _fragment(
    rendering: Rendering, file: str, pieces: Iterator[Piece], folder: str, files: dict[str, bytes]
) -> str:
    """Take the pieces up to the end of a template, add their text to `files`, and give its name."""

    def red_if_false(_: int, use: Use) -> tuple[str, str]:
        return (r"\factpressred{}", r"\factpressunred{}") if _is_false(use) else ("", "")

    inner = []
    for piece in takewhile(lambda piece: piece.kind != "leave", pieces):
        if piece.kind == "enter":  # even a plain file may use the template's variables
            text = rf"\input{{{_fragment(rendering, piece.name, pieces, folder, files)}}}"
            if piece.text.startswith(r"\include"):
                text = rf"\clearpage{text}\clearpage"
            piece = piece._replace(kind="text", text=text)
        inner.append(piece)
    content = encode_text(join(inner, rendering.uses, red_if_false).text)
    stem = re.sub(r"[^A-Za-z0-9]+", "-", PurePosixPath(file).name.partition(".")[0])
    name = f"{folder}/{stem}.tex"
    if files.setdefault(name, content) != content:
        name = f"{folder}/{stem}-{sha256(content)[:8]}.tex"
        files[name] = content
    return name


def _definitions(answers: Iterable[Answer]) -> Iterator[str]:
    """Each value under the loosest spelling that no other value shares.

    A class such as amsart sets its title with \\uppercase, which reaches the expression before
    the package does. So that spelling gets a definition too, which TeX makes in the same way.
    """
    alike: dict[str, dict[str, str]] = defaultdict(dict)
    capitals = defaultdict(set)
    for one in answers:
        simple = one.expression.translate(_SIMPLIFY)
        capitals[simple.upper()].add(alike[simple].setdefault(one.expression, one.latex))
    for simple, spellings in alike.items():
        if len(written := set(spellings.values())) == 1:
            command = "either@case" if len(capitals[simple.upper()]) == 1 else "simple"
            yield f"\\factpress@{command}{{{simple}}}{{{written.pop()}}}\n"
        else:
            yield from (f"\\factpress@exact{{{k}}}{{{latex}}}\n" for k, latex in spellings.items())


def _sheet(answers: Iterable[Answer], command: str) -> str:
    lines: dict[str, str] = {}
    for one in answers:
        call = f"\\{command}{{{' '.join(one.expression.split())}}}"
        lines.setdefault(call, f"{call:<58}  {one.shown:<24}  {one.about}".rstrip())
    return "".join(f"{lines[call]}\n" for call in sorted(lines))


def read_sheet(content: str) -> dict[str, str]:
    """The value that a sheet shows for each call."""
    return dict(re.findall(r"^(.+?\})  +(.+?)(?:  |$)", content, re.M))


def warnings(root: Path, folder: Path, findings: Iterable[Diagnostic]) -> Iterator[str]:
    """A line for each finding, for a main file in `folder`.

    One that no setting could allow, such as a false claim or a stale number, is TeX's error too.
    """
    for finding in (one for one in findings if not one.note):
        text = _plain(f"{finding.message}; {finding.hint}" if finding.hint else finding.message)
        if finding.file:
            file = _plain(_seen_from(folder, root / finding.file))
            yield rf"\factpress@finding{{{file}}}{{{finding.line or 1}}}{{{text}}}"
        if not (finding.warning or finding.code):
            yield rf"\factpress@refuse{{The last build failed: {text}}}"
        elif not finding.file:
            yield rf"\PackageWarningNoLine{{factpress}}{{{text}}}"


def _plain(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    words = " ".join(printable.split())[:_LONGEST].translate(_FOR_THE_LOG)
    return words.replace("  ", r" \space ")  # TeX skips the spaces after a command
