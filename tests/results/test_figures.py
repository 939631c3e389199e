import shutil
import subprocess

import pikepdf
import pytest

FIGURE = """
    import matplotlib.pyplot as plt
    from factpress import figure, show

    @figure(paper=(85, 55), slides=(140, 60))
    def cures(trial):
        fig, ax = plt.subplots()
        ax.set_title("Cured: " + show(trial["cured"]))
        return fig
    """


@pytest.fixture
def project(project):
    project.settings(paper='"paper.tex"', slides='"paper.tex"')
    project.analysis('return {"cured": Value(0.37, "percent(0)")}')
    project.write("scripts/plots.py", FIGURE)
    project.document(r"\includegraphics{cures}")
    return project


def test_a_figure_is_drawn_for_each_document_and_follows_its_inputs(project):
    project.write("templates/paper.mplstyle", "font.family: Latin Modern Roman")
    project.write("cures.pdf", "an old export, which must not be used")
    project.build("paper")
    assert "Cured: 37%" in project.text()
    fonts = subprocess.run(
        ["pdffonts", project.root / "figures/paper/cures.pdf"], capture_output=True, text=True
    )
    assert "LMRoman10" in fonts.stdout
    assert ("Type 3" in fonts.stdout, fonts.stderr) == (False, "")
    with pikepdf.open(project.root / "figures/slides/cures.pdf") as pdf:
        assert float(pdf.pages[0].MediaBox[2]) * 25.4 / 72 == pytest.approx(140, abs=0.01)

    project.analysis('return {"cured": Value(0.52, "percent(0)")}')
    project.build("paper")
    assert "Cured: 52%" in project.text()

    drawn = project.root / "figures/slides/cures.pdf"
    good, written = drawn.read_bytes(), drawn.stat().st_mtime_ns
    shutil.rmtree(project.root / "build")
    assert "figure:cures" in project.build("figure").ran
    assert drawn.stat().st_mtime_ns == written
    drawn.write_bytes(b"edited")
    project.build("figure")
    assert drawn.read_bytes() == good
    project.write("templates/slides.mplstyle", "font.size: 20")
    project.build("figure")
    assert drawn.read_bytes() != good

    (project.root / "scripts/plots.py").unlink()
    project.build("analysis")
    assert not drawn.exists()


def test_a_figure_is_replaced_when_the_same_inputs_give_another_label(project, monkeypatch):
    # The variable stands for a library that computes differently after an upgrade.
    share = "float(__import__('os').environ['SHARE']), 'percent(0)'"
    project.write("scripts/plots.py", FIGURE.replace('trial["cured"]', share))
    for value, label in (("0.37", "Cured: 37%"), ("0.52", "Cured: 52%")):
        monkeypatch.setenv("SHARE", value)
        shutil.rmtree(project.root / "build", ignore_errors=True)
        project.build("paper")
        assert label in project.text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("return fig", "pass", "returns a NoneType, not a matplotlib figure"),
        ("slides=", "slide=", "did you mean 'slides'?"),
        ("Cured", "東", "missing from font"),
    ],
)
def test_a_faulty_figure_is_explained(project, old, new, message):
    project.write("scripts/plots.py", FIGURE.replace(old, new))
    assert message in project.fail()
