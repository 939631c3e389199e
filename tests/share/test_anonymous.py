import io
import zipfile

import pikepdf
import pytest

from factpress.base.settings import load_project
from factpress.share.release.checkout import clean_head
from factpress.share.release.identity import find, folded, known_clues
from projects import TinyProject, pdf_text
from share.release.published import blank_pdf

# Every person and place here is made up.
CITATION = """
    cff-version: 1.2.0
    doi: 10.5072/newts.1
    authors:
      - given-names: Jürgen Łukasz
        family-names: Teichmolch
        email: jt@example.org
        affiliation: Department of Biology, Pond University
    """


def commit_as_author(project):
    project.commit()
    author = "Mark Tadpole <mark@example.org>"
    project.git("commit", "--amend", "--allow-empty", "--no-edit", "--author", author)


@pytest.fixture(scope="module")
def clues(tmp_path_factory):
    project = TinyProject(tmp_path_factory.mktemp("clues") / "project")
    project.settings('anonymous = ["Newt Lab"]', paper='"paper.tex"')
    project.write("CITATION.cff", CITATION)
    commit_as_author(project)
    project.git("remote", "add", "origin", "git@example.org:pondlife/newts.git")
    head = clean_head(project.root)
    return known_clues(load_project(project.root), head), head.commit


def is_refused(clues, text):
    return any(clue.is_certain for clue, _ in find(clues[0], folded(text)))


@pytest.mark.quick
@pytest.mark.parametrize(
    "text",
    [
        *(r"J\"urgen~Teichmolch", r"J{\"u}rgen \L{}ukasz Teichmolch$^1$", "Juergen Teichmolch2"),
        *("JÜRGEN\n  TEICHMOLCH", r"J\"{u}rgen \textsc{Teichmolch}", "Teichmolch, J."),
        *(r"J.~\L.~Teichmolch", r'"J\u00fcrgen Teichmolch"', "Tadpole, Mark", "mark_tadpole.csv"),
        *(r"\fnm{Mark}\sur{Tadpole}", r"\name{Mark}{Tadpole}", r"1Pond\\ Uni\-versity"),
        *("the newt lab", "jt@example.org", "https://doi.org/10.5072/newts.1"),
        *("https://example.org/pondlife/newts", "/home/someone/x", r"C:\\Users\\someone"),
    ],
)
def test_an_author_is_found_however_it_is_spelled(clues, text):
    assert is_refused(clues, text)


@pytest.mark.quick
@pytest.mark.parametrize(
    "text",
    ["We mark each pond.", "A tadpole", "Department of Biology", "example.org/home/x", "a test"],
)
def test_ordinary_words_are_not_refused(clues, text):
    assert not is_refused(clues, text)


@pytest.mark.quick
def test_a_commit_is_found_by_its_start(clues):
    assert is_refused(clues, f"as of {clues[1][:12]}")


def test_a_submission_names_nobody_and_rebuilds_and_a_refusal_leaves_none(project, tmp_path):
    project.write("pyproject.toml", project.read("pyproject.toml") + "\n# by Mark Tadpole\n")
    project.write("CITATION.cff", CITATION)
    project.write("LICENSE", "Copyright Mark Tadpole")
    project.write("README.md", "By Mark Tadpole")
    project.write("refs.bib", "@misc{own, author={Tadpole, Mark}, title={Frogs}, year=2020}")
    with pikepdf.open(io.BytesIO(blank_pdf())) as figure:
        figure.docinfo["/Author"] = "Somebody Else"
        figure.save(project.root / "logo.pdf")
    project.analysis('return {"n": 123}')
    project.document(
        r"""
        \ifdefined\anonymousrelease Anonymous\else Mark Tadpole, Pond University\fi{} saw
        \val{trial.n} newts \cite{own}. % ask Jürgen Teichmolch
        \ifdefined\releasedoi\releasedoi\fi \includegraphics[width=1cm]{logo}
        \bibliographystyle{plain}\bibliography{refs}
        """
    )
    project.build()
    commit_as_author(project)
    project.build("release", "--anonymous")
    folder = project.root / "build/anonymous"
    text = pdf_text(folder / "paper.pdf")
    assert "Anonymous saw 123 newts" in text and "Mark Tadpole. Frogs" in text
    with pikepdf.open(folder / "paper.pdf") as pdf:
        assert "/Info" not in pdf.trailer
    with zipfile.ZipFile(folder / "supplement.zip") as supplement:
        everything = b"".join(map(supplement.read, supplement.namelist()))
        supplement.extractall(tmp_path / "supplement")
    assert everything.count(b"Tadpole") == 1
    assert not [word for word in (b"Teichmolch", b"Somebody", b"10.5072") if word in everything]
    rebuilt = TinyProject.__new__(TinyProject)
    rebuilt.root = tmp_path / "supplement/project"
    rebuilt.build()
    assert rebuilt.text() == text

    project.write("scripts/trial.py", project.read("scripts/trial.py") + "# M. Tadpole\n")
    project.build()
    commit_as_author(project)
    refusal = project.fail("release", "--anonymous", "paper")
    assert "scripts/trial.py:6: this line has 'Mark Tadpole'" in refusal
    assert not list(folder.iterdir())
