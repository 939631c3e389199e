"""The talk and the paper, built from a copy of the study in which the ICLR data has changed."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from factpress.files import file_sha256, write_atomically
from factpress.results.discover import discover
from factpress.results.store import Store
from factpress.settings import load_project
from factpress.sources.fetch import Fetcher
from factpress.sources.pins import PINS_FILE, load_pins, matching
from projects import TinyProject

ROOT = Path(__file__).parents[2]
PARTS = ("data", "figures", "paper", "scripts", "slides", "templates")
DOCUMENTS = ("slides", "paper")


@pytest.fixture
def study(tmp_path, original, monkeypatch):
    """The study with only its ICLR files at hand, so that other analyses use their records."""
    study = TinyProject(tmp_path)
    for part in PARTS:
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns("raw"))
    for name in ("pyproject.toml", "CITATION.cff"):
        shutil.copy(ROOT / name, tmp_path)
    pins = load_pins(tmp_path)
    for pin in map(pins.get, matching(pins, "iclr*")):
        if not (tmp_path / pin.path).exists():
            study.write(pin.path, original(pin.file).read_bytes())
    monkeypatch.delenv("FACTPRESS_MIRROR", raising=False)
    mark_as_built(load_project(tmp_path))
    return study


def mark_as_built(project):
    """Spare the redrawing of every figure, as in a clone that has been built before."""
    store = Store(project, discover(project), Fetcher(project))
    for job in store.catalogue.jobs:
        write_atomically(project.state / "runs" / store._stamp(job, store.load(job)), "")


def change(study, year, edit):
    """Replace a year's table of papers by `edit(table)`, and pin the outcome."""
    pin = load_pins(study.root)[f"iclr{year}_demand_compliance"]
    path = study.root / pin.path
    edit(pd.read_csv(path, dtype=str)).to_csv(path, index=False)
    study.write(PINS_FILE, study.read(PINS_FILE).replace(pin.sha256, file_sha256(path)))


def test_changed_data_reaches_both_documents(study):
    added = 60
    rejected = pd.DataFrame({"paper_id": [f"added-{n}" for n in range(added)]}).assign(
        has_demand=True, has_compliance=False, acceptance=False
    )
    before = study.results()["iclr"]
    pooled = {key: result.value for key, result in before["pooled"].items()}
    change(study, before["pooled_years"][-1].value, lambda rows: pd.concat([rows, rejected]))

    run = study.build()

    assert {task for task in run.ran if task.startswith("analysis:")} == {"analysis:iclr"}

    def printed(more):
        compliers = pooled["compliers_accepted"] / pooled["compliers"]
        others = pooled["others_accepted"] / (pooled["others"] + more)
        return f"{before['submissions'].value + more:,}", f"{100 * (compliers - others):+.1f} pp"

    for document in DOCUMENTS:
        text = study.text(document)
        for old, new in zip(printed(0), printed(added), strict=True):
            assert new in text, document
            assert old not in text, document


def test_a_reversed_lift_fails_at_the_sentences_that_it_contradicts(study):
    for year in study.results()["iclr"]["pooled_years"]:
        change(
            study,
            year.value,
            lambda rows: rows.assign(has_compliance=rows.has_compliance.str.lower() != "true"),
        )

    report = study.fail()

    assert study.results()["iclr"]["pooled"]["lift"].high < 0
    blamed = {
        (file, study.read(file).splitlines()[int(line) - 1])
        for file, line in re.findall(r"^(\S+\.j2):(\d+): (?!warning)", report, re.M)
    }
    assert all(r"\holds" in line for _, line in blamed), report
    claims = {
        (path.relative_to(study.root).as_posix(), line)
        for path in study.root.glob("*/**/*.j2")
        for line in path.read_text().splitlines()
        if re.search(r"\\holds\{[^}]*pooled\.lift\.low > 0", line)
    }
    assert {file.partition("/")[0] for file, _ in claims} == set(DOCUMENTS)
    assert claims <= blamed, report
    assert not [file for file, _ in blamed if re.search("lifecycles|instrument|cultures", file)]
    assert not list(study.root.glob("build/*.pdf"))
