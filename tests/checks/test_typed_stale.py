"""A typed number that a result used to give fails the build. A match by chance does not."""

import shutil

import pytest

from factpress.checks.source.document import check_typed
from factpress.values.value import PValue

pytestmark = pytest.mark.quick

NOTES = "data/results/typed/paper.jsonl"
PLOT = r"\begin{tikzpicture}\begin{axis}\addplot %s;\end{axis}\end{tikzpicture}"
CELLS = [n * 7 for n in range(3000)]


def stale(project, body, before, after):
    """The findings without a code, once the results have gone from `before` to `after`."""
    project.write("d.dat", "x,y\n1,12.8\n2,3\n")
    project.document(body)
    assert not [one for one in check_typed(*project.render(r=before)) if not one.code]
    return [one for one in check_typed(*project.render(r=after)) if not one.code]


@pytest.mark.parametrize(
    ("body", "before", "after", "mend"),
    [
        ("We went to 37 ponds.", 37, 41, "r.k"),
        ("We sent 500.", 500, 512, "r.k"),
        ("We sent 3.", 3, 4, "r.k"),
        ("We sent twelve.", 12, 13, "r.k|words"),
        (r"Risk was 12.8\%.", 0.12803, 0.102, "r.k|percent(1)"),
        (r"Risk & 12.8 \\", 0.12803, 0.102, "r.k|percent(1, unit=false)"),
        ("The effect was 0.05.", 0.052, 0.071, "r.k|digits(2)"),
        (r"It fell by 13\%.", -0.13, -0.2, "r.k|abs|percent(0)"),
        ("We read 1.3 million.", 1_284_000, 1_391_000, "(r.k / 1000000)|digits(1)"),
        ("We saw about 1,300.", 1284, 1391, "r.k"),
        (r"Drug & 1850 \\", 1850, 1912, "r.k|digits(0, commas=false)"),
        (r"Drug & 1850 \\ Placebo & 1849 \\", 1850, 1912, "r.k|digits(0, commas=false)"),
        ("It was seen in 2019 patients.", 2019, 2100, "r.k|digits(0, commas=false)"),
        ("The total was 1999.", 1999, 2003, "r.k|digits(0, commas=false)"),
        (r"\newcommand\size{1850}\size", 1850, 1912, "r.k|digits(0, commas=false)"),
        ("It works ($p < 0.05$).", PValue(0.03), PValue(0.2), "r.k"),
        (r"Drug & $<$0.001 \\", PValue(0.0002), PValue(0.004), "r.k"),
        ("It fails ($p > 0.05$).", PValue(0.3), PValue(0.01), "r.k"),
        (PLOT % "coordinates {(a,1850)}", 1850, 1912, "r.k|raw(0)"),
        (PLOT % "table[col sep=comma] {d.dat}", 12.8, 14.44, "r.k|raw(1)"),
    ],
)  # fmt: skip
def test_a_number_goes_stale_however_it_is_written(project, body, before, after, mend):
    (found,) = stale(project, body, {"k": before}, {"k": after})
    assert "has gone stale" in found.message and not found.warning
    assert found.hint.startswith(f"write \\val{{{mend}}}; ")


@pytest.mark.parametrize(
    ("body", "before", "after"),
    [
        ("We chose three sites.", {"n_sites": 3}, {"n_sites": 4}),
        ("We chose 37 sites.", {"sites": 37, "days": 37}, {"sites": 41, "days": 37}),
        ("We chose 42.", {"k": 42, "all": CELLS}, {"k": 41, "all": CELLS}),
        ("We chose 37.", {"k": 37}, {"renamed": 41}),
        ("It works, $p<.05$.", {"p_value": 0.01}, {"p_value": 0.06}),
        (r"Elk & 14 \\", {"t": {"Elk": 14, **dict(enumerate(CELLS[:99]))}}, {"t": {"Elk": 15}}),
    ],
)
def test_other_results_do_not_hide_a_stale_number(project, body, before, after):
    assert [found.warning for found in stale(project, body, before, after)] == [False]


@pytest.mark.parametrize(
    ("body", "before", "after"),
    [
        ("In 2019 we began, as did Roe (2019) and the 2019--2021 survey.", {"n": 2019}, {"n": 2}),
        (r"2019 & a \\ 2020 & b \\", {"n": 2019}, {"n": 2}),
        ("The 2019 survey began in spring 2019.", {"n": 2019}, {"n": 2}),
        (r"Wave & 2019 \\", {"last_year": 2019}, {"last_year": 2020}),
        ("Table 3 lists the sites of GPT-3, for three reasons.", {"sites": 3}, {"sites": 4}),
        ("We saw 1,288.", {"all": CELLS}, {"all": [n + 1 for n in CELLS]}),
        ("We saw 42.", {"all": CELLS[:99]}, {"all": [n + 1 for n in CELLS[:99]]}),
        ("We saw 37.", {"old": 37}, {"new": 37}),
        ("We saw 37.", {"k": 37.2}, {"k": 36.9}),
        (r"A 95\% confidence interval.", {"k": 0.95}, {"k": 0.9}),
        ("Stars: $^{*}p < 0.05$.", {"k": PValue(0.01)}, {"k": PValue(0.3)}),
        (r"\typed{cited}{37}", {"k": 37}, {"k": 41}),
    ],
)
def test_a_year_a_label_and_a_match_by_chance_pass(project, body, before, after):
    assert stale(project, body, before, after) == []


def test_a_number_is_remembered_while_its_file_is_left_out(project):
    project.write("part.tex", r"Drug & 1850 \\")
    for body, n in ((r"\input{part}", 1850), ("Nothing.", 1912), (r"\input{part}", 1912)):
        project.document(body)
        found = check_typed(*project.render(r={"candidates": n}))
    assert [(one.file, one.subject, one.columns) for one in found] == [
        ("part.tex", "1850", (7, 11))
    ]


def test_a_bound_that_another_p_value_still_meets_only_warns(project):
    before, after = ({"a": PValue(a), "b": PValue(0.0002)} for a in (0.00001, 0.2))
    (found,) = stale(project, "It works ($p < 0.001$).", before, after)
    assert found.warning
    assert found.message == "p < 0.001 may have gone stale: it held for r.a, which is now p = 0.200"


@pytest.mark.parametrize("level", ["error", "warn", "off"])
def test_without_git_it_fails_until_it_is_mended(project, store, level):
    project.settings(f'checks = {{ typed-number = "{level}" }}', paper='"paper.tex"')
    store(n=37)
    project.document("We saw 37 ponds.")
    project.build("check", "--baseline", "typed-number")
    shutil.rmtree(project.root / "build")
    store(n=41)
    project.document("Thirty-seven were seen.")
    project.build("check", "--baseline", "typed-number")
    assert "Thirty-seven has gone stale: it was trial.n, which is now 41" in project.fail("check")
    project.document(r"We saw \val{trial.n} ponds.")
    assert project.build("check").err == ""
    assert not (project.root / NOTES).exists()


def test_git_remembers_and_sound_committed_work_stays_clean(project, store):
    project.settings('checks = { typed-number = "off" }', paper='"paper.tex"')
    store(n=37, k=52)
    project.document("We saw 37 ponds.")
    project.commit()
    project.build("check")
    assert project.git("status", "--porcelain") == ""
    for n in (41, 43):
        store(n=n, k=n + 20)
        project.commit()
    project.document("We saw 37 ponds. A year has 52 weeks.")  # typed after `k` had changed
    report = project.fail("check")
    assert "37 has gone stale: it was trial.n, which is now 43" in report
    assert "52" not in report
    for folder in (".git", "build"):  # as in a shallow clone
        shutil.rmtree(project.root / folder)
    assert "37 has gone stale" in project.fail("check")


def test_a_number_is_watched_at_the_start_of_a_line(project):
    (found,) = stale(project, "The total was\n1999.", {"k": 1999}, {"k": 2003})
    assert "1999 has gone stale" in found.message


def test_an_edit_beside_a_number_is_judged_anew(project):
    project.document("We chose three sites.")
    check_typed(*project.render(r={"n_sites": 3}))
    rendering, facts = project.render(r={"n_sites": 4})
    assert len(check_typed(rendering, facts)) == 1
    project.document("We chose three colours.")
    assert check_typed(project.render()[0], facts) == []
