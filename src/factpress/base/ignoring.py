"""Keep the project's .gitignore such that git takes the records, and nothing private."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from factpress.base.files import decode_text, text_or_empty, write_atomically
from factpress.base.git import Repository
from factpress.base.line_ends import line_end_of

IGNORE_FILE = ".gitignore"
_START = "# Made from private data, and read by no document. factpress writes these lines."
_END = "# End of the lines that factpress writes."
_BLOCK = re.compile(rf"^{re.escape(_START)}\n(.*?)^{re.escape(_END)}\n?", re.M | re.S)
_KEPT = ("data/results/", "data/results/**", "data/sources.toml", "data/constants.toml")


def add_usual_rules(root: Path, folders: Collection[str]) -> list[str]:
    """Have git ignore these folders, and not the records. Returns the rules that were lacking."""
    record, other = "data/results/any.json", "data/any"
    # To git, a link is no folder.
    places = [name if (root / name).is_symlink() else f"{name}/" for name in folders]
    probes = {f"{place}any" if place.endswith("/") else place: place for place in places}
    ignored = Repository(root).ignored([record, other, *probes])
    text, rules = _text(root), []
    if record in ignored and "data/results" not in text:  # else it is the author's wish
        rules += ["!/data/", "/data/*"] if other in ignored else []
        rules += (f"!/{name}" for name in _KEPT)
    rules += (f"/{place}" for probe, place in probes.items() if probe not in ignored)
    if rules := [] if set(rules) <= {*text.splitlines()} else rules:
        _write(root, text + "".join(f"{rule}\n" for rule in rules))
    return rules


def take_back_rule(root: Path, folder: str, before: bytes | None) -> None:
    """Restore the file as it was `before`, if it has only gained a rule for an absent folder."""
    if before is None or os.path.lexists(root / folder):
        return
    if _text(root).splitlines() == [*decode_text(before).splitlines(), f"/{folder}/"]:
        write_atomically(root / IGNORE_FILE, before)
        if not before:
            (root / IGNORE_FILE).unlink()


def hide(
    root: Path, names: Collection[str], shown: Collection[str], *, adding: bool = False
) -> list[str]:
    """Have git ignore these files or patterns, except `shown`. Returns those that it had tracked.

    These leave git's index and stay on disk, since no rule would keep their changes out of it.
    With `adding`, what was hidden before stays so.
    """
    text, repository = _text(root), Repository(root)
    rules = [_rule(name) for name in sorted(names) if name not in shown]
    if any("*" in rule for rule in rules):
        rules += (f"!{_rule(name)}" for name in sorted(shown))
    before = _BLOCK.search(text)
    lines = dict.fromkeys(
        [".*.partial", *rules, *(before[1].splitlines() if before and adding else ())]
    )
    block = "\n".join([_START, *lines, _END, ""]) if names or (before and adding) else ""
    if block != (before[0] if before else ""):
        _write(root, _BLOCK.sub("", text) + block)
        # One that left the index a moment ago, before a document was known to read it, returns.
        if again := [name for name in shown if before and _rule(name) in before[1].splitlines()]:
            repository.ask("--literal-pathspecs", "reset", "-q", "--", *again)
    if tracked := sorted(repository.held({*names} - {*shown})) if rules else []:
        repository.run("update-index", "--force-remove", "--", *tracked)
    return tracked


def _rule(name: str) -> str:
    return "/" + re.sub(r"([\[?\\]| $)", r"\\\1", name)


def _text(root: Path) -> str:
    text = text_or_empty(root / IGNORE_FILE)
    return f"{text}\n" if text and not text.endswith("\n") else text


def _write(root: Path, text: str) -> None:
    path = root / IGNORE_FILE
    write_atomically(path, text.replace("\n", line_end_of(path)))
