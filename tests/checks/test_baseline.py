"""The baseline and the levels: old faults pass, and new ones fail."""

import json
import random
import textwrap

import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure

from factpress.base.diagnostics import Diagnostic, did_you_mean
from factpress.checks.baseline import BASELINE_FILE, Baseline
from factpress.checks.baseline.matching import beyond, entries_for, of_faults

TALK = r"""
\begin{frame}{Moss}\rule{2cm}{8.9cm}\pause\end{frame}
\begin{frame}{Old faults}
We saw 45 beds in Table~\ref{later} and Table~\ref{later}, as \cite{nobody} did.
Moss, \nosuchmacro lichen {\font\x=cmr10 \x\char200} \includegraphics[width=1cm]{plot}
\end{frame}
"""


def draw_with_type3(path):
    with rc_context({"pdf.fonttype": 3}):
        figure = Figure()
        figure.text(0.5, 0.5, "moss")
        figure.savefig(path)


def test_an_adopted_talk_builds_and_only_new_faults_fail(project):
    (project.root / "pyproject.toml").unlink()
    project.document(TALK, kind="beamer")
    for name in ("plot", "other"):
        draw_with_type3(project.root / f"{name}.pdf")
    counts = (
        "1 typed number, 1 undefined reference, 1 undefined citation, 1 Type 3 font, "
        "1 missing glyph, 1 overflow and 1 TeX error"
    )
    assert f"allows today's {counts}." in project.build("init").out
    (project.root / "dodo.py").unlink()  # this process would keep it imported
    for _ in ("a build", "one with nothing to do"):
        assert f"paper.tex: the baseline allows {counts}" in project.build().text.splitlines()

    moved = TALK.replace(" and Table", "\nand Table").replace("{Moss}", "{Moss beds}")
    new = r"""\begin{frame}{Ferns}\rule{2cm}{8.9cm}\end{frame}
\begin{frame}See \ref{sooner} and \cite{else}. \othermacro {\font\x=cmr10 \x\char201}
\includegraphics[width=1cm]{other}\end{frame}"""
    project.document(new + moved, kind="beamer")
    errors = [line for line in project.fail().splitlines() if line.endswith("]")]
    assert sorted((e.partition(": ")[0], e.rpartition(" ")[2]) for e in errors) == [
        ("other.pdf", "[type3-font]"),
        ("paper.tex:4", "[overflow]"),
        ("paper.tex:5", "[missing-glyph]"),
        ("paper.tex:5", "[tex-error]"),
        ("paper.tex:5", "[undefined-citation]"),
        ("paper.tex:5", "[undefined-reference]"),
    ]

    assert "Recorded 2 overflows in" in project.build("check", "--baseline", "overflow").out
    report = project.fail()
    assert "[overflow]" not in report
    assert report.count("[tex-error]") == 1


def survives(project, before, after, old, new):
    """Whether an entry made for `old` in the text `before` allows `new` in the text `after`."""
    project.write("paper.tex", before)
    baseline = Baseline(entries_for(of_faults(project.render()[0], old)))
    baseline.save(project.root)
    project.write("paper.tex", after)
    saved = Baseline.parse(project.read(BASELINE_FILE))
    return not beyond(saved, of_faults(project.render()[0], new))


def error(line, message="Missing $ inserted", subject=""):
    return Diagnostic("paper.tex", line, message, code="tex-error", subject=subject)


def tall(line, points=30):
    message = f"the slide overflows: {points} pt too tall"
    return Diagnostic("paper.tex", line, message, code="overflow", extent=points)


PROSE = "The file moss_beds is long.\n\nFerns grow in the shade_house."
FRAMES = "\\begin{frame}{Moss} a b c \\end{frame}\n\\begin{frame}{Fern} a b c \\end{frame}"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("before", "after", "old", "new", "allowed"),
    [
        (PROSE, "New.\n\n" + PROSE.replace("file ", "file\n"), [error(1)], [error(4)], True),
        (PROSE, PROSE, [error(1)], [error(1, "LaTeX Error: Math mode is needed")], True),
        (PROSE, PROSE, [error(1)], [error(3)], False),
        (PROSE, PROSE, [error(1)], [error(1), error(3)], False),
        (r"A \x b", r"A \y b", [error(1, subject=r"\x")], [error(1, subject=r"\y")], False),
        (r"A \x b", r"A \x b \x", [error(1, subject=r"\x")], [error(1, subject=r"\x")], False),
        (FRAMES, FRAMES, [tall(1)], [tall(1, 33)], True),
        (FRAMES, FRAMES.replace("a b c", "d e f"), [tall(1)], [tall(1)], True),
        (FRAMES, FRAMES, [tall(1)], [tall(1, 90)], False),
        (FRAMES, FRAMES, [tall(1)], [tall(2)], False),
    ],
)
def test_an_entry_follows_its_fault_and_no_other(project, before, after, old, new, allowed):
    assert survives(project, before, after, old, new) == allowed


@pytest.mark.quick
@pytest.mark.parametrize("seed", range(10))
def test_entries_survive_rewrapping_and_reordering(project, seed):
    rng = random.Random(seed)
    paragraphs = [[f"w{rng.randrange(500)}" for _ in range(rng.randint(3, 60))] for _ in range(6)]
    for words in paragraphs[:3]:
        words.insert(rng.randrange(len(words)), "a_b")

    def written(width):
        rng.shuffle(paragraphs)
        text = "\n\n".join(textwrap.fill(" ".join(words), width) for words in paragraphs)
        return text, [error(n) for n, line in enumerate(text.split("\n"), 1) if "_" in line]

    (before, old), (after, new) = written(rng.choice([30, 80, 999])), written(rng.randint(20, 200))
    assert len(new) == 3
    assert survives(project, before, after, old, new)
    assert not survives(project, before, after, old[1:], new)


@pytest.mark.quick
def test_levels_lower_a_coded_finding_and_never_a_claim(project):
    project.document(r"We saw 45 beds.")
    project.settings('checks = { typed-number = "warn" }', paper='"paper.tex"')
    assert "warning: typed number '45' [typed-number]" in project.build("check").err
    project.settings('checks = { typed-number = "off" }', paper='"paper.tex"')
    assert project.build("check").err == ""
    project.document(r"\holds{tests.count > 0}{We tested} \val{no.such} 45.")
    project.build("check", "--baseline", "typed-number")
    assert "2 mistakes" in project.fail("check")


def test_a_large_file_that_no_document_uses_does_not_stop_init(project, monkeypatch):
    monkeypatch.setattr("factpress.syntax.latex.files.SOURCE_BYTES", 500)
    (project.root / "pyproject.toml").unlink()
    project.document("Moss.")
    project.write("plot.tex", "x" * 501)
    assert "Adopted 1 document" in project.build("init", PATH="").out


@pytest.mark.quick
def test_an_old_baseline_allows_what_it_allowed(project):
    project.document(r"\begin{center}A\end{center} 45 \par We saw 12 beds.")
    entries = [["center", "45", ""], ["saw", "12", "beds"]]
    project.write(BASELINE_FILE, json.dumps({"format": 1, "files": {"paper.tex": entries}}))
    project.build("check")


@pytest.mark.quick
def test_a_mistyped_code_records_nothing(project):
    project.document("We saw 45 beds.")
    assert "did you mean 'overflow'" in project.fail("check", "--baseline", "overflows")
    assert not (project.root / BASELINE_FILE).exists()


def test_without_tex_the_faults_of_the_pages_stay_recorded(project):
    project.document(r"See \ref{later}.")
    entry = {"code": "undefined-reference", "name": "later"}
    stored = {"format": 2, "files": {}, "faults": {"paper.tex": [entry]}}
    project.write(BASELINE_FILE, json.dumps(stored))
    assert "made no PDF" in project.build("check", "--baseline", PATH="").out
    assert json.loads(project.read(BASELINE_FILE)) == stored


@pytest.mark.quick
def test_a_hint_never_offers_the_refused_name():
    assert did_you_mean("moss", ["moss"]) == ""
    assert did_you_mean("moss", ["Moss", "moss"]) == "did you mean 'Moss'?"
