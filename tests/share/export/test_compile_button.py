import importlib.metadata
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from ruamel.yaml import YAML

from factpress.base.diagnostics import Diagnostic
from factpress.front.init.survey import latex_files
from factpress.share.button.contents import warnings
from needs import needs
from projects import PROGRAMS, pdf_text
from share.release.published import blank_pdf, compiled_text, contents

MANUAL = (Path(__file__).parents[3] / "docs/coauthors.md").read_text()
LOOP = (
    "\\BLOCK{for arm in trial.arms}\\holds{arm > 1}{Arm \\val{arm}}, \\input{unit}\\BLOCK{endfor}"
)


def press(project, passes=True):
    """Run the manual's recipe for LaTeX Workshop on paper/main.tex. Returns what TeX printed."""
    needs("latexmk")
    settings = json.loads(re.search(r"```json\n(.*?)```", MANUAL, re.S)[1])
    tools = {tool["name"]: tool for tool in settings["latex-workshop.latex.tools"]}
    for name in settings["latex-workshop.latex.recipes"][0]["tools"]:
        tool, path = tools[name], f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            [tool["command"], *(word.replace("%DOC%", "main") for word in tool["args"])],
            cwd=project.root / "paper",
            env=os.environ | {"PATH": path} | tool.get("env", {}),
            capture_output=True,
            text=True,
        )
        assert (done.returncode == 0) == (passes or name == "factpress"), done.stdout[-1500:]
    return done.stdout


def red_words(pdf):
    html = subprocess.check_output(["pdftohtml", "-xml", "-stdout", "-i", pdf], text=True)
    red = re.findall(r'<fontspec id="(\d+)"[^>]*color="#ff0000"', html)
    texts = re.findall(r'<text[^>]* font="(\d+)">(.*?)</text>', html)
    return " ".join(re.sub("<.*?>", "", text).strip() for font, text in texts if font in red)


def test_the_button_prints_current_values_and_tells_the_truth(project):
    project.settings(paper='"paper/main.tex"')
    project.analysis('return {"n": 111, "arms": [2, 3]}')
    body = r"""
        \tableofcontents\section{\holds{ trial.n > 100 }{Many}}\label{s} See \ref{s}.
        \include{parts/one}\input{parts/loop} \input{last.tex.j2}
        \begin{tabular}{ll}\holds{trial.n > 100}{Wide & cells} \\ Black\end{tabular}
        """
    project.document(body, "paper/main.tex", preamble=r"\usepackage{hyperref}")
    project.write("paper/parts/one.tex", "Of \\val{trial.n},\n\\holds{trial.n > 99}{most grew} so.")
    project.write("paper/parts/loop.tex.j2", LOOP)
    project.write("paper/last.tex.j2", r"\BLOCK{set n = trial.n}Last \val{n}.")
    project.write("paper/unit.tex", r"unit \val{arm}.")
    assert "paper/factpress.sty" in project.build("init").out
    assert project.build("init").out == "This is a project already. Nothing is missing.\n"
    project.git("init")
    project.git("add", "paper")
    assert "Package factpress Warning" not in press(project)
    pdf = project.root / "paper/main.pdf"
    assert pdf_text(pdf) == project.text()
    assert "Arm 2, unit 2. Arm 3, unit 3. Last 111." in project.text()
    assert red_words(pdf) == ""
    assert "factpress" not in project.git(
        "ls-files", "--modified", "--others", "--exclude-standard"
    )

    # What latexmk left is no source of a build, and a build with nothing to do stays light.
    for name in ("main.aux", "main.toc", "parts/one.aux", "factpress-files/values.tex"):
        project.write(f"paper/{name}", r"\errmessage{read}")
    project.build("clean")
    project.build()
    for name in ("main.aux", "main.toc", "parts/one.aux"):
        (project.root / "paper" / name).unlink()
    script = "import sys, factpress.front.cli as c; c.main([]); print('jinja2' in sys.modules)"
    idle = subprocess.check_output([sys.executable, "-c", script], cwd=project.root, text=True)
    assert idle == "Everything is up to date.\nFalse\n"

    project.analysis('return {"n": 7, "arms": [2, 1]}')
    printed = press(project, passes=False)
    assert "Error: The last build failed: false claim" in printed
    assert "Of 7, most grew so." in pdf_text(pdf)
    compile_alone(project)  # after an error, latexmk makes no second pass for the contents
    assert red_words(pdf) == "Many Many most grew Arm 1 Wide"
    # Editors take the file from the last open parenthesis, and the line from the warning's end.
    warning = r"^\(\./(\S+)\n\nPackage factpress Warning: ([^()\n]*) on input line (\d+)\.\n\n\)$"
    found = {(file, int(line)): text for file, text, line in re.findall(warning, printed, re.M)}
    assert found.keys() == {
        ("main.tex", 4),
        ("main.tex", 6),
        ("parts/one.tex", 2),
        ("parts/loop.tex.j2", 1),
    }
    assert "trial.n > 99" in found["parts/one.tex", 2]

    project.analysis("return 1 / 0")
    assert "analysis:trial is out of date" in press(project, passes=False)


def compile_alone(project):
    """The errors of TeX, when no build runs first."""
    command = ["pdflatex", "-interaction=nonstopmode", "main.tex"]
    environment = os.environ | {"max_print_line": "10000"}
    done = subprocess.run(
        command, cwd=project.root / "paper", env=environment, capture_output=True, text=True
    )
    errors = re.findall(r"^! (?:Package factpress Error: )?(.*)", done.stdout, re.M)
    assert bool(errors) == bool(done.returncode)
    return errors


def test_tex_alone_refuses_values_whose_inputs_have_changed(project, monkeypatch):
    monkeypatch.setattr("factpress.share.button.refresh._LARGE", 5000)
    odd = "data/50% of #1 ~é.txt"
    project.settings(paper='"paper/main.tex"')
    project.write(odd, "1")
    large = project.write("data/large.txt", "2" * 6000)
    project.analysis(
        f'return {{"n": int(open("{odd}").read()) + int(open("data/large.txt").read(1)), '
        '"cut": os.path.exists("data/exclude.txt")}',
        imports="import os",
    )
    project.document(r"Of \val{trial.n}.", "paper/main.tex")
    project.build("init")
    project.build()
    project.document(r"Prose, and \val{trial.n}.", "paper/main.tex")
    project.write("data/unrelated.txt", "3")
    assert compile_alone(project) == []

    project.write(odd, "5")
    project.write("data/exclude.txt", "")
    os.utime(large, (later := time.time() + 5, later))
    changed = [error.partition(" has changed")[0] for error in compile_alone(project)]
    assert changed == [f"./../{odd}", "./../data/exclude.txt", "./../data/large.txt"]
    assert "Prose, and ??trial.n??" in pdf_text(project.root / "paper/main.pdf")

    os.utime(large, (1, 1))
    project.write("figures/paper/cures.pdf", blank_pdf())
    project.build("analysis")
    (project.root / odd).unlink()  # as in a clone without the data
    assert compile_alone(project) == []
    project.write("paper/cures.pdf", blank_pdf())
    [error] = compile_alone(project)
    assert error.startswith("cures.pdf beside the main file hides the figure")


def test_an_edited_generated_file_is_kept(project):
    project.analysis('return {"n": 111}')
    project.document(r"Of \val{trial.n}.")
    project.build("init")
    project.build("analysis")
    project.write("factpress-files/keys.txt", "My notes")
    project.analysis('return {"n": 222}')
    assert "now build/kept/factpress-files/keys.txt" in project.build("analysis").err
    assert project.read("build/kept/factpress-files/keys.txt") == "My notes"
    assert "222" in project.read("factpress-files/keys.txt")


def test_the_recipe_for_texstudio_runs_the_same_build():
    build, then = re.search(r"```text\n(.*) \| (.*)\n```", MANUAL).groups()
    tool = json.loads(re.search(r"```json\n(.*?)```", MANUAL, re.S)[1])[
        "latex-workshop.latex.tools"
    ][0]
    assert (shlex.split(build), then) == ([tool["command"], *tool["args"]], "txs:///latexmk")


def test_a_fragment_alone_is_frozen_and_any_finding_is_only_text(project, tmp_path):
    project.analysis('return {"n": 111, "arms": [2, 3]}')
    project.document(r"Of \val{trial.n}. \input{loop}")
    project.write("templates/loop.tex.j2", LOOP)
    project.write("unit.tex", "each.")
    project.build("overleaf")
    files = contents(project.root / "build/overleaf/project.zip")
    assert files["paper.tex"] == (project.root / "paper.tex").read_bytes()
    assert not [name for name in files if name.endswith(".j2")]
    assert not (project.root / "build/overleaf/paper-latex.zip").exists()

    shutil.copytree(project.root / "build/overleaf/generated", project.root, dirs_exist_ok=True)
    assert latex_files(project.root) == ["paper.tex", "templates/loop.tex.j2", "unit.tex"]

    text = r"\end } { % # ~ ^^41 $ & _ é"
    lines = warnings(project.root, project.root, [Diagnostic("a_b.tex", 3, text, warning=True)])
    files["factpress-files/package.tex"] += "\n".join(lines).encode()
    assert compiled_text(files, "paper.tex", tmp_path / "there") == project.text()
    assert f"Warning: {text}, in a_b.tex" in (tmp_path / "there/output.log").read_text("utf-8")


def test_init_writes_a_workflow_once(project):
    project.settings(paper='{ main = "paper.tex", engine = "xelatex" }')
    project.write("factpress.sty", "% mine")
    said = project.build("init", "--ci").out
    assert "Commit .github/factpress-" in said
    assert "Your factpress.sty is unchanged" in said
    name = ".github/workflows/factpress.yml"
    steps = YAML(typ="safe").load(project.read(name))["jobs"]["build"]["steps"]
    commands = [step["run"] for step in steps if "run" in step]
    assert "texlive-xetex" in commands[1]
    assert "vars." not in project.read(name)  # a fork's pull request gets none
    assert steps[0]["with"]["lfs"]
    [wheel] = project.root.glob(commands[0].removeprefix("pip install "))
    [packed] = importlib.metadata.distributions(path=[str(wheel)])
    assert packed.entry_points["factpress"].group == "console_scripts"
    assert packed.requires == importlib.metadata.requires("factpress")
    assert "factpress/tex/macros/prelude.tex" in map(str, packed.files)
    project.write(name, "mine")
    project.build("init", "--ci")
    assert (project.read(name), project.read("factpress.sty")) == ("mine", "% mine")
