"""Snapshots and pins: all or nothing, validated, and undone on request."""

import datetime
import os
import shutil
import subprocess

import pytest
from filelock import FileLock

from factpress.base.diagnostics import Failure
from factpress.base.files import sha256
from factpress.base.ignoring import add_usual_rules, hide
from factpress.base.settings import load_project
from factpress.data.pins import load_pins
from factpress.pipeline.runner import run_tasks
from factpress.pipeline.tasks import Build
from factpress.pipeline.update import pinning
from factpress.pipeline.update.pinning import undo
from factpress.pipeline.update.refresh import refresh
from update.fake_server import Fake, Reply

OLD = "n\n1\n2\n3\n4\n"
PINS = f"""# Our data.
format = 1

# Counted by hand.
[counts]
url = "https://example.org/counts.csv"
sha256 = "{sha256(OLD.encode())}"  # as published
licence = "MIT"
credit = "Us"
redistribute = false

# Left alone.
[other]
path = "data/other.csv"
sha256 = "{"0" * 64}"
licence = "MIT"
credit = "Us"
"""
COLLECTOR = """
import pandas as pd
from factpress import Service, Snapshot, collector, data
data.http.sleep = lambda _: None
@collector
def {name}():
    numbers = Service("Counter", "https://example.org").get("/{name}")
    return Snapshot({files}, query="all", licence="CC0-1.0", credit="Counter")
"""


class Counter(Fake):
    numbers = (5, 6, 7, 8, 9)

    def answer(self, request):
        return list(self.numbers)


@pytest.fixture
def counter(serve, monkeypatch):
    fake = serve(Counter())
    monkeypatch.setenv("FACTPRESS_COUNTER_URL", fake.url)
    return fake


@pytest.fixture
def project(tmp_path, counter, warm_server):
    for name, text in {
        "pyproject.toml": "[tool.factpress]\n",
        "data/sources.toml": PINS,
        "data/raw/counts.csv": OLD,
        "data/results/total.json": "old results",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    add_collector(tmp_path, "count", '{"counts.csv": pd.DataFrame({"n": numbers})}')
    return load_project(tmp_path)


def add_collector(root, name, files):
    (root / "scripts").mkdir(exist_ok=True)
    (root / f"scripts/{name}_things.py").write_text(COLLECTOR.format(name=name, files=files))


def data(project):
    return {p: p.read_bytes() for p in (project.root / "data").rglob("*") if p.is_file()}


def test_the_pin_points_at_the_snapshot_and_comments_survive(project):
    add_collector(project.root, "more", '{"extra.json": {"n": numbers}}')
    today = datetime.date.today()
    assert refresh(project, None) == [
        f"data/raw/snapshots/count/{today}/counts.csv",
        f"data/snapshots/more/{today}/extra.json",
    ]
    pins = load_pins(project.root)
    pin = pins["counts"]
    assert (project.root / pin.path).read_text() == "n\n5\n6\n7\n8\n9\n"
    assert pin.sha256 == sha256(b"n\n5\n6\n7\n8\n9\n")
    assert (pin.url, pin.date, pin.query, pin.redistribute) == (None, today, "all", False)
    assert pins["extra"].credit == "Counter"
    text = (project.root / "data/sources.toml").read_text()
    assert "# Counted by hand.\n[counts]" in text and "# as published" in text
    assert PINS[PINS.index("\n\n# Left alone") :] in text


def test_git_gets_no_snapshot_of_a_source_that_may_not_be_redistributed(project):
    add_collector(project.root, "more", '{"extra.json": {"n": numbers}}')
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    private, public = refresh(project, None)
    seen = subprocess.check_output(["git", "status", "-s", "-uall"], cwd=project.root, text=True)
    assert public in seen and private not in seen


def test_a_second_snapshot_of_a_day_spares_the_first_and_each_can_be_undone(project, counter):
    original = data(project)
    refresh(project, "count")
    (project.root / "data/results/total.json").write_text("new results")
    first = data(project)
    counter.numbers = (9, 8, 7, 6, 5)
    assert refresh(project, "count")[0].endswith("-2/counts.csv")
    undo(project)
    assert data(project) == first
    undo(project)
    assert data(project) == original
    with pytest.raises(Failure, match="no update is remembered"):
        undo(project)


def test_an_update_can_be_undone_after_the_disposable_state_is_deleted(project):
    original = data(project)
    refresh(project, "count")
    shutil.rmtree(project.state)
    undo(project)
    assert data(project) == original


def test_undoing_an_update_spares_what_the_author_put_beside_the_snapshot(project):
    refresh(project, None)
    [snapshot] = (project.root / "data/raw/snapshots").rglob("*.*")
    snapshot.with_name("notes.txt").write_text("Mine")
    undo(project)
    assert [path.name for path in snapshot.parent.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("ignored", [None, "*.aux\r\n"])
def test_undoing_the_first_update_leaves_no_pins_and_no_rule_for_git(project, ignored):
    shutil.rmtree(project.root / "data")
    path = project.root / ".gitignore"
    if ignored:
        path.write_bytes(ignored.encode())
    refresh(project, None)
    add_usual_rules(project.root, ["data/raw"])  # as the build after it does
    hide(project.root, ["figures/private.pdf"], [])
    undo(project)
    assert data(project) == {}
    assert (path.read_bytes().decode() if path.exists() else None) == ignored


def test_an_update_by_the_first_release_can_be_undone(project):
    original, snapshot = data(project), "data/snapshots/count/2026-01-31/counts.csv"
    pins = f'[counts]\npath = "{snapshot}"\nsha256 = "{"0" * 64}"\nlicence = "MIT"\ncredit = "Us"\n'
    saved = f"build/.state/update/undo/{sha256(pins.encode())}"
    for name, text in {
        "data/sources.toml": pins,
        "data/results/total.json": "new results",
        snapshot: "n\n5\n",
        f"{saved}/added.json": '{"format": 1, "folders": ["data/snapshots/count/2026-01-31"]}',
        f"{saved}/data/sources.toml": PINS,
        f"{saved}/made/data/results/total.json": "old results",
    }.items():
        (project.root / name).parent.mkdir(parents=True, exist_ok=True)
        (project.root / name).write_text(text)
    undo(project)
    assert data(project) == original


def test_one_failing_collector_holds_back_the_others(project, counter):
    add_collector(project.root, "more", '{"extra.json": numbers}')
    before, counter.faults = data(project), {2: Reply(404)}
    with pytest.raises(Failure, match="HTTP 404"):
        refresh(project, None)
    assert data(project) == before
    assert len(refresh(project, None)) == 2
    assert [request.path for request in counter.requests] == ["/count", "/more", "/more"]


@pytest.mark.parametrize("step", ["counts.csv", "sources.toml"])
def test_an_interruption_while_writing_leaves_nothing(project, monkeypatch, step):
    before, write = data(project), pinning.write_atomically

    def interrupted(path, content):
        if path.name == step:
            raise KeyboardInterrupt
        write(path, content)

    monkeypatch.setattr(pinning, "write_atomically", interrupted)
    with pytest.raises(KeyboardInterrupt):
        refresh(project, None)
    assert data(project) == before


@pytest.mark.parametrize(("numbers", "doubt"), [((), "is empty"), ((1, 2), "from 4 rows to 2")])
def test_a_shrunken_reply_is_refused_unless_forced(project, counter, numbers, doubt):
    before, counter.numbers = data(project), numbers
    for _ in range(2):
        with pytest.raises(Failure, match=f"(?s){doubt}.*factpress update count --force"):
            refresh(project, None)
    assert data(project) == before
    assert refresh(project, None, force=True)
    assert len(counter.requests) == 2  # each refusal asked afresh; forcing accepts what was shown


def test_old_or_damaged_pages_are_fetched_again(project, counter):
    add_collector(project.root, "count", "{}")
    for spoil in (lambda page: os.utime(page, (0, 0)), lambda page: page.write_bytes(b"\x1f"), id):
        with pytest.raises(Failure, match="returned no files"):
            refresh(project, None)
        spoil(next(project.build.rglob("*.gz")))
    assert len(counter.requests) == 3


def test_an_answer_that_trips_the_collector_up_is_not_kept(project, counter):
    add_collector(project.root, "count", '{"extra.json": numbers[1:]}')
    counter.faults = {1: Reply(200, None)}
    with pytest.raises(Failure, match=r"scripts/count_things\.py:8: TypeError"):
        refresh(project, None)
    assert refresh(project, None)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("{}", "returned no files"),
        ('{"../counts.csv": "n"}', "cannot name a file"),
        ('{"counts": "n"}', "cannot name a file"),
        ('{"counts.json": "{"}', "a broken counts.json"),
        ('{"counts.json": [float("nan")]}', "a broken counts.json"),
        ('{"counts.csv": numbers}', "takes a DataFrame"),
        ('{"a.json": numbers, "a.txt": "x"}', "both the source 'a'"),
    ],
)
def test_a_collector_s_mistake_is_named(project, files, message):
    add_collector(project.root, "count", files)
    before = data(project)
    with pytest.raises(Failure, match=f"scripts/count_things.py:6: .*{message}"):
        refresh(project, None, force=True)
    assert data(project) == before


def test_an_unknown_collector_and_a_second_update_are_refused(project):
    with pytest.raises(Failure, match="did you mean 'count'"):
        refresh(project, "counts")
    with FileLock(project.state / "update.lock"), pytest.raises(Failure, match="another update"):
        refresh(project, None)


def test_undoing_an_update_puts_a_steps_output_back(project):
    steps = '[tool.factpress.steps.copy]\nrun = "cp in.txt out.txt"\noutputs = ["out.txt"]\n'
    with (project.root / "pyproject.toml").open("a") as settings:
        settings.write(f"\n{steps}")
    project = load_project(project.root)
    for text in ("old", "new"):
        (project.root / "in.txt").write_text(text)
        assert run_tasks(Build(project), ["step:copy"])
        assert (project.root / "out.txt").read_text() == text
        if text == "old":
            refresh(project, "count")
    undo(project)
    assert (project.root / "out.txt").read_text() == "old"
