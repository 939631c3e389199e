import re
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factpress.base.diagnostics import Failure
from factpress.base.settings import load_project
from factpress.pipeline.runner import built_documents
from factpress.pipeline.tasks import Build
from factpress.render.comments import without_comments
from factpress.share.abstract import abstract_text
from factpress.share.latex import plain_files, safe_name
from projects import TinyProject
from share.release.published import blank_pdf, compiled_text

ARXIV_NAME = r"[A-Za-z0-9_+][A-Za-z0-9_+.-]*"

MAIN = r"""
    % secret: first line
    \documentclass{article}
    \usepackage{graphicx,factpress,url,verbatim}
    \usepackage[round]{natbib}
    \usepackage{house}
    \graphicspath{{../art work/}}
    \newcommand\method{Shuffling}
    \newcommand\shown[1]{\includegraphics{#1}}
    \title{Dose}\author{A}
    \begin{document}
    \maketitle
    \begin{abstract}
    \method{} cured \val{trial.share} % secret
    in Z\"urich, after \citet{used}.\footnote{Aside.} With $n_i = \val{trial.n}$, \val{trial.tiny}.

    \holds{trial.n > 1}{It works}.
    \end{abstract}
    \input{parts/Résumé one}
    \includegraphics{figs/dose (mg).pdf} \includegraphics{figs/dose-mg} \includegraphics[width=5pt]{logo}
    \shown{../art work/seal}
    \section{dose (mg)}
    \url{https://example.org/a%2Fb} % secret draft
    joi% secret
    ned, \verb|a % kept| and more.
      % secret line
    \begin{comment}
    secret block
    \end{comment}
    \BLOCK{for site in trial.sites}\val{site} \BLOCK{endfor}
    \bibliographystyle{plainnat}\bibliography{../references}
    \end{document}
    secret notes
    """


def exported(project):
    [built] = built_documents(Build(load_project(project.root)), "no export")
    return SimpleNamespace(files=plain_files(built), abstract=abstract_text(built))


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    project = TinyProject(tmp_path_factory.mktemp("paper") / "project")
    project.settings('date = "2020-02-03"', paper='"paper/main.tex.j2"')
    project.analysis(
        'return {"share": Value(0.37, "percent(1)"), "n": 22868, "tiny": 1.5e-9, "sites": ["a_b", "c"]}'
    )
    project.write("paper/main.tex.j2", MAIN)
    project.write("paper/parts/Résumé one.tex", "Part of \\val{trial.n}. % secret\n")
    project.write("paper/unused.tex", "secret")
    project.write("templates/house.sty", "% secret\n\\RequirePackage{factpress}\n\\def\\house{}\n")
    entry = "@book{%s, title={%s}, author={Ann Example}, year={2020}, publisher={P}}\n"
    project.write("references.bib", entry % ("used", "Used") + entry % ("other", "secret"))
    for name in (
        "figs/dose (mg)",
        "figs/dose-mg",
        "../art work/logo",
        "../art work/seal",
        "figs/x",
    ):
        project.write(f"paper/{name}.pdf", blank_pdf() + f"%{name}\n".encode())
    return project, exported(project)


def test_it_prints_the_same_text_with_pdflatex_alone_on_another_day(paper, tmp_path):
    project, plain = paper
    text = compiled_text(plain.files, "main.tex", tmp_path, passes=2, job="main")
    assert text == project.text()
    assert "February 3, 2020" in text
    assert "https://example.org/a%2Fb joined, a % kept and more." in text


def test_it_holds_the_used_files_under_safe_names(paper):
    _, plain = paper
    assert sorted(plain.files) == [
        *("art-work/logo.pdf", "art-work/seal.pdf", "figs/dose-mg-2.pdf", "figs/dose-mg.pdf"),
        *("house.sty", "main.bbl", "main.tex", "parts/Resume-one.tex", "print-support.tex"),
        "references.bib",
    ]
    assert plain.files["figs/dose-mg-2.pdf"].endswith(b"dose (mg)\n")
    wanted = rb"\includegraphics{figs/dose-mg-2.pdf} \includegraphics{figs/dose-mg}"
    assert wanted in plain.files["main.tex"]


def test_it_has_no_comment_and_no_trace_of_factpress(paper):
    _, plain = paper
    for name, content in plain.files.items():
        assert not re.search(rb"(?i)secret|factpress|\\(val|holds|BLOCK)\b", content), name
    assert b"\\url{https://example.org/a%2Fb}\njoi%\nned" in plain.files["main.tex"]


def test_the_abstract_is_text_with_macros_and_citations_set(paper):
    assert paper[1].abstract == (
        r"Shuffling cured 37.0% in Z{\"u}rich, after Example (2020). "
        "With $n_i = 22,868$, 1.50 $\\times$ 10^-9.\nIt works.\n"
    )


def test_the_abstract_has_no_commands_for_raised_points_and_currencies(project):
    project.settings(paper='{main = "paper.tex", style = "lancet"}')
    project.analysis('return {"x": 2.26}')
    money = (rf'\val{{trial.x|currency("{code}")}}' for code in ("USD", "EUR", "GBP"))
    body = rf"\val{{trial.x|bold(trial.x > 0)}}, $x = \val{{trial.x}}$, {', '.join(money)}"
    body += r', $\val{trial.x|currency("EUR")}$, \typed{a level}{0·05}'
    project.document(rf"\begin{{abstract}}{body}\end{{abstract}}", preamble=r"\usepackage{lmodern}")
    assert exported(project).abstract == (
        "2.26, $x = 2.26$, \\$2.26, EUR2.26, GBP2.26, $\\mbox{EUR}2.26$, 0.05\n"
    )


def test_a_frame_that_needs_its_own_file_keeps_it(project):
    project.document("\\begin{frame}{T}\n\\verb+a_b+\n\\end{frame}", kind="beamer")
    plain = exported(project)
    assert plain.files["paper-frame-1.tex"] == b"\\verb+a_b+\n"
    assert plain.abstract is None


def test_an_export_that_prints_something_else_is_refused(project):
    project.document("{\\catcode37=12\nkeep % all this\n}")
    with pytest.raises(Failure, match=r"on page 1,\s+expected keep % all this"):
        exported(project)


def test_a_listing_that_another_file_defines_keeps_its_percent_signs(project):
    project.write("house.sty", r"\RequirePackage{listings}\lstnewenvironment{code}{}{}")
    body = "\\begin{code}\na % kept\n\\end{code}\nb % secret"
    project.document(body, preamble=r"\usepackage{house}")
    assert b"a % kept\n\\end{code}\nb\n" in exported(project).files["paper.tex"]


def test_a_name_that_a_subfile_gives_from_its_own_folder_stays(project):
    project.write("art/code.txt", "Moss.")
    body = r"\begin{document}\verbatiminput{\subfix{../art/code.txt}}\end{document}"
    project.write("parts/one.tex", "\\documentclass[../paper.tex]{subfiles}\n" + body)
    project.document(r"\subfile{parts/one}", preamble=r"\usepackage{verbatim,subfiles}")
    assert rb"\subfix{../art/code.txt}" in exported(project).files["parts/one.tex"]


def test_a_package_from_the_authors_own_tex_tree_is_not_taken_for_granted(
    project, tmp_path, monkeypatch
):
    (tree := tmp_path / "texmf/tex/latex").mkdir(parents=True)
    (tree / "private.sty").write_text("")
    monkeypatch.setenv("TEXMFHOME", str(tmp_path / "texmf"))
    project.document("Text.", preamble=r"\usepackage{private}")
    with pytest.raises(Failure, match=r"(?s)pdflatex alone.*private\.sty"):
        exported(project)


@pytest.mark.quick
def test_a_style_keeps_its_licence_notice_and_under_the_lppl_stays_whole():
    style = "% Copyright somebody\n\\def\\a{b} % why\n"
    assert without_comments(style, is_style=True) == style.replace(" % why", "")
    assert without_comments(f"% LPPL\n{style}", is_style=True) == f"% LPPL\n{style}"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a % b\nc", "a\nc"),
        ("a% b\nc", "a%\nc"),
        ("a\n  % b\n\nc", "a\n\nc"),
        ("a\\ % b\nc", "a\\ %\nc"),
        ("5\\% of it\\\\% b\n", "5\\% of it\\\\%\n"),
    ],
)
def test_comments_go_and_spacing_stays(before, after):
    assert without_comments(before) == after


@pytest.mark.quick
@given(st.lists(st.text("aZ9 .-_()é表ﬁ／…\\\n%", min_size=1), min_size=1, max_size=3))
def test_any_name_becomes_one_that_arxiv_takes(parts):
    name = safe_name("/".join(parts) + "x.pdf")
    assert re.fullmatch(f"({ARXIV_NAME}/)*{ARXIV_NAME}", name)
    assert name.endswith("x.pdf")
    assert safe_name(name) == name
