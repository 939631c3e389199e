"""`factpress update` from the service to the PDF: in a tiny project, and in the study."""

import re

import pytest

from factpress.base.settings import load_project
from factpress.pipeline.update.pinning import undo
from loaders.iclr import FIRST_SCORE_COLUMNS
from study_copy import copy_study, repin
from update.conftest import skip_waits
from update.fake_server import Fake, Reply
from update.fake_services import OpenReview, conference


def test_a_false_sentence_keeps_the_last_pdf_and_the_update_can_be_undone(project, serve):
    fake = serve(Fake())
    fake.faults = {1: Reply(200, {"cured": 70}), 2: Reply(200, {"cured": 40})}
    project.write(
        "scripts/clinic.py",
        f"""
        from factpress import Service, Snapshot, collector

        @collector
        def clinic():
            answer = Service("Clinic", "{fake.url}").get("/trial")
            return Snapshot({{"counts.json": answer}}, query="all", licence="MIT", credit="Us")
        """,
    )
    project.analysis('return json.loads(source("counts").read_text())', imports="import json")
    project.document(r"\val{trial.cured} were cured: \holds{trial.cured > 50}{most of them}.")
    project.build("update")
    project.commit()

    printed = project.fail("update", "clinic")
    assert "trial.cured: 70 -> 40" in printed
    assert '"most of them": holds -> FALSE' in printed and "factpress update --undo" in printed
    assert '"cured": 40' in project.read("data/results/trial.json")
    assert "70 were cured" in project.text()
    assert project.git("rev-list", "--count", "HEAD") == "1\n"

    project.build("update", "--undo")
    assert project.git("status", "--porcelain") == ""


@pytest.fixture
def study(project, monkeypatch):
    copy_study(project, monkeypatch)
    for year, columns in FIRST_SCORE_COLUMNS.items():
        rows = [f"{note['id']},{3 + n % 4}" for n, note in enumerate(conference(year, 200))]
        repin(project, f"first_scores_{year}", "\n".join([",".join(columns), *rows, ""]))
    skip_waits(project.root)
    project.git("init")  # or the commit would replace the study's .gitignore
    project.commit()
    return project


def test_a_new_iclr_year_reaches_the_study(study, serve):
    pinned = list(map(int, study.results()["iclr"]["by_year"]))
    new, settings = max(pinned) + 1, "data/collectors/iclr.toml"
    study.write(settings, re.sub(r"(?m)^years = .*", f"years = [{new}]", study.read(settings)))
    notes = [note for year in pinned for note in conference(year, 200)]
    serve(OpenReview(notes + conference(new, 180, scale=(0, 2, 4, 6, 8, 10)), page=200))

    update = study.spawn("update", "iclr", "--force")  # the made-up years are small
    printed = update.communicate()[0]

    row = f"iclr.lift_table [{new} (not pooled),"
    assert f"{row} Papers Submitted]: (none) -> 180" in printed, printed
    assert f"{row} Papers Decided]: (none) -> 171" in printed
    assert re.search(rf"{re.escape(row)} Lift\]: \(none\) -> .* pp", printed)
    assert "figures/slides/iclr_funnel.pdf: changed" in printed
    # Compliance has no effect in the made-up years, so the study's sentences about it fail.
    assert "holds -> FALSE" in printed and "factpress update --undo" in printed
    assert update.returncode == 1
    changed = study.git("diff", "--name-only").split()
    assert {path.partition("/")[0] for path in changed} == {"data", "figures"}

    undo(load_project(study.root))
    assert study.git("status", "--porcelain") == f" M {settings}\n"
