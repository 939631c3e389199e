"""Numbers that are labels and not quantities: Figure 3, Llama 2, cluster 4, row numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from factpress.syntax.latex.source import Source
from factpress.syntax.latex.vocabulary import BREAK, NUMBER

_PARTS = (
    "section subsection chapter part appendix figure table equation page slide line column row "
    "footnote theorem lemma corollary proposition definition algorithm listing example exercise "
    "remark assumption hypothesis step stage phase type version release volume issue edition "
    "level tier grade item rule panel number chromosome "
    "node replicate alternative "
    # In German, French, Spanish and Czech.
    "abschnitt kapitel anhang abbildung tabelle gleichung seite chapitre annexe tableau équation "
    "sección capítulo anexo figura tabla ecuación página kapitola obrázek tabulka rovnice strana"
).split()
_SHORT_PARTS = (
    "sec sect ch chap app fig tab eq eqn ref thm def alg vol no nr v ver art p abb kap obr"
).split()
# These make a label only with their capital: "Group 3", but "we group 3 sites".
_LABELS = (
    "Experiment Study Model Case Group Question Task Round Wave Day Week Year Class Category "
    "Treatment Author Reviewer Option Method Problem Property Claim Condition Scenario Aim Room "
    "Box Grant Python Llama LLaMA Claude Gemini Gemma GPT PaLM Qwen Grok Windows Ubuntu Stata BY "
    "Apache TeX MiKTeX ISO IEC RFC"
).split()
_LABEL = r"\(?[A-Z]?[0-9][0-9.]*[a-z]?\)?"
_REFERENCE = re.compile(
    rf"(?:(?<!\bthe )(?<!\bthis )(?<!\beach )(?<!\bper )(?<!\ba )\b(?i:{'|'.join(_PARTS)})(s)?"
    rf"|\b(?i:{'|'.join(_SHORT_PARTS)}|(?<![0-9{NUMBER}]\s)pp)(s)?\."
    rf"|\b(?:Fig|Eq|Sec|{'|'.join(_LABELS)})"
    rf"|[§#№©])\s*((?:{_LABEL}(?:\s*[-–/]+\s*|,\s*|,?\s+(?:and|or|to|&)\s+))*)\(?$"
)
_WORDS = re.compile(r"[A-Za-z§#№©]")
_PROPER_NAME = re.compile(r"[a-z,]\s+(?:[A-Z]\w*\s+)*[A-Z][a-z]\w*\s+$")
COUNTED = re.compile(
    r"\s+(?:(?:of|out|percent|per|pp|people|men|women|children|million|billion)\b"
    r"|(?:[a-z-]+\s+)?(?!(?:was|has|this|thus|its|does|shows|uses|versus|across)\b)[a-z]{2,}s\b)"
)
_HEADING = re.compile(
    r"\b(?![Oo]nly|with|than|from|about|over|were|have|\w+ed )[A-Za-z][a-z]{3,} $"
    r"|\b(?:Set|Run|Arm) $"
)

# Not "a" or "each", which stand before other words too: "a and b", "each has".
_NOUN = re.compile(r"\b(?:[Tt]he|[Ee]very) ([a-z]{3,})\b(?!-)")
# A word, then single digits: "component 2", "clusters 6, 3 and 1".
_NUMBERED = re.compile(
    r"(?<![\w-])([A-Za-z][a-z]{2,}?)(s?)\s+"
    r"((?:\d(?:\s*[-–]+\s*|,\s*|,?\s+(?:and|or|to|through)\s+))*\d)(?![.,]?\d|\s?%|[\w-])"
)
# After these, the word ends a phrase or is a verb: "in the first round 3 died", "we test 3".
_LEAD = re.compile(
    r"\b(?:(?:[Tt]he|[Aa]n?|[Ee]ach|[Ee]very|per|another|[Tt]his|[Oo]ur|its|their)\s+"
    r"(?:(?!(?:of|for|in|on|at|to)\s)[^\s.,:;]+\s+){0,2}"
    r"|(?:[Ww]e|they|it)\s+(?:\w+ly\s+|also\s+)?)$"
)
# The digit after one of these measures something, or the word is no noun.
_NOT_NUMBERED = re.compile(
    r"""\w+(?:ed|ing|ly|est|th|ty|cy|ance|ence|um|al)|mean|median|mode|average|range|size|rank|score
    |value|count|sum|rate|ratio|error|loss|gain|gap|age|height|weight|degree|factor|deviation
    |power|precision|recall|margin|duration|delay|cost|price|dose|lift|rise|fall|drop|default
    |first|second|third|last|next|top|bottom|other|same|further|extra|mere|full|whole|few|baseline
    |above|below|over|under|near|past|plus|minus|use|need|show|miss|win|beat|pass|reach|return
    |yield|report|cover|hold|place|most|least|worst|more|less|latter|former|very""",
    re.X,
)
_COUNTING = re.compile(r"(?<![\w.])(?:0[,|] ?)?1[,|] ?2[,|] ?3(?:[,|] ?[4-9])*(?![.,]?\d|%)")
_ROW_NUMBER = re.compile(r"(\d{1,3})\.?\s*")
_FEWEST_ROWS = 3


def numbered_things(text: str) -> Iterator[int]:
    """The offsets on a page of digits that number the members of a series.

    The text itself must show that a word is a noun, and put different digits after it.
    """
    nouns = set(_NOUN.findall(text))
    series: dict[str, list[int]] = defaultdict(list)
    for match in _NUMBERED.finditer(text):
        noun, (start, end) = match[1].lower(), match.span(3)
        if noun not in nouns or _NOT_NUMBERED.fullmatch(noun) or COUNTED.match(text, end):
            continue
        is_list = end - start > 1
        if is_list or not (match[2] or _LEAD.search(text, max(0, start - 60), match.start())):
            series[noun] += [at for at in range(start, end) if text[at].isdigit()]
    for offsets in series.values():
        if len({text[at] for at in offsets}) > 1:
            yield from offsets
    for match in _COUNTING.finditer(text):
        yield from range(*match.span())


def row_numbers(source: Source) -> Iterator[int]:
    """The offsets of first cells that count a table's rows, from zero or one."""
    # A file may hold bare rows, for another file's table.
    for rows in (source.rows(), *(tabular.rows for tabular in source.tabulars)):
        firsts = (row.cells[0] for row in rows if len(row.cells) > 1)
        numbered = [(int(n[1]), c.start) for c in firsts if (n := _ROW_NUMBER.fullmatch(c.text))]
        # Along a run that counts up, a number less its place in the list stays the same.
        for _, group in groupby(enumerate(numbered), key=lambda item: item[1][0] - item[0]):
            run = [cell for _, cell in group]
            if run[0][0] <= 1 and len(run) >= _FEWEST_ROWS:
                yield from (start for _, start in run)


def is_label(before: str, numeral: str, after: str) -> bool:
    """A number that names something: Figure 3, pages 4 to 7, Llama 2."""
    if numeral.startswith("0."):  # the level 0.05 is a quantity
        return bool(re.search(r"\b(?:[Vv]ersion|v\.)\s$", before))
    if not re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", numeral):
        return False
    if _WORDS.search(before) and (reference := _REFERENCE.search(before)):
        is_first, is_plural = not reference[3], reference[1] or reference[2]
        if is_first and not (is_plural and reference[0].islower() and COUNTED.match(after)):
            return True
        if not is_first and (is_plural or "p." in reference[0] or before[-1] in "-–/"):
            return not COUNTED.match(after) or after.startswith(" of")
    if re.search(r"\b(?:by|in|from|see)\s+\($", before) and after.startswith(")"):
        return True
    is_version = re.fullmatch(r"[1-9](?:\.0)?|1[01]", numeral) or (
        re.fullmatch(r"[1-9]\.[0-9]", numeral) and after[1:2].isupper()
    )
    return bool(is_version and _PROPER_NAME.search(before) and not COUNTED.match(after))


def is_list_label(text: str, start: int, end: int) -> bool:
    """The 2 of "(1) this, (2) that", of "Set 1, Set 2", of "2. That" or of a typed "[2]"."""
    numeral, before, after = text[start:end], text[max(0, start - 20) : start], text[end : end + 2]
    if not numeral.isdigit() or len(numeral) > 2:
        return False
    if before.endswith("[") and after.startswith("]"):
        return len(numeral) == 1 or not before.endswith(BREAK + "[")
    if re.fullmatch(r"[.)][\s\]]", after) and re.search(rf"(?:^|{BREAK})[\s\[]*$", before):
        return True
    if (heading := _HEADING.search(before)) and not COUNTED.match(text, end):
        opening, closing = heading[0], r"(?![.,]?\d|%)"
    elif re.match(r"\.\s[a-z]", text[end : end + 3]) and before.endswith(" "):
        opening, closing = " ", r"\.\s[a-z]"
    elif after.startswith(")") and before.endswith(("(", " ")):
        opening, closing = before[-1], r"\)"
    else:
        return False
    near = text[max(0, start - 1000) : end + 1000]
    series = {1, 2, int(numeral) - 1} - {0}
    return numeral != "0" and all(
        re.search(f"{re.escape(opening)}{n}{closing}", near) for n in series
    )
