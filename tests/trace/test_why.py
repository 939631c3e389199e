import re

import pytest

from factpress.base.files import file_sha256


def why(project, query):
    return " ".join(project.build("why", query).out.split())


def test_a_key_leads_to_its_code_its_data_and_its_pages(built):
    answer = why(built, "trial.cured")
    assert answer.startswith("trial.cured = 56.5% meaning Share cured by week 12 exactly 0.5645")
    assert "scripts/trial.py:6 trial() Cures by site." in answer
    assert f"data/trial.csv sha256 {file_sha256(built.root / 'data/trial.csv')[:12]}" in answer
    assert "The trial's register. Licence: CC0-1.0" in answer
    assert "paper p. 1 paper.tex:4 56.5% slides p. 1 slides.tex:5 56.5%" in answer
    assert 'claims paper p. 1 paper.tex:5 "Most of the 1,240 patients recovered."' in answer


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("56.5", "trial.cured = 56.5%"),
        ("56.5\\%", "trial.cured = 56.5%"),
        ("1240", "trial.n = 1,240"),
        ("640", "trial.by_site.Patients.York = 640"),
        ("trial.by_site.Patients['York']", "printed paper p. 3 paper.tex:11 in a table"),
        ("310", "trial.n / 4 = 310 reads trial.n = 1,240"),
        ("20", "typed = 20 meaning Not a result: thought experiment"),
        ("777", "printed nowhere"),
        ("doubled.n", "built on scripts/trial.py:6 trial()"),
        ("const.earlier", "data/constants.toml:1 earlier = 41%, from old"),
        ("trial.p.holm", "trial.p.holm = p = 0.003"),
        ("tests.count", "code scripts/trial.py:6 trial()"),
        ("trial", "holds trial.n = 1,240"),
        ("trial.year", "slides, on no page slides.tex:7"),
    ],
)
def test_whatever_is_printed_can_be_asked_for(built, query, expected):
    assert expected in why(built, query)


@pytest.mark.parametrize(
    ("query", "hint"),
    [("trial.curde", "'trial.cured'"), ("spare", "'trial.spare'"), ("56.4", "'56.5'")],
)
def test_a_near_miss_gets_a_suggestion(built, query, hint):
    assert f"did you mean {hint}" in built.fail("why", query)


@pytest.mark.parametrize("query", ["6.5", "56", "240", "", "(", "trial.by_site['"])
def test_a_part_of_a_number_or_of_a_key_is_no_answer(built, query):
    assert "is not a key" in built.fail("why", query)


def test_an_answer_that_a_build_would_change_says_so(trial):
    trial.write("data/trial.csv", "site,n,cured\nLeeds,6,4\n")
    trial.write("data/start.txt", "2020")
    assert "data/start.txt" in why(trial, "trial.n").partition("trial.n =")[0]
    trial.write("data/start.txt", "2019")
    answer = why(trial, "doubled.n")
    assert answer.startswith("This may be out of date")
    assert "data/trial.csv changed since 'trial' ran" in answer
    assert "run `factpress` first: data/trial.csv changed" in trial.fail("why", "66.7")


def test_variables_and_absent_and_outside_files_are_named_but_no_variables_value(project):
    project.write("../drive/n.txt", "40")
    project.analysis(
        """
        extra = len(os.environ["TOKEN"]) + os.path.exists("overrides.csv")
        return {"n": int(open("../drive/n.txt").read()) + extra}
        """,
        imports="import os",
    )
    project.document(r"\val{trial.n}")
    project.build("audit", TOKEN="hunter2")
    project.commit()
    answer = project.build("why", "trial.n", TOKEN="hunter2").out
    assert answer.startswith("trial.n = 47")
    for shown in (answer, project.read("build/audit/index.html")):
        names = ("../drive/n.txt", "the variable TOKEN", "the absence of overrides.csv")
        assert all(name in shown for name in names)
        fingerprint = project.results().records["trial"].inputs["variables"]["TOKEN"]
        assert "hunter2" not in shown and fingerprint not in shown
    assert "the variable TOKEN changed since" in project.build("why", "47", TOKEN="other").out
    assert "variable TOKEN: changed; read by analysis:trial" in project.build("diff", TOKEN="x").out


def test_any_result_that_is_out_of_date_is_named_since_a_claim_may_read_it(trial):
    trial.write(
        "scripts/trial.py", trial.read("scripts/trial.py").replace("2 * trial", "3 * trial")
    )
    assert "changed since 'doubled' ran" in why(trial, "trial.n")


def test_before_any_build_it_says_so(project):
    project.analysis("return {'n': 1}")
    assert "'trial' has no results yet; paper has not been built" in project.fail("why", "trial.n")


def test_a_line_gives_its_sentence_and_then_each_value_and_claim(built):
    assert why(built, "paper.tex:5").startswith(
        'paper.tex:5 Most of the 1,240 patients recovered. "Most of the 1,240 patients recovered." '
        "meaning Holds while trial.cured > 0.5 reads trial.cured = 56.5% code scripts/trial.py:6"
    )


@pytest.mark.quick
def test_earlier_values_are_explained_and_private_ones_stay_off_the_audit_page(project):
    def cohort(n):
        table = 'pandas.DataFrame({"age": [n + 1, n + 2]}, index=["Ann", "Zebedee"])'
        body = f'n = {n}\nreturn {{"n": n, "secret": n * 7, "t": {table}}}'
        project.analysis(body, imports="import pandas")

    project.settings(letter='"letter.md"')
    project.write("data/raw/rows.txt", "4321")
    cohort('int(open("data/raw/rows.txt").read())')
    project.write("letter.md", "\\val{trial.n} \\val{trial.secret}\n\n\\val{trial.t}")
    project.commit()
    project.build()
    project.commit()
    project.git("tag", "v1.0")
    cohort(50)  # nothing is private today
    claim = 'trial.secret|at("v1.0") > (trial.t|at("v1.0")).age|max'
    project.write(
        "letter.md",
        'From \\val{trial.n|at("v1.0")} <!-- a grumble --> to \\val{trial.n}.\n'
        f"\\holds{{{claim}}}{{It was large.}}",
    )
    project.build("audit")
    page = project.read("build/audit/index.html")
    data = page.partition('application/json">')[2].partition("</script>")[0]
    assert '"v1.0:trial.n"' in data and "as the revision v1.0 has it" in data.lower()
    assert not re.search(r"30,?247|\b4,?32[23]\b|v1.0:trial.t\b|grumble", data)
    for query in ("4,321", "v1.0:trial.n", "letter.md:1"):
        assert "v1.0:trial.n = 4,321 meaning As the revision v1.0 has it" in why(project, query)
    assert "v1.0:trial.secret = 30,247" in why(project, "letter.md:2")
    moved = project.build("diff").out
    assert "trial.n: 4,321 -> 50" in moved and "at(" not in moved


CELLS = """
import pickle
import matplotlib.pyplot as plt
import numpy as np
from factpress import *

@figure
def bars(trial):
    table = trial.t.sort_values("n", ascending=False)
    cells = [
        table.n["a"], table.loc["b", "n"], table.at["c", "n"], table.n.loc["d"], table.loc["e"].n,
        table.n.iloc[0], table.iloc[1, 0], *table.share[:1], next(table[1:].itertuples()).share,
        next(table[2:].iterrows())[1].share,
    ]
    others = [5, np.int64(6), (table.n * 2)["b"], pickle.loads(pickle.dumps(table.n["a"])) + 98]
    assert table.n.dtype == "int64" and np.isfinite(table.share).all() and cells[0].item() == 1
    figure = plt.figure()
    figure.text(0, 0, " ".join(map(show, cells + others)))
    return figure
"""


@pytest.mark.quick
def test_a_cell_that_a_figure_shows_has_its_key_and_an_equal_number_has_none(project):
    columns = {"n": [1, 2, 3, 14, 15, 16, 17], "share": [0.1, 5, 6, 4, 0.5, 0.6, 0.7]}
    table = f"pandas.DataFrame({columns}, index=list('abcdefg'))"
    project.analysis(f"return {{'t': {table}}}", imports="import pandas")
    project.write("scripts/bars.py", CELLS)
    project.build("figure")
    answer = why(project, "bars")
    assert dict(re.findall(r"([\d.]+) from trial\.t\.(\S+)", answer)) == {
        **{str(n): f"n.{row}" for row, n in zip("abcdefg", columns["n"], strict=True)},
        **{"0.7": "share.g", "0.6": "share.f", "0.5": "share.e"},
    }
    assert "4; 5; 6; 99 (ticks" in answer
    assert "figures bars has the label 14" in why(project, "trial.t.n.d")
