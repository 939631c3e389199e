"""Typed numbers that a result used to give, and no longer does.

Git's history of the records knows what a number used to match. What it cannot know is written
beside the records: a match that was never committed, and one that has gone stale, which must
outlive a shallow clone. So a build of committed, sound work writes nothing.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from factpress.base.cache import Memo
from factpress.base.diagnostics import Failure
from factpress.base.files import decode_text, text_or_empty, write_atomically
from factpress.base.git import Repository
from factpress.base.settings import Project
from factpress.base.tree import Disk
from factpress.checks.source.typed import TypedNumber, matches
from factpress.checks.source.typed.matches import Known, KnownNumbers, Match
from factpress.checks.source.typed.quantities import is_year
from factpress.data.constants import CONSTANTS_FILE, parse_constants
from factpress.render.rendering import Rendering
from factpress.results.facts import Facts
from factpress.results.record import PRIVATE_FOLDER, RESULTS_FOLDER, is_private, parse_record
from factpress.values.keys import parts

_MOST_VERSIONS = 200  # of records, newest first
_LARGEST_TABLE = 2000  # cells; in a larger one, a match is taken for chance
_FREQUENT = 3  # a digit that a document has more often matches by chance
_CHANCE, _CREDIBLE, _NAMED = range(3)  # how strongly a match ties a number to a result
_YEAR_KEY = re.compile(r"(?<![a-z])(?<!by_)(?<!per_)(?:years?|dates?|yr|since)(?![a-z])", re.I)
_LEVELS = re.compile(r"0?\.(?:0*1|05)|(?:1|5|10|90|95|99)%")
_SETS_LEVEL = re.compile(
    r"\b(?:level|threshold|alpha|denotes?|considered|deemed|significance|confidence|credible|Cr?I)"
    r"s?\b|(?:\*|†|\\ast|\\dagger)\W*[pP]\W*<"
)


class Stale(NamedTuple):
    """What has become of the results that gave a number."""

    lost: list[Match]  # those that fit it best, of all that no longer give it. Mostly none.
    is_certain: bool  # otherwise another result gives the number just as credibly
    to_note: list[Match]  # what git does not know, or may forget


class _Note(NamedTuple):
    """One line of a file of notes."""

    typed: str  # see `_name`
    file: str
    key: str
    among: int
    format: str
    factor: float = 1


_Weigh = Callable[[Known | Match], int]
_watches: dict[str, "_Watch"] = {}  # the latest for each main file


def find_stale(
    rendering: Rendering, facts: Facts, numbers: Sequence[TypedNumber]
) -> dict[TypedNumber, Stale]:
    """The stale ones among a document's `numbers`. Notes what the others match, for later."""
    project, document = rendering.files.project, rendering.document
    if not (facts.records or facts.constants):
        return {}
    file = f"typed/{document.name}.jsonl"
    tracked, private = (project.root / top / file for top in (RESULTS_FOLDER, PRIVATE_FOLDER))
    # A note outlives its number if the file was not read, as when only TeX sees it being loaded.
    names, read = set(map(_name, numbers)), rendering.files.checksums
    secrets = list(_read_notes(private))
    notes = [n for n in [*_read_notes(tracked), *secrets] if n.typed in names or n.file not in read]
    answers = list(_Watch.of(rendering, facts, numbers).answers(numbers, notes)) if numbers else []
    is_saved = isinstance(rendering.files.tree, Disk)
    if rendering.complete and is_saved and document in project.documents.values():
        notes += (_Note(_name(x), x.file, *m[:4]) for x, stale in answers for m in stale.to_note)
        secrets += (note for note in notes if is_private(project.root, parts(note.key)[0]))
        _write_notes(private, {*notes} & {*secrets})
        _write_notes(tracked, {*notes} - {*secrets})
    return {typed: stale for typed, stale in answers if stale.lost}


@dataclass
class _Watch:
    """Compares a document's numbers with today's results, and with those in git's history."""

    project: Project
    files: set[str]  # that have typed numbers
    printed: set[str]  # the keys of the table cells that the document prints
    facts: Facts = field(compare=False)
    last: dict[Hashable, Stale] = field(default_factory=dict, compare=False)

    @staticmethod
    def of(rendering: Rendering, facts: Facts, numbers: Sequence[TypedNumber]) -> "_Watch":
        """The document's latest, if that is still good."""
        project, printed = rendering.files.project, {k for use in rendering.uses for k in use.cells}
        new = _Watch(project, {typed.file for typed in numbers}, printed, facts)
        old = _watches.get(rendering.document.main, new)
        is_good = old is not new and old == new and old.facts is facts
        # A commit changes no result, so an editor need not ask git after each keystroke.
        if is_good and isinstance(rendering.files.tree, Disk):
            is_good = old.history.head == Repository(project.root).find()
        watch = _watches[rendering.document.main] = old if is_good else new
        return watch

    @cached_property
    def history(self) -> "_History":
        return _History(self.project, self.files)

    @cached_property
    def today(self) -> KnownNumbers:
        """It is stored, so that an edit of prose decodes no result."""
        stamp = [{name: x.checksum for name, x in self.facts.records.items()}, self.facts.constants]
        memo = Memo[KnownNumbers](self.project, "typed/today", stamp)
        return memo.load_or_make(lambda: KnownNumbers(_watched(self.facts)))

    def answers(
        self, numbers: Sequence[TypedNumber], notes: list[_Note]
    ) -> Iterator[tuple[TypedNumber, Stale]]:
        """The last answers are kept, so that only the numbers near an edit are looked up again."""
        repeats, noted = Counter(typed.text for typed in numbers), defaultdict(list)
        for note in notes:
            noted[note.typed].append(Match(*note[2:]))
        earlier, self.last = self.last, {}
        for x in numbers:
            known = repeats[x.text] > _FREQUENT, tuple(noted[_name(x)])
            question = known, x.written, x.english, x.role, x.mode, x.before, x.after, x.sentence
            answer = self.last[question] = earlier.get(question) or self._answer(x, *known)
            yield x, answer

    def _answer(self, typed: TypedNumber, is_frequent: bool, noted: Sequence[Match]) -> Stale:
        weigh = _weigher(typed, is_frequent, self.printed)
        past = [*filter(weigh, noted), *self.history.matches(typed, weigh)]
        now = self.today.matches(typed, weigh)
        known = {match.key for match in past if not match.blob or self.history.shows(typed, match)}
        unknown = [match for match in now if match.key not in known]
        holding = {match.key for match in self.today.matches(typed)} if past else set()
        lost = [m for m in past if m.key not in holding and m.key in self.today.keys]
        # A key that is gone counts too, unless another gives the number: then it was renamed.
        if typed.role == "quantity" and not holding:
            hidden = {m.key for m in past if self.facts.lacks_part_of(parts(m.key)[0])}
            lost = [m for m in past if m.key in self.today.keys or m.key not in hidden]
        best = max(map(weigh, lost), default=_CHANCE)
        lost = [match for match in lost if weigh(match) == best]
        if best > max(map(weigh, now), default=_CHANCE):
            return Stale(lost, True, unknown + [match for match in lost if match.blob])
        is_suspect = typed.is_distinctive or typed.numeral.relation
        return Stale(lost if is_suspect else [], False, unknown)


def _weigher(typed: TypedNumber, is_frequent: bool, printed: Container[str]) -> _Weigh:
    """A function that says how strongly a match ties this number to a result."""
    may_be_year = is_year(typed.text) and typed.role != "quantity"
    digits, context = typed.numeral.digits, typed.sentence
    is_level = _LEVELS.fullmatch(typed.english) and _SETS_LEVEL.search(context)
    is_common = len(typed.text) == 1 and (digits in "01" or is_frequent or typed.role != "quantity")
    if is_unlikely := typed.role == "unlikely":  # "three sites" counts, "for three reasons" not
        context = " ".join(re.split(r"[^\w\s-]", typed.after)[0].split()[:2])

    def weigh(match: Known | Match) -> int:
        if may_be_year and _YEAR_KEY.search(match.key):
            return _CHANCE
        if matches.is_named(match.key, context):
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

    def __init__(self, project: Project, files: set[str]) -> None:
        self.repository = Repository(project.root)
        self.head = self.repository.find()
        files = {"*.tex", *(file for file in files if not file.startswith("../"))}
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
        spelling = re.escape(typed.written)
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


def _watched(facts: Facts, blob: str = "") -> Iterator[Known]:
    """`tests` is left out: it counts over all records, and git gives them one at a time."""
    numbers = matches.known_numbers(facts.leaves(), blob)
    return (k for k in numbers if k.among <= _LARGEST_TABLE and not k.key.startswith("tests."))


def _name(typed: TypedNumber) -> str:
    """The same for every spelling of a number, wherever it moves."""
    return f"{typed.numeral.relation}{typed.numeral.number}{typed.numeral.unit}"


def _read_notes(path: Path) -> Iterator[_Note]:
    for line in text_or_empty(path).splitlines():
        with suppress(ValueError, TypeError):  # such as a merge's marker
            yield _Note(**json.loads(line))


def _write_notes(path: Path, notes: set[_Note]) -> None:
    if lines := sorted(f"{json.dumps(note._asdict())}\n" for note in notes):
        write_atomically(path, "".join(lines))
    else:
        path.unlink(missing_ok=True)
