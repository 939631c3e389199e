"""`overleaf sync` and `overleaf status`."""

from collections.abc import Callable
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic, Failure, failure, has_errors, refuse
from factpress.base.lock import build_lock
from factpress.base.settings import Project
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.documents import current_build, last_build
from factpress.pipeline.door import Door
from factpress.pipeline.listener import Listener
from factpress.pipeline.runner import run_tasks
from factpress.pipeline.tasks import Build
from factpress.render.evaluate import UNPRINTED
from factpress.results.discover import discover
from factpress.share.button.refresh import ButtonBuild
from factpress.share.limits import overleaf_warnings
from factpress.share.overleaf.boundary import Boundary
from factpress.share.overleaf.export import generated_files, prove, refuse_obstacles
from factpress.share.overleaf.incoming import Edit, find_incoming, merge, refuse_conflicts
from factpress.share.overleaf.outgoing import Outgoing
from factpress.share.overleaf.remote import Changes, History, open_remote

_ATTEMPTS = 3  # a push is refused whenever somebody has typed since the fetch

OnMerge = Callable[[list[Edit]], None]


class Synced(NamedTuple):
    pushed: Changes
    is_sound: bool  # false with a typed number or a false claim, which Overleaf now shows too


class Status(NamedTuple):
    edits: list[Edit]
    outgoing: Changes  # of the text; a new file is seen only once a build has read it
    findings: list[Diagnostic]


def status(project: Project) -> Status:
    """What a sync would do. It changes no file, no branch and nothing on Overleaf."""
    with open_remote(project) as remote:
        boundary, history = Boundary.of(project), remote.fetch()
    refuse_conflicts(boundary)
    incoming, outgoing = find_incoming(boundary, history), Outgoing(boundary, history)
    for document in boundary.documents():
        if last := last_build(project, document).load():
            outgoing.add_document(last.built, Door(project, discover(project), [last.built]))
    changes = {
        name: entry
        for name, entry in outgoing.changes().items()
        if entry or not outgoing.is_our_copy(name)
    }
    for name, before in incoming.before.items():  # a file that only they edited will not go back
        ours = outgoing.committed.get(name)
        if (ours and ours.blob) == (before and before.blob):
            changes.pop(name, None)
    findings = [*incoming.warnings, *boundary.uncommitted(), *outgoing.findings]
    return Status(incoming.edits, changes, findings)


def sync(project: Project, listener: Listener, merged: OnMerge, *, replace_results: bool) -> Synced:
    """Merge co-authors' edits, build, and push.

    Args:
        project: Whose settings name the Overleaf project and the folder that it holds.
        listener: Hears of the build.
        merged: Is called once co-authors' commits are part of HEAD.
        replace_results: Push even if Overleaf's results came from a commit that HEAD lacks.
    """
    with open_remote(project) as remote, build_lock(project, listener.waiting):
        history = remote.fetch()
        for _ in range(_ATTEMPTS):
            documents = (boundary := Boundary.of(project)).documents()
            _take_in(boundary, history, listener, merged)
            build = ButtonBuild(project, listener)
            is_sound = run_tasks(build, [document.name for document in documents])
            outgoing = _prepare(build, history)
            if outgoing.results_are_from_elsewhere() and not replace_results:
                hint = "pull it; or, if yours are the newer ones, add --replace-results"
                raise _not_pushed("Overleaf has other results, from a commit not here", hint)
            changes = outgoing.changes()
            if not changes or not (moved := remote.push(outgoing.commit(changes), history)):
                return Synced(changes, is_sound)
            history = moved
    hint = "its edits so far are merged; sync again when nobody is typing"
    raise _not_pushed("Overleaf kept changing", hint)


def _take_in(boundary: Boundary, history: History, listener: Listener, merged: OnMerge) -> None:
    refuse_conflicts(boundary)
    if boundary.repository.find("MERGE_HEAD"):
        raise failure(None, None, "a merge is not finished", "run `git commit`, then sync again")
    refuse(boundary.uncommitted())
    incoming, head = find_incoming(boundary, history), boundary.repository.require()
    listener.found(incoming.warnings)
    if not incoming.edits:
        return
    merge(boundary, incoming)
    merged(incoming.edits)
    for document in boundary.project.documents.values():
        if document.shell_escape or document.engine == "lualatex":
            means = "shell escape" if document.shell_escape else "LuaLaTeX"
            message = f"nothing was built: with {means}, a co-author's LaTeX can run code here"
            hint = f"read the edits (git diff {head:.10} HEAD), then sync again"
            raise failure(document.main, None, message, hint)


def _prepare(build: Build, history: History) -> Outgoing:
    """After a build: the files for Overleaf, proved to print the same there."""
    project = build.project
    if set(build.failed) - project.documents.keys():
        raise _not_pushed("the results are not up to date")
    boundary = Boundary.of(project)  # anew, since the build may have changed the records
    builds: list[BuiltDocument] = []
    for document in boundary.documents():
        built = current_build(project, document, build.catalogue)
        if not (built and built.compiled):
            raise _not_pushed(f"'{document.name}' made no PDF")
        if any(use.kind == "val" and use.text == UNPRINTED for use in built.rendering.uses):
            raise _not_pushed("a value cannot be printed")
        builds.append(built)
    refuse_obstacles(builds)
    outgoing, door = Outgoing(boundary, history), Door(project, build.catalogue, builds)
    for built in builds:
        outgoing.add_document(built, door)
    for place, content in generated_files(door).items():
        outgoing.add_copy(place.relative_to(boundary.folder).as_posix(), content)
    changes = outgoing.changes()
    if has_errors(found := [*outgoing.findings, *outgoing.overwritten(changes)]):
        errors = dict.fromkeys(one for one in found if not one.warning)
        raise Failure(*errors, Diagnostic(None, None, "Nothing was pushed."))
    if changes:
        prove(builds, outgoing.files, boundary.folder)
    if history.tip and not history.pushes:
        message = "a sync can lose Overleaf's comments and tracked changes in a file that it alters"
        found.append(Diagnostic(None, None, message, "settle those first", warning=True))
    build.listener.found([*found, *overleaf_warnings(None, outgoing.files)])
    return outgoing


def _not_pushed(reason: str, hint: str = "") -> Failure:
    return failure(None, None, f"nothing was pushed, because {reason}", hint)
