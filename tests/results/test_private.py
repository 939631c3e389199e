"""What git may see of private results, and what a co-author without the data can still do."""

import json
import os
import re
import shutil

import pandas as pd
import pytest
from tests.projects import TinyProject

from factpress import Estimate, PValue
from factpress.base.files import digest
from factpress.base.ignoring import add_usual_rules
from factpress.base.settings import load_project
from factpress.pipeline.reading import reading_of
from factpress.render.renderer import render
from factpress.results import record as records
from factpress.results.facts import Facts
from factpress.results.partial import Part
from factpress.results.record import Record, load_tracked
from factpress.results.reducing import readers_of, reduced
from factpress.values.codec import encode

ROWS = "id,age,site\nSECRET1,34,North\nSECRET2,52,South\n"
SCRIPT = """
    from pathlib import Path
    from factpress import *

    @analysis
    def cohort():
        return {"rows": read_table("data/clean.csv")}

    @analysis
    def trial(cohort):
        rows = cohort["rows"]
        visits = {path.stem: len(path.read_text()) for path in Path("clinic").glob("*.txt")}
        oldest = Value(rows.age.max(), about=f"The age of {rows.id[1]}")
        return {"n": len(rows), "oldest": oldest, "visits": visits, "code": "SECRET3"}

    @figure(paper=(6, 4))
    def ages(cohort):
        import matplotlib.pyplot as plt
        plt.plot(cohort["rows"].age)
        return plt.gcf()
"""
STEP = """
[tool.factpress.steps.clean]
run = "cp data/raw/rows.csv data/clean.csv"
inputs = ["data/raw/rows.csv"]
outputs = ["data/clean.csv"]
"""
PRINTED = r"Of \val{trial.n}, the oldest is \val{trial.oldest}."


def staged(project):
    """The names and the text of all that `git add -A` takes."""
    project.git("add", "--all")
    return project.git("ls-files") + project.git("grep", "--cached", "-I", "", "--", ":!scripts")


def clone(project, name="clone"):
    project.git("clone", ".", f"../{name}")
    other = TinyProject.__new__(TinyProject)
    other.root = project.root.parent / name
    return other


@pytest.mark.quick
def test_recomputing_in_a_clone_leaves_a_record_of_an_older_format_alone(project):
    project.settings(letter='"letter.md"')
    project.write("letter.md", r"Of \val{trial.n}.")
    project.write("data/raw/rows.csv", ROWS)
    project.analysis('return {"n": len(open("data/raw/rows.csv").readlines()), "other": 7}')
    project.commit()
    project.build()
    file = "data/results/trial.json"
    stored = json.loads(project.read(file)) | {"format": 3}
    del stored["checksum"]
    project.write(file, json.dumps(stored | {"checksum": digest(stored)}))
    project.commit()

    other = clone(project)
    other.write("data/raw/rows.csv", ROWS)
    assert "analysis:trial" in other.build().ran
    assert other.git("status", "--porcelain") == ""


def test_git_sees_only_what_a_document_reads_and_a_clone_builds_from_that(project):
    project.settings(STEP, paper='"paper.tex"')
    project.write(".gitignore", "clinic/\n")
    project.write("data/raw/rows.csv", ROWS)
    project.write("clinic/SECRET4.txt", "seen")
    project.write("scripts/trial.py", SCRIPT)
    project.document(PRINTED + r"\val{trial.typo}\val{cohort}", preamble=r"\usepackage{graphicx}")
    project.git("init")
    project.fail()
    assert "SECRET" not in staged(project) and "ages.pdf\n" not in project.git("ls-files")

    project.document(
        PRINTED + r"\val{trial.code}\includegraphics{ages}", preamble=r"\usepackage{graphicx}"
    )
    project.build()
    assert "SECRET3" in staged(project) and "ages.pdf\n" in project.git("ls-files")
    project.commit()
    assert not project.build().ran

    other = clone(project)
    for arguments in ((), ("--frozen",), ("why", "trial.n"), ("diff",)):
        other.build(*arguments)
    assert other.text() == project.text() and not other.git("status", "--porcelain")
    other.document(r"\val{trial.visits|length}")
    assert "'trial.visits' needs the private data" in other.fail()
    assert other.git("status", "--porcelain") == " M paper.tex\n"

    other.git("checkout", ".")
    for folder in ("data/raw", "clinic"):
        shutil.copytree(project.root / folder, other.root / folder)
    assert "analysis:trial" in other.build().ran and not other.git("status", "--porcelain")

    project.document(PRINTED)
    project.build("clean")
    assert project.build().ran == {"paper"}
    assert "SECRET" not in staged(project) and "ages.pdf\n" not in project.git("ls-files")
    assert (project.root / "figures/paper/ages.pdf").exists()
    assert list(load_tracked(project.root, "analysis", "trial").inputs["unnamed"]) == [
        "clinic/*.txt"
    ]


def test_a_record_follows_its_input_into_git_and_out_of_it(project):
    project.write("data/rows.csv", ROWS)
    project.analysis('rows = read_table("data/rows.csv")\nreturn {"n": len(rows), "rows": rows}')
    project.document(r"\val{trial.n}")
    project.build()
    project.commit()
    whole = project.read("data/results/trial.json")
    project.git("rm", "--cached", "data/rows.csv")
    project.write(".gitignore", "*.csv\n")
    assert not project.build().ran and "SECRET" not in staged(project)
    project.settings('share = { keys = ["trial.rows.i*"] }', paper='"paper.tex"')
    project.build("analysis")
    assert "SECRET" in staged(project) and "North" not in staged(project)
    project.git("add", "--force", "data/rows.csv")
    project.build("analysis")
    assert project.read("data/results/trial.json") == whole


@pytest.mark.quick
@pytest.mark.parametrize("result", ["0", "False", "''"])
def test_a_result_that_is_zero_or_false_is_withheld_like_any_other(project, result):
    project.settings(note='"note.md"')
    project.write("note.md", "No value.")
    project.write("data/raw/rows.csv", ROWS)
    project.analysis(f'open("data/raw/rows.csv").read()\nreturn {result}')
    project.build()
    assert load_tracked(project.root, "analysis", "trial").values == {"$part": {}}


@pytest.mark.quick
def test_a_large_result_is_opened_only_where_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_LARGE", 1000)
    project = TinyProject(tmp_path)
    values = {"n": 3, "$x": 1, "more": {1: [0.25] * 100_000, 2: PValue(0.5)}}
    project.write("data/results/r.json", Record({}, encode(values, "r")).dumps())
    facts = Facts({"r": records.load_record(tmp_path, "analysis", "r")}, {})
    assert isinstance(facts.light("r")["more"][1], Part)
    project.document(r"\val{r.n} \val{r.more[1]|length} \val{tests.count} \val{r['$x']}")
    assert texts(project, facts) == ["3", "100,000", "1", "1"]
    assert "values" not in vars(facts.records["r"])
    project.document(r"\val{r.more[1][-1]} \val{r.more.values()|length}")
    assert texts(project, facts) == ["0.25", "2"]


def texts(project, facts):
    loaded = load_project(project.root)
    rendering = render(loaded, next(iter(loaded.documents.values())), facts)
    return [str(found) for found in rendering.diagnostics] or [use.text for use in rendering.uses]


TABLE = pd.DataFrame({"name": ["Ann", "Bob", "Cy"], "age": [34, 52, 47]}, index=["P1", "P2", "P3"])
VALUES = {
    "rows": TABLE,
    "ages": TABLE.age,
    "loss": [0.91, 0.52],
    "effect": Estimate(1.5, 1.25, 1.75),
    "p": {"first": PValue(0.011), "second": PValue(0.032)},
}
TEXTS = "Ann Bob Cy P1 P2 P3 name 34 52 47 0.91 1.25 1.75 first second 0.032"
LOOP = r"\BLOCK{for row in %s}\val{row.%s} \BLOCK{endfor}"


def tracked_for(project, body):
    """The text of the tracked record for a template with this body, and what a clone has of it."""
    project.settings(paper='"paper.tex.j2"')
    project.document(body, name="paper.tex.j2")
    rendering, facts = project.render(r=VALUES)
    readings = {"paper": reading_of(rendering, facts, ["r"])}
    readers = readers_of("analysis", "r", facts.records["r"], readings, {})
    arguments = ("analysis", "r", facts.records["r"], readers, None, readings.values())
    text = reduced(load_project(project.root), *arguments).dumps()
    in_clone = Facts({"r": records.parse_record(text.encode(), "r.json")}, {})
    assert texts(project, in_clone) == [use.text for use in rendering.uses]
    return text, in_clone


@pytest.mark.quick
@pytest.mark.parametrize(
    ("body", "held"),
    [
        (r"\val{r.rows|length} \val{r.ages|length}", ""),
        (r"\val{r.rows.age['P1']}", "P1 34"),
        (r"\val{r.rows.age|max} \val{r.ages.values()|min}", "34 52 47"),
        (LOOP % ("r.rows", "age"), "34 52 47"),
        (LOOP % ("(r.rows|sort(attribute='age'))[:1]", "name"), "name Ann 34 52 47"),
        (r"\BLOCK{for label, row in r.rows.items()}\val{label}\BLOCK{endfor}", "P1 P2 P3"),
        (
            r"\BLOCK{if r.loss[0] > 0 and r.none is not defined}\val{r.effect.low}\BLOCK{endif}",
            "0.91 1.25",
        ),
        (r"\val{r.p.first.holm} \val{tests.count}", "first 0.032"),
        (r"\val{r.rows}", "Ann Bob Cy P1 P2 P3 name 34 52 47"),
    ],
)
def test_a_record_holds_what_an_expression_looks_at(tmp_path, body, held):
    text, _ = tracked_for(TinyProject(tmp_path), body)
    assert set(re.findall(r"[\w.]+", text)) & {*TEXTS.split()} == {*held.split()}


@pytest.mark.quick
@pytest.mark.parametrize(
    "expression",
    [
        *("r.rows", "r.rows.name.P1", "r.rows.age.P1|default(r.p.first)", "r.loss is defined"),
        *("'P1' in r.rows", "r.rows|selectattr('name', 'eq', 'Ann')|list|length", "r|length"),
        *("tests.count", "r.p.first.holm"),
    ],
)
def test_a_clone_prints_nothing_from_what_it_lacks(tmp_path, expression):
    project = TinyProject(tmp_path)
    _, in_clone = tracked_for(project, r"\val{r.rows.age|max} \val{r.p.first}")
    project.document(rf"\val{{{expression}}}", name="paper.tex.j2")
    assert "needs the private data" in texts(project, in_clone)[0]


@pytest.mark.quick
def test_git_takes_the_records_from_an_ignored_data_folder_and_nothing_else(tmp_path):
    project = TinyProject(tmp_path)
    project.write(".gitignore", "data/\n*.json")
    for name in ("data/rows.csv", "data/raw/rows.csv", "data/results/r.json"):
        project.write(name, "x")
    (tmp_path / "build").symlink_to("data/raw")
    assert add_usual_rules(tmp_path, ["build", "data/raw"])
    assert not add_usual_rules(tmp_path, ["build", "data/raw"])
    project.git("init")
    project.git("add", "--all")
    assert project.git("ls-files").split() == [
        ".gitignore",
        "data/results/r.json",
        "pyproject.toml",
    ]


@pytest.mark.quick
def test_another_machines_last_digits_change_nothing_that_is_computed_from_them(project):
    project.settings(note='"note.md"')
    project.write("data/raw/n.txt", "3")
    noisy = "int(open('data/raw/n.txt').read()) / 7 + float(posix.environ.get(b'NOISE', 0))"
    project.analysis(f"return {noisy}", imports="import posix")  # which is not observed
    project.analysis("return 2 * trial", "doubled", "trial")
    project.write("note.md", r"\val{doubled}")
    project.commit()
    project.build()
    project.commit()
    whole = project.read("data/results/private/trial.json")
    for folder in ("build", "data/results/private"):
        shutil.rmtree(project.root / folder)
    other = project.spawn("--recompute", env=os.environ | {"NOISE": "1e-15"})
    said = other.communicate()[0]
    assert other.returncode == 0 and "warning" not in said, said
    assert project.read("data/results/private/trial.json") != whole
    assert not project.git("status", "--porcelain")
