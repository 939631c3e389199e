"""`factpress verify`: rebuild a release from its archive, and compare."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from factpress.base.system import temporary_folder
from factpress.data.fetch import MIRROR_VARIABLE
from factpress.front.cli.printing import Console, counted, print_diagnostics, tasks_in_words
from factpress.share.packing import by_name
from factpress.share.release.archive import unpack
from factpress.share.release.verify import ROOM, Verification

_WARNING = "runs the archive's code, with your permissions"


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = f"This {_WARNING}. {MIRROR_VARIABLE} may name a folder of withheld data."
    parser.add_argument("archive", type=Path, metavar="ARCHIVE", help="a release's archive.zip")
    parser.add_argument(
        "--frozen", action="store_true", help="run no analysis or step; check the records instead"
    )


def run(arguments: Namespace) -> int:
    with temporary_folder() as temporary:
        folder = Path(temporary, *["in"] * ROOM, "archive").resolve()
        manifest = unpack(arguments.archive, folder)
        doi = f", doi:{manifest.doi}" if manifest.doi else ""
        print(f"Commit {manifest.commit[:12]}, {manifest.date}{doi}.")
        print(f"The checksums of {counted(len(by_name(folder)), 'file')} match.")
        doing = "Building from the records" if arguments.frozen else "Recomputing"
        print(f"{doing}. This {_WARNING}.", flush=True)
        found = Verification(folder, manifest, Console(to_stderr=True), arguments.frozen)
        found.run()
    print(f"Recomputed {counted(found.values, 'value')} that match.")
    for name, reasons in found.documents.items():
        same = "text, and other bytes:" if reasons else "bytes."
        print(f"{name} has the same {same}", *reasons, sep="\n  ")
    if found.without_data:
        tasks = tasks_in_words(found.without_data)
        print(f"Not recomputed, because the archive lacks their data: {tasks}.")
    if found.from_records:
        tasks = tasks_in_words(found.from_records)
        print(f"Not recomputed, because they are slow or frozen: {tasks}.")
    sys.stdout.flush()
    print_diagnostics(mistakes := [*found.mismatches, *found.cannot_run])
    if mistakes:
        print("The archive does not reproduce." if found.mismatches else "Not verified.")
    else:
        print("Verified in part." if found.without_data or found.from_records else "Verified.")
    return int(bool(mistakes))
