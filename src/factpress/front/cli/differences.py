"""A difference as text, as Markdown or as JSON."""

import json
import re
from collections.abc import Iterator, Sized

from factpress.base.diagnostics import first_few
from factpress.front.cli.printing import counted, print_lines
from factpress.trace.diff import ClaimChange, Difference, InputChange, Location, NumberChange
from factpress.trace.wording import on_pages
from factpress.values.keys import parts
from factpress.writers.markdown import escape

FORMATS = ("text", "markdown", "json")

_VERDICTS = {True: "holds", False: "FALSE", None: "not made"}
_MOST_NAMED = 4


def print_difference(difference: Difference, format: str = "text") -> None:
    if format == "json":
        print_lines([json.dumps(difference, default=vars, indent=1)])
    else:
        print_lines(_markdown(difference) if format == "markdown" else _text(difference))


def _sections(difference: Difference) -> dict[tuple[str, ...], list[list[str]]]:
    """The rows of each section that has any, by its title and then its columns' names."""
    numbers, columns = difference.numbers, ("Value", "Old", "New", "Where")
    moved = [number for number in numbers if None not in (number.old, number.new)]
    sections = {
        ("Sentences to reread", "Sentence", *columns[1:]): [
            [f'"{one.sentence}"', one.old, one.new, f"{one.file}:{one.line}: {one.why}"]
            for one in difference.reread
        ],
        ("Claims", "Claim", *columns[1:]): list(map(_claim, difference.claims)),
        ("Numbers that moved", *columns): list(map(_number, moved)),
        ("New numbers", *columns): [_number(n) for n in numbers if n.old is None],
        ("Numbers that are gone", *columns): [_number(n) for n in numbers if n.new is None],
        ("Figures", "File", "Change"): list(map(list, difference.figures.items())),
        ("Steps' files", "File", "Change"): list(map(list, difference.outputs.items())),
        ("Data and code", "Input", "Change"): list(map(_input, difference.inputs)),
    }
    return {heading: rows for heading, rows in sections.items() if rows}


def _claim(claim: ClaimChange) -> list[str]:
    return [f'"{claim.sentence}"', _VERDICTS[claim.old], _VERDICTS[claim.new], _where(claim.places)]


def _number(number: NumberChange) -> list[str]:
    texts = ("(none)" if text is None else text for text in (number.old, number.new))
    return [_name(number), *texts, _where(number.places, gone=number.new is None)]


def _name(number: NumberChange) -> str:
    """A loop's variable says little, so the one key behind it is named too."""
    name, keys = number.expression, ", ".join(number.keys)
    if number.old_keys:
        return f"{name} (was {', '.join(number.old_keys)}, now {keys})"
    if len(number.keys) == 1 and parts(keys) != parts(name.partition("|")[0].strip()):
        only_names_it = re.fullmatch(r"[\w.]+(\[[^]]+][\w.]*)*", name)
        name = keys if only_names_it else name if keys in name else f"{name} ({keys})"
    return name + (f" [{', '.join(number.cell)}]" if number.cell else "")


def _where(places: list[Location], gone: bool = False) -> str:
    return "; ".join(
        f"{place.document if gone and not place.pages else on_pages(place.document, place.pages)}"
        f" ({place.file}:{place.line})"
        for place in places
    )


def _input(change: InputChange) -> list[str]:
    readers = first_few(change.read_by, _MOST_NAMED)
    what = f"{change.change}; read by {readers}" if readers else change.change
    return [f"{change.kind} {change.name}", what]


def _summary(difference: Difference) -> Iterator[str]:
    since = f"Since {difference.revision}"
    if not difference.commit.startswith(difference.revision):
        since += f" ({difference.commit[:7]})"
    counts: dict[str, Sized] = {
        "number": difference.numbers,
        "claim": difference.claims,
        "figure": difference.figures,
        "step output": difference.outputs,
    }
    changed = ", ".join(counted(len(found), noun) for noun, found in counts.items() if found)
    yield f"{since}: {changed or 'no printed number, claim or figure'} changed."
    if sentences := {(one.file, one.sentence) for one in difference.reread}:
        yield f"Reread {counted(len(sentences), 'sentence')}, whose words may no longer fit."
    if difference.unseen:
        yield f"{counted(difference.unseen, 'value')} moved too little to print differently."
    yield from dict.fromkeys(difference.notes)


def _text(difference: Difference) -> Iterator[str]:
    for (title, *_), rows in _sections(difference).items():
        yield title
        for name, first, *rest in rows:
            yield f"  {name}: {first}" + (f" -> {rest[0]}\n      {rest[1]}" if rest else "")
        yield ""
    yield from _summary(difference)


def _markdown(difference: Difference) -> Iterator[str]:
    yield "\n".join(map(escape, _summary(difference)))
    for (title, *header), rows in _sections(difference).items():
        yield f"\n### {title}\n"
        for row in (header, ["---"] * len(header), *(map(escape, row) for row in rows)):
            yield f"| {' | '.join(row)} |"
