"""`check --fix` and waivers."""

import os
import pty
from contextlib import suppress

import pytest

from factpress.checks.baseline.verdict import judge
from factpress.checks.source.document import check_typed
from factpress.values.value import PValue, Value


def test_the_package_comes_with_the_first_val_and_a_dry_run_changes_nothing(project, store):
    store(n=Value(1284, about="birds seen"))
    text = b"\\documentclass{article} % ours\r\n\\begin{document}\\input{a}\\end{document}\r\n"
    main, part = project.write("paper.tex", text), project.write("a.tex", "So. We saw\n1,284. Yes.")
    shown = project.build("check", "--fix", "--dry-run").out
    assert "1,284 -> \\val{trial.n}\n    We saw 1,284.\n    trial.n: birds seen\n" in shown
    assert (main.read_bytes(), part.read_text()) == (text, "So. We saw\n1,284. Yes.")
    for _ in ("first", "second"):
        project.write("a.tex", "We saw 1,284.")
        project.build("check", "--fix")
        assert main.read_bytes() == text.replace(b"ours", b"ours\r\n\\usepackage{factpress}")


def test_nothing_is_replaced_if_the_text_would_change(project, store):
    store(n=22868, total=1319)
    project.document(
        r"We read 22,868. It has \shown{1,319}.", preamble=r"\def\shown#1{\detokenize{#1}}"
    )
    before = project.read("paper.tex")
    assert "its text would change, so nothing has been replaced" in project.fail("check", "--fix")
    assert project.read("paper.tex") == before


def test_on_a_terminal_only_what_is_accepted_is_replaced(project):
    project.analysis('return {"a": 71.3, "b": 43.2}')
    project.document("Accuracy is 71.3. Of the mice, 43.2 were female.")
    ours, theirs = pty.openpty()
    with project.spawn("check", "--fix", stdin=theirs, stdout=theirs) as process:
        os.write(ours, b"y\n\n")
        assert process.wait(60) == 0
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux ends a terminal with an error
        while part := os.read(ours, 1000):
            shown += part
    os.close(ours)
    assert b"Of the mice, 43.2 were female." in shown
    assert r"Accuracy is \val{trial.a|digits(1)}. Of the mice, 43.2 were" in project.read(
        "paper.tex"
    )


@pytest.mark.quick
def test_a_typed_p_before_a_printed_p_value_is_dropped(project, store):
    store(p=PValue(0.0001))
    project.document("It works ($p$ =\n" + r"\val{trial.p}).")
    assert "Replaced 0 typed numbers and 1 other mistake" in project.build("check", "--fix").out
    assert r"It works (\val{trial.p})." in project.read("paper.tex")
    project.build("check")


def test_a_waiver_covers_the_files_that_it_loads(project):
    project.write("table.tex", r"\begin{tabular}{l}45\end{tabular} \input{more}")
    project.write("more.tex", "And 67 more.")
    project.document(r"\typed{from the manual}{\input{table}}")
    project.build()
    assert "45 And 67 more." in project.text()
    project.document(r"\typed{from the manual}{\input{table}} \input{more}")
    report = project.fail("check")
    assert "more.tex:1: typed number '67'" in report
    assert "table.tex" not in report


PHRASES = r"""[tool.factpress.typed]
"95% CI" = "the confidence level"
"PHQ-9 ≥ 10" = "the usual cut-off"
'7–<9 hours' = "a category"
'$\alpha = 0.05$' = "the level"
"5 m" = "the plot's side"
"""


@pytest.mark.quick
def test_one_waiver_covers_a_phrase_however_it_is_spelled(project):
    project.settings(PHRASES, paper='"paper.tex"')
    project.document(
        r"""
        Its 95\%~CI and their $95\%$ \emph{CIs} hold at \(\alpha=0.05\) and α = 0.05, within 5\,m,
        for PHQ-9 \(\ge 10\), PHQ-9 >= 10, PHQ-9 $>=10$ and 7--$<9$
        hours.
        But 95\% came, 5 mice had PHQ-9 $\ge 10.5$, and slept 17--$<9$ hours. A 90\% CI.
        """
    )
    rendering, facts = project.render()
    verdict = judge(rendering, check_typed(rendering, facts))
    (found,) = verdict.findings
    assert found.message == "typed numbers '95%', '5', '10.5', '17', '9', '90%'"
    assert 'add "90% CI" = "the level" under [tool.factpress.typed]' in found.hint
    assert verdict.allowed[0].finding.message == "typed number '95%': the confidence level"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("line", "said"), [('"95%" = "a level"', "has no word"), ('"95% CI" = ""', "needs a reason")]
)
def test_a_phrase_needs_a_word_and_a_reason(project, line, said):
    project.settings(f"[tool.factpress.typed]\n{line}", paper='"paper.tex"')
    assert said in project.fail("check")


@pytest.mark.quick
def test_markdown_is_converted_with_marks_where_it_is_built_in_place(project):
    project.analysis('return {"n": 22868, "f1": {"Ant": 0.5171, "Bee": 0.5312}}')
    project.settings(letter='"letter.md"', readme='{ main = "README.md", in-place = true }')
    text = "We read 22,868.\n\n| Model | F1 |\n|---|---|\n| Ant | 0.517 |\n| Bee | **0.531** |\n"
    for name in ("letter.md", "README.md"):
        project.write(name, text)
    assert "Replaced 6 typed numbers" in project.build("check", "--fix").out
    assert r"We read \val{trial.n}." in project.read("letter.md")
    assert "We read <!-- val: trial.n -->22,868<!-- /val -->." in project.read("README.md")
    project.build()
    assert "| Bee | **0.531** |" in project.read("build/letter.md")
    assert "-->**0.531**<!--" in project.read("README.md")
