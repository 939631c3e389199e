"""Record what is wrong with the documents today, for `init` and `check --baseline`."""

import re
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache, partial

from factpress.base.diagnostics import CODES, Diagnostic, Failure
from factpress.base.lock import build_lock
from factpress.base.settings import Document, Project
from factpress.checks.baseline import BASELINE_FILE, Baseline, entry_name
from factpress.checks.baseline.matching import entries_for, of_faults, of_numbers
from factpress.checks.source.typed import TypedNumber
from factpress.pipeline.built import BuiltDocument, build_document, render_document
from factpress.pipeline.checking import Checker
from factpress.pipeline.documents import workspace_of
from factpress.pipeline.listener import Listener
from factpress.results.facts import Facts

# An error that asks for shell escape. It is never allowed, since content would be left out.
NEEDS_SHELL = re.compile(r"shell.escape|write18|Package minted Error", re.I)
_finishing = threading.Lock()  # documents are built side by side


def survey_build(
    project: Project, document: Document, facts: Facts, listener: Listener
) -> BuiltDocument:
    """Compile a document without publishing it. The next build reuses the work."""
    workspace = workspace_of(project, document)
    with build_lock(project, listener.waiting), listener.working(document.name):
        try:
            return build_document(workspace, facts)
        except Failure as failed:
            rendering = render_document(workspace, facts)
            return BuiltDocument(workspace, rendering, list(failed.diagnostics))


def renew_baseline(
    checker: Checker,
    builds: Sequence[BuiltDocument],
    codes: Collection[str] = CODES,
    unseen: Collection[str] = (),
) -> Counter[str]:
    """Write the baseline again, and return how many findings of each code were recorded.

    Args:
        checker: Says which files to renew. The entries of other files stay.
        builds: The documents as they are today. One with no PDF adds entries and drops none.
        codes: The kinds of finding to renew. The entries of other kinds stay.
        unseen: Main files whose faults are to be recorded once they have shell escape.
    """
    baseline, fault_codes = Baseline.to_renew(checker.project.root), {*codes} - {"typed-number"}
    numbers = []
    if "typed-number" in codes:
        renew_numbers(baseline, checker.files, numbers := checker.quantities())
    is_seen = cache(partial(_is_fully_seen, checker, builds))
    baseline.drop(lambda entry: entry.code in fault_codes and is_seen(entry.file))
    recorded: set[Diagnostic] = set()
    for built in builds:
        document = built.rendering.document
        is_whole = any(rendering.document == document for rendering in checker.whole)
        every = [*built.findings, *(allowed.finding for allowed in built.allowed)]
        found = [one for one in every if one.code in fault_codes and not _needs_shell(one)]
        found = [one for one in found if is_whole or one.file in checker.files]
        recorded.update(found)
        # Each document is judged alone, so one entry serves all that share its file.
        baseline.entries |= entries_for(of_faults(built.rendering, found))
        if is_whole and built.compiled and document.shell_escape:
            baseline.unseen.discard(document.main)
    baseline.unseen |= {*unseen}
    baseline.save(checker.project.root)
    return Counter({"typed-number": len(numbers)}) + Counter(one.code for one in recorded)


def renew_numbers(baseline: Baseline, files: Iterable[str], numbers: Iterable[TypedNumber]) -> None:
    """Replace the typed numbers that `baseline` allows in `files`."""
    names = set(map(entry_name, files))
    baseline.drop(lambda entry: entry.code == "typed-number" and entry.file in names)
    baseline.entries += entries_for(of_numbers(numbers))


def finish_adoption(project: Project, document: Document, facts: Facts) -> list[Diagnostic]:
    """Record the faults that `init` could not see without shell escape. Returns a note of that."""
    with _finishing:
        if document.main not in Baseline.to_renew(project.root).unseen:
            return []
        built = survey_build(project, document, facts, Listener())
        if not built.compiled:
            return []
        codes = [code for code in CODES if code != "typed-number"]
        renew_baseline(Checker(project, facts, [document.main]), [built], codes)
    message = f"it now has the faults that {document.main} shows with shell escape; commit it"
    return [Diagnostic(BASELINE_FILE, None, message, warning=True, note=True)]


def obstacles(built: BuiltDocument) -> list[Diagnostic]:
    """The errors that no baseline can allow."""
    errors = (found for found in built.findings if not found.warning)
    return [found for found in errors if not found.code or _needs_shell(found)]


def _needs_shell(finding: Diagnostic) -> bool:
    return finding.code == "tex-error" and bool(NEEDS_SHELL.search(finding.message))


def _is_fully_seen(checker: Checker, builds: Sequence[BuiltDocument], name: str) -> bool:
    """Whether these builds show all of a file's faults, so that its old entries can go."""
    compiled = {built.name for built in builds if built.compiled or built.written}
    if compiled == checker.project.documents.keys() and len(checker.whole) == len(compiled):
        return True
    users = [r for r in checker.all_documents if name in map(entry_name, r.sources)]
    is_asked = name in map(entry_name, checker.files)
    return is_asked and bool(users) and all(r.document.name in compiled for r in users)
