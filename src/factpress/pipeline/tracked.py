"""The tracked files that a document's build writes: values in place, pictures, what `at` read."""

from dataclasses import replace

from factpress.base import owned
from factpress.base.cache import signatures, unchanged
from factpress.base.diagnostics import Diagnostic, failure, has_errors
from factpress.base.edits import rewrite
from factpress.base.files import encode_text
from factpress.pipeline import markdown, rereading
from factpress.pipeline.built import BuiltDocument, Hooks, build_document
from factpress.results.facts import Facts
from factpress.results.record import Record, load_file


def renew_tracked(
    built: BuiltDocument, facts: Facts, *, frozen: bool
) -> tuple[BuiltDocument, list[Diagnostic]]:
    """Write those that are out of date, if the build is sound. With `frozen`, each is an error.

    Returns the build as it then is, and a warning for each file that had to make way.
    """
    if has_errors(built.findings):
        return built, []
    project, main = built.workspace.project, built.workspace.document.main
    store = built.rendering.earlier_file
    files = built.written.outdated_copies(project) if built.written else {}
    if earlier := built.rendering.earlier:
        record = Record({}, earlier).dumps()
        if built.rendering.files.text(store) != record:
            files[store] = encode_text(record)
    edits = list(markdown.outdated_marks(built.rendering))
    if frozen:
        edits += (Diagnostic(f, None, "it is out of date", "build, then commit") for f in files)
        return replace(built, findings=[*edits, *built.findings]), []
    moved = []
    for file in [*files, *([] if earlier else [store])]:
        path = project.root / file
        if load_file(project.root, file) if file == store else markdown.shows(project, file):
            path.unlink()  # it vouches for itself, so it is ours in a fresh clone too
        moved += owned.write(project, path, files[file]) if file in files else []
    built.rendering.files.checksums |= signatures(project, files)
    if edits:
        if not unchanged(project, {main: built.rendering.files.checksums[main]}):
            raise failure(main, None, "it was saved while it was being built", "build again")
        rewrite((project.root / main).resolve(), edits)
        again = build_document(built.workspace, facts, Hooks(more_checks=rereading.warnings))
        built, _ = renew_tracked(again, facts, frozen=True)
    return built, moved
