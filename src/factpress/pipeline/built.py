"""From a document's sources to a checked PDF or Markdown. Nothing is published here."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from factpress.base.cache import Memo
from factpress.base.diagnostics import Diagnostic, Failure, failure
from factpress.base.files import digest, read_text
from factpress.base.tree import Tree
from factpress.pipeline import markdown
from factpress.pipeline.external import known_labels, labels_of, referred_to
from factpress.render.renderer import render
from factpress.render.rendering import Rendering, Use
from factpress.results.facts import Facts
from factpress.syntax.latex.language import learn_language
from factpress.syntax.latex.source import Source
from factpress.tex.blame import compile_or_retry_plain, tex_findings
from factpress.tex.mirror import Mirror
from factpress.tex.passes import Compiled
from factpress.tex.prestart import with_pause
from factpress.tex.stage import Stage, stage
from factpress.tex.twins import Typeset
from factpress.tex.workspace import Workspace

if TYPE_CHECKING:
    from factpress.checks.baseline.verdict import Allowed, Verdict

_MOST_ROUNDS, _MOST_LABEL_ROUNDS = 8, 5


@dataclass(frozen=True)
class BuiltDocument:
    """All that one build of a document gave. The ledger, the audit and the exports start here."""

    workspace: Workspace
    rendering: Rendering
    findings: list[Diagnostic]
    stage: Stage | None = None  # None if a mistake cut the rendering short, or TeX failed
    compiled: Compiled | None = None  # likewise; a false claim or a typed number leaves it
    allowed: list[Allowed] = field(default_factory=list)  # by the baseline or the settings
    written: markdown.Written | None = None  # what a Markdown document has in place of `compiled`

    def files(self) -> dict[str, bytes]:
        """What a reader gets, by name: the PDF, or else the Markdown and then its pictures."""
        if self.written:
            return self.written.files(self.workspace.project, self.name)
        return {f"{self.name}.pdf": self.pdf.read_bytes()}

    @property
    def name(self) -> str:
        return self.workspace.document.name

    @property
    def pdf(self) -> Path:
        assert self.compiled
        return self.compiled.pdf

    @property
    def typeset(self) -> Typeset:
        assert self.stage and self.compiled
        return Typeset(self.workspace, self.rendering, self.stage, self.compiled)

    @property
    def read(self) -> list[Path]:
        """The files that TeX and its helpers opened, in that order."""
        return self.compiled.read if self.compiled else []

    @property
    def own_files(self) -> list[Path]:
        """Those that they read straight from the author's folders."""
        private = self.workspace.home.resolve()
        return [
            path
            for path in self.read
            if not (self.workspace.is_installed(path) or path.is_relative_to(private))
            and path.is_file()
        ]

    @property
    def loaded_files(self) -> set[str]:
        """The author's files that went into it, by path from the root."""
        if written := self.written:
            return {*self.rendering.sources, *written.pictures.values(), *written.copies.values()}
        return {*self.rendering.sources, *map(self.workspace.project.relative, self.own_files)}

    def by_products(self) -> dict[str, bytes]:
        """What TeX read from the programs that it ran, such as a converted EPS figure, by name."""
        folder = Mirror(self.workspace).folder
        made = (path for path in self.read if path.is_relative_to(folder) and path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in made}

    def lists(self, job: str) -> dict[str, bytes]:
        """What the helper programs made, such as the bibliography, for a main file JOB.tex."""
        made = self.compiled.lists.made if self.compiled else {}
        ours = re.compile(rf"^{self.workspace.job}(?=[-.\d])")
        return {ours.sub(job, name): content for name, content in made.items()}

    @cached_property
    def pages(self) -> list[list[int] | None]:
        """The pages of each use: none if it is not printed, and None if there is no PDF."""
        from factpress.tex.pagemap import pages_of_uses

        if not self.compiled:
            return [None] * len(self.rendering.uses)
        return [*pages_of_uses(self.typeset)]


def _page_marks(place: int, use: Use) -> tuple[str, str]:
    """Have TeX log the page of each use."""
    if use.is_long:
        return rf"\factpresslongmark{{{place}}}", ""
    return "", "" if use.raw else rf"\factpressmark{{{place}}}"


class Hooks(NamedTuple):
    """What a published build and a preview do differently."""

    lay_out: Callable[[Rendering], Stage] = lambda one: with_pause(stage(one, _page_marks))
    more_checks: Callable[[Rendering, Facts], list[Diagnostic]] = lambda *_: []
    meanwhile: Callable[[], object] = tuple  # called as soon as each pass has begun
    compiled: Callable[[Compiled], object] = lambda _: None  # called before the pages are checked


_PLAIN = Hooks()


def render_document(
    workspace: Workspace, facts: Facts, *, follow_imports: bool = False, tree: Tree | None = None
) -> Rendering:
    """Render a document, with the files that TeX loaded through macros in its last build."""
    also = _loaded_by_macros(workspace).load() or []
    project, document = workspace.project, workspace.document
    rendering = render(project, document, facts, also, follow_imports=follow_imports, tree=tree)
    rendering.external = known_labels(workspace).load() or {}
    return rendering


def build_document(workspace: Workspace, facts: Facts, hooks: Hooks = _PLAIN) -> BuiltDocument:
    """Render, check and compile. Every mistake that can be seen is among the findings.

    The documents that it refers to with xr are built too, until each has the others' final labels.
    """
    main = workspace.document.main
    builds = {main: _build_alone(workspace, facts, hooks)}
    links = {main: referred_to(builds[main].rendering)}
    for _ in range(_MOST_LABEL_ROUNDS):
        while new := {
            d.main: d for to in links.values() for d in to.values() if d.main not in builds
        }:
            for file, document in new.items():
                home = workspace.home / "external" / digest(file)[:12]
                other = replace(workspace, document=document, home=home, synctex=False)
                builds[file] = _build_alone(other, facts, _PLAIN)
                links[file] = referred_to(builds[file].rendering)
        due = []
        for file, built in builds.items():
            labels = {name: labels_of(builds[to.main].compiled) for name, to in links[file].items()}
            if built.rendering.complete and labels != built.rendering.external:
                known_labels(built.workspace).save(labels)
                due.append(built.workspace)
        if not due:
            return _with_others(builds.pop(main), list(builds.values()))
        for one in due:
            own = hooks if one is workspace else _PLAIN
            builds[one.document.main] = _build_alone(one, facts, own)
    message = f"labels still move between the documents after {_MOST_LABEL_ROUNDS} rounds"
    raise failure(main, None, message, "reword the text near a page reference")


def _with_others(built: BuiltDocument, others: list[BuiltDocument]) -> BuiltDocument:
    """It now depends on the others' files, and on their giving a PDF."""
    for other in others:
        built.rendering.files.checksums |= other.rendering.files.checksums
        if not other.compiled:
            file = other.workspace.document.main
            message = f"it refers to {file}, which does not compile"
            why = [found for found in other.findings if not (found.warning or found.code)]
            refusal = Diagnostic(built.workspace.document.main, None, message)
            built = replace(built, findings=[*built.findings, refusal, *why])
        elif compiled := built.compiled:
            both = {**other.compiled.dependencies, **compiled.dependencies}
            built = replace(built, compiled=replace(compiled, dependencies=both))
    return built


def _build_alone(workspace: Workspace, facts: Facts, hooks: Hooks) -> BuiltDocument:
    # TeX may load files that no scan can foresee, as through an author's macro. They are staged
    # too once it has, and remembered so that the next build takes a single round.
    memo = _loaded_by_macros(workspace)
    for _ in range(_MOST_ROUNDS):
        also, rendering = memo.load() or [], render_document(workspace, facts)
        check = cache(partial(_check_sources, rendering, facts, hooks))
        if workspace.document.is_markdown or not rendering.complete:
            memo.forget()
            written, found = markdown.write(rendering) if rendering.complete else (None, [])
            findings, allowed = _judge(rendering, found, check())
            return BuiltDocument(workspace, rendering, findings, allowed=allowed, written=written)
        staged, compiled = None, None
        meanwhile = partial(_while_tex_runs, hooks, check, facts)
        try:
            laid_out = hooks.lay_out(rendering)
            typeset = compile_or_retry_plain(workspace, rendering, laid_out, meanwhile)
            hooks.compiled(typeset.compiled)
            from factpress.checks.pages import check_pages

            staged, compiled = typeset.stage, typeset.compiled
            read, found = compiled.read, tex_findings(typeset) + check_pages(typeset)
        except Failure as failed:
            read, found = getattr(failed, "read", []), list(failed.diagnostics)
        loaded = _loaded_unseen(workspace, read, also)
        loaded = loaded if compiled else sorted({*also, *loaded})
        is_restyled = compiled and learn_language(
            rendering.document, rendering.files, rendering.style, compiled.log.language
        )
        if loaded == also and not is_restyled:
            break
        memo.save(loaded)
    found += compiled.lists.findings if compiled else []
    verdict = _judge(rendering, found, check(), has_pdf=bool(compiled))
    return BuiltDocument(workspace, rendering, verdict.findings, staged, compiled, verdict.allowed)


def _loaded_by_macros(workspace: Workspace) -> Memo[list[str]]:
    # xr opens another document's main file until that is known as one, so the list starts anew.
    others = sorted(known_labels(workspace).load() or {})
    return Memo(workspace.project, workspace.home / "loaded-by-macros", others)


def _while_tex_runs(hooks: Hooks, check: Callable[[], object], facts: Facts) -> None:
    hooks.meanwhile()
    import_module("factpress.checks.pages")  # its PDF libraries are slow to load
    check()
    _ = facts.tests  # which the ledger will need


def _check_sources(rendering: Rendering, facts: Facts, hooks: Hooks) -> list[Diagnostic]:
    from factpress.checks.source.document import check_sources  # no check loads before TeX runs

    return [*check_sources(rendering, facts), *hooks.more_checks(rendering, facts)]


def _judge(
    rendering: Rendering, found: list[Diagnostic], early: list[Diagnostic], *, has_pdf: bool = False
) -> Verdict:
    from factpress.checks.baseline.verdict import judge
    from factpress.checks.source.bibliography import SUPERSEDED_BY_TEX

    standing = (one for one in early if not (has_pdf and one.code in SUPERSEDED_BY_TEX))
    return judge(rendering, [*found, *standing])


def _loaded_unseen(workspace: Workspace, read: list[Path], also: list[str]) -> list[str]:
    """The author's sources that TeX read and that no `\\input` in sight names."""
    project, names = workspace.project, set()
    source = workspace.source.resolve()
    for path in {path.resolve() for path in read if not workspace.is_installed(path)}:
        if path.is_relative_to(source):
            names |= {path.relative_to(source).as_posix()} & set(also)
        elif project.is_authors(path) and _needs_staging(workspace, path):
            names.add(_asked_as(workspace, path))
    return sorted(names)


def _asked_as(workspace: Workspace, path: Path) -> str:
    """The name by which TeX will have found a file: from the nearest folder that it searches."""
    searched = (folder.resolve() for folder in (workspace.project.templates, *workspace.searched))
    holders = [folder for folder in searched if path.is_relative_to(folder)]
    names = [workspace.argument(path), *(path.relative_to(f).as_posix() for f in holders)]
    return min(names, key=lambda name: name.count("/"))


def _needs_staging(workspace: Workspace, path: Path) -> bool:
    if path.suffix not in (".sty", ".cls", ".def", ".cfg"):
        return path.suffix in (".tex", ".tikz")
    tokens = Source.of(read_text(path), names=workspace.project.commands).tokens
    return any(token.kind in ("val", "holds", "typed") for token in tokens)
