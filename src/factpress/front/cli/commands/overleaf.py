"""`factpress overleaf`: export what a document needs to compile without Python, or sync it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from factpress.base.diagnostics import Diagnostic
from factpress.base.settings import Project, load_project
from factpress.front.cli.printing import Console, counted, print_lines
from factpress.share.button import is_generated
from factpress.share.overleaf.export import GENERATED, PROJECT_ZIP, export_for_overleaf
from factpress.share.overleaf.incoming import Edit, with_author
from factpress.share.overleaf.remote import Changes
from factpress.share.overleaf.sync import status, sync


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", help="with neither, it writes build/overleaf/")
    syncing = actions.add_parser("sync", help="merge co-authors' edits, build, and push")
    syncing.add_argument(
        "--replace-results",
        action="store_true",
        help="push even if Overleaf's results came from a commit that this clone lacks",
    )
    actions.add_parser("status", help="say what a sync would do")


def run(arguments: Namespace) -> int:
    project = load_project()
    if arguments.action == "sync":
        return _sync(project, arguments.replace_results)
    return _status(project) if arguments.action else _export(project)


def _sync(project: Project, replace_results: bool) -> int:
    class NamingAuthors(Console):
        def found(self, diagnostics: list[Diagnostic]) -> None:
            super().found([with_author(project.root, found) for found in diagnostics])

    def merged(edits: list[Edit]) -> None:
        print_lines([f"Merged {counted(len(edits), 'commit')} from Overleaf:", *_by_author(edits)])

    console = NamingAuthors(to_stderr=True)
    changes, is_sound = sync(project, console, merged, replace_results=replace_results)
    pushed = ", ".join(_listed(changes))
    print_lines([f"Pushed {pushed}." if pushed else "Overleaf is up to date."])
    if not is_sound:
        print_lines(["The build has mistakes, which co-authors see in TeX's log."])
    return int(not is_sound)


def _status(project: Project) -> int:
    edits, changes = status(project, Console(to_stderr=True))
    commits = f"A sync would merge {counted(len(edits), 'commit')} from Overleaf:"
    print_lines([commits, *_by_author(edits)] if edits else ["Overleaf has no new edits."])
    if both := sorted({name for edit in edits for name in edit.changes} & changes.keys()):
        print_lines([f"Changed on both sides: {', '.join(both)}."])
    outgoing = [*_listed(changes), "any values and figures that have changed"]
    print_lines([f"A sync would build, and push {', '.join(outgoing)}."])
    return 0


def _by_author(edits: list[Edit]) -> Iterator[str]:
    changes: dict[str, Changes] = {}
    for edit in edits:
        changes.setdefault(edit.commit.author, {}).update(edit.changes)
    for author, theirs in changes.items():
        yield f"  {author}: {', '.join(_listed(theirs))}"


def _listed(changes: Changes) -> Iterator[str]:
    for name, entry in changes.items():
        if not is_generated(name):
            yield name if entry else f"{name} (deleted)"
    if generated := sum(map(is_generated, changes)):
        yield counted(generated, "generated file")


def _export(project: Project) -> int:
    zips, folder = export_for_overleaf(project, Console(to_stderr=True)), "build/overleaf"
    if mains := [built.workspace.document.main for built in zips.pop(PROJECT_ZIP, ())]:
        print(
            f"Upload {folder}/{PROJECT_ZIP} as a new project, and choose its main document: "
            f"{' or '.join(mains)}.\n"
            f"With Overleaf's git bridge, `factpress overleaf sync` carries edits both ways.\n"
            f"With git alone, commit the generated files; builds refresh them:\n"
            f"  cp -Rn {folder}/{GENERATED}/. ."
        )
    for file, [built] in zips.items():
        print(f"'{built.name}' is a template, so {folder}/{file} has its numbers written in.")
    if zips:
        print("Overleaf cannot run a template: carry any edit made there back by hand.")
    return 0
