"""A step gives what its command gives by hand, and runs again for that alone."""

import ast
import subprocess
import sys

import pytest

from factpress.base.installation import ENGINE
from factpress.base.settings import load_project
from factpress.results.discover import discover
from factpress.results.freshness import Run
from needs import needs

SHELL = """
    n=0
    for part in data/parts/*.txt ~/box/*.txt "$EXTRA" data/optional.txt; do
        if [ -f "$part" ]; then n=$((n + $(cat "$part" 2> /dev/null || true))); fi
    done
    . ./helper.sh  # see paper.tex
    echo $((n + $(cat "data/$(echo computed).txt") + bonus)) > out/n.json
    """
PYTHON = """
    import glob, os, subprocess
    from pathlib import Path
    import helper

    subprocess.run(["true"], env={**os.environ})
    parts = [*glob.glob("data/parts/*.txt"), *(Path.home() / "box").iterdir()]
    parts += [os.environ["EX" + "TRA"], *(f"data/{n}.txt" for n in ("optional", "computed"))]
    n = sum(int(Path(part).read_text()) for part in parts if os.path.isfile(part))
    os.makedirs("out", exist_ok=True)
    Path("out/n.json").write_text(str(n + helper.bonus))
    print("Now see paper.tex")
    """
R = """
    source("helper.R")
    parts <- list.files(c("data/parts", file.path("~", "box")), full.names = TRUE)
    parts <- c(parts, Sys.getenv(paste0("EX", "TRA")), sprintf("data/%s.txt", c("optional", "computed")))
    n <- sum(sapply(parts[file.exists(parts)], function(part) try(scan(part, quiet = TRUE))))
    dir.create("out", showWarnings = FALSE)
    plot(1)
    writeLines(format(n + bonus), "out/n.json")
    """
PROGRAMS = {"sh": ("sh", SHELL), "py": (sys.executable, PYTHON), "R": ("Rscript", R)}


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(folder := tmp_path_factory.mktemp("home")))
    return folder


def step(project, run, more=""):
    project.settings(f'[tool.factpress.steps.fit]\nrun = "{run}"\nvalues = "out/n.json"\n{more}')


def built(project):
    project.build("step")
    return project.results()["fit"]


@pytest.mark.parametrize("ending", PROGRAMS)
def test_all_that_a_script_reads_is_an_input(project, home, monkeypatch, ending):
    program, script = PROGRAMS[ending]
    needs(program)
    step(project, f"{program} fit.{ending}")
    project.write(f"fit.{ending}", script)
    project.write(f"helper.{ending}", "bonus=0")
    for name in ("data/parts/a", "data/computed", home / "box/a", home / "one", home / "two"):
        project.write(f"{name}.txt", "1\n")
    project.write("paper.tex", "Words.")
    project.write("Rplots.pdf", "From a run by hand")
    monkeypatch.setenv("EXTRA", str(home / "one.txt"))
    assert built(project) == 4

    for name in ("paper.tex", "notes.txt", "other.py", home / "notes.txt"):
        project.write(name, "Other words.")
    assert project.build("step", UNRELATED="1").ran == set()
    edits = ["data/parts/b.txt", "data/optional.txt", home / "box/b.txt"]
    edits += ["data/computed.txt", home / "box/a.txt", home / "one.txt"]
    for name, expected in zip(edits, [6, 8, 10, 11, 12, 13], strict=True):
        project.write(name, "2\n")
        assert built(project) == expected, name
    monkeypatch.setenv("EXTRA", str(home / "two.txt"))
    assert built(project) == 12
    project.write(f"helper.{ending}", "bonus=7")
    assert built(project) == 19
    assert str(home) not in project.read("data/results/fit.json")


COUNTS = {
    "sh": "ls {pattern} | wc -l > out/n.json",
    "py": "import glob, os\n"
    "print(len(glob.glob(os.path.expanduser('{pattern}'))), file=open('out/n.json', 'w'))",
    "R": 'cat(length(Sys.glob("{pattern}")), file = "out/n.json")',
}


@pytest.mark.parametrize("pattern", ["runs/*/done.txt", "~/runs/*/done.txt", "~/runs/*/*.txt"])
@pytest.mark.parametrize("ending", COUNTS)
def test_a_file_that_appears_in_a_folder_that_a_pattern_matches(project, home, ending, pattern):
    needs(program := PROGRAMS[ending][0])
    step(project, f"{program} fit.{ending}")
    project.write(f"fit.{ending}", COUNTS[ending].format(pattern=pattern))
    runs = (home if pattern.startswith("~") else project.root) / "runs"
    project.write(runs / "a/done.txt", "")
    project.write(runs / "b/train.log", "")
    assert built(project) == 1
    assert project.build("step").ran == set()
    project.write(runs / "b/done.txt", "")
    assert built(project) == 2


@pytest.mark.parametrize(
    "size",
    [
        "os.stat(name).st_size",
        "pathlib.Path(name).stat().st_size",
        "next(os.scandir('da' + 'ta')).stat().st_size",
    ],
)
@pytest.mark.quick
def test_a_size_that_python_asks_for_is_true(project, size):
    step(project, f"{sys.executable} fit.py")
    script = (
        f"import os, pathlib; name = 'da' + 'ta/n'\nprint({size}, file=open('out/n.json', 'w'))"
    )
    project.write("fit.py", script)
    for length in (1, 2):
        project.write("data/n", "x" * length)
        assert built(project) == length
    project.write("data/n", "x" * 300_000)
    assert "add data/n to `inputs`" in project.fail("step")


def test_r_reports_its_start_up_files_and_packages(project, home, monkeypatch):
    needs("Rscript")
    monkeypatch.setenv("R_LIBS_USER", str(home / "library"))

    def install(version):
        fields = f"Package: lab\nVersion: {version}.0\nTitle: T\nLicense: MIT\nAuthor: A\n"
        project.write(home / "lab/DESCRIPTION", fields)
        project.write(home / "lab/NAMESPACE", "export(n)\n")
        project.write(home / "lab/R/n.R", f"n <- {version}\n")
        (home / "library").mkdir(exist_ok=True)
        options = ["--no-test-load", "--no-byte-compile", "--no-help", "-l", home / "library"]
        subprocess.run(["R", "CMD", "INSTALL", *options, home / "lab"], check=True)

    step(project, "Rscript fit.R")
    project.write("fit.R", 'cat(lab::n + getOption("more", 0), file = "out/n.json")')
    install(1)
    assert built(project) == 1
    install(2)
    assert built(project) == 2
    project.write(home / ".Rprofile", "options(more = 10)\n")
    assert built(project) == 12
    project.write(".Rprofile", "options(more = 20)\n")
    assert built(project) == 22
    settings = load_project(project.root)
    found = Run.load(settings, discover(settings).producers[0]).versions
    assert found["lab"] == "2.0" and "R" in found


def test_another_python_reports_its_packages_and_the_authors_own(project, monkeypatch):
    environment = [sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"]
    subprocess.run(environment, check=True)
    [packages] = project.root.glob(".venv/lib/*/site-packages")
    monkeypatch.setenv("PYTHONPATH", str(project.root / "src"))
    step(project, ".venv/bin/python fit.py")
    script = """
        import lab, stats
        try:
            from local import n
        except ImportError:
            n = 0
        print(lab.n + stats.n + n, file=open("out/n.json", "w"))
        """
    project.write("fit.py", script)
    project.write("src/lab/__init__.py", "n = 1")
    project.write(packages / "stats/__init__.py", "n = 10")
    listed = project.write(packages / "stats-1.0.dist-info/RECORD", "stats/__init__.py,,")
    assert built(project) == 11
    project.write("src/lab/__init__.py", "n = 2")
    assert built(project) == 12
    project.write(packages / "stats/__init__.py", "n = 200")
    listed.parent.rename(packages / "stats-2.0.dist-info")
    assert built(project) == 202
    project.write("local.py", "n = 1000")
    assert built(project) == 1202


@pytest.mark.quick
def test_python_3_8_can_load_the_reporter():
    """Python goes on without a sitecustomize that fails, and the step would then report nothing."""
    source = (ENGINE / "results/startup/factpress_report.py").read_text()
    first_import = ast.parse(source, feature_version=(3, 8)).body[1]
    assert ast.unparse(first_import) == "from __future__ import annotations"


def test_a_file_that_is_too_large_to_copy_cannot_be_read_in_silence(project):
    project.write("fit.sh", "(cat $(echo data/big).csv || true) | wc -c > out/n.json")
    project.write("data/big.csv", "1" * 300_000)
    step(project, "sh fit.sh")
    assert "add data/big.csv to `inputs`" in project.fail("step")
    step(project, "sh fit.sh", 'inputs = ["data/big.csv"]')
    assert built(project) == 300_000


def test_a_crowded_folder_is_copied_only_when_it_is_declared(project):
    for number in range(2100):
        project.write(f"data/raw/{number}.txt", "1")
    step(project, "sh fit.sh")
    project.write("fit.sh", "cat data/raw/7.txt > out/n.json")
    assert built(project) == 1
    project.write("fit.sh", "ls data/raw | wc -l > out/n.json")
    assert "add data/raw to `inputs`" in project.fail("step")
    step(project, "sh fit.sh", 'inputs = ["data/raw"]')
    assert built(project) == 2100


def test_writing_a_file_that_the_project_keeps_is_an_error(project):
    step(project, "sh fit.sh")
    project.write("fit.sh", "echo 1 | tee old.tex new.tex fit.log > out/n.json")
    project.write("old.tex", "0\n")
    project.write("fit.log", "0\n")
    error = project.fail("step")
    assert "'fit' also wrote old.tex" in error and "add it to `outputs`" in error
    assert "new.tex" not in error and "fit.log" not in error
    assert project.read("old.tex") == "0\n"
    project.write("fit.sh", f"echo 1 | tee {project.root}/old.tex > out/n.json")
    assert "old.tex changed while 'fit' ran, which uses its absolute path" in project.fail("step")


@pytest.mark.parametrize("script", ['D=$HOME/box; cat "$D/$1.txt"', "cd ~/box; cat $1.txt"])
def test_a_shell_script_reads_in_an_outside_folder_that_it_names(project, home, script):
    step(project, "sh fit.sh a")
    project.write("fit.sh", f"({script}) > out/n.json")
    for number in (1, 2):
        project.write(home / "box/a.txt", str(number))
        assert built(project) == number


def test_a_step_ends_with_its_command(project):
    step(project, "sh fit.sh")
    project.write(
        "fit.sh", "tail -f fit.sh & if [ -e STOP ]; then echo 2; else echo 1; fi > out/n.json"
    )
    assert built(project) == 1
    project.write("STOP", "")
    assert built(project) == 2


def test_a_step_waits_for_an_output_that_it_only_names_or_lists(project):
    first = '[tool.factpress.steps.first]\nrun = "cp in.txt runs/a.txt"\noutputs = ["runs/a.txt"]'
    step(project, "sh fit.sh", f'outputs = ["runs/sum.tex"]\n{first}')
    project.write("fit.sh", "cat runs/*.txt | tee out/n.json > runs/sum.tex")
    for number in (1, 2):
        project.write("in.txt", str(number))
        assert built(project) == number
        assert project.build("step").ran == set()
