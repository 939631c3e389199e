"""TeX as other distributions set it up: wrapped logs, and helper programs that fail."""

import gzip
import os
import shutil
import subprocess
from pathlib import Path

import pytest

LONG = "sec:a-label-so-long-that-the-warning-about-it-cannot-fit-on-one-line-of-the-log"


def path_with(tmp_path, program, script):
    """A PATH on which `program` is this shell script. $REAL is the true program."""
    wrapper = tmp_path / "bin" / program
    wrapper.parent.mkdir()
    wrapper.write_text(f"#!/bin/sh\nREAL={shutil.which(program)}\n{script}\n")
    wrapper.chmod(0o755)
    return f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def wrapping(tmp_path):
    """As MiKTeX does, this pdflatex ignores the variables that widen its log."""
    script = 'unset max_print_line error_line half_error_line; exec $REAL "$@"'
    return path_with(tmp_path, "pdflatex", script)


def test_every_undefined_reference_is_found_wherever_the_log_wraps(project, wrapping):
    labels = [LONG[:length] for length in range(8, len(LONG))] + [LONG * 3]
    part = "a-folder-with-a-rather-long-name/and-a-file-with-a-long-name-inside-of-it"
    project.write(f"{part}.tex", "\n\n".join(rf"\ref{{{label}}}" for label in labels))
    project.document(rf"\input{{{part}}}")
    printed = project.fail(PATH=wrapping)
    assert (
        "undefined on input line"
        not in project.read("build/.state/documents/paper/output/paper.log")
        .partition(LONG[:60])[2]
        .partition("\n")[0]
    ), "the log is wrapped"
    for place, label in enumerate(labels):
        assert f"{part}.tex:{2 * place + 1}: undefined reference '{label}'" in printed


def test_an_error_is_placed_in_a_wrapped_log(project, wrapping):
    project.write(f"{LONG[4:]}.tex", "Fine.\n\\mistaken")
    project.document(rf"\input{{{LONG[4:]}}}")
    assert rf"{LONG[4:]}.tex:2: undefined command \mistaken" in project.fail(PATH=wrapping)


@pytest.mark.parametrize(
    ("program", "code", "body", "expected"),
    [
        ("bibtex", 1, r"\cite{a}\bibliographystyle{plain}\bibliography{refs}", "made no paper.bbl"),
        ("makeindex", 0, r"Word\index{word}\printindex", "made no paper.ind"),
    ],
)
def test_a_helper_that_leaves_no_output_is_an_error(
    project, tmp_path, program, code, body, expected
):
    project.write("refs.bib", "@misc{a, title={T}}")
    project.document(body, preamble=r"\usepackage{makeidx}\makeindex")
    printed = project.fail(PATH=path_with(tmp_path, program, f"echo 3 is a bad bad; exit {code}"))
    assert f"paper.tex: {program} {expected}\n    hint: it printed: 3 is a bad bad" in printed
    project.build()


def test_a_name_in_another_case_is_found_as_under_latexmk(project):
    project.document("Before.")
    project.build()
    project.write("parts/extra.txt", "Found it.")
    project.document(r"\InputIfFileExists{parts/Extra.TXT}{}{Missed it.}")
    project.build()
    assert "Found it." in project.text()


def test_a_packed_format_is_read_unpacked_until_it_changes(project, tmp_path):
    found = subprocess.check_output(["kpsewhich", "-engine=pdftex", "pdflatex.fmt"], text=True)
    packed = tmp_path / "texmf/web2c/pdftex/pdflatex.fmt"
    packed.parent.mkdir(parents=True)
    packed.write_bytes(gzip.compress(Path(found.strip()).read_bytes(), compresslevel=1))
    pdfs, recorder = [], "build/.state/documents/paper/output/paper.fls"
    for text in ("One.", "Two.", "One."):
        project.document(text)
        project.build(TEXFORMATS=str(packed.parent))
        pdfs.append((project.root / "build/paper.pdf").read_bytes())
    assert "formats/pdflatex.fmt" in project.read(recorder)
    assert pdfs[0] == pdfs[2]
    packed.write_bytes(b"no format")
    assert "did not start" in project.fail(TEXFORMATS=str(packed.parent))
