"""Every kind of value reads the same in every setting, and in each language's real package."""

import random
import re
import subprocess
import unicodedata
from functools import cache

import pikepdf
import pytest
from pylatexenc.latex2text import LatexNodes2Text

from factpress.base.settings import load_project
from factpress.pipeline.documents import last_build
from factpress.render.renderer import render
from factpress.share.latex import bundle
from needs import needs
from projects import TinyProject, pdf_text

EXPRESSIONS = """count; real; real|digits(3); loss; share|percent(1); rare|percent(1); loss|points(1);
    p; rare|pvalue; rare|sci(2); huge|compact(1); share|correlation; few|words; gain; gain|interval;
    real|pm(trial.share); real|stars(trial.rare); t; f; chi; day; name; table.Acc.Ours""".split(";")
VALUES = [rf"\val{{trial.{expression.strip()}}}" for expression in EXPRESSIONS]
IMPORTS = "import datetime, pandas as pd"
HEADINGS = {"primitive": r"\uppercase{@}", "capitals": r"\MakeUppercase{@}"}
SETTINGS = {
    "prose": "@",
    "inline": "$@$",
    "parentheses": r"\(@\)",
    "display": r"\[@\]",
    "aligned": r"\begin{align*}@\end{align*}",
    "macro": r"\formula{@}",
    "exponent": r"$x^{@}$",
    "words": r"$\text{@}$",
    "cell": r"\begin{tabular}{l}@\end{tabular}",
    "caption": r"\captionof*{figure}{@}",
    "heading": r"\section{@}",
    **HEADINGS,
}
LANGUAGES = {  # the package's file, and how the count and the estimate of `analysis` read
    "english": ("english.ldf", "1,284", "1.42 [1.10, 1.83]"),
    "ngerman": ("ngermanb.ldf", "1.284", "1,42 [1,10; 1,83]"),
    "french": ("french.ldf", "1 284", "1,42 [1,10; 1,83]"),
    "spanish": ("spanish.ldf", "1.284", "1,42 [1,10; 1,83]"),
    "czech": ("czech.ldf", "1 284", "1,42 [1,10; 1,83]"),
}


def analysis(seed):
    draw = random.Random(seed).uniform
    return f"""
        spans = pd.MultiIndex.from_product([["Arm"], ["a", "b"]])
        return {{
            "count": {1284 + seed}, "real": {draw(1000, 9999)}, "loss": {draw(-0.9, -0.1)},
            "share": {draw(0.1, 0.9)}, "rare": {draw(1e-9, 9e-9)}, "huge": {draw(2e6, 9e7)},
            "few": {7 + seed}, "p": PValue({draw(0.002, 0.04)}), "name": "Zürich",
            "gain": Estimate({1.42 + seed / 10}, 1.1, 1.83), "day": datetime.date(2024, 3, {5 + seed}),
            "t": Statistic("t", -2.45, df=28.5, p=0.0207), "f": Statistic("F", 4.2, df=(2, 1200)),
            "chi": Statistic("chi2", 5.1, df=1, n=1284, p=0.0239),
            "table": Table(pd.DataFrame({{"Acc": [{draw(0.1, 0.9)}]}}, [TeX(r"\\textbf{{Ours}}")])),
            "wide": Table(pd.DataFrame([[1284, -0.5]], pd.Index([0.25], name="dose"), spans)),
        }}
    """


def squeezed(text):
    """Without what only the font or the kind of formula decides: spaces, and the form of a sign."""
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("−∗", "-*", "^"))
    return "".join(text.split())


def between(name, text):
    """What stands between each pair of a setting's fences."""
    return re.findall(rf"{name}\|(.*?)\|end", squeezed(text), re.I)


def document(project, language):
    def fenced(name, setting):
        return "\n\n".join(
            setting.replace("@", rf"\mbox{{{name}}}|{x}|\mbox{{end}}") for x in VALUES
        )

    abstract = f"{fenced('abstract', '@')}\n\n{fenced('formula', '$@$')}"
    body = [
        rf"\begin{{abstract}}{abstract}\end{{abstract}}",
        *(fenced(name, setting) for name, setting in SETTINGS.items()),
        r"siunitx|\num{\val{trial.loss|raw(3)}}|end table|\val{trial.wide}|end",
        r"siunitx|\qtyrange[range-phrase=/]{\val{trial.loss|raw(3)}}{\val{trial.few|raw}}{}|end",
    ]
    preamble = (
        r"\usepackage[T1]{fontenc}\usepackage{lmodern}"
        rf"\usepackage[{language}]{{babel}}\pagestyle{{empty}}"
        r"\usepackage{amsmath,caption,siunitx,hyperref}\newcommand\formula[1]{$#1$}"
        r"\setcounter{secnumdepth}{0}\raggedright\textheight=500cm\paperheight=520cm"
        r"\AddToHook{shipout/background}{\put(0,-20){ruler}}"
    )
    project.document("\n\n".join(body), preamble=preamble)


@pytest.fixture(scope="module")
def built(tmp_path_factory, warm_server):
    """A function that gives the project in a language. Each is built once."""

    @cache
    def build(language):
        needs(tex=[LANGUAGES[language][0], "siunitx.sty", "caption.sty"])
        project = TinyProject(tmp_path_factory.mktemp(language))
        document(project, language)
        project.analysis(analysis(0), imports=IMPORTS)
        if language == "ngerman":
            project.build("init")  # which sets up the compile button
        project.build()
        return project

    return build


def as_text(project):
    """Each of `VALUES` as plain text, with which every setting must agree."""
    loaded = load_project(project.root)
    uses = render(loaded, loaded.document("paper"), project.results()).uses
    return [squeezed(use.text) for use in uses[: len(VALUES)]]


@pytest.mark.parametrize("language", LANGUAGES)
def test_on_the_page_and_in_bookmarks(built, language):
    paper = built(language)
    text, expected = paper.text("paper", "-raw"), as_text(paper)
    assert set(map(squeezed, LANGUAGES[language][1:])) <= set(expected)

    def capitals(texts):  # words may become capitals, but a statistic's symbols may not
        return [x if "=" in x or "<0" in x else x.upper() for x in texts]

    for name in SETTINGS:
        same = capitals if name in HEADINGS else list
        assert same(between(name, text)) == same(expected), name
    assert between("siunitx", text) == [expected[3], f"{expected[3]}/7"]
    table = f"Armdoseab0.25{expected[0]}-0.5".replace("0.", "0." if language == "english" else "0,")
    assert between("table", text) == [table]
    with pikepdf.open(paper.root / "build/paper.pdf") as pdf, pdf.open_outline() as outline:
        assert between("heading", "".join(item.title for item in outline.root)) == expected


def test_with_the_compile_button(built):
    paper, command = built("ngerman"), ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    subprocess.run(command, cwd=paper.root, capture_output=True, check=True)
    by_button = pdf_text(paper.root / "paper.pdf", "-raw")
    assert squeezed(by_button) == squeezed(paper.text("paper", "-raw"))


def test_in_the_abstract(built):
    paper = built("ngerman")
    loaded = load_project(paper.root)
    files, _ = bundle(last_build(loaded, loaded.document("paper")).load().built)
    abstract = files["paper-abstract.txt"].decode()
    assert not re.search(r"ensuremath|symbol|string|ruler", abstract)
    as_latex = re.sub(r"\\?%", r"\\%", abstract).replace(r"\mbox", "")
    text = LatexNodes2Text().latex_to_text(as_latex)
    assert between("abstract", text) == between("formula", text) == as_text(paper)


def test_in_the_marked_pdf(built):
    needs("latexdiff")
    paper = built("czech")
    paper.commit()
    before = as_text(paper)
    paper.analysis(analysis(1), imports=IMPORTS)
    assert "usual marks" not in paper.build("diff", "--pdf").text
    text = pdf_text(paper.root / "build/diff/paper.pdf", "-raw").replace(":", "")  # wavy lines
    after = as_text(paper)
    both = [old if old == new else old + new for old, new in zip(before, after, strict=True)]
    for name in SETTINGS.keys() - HEADINGS:
        assert between(name, text) == both, name
    assert between("siunitx", text) == [both[3], f"{before[3]}/7{after[3]}/8"]
