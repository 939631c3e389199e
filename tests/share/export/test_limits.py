"""What arXiv and Overleaf would refuse is said beforehand."""

import pytest

from factpress.share import latex
from factpress.share.abstract import form_problems
from factpress.share.overleaf import export
from needs import needs
from share.release.published import committed_project, contents


def test_a_long_abstract_and_a_bbl_of_another_format_are_named_at_release(project, monkeypatch):
    needs("biber", tex=["biblatex.sty"])
    monkeypatch.setattr(latex, "ARXIV_BBL_FORMAT", "9.9")  # whichever TeX this is
    committed_project(project)
    project.write("refs.bib", "@book{a, author={Ann Example}, title={T}, year=2020, publisher={P}}")
    abstract = "Words go on.\n\n" * 10 + "More words go on and on. " * 75
    project.document(
        rf"\begin{{abstract}}{abstract}\end{{abstract}}\cite{{a}}\printbibliography",
        preamble=r"\usepackage{biblatex}\addbibresource{refs.bib}",
    )
    project.commit()
    said = project.build("release").err
    assert "paper.tex: warning: the abstract has 2,004 characters, and arXiv takes 1,920" in said
    assert "paper.bbl has biblatex's format 3." in said


@pytest.mark.quick
def test_what_has_no_ascii_form_is_named():
    [(message, _)] = form_problems("The word 表 stays.")
    assert "the abstract has 表" in message


@pytest.mark.quick
def test_the_limits_of_all_texts_and_of_a_pushed_file_are_checked():
    files = {f"{n}.tex": bytes(1_900_000) for n in range(4)} | {"film.pdf": bytes(51 * 2**20)}
    texts, large = (found.message for found in export.size_warnings(None, files))
    assert "7,600,000 bytes" in texts and large.startswith("film.pdf is over")


def test_arxiv_gets_the_pdf_of_an_eps_figure(project):
    needs("epstopdf", "gs")
    project.write("old.eps", "%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n0 0 9 9 rectfill\n")
    project.document(r"A \includegraphics{old.eps}", preamble=r"\usepackage{graphicx}")
    project.build("export", "paper", "--to", "latex")
    files = contents(project.root / "build/export/paper-latex.tar.gz")
    assert sorted(files) == ["old.pdf", "paper.tex", "print-support.tex"]
    assert files["old.pdf"].startswith(b"%PDF") and b".eps" not in files["paper.tex"]


def test_a_font_that_arxiv_would_not_find_is_refused(project):
    needs("xelatex", tex=["lmsans10-regular.otf"])
    project.settings(paper='{ main = "paper.tex", engine = "xelatex" }')
    fonts = "\\setsansfont{lmsans10-regular.otf}\n\\setmainfont{Latin Modern Roman}"
    project.document("Words.", preamble=r"\usepackage{fontspec}" + fonts)
    said = project.fail("export", "paper", "--to", "latex")
    assert "paper.tex:3: arXiv finds a font only by its file, and not as 'Latin Modern" in said
    assert "lmsans" not in said


def test_overleaf_gets_no_finished_lists_and_its_limits_are_checked(project, monkeypatch):
    for name, limit in (("UPLOADED", 100), ("FILES", 2), ("EDITABLE", 1000)):
        monkeypatch.setattr(export, f"MOST_{name}", limit)
    project.write("refs.bib", "@misc{a, title={T}}\n" + "\n" * 1000)
    project.document(
        r"Word\index{word}\cite{a}\bibliographystyle{plain}\bibliography{refs}\printindex",
        preamble=r"\usepackage{makeidx}\makeindex",
    )
    said = project.build("overleaf").err
    assert "project.zip: warning: refs.bib is over 1,000 bytes" in said
    assert "files, and Overleaf takes 2\n" in said
    assert "bytes, and Overleaf takes 100 at once" in said
    names = contents(project.root / "build/overleaf/project.zip")
    assert "refs.bib" in names
    assert not [name for name in names if name.endswith((".bbl", ".ind"))]
