"""The numbers are read back from real Word and HTML files."""

import re
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest
from PIL import Image

from needs import needs
from projects import TinyProject
from share.release.published import contents

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
RESULTS = """
    import pandas
    scores = pandas.DataFrame(
        [[71.25, 3], [76.81, 12]], ["Base", "A & B_1"],
        pandas.MultiIndex.from_tuples([("Test", "Score"), ("Test", "Runs")]),
    )
    return {
        "n": 22868, "share": Value(0.37, "percent(1)"), "p": PValue(0.0321), "k": -1.5,
        "effect": Estimate(1.42, 1.1, 1.83, "digits(2)"), "name": "*Zürich* <b> & $5_x",
        "scores": Table(scores, best="max", notes="Higher is better."),
    }
    """
BODY = r"""
    \title{Of \val{trial.n} people}\author{Ann Example}\date{}\maketitle
    \begin{abstract}We cured \val{trial.share}.\end{abstract}
    \section{Results}\label{results}
    In \val{trial.name}, \holds{trial.p < 0.05}{it worked}: \val{trial.effect}, \val{trial.p}.
    See Table~\ref{t}, Section~\ref{results}, \eqref{e} and \cite{moss}.% a secret comment
    \footnote{Only $\leq\val{trial.k|digits(1)}$.}\hspace{\val{trial.k|raw}pt}
    \iffalse A secret draft. \fi\note{A secret note.}\ifdraft Draft\else Final\fi{} words.
    \begin{equation}\label{e}{\cal X}^2 = \val{trial.n}\end{equation}
    \input{parts/scores}
    \begin{figure}[h]\begin{picture}(50,20)\put(0,0){\val{trial.share}}\end{picture}
    \caption{Drawn}\end{figure}
    \bibliographystyle{plain}\bibliography{refs}
    """
PREAMBLE = r"\usepackage{amsmath}\newcommand\note[1]{}\newif\ifdraft"
LETTER = """
    # Reply

    Of \\val{trial.n} in \\val{trial.name}, $x = \\val{trial.k}$.<!-- a secret comment -->

    \\val{trial.scores}

    ![A dot](dot.png)

    ![A badge](http://127.0.0.1:9/badge.png)
    """


@pytest.fixture(scope="module")
def paper(tmp_path_factory, warm_server):
    needs("pandoc")
    project = TinyProject(tmp_path_factory.mktemp("word") / "project")
    project.settings(paper='"paper.tex"', letter='{ main = "letter.md", reference = "look.docx" }')
    project.analysis(RESULTS)
    project.document(BODY, preamble=PREAMBLE)
    scores = r"\begin{table}[h]\caption{Scores}\label{t}\val{trial.scores}\end{table}"
    project.write("parts/scores.tex", scores)
    project.write("letter.md", LETTER)
    Image.new("RGB", (4, 4)).save(project.root / "dot.png")
    project.write("refs.bib", "@misc{moss, title={On moss}, author={Bea Example}, year=2020}")
    default = subprocess.check_output(["pandoc", "--print-default-data-file", "reference.docx"])
    parts = contents(project.write("look.docx", default).rename(project.root / "look.zip"))
    parts["word/styles.xml"] = re.sub(
        rb"<w:rFonts[^>]*>", b'<w:rFonts w:ascii="House Serif"/>', parts["word/styles.xml"]
    )
    with zipfile.ZipFile(project.root / "look.docx", "w") as look:
        for name, content in parts.items():
            look.writestr(name, content)
    return project


def word_file(project, name):
    assert project.build("export", name, "--to", "docx").out == f"build/export/{name}.docx\n"
    with zipfile.ZipFile(project.root / f"build/export/{name}.docx") as docx:
        return {part: docx.read(part) for part in docx.namelist()}


def words(element):
    return " ".join("".join(x.text or "" for x in element.iter() if x.tag.endswith("}t")).split())


def paragraphs(parts, name="document"):
    return [words(one) for one in ElementTree.fromstring(parts[f"word/{name}.xml"]).iter(f"{W}p")]


def table(parts):
    [found] = ElementTree.fromstring(parts["word/document.xml"]).iter(f"{W}tbl")
    return found, [[words(cell) for cell in row.iter(f"{W}tc")] for row in found.iter(f"{W}tr")]


@pytest.fixture(scope="module")
def docx(paper):
    return word_file(paper, "paper")


def test_values_references_and_citations_read_as_in_the_pdf(docx):
    text = "\n".join(paragraphs(docx))
    assert text.startswith("Of 22,868 people\nAnn Example\n")
    assert "We cured 37.0%.\n1 Results\n" in text
    assert "In *Zürich* <b> & $5_x, it worked: 1.42 [1.10, 1.83], p = 0.032." in text
    assert "See Table 1, Section 1, (1) and [1]." in text
    assert "Final words." in text
    assert "[1] Bea Example. On moss, 2020." in text
    assert "Only ≤−1.5." in paragraphs(docx, "footnotes")


def test_a_table_is_a_table_with_its_spans_bold_caption_and_notes(docx):
    found, rows = table(docx)
    assert rows == [
        ["", "Test"],
        ["", "Score", "Runs"],
        ["Base", "71.3", "3"],
        ["A & B_1", "76.8", "12"],
    ]
    assert [span.get(f"{W}val") for span in found.iter(f"{W}gridSpan")] == ["2"]
    bold = "".join(words(run) for run in found.iter(f"{W}r") if run.find(f"*/{W}b") is not None)
    assert bold == "76.812"
    assert {"Table 1. Scores", "Higher is better.", "Figure 1. Drawn"} <= set(paragraphs(docx))


def test_a_formula_can_be_edited_and_a_drawing_is_a_picture(docx):
    [formula] = ElementTree.fromstring(docx["word/document.xml"]).iterfind(".//{*}oMath")
    assert re.fullmatch(r"[X𝒳]2=22,868\s*\(?1\)?", words(formula))
    assert len([name for name in docx if name.endswith(".png")]) == 1


def test_nothing_unprinted_and_no_mark_of_ours_leaves(docx):
    everything = b"".join(docx[name] for name in docx if name.endswith(".xml")).decode()
    assert not re.search("secret|Draft|factpress|[\ue000-\uf8ff]", everything)


def test_markdown_goes_to_word_in_the_look_of_the_reference_and_to_html(paper):
    parts = word_file(paper, "letter")
    assert "Of 22,868 in *Zürich* <b> & $5_x, x=−1.5." in paragraphs(parts)
    assert table(parts)[1][-1] == ["A & B_1", "76.8", "12"]
    assert b"House Serif" in parts["word/styles.xml"]
    paper.build("export", "letter", "--to", "html")
    page = paper.read("build/export/letter.html")
    assert "*Zürich* &lt;b&gt; &amp; $5_x" in page
    assert "<strong>76.8</strong>" in page
    assert ">−1.5</mtext>" in page
    assert "secret" not in page
    assert re.findall(r'src="([^,"]*)', page) == ["data:image/png;base64"]
    assert "Markdown has no LaTeX" in paper.fail("export", "letter", "--to", "latex")


def test_a_value_that_does_not_arrive_is_an_error_at_its_line(project):
    needs("pandoc")
    project.analysis('return {"n": 12}')
    abstract = r"\begin{abstract}Of \val{trial.n}.\end{abstract}"  # which no title precedes
    project.document(abstract + "\n\\pagestyle{myheadings}\\markright{\\val{trial.n + 1}}")
    said = project.fail("export", "paper", "--to", "html")
    assert "paper.tex:5: trial.n + 1: the export lacks the value 13" in said
    assert "paper.tex:4" not in said
    assert not (project.root / "build/export").exists()
