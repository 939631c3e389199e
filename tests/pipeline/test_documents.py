"""Whole builds, with the real doit and the real pdflatex."""

import shutil
import subprocess
import sys

from projects import TinyProject

BIBLIOGRAPHY = r"""
    @article{used, author={Doe, J.}, title={Cited work}, journal={J}, year={2020},
      doi={10.1002/(SICI)1097:8<873::AID_SIM>3.0.CO;2-I}}
    @article{spare, title={Never cited}}
    """


def test_a_document_follows_its_sources_and_nothing_else_reruns(project):
    project.write("data/n.txt", "1200")
    project.analysis('return {"n": int(open("data/n.txt").read())}')
    project.write("refs.bib", BIBLIOGRAPHY)
    project.write("own.sty", r"\def\greeting{Hello}")
    project.write(
        "parts/one.tex", r"\section{One}\label{one} We saw \val{trial.n} cases \citep{used}."
    )
    body = r"\greeting, see Section~\ref{one}. \include{parts/one} \bibliographystyle{plainnat}\bibliography{refs}"
    project.document(body, preamble=r"\usepackage{own,natbib}")
    project.write("paper.aux", r"\left over by another tool")
    authored = {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}

    assert project.build().ran == {"analysis:trial", "paper"}
    text = project.text()
    assert "Hello, see Section 1." in text
    assert "We saw 1,200 cases [Doe, 2020]." in text
    assert "10.1002/(SICI)1097:8<873::AID_SIM>3.0.CO;2-I" in text.replace(" ", "")
    assert all(path.read_bytes() == content for path, content in authored.items())
    assert project.build().ran == set()

    project.write("own.sty", r"\def\greeting{Howdy}")
    assert project.build().ran == {"paper"}
    assert "Howdy" in project.text()
    project.write("refs.bib", BIBLIOGRAPHY.replace("Doe", "Roe"))
    project.write("data/n.txt", "1300")
    project.build()
    assert "1,300 cases [Roe, 2020]" in project.text()

    good = (pdf := project.root / "build/paper.pdf").read_bytes()
    pdf.write_bytes(b"edited by hand")
    project.build()
    assert pdf.read_bytes() == good

    project.write("parts/one.tex", r"\val{trial.gone}")
    project.fail()
    assert pdf.read_bytes() == good
    project.fail()


def test_damaged_state_is_discarded(project):
    project.document(r"\section{A}\label{a} See \ref{a}.")
    project.build()
    for path in (project.root / "build/.state").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    project.build()
    assert "See 1." in project.text()


def test_the_same_sources_give_the_same_bytes_anywhere(project, tmp_path):
    project.settings('date = "2020-02-03"', paper='"talk/main.tex"')
    project.document(r"\begin{frame}{A}\today\end{frame}", "talk/main.tex", "beamer")
    project.build(TZ="Pacific/Kiritimati")
    elsewhere = TinyProject(tmp_path / "ö ~ 50% {b}")
    shutil.copytree(
        project.root, elsewhere.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("build")
    )
    elsewhere.build(TZ="America/Adak", SOURCE_DATE_EPOCH="5")
    assert "February 3, 2020" in project.text()
    assert (project.root / "build/paper.pdf").read_bytes() == (
        elsewhere.root / "build/paper.pdf"
    ).read_bytes()


def test_a_file_that_only_tex_can_find_is_rendered_too(project):
    project.analysis('return {"n": 41}')
    project.write("parts/a.tex", r"Loaded \val{trial.n}.")
    project.write("own.sty", r"\def\total{\val{trial.n + 1}}")
    project.document(
        r"\newcommand\load[1]{\input{parts/#1}}\load{a} Of \total.", preamble=r"\usepackage{own}"
    )
    project.build()
    assert "Loaded 41. Of 42." in project.text()
    project.document(r"\let\alias=\val \alias{trial.n}")
    assert r"paper.tex:4: this \val reached TeX unevaluated" in project.fail()


def test_a_value_works_where_tex_must_read_it(project):
    project.analysis('return {"n": 3}')
    project.document(r"\ifnum\val{trial.n}=\val{trial.n|raw} Equal\fi")
    project.build()
    assert "Equal" in project.text()


def test_doit_runs_the_same_tasks_and_lists_them(project):
    project.analysis('"""Count the patients"""\nreturn {"n": 3}')
    project.settings(paper='"paper.tex"', extra='{ main = "paper.tex", default = false }')
    project.document(r"\val{trial.n}")
    project.write(
        "dodo.py",
        """
        from factpress.dodo import DOIT_CONFIG, task_factpress
        def task_own():
            "A task of the author's"
            return {"actions": ["touch done"]}
        """,
    )
    listing = project.spawn("list", "--all", program="doit").communicate()[0]
    for line in (
        "analysis:trial Count the patients",
        "paper Build and check build/paper.pdf",
        "own A task",
    ):
        assert line in " ".join(listing.split())
    lines = project.spawn(program="doit").communicate()[0].splitlines()
    assert [line.split()[:2] for line in lines] == [[".", "analysis:trial"], [".", "paper"]]
    assert not (project.root / "build/extra.pdf").exists()
    assert project.build("paper", "own").ran == {"own"}
    project.build("clean", "paper")
    assert not (project.root / "build/paper.pdf").exists()
    assert (project.root / "data/results/trial.json").exists()


def test_a_prose_edit_loads_no_data_library(project):
    project.analysis('return {"table": pandas.DataFrame({"n": [1]})}', imports="import pandas")
    project.document(r"\val{trial.table}")
    project.build()
    project.document(r"Edited. \val{trial.table}")
    code = "import sys, factpress.front.cli as c; c.main([]); print({'pandas', 'numpy', 'matplotlib', 'jinja2'} & set(sys.modules))"
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=project.root, capture_output=True, text=True
    )
    assert run.stdout.splitlines() == [".  paper  (paper.tex changed)", "set()"]


def test_a_missing_pdflatex_is_explained(project):
    project.document("Text.")
    assert "pdflatex is needed" in project.fail(PATH="")


def test_a_document_is_never_built_from_results_that_were_not_checked(project):
    project.analysis('return {"n": 1 / 0}')
    project.document(r"\val{trial.n} of 40 patients")
    printed = project.fail()
    assert "ZeroDivisionError" in printed
    assert "paper.tex:4: typed number" in printed, "one run reports all that it can see"
    assert "unknown key" not in printed
    assert "cannot be built without analysis:trial" in project.fail("run", "--single", "paper")


def test_a_mistyped_document_gets_a_suggestion(project):
    assert "did you mean 'paper'?" in project.fail("papr")
