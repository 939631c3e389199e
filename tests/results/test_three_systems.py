"""A project is the same on Linux, macOS and Windows, whatever git does to its line ends."""

import json
import os
import shutil
import unicodedata
from dataclasses import replace

import pytest

from factpress.base.diagnostics import Failure
from factpress.base.files import files_under, sha256
from factpress.base.settings import load_project
from factpress.results import fingerprints, refreshing
from factpress.results.discover import discover
from factpress.results.freshness import Comparison
from factpress.results.producer import Outcome
from factpress.results.record import load_record
from needs import needs
from projects import TinyProject
from results.helping import value

quick = pytest.mark.quick
SORTING = '[tool.factpress.steps.s]\nrun = "sort -o out.csv in.csv"\noutputs = ["out.csv"]\n'


def clone(project, autocrlf):
    root = project.root.with_name(f"{project.root.name}-{autocrlf}")
    project.git("clone", "-q", "-c", f"core.autocrlf={autocrlf}", ".", str(root))
    other = TinyProject(root)
    (root / "pyproject.toml").unlink()
    other.git("checkout", "pyproject.toml")
    return other


def records(project):
    return {path.name: path.read_bytes() for path in files_under(project.root / "data/results")}


@pytest.fixture
def mixed(project):
    """A step, a pinned file and an analysis. Some of their files have CRLF, and some LF."""
    project.settings(SORTING)
    project.write("in.csv", b"b\r\na\r\n")
    project.write("data/n.txt", counts := b"1\n2\n")
    pin = f'path = "data/n.txt"\nsha256 = "{sha256(counts)}"'
    project.write("data/sources.toml", f'[n]\n{pin}\nlicence = "CC0-1.0"\ncredit = "Test"\n')
    project.analysis(
        "return {'n': len((open('out.csv').read() + source('n').read_text()).split())}"
    )
    project.build()
    return project


@quick
def test_a_clone_is_current_and_writes_the_same_records_with_any_line_ends(mixed):
    mixed.commit()
    mixed.git("-c", "core.autocrlf=input", "add", "--renormalize", ".")
    mixed.git("-c", "core.autocrlf=input", "commit", "--message", "Store LF")
    for autocrlf, end in (("true", b"\r\n"), ("false", b"\n")):
        other = clone(mixed, autocrlf)
        assert (other.root / "out.csv").read_bytes() == b"a" + end + b"b" + end
        other.build("--frozen")
        assert other.build().ran == {"step:s", "analysis:trial"}
        assert not other.git("status", "--porcelain")
        shutil.rmtree(other.root / "data/results")
        other.build()
        assert records(other) == records(mixed)
        other.write("in.csv", b"b" + end + b"a" + end + end)
        assert "in.csv changed" in other.fail("--frozen")
        other.write("data/n.txt", b"1" + end + b"3" + end)
        assert "wrong checksum" in other.fail("--frozen", "analysis:trial") + other.fail()


@quick
def test_a_record_with_the_checksums_of_crlf_bytes_stays_as_it_is(mixed):
    old = load_record(mixed.root, "step", "s")
    inputs = {**old.inputs, "files": {"in.csv": sha256(b"b\r\na\r\n")}}
    stored = replace(old, inputs=inputs, outputs={"out.csv": sha256(b"a\r\nb\r\n")}).dumps()
    mixed.write("data/results/s.json", stored.encode())
    for end in (b"\r\n", b"\n"):
        mixed.write("in.csv", b"b" + end + b"a" + end)
        mixed.write("out.csv", b"a" + end + b"b" + end)
        mixed.build("--frozen")
        assert "warning" not in mixed.build().text
        assert mixed.read("data/results/s.json") == stored


@quick
def test_new_line_ends_rerun_what_may_notice_them(mixed):
    mixed.analysis("return {'n': open('out.csv', 'rb').read().split(b'\\n').count(b'a')}")
    mixed.build()
    assert value(mixed) == 0
    mixed.write("in.csv", b"b\na\n")
    run = mixed.build()
    assert "the line ends of in.csv changed" in run.text and "warning" not in run.text
    assert value(mixed) == 1
    assert mixed.build().ran == set()


def test_a_crlf_clone_keeps_its_baseline_and_its_generated_files(project):
    project.analysis("return {'n': 41}")
    project.document("We saw 1,284 birds\nand \\val{trial.n} frogs.")
    project.build("init")
    project.build("check", "--baseline")
    project.build()
    project.commit()
    project.git("add", "--force", "factpress-files/package.tex")
    project.commit()
    other = clone(project, "true")
    assert b"\r\n" in (other.root / "factpress.sty").read_bytes()
    assert "warning" not in other.build("--frozen").text
    assert "factpress.sty" not in other.git("status", "--porcelain")
    other.build("check", "--baseline")
    assert other.read("factpress-baseline.json") == project.read("factpress-baseline.json")


@quick
def test_a_listing_leaves_out_a_file_managers_files_and_composes_accents(project):
    loaded, apart = load_project(project.root), unicodedata.normalize("NFD", "é.csv")
    project.write("linux/é.csv", "")
    for name in (apart, ".DS_Store", "Thumbs.db", "desktop.ini"):
        project.write(f"mac/{name}", "")
    assert fingerprints.listing(loaded, "mac") == fingerprints.listing(loaded, "linux")
    assert fingerprints.holds(loaded, "folders", "mac", sha256(json.dumps([apart]).encode()))


@quick
def test_a_file_that_was_found_under_another_letter_case_is_refused(project):
    project.analysis("return 1")
    project.write("data/trial.csv", "")
    loaded = load_project(project.root)
    trial, saved = discover(loaded).named["trial"], []

    def refresh(**inputs):
        now, outcome = Comparison(loaded, trial, None), Outcome(inputs, 1)
        refreshing.refresh(now, lambda: outcome, lambda r, _: saved.append(r) or [])

    with pytest.raises(Failure) as refused:
        refresh(files={"Data/Trial.csv": sha256(b"")})
    assert refused.value.diagnostics[0].hint == "write data/trial.csv"
    refresh(files={"Data/Trial.csv": None}, exists={"Data": "folder"})
    assert saved[0].inputs == {"files": {"Data/Trial.csv": None}, "exists": {"data": "folder"}}


@quick
def test_a_name_that_windows_keeps_for_a_device_is_refused(project):
    project.analysis("return 1", name="Aux")
    assert "scripts/Aux.py:4: 'Aux' names a device on Windows" in project.fail("analysis:Aux")


@quick
@pytest.mark.parametrize("run", [r"'python scripts\fit.py'", r'"python scripts\train.py"'])
def test_a_backslash_between_folders_is_refused(project, run):
    project.settings(f'[tool.factpress.steps.s]\nrun = {run}\nvalues = "v.json"\n')
    assert "write / between folders" in project.fail()


@quick
def test_a_step_prints_and_reads_utf8_in_any_locale(project):
    project.settings('[tool.factpress.steps.s]\nrun = "python s.py"\nvalues = "v.json"\n')
    project.write("word.txt", "β")
    project.write(
        "s.py",
        "print('β'); open('v.json', 'w').write('{\"n\": %d}' % len(open('word.txt').read()))",
    )
    assert "s | β" in project.build(LC_ALL="en_US.no-such-locale", PYTHONCOERCECLOCALE="0").text
    assert value(project, "s") == 1


@quick
def test_a_notebook_with_only_language_info_runs_under_a_long_temporary_folder(project, tmp_path):
    needs(modules=["nbclient", "ipykernel"])
    project.settings('[tool.factpress.steps.s]\nrun = "s.ipynb"\nvalues = "v.json"\n')
    source = "open('v.json', 'w').write('{\"n\": 3}')"
    cell = {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}
    about = {"kernelspec": {"name": "e", "display_name": "e"}, "language_info": {"name": "python"}}
    cells = [{**cell, "execution_count": None}]
    content = {"nbformat": 4, "nbformat_minor": 4, "metadata": about, "cells": cells}
    project.write("s.ipynb", json.dumps(content))
    (long := tmp_path / ("long" * 30)).mkdir()
    with project.spawn(env={**os.environ, "TMPDIR": str(long)}) as build:
        printed = build.communicate()[0]
    assert build.returncode == 0, printed
    assert value(project, "s") == 3
