"""A pdflatex that was started early is used only if a new one would read the same."""

import os
import shutil
import threading
import time

import psutil
import pytest

from factpress.base.settings import load_project
from factpress.pipeline.documents import workspace_of
from factpress.tex.output import Output
from factpress.tex.passes import compile_stage
from factpress.tex.prestart import PrestartedTeX, with_pause
from factpress.tex.stage import stage
from projects import pdf_text

PREAMBLE = r"\usepackage{house}\input{macros}\InputIfFileExists{extra.cfg}{}{}"


@pytest.fixture
def prestarted(project):
    project.write("templates/house.sty", r"\newcommand\style{plain}")
    project.write("macros.tex", r"\newcommand\macro{first}")
    project.document(r"Words, \style, \macro.", preamble=PREAMBLE)
    settings = load_project(project.root)
    with PrestartedTeX(workspace_of(settings, settings.documents["paper"])) as prestarted:
        compile_stage(prestarted.workspace, staged(project))
        yield prestarted


def staged(project):
    return with_pause(stage(project.render()[0]))


def wait_at_the_pause(prestarted):
    """The font map is the last thing that TeX reads before it."""
    prestarted.fill(1)
    wait_for(prestarted, "paper.fls", b".map")


def wait_for(prestarted, name, content):
    for _ in range(1200):
        if any(
            content in path.read_bytes()
            for path in prestarted.workspace.home.glob(f"output-*/{name}")
        ):
            return
        time.sleep(0.05)
    pytest.fail(f"pdflatex never wrote {content} to {name}")


def test_a_change_to_what_it_has_read_is_never_missed(project, prestarted):
    for name, text, expected in [
        ("macros.tex", r"\newcommand\macro{second}", "plain, second"),
        ("templates/house.sty", r"\newcommand\style{fancy}", "fancy, second"),
        ("house.sty", r"\newcommand\style{nearer}", "nearer, second"),
        ("extra.cfg", r"\def\macro{third}", "nearer, third"),
    ]:
        wait_at_the_pause(prestarted)
        os.utime(project.write(name, text), (0, 0))
        assert expected in pdf_text(compile_stage(prestarted.workspace, staged(project)).pdf)


def test_one_whose_folder_another_build_has_removed_is_not_used(project, prestarted):
    wait_at_the_pause(prestarted)
    shutil.rmtree(next(prestarted.workspace.home.glob("output-*")))
    assert prestarted.take(staged(project)) is None


def test_it_gives_the_bytes_of_a_cold_run(project, prestarted):
    def edited(words):
        project.document(words, preamble=PREAMBLE)
        return staged(project)

    wait_at_the_pause(prestarted)
    prestarted.workspace.write_source(edited("Other").texts())
    waiting = prestarted.take(staged(project))
    assert waiting, "an edit of the body keeps it fit"
    waiting.discard()

    wait_at_the_pause(prestarted)
    warm = compile_stage(prestarted.workspace, edited("Warm")).pdf.read_bytes()
    assert warm == compile_stage(prestarted.workspace, edited("Warm"), afresh=True).pdf.read_bytes()


def test_a_build_runs_few_passes_starts_one_first_and_leaves_none(project, monkeypatch):
    def start(output, **options):
        first.append(threading.current_thread() is threading.main_thread())  # before any task
        return original(output, **options)

    def write(words):
        project.document(words + r" \cite{a}\bibliographystyle{plain}\bibliography{refs}")
        first.clear()

    first, original = [], Output.start
    monkeypatch.setattr(Output, "start", start)
    project.write("refs.bib", "@misc{a, title={Newts}, author={Ann Roe}, year=2020}")
    write("Few")
    project.build()
    assert len(first) == 2 and "Few [1]" in project.text()
    write("Many")
    project.build()
    assert first == [True] and "Many [1]" in project.text()
    write("Unused")
    project.write("data/constants.toml", "not TOML")
    project.fail()
    assert first == [True]
    assert "pdflatex" not in [child.name() for child in psutil.Process().children()]


def test_marks_that_spoil_a_file_are_not_tried_again_until_it_changes(project, monkeypatch):
    project.analysis('return {"n": 3}')
    project.write("part.tex", r"\csname n\val{trial.n}\endcsname")
    project.document(r"Few \input{part}")
    project.build()
    passes, original = [], Output.run
    monkeypatch.setattr(Output, "run", lambda *a, **k: passes.append(1) or original(*a, **k))
    project.document(r"Many \input{part}")
    project.build()
    assert len(passes) == 1 and "Many" in project.text()
