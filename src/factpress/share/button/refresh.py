"""Keep the compile button's files in step with each build, and let TeX tell when they are not."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from factpress.base import owned as manifest
from factpress.base.cache import Memo, ReadSet, signatures
from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.files import encode_text
from factpress.base.git import Repository
from factpress.base.settings import SETTINGS_FILE, Document, Project
from factpress.data.constants import CONSTANTS_FILE
from factpress.data.pins import PINS_FILE, load_pins
from factpress.pipeline.documents import facts_stamp, last_build
from factpress.pipeline.tasks import Build
from factpress.results.discover import Catalogue
from factpress.results.record import load_record
from factpress.results.store import Store
from factpress.share.button import BODY, FOLDER, IGNORE, is_plain, owned

_LOCAL = f"{FOLDER}/local"  # it names private files, so neither git nor an export takes it
_LARGE = 20_000_000  # bytes; hashing a larger file would slow every pass of TeX
_BEYOND_TEX = re.compile(r'[\\{}"\n]')

# For each input, the line of TeX that fails once it has changed, with <name> for its path.
Guards = dict[Path, str]
WithReadSet = tuple[Guards, dict[str, str | None]]


class ButtonBuild(Build):
    """A build in the author's own folder. It also refreshes the generated files that are there."""

    def conclude(self, store: Store) -> None:
        super().conclude(store)
        project = self.project
        plain = filter(is_plain, project.documents.values())
        if not (documents := [one for one in plain if owned(project.folder(one))]):
            return
        unsettled = (p for p in self.catalogue.producers if p.task in self.unsettled)
        outdated = sorted(p.task for p in unsettled if p.task in self.failed or store.changes(p))
        stamp = [facts_stamp(project, self.catalogue), self.catalogue, documents, outdated]
        memo: Memo[bool] = Memo(project, "button", stamp)
        if not memo.load():
            with suppress(Failure):  # a mistake that the build has named already
                memo.save(True, self._write(documents, outdated))

    def _write(self, documents: list[Document], outdated: list[str]) -> ReadSet:
        """Write the files, and return the read-set by which they stay current."""
        from factpress.share.button.contents import generate
        from factpress.share.button.offers import current_offer, narrowed

        project, offers = self.project, []
        stale = [Diagnostic(None, None, f"{task} is out of date") for task in outdated]
        guards, read = _guards_of_results(project, self.catalogue)
        for document in documents:
            whole = current_offer(project, self.catalogue, document, stale)
            folder, sources = project.folder(document), whole.rendering.sources
            offers.append(whole if _is_ignored(folder) else narrowed(whole))
            templates = (project.root / file for file in sources if file.endswith(".j2"))
            guards |= {path: _guard(path) for path in templates}
            used = [last_build(project, document).path, folder / IGNORE, *whole.figures]
            drawn = f"{project.relative(project.figures(document))}/"
            read |= whole.rendering.read_set
            read |= signatures(project, [*map(project.relative, used), drawn])
        for folder, generated in generate(project, offers).items():
            generated.files[f"{_LOCAL}/.gitignore"] = b"*\n"
            generated.files[f"{_LOCAL}/inputs.tex"] = encode_text("".join(_lines(guards, folder)))
            files = generated.with_package()
            self.report(list(_replace(project, folder, files)))
            read |= signatures(project, (project.relative(folder / name) for name in files))
        return read


def _is_ignored(folder: Path) -> bool:
    """Whether git leaves the generated files alone, so that they may hold private results."""
    return (folder / IGNORE).exists() and not Repository(folder).ask("ls-files", BODY)


def _replace(project: Project, folder: Path, wanted: dict[str, bytes]) -> Iterator[Diagnostic]:
    """Write one folder's files. Yields a warning for each of the author's that had to make way."""
    for name in owned(folder):
        manifest.adopt(project, folder / name)
        if name not in wanted and (folder / name).exists():
            manifest.remove(project, folder / name)
            if (folder / name).exists():  # it would stand in for a figure that is gone
                yield manifest.keep_aside(project, folder / name, "it is no longer generated")
    for name, content in wanted.items():
        yield from manifest.write(project, folder / name, content)


def _guards_of_results(project: Project, catalogue: Catalogue) -> WithReadSet:
    memo: Memo[WithReadSet] = Memo(project, "guards", catalogue)
    if not (found := memo.load()):
        inputs = _inputs_of(project, catalogue)
        large = [str(path) for path in inputs if _is_large(path)]  # TeX compares their times
        read = signatures(project, [*map(project.relative, inputs), *large])
        memo.save(found := ({path: _guard(path) for path in inputs}, read), read)
    return found


def _inputs_of(project: Project, catalogue: Catalogue) -> set[Path]:
    """The records, and each file that one of them was made from or looked for in vain."""
    names = {CONSTANTS_FILE, SETTINGS_FILE} if project.steps else {CONSTANTS_FILE}
    pins = load_pins(project.root)
    for producer in catalogue.producers:
        names.add(producer.record_file)
        if record := load_record(project.root, producer.kind, producer.name):
            names |= record.names("code", "notebooks", "files")
            names |= {name for name, found in record.inputs.get("exists", {}).items() if not found}
            if sources := record.names("sources"):
                names |= {PINS_FILE, *(pins[name].path for name in sources if name in pins)}
    return {path for name in names if not (path := project.path(name)).is_dir()}


def _guard(path: Path) -> str:
    if _is_large(path):
        # The time is written so that a touched input leads to a newer file of guards.
        status = path.stat()
        return rf"\factpress@large{{./<name>}}{{{status.st_size}}}{{{status.st_mtime_ns}}}"
    checksum = hashlib.md5(path.read_bytes()).hexdigest().upper() if path.is_file() else ""
    return rf"\factpress@input{{./<name>}}{{{checksum}}}"


def _lines(guards: Guards, folder: Path) -> Iterator[str]:
    for path, guard in sorted(guards.items()):
        if not _BEYOND_TEX.search(name := Path(os.path.relpath(path, folder)).as_posix()):
            yield guard.replace("<name>", name) + "\n"


def _is_large(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > _LARGE
