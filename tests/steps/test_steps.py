"""Steps that are small shell scripts: their settings, their files and their processes."""

import io
import os
import select
import shutil
from pathlib import Path

import pytest
from PIL import Image, PngImagePlugin

from factpress.base.settings import load_project
from factpress.results.steps.declared import computed_files, covers, files_matching
from factpress.results.steps.running import say_the_same
from share.release.published import CITATION, ROWS, pin

COPY = 'run = "sh copy.sh"\ninputs = ["in.txt"]\noutputs = ["out/copy.tex"]'


def step(project, settings=COPY, script="cat in.txt > out/copy.tex", **documents):
    """The step `fit`. Its settings start on line 3."""
    project.settings(f"[tool.factpress.steps.fit]\n{settings}", **documents)
    project.write("copy.sh", script)
    project.write("in.txt", "1\n")


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ('run = "a"\nouputs = ["b"]', "4: unknown setting 'ouputs'\n    hint: did you mean 'out"),
        ('run = "a"\noutputs = "b"', "4: 'outputs' must be a list of files, not 'b'"),
        ('run = "a"\noutputs = [1]', "4: 'outputs' must be a list of files"),
        ('run = "a"', "2: 'fit' gives nothing"),
        ('outputs = ["b"]', "3: 'fit' has 'outputs', but nothing to run"),
        ('values = "a.xml"', "3: values cannot be read from a.xml"),
        ('values = "data/**/*.json"', "3: data/**/*.json would match the records that factpress"),
        ('values = "/a.json"', "3: /a.json would not be found on another machine"),
        ('values = "none/*.json"', "3: 'fit' reads none/*.json, which matches no file"),
        ('outputs = ["b"]\nrun = "a > b"', "4: 'run' has '>', which needs a shell"),
        ("outputs = ['b']\nrun = 'a \"$HOME\"'", "4: 'run' has '$', which needs a shell"),
        ('outputs = ["b"]\nrun = "a \'b"', "4: 'run' cannot be split into words"),
        ('run = "a"\noutputs = ["../b"]', "4: a step cannot write ../b"),
        ('run = "a"\noutputs = ["*.pdf"]', "4: *.pdf is not one file"),
        ('run = "a"\ninputs = ["b"]\noutputs = ["b"]', "4: 'fit' both reads and writes b"),
        (COPY.replace("in.txt", "im.txt"), "4: 'fit' reads im.txt, which matches no file"),
        (COPY.replace("copy.tex", "other.tex"), "5: 'fit' did not write out/other.tex"),
        (f"{COPY}\n[tool.factpress.steps.more]\n{COPY}", "9: out/copy.tex is an output of both"),
    ],
)
@pytest.mark.quick
def test_a_mistake_is_reported_at_its_line(project, settings, error):
    step(project, settings)
    assert f"pyproject.toml:{error}" in project.fail()


def test_a_step_and_an_analysis_cannot_share_a_name(project):
    step(project)
    project.analysis("return 1", "fit")
    assert "the step 'fit' is also at scripts/fit.py" in project.fail()


def test_outputs_are_remade_and_never_replace_the_authors_work(project):
    step(project)
    output = project.write("out/copy.tex", "mine")
    assert "build/kept/out/copy.tex" in project.build().text
    assert project.read("build/kept/out/copy.tex") == "mine"
    assert computed_files(load_project(project.root)) == {"out/copy.tex": "fit"}
    output.write_text("edited")
    assert computed_files(load_project(project.root)) == {}
    project.build()
    assert project.read("build/kept/out/copy-2.tex") == "edited"
    output.unlink()
    project.build()
    assert output.read_text() == "1\n"
    project.settings()
    project.analysis("return 1")
    project.build()
    assert not output.exists()


def test_a_failure_shows_the_last_lines_and_changes_nothing(project):
    step(project)
    project.build()
    record = project.read("data/results/fit.json")
    project.write("copy.sh", "echo 3 > out/copy.tex; echo 3 > in.txt; cat data/more.csv")
    error = project.fail()
    assert "pyproject.toml:3: 'fit' failed, with exit code 1: sh copy.sh\n    cat: " in error
    assert project.read("out/copy.tex") == project.read("in.txt") == "1\n"
    assert project.read("data/results/fit.json") == record


def test_a_step_runs_after_the_one_whose_output_it_reads(project):
    first = '[tool.factpress.steps.first]\nrun = "cp in.txt a.json"\noutputs = ["a.json"]'
    step(project, f'values = "a.json"\n{first}', step='"paper.tex"')  # a document named `step`
    project.document(r"It is \val{fit}.")
    project.build("step:fit")
    project.write("in.txt", "27")
    assert project.build("step").ran == {"step:first", "step:fit", "step"}
    assert "It is 27." in project.text("step")


def test_a_co_author_without_the_data_or_the_program_uses_the_record(project, tmp_path):
    step(project, 'run = "sh copy.sh"\ninputs = ["data/raw/*.txt"]\nvalues = "n.json"')
    project.write("copy.sh", "cat data/raw/* | wc -l > n.json")
    for name in "abc":
        project.write(f"data/raw/{name}.txt", "row\n")
    project.build("step")
    (project.root / "data/raw/c.txt").unlink()
    project.build()
    assert project.results()["fit"] == 2
    shutil.rmtree(project.root / "build")
    assert "Using recorded results for step:fit" in project.build(PATH=str(tmp_path)).text
    assert "sh is not installed" in project.fail("--recompute", PATH=str(tmp_path))
    for folder in ("data/raw", "build"):
        shutil.rmtree(project.root / folder, ignore_errors=True)
    assert "Using recorded results for step:fit" in project.build().text
    project.write("copy.sh", "echo 5 > n.json")
    assert "copy.sh changed" in project.fail()


def test_a_slow_step_on_pinned_data_runs_again_only_for_its_inputs(project):
    settings = 'run = "sh copy.sh"\ninputs = ["data"]\nvalues = "n.json"\nslow = true'
    step(project, settings, "wc -l < data/raw/rows.txt > n.json")
    project.write("data/sources.toml", pin())
    project.write("data/raw/rows.txt", ROWS)
    project.build()
    assert set(project.results().records["fit"].inputs["sources"]) == {"rows"}
    shutil.rmtree(project.root / "build")
    shutil.rmtree(project.root / "data/raw")
    assert project.build().ran == set()
    project.write("data/raw/rows.txt", ROWS)
    assert project.build("--recompute").ran == {"step:fit"}
    project.write("data/more.txt", "")
    assert project.build().ran == {"step:fit"}
    assert project.results()["fit"] == 3


def test_a_release_makes_an_ignored_output_again_and_verify_compares_them(project):
    step(project, script="printenv | grep -c ^WORD= > out/copy.tex; true", paper='"paper.tex"')
    project.document("Words.")
    project.write("CITATION.cff", CITATION)
    project.write("out/.gitignore", "*.tex")
    project.build("step")
    project.commit()
    project.build("release")
    error = project.fail("verify", "build/release/archive.zip", WORD="other")
    assert "out/copy.tex: step 'fit' gives another file" in error
    frozen = project.build("verify", "--frozen", "build/release/archive.zip", WORD="other")
    assert frozen.out.endswith("slow or frozen: step:fit.\nVerified in part.\n")


def test_verify_does_not_count_a_slow_step_as_recomputed(project):
    slow = 'run = "cp in.txt n.json"\nvalues = "n.json"\nslow = true'
    step(project, slow, paper='"paper.tex"')
    project.document(r"It is \val{fit}.")
    project.write("CITATION.cff", CITATION)
    project.build("step")
    project.commit()
    assert "step:fit" not in project.build("release").ran
    said = project.build("verify", "build/release/archive.zip").out
    assert "Recomputed 0 values" in said
    assert said.endswith("step:fit.\nVerified in part.\n")


def test_a_killed_build_leaves_no_process_and_no_file(project, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")  # it ends when every process that holds it has ended
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    step(project, script=f"exec 3> {pipe}; sleep 99 & echo 2 > out/copy.tex; pwd; wait")
    with project.spawn() as build:
        scratch = next(line for line in build.stdout if "fit | " in line).split("| ")[1].strip()
        assert Path(scratch, "out/copy.tex").exists()
        build.kill()
    assert select.select([reader], [], [], 30)[0]
    assert os.read(reader, 1) == b""
    os.close(reader)
    assert not (project.root / "out").exists()


def png(colour, date):
    stream, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text("Creation Time", date)
    Image.new("RGB", (2, 2), colour).save(stream, "png", pnginfo=notes)
    return stream.getvalue()


def pdf(colour, date):
    stream = io.BytesIO()
    Image.new("RGB", (2, 2), colour).save(stream, "pdf", creationDate=f"D:{date}")
    return stream.getvalue()


def tex(colour, date):
    return f"% Fri Dec 25 17:05:28 {date}\n{colour} & 1:02:03 \\\\\n".encode()


@pytest.mark.parametrize("make", [png, pdf, tex])
@pytest.mark.quick
def test_only_a_date_may_differ(make):
    file = f"a.{make.__name__}"
    assert make("red", "2020") != make("red", "2021")
    assert say_the_same(file, make("red", "2020"), make("red", "2021"))
    assert not say_the_same(file, make("red", "2020"), make("blue", "2020"))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("d", ["d/a[1].csv", "d/e/b.csv"]),
        ("d/*.csv", ["d/a[1].csv"]),
        ("**/*.csv", ["d/a[1].csv", "d/e/b.csv"]),
        ("d/a[1].csv", ["d/a[1].csv"]),
        ("d/.hidden", ["d/.hidden"]),
    ],
)
@pytest.mark.quick
def test_a_pattern_means_the_same_for_files_that_exist_and_that_do_not(project, pattern, expected):
    files = ["d/.hidden", "d/__pycache__/c.csv", "d/a[1].csv", "d/e/b.csv"]
    for file in files:
        project.write(file, "")
    assert files_matching(project.root, pattern) == expected
    assert [file for file in files if covers(pattern, file)] == expected
