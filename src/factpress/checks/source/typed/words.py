"""The words that tie a text to a result's key."""

import re
from functools import lru_cache

from factpress.values.keys import parts

_WORD = re.compile(r"\\[A-Za-z]+|\d+(?:\.\d+)?|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_UNSPOKEN = re.compile(r"\\(?:label|\w*ref|cite\w*|begin|end)\{[^{}]*\}|\\multi\w+\{\w*\}\{.*?\}")
_EMPTY = frozenset(
    """a an and are as at be by each for from had has have in is it its of on one or our over per
    than that the their them these they this to was we were which with""".split()
)
_FILLERS = {"n", "num", "numbe", "count", "total"}  # stems of a key that name nothing
_STEM = 5  # letters


@lru_cache(maxsize=8192)
def stems(name: str) -> frozenset[str]:
    """The first letters of each word in a name or a text, even in snake_case or camelCase."""
    words = _WORD.findall(_UNSPOKEN.sub(" ", name))
    kept = (word.lower() for word in words if word[0] != "\\" and word not in _EMPTY)
    found = (x if x[0].isdigit() else re.sub(r"(?<=...)s$", "", x)[:_STEM] for x in kept)
    return frozenset(found) or frozenset(re.findall("^or$", name))  # alone, it is an odds ratio


@lru_cache(maxsize=8192)
def spoken(text: str) -> frozenset[str]:
    """The stems that a text names. "Accuracy" names `acc` too."""
    whole = stems(text)
    return whole | {stem[:size] for stem in whole for size in (3, 4) if stem.isalpha()}


def is_named(key: str, text: str) -> bool:
    """Whether `text` has every word of the key's last part, as "37 sites" has of trial.n_sites."""
    name = stems(parts(key)[-1]) - _FILLERS
    return any(len(stem) > 1 and stem.isalpha() for stem in name) and name <= spoken(text)
