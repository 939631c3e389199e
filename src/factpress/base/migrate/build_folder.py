"""Which files in build/ an earlier release wrote. Neither of the first two kept their checksums."""

import shutil
from pathlib import Path

from factpress.base.files import file_sha256, files_under, read_state
from factpress.base.settings import Project

_FIRST_EVIDENCE = ".state/ledger-stamp.json"  # the first release left only this
_FIRST_PLACES = ("audit", "overleaf", "preview", "release")
_SECOND_MARKERS = ".written"  # the second left an empty file in here for each of its own


def take_old_files(project: Project) -> dict[Path, str | None]:
    """Their checksums, as well as they can be known. The old evidence is deleted."""
    build, paths = project.build, []
    if (build / _FIRST_EVIDENCE).exists():
        places = [*(f"{name}.pdf" for name in project.documents), *_FIRST_PLACES]
        paths = [path for place in places for path in files_under(build / place)]
    elif (markers := build / _SECOND_MARKERS).exists():
        paths = [build / marker.relative_to(markers) for marker in files_under(markers)]
    if not paths:
        return {}
    documents = read_state(ledger := build / "ledger.json").get("documents", {})
    found = {path: file_sha256(path) for path in ([*paths, ledger] if documents else paths)}
    # A PDF that was annotated after the ledger was written is the author's.
    found |= {project.root / entry["pdf"]: entry["sha256"] for entry in documents.values()}
    (build / _FIRST_EVIDENCE).unlink(missing_ok=True)
    shutil.rmtree(build / _SECOND_MARKERS, ignore_errors=True)
    return found
