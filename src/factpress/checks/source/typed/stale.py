"""Typed numbers that a result used to give, and no longer does.

Git's history of the records knows what a number used to match. What it cannot know is written
beside the records: a match that was never committed, and one that has gone stale, which must
outlive a shallow clone. So a build of committed, sound work writes nothing.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from factpress.base.cache import Memo
from factpress.base.diagnostics import Failure
from factpress.base.files import decode_text, read_text, write_atomically
from factpress.base.git import Repository
from factpress.base.settings import Project
from factpress.base.tree import Disk
from factpress.checks.source.typed import TypedNumber
from factpress.checks.source.typed.matches import Known, KnownNumbers, Match, known_numbers
from factpress.checks.source.typed.quantities import is_year
from factpress.checks.source.typed.words import is_named
from factpress.data.constants import CONSTANTS_FILE, parse_constants
from factpress.render.rendering import Rendering
from factpress.results.facts import Facts
from factpress.results.record import PRIVATE_FOLDER, RESULTS_FOLDER, is_private, parse_record
from factpress.values.keys import parts

_Weigh = Callable[[Known | Match], int]

_MOST_VERSIONS = 200  # of records, newest first
_LARGEST_TABLE = 2000  # cells; in a larger one, a match is taken for chance
_CHANCE, _CREDIBLE, _NAMED = range(3)  # how strongly a match ties a number to a result
_YEAR_KEY = re.compile(r"(?<![a-z])(?<!by_)(?<!per_)(?:years?|dates?|yr|since)(?![a-z])", re.I)
_LEVELS = re.compile(r"0?\.(?:0*1|05)|(?:1|5|10|90|95|99)%")
_SETS_LEVEL = re.compile(
    r"\b(?:level|threshold|alpha|denotes?|considered|deemed|significance|confidence|credible|Cr?I)"
    r"s?\b|(?:\*|†|\\ast|\\dagger)\W*[pP]\W*<"
)


class Stale(NamedTuple):
    typed: TypedNumber
    matches: list[Match]  # the lost results that fit it best
    is_certain: bool  # otherwise another result gives the number just as credibly


class _Note(NamedTuple):
    name: str  # of the number: see `_name`
    file: str
    match: Match


def find_stale(rendering: Rendering, facts: Facts, numbers: Sequence[TypedNumber]) -> list[Stale]:
    """The stale ones among a document's `numbers`. Notes what the others match, for later."""
    project, document = rendering.files.project, rendering.document
    if not (facts.records or facts.constants):
        return []
    file = f"typed/{document.name}.jsonl"
    tracked, private = (project.root / top / file for top in (RESULTS_FOLDER, PRIVATE_FOLDER))
    # A note outlives its number if the file was not read, as when only TeX sees it being loaded.
    names, read = set(map(_name, numbers)), rendering.files.checksums
    secrets = list(_read_notes(private))
    notes = [n for n in [*_read_notes(tracked), *secrets] if n.name in names or n.file not in read]
    noted, found = defaultdict(list), []
    for note in notes:
        noted[note.name].append(note.match)
    today, history = _today(project, facts), _History(project, numbers)
    keys, repeats = {known.key for known in today.sorted}, Counter(t.text for t in numbers)
    printed = {key for use in rendering.uses for key in use.cells}
    for typed in numbers:
        name, weigh = _name(typed), _weigher(typed, repeats[typed.text], printed)
        past = [*filter(weigh, noted[name]), *history.matches(typed, weigh)]
        now = today.matches(typed, weigh)
        known = {match.key for match in past if not match.blob or history.shows(typed, match)}
        notes += (_Note(name, typed.file, match) for match in now if match.key not in known)
        holding = {match.key for match in today.matches(typed)} if past else set()
        # A key that is gone has only been renamed, if any other gives the number.
        may_be_gone = typed.role == "quantity" and not holding
        lost = [m for m in past if m.key not in holding and (m.key in keys or may_be_gone)]
        lost = [m for m in lost if m.key in keys or not facts.lacks_part_of(parts(m.key)[0])]
        best = max(map(weigh, lost), default=_CHANCE)
        lost = [match for match in lost if weigh(match) == best]
        if best > max(map(weigh, now), default=_CHANCE):
            found.append(Stale(typed, lost, is_certain=True))
            notes += (_Note(name, typed.file, match) for match in lost if match.blob)
        elif lost and (typed.is_distinctive or typed.numeral.relation):
            found.append(Stale(typed, lost, is_certain=False))
    is_saved = isinstance(rendering.files.tree, Disk)
    if rendering.complete and is_saved and document in project.documents.values():
        secrets = [
            n for n in notes if n in secrets or is_private(project.root, parts(n.match.key)[0])
        ]
        _write_notes(private, secrets)
        _write_notes(tracked, [note for note in notes if note not in secrets])
    return found


def _weigher(typed: TypedNumber, repeats: int, printed: Container[str]) -> _Weigh:
    """A function that says how strongly a match ties this number to a result.

    Args:
        typed: The number.
        repeats: How often the document has it.
        printed: The keys of the table cells that the document prints.
    """
    may_be_year = is_year(typed.text) and typed.role != "quantity"
    digits, context = typed.numeral.digits, typed.sentence
    is_level = _LEVELS.fullmatch(typed.english) and _SETS_LEVEL.search(context)
    is_common = len(typed.text) == 1 and (digits in "01" or repeats > 3 or typed.role != "quantity")
    if is_unlikely := typed.role == "unlikely":  # "three sites" counts, "for three reasons" not
        context = " ".join(re.split(r"[^\w\s-]", typed.after)[0].split()[:2])

    def weigh(match: Known | Match) -> int:
        if may_be_year and _YEAR_KEY.search(match.key):
            return _CHANCE
        if is_named(match.key, context):
            return _NAMED
        if is_unlikely or is_level or is_common:
            return _CHANCE
        # Among more values than this, many a number of its length would match one of them.
        most = max(10 ** (len(digits) - 1), 300 if len(parts(match.key)) <= 2 else 30)
        is_quoted = len(digits) > 2 and match.key in printed
        return _CREDIBLE if match.among <= most or is_quoted else _CHANCE

    return weigh


class _History:
    """The results in git's history, and whether a number was typed while they held."""

    def __init__(self, project: Project, numbers: Sequence[TypedNumber]) -> None:
        self.repository = Repository(project.root)
        self.head = self.repository.find() if numbers else None
        files = {"*.tex", *(typed.file for typed in numbers if not typed.file.startswith("../"))}
        self._latex_at = cache(lambda at: self.repository.ask("grep", "-h", "", at, "--", *files))
        self._last_commit_with = cache(self._find_commit)
        self.known = KnownNumbers([])
        if self.head:
            patterns = [f"{RESULTS_FOLDER}/*.json", CONSTANTS_FILE]
            versions = Memo[dict[str, str]](project, "typed/versions", self.head).load_or_make(
                lambda: self.repository.versions(patterns, _MOST_VERSIONS)
            )
            memo = Memo[KnownNumbers](project, "typed/history", list(versions))
            self.known = memo.load_or_make(lambda: self._read(versions))

    def matches(self, typed: TypedNumber, weigh: _Weigh) -> Iterator[Match]:
        """The earlier results that gave a number while it was typed, or that leave no doubt."""
        is_telling = typed.role == "quantity" and typed.is_distinctive
        for match in self.known.matches(typed, weigh):
            if self.shows(typed, match) or (is_telling and not self.known.is_crowded(typed, match)):
                yield match

    def shows(self, typed: TypedNumber, match: Match) -> bool:
        """Whether the last commit with this result had the number in its LaTeX."""
        spelling = re.escape(typed.source.text[typed.start : typed.end])
        latex = self._latex_at(self._last_commit_with(match.blob)) or ""
        return bool(re.search(rf"{spelling}(?<![\d.]{spelling})(?!\.?\d)", latex))

    def _find_commit(self, blob: str) -> str | None:
        if blob in {entry.blob for entry in self.repository.entries(self.head).values()}:
            return self.head
        return f"{self.repository.ask('log', '-1', '--format=%H', f'--find-object={blob}')}^"

    def _read(self, versions: dict[str, str]) -> KnownNumbers:
        found: dict[tuple[str, float], Known] = {}
        for blob, file in reversed(versions.items()):
            with suppress(Failure):  # a mistake in an old commit is no concern of this check
                content = self.repository.read(blob)
                if file == CONSTANTS_FILE:
                    facts = Facts({}, parse_constants(decode_text(content)))
                else:
                    record = parse_record(content, file)
                    facts = Facts({PurePosixPath(file).stem: record} if record else {}, {})
                found |= {(known.key, known.number): known for known in _watched(facts, blob)}
        return KnownNumbers(found.values())


def _today(project: Project, facts: Facts) -> KnownNumbers:
    """Cached, so that an edit of prose decodes no result."""
    stamp = [{name: record.checksum for name, record in facts.records.items()}, facts.constants]
    memo = Memo[KnownNumbers](project, "typed/today", stamp)
    return memo.load_or_make(lambda: KnownNumbers(_watched(facts)))


def _watched(facts: Facts, blob: str = "") -> Iterator[Known]:
    """`tests` is left out: it counts over all records, and git gives them one at a time."""
    numbers = known_numbers(facts.leaves(), blob)
    return (k for k in numbers if k.among <= _LARGEST_TABLE and not k.key.startswith("tests."))


def _name(typed: TypedNumber) -> str:
    """The same for every spelling of a number, wherever it moves."""
    return f"{typed.numeral.relation}{typed.numeral.number}{typed.numeral.unit}"


def _read_notes(path: Path) -> Iterator[_Note]:
    for line in read_text(path).splitlines() if path.is_file() else ():
        with suppress(ValueError, TypeError, KeyError, AttributeError):  # such as a merge's marker
            note = json.loads(line)
            yield _Note(note.pop("typed"), note.pop("file"), Match(**note))


def _write_notes(path: Path, notes: list[_Note]) -> None:
    fields = ("typed", "file", "key", "among", "format", "factor")
    lines = {json.dumps(dict(zip(fields, (*n[:2], *n.match), strict=False))) for n in notes}
    if lines:
        write_atomically(path, "".join(f"{line}\n" for line in sorted(lines)))
    else:
        path.unlink(missing_ok=True)
