"""What the generated files hold: the package, the values and the figures."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from factpress.base.cache import Memo
from factpress.base.diagnostics import Diagnostic
from factpress.base.files import encode_text
from factpress.base.settings import Document, Project
from factpress.pipeline.documents import facts_stamp, workspace_of
from factpress.render.rendering import Rendering
from factpress.results.discover import Catalogue
from factpress.results.facts import load_facts
from factpress.share.button import FOLDER, OVERLEAF_JOB, SHEET, Generated, findings, lookup
from factpress.share.button.fragments import fragments_of
from factpress.syntax.latex.source import Source
from factpress.tex.engines import job_name
from factpress.tex.stage import support, with_command_names

_HANDOVER = "\\IfFileExists{<folder>/body.tex}{\\input{<folder>/body.tex}\\endinput}{}\n"


class Offer(NamedTuple):
    """All that TeX alone is given for one plain document."""

    rendering: Rendering
    findings: Sequence[Diagnostic]
    keys: list[lookup.Answer]
    figures: list[Path]
    searched: list[Path]


def offer(
    project: Project, catalogue: Catalogue, rendering: Rendering, found: Sequence[Diagnostic]
) -> Offer:
    """With every result, private or not. `leaving.narrowed` makes it fit for other people."""
    document, style = rendering.document, rendering.style
    stamp = [facts_stamp(project, catalogue), repr(style)]
    memo: Memo[list[lookup.Answer]] = Memo(project, f"documents/{document.name}/keys", stamp)
    keys = memo.load_or_make(lambda: lookup.bare_keys(load_facts(project, catalogue), style))
    searched = [project.templates, *workspace_of(project, document).searched]
    return Offer(rendering, found, keys, figures(project, document), searched)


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


def figures(project: Project, document: Document) -> list[Path]:
    """The pictures that a build finds by their bare names."""
    paths = project.figures(document).glob("*")
    return sorted(path for path in paths if path.suffix in (".pdf", ".png", ".jpg", ".jpeg"))


def document_class(rendering: Rendering) -> str | None:
    classes = (Source.of(text).document_class for text in rendering.sources.values())
    return next(filter(None, classes), None)


def _files(project: Project, folder: Path, offers: list[Offer], inner: str) -> Generated:
    files: dict[str, bytes] = {}
    answers: dict[str, list[lookup.Answer]] = defaultdict(list)  # by the file that defines them
    styles = list(dict.fromkeys(one.rendering.style for one in offers))
    lines, searches, own = [], [], []
    for rendering, found, keys, drawn, searched in offers:
        fragments = fragments_of(rendering, f"{inner}/fragments", files)
        document = rendering.document
        place = styles.index(rendering.style)
        values = f"{inner}/values-{place + 1}.tex" if place else f"{inner}/values.tex"
        answers[values] += [*keys, *lookup.printed_in(fragments.outside, rendering.uses)]
        paths = (Path(os.path.relpath(path, folder)).as_posix() for path in searched)
        searches += [f"\\factpress@search{{{path}/}}" for path in paths]
        searches.append(pictures := f"\\factpress@figures{{{FOLDER}/{document.figures}/}}")
        loading = f"{pictures}\\factpress@values{{{values}}}{rendering.preamble().strip()}"
        own.append(f"\\edef\\factpress@own{{\\unexpanded{{{loading}}}}}")
        for name, substitute in fragments.substitutes.items():
            lines.append(f"\\declare@file@substitution{{{name}}}{{{substitute}}}")
        for other in rendering.external:  # see `gather.writing`
            labels = f"\\InputIfFileExists{{{other}.aux.tex}}{{}}{{}}"
            lines.append(f"\\factpress@ifjob{{{OVERLEAF_JOB}}}{{{labels}}}")
        lines += findings.false_claims(fragments.outside, rendering.uses)
        lines += findings.warnings(project.root, folder, found)
        for figure in drawn:
            files[f"{FOLDER}/{document.figures}/{figure.name}"] = figure.read_bytes()
            if re.fullmatch(r"\w+\.pdf", figure.name):
                lines.append(f"\\factpress@drawn{{{figure.name}}}")
    files |= {name: encode_text(lookup.definitions(known)) for name, known in answers.items()}
    everything = (answer for known in answers.values() for answer in known)
    files[SHEET] = lookup.sheet(everything, project.commands["val"]).encode()
    package = (Path(__file__).parent / "package.tex").read_text(encoding="utf-8")
    body = [
        with_command_names(project, package).replace("<folder>", FOLDER),
        *dict.fromkeys(searches),
        *_choice([one.rendering for one in offers], own),
        *dict.fromkeys(lines),
        support(project) + "\\makeatletter\n",
    ]
    return Generated("\n".join(body), files)


def _choice(renderings: list[Rendering], own: list[str]) -> list[str]:
    """TeX that runs one document's own line, told by the job's name or else by the class.

    Overleaf gives every job the same name. A later line overrules an earlier one.
    """
    pairs = list(zip(renderings, own, strict=True))[::-1] if own[1:] else []
    return [
        own[0],
        *(f"\\@ifclassloaded{{{document_class(one)}}}{{{line}}}{{}}" for one, line in pairs),
        *(f"\\factpress@ifjob{{{job_name(one.document)}}}{{{line}}}" for one, line in pairs),
        "\\factpress@own",
    ]
