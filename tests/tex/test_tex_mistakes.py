"""What TeX finds wrong is reported in the author's file and line."""

import matplotlib.figure
import pytest

from factpress.tex.log import parse_log


def test_an_error_in_a_frame_names_its_own_line_through_includes_and_loops(project):
    project.analysis('return {"words": ["a", "b"]}')
    project.settings(paper='"paper.tex.j2"')
    project.document(r"\input{part}", "paper.tex.j2", "beamer")
    frames = r"""
        \BLOCK{for word in trial.words}
        \begin{frame}{\val{word}}
        \verb+a_b+ prints,
        \mistaken
        and
        more
        text
        \end{frame}
        \BLOCK{endfor}
        """
    project.write("part.tex.j2", frames)
    assert r"part.tex.j2:4: undefined command \mistaken" in project.fail()
    project.write("part.tex.j2", frames.replace(r"\mistaken", r"\def\x#1{#1}\x{so}"))
    project.build()
    assert project.text().count("a_b prints, so and") == 2


@pytest.mark.parametrize(
    ("body", "preamble", "expected"),
    [
        ("\\textbf{a\n\\mistaken\nb}", "", [r"paper.tex:5: undefined command \mistaken"]),
        ("a\nb_c", "", ["paper.tex:5: Missing $ inserted", "after: b_"]),
        ("a", r"\usepackage{nosuchpackage}", ["paper.tex:2: File `nosuchpackage.sty' not found", "tlmgr install nosuchpackage"]),
        (r"\includegraphics{gone}", "", ["paper.tex:4: File `gone' not found"]),
        ("\n\\input{gone}\ntext", "", ["paper.tex:4: File `gone.tex' not found"]),
        ("a\n−5", "", ["paper.tex:5: Unicode character −"]),
        (r"\BLOCK{if true}", "", ["paper.tex:4: ", "rename the file to end in .tex.j2"]),
        ("", "", ["paper.tex: pdflatex made no pages"]),
        ("a\n\\font\\x=cmr10 \\x\\char200 b", "", ["paper.tex:5: missing glyph"]),
        (r"a\bibliographystyle{plain}\bibliography{gone}\nocite{x}", "", ["paper.tex:4: BibTeX: I couldn't open database file gone.bib"]),
    ],
)  # fmt: skip
def test_an_error_is_placed_and_explained(project, body, preamble, expected):
    project.document(body, preamble=preamble)
    printed = project.fail()
    assert [text for text in expected if text not in printed] == [], printed
    assert not (project.root / "build/paper.pdf").exists()


def test_a_macro_that_never_ends_is_stopped(project):
    project.settings("time-limit = 1", paper='"paper.tex"')
    project.document(r"\def\a{\a}\a")
    assert "paper.tex: pdflatex was stopped at the time limit of 1 s" in project.fail()


def test_a_document_cannot_run_a_program(project):
    project.document(r"a\immediate\write18{touch ran}")
    project.build(shell_escape="t")
    assert not list(project.root.rglob("ran"))


def test_text_in_the_margin_is_a_warning_although_the_log_is_not_utf8(project):
    project.document("a\n\n\\mbox{" + "ü" * 200 + "}\n", preamble=r"\usepackage[T1]{fontenc}")
    for _ in range(2):
        assert "paper.tex:6: warning: text runs into the margin" in project.build().err


def test_one_run_reports_every_fault_of_the_pages(project):
    project.settings(paper='{ main = "paper.tex", pages = 3 }')
    bitmap = matplotlib.figure.Figure(figsize=(1, 0.5))
    bitmap.text(0, 0, "Type three")
    bitmap.savefig(project.root / "old.pdf")
    project.write("refs.bib", "@misc{holm1979, title={T}}")
    project.document(
        r"""
        \begin{frame}{Tall}\label{tall}
        \rule{1cm}{20cm}
        \end{frame}
        \begin{frame}{Lost}
        \includegraphics{old} \ref{tal}
        \def\source{\cite}\source{holm1978}
        \cite{holm1977}\bibliographystyle{plain}\bibliography{refs}
        \end{frame}
        """,
        kind="beamer",
    )
    lines = [line.partition(" [")[0] for line in project.fail().splitlines()[1:-1]]
    assert [line for line in lines if "pt too" not in line] == [
        "old.pdf: it has a Type 3 font",
        "    hint: draw it with @figure, or set matplotlib's pdf.fonttype to 42",
        "    hint: cut before you shrink",
        "paper.tex:8: undefined reference 'tal'",
        "    hint: did you mean 'tall'?",
        "paper.tex:9: unknown citation key 'holm1978'",
        "    hint: did you mean 'holm1979'?",
        "paper.tex:10: unknown citation key 'holm1977'",
        "    hint: did you mean 'holm1979'?",
        "pyproject.toml:4: 'paper' has 2 pages, and is declared to have 3",
    ]
    assert "paper.tex:4: the slide overflows" in project.fail()


@pytest.mark.quick
def test_a_mark_that_a_package_has_garbled_is_passed_over():
    log = b"factpress-mark: 0 1\nfactpress-mark: \\endcsname  1\nfactpress-mark:  1\n"
    assert parse_log(log).marks == {"0": [1]}


@pytest.mark.quick
def test_a_package_that_lacks_shell_escape_is_reported_once():
    errors = [
        "Package tint Error: Run LaTeX with -shell-escape.",
        "Package tint Error: There is no output.",
        "Undefined control sequence.",
        "Package tint Error: There is no output.",
    ]
    log = "".join(f"./paper.tex:{n}: {text}\nl.{n} moss\n" for n, text in enumerate(errors, 1))
    assert [error.line for error in parse_log(log.encode()).errors] == [1, 3]
    assert len(parse_log(log.replace("-shell-escape", "care").encode()).errors) == 4
