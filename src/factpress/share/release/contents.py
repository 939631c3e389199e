"""Reduce a built copy to what may leave, and prove that this alone gives the same documents."""

import json
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from factpress.base.diagnostics import Diagnostic, Failure, failure
from factpress.base.files import write_atomically
from factpress.base.system import temporary_folder
from factpress.base.tree import Disk
from factpress.checks.baseline import BASELINE_FILE, Baseline
from factpress.pdf.comparing import text_difference
from factpress.pipeline.built import BuiltDocument
from factpress.pipeline.door import Door, Verdict
from factpress.pipeline.runner import built_documents
from factpress.pipeline.tasks import Build
from factpress.pipeline.withholding import reduce_records
from factpress.results.agreement import values_agree
from factpress.results.discover import discover
from factpress.results.facts import load_facts
from factpress.results.record import record_file
from factpress.share.gather import how_to_share, refused_files
from factpress.share.release.archive import PROJECT_FOLDER
from factpress.share.release.checkout import Copy
from factpress.share.release.listings import current_sights, list_again, records_in
from factpress.share.stripping import strip
from factpress.values.keys import child_key, members


@dataclass(frozen=True)
class Selection:
    """Names with the reason for each. Files are named from the project's root."""

    leaving: dict[str, str]
    staying: dict[str, str]  # the other tracked files
    withheld: dict[str, str]  # the private inputs, of which only checksums leave
    refusals: list[Diagnostic]


@dataclass(frozen=True)
class Contents:
    selection: Selection
    files: dict[str, Path]  # by their names in an archive
    root: str  # the project's folder among those names
    documents: list[BuiltDocument]  # built from these files alone


def select(
    copy: Copy, first: Sequence[BuiltDocument], without: Collection[str] = ()
) -> tuple[Door, Selection]:
    """Strip the sources of the documents that the copy has built, then ask what may leave."""
    stripped = strip(first, copy.top)
    copy.listener.found(stripped.warnings)
    door = Door(copy.project, discover(copy.project), stripped.documents)
    present = {*copy.tracked, *Disk(copy.root).files(skip=lambda name: name == "build")}
    verdicts = {name: door.file(name, "archive") for name in sorted(present.difference(without))}
    leaving = {name: verdict.why for name, verdict in verdicts.items() if verdict}
    staying = {n: v.why for n, v in verdicts.items() if not v and n in copy.tracked}
    staying = {name: why for name, why in staying.items() if not name.startswith("../")}
    withheld = {name: why for name, why in door.private_inputs.items() if name not in leaving}
    refusals = [*refused_files(door, "archive"), *reduce_records(door)]
    return door, Selection(leaving, staying, withheld, refusals)


def private_keys(copy: Copy, door: Door) -> dict[str, Verdict]:
    """Each private result on the author's machine, and each part of one that a document reads."""
    facts = load_facts(copy.original, door.catalogue)
    names = filter(door.why_private, facts.records)
    keys = {child_key(name, member) for name in names for member in members(facts.light(name))}
    keys.update(filter(door.why_private, door.keys_read))
    return {key: door.key(key, "archive") for key in sorted(keys)}


def reduce_copy(
    copy: Copy, first: Sequence[BuiltDocument], without: Collection[str] = ()
) -> Contents:
    """Delete from the copy all that stays home and the files in `without`, and build it again."""
    door, selection = select(copy, first, without)
    if selection.refusals:
        raise Failure(*selection.refusals)
    before = {built.name: built.files() for built in door.built}
    records = records_in(copy.project).values()
    for name in {name for record in records for name in record.inputs.get("notebooks", ())}:
        if name in selection.leaving and not door.is_shared_file(name):
            _clear_outputs(copy.root / name)
    _keep_only(copy, selection.leaving)
    documents = _build_again(copy, before)
    depth = max(name.split("/").count("..") for name in selection.leaving)
    top = copy.root.joinpath(*[".."] * depth).resolve()

    def archived(name: str) -> str:
        return Path(PROJECT_FOLDER, (copy.root / name).resolve().relative_to(top)).as_posix()

    files = {archived(name): copy.root / name for name in selection.leaving}
    return Contents(selection, files, archived("."), documents)


def _keep_only(copy: Copy, files: Collection[str]) -> None:
    """Delete all else, history too, and take from these files what belongs to the rest."""
    project, sights = copy.project, current_sights(copy.project)
    with temporary_folder() as gone:  # unlike rmtree, it deletes read-only files on Windows too
        shutil.move(copy.top / ".git", gone)
    for path in sorted(copy.top.rglob("*"), reverse=True):
        if path.is_relative_to(project.build):
            continue
        if not path.is_dir() and project.relative(path) not in files:
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    list_again(project, sights)
    if BASELINE_FILE in files:
        Baseline.to_renew(project.root).save(project.root)


def _clear_outputs(notebook: Path) -> None:
    """A saved output may show private rows, and no step depends on one."""
    content = json.loads(notebook.read_bytes())
    for cell in content["cells"]:
        cell |= {"outputs": [], "execution_count": None} if "outputs" in cell else {}
    content.get("metadata", {}).pop("widgets", None)
    write_atomically(notebook, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def _build_again(copy: Copy, before: dict[str, dict[str, bytes]]) -> list[BuiltDocument]:
    """Only what the reduction has touched runs again, and it must give what it gave."""
    build = Build(copy.project, is_copy=True)  # its warnings have been given once
    records = records_in(copy.project)
    refusal = "nothing was released, because the archive does not build without the other files"
    hint = "name what it needs in share.files; `factpress release --dry-run` lists what stays"
    try:
        documents = built_documents(build, refusal, hint, list(before))
    except Failure as failed:
        errors = (found for found in build.diagnostics if not found.warning)
        raise Failure(*errors, *failed.diagnostics) from None
    again = records_in(copy.project)
    for producer in (one for one in build.catalogue.producers if one.task in build.ran):
        old, new = (found[record_file(producer.kind, producer.name)] for found in (records, again))
        if not (values_agree(old.values, new.values) and old.outputs == new.outputs):
            folders = [f"{name}/" for name in old.inputs.get("folders", ())]
            message = f"'{producer.name}' depends on files that it lists and does not read"
            raise Failure(producer.mistake(message, how_to_share(*folders)))
    for built in (built for built in documents if built.files() != before[built.name]):
        earlier = copy.project.state / "unreduced"
        write_atomically(earlier, next(iter(before[built.name].values())))
        if difference := "or pictures" if built.written else text_difference(earlier, built.pdf):
            message = f"built from the archive alone, it has other text, {difference}"
            raise failure(built.workspace.document.main, None, message, hint)
    return documents
