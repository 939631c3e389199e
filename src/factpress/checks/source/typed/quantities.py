"""Tell the quantities on a page from names, dates, labels and the structure of formulas.

Most of this is rules. A rule is a pattern for the text around a number, in which the number itself
stands between ⟦ and ⟧.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import Literal

from factpress.syntax.latex.source import Source
from factpress.syntax.latex.vocabulary import BREAK, DATA, FORMULA, NUMBER, PROSE, THIN_SPACE, WORD
from factpress.syntax.numerals import Numeral
from factpress.values.words import NUMBER_WORD, SPELLED, spelled_value

# A "quantity" is refused as a typed number. The others matter only if they go stale: a "possible"
# one, such as 1850 in a table's cell, and an "unlikely" one, such as "two" or a year in a date.
Role = Literal["quantity", "possible", "unlikely"]

_REACH = 60  # characters of context on either side of a number
_LONGEST = 40  # beyond this, a run of digits is a code
_LEAST_ALONE = 5  # a smaller number word mostly counts the author's points: "for three reasons"
_FEWEST_ROWS = 3  # that count up, for their first cells to be row numbers


def _rules(*rules: str) -> re.Pattern[str]:
    """One pattern for any of them. It tries no start behind the number, which halves the time."""
    return re.compile(f"[^⟧]*?(?:{'|'.join(rules)})", re.S)


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_UNIT = _any_of(
    """k K M B T bn x s ms ns h min d y yr g kg mg ml mL L m km cm mm nm kB KB MB GB TB Hz kHz MHz
    GHz V mV W kW eV keV MeV GeV TeV dB pp"""
)
_ORDINAL = "(?:st|nd|rd|th)"
_COUNTED = (  # what follows a count: "of", "people", "sick patients"
    r"\s+(?:(?:of|out|percent|per|pp|people|men|women|children|million|billion)\b"
    r"|(?:[a-z-]+\s+)?(?!(?:was|has|this|thus|its|does|shows|uses|versus|across)\b)[a-z]{2,}s\b)"
)
_COUNTS, _MEASURES = re.compile(_COUNTED), re.compile(rf"\s*(?:[±×]|{_UNIT}\b)")

_IN_ADDRESS = _rules(
    r"(?:://|www\.|@\w|\b10\.[0-9]{4,}/|(?i:doi|arxiv|isbn|issn):)\S*⟦",
    r"⟦10\.[0-9]{4,}⟧/",  # a DOI
    r"⟧[\w-]*\.(?:pdf|png|jpe?g|eps|tex|csv|txt|dat|json|py|html?)\b",
)
_IN_NAME = _rules(  # GSM8K, run_2, v.3, CIFAR-10, \model-2, x1:2, '98
    rf"(?:[^\W\d](?:[:/.+@]|[\w.]*-|[0-9]+[:/._])?|{WORD}-|')⟦"
)
_TYPE_SIZE = _rules(
    rf"⟧[\s{BREAK}]{{0,2}}(?:pt|em|ex|bp)\b",
    r"⟧-(?:D\b|norm\b|point\s+(?:[A-Z]|type|font))",
)
_NO_QUANTITY = _rules(
    # Kinds of things: "a 2-way table", "a 2-d plot", and "the 1st class", but not "3rd of all".
    r"⟦\d⟧(?:-(?:way|dimensional|sided|tailed|sample|class|level|stage|step|factor)|--?d)\b",
    rf"⟦\d⟧{_ORDINAL}\s+(?!(?:of|out|in|on|among|overall|place|and|at|by|with|[a-z]+st)\b)[a-z]",
    # Letters that are no unit, as in 3D. An ordinal is a quantity, unless it is "the 19th century".
    rf"⟧(?!{_UNIT}\b|{_ORDINAL}\b)[^\W\d_]",
    rf"⟧{_ORDINAL}[\s-]+(?:[A-Z]|century|ed\b|edition|version|order|author)",
    r"\S{4}=⟦[^⟧]*⟧[cm]m",  # width=3cm
    # Times and dates: 5 PM, 2023--25, June 5, 5th of June.
    r"⟦\d\d?⟧\s?(?:[AP]M\b|[ap]\.m\.)",
    r"\b(?:19|20)\d\d(?:[-–/]|--)⟦\d\d?⟧",
    rf"{_MONTH}\s+(?:\d+[-–]+)?⟦\d\d?⟧(?!{_COUNTED})",
    rf"⟦\d\d?⟧{_ORDINAL}?(?:[-–]+\d+)?\s+(?:of\s+)?{_MONTH}",
    r"⟦(?:0\d+|\d{4}\.\d{5})⟧",  # 007, and arXiv's numbers
    r"[A-Za-z]\([\d;,]*⟦\d+⟧",  # AR(1)
    r"(?:[Pp]hone|Tel|Fax)[.:][\s\d()+:-]*⟦",
    r"\b[Gg]rants?\s+(?:[Nn]o\.|number)?[\sA-Z\d/,#-]*⟦",
)
# These, unlike rules, are sought in the page itself, since they may hold several numbers.
_CODE = re.compile(
    r"\d+(?:-\d+){2,}|\d+/\d+/\d+|\b\d\d?:[0-5]\d\b"  # 2020-01-31, 3/4/20, 10:30
    r"|(?<![\d.])\d\.\d+-[01](?![.\d]*\d)"  # the version 2.0-1, which is no range
    r"|[`‘“\"]\d['’”\"]"
)
_UNIT_SCALE = re.compile(
    r"[\[(]0, ?1[\])]|(?<![\d.])0[-–/]+1(?=[\s-][a-z])"  # [0, 1], the 0-1 loss
    r"|mean 0,? and (?:variance|standard deviation)(?: 1(?![.,]?\d|\s?%))?"
)
_YEAR_RANGE = re.compile(r"(?:19|20)\d\d(?:s\b|\s*(?:[-–/]+|to|and)\s*(?:19|20)?\d\d\b)")
_PLOTTED = re.compile(r"(?<![\w./-])-?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?(?![\w/]|\.\w)")

_LANDMARK = _rules(  # zero and one as points on a scale: "starts at 0 and", "larger than 1."
    r"\b(?:at|to|towards?|in|than|between|and|or|from|either|equals?|by|below|above|near|around"
    r"|value|return(?:s|ing)?)\s+⟦[01]⟧"
    r"(?:\s*[.,;:()]|\s+(?:and|or|to|if|for|as|at|but|when|up|with|is|otherwise|[a-z]+ing)\b)"
)
_SURELY_YEAR = _rules(rf"\b(?:[Ii]n|[Ss]ince|until|years?)\s+⟦1\d\d\d⟧(?!{_COUNTED})")
# What looks like a year is a count in "n = 1984", "we saw 2000 men" and "1950 patients died".
_SURELY_COUNT = _rules(
    r"\b[nN]\s*=\s*⟦",
    r"\b(?:[Oo]f|[Aa]ll|[Ww]ith|[Oo]nly|[Oo]ver|[Aa]bout|than|has|have|had|are|were|use|ran|drew"
    rf"|(?!publish|releas|dat)[a-z]{{3,}}ed)\s*⟦\d+⟧{_COUNTED}",
    r"(?:^|\D[,:]|\.)\s*⟦\d+⟧\s+(?:[a-z]{2,}s|people|men|women|children)\s+(?:were|had|[a-z]+ed)\b",
)
_MAYBE_COUNT = _rules(rf"(?: in| by| from|he) ⟦\d+⟧{_COUNTED}")  # "in 1850 patients"
_DATED = _rules(
    r"\b(?i:in|since|until|during|years?|by|from|the|as of|before|after|through|between|early"
    r"|late|mid|spring|summer|autumn|fall|winter)[\s-]+⟦",
    rf"(?:{_MONTH}[\s\d,]+|\d[-–/]+)⟦",
    r"(?:[a-z,]\s+[A-Z]\w*,?\s+\(?|\bal\.,?\s*\(?|[A-Z][a-z]+\s\()⟦",  # "at ICLR 2024", Roe (2019)
)

_OUT_OF = r"\s+(?:out\s+of|of|in)\s+(?:(?:the|these|those|all|every|our|its|their)\s+)?"
_SEVERAL = r"⟦(?!zero⟧|one⟧)[^⟧]*⟧"
_QUANTITY_IN_WORDS = _rules(
    r"(?<!⟦two)fold⟧",
    r"⟧[\s-]+(?:per\s?cent|percentage|fold\b|times\s+(?:as|more|less|the|[a-z]+er)\b"
    r"|orders?\s+of\s+magnitude|(?:third|quarter|fifth|tenth)s?\b)",
    # Both numbers of "two of three" and "one in 40", but neither of "one of three".
    rf"⟦(?!one⟧\s+of)[^⟧]*⟧{_OUT_OF}(?:{NUMBER_WORD}\b|(?![12]\d\d\ds?\b)[\d{NUMBER}])",
    rf"(?:\b(?!one\s+of){NUMBER_WORD}|[\d{NUMBER}]){_OUT_OF}⟦",
    rf"{_SEVERAL}\s+(?:of\s+(?:the|them|these|those|its|their|our)|to\s+{NUMBER_WORD})\b",
    rf"\b(?:only|just|exactly)\s+{_SEVERAL}",
)
_LABEL_IN_WORDS = _rules(r"\b(?:part|chapter|section|figure|table|step|phase|page|day|top)[\s-]+⟦")

_PART = _any_of(  # the last two lines are German, French, Spanish and Czech
    """section subsection chapter part appendix figure table equation page slide line column row
    footnote theorem lemma corollary proposition definition algorithm listing example exercise
    remark assumption hypothesis step stage phase type version release volume issue edition level
    tier grade item rule panel number chromosome node replicate alternative
    abschnitt kapitel anhang abbildung tabelle gleichung seite chapitre annexe tableau équation
    sección capítulo anexo figura tabla ecuación página kapitola obrázek tabulka rovnice strana"""
)
_SHORT = "sect?|ch|chap|app|fig|tab|eqn?|ref|thm|def|alg|vol|no|nr|v|ver|art|p|abb|kap|obr"
_TITLE = _any_of(  # these make a label only with their capital: "Group 3", but "we group 3 sites"
    """Fig Eq Sec Experiment Study Model Case Group Question Task Round Wave Day Week Year Class
    Category Treatment Author Reviewer Option Method Problem Property Claim Condition Scenario Aim
    Room Box Grant Python Llama LLaMA Claude Gemini Gemma GPT PaLM Qwen Grok Windows Ubuntu Stata BY
    Apache TeX MiKTeX ISO IEC RFC"""
)
_PLAIN = r"⟦(?!0\.)\d+(?:\.\d+)?⟧"  # a level, such as 0.05, is no label
_REFERENCE = _rules(  # "Figure 3", "pp. 4, 5 and 7"
    rf"(?P<word>\b(?<!\bthe )(?<!\bthis )(?<!\beach )(?<!\bper )(?<!\ba )(?i:{_PART})(?P<s>s)?"
    rf"|\b(?i:{_SHORT}|(?<![\d{NUMBER}]\s)pp)(?P<short_s>s)?\.|\b{_TITLE}|[§#№©])\s*"
    r"(?P<earlier>(?:\(?[A-Z]?\d[\d.]*[a-z]?\)?(?:\s*[-–/]+\s*|,\s*|,?\s+(?:and|or|to|&)\s+))*)"
    rf"\(?{_PLAIN}"
)
_LABEL = _rules(
    r"\b(?:[Vv]ersion|v\.)\s⟦0\.",
    rf"\b(?:by|in|from|see)\s+\({_PLAIN}\)",  # an equation
    r"[a-z,]\s+(?:[A-Z]\w*\s+)*[A-Z][a-z]\w*\s+"  # a version after a name: "with Mistral 2"
    rf"⟦(?:[1-9](?:\.0)?|1[01]|[1-9]\.\d(?=⟧.[A-Z]))⟧(?!{_COUNTED})",
)
_LIST_LABEL = _rules(
    r"\[⟦\d⟧\]|(?<!^\[)(?<=\[)⟦\d\d⟧\]",  # a typed citation, unless a cell starts with it
    r"^[\s\[]*⟦\d\d?⟧[.)][\s\]]",  # "2. That"
)
# Ways to write a list: a rule whose group stands before each number, and what stands after each.
_LISTS = {
    _rules(  # "Site 1, Site 2"
        r"\b((?![Oo]nly|with|than|from|about|over|were|have|\w+ed )[A-Za-z][a-z]{3,} |Set |Run "
        rf"|Arm )⟦\d\d?⟧(?!{_COUNTED})"
    ): r"(?![.,]?\d|%)",
    _rules(r"( )⟦\d\d?⟧\.\s[a-z]"): r"\.\s[a-z]",  # "1. data and 2. code"
    _rules(r"([( ])⟦\d\d?⟧\)"): r"\)",  # "(1) this, (2) that"
}

# A word, then single digits: "component 2", "clusters 6, 3 and 1".
_NUMBERED = re.compile(
    r"(?<![\w-])([A-Za-z][a-z]{2,}?)(s?)\s+"
    r"((?:\d(?:\s*[-–]+\s*|,\s*|,?\s+(?:and|or|to|through)\s+))*\d)(?![.,]?\d|\s?%|[\w-])"
)
# After these, the word ends a phrase or is a verb: "in the first round 3 died", "we test 3".
_LEAD = re.compile(
    r"\b(?:[Tt]he|[Aa]n?|[Ee]ach|[Ee]very|per|another|[Tt]his|[Oo]ur|its|their)\s+"
    r"(?:(?!(?:of|for|in|on|at|to)\s)[^\s.,:;]+\s+){0,2}$"
    r"|\b(?:[Ww]e|they|it)\s+(?:\w+ly\s+|also\s+)?$"
)
_NOT_NUMBERED = _any_of(  # the digit after one of these measures something, or the word is no noun
    r"""\w+(?:ed|ing|ly|est|th|ty|cy|ance|ence|um|al) mean median mode average range size rank score
    value count sum rate ratio error loss gain gap age height weight degree factor deviation power
    precision recall margin duration delay cost price dose lift rise fall drop default first second
    third last next top bottom other same further extra mere full whole few baseline above below
    over under near past plus minus use need show miss win beat pass reach return yield report cover
    hold place most least worst more less latter former very"""
)
_COUNTING = re.compile(r"(?<![\w.])(?:0[,|] ?)?1[,|] ?2[,|] ?3(?:[,|] ?[4-9])*(?![.,]?\d|%)")
_RELATION = rf"[=<>≈≤≥{BREAK};]|,\s"
_LETTER = re.compile(r"[^\W\d_]")


class _Number:
    """A number on a page, with the text on either side."""

    def __init__(self, page: str, start: int, end: int) -> None:
        self.page, self.start, self.end, self.text = page, start, end, page[start:end]
        self.before, self.after = page[max(0, start - _REACH) : start], page[end : end + _REACH]
        self._marked = f"{self.before.rpartition(BREAK)[2]}⟦{self.text}⟧{self.after}"

    def fits(self, rules: re.Pattern[str]) -> re.Match[str] | None:
        return rules.match(self._marked)

    def lies_in(self, pattern: re.Pattern[str]) -> bool:
        found = pattern.finditer(self.page, self.start - len(self.before), self.end + _REACH)
        return any(one.start() <= self.start < one.end() for one in found)

    def within(self, reach: int) -> str:
        return self.page[max(0, self.start - reach) : self.end + reach]


def find_number_words(text: str) -> Iterator[tuple[int, int, Role]]:
    """The span of each number word, and its role. "Eleven" and "two thirds" are quantities."""
    text = text.replace("İ", "I").lower()  # that one letter would become two, and shift offsets
    for found in SPELLED.finditer(text):
        word = _Number(text, *found.span())
        if not word.fits(_LABEL_IN_WORDS):
            is_quantity = spelled_value(word.text) >= _LEAST_ALONE or word.fits(_QUANTITY_IN_WORDS)
            yield word.start, word.end, "quantity" if is_quantity else "unlikely"


def find_numerals(text: str, modes: str) -> Iterator[tuple[int, int, Role]]:
    """The span and role of each numeral on a page, other than labels and parts of names."""
    for run in re.finditer(f"{DATA}+", modes):
        for plotted in _PLOTTED.finditer(text, *run.span()):
            number = _Number(text, *plotted.span())
            yield *plotted.span(), _year_role(number) if is_year(number.text) else "quantity"
    numbered = cache(lambda: set(_numbered_things(text)))
    for found in Numeral.find(text):
        start, end = found.start + len(found.sign), found.end
        end += len(percent[0]) if (percent := re.match(r"\s?%", text[end : end + 2])) else 0
        is_numbered = end - start == 1 and start in numbered() and not _MEASURES.match(text, end)
        if is_numbered or modes[start] == DATA or end - start > _LONGEST:
            continue
        number = _Number(text, start, end)
        is_formula = modes[start] == FORMULA
        is_quantity = _stands_alone(number, modes) if is_formula else _is_quantity(number)
        if is_quantity and not (number.fits(_LANDMARK) or number.lies_in(_UNIT_SCALE)):
            yield found.start, end, "quantity"
        elif not (number.fits(_IN_NAME) or _is_label(number)):
            yield start, end, _year_role(number) if is_year(number.text) else "unlikely"


def row_numbers(source: Source) -> Iterator[int]:
    """The offsets of first cells that count a table's rows, from zero or one."""
    # A file may hold bare rows, for another file's table.
    for rows in (source.rows(), *(tabular.rows for tabular in source.tabulars)):
        firsts = (row.cells[0] for row in rows if len(row.cells) > 1)
        cells = [cell for cell in firsts if re.fullmatch(r"\d{1,3}\.?\s*", cell.text)]
        # Along a run that counts up, a number less its place in the list stays the same.
        for _, run in groupby(enumerate(cells), key=lambda x: float(x[1].text) - x[0]):
            counting = [cell for _, cell in run]
            if float(counting[0].text) <= 1 and len(counting) >= _FEWEST_ROWS:
                yield from (cell.start for cell in counting)


def is_year(numeral: str) -> bool:
    if len(numeral) != 4 or not numeral.isdigit():
        return False
    return 1900 <= int(numeral) <= 2040 or (1600 < int(numeral) < 1900 and numeral[2:] != "00")


def _year_role(number: _Number) -> Role:
    """What looks like a year may be a count, unless it is in a date, a range or a series."""
    year, nearby = int(number.text), number.within(300)
    in_series = year > 1980 and re.search(rf"\b(?:{year - 1}|{year + 1}|Year)\b", nearby)
    is_dated = in_series or number.fits(_DATED) or number.lies_in(_YEAR_RANGE)
    return "unlikely" if is_dated and not number.fits(_MAYBE_COUNT) else "possible"


def _is_quantity(number: _Number) -> bool:
    if number.fits(_IN_ADDRESS):
        return False
    if number.text.endswith("%"):
        return True
    if any(map(number.fits, (_IN_NAME, _TYPE_SIZE, _SURELY_YEAR))):
        return False
    if is_year(number.text):
        return bool(number.fits(_SURELY_COUNT))
    is_code = number.fits(_NO_QUANTITY) or number.lies_in(_CODE)
    return not (is_code or _is_label(number) or _is_list_label(number))


def _is_label(number: _Number) -> bool:
    """A number that names something: Figure 3, pages 4 to 7, Llama 2."""
    if not (reference := number.fits(_REFERENCE)):
        return bool(number.fits(_LABEL))
    is_plural, counts = reference["s"] or reference["short_s"], _COUNTS.match(number.after)
    if not reference["earlier"]:  # the word may be a verb: "it releases 3 models"
        return not (is_plural and reference["word"].islower() and counts)
    is_list = is_plural or reference["word"].endswith("p.") or number.before[-1] in "-–/"
    return bool(is_list) and (not counts or number.after.startswith(" of"))


def _is_list_label(number: _Number) -> bool:
    """Inside a sentence, a list must have its 1, its 2 and the item before this one nearby."""
    if number.fits(_LIST_LABEL):
        return True
    for rule, closing in _LISTS.items():
        if number.text != "0" and (found := number.fits(rule)):
            opening, items = re.escape(found[1]), {1, 2, int(number.text) - 1} - {0}
            return all(re.search(f"{opening}{n}{closing}", number.within(1000)) for n in items)
    return False


def _numbered_things(text: str) -> Iterator[int]:
    """The offsets on a page of digits that number the members of a series.

    The text itself must put "the" or "every" before a word, and different digits after it.
    """
    nouns = set(re.findall(r"\b(?:[Tt]he|[Ee]very) ([a-z]{3,})\b(?!-)", text))
    series = defaultdict[str, list[int]](list)
    for found in _NUMBERED.finditer(text):
        noun, (start, end) = found[1].lower(), found.span(3)
        if noun not in nouns or re.fullmatch(_NOT_NUMBERED, noun) or _COUNTS.match(text, end):
            continue
        is_list = end - start > 1
        if is_list or not (found[2] or _LEAD.search(text, max(0, start - _REACH), found.start())):
            series[noun] += [at for at in range(start, end) if text[at].isdigit()]
    for offsets in series.values():
        if len({text[at] for at in offsets}) > 1:
            yield from offsets
    for found in _COUNTING.finditer(text):
        yield from range(*found.span())


def _stands_alone(number: _Number, modes: str) -> bool:
    """Whether a number in a formula is a quantity, as in n = 40, and not structure, as in 1 - x."""
    numeral, start, end = number.text, number.start, number.end
    before = number.before[modes[start - len(number.before) : start].rfind(PROSE) + 1 :]
    after = number.after[: (modes[end : end + _REACH] + PROSE).find(PROSE)]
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
