"""What LaTeX's commands and environments do with their arguments.

A signature has a letter for each argument in braces: `h` is hidden from the reader, `s` is shown,
`t` is shown as text even in a formula, `d` is plotted data, and `w` is shown if it reads like
words. `*` hides every group that follows. Options in brackets are hidden, unless the
signature starts with `o`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from factpress.checks.typed.markup import BREAK

THIN_SPACE = "\u2009"
SYMBOL = "α"  # any letter or function in a formula


def _table(groups: Mapping[str, str]) -> dict[str, str]:
    return {name: meaning for meaning, names in groups.items() for name in names.split()}


SIGNATURES = _table(
    {
        "*": """
            documentclass documentstyle usepackage RequirePackage LoadClass usetheme usecolortheme
            usefonttheme useinnertheme useoutertheme usetikzlibrary PassOptionsToPackage geometry
            newgeometry includegraphics includepdf includesvg includeonly graphicspath epsfig psfig
            epsfbox plotone plottwo pgfimage pgfuseimage animategraphics lstinputlisting subfile
            inputminted verbatiminput VerbatimInput import subimport InputIfFileExists input include
            addtolength addtocounter newcounter newlength newcolumntype newtheorem numberwithin
            fontsize usefont fontfamily fontseries linespread rule cline hhline specialrule
            addlinespace enlargethispage rowcolors color pagecolor rowcolor cellcolor columncolor
            arrayrulecolor colorlet index glossary tag bibitem hyphenation typeout message special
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
            textcolor colorbox href hyperlink scalebox rotatebox raisebox parbox adjustbox noalign
            foreignlanguage begin end gls Gls onslide* onSlide overlays glspl ac acs acl acp
            pgfmathparse
            """,
        "hh": "multicolumn multirow resizebox fcolorbox multido addcontentsline",
        "": "makebox framebox hyperref tcbox makecell shortstack sqrt",
        "t": "text mbox textrm textnormal intertext",
        "sh": "texorpdfstring SI qty",
        "s": "addlegendentry legend footnote thanks framesubtitle",
        "os": """
            title subtitle abstract caption subcaption subfloat subfigure part chapter section
            subsection subsubsection paragraph frametitle
            """,
        "d": "pgfplotstableread pgfplotstabletypeset pie",
    }
)
_HIDING_FAMILIES = re.compile(
    r"[Cc]ite|(?<![a-z]p)ref(?:range)?$|^label|label$|orcid|ORCID|addr|affil|[Ss]etup$|set$|style$|^[hvm]space"
    r"|^(?:set|Set|define|Declare|pgf|usebeamer|acm|IEEE(?:pubid|member|authorblock|authorref))"
    r"|(?:page|mark|note?ref|scale|font)$|@"
)

# What a command prints, where that matters to the numerals beside it.
PRINTS = _table(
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
        "±": "pm mp textpm",
        "/": "frac tfrac dfrac nicefrac sfrac",
        "…": "dots ldots cdots vdots ddots dotsc",
        "=": """
            approx sim simeq le leq leqslant ge geq geqslant ll gg ne neq lesssim gtrsim equiv to
            rightarrow in textless textgreater textasciitilde
            """,
        "TeX": "TeX LaTeX LaTeXe BibTeX",
    }
) | {" ": " ", "\n": " "}

DEFINERS = frozenset(
    """newcommand renewcommand providecommand DeclareRobustCommand def gdef edef xdef
    NewDocumentCommand RenewDocumentCommand DeclareDocumentCommand
    newenvironment renewenvironment""".split()
)
# Macros that hold a setting, although their bodies look like any other number.
SETTING_MACRO = re.compile(
    r"(?:stretch|(?:top|bottom|text|page)fraction|penalty|version|date|year|scale|opacity|shift|sep)$"
    r"|^the|@|width|height",
    re.I,
)
_TAKES_NUMBER = re.compile(
    r"(?:skip|kern|penalty|badness|tolerance|looseness|char|code|fam|dimen|count|toks|box|rule"
    r"|indent|hangafter|magstep|raise|lower|advance|multiply|divide|expr|numeral|write|sep"
    r"|[hv]size|fuzz|offset|margin|width|height)$|^(?:if(?:num|dim|case|odd)|pdf|cmidrule|font$)"
)
PATHS = frozenset(
    """draw path fill filldraw shade shadedraw clip node coordinate matrix pic addplot
    useasboundingbox tikz""".split()
)

ENVIRONMENT_SIGNATURES = _table(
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
FORMULAS = frozenset(
    """equation align alignat flalign gather multline eqnarray displaymath math IEEEeqnarray
    dmath""".split()
)
DRAWINGS = frozenset(
    """tikzpicture circuitikz pgfpicture picture pspicture axis semilogxaxis semilogyaxis
    loglogaxis groupplot scope""".split()
)
UNREAD_ENVIRONMENTS = frozenset(
    """thebibliography references biblist CCSXML alltt semiverbatim algorithmic tikzcd
    affiliations""".split()
)


@lru_cache(maxsize=4096)
def takes_number(name: str) -> bool:
    """Whether TeX reads a bare number or length after this command."""
    return name not in SIGNATURES and bool(_TAKES_NUMBER.search(name))


@lru_cache(maxsize=4096)
def signature(name: str) -> str | None:
    if name in SIGNATURES:
        return SIGNATURES[name]
    return "*" if _HIDING_FAMILIES.search(name) else None
