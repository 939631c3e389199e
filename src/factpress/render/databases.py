"""The entries of the project's .bib files. Each file is parsed once for each content."""

from collections.abc import Iterable
from functools import partial

from factpress.base.cache import Memo, checksum
from factpress.base.files import digest, read_text
from factpress.base.settings import Project
from factpress.syntax.bib.entries import Dialect, Entry, parse


def all_entries(project: Project, files: Iterable[str], dialect: Dialect) -> list[Entry]:
    """Every entry of `files`, which are paths from the root.

    A library can be huge, so a caller keeps what it needs of them in a `Memo` of its own.
    """
    entries = []
    for file in dict.fromkeys(files):
        name = f"bibliographies/{digest([file, dialect.program])[:20]}"
        memo = Memo[list[Entry]](project, name, checksum(project, project.root / file))
        entries += memo.load_or_make(partial(_parsed, project, file, dialect))
    return entries


def _parsed(project: Project, file: str, dialect: Dialect) -> list[Entry]:
    return parse(file, read_text(project.root / file), dialect)
