"""What a document reads of the results and of their files, and no more."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from factpress.base.cache import Memo, signatures
from factpress.base.diagnostics import Failure, has_errors
from factpress.base.files import digest
from factpress.base.settings import Document, Project
from factpress.pipeline import documents
from factpress.results.blanking import LABELS, LAYOUT, Blanker
from factpress.results.discover import Catalogue
from factpress.results.facts import Facts, load_facts
from factpress.results.partial import SIZE, fewest, key_of
from factpress.results.reducing import NAMED_TESTS, TESTS, Reading
from factpress.values.codec import encode
from factpress.values.keys import lineage, parts, walk
from factpress.values.printed import Grid
from factpress.values.value import StoredTable, as_value, is_single

if TYPE_CHECKING:
    from factpress.render.rendering import Rendering

_COUNTS = ("count", "significant", "holm", "bh")  # of `tests`


def current_reading(
    project: Project, catalogue: Catalogue, document: Document, private: Collection[str]
) -> Reading:
    """From the document's last build if that is of today's text, and else without TeX."""
    stamp = [documents.facts_stamp(project, catalogue), sorted(private)]
    memo: Memo[Reading] = Memo(project, f"documents/{document.name}/reading", stamp)
    if reading := memo.load():
        return reading
    from factpress.pipeline.built import render_document

    last = documents.last_build(project, document)
    with suppress(Failure):  # a mistake in the constants, which the build reports
        built = documents.current_build(project, document, catalogue)
        workspace, facts = documents.workspace_of(project, document), load_facts(project, catalogue)
        rendering = built.rendering if built else render_document(workspace, facts)
        reading = replace(
            reading_of(rendering, facts, private),
            files=built.loaded_files if built and not has_errors(built.findings) else None,
            is_complete=rendering.complete and last.path.exists(),  # TeX may load more files
        )
        inputs = rendering.read_set | signatures(project, [project.relative(last.path)])
        memo.save(reading, inputs)
    return reading or Reading()


def reading_of(rendering: Rendering, facts: Facts, private: Collection[str]) -> Reading:
    """What a rendering needs of the analyses whose names are in `private`."""
    needs = {need for need in rendering.needs if parts(key_of(need))[0] in private}
    # A corrected p-value is computed from the one that holds it.
    holders = (lineage(need)[-2] for need in needs if need.endswith((".holm", ".bh")))
    needs |= {key for key in holders if key in facts.tests.adjusted}
    is_sound = not has_errors(rendering.diagnostics)
    reading = Reading({*fewest(needs), *_tests(rendering.needs)}, is_sound=is_sound)
    if not (reading.is_sound and needs):
        return reading
    # The stamp has the expressions and not the prose, so that editing that renders nothing again.
    blocks = [re.findall(r"\\BLOCK.*", text) for text in rendering.sources.values()]
    uses = [use.expression for use in rendering.uses]
    stamp = [[record.checksum for record in facts.records.values()], sorted(needs), blocks, uses]
    memo: Memo[Reading] = Memo(rendering.files.project, f"blanks/{rendering.document.name}", stamp)
    return memo.load_or_make(lambda: _with_blanks(reading, rendering, facts, needs))


def _tests(needs: Collection[str]) -> Iterator[str]:
    """`tests` and each corrected p-value need the p-values of every analysis."""
    for need in needs:
        first, *rest = parts(key_of(need))
        if first == "tests" and rest != ["alpha"]:
            is_count = need != key_of(need) or (rest and rest[-1] in _COUNTS)
            yield TESTS if is_count else NAMED_TESTS
        elif rest[-1:] in (["holm"], ["bh"]):
            yield TESTS


def _with_blanks(reading: Reading, rendering: Rendering, facts: Facts, needs: set[str]) -> Reading:
    """A loop or a filter asks for a whole table, and may look at little of it.

    The rest is left out wherever the document then renders as before.
    """
    from factpress.pipeline.built import render_document

    workspace = documents.workspace_of(rendering.files.project, rendering.document)
    grids = [(use, use.printed) for use in rendering.uses if isinstance(use.printed, Grid)]
    printed = {read for use, grid in grids if not grid.is_part for read in use.reads}
    picked = {read + LAYOUT for use, grid in grids if grid.is_part for read in use.reads}
    needs = needs | {cell for use, grid in grids if grid.is_part for cell in use.cells}
    asked = (key for key in {*reading.needs} - printed if key in needs and key == key_of(key))
    said = _says(rendering)
    for key in _holders(facts, asked):
        name, inside = parts(key)[0], walk(facts.find(key), key)
        found = (k for k, x in inside if (k in needs and is_single(x)) or k + SIZE in needs)
        used = {outer for inner in (key, *found) for outer in lineage(inner)}
        used |= picked & {key + LAYOUT}
        for labels in LABELS:
            blanked = Blanker(used).within(facts[name], name, {key: labels})
            if encode(blanked, name) == encode(facts[name], name):
                break
            if _says(render_document(workspace, facts.replacing(name, blanked))) == said:
                others = {need for need in reading.needs if key not in lineage(key_of(need))}
                need = f"{key}|some({labels}, {digest(sorted(used))[:8]})"
                reading = replace(reading, needs={*others, need}, used={**reading.used, need: used})
                break
    return reading


def _holders(facts: Facts, keys: Iterable[str]) -> list[str]:
    """The keys of the lists, mappings and tables among these. A column stands for its table."""
    found = set()
    for key in keys:
        outer = lineage(key)[-2:][0]
        found.add(outer if isinstance(as_value(facts.find(outer)).value, StoredTable) else key)
    return sorted(key for key in found if not is_single(facts.find(key)))


def _says(rendering: Rendering) -> object:
    texts = [piece.text for piece in rendering.pieces]
    verdicts = [use.value for use in rendering.uses if use.kind == "holds"]
    return texts, verdicts, has_errors(rendering.diagnostics)
