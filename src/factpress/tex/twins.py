"""Compile a twin of a document: the same with one change, to learn what its own log cannot tell."""

from dataclasses import replace
from typing import NamedTuple

from factpress.render.rendering import Piece, Rendering
from factpress.tex.log import Message, place_message
from factpress.tex.passes import Compiled, compile_stage
from factpress.tex.reads import places_tried
from factpress.tex.stage import PRELUDE, Decoration, Stage, stage, undecorated
from factpress.tex.workspace import Workspace


class Picture(NamedTuple):
    """One `\\includegraphics` that TeX executed."""

    file: str  # from the project's root
    place: tuple[str, int | None]  # where the author asks for it
    pages: list[int]


class Typeset(NamedTuple):
    """A document, and what TeX made of it."""

    workspace: Workspace
    rendering: Rendering
    stage: Stage
    compiled: Compiled

    def place(self, message: Message, near: str = "") -> tuple[str, int | None]:
        return place_message(message, self.workspace, self.stage, near)

    def pictures(self) -> dict[str, Picture]:
        """By the name of its mark."""
        log = self.compiled.log
        return {
            mark: Picture(file, self.place(asked, "includegraphics"), log.marks.get(mark, []))
            for mark, asked in log.pictures.items()
            for file in list(places_tried(self.workspace, [asked.text]))[-1:]
        }


class Change(NamedTuple):
    name: str  # of the twin's folder, inside the original's
    pieces: list[Piece] | None = None  # in place of the rendering's
    decorate: Decoration = undecorated
    prelude: str = ""  # TeX to execute before the main file


def compile_variant(original: Typeset, change: Change) -> Typeset:
    """The twin starts from the original's auxiliary files, which saves passes."""
    ours, rendering = original.workspace, original.rendering
    workspace = replace(ours, home=ours.home / change.name, synctex=False)
    workspace.kept_auxiliary.save(ours.kept_auxiliary.load() or {})
    if ours.needs_mirror:
        workspace.asked_of_mirror.save(ours.asked_of_mirror.load() or [])
    changed = replace(rendering, pieces=change.pieces or rendering.pieces)
    staged = stage(changed, change.decorate, frames_apart=original.stage.frames_apart)
    staged.generated[PRELUDE] += change.prelude
    return Typeset(workspace, rendering, staged, compile_stage(workspace, staged))
