"""Tell the quantities on a page from names, dates, references and the structure of formulas."""

import re
from collections.abc import Iterator
from typing import Literal

from factpress.checks.source.typed.labels import COUNTED, is_label, is_list_label, numbered_things
from factpress.syntax.latex.vocabulary import BREAK, DATA, FORMULA, NUMBER, PROSE, THIN_SPACE, WORD
from factpress.syntax.numerals import Numeral
from factpress.values.words import NUMBER_WORD, SPELLED, spelled_value

# A "quantity" is refused as a typed number. The others matter only if they go stale: a "possible"
# one, such as 1850 in a table's cell, and an "unlikely" one, such as "two" or a year in a date.
Role = Literal["quantity", "possible", "unlikely"]

_REACH = 60  # characters of context on either side of a numeral
_LONGEST = 40  # beyond this, a run of digits is a code

_PLOTTED = re.compile(r"(?<![\w./-])-?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?(?![\w/]|\.\w)")

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_BEFORE_YEAR = re.compile(r"\b(?:[Ii]n|[Ss]ince|until|years?)\s+$")
_DATED = re.compile(
    r"(?:\b(?i:in|since|until|during|years?|by|from|the|as of|before|after|through|between|early"
    r"|late|mid|spring|summer|autumn|fall|winter)[\s-]+"
    rf"|{_MONTH}[\s\d,]+|[a-z,]\s+[A-Z]\w*,?\s+\(?|\bal\.,?\s*\(?|[A-Z][a-z]+\s\(|\d[-–/]+)$"
)
_YEAR_RANGE = re.compile(r"(?:19|20)\d\d(?:s\b|\s*(?:[-–/]+|to|and)\s*(?:19|20)?\d\d\b)")
_SUBJECT = re.compile(r"\s+(?:[a-z]{2,}s|people|men|women|children)\s+(?:were|had|[a-z]+ed)\b")
_BEFORE_COUNT = re.compile(
    r"(?:\b[nN]\s*=|\b(?:[Oo]f|[Aa]ll|[Ww]ith|[Oo]nly|[Oo]ver|[Aa]bout|than|has|have|had|are|were"
    r"|use|ran|drew|(?!publish|releas|dat)[a-z]{3,}ed))\s*$"
)
_INSIDE_NAME = re.compile(
    rf"(?:[^\W\d]|_|[^\W\d][:/.+@]|[\w{WORD}]*[^\W\d][\w.]*-|{WORD}-|[^\W\d][0-9]+[:/._]|')$"
)
_ADDRESS = re.compile(r"://|www\.|@\w|\b10\.[0-9]{4,}/|(?i:doi|arxiv|isbn|issn):")
_FILE_NAME = re.compile(r"[\w-]*\.(?:pdf|png|jpe?g|eps|tex|csv|txt|dat|json|py|html?)\b")
_IDENTIFIER = re.compile(r"[0-9]+(?:-[0-9]+){2,}|[0-9]+/[0-9]+/[0-9]+|\b[0-9]{1,2}:[0-5][0-9]\b")
_REGISTERED = re.compile(  # telephones and grants
    r"(?:[Pp]hone|Tel|Fax)[.:][\s\d()+:-]*$|\b[Gg]rants?\s+(?:[Nn]o\.|number)?[\sA-Z\d/,#-]*$"
)
_TOWARDS = re.compile(
    r"\b(?:at|to|towards?|in|than|between|and|or|from|either|equals?|by|below|above|near|around"
    r"|value|return(?:s|ing)?)\s+$"
)
_NO_NOUN = re.compile(
    r"\s*[.,;:()]|\s+(?:and|or|to|if|for|as|at|but|when|up|with|is|otherwise|[a-z]+ing)\b"
)
# The ends of the unit interval, and the standard normal.
_CONVENTION = re.compile(
    r"[\[(]0, ?1[\])]|(?<![\d.])0[-–/]+1(?=[\s-][a-z])"
    r"|mean 0,? and (?:variance|standard deviation)(?: 1)?"
)
_QUOTED = re.compile(r"[`‘“\"]\d['’”\"]")
# After one digit these make it a label: "a 2-way table", "the 1st class".
_KIND = re.compile(
    r"-(?:way|dimensional|sided|tailed|sample|class|level|stage|step|factor)\b|--?d\b"
    r"|(?:st|nd|rd|th)\s+(?!(?:of|out|in|on|among|overall|place|and|at|by|with|[a-z]+st)\b)[a-z]"
)
_VERSION = re.compile(r"(?<![\d.])\d\.\d+-[01](?![.\d]*\d)")  # 2.0-1, which is no range
_SUFFIX = re.compile(r"[^\W\d_]\w*")
_UNITS = frozenset(
    """k K M B T bn x s ms ns h min d y yr g kg mg ml mL L m km cm mm nm kB KB MB GB TB Hz kHz MHz
    GHz V mV W kW eV keV MeV GeV TeV dB pp""".split()
)
_MEASURED = re.compile(rf"\s*(?:[±×]|(?:{'|'.join(sorted(_UNITS))})\b)")
_ORDINAL = re.compile(
    r"(?:st|nd|rd|th)\b(?![\s-]+(?:[A-Z]|century|ed\b|edition|version|order|author))"
)
_TYPE_SIZE = re.compile(
    rf"[\s{BREAK}]{{0,2}}(?:pt|em|ex|bp)\b|-(?:D\b|norm\b|point\s+(?:[A-Z]|type|font))"
)

_RELATION = rf"[=<>≈≤≥{BREAK};]|,\s"
_LETTER = re.compile(r"[^\W\d_]")

# A smaller number word, alone, mostly counts the author's own points: "for three reasons".
_LEAST_ALONE = 5

_OUT_OF = r"\s+(?:out\s+of|of|in)\s+(?:(?:the|these|those|all|every|our|its|their)\s+)?"
_PART_OF = re.compile(rf"{_OUT_OF}(?:{NUMBER_WORD}\b|(?![12][0-9]{{3}}s?\b)[0-9]|{NUMBER})")
_WHOLE_OF = re.compile(rf"(?:\b(?!one\s+of){NUMBER_WORD}|[0-9{NUMBER}]){_OUT_OF}$")
_SOME_OF = re.compile(rf"\s+(?:of\s+(?:the|them|these|those|its|their|our)|to\s+{NUMBER_WORD})\b")
_ONLY = re.compile(r"\b(?:only|just|exactly)\s+$")
_MEASURE = re.compile(
    r"[\s-]+(?:per\s?cent|percentage|fold\b|times\s+(?:as|more|less|the|[a-z]+er)\b"
    r"|orders?\s+of\s+magnitude|(?:third|quarter|fifth|tenth)s?\b)"
)
_LABEL = re.compile(r"\b(?:part|chapter|section|figure|table|step|phase|page|day|top)[\s-]+$")


def find_number_words(text: str) -> Iterator[tuple[int, int, Role]]:
    """The span of each number word, and its role. "Eleven" and "two thirds" are quantities."""
    text = text.replace("İ", "I").lower()  # that one letter would become two, and shift offsets
    for match in SPELLED.finditer(text):
        start, end = match.span()
        before, after = text[max(0, start - 40) : start], text[end : end + 40]
        is_pronoun = match[0] == "one" and after.split()[:1] == ["of"]
        is_quantity = (
            spelled_value(match[0]) >= _LEAST_ALONE
            or match[0].endswith("fold") != (match[0] == "twofold")
            or _MEASURE.match(after)
            or (_PART_OF.match(after) and not is_pronoun)
            or (match[0] not in ("zero", "one") and (_SOME_OF.match(after) or _ONLY.search(before)))
            or _WHOLE_OF.search(before)
        )
        if not _LABEL.search(before):
            yield start, end, "quantity" if is_quantity else "unlikely"


def find_numerals(text: str, modes: str) -> Iterator[tuple[int, int, Role]]:
    """The span and role of each numeral on a page, other than labels and parts of names."""
    for run in re.finditer(f"{DATA}+", modes):
        for match in _PLOTTED.finditer(text, *run.span()):
            yield (
                *match.span(),
                _year_role(text, *match.span()) if is_year(match[0]) else "quantity",
            )
    numbered = set(numbered_things(text))
    for found in Numeral.find(text):
        start, end = found.start + len(found.sign), found.end
        end += len(percent[0]) if (percent := re.match(r"\s?%", text[end : end + 2])) else 0
        if modes[start] == DATA or end - start > _LONGEST:
            continue
        if start in numbered and not _MEASURED.match(text, end):
            continue
        numeral = text[start:end]
        before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH]
        if modes[start] == FORMULA:
            opening = modes[start - len(before) : start].rfind(PROSE) + 1
            closing = (modes[end : end + len(after)] + PROSE).find(PROSE)
            is_quantity = _is_quantity_in_formula(before[opening:], numeral, after[:closing])
        else:
            is_quantity = _is_quantity(before.rpartition(BREAK)[2], numeral, after)
            is_quantity = is_quantity and not is_list_label(text, start, end)
        if is_quantity and not _is_landmark(before, numeral, after):
            yield found.start, end, "quantity"
        elif not (_INSIDE_NAME.search(before[-20:]) or is_label(before, numeral, after)):
            yield start, end, _year_role(text, start, end) if is_year(numeral) else "unlikely"


def _year_role(text: str, start: int, end: int) -> Role:
    """What looks like a year may be a count, unless it is in a date, a range or a series."""
    year, before = int(text[start:end]), text[max(0, start - _REACH) : start]
    if COUNTED.match(text, end) and before.endswith((" in ", " by ", " from ", "he ")):
        return "possible"  # "in 1850 patients"
    ranges = _YEAR_RANGE.finditer(text, max(0, start - 12), end + 12)
    in_range = any(start in range(*found.span()) for found in ranges)
    nearby = text[max(0, start - 300) : end + 300]
    in_series = year > 1980 and re.search(rf"\b(?:{year - 1}|{year + 1}|Year)\b", nearby)
    return "unlikely" if _DATED.search(before) or in_range or in_series else "possible"


def _is_landmark(before: str, numeral: str, after: str) -> bool:
    """Zero and one as points on a scale: "starts at 0", "larger than 1", "[0, 1]"."""
    if numeral not in ("0", "1"):
        return False
    if _lies_in(_CONVENTION, before, numeral + after):
        return True
    return bool(_TOWARDS.search(before) and _NO_NOUN.match(after))


def is_year(numeral: str) -> bool:
    if len(numeral) != 4 or not numeral.isdigit():
        return False
    return 1900 <= int(numeral) <= 2040 or (1600 < int(numeral) < 1900 and numeral[2:] != "00")


def _is_quantity(before: str, numeral: str, after: str) -> bool:
    word_before = "" if before[-1:].isspace() else "".join(before.split()[-1:])
    if _ADDRESS.search(word_before) or _FILE_NAME.match(after):
        return False
    if _ADDRESS.match(numeral + after) or _is_old_year(before, numeral, after):
        return False
    if numeral.endswith("%"):
        return True
    if _INSIDE_NAME.search(word_before[-20:]) or _TYPE_SIZE.match(after):
        return False
    if is_year(numeral):
        return _is_count(before, after)
    if len(numeral) == 1 and _KIND.match(after):
        return False
    if word_before.endswith("=") and after.startswith(("cm", "mm")) and len(word_before) > 4:
        return False
    if (suffix := _SUFFIX.match(after)) and suffix[0] not in _UNITS and not _ORDINAL.match(after):
        return False
    return not (
        _is_date(before, numeral, after)
        or _is_identifier(word_before, numeral, after)
        or (numeral.isdigit() and re.search(r"[A-Za-z]\([\d;,]*$", word_before))  # AR(1)
        or _REGISTERED.search(before)
        or is_label(before, numeral, after)
    )


def _is_old_year(before: str, numeral: str, after: str) -> bool:
    is_dated = re.fullmatch("1[0-9]{3}", numeral) and _BEFORE_YEAR.search(before)
    return bool(is_dated and not COUNTED.match(after))


def _is_count(before: str, after: str) -> bool:
    """Whether what looks like a year counts something: "we enrolled 2000 patients"."""
    if _BEFORE_COUNT.search(before):
        return "=" in before[-3:] or bool(COUNTED.match(after))
    return bool(re.search(r"(?:^|\D[,:]|\.)\s*$", before) and _SUBJECT.match(after))


def _is_date(before: str, numeral: str, after: str) -> bool:
    if not re.fullmatch("[0-9]{1,2}", numeral):
        return False
    if re.match(r"\s?(?:[AP]M\b|[ap]\.m\.)", after):
        return True
    if re.search(r"\b(?:19|20)[0-9][0-9](?:[-–/]|--)$", before):
        return True
    if re.search(rf"{_MONTH}\s+(?:[0-9]+[-–]+)?$", before):
        return not COUNTED.match(after)
    return bool(re.match(rf"(?:st|nd|rd|th)?(?:[-–]+[0-9]+)?\s+(?:of\s+)?{_MONTH}", after))


def _is_identifier(word_before: str, numeral: str, after: str) -> bool:
    """Codes, telephone numbers, times of day and dates written in digits."""
    if re.fullmatch(r"0[0-9]+|[0-9]{4}\.[0-9]{5}", numeral):
        return True
    codes = (_IDENTIFIER, _VERSION, _QUOTED)
    return any(_lies_in(code, word_before, numeral + after[:20]) for code in codes)


def _lies_in(pattern: re.Pattern[str], before: str, rest: str) -> bool:
    """Whether the start of `rest` is part of a match."""
    return any(m.start() <= len(before) < m.end() for m in pattern.finditer(before + rest))


def _is_quantity_in_formula(before: str, numeral: str, after: str) -> bool:
    """A whole number in a formula is a quantity only if it stands alone, as in n = 40."""
    if not numeral.isdigit():
        return not (numeral == "100%" and "×" in before)
    if (len(numeral) > 1 and numeral[0] == "0") or before.endswith("#"):
        return False
    *earlier, left = re.split(_RELATION, before)
    right = re.split(f"{_RELATION}|{THIN_SPACE}", after)[0]
    subject = earlier[-1].strip() if earlier else ""
    if is_year(numeral):
        return subject in ("n", "N")
    if _LETTER.search(left + right) or "…" in before + after:
        return len(numeral) > 2 and numeral not in ("100", "180", "360")
    if len(numeral) > 1 or not (before + after).strip(" +-−±×=<>"):
        return True
    if not _LETTER.search(before + after) and BREAK not in before + after:
        return numeral not in "01"
    clause = re.split(r",\s", before)[-1] + re.split(r",\s", after)[0]
    if (left + right).strip(" +-−.,") or len(re.findall(_RELATION, clause)) != 1:
        return False
    if numeral in "01":
        return subject in ("n", "N", "p") and before.rstrip().endswith("=")
    return subject.isalpha() and "=" in clause
