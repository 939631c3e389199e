"""Decides what an export may take from the author's machine, and says why.

A key is a path into the results, and a file is named from the project's root. What git tracks is
decided in `results.reducing`, by the same rules of `results.privacy`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from factpress.base.settings import CITATION_FILE, SETTINGS_FILE, Project
from factpress.data.constants import CONSTANTS_FILE
from factpress.data.pins import PINS_FILE, load_pins
from factpress.results.discover import Catalogue
from factpress.results.facts import Facts, earlier_nodes, load_facts
from factpress.results.freshness import pinned_files
from factpress.results.partial import fewest, key_of
from factpress.results.privacy import Privacy, is_shared, is_shared_file, paths_read, private_paths
from factpress.results.record import PRIVATE_FOLDER, load_tracked
from factpress.values.keys import lineage, parts
from factpress.values.value import StoredTable, as_value, is_single, unrounded

if TYPE_CHECKING:
    from factpress.pipeline.built import BuiltDocument
    from factpress.render.rendering import Rendering, Use

# The ledger, the audit page and Zenodo count as the archive.
Place = Literal["overleaf", "archive", "arxiv"]

README_OR_LICENCE = re.compile(r"(?i)(readme|licen[cs]e|copying)([.-][^/]*)?")
_DESCRIBES_THE_PROJECT = re.compile(
    rf"{README_OR_LICENCE.pattern}|[^/]*[.-]lock(\.\w+)?|requirements[^/]*\.(txt|in)"
    r"|pylock[^/]*\.toml|environment\.ya?ml|manifest\.toml"
)
# TeX may read such a file of private rows, and print one column of it.
_DATA_ENDINGS = (".csv", ".tsv", ".dat", ".data", ".txt", ".tab", ".table", ".json")
_READ_BY_PRODUCERS = ("code", "notebooks", "files", "exists", "links")


@dataclass(frozen=True)
class Verdict:
    """It is true if the thing may leave. `why` is a clause, such as "a page prints it"."""

    leaves: bool
    why: str

    def __bool__(self) -> bool:
        return self.leaves


@dataclass(eq=False)
class Door:
    """What may leave along with some documents."""

    project: Project
    catalogue: Catalogue
    built: Sequence[BuiltDocument] = ()  # the documents that leave
    rendered: Sequence[Rendering] = ()  # more, which TeX has not seen: all their values are printed

    @property
    def renderings(self) -> list[Rendering]:
        return [*(one.rendering for one in self.built), *self.rendered]

    def key(self, key: str, place: Place) -> Verdict:
        """Whether a result may go to a place, with all that is inside it."""
        path, private = parts(key), self.why_private(key)
        if self.is_shared(key):
            return Verdict(True, "`share` names it")
        is_printed = any(path[: end + 1] in self._printed for end in range(len(path)))
        if is_printed or (private and self._is_printed_label(key)):
            return Verdict(True, "a page prints it")
        if place == "arxiv":
            return Verdict(False, "no page prints it")
        if not private:
            is_wanted = place != "overleaf" or is_single(self._node(key))
            return Verdict(is_wanted, "it is public" if is_wanted else "no page prints it")
        return Verdict(False, f"no page prints it, and {private}")

    def file(self, name: str, place: Place) -> Verdict:
        """Whether a file may go to a place. A private record leaves reduced to its keys."""
        if name.startswith(f"{PRIVATE_FOLDER}/"):
            return Verdict(False, "it holds private results that no page prints")
        if self.is_shared_file(name):
            return Verdict(True, "`share` names it")
        private = self.why_private_file(name)
        is_data = name.lower().endswith(_DATA_ENDINGS)
        is_for_pages = not is_data or (name in self._privacy.makers and place == "overleaf")
        if name in self._loaded and (is_for_pages or not private):
            return Verdict(True, "a document reads it")
        if private:
            return Verdict(False, private)
        if place == "overleaf":
            return Verdict(True, "it is public")
        if place == "archive" and name in self._of_the_build:
            return Verdict(True, "the build reads or writes it")
        if place == "archive" and (name == CITATION_FILE or _DESCRIBES_THE_PROJECT.fullmatch(name)):
            return Verdict(True, "it describes the project")
        return Verdict(False, "the build does not read it")

    def why_private(self, key: str) -> str:
        """The private input behind a key, in words. Nothing if the key is public."""
        then = next(filter(None, map(self.earlier.get, lineage(key))), dict[str, Any]())
        if then.get("private"):
            return f"it was private at '{then['revision']}'"
        names = self._facts.analyses_behind([then.get("key", key)]) if self.private else []
        tasks = (self.catalogue.analyses[name].task for name in names)
        return next((self.private[task] for task in tasks if task in self.private), "")

    def why_private_file(self, name: str) -> str:
        """Likewise for an input, a figure or a step's output."""
        if maker := self._privacy.makers.get(name):
            return self.private.get(maker, "")
        if name in self._of_the_build:
            why = self._private_paths.get(name)
        else:
            why = private_paths(self.project, [name]).get(name)
        return f"it {why}" if why else ""

    def is_shared(self, key: str) -> bool:
        """Whether the setting `share` names this key, or something that holds it."""
        return is_shared(self.project, key)

    def is_shared_file(self, name: str) -> bool:
        return is_shared_file(self.project, name)

    @cached_property
    def private(self) -> dict[str, str]:
        """Why each private producer is private, by its task, such as "figure:ages"."""
        return self._privacy.reasons()

    @cached_property
    def private_inputs(self) -> dict[str, str]:
        """Why each private file or folder that a producer read is private, by its public name."""
        project, found = self.project, dict[str, str]()
        for producer, _ in self._privacy.records.values():
            if tracked := load_tracked(project.root, producer.kind, producer.name):
                read = {*paths_read(tracked.inputs), *pinned_files(project, tracked)}
                known = read.intersection(tracked.withheld.get("private", ()))
                found |= dict.fromkeys(known | tracked.names("unnamed"), "is not in git")
                found |= private_paths(project, read)
        return {name: f"it {found[name]}" for name in sorted(found.keys() - self._privacy.makers)}

    @cached_property
    def earlier(self) -> dict[str, dict[str, Any]]:
        """What the documents read with `at`, which is stored beside the records."""
        return {key: then for one in self.renderings for key, then in one.earlier.items()}

    @cached_property
    def keys_read(self) -> set[str]:
        """All that the documents need in order to build: for values, claims and loops."""
        needs = (need for rendering in self.renderings for need in fewest(rendering.needs))
        return {need for need in needs if need == key_of(need)}

    @cached_property
    def _earlier_nodes(self) -> dict[str, Any]:
        return earlier_nodes(self.earlier)

    @cached_property
    def _facts(self) -> Facts:
        return load_facts(self.project, self.catalogue)

    @cached_property
    def _privacy(self) -> Privacy:
        return Privacy(self.project, self.catalogue.producers)

    @cached_property
    def _loaded(self) -> set[str]:
        files = {file for rendering in self.renderings for file in rendering.sources}
        return files.union(*(one.loaded_files for one in self.built))

    @cached_property
    def _of_the_build(self) -> set[str]:
        files = {SETTINGS_FILE, CONSTANTS_FILE, PINS_FILE, "dodo.py", *self._privacy.makers}
        files |= {pin.path for pin in load_pins(self.project.root).values()} & self._loaded
        files |= {producer.file for producer in self.catalogue.producers}
        files |= {name for r in self.renderings for name, sha in r.files.checksums.items() if sha}
        for producer, record in self._privacy.records.values():
            files |= {producer.record_file, *pinned_files(self.project, record)}
            files |= record.names(*_READ_BY_PRODUCERS)
        return files

    @cached_property
    def _private_paths(self) -> dict[str, str]:
        return private_paths(self.project, self._of_the_build)

    @cached_property
    def _values_on_pages(self) -> list[Use]:
        uses = [use for rendering in self.rendered for use in rendering.uses]
        for one in self.built:
            placed = zip(one.rendering.uses, one.pages, strict=True)
            uses += [use for use, pages in placed if pages != [] or use.raw]  # it has no mark
        return [use for use in uses if use.kind == "val"]

    @cached_property
    def _printed(self) -> set[tuple[str, ...]]:
        return {parts(key) for use in self._values_on_pages for key in self._shown_by(use)}

    def _is_printed_label(self, key: str) -> bool:
        """Whether it is a row's own label, which a loop prints without naming its key."""
        label = as_value(self._node(key)).value
        is_own = isinstance(label, str | int) and str(label) == parts(key)[-1]
        return is_own and any(use.value == label for use in self._values_on_pages)

    def _shown_by(self, use: Use) -> Iterable[str]:
        """The results that a reader learns from a value. A difference or a mean reveals none."""
        if len(use.reads) != 1:
            return use.cells
        value = as_value(self._node(key := next(iter(use.reads))))
        if isinstance(table := value.value, StoredTable):
            return [key] if len(use.cells) >= len(table.rows) * len(table.columns) else use.cells
        is_verdict = isinstance(use.value, str | bool) and use.value != unrounded(value)
        return [key] if is_single(value) and not is_verdict else []

    def _node(self, key: str) -> object:
        return self._earlier_nodes[key] if key in self._earlier_nodes else self._facts.find(key)
