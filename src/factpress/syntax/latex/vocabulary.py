"""What factpress knows of LaTeX: its families of commands, and what they do with their arguments.

A signature has a letter for each argument in braces: `h` is hidden from the reader, `s` is shown,
`t` is shown as text even in a formula, `f` as a formula even in text, `d` is plotted data, and `w`
is shown if it reads like words. `*` hides every group that follows. Options in brackets are
hidden, unless the signature starts with `o`.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, TypeVar

T = TypeVar("T")

# Families of commands and environments. Each is a regular expression for their names.
DEFINERS = (
    r"[gex]?def|let|(?:new|renew|provide)(?:command|robustcmd|environment)|DeclareRobustCommand"
    r"|DeclareMathOperator|(?:New|Renew|Declare|Provide)(?:Expandable)?DocumentCommand"
)
CITING = (
    r"[Cc]ite(?:al[pt]|[pt]|author|year|yearpar|num|title)?"
    r"|(?:no|full|foot|[Pp]aren|[Tt]ext|[Aa]uto)cite"
)
LOADERS = r"documentclass|LoadClass|usepackage|RequirePackage|use[a-z]{0,5}theme"
BETWEEN_ROWS = (
    r"[a-z]+rule|[ch]line|[ch]dashline|hhline|addlinespace|rowcolor|noalign"
    r"|end(?:first|last)?(?:head|foot)"
)
TABULARS = r"\w*(?:[Tt]abu|[Aa]rray|longtable|tblr)\w*\*?"
FORMULAS = (
    r"(?:equation|align|alignat|flalign|gather|multline|(?:IEEE)?eqnarray|displaymath|d?math)\*?"
)
DRAWINGS = r"(?:tikz|pgf|ps)?picture\*?|circuitikz|(?:semilog[xy]|loglog)?axis|groupplot|scope"

Mode = Literal["p", "f", "d"]
PROSE: Mode = "p"
FORMULA: Mode = "f"
DATA: Mode = "d"

# Stand-ins in the printed text.
NUMBER = "\x01"  # a \val or a \typed
WORD = "\x02"  # something printed whose text we cannot know
BREAK = "\x03"  # the edge of a cell, a paragraph or a node
THIN_SPACE = "\u2009"
SYMBOL = "α"  # any letter or function in a formula


def by_name(groups: Mapping[T, str]) -> dict[str, T]:
    """Each name's meaning, from a table of the names that share each meaning."""
    return {name: meaning for meaning, names in groups.items() for name in names.split()}


SIGNATURES = by_name(
    {
        "*": """
            documentclass documentstyle usepackage RequirePackage LoadClass usetheme usecolortheme
            usefonttheme useinnertheme useoutertheme usetikzlibrary PassOptionsToPackage geometry
            newgeometry includegraphics includepdf includesvg includeonly graphicspath epsfig psfig
            epsfbox plotone plottwo pgfimage pgfuseimage animategraphics lstinputlisting subfile
            inputminted verbatiminput VerbatimInput import subimport InputIfFileExists input include
            addtolength addtocounter newcounter newlength newcolumntype newtheorem numberwithin
            fontsize usefont fontfamily fontseries linespread rule cline hhline specialrule
            addlinespace enlargethispage rowcolors
            colorlet index glossary tag bibitem hyphenation typeout message special
            phantom hphantom vphantom symbol ding textsuperscript textsubscript footnotemark pause
            linebreak pagebreak nopagebreak nolinebreak stretch tableofcontents againframe mode
            url nolinkurl path doi DOI arxiv eprint isbn issn ISBN ISSN texttt code file ce si unit
            author authors institute institution inst affil affiliation altaffiliation address
            streetaddress postcode city email ead phone fax tel homepage date received revised
            accepted published pacs PACS subjclass MSC JEL ccsdesc volume issue pubyear
            hypertarget pdfbookmark pdfinfo newcites printbibliography lipsum blindtext kant
            PackageError PackageWarning ProvidesFile NeedsTeXFormat titleformat titlespacing
            """,
        "h": """
            label colorbox href hyperlink scalebox rotatebox parbox adjustbox noalign
            foreignlanguage begin end gls Gls onslide* overlays glspl ac acs acl acp
            pgfmathparse
            """,
        "hs": "raisebox",
        "hh": "multicolumn multirow resizebox fcolorbox multido addcontentsline",
        "": "makebox framebox hyperref tcbox makecell shortstack sqrt",
        "t": "text mbox textrm textnormal intertext",
        "sh": "texorpdfstring SI qty",
        "s": "pgfmathprintnumber addlegendentry legend footnote thanks framesubtitle",
        "os": """
            title subtitle abstract caption subcaption subfloat subfigure part chapter section
            subsection subsubsection paragraph frametitle
            """,
        "d": "pgfplotstableread pgfplotstabletypeset pie",
    }
)
# Ordinary words among those. Where a project defines one, its definition says what is shown.
OFTEN_REDEFINED = frozenset("received revised accepted published issue volume message tag".split())
_KEY_FAMILIES = re.compile(r"[Cc]ite|(?<![a-z]p)ref$|label$|color$|[a-z]Slide$|^[hvm]space")
_SETTING_FAMILIES = re.compile(
    r"^(?:set|Set|define|Declare|pgf|usebeamer|acm|label|IEEE(?:pubid|member|authorblock|authorref))"
    r"|(?:(?:tikz|lst|ps|tcb|metro|fv)set|[Ss]etup|style|page|notemark|refrange|scale|font)$"
    r"|orcid|ORCID|[Aa]ddr|affil|^doi|^grant|^funding$|@"
)
# Commands whose arguments hold no result, but may well be text that a reader sees.
HOLDS_TEXT = re.compile(
    r"(?i)author|institut|^inst$|affil|address|city|postcode|email|^ead$|orcid|phone|^mode$"
    r"|homepage|phantom|^grant|^funding$"
)

# What a command prints, where that matters to the numerals beside it.
PRINTS = by_name(
    {
        "": """
            textbf textit textsl textsc textsf textup textmd emph underline alert structure mathbf
            mathit mathsf mathrm boldsymbol bm num numprint bfseries itshape scshape sffamily
            rmfamily normalfont bf it em rm sf sc tiny scriptsize footnotesize small normalsize
            large Large LARGE huge Huge boldmath displaystyle textstyle left right big Big bigl bigr
            Bigl Bigr bigg Bigg protect relax xspace mathord mathbin mathrel nonumber ! / - @
            """,
        " ": "space nobreakspace enspace ; : >",
        THIN_SPACE: ", thinspace",
        BREAK: "item par newline quad qquad hline toprule midrule bottomrule centering noindent",
        "%": "% percent",
        "$": "$ pounds euro texteuro textdollar",
        "#": "#",
        "&": "&",
        "_": "_",
        "(": "{",
        ")": "}",
        "§": "S P textsection",
        "−": "textminus",
        "–": "textendash",
        "×": "times texttimes cdot",
        "·": "textperiodcentered",
        "±": "pm mp textpm",
        "/": "frac tfrac dfrac nicefrac sfrac",
        "…": "dots ldots cdots vdots ddots dotsc",
        "=": "approx sim simeq equiv textasciitilde",
        "<": "le leq leqslant ll lesssim textless ne neq in to rightarrow",
        ">": "ge geq geqslant gg gtrsim textgreater",
        "pt": "linewidth textwidth columnwidth paperwidth textheight baselineskip hsize",
        "TeX": "TeX LaTeX LaTeXe BibTeX",
    }
) | {" ": " ", "\n": " "}

_SETTING_MACRO = re.compile(r"(?:stretch|(?:top|bottom|text|page)fraction|penalty|version|date)$|@")
_LAYOUT_MACRO = re.compile(r"^the|width|height|scale|opacity|shift|sep$", re.I)

# What TeX itself reads after a command, with no braces: `\kern-2pt`, `\ifnum\x>3`, `\put(1,2)`.
_UNIT = r"(?: ?(?:true)?(?:pt|em|ex|cm|mm|bp|sp|mu|fil+)|in)(?![a-z])"
_KEYWORD = r" ?(?:plus|minus|width|height|depth|to|by|at)? ?"
_OPERANDS = re.compile(
    rf"(?: ?= ?-?[\d.]+{_UNIT}|=-?\d+(?![\d.,]?\d|\\%))?(?:{_KEYWORD}-?[\d.]+{_UNIT})*"
    r"(?:(?:\[[^][]*\])?(?:\{[<>|-]+\})?(?:\([^(),\s]{1,20},[^()\s]{1,20}\))+)?"
)
_TERM = rf"(?:[-`'\"]?(?:[\d.]+(?:{_UNIT})?|#\d)|\\[A-Za-z@]+(?:\{{\w+\}})?(?= ?[=<>*/+-]| by))+"
_ARITHMETIC = re.compile(rf"[ =]*{_TERM}(?: ?(?:[=<>*/+-]|by) ?{_TERM})*")
_TAKES_INTEGER = re.compile(
    r"(?:penalty|badness|tolerance|looseness|char|(?:cat|math|uc|lc)code|hangafter|magstep|numeral)$"
    r"|^(?:if(?:num|dim|case|odd)|(?:num|dim)expr|advance|multiply|divide|(?:set)?box|write|count|overlay)$"
)
_COLUMN_SPAN = re.compile(r"(?:\[[^][]*\])?(?:\([^()]*\))?\s*\{[\d -]+\}")
PATHS = frozenset(
    """draw path fill filldraw shade shadedraw clip node coordinate matrix pic addplot
    useasboundingbox tikz""".split()
)

ENVIRONMENT_SIGNATURES = by_name(
    {
        "h": """
            tabular longtable array minipage column multicols subfigure subtable alignat spacing
            adjustbox beamercolorbox overlayarea tblr NiceTabular deluxetable otherlanguage
            varwidth supertabular IEEEeqnarray addmargin
            """,
        "hh": "tabular* tabularx tabulary wrapfigure wraptable adjustwidth list minted",
        "*": "textblock",
        "o": "theorem lemma proposition corollary definition example remark proof",
    }
)
# The whole body of a shorthand such as \beq or \eeq.
MODE_SWITCH = re.compile(rf"\s*\\(?:(?P<opens>begin\{{{FORMULAS}\}}|\[)|end\{{{FORMULAS}\}}|\])\s*")
UNREAD_ENVIRONMENT = re.compile(
    r"thebibliography|references|biblist|CCSXML|affiliations|algorithmic|tikzcd|alltt"
    r"|\w*(?:[Vv]erbatim|[Cc]ode|[Ll]isting|[Ii]nput|[Oo]utput)"
)


def is_setting(macro: str, body: str) -> bool:
    """Whether a macro holds a setting, although its body looks like any other number."""
    if body.strip() in ("0", "1"):  # a switch
        return True
    is_large = re.match(r"\s*\d[\d,]", body)
    return bool(_SETTING_MACRO.search(macro) or (_LAYOUT_MACRO.search(macro) and not is_large))


@lru_cache(maxsize=4096)
def operands(name: str) -> re.Pattern[str]:
    if name == "cmidrule":
        return _COLUMN_SPAN
    return _ARITHMETIC if _TAKES_INTEGER.search(name) else _OPERANDS


@lru_cache(maxsize=4096)
def signature(name: str) -> str | None:
    if name in SIGNATURES:
        return SIGNATURES[name]
    if _SETTING_FAMILIES.search(name):
        return "*"
    return "h" if _KEY_FAMILIES.search(name) else None


def settings_taken(name: str) -> int:
    """How many of a command's first arguments are keys, lengths, addresses or the like."""
    letters = signature(name) or ""
    if letters == "*" or name in ("begin", "end"):
        return 9
    is_comparison = re.fullmatch(r"if\w*(?:strequal|string)", name)
    return 2 if is_comparison else len(letters) - len(letters.lstrip("h"))
