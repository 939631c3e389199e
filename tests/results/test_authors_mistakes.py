import pytest


@pytest.fixture
def project(project):
    project.settings()
    return project


def test_an_exception_shows_the_authors_frames_and_no_others(project):
    project.write("scripts/helper.py", "import json\ndef load():\n    return json.loads('{')\n")
    project.analysis("return helper.load()", imports="import helper")
    project.analysis('return {"n": 1 / 0}', name="other")
    printed = project.fail()
    assert "scripts/helper.py:3: JSONDecodeError" in printed
    assert "scripts/trial.py:5, in trial: return helper.load()" in printed
    assert "scripts/other.py:5: ZeroDivisionError" in printed
    assert "decoder.py" not in printed
    assert "factpress/" not in printed


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        ({"body": "pass"}, "scripts/trial.py:4: 'trial' returns nothing"),
        ({"body": "return {'m': object()}"}, "scripts/trial.py:4: trial.m is a object"),
        ({"body": "return ("}, "scripts/trial.py:5: SyntaxError"),
        ({"body": "__import__('os')._exit(3)"}, "died, with code 3"),
        ({"body": "return source('x')"}, "scripts/trial.py:5: LookupError: no source 'x'"),
        ({"body": "return 1", "parameters": "trail"}, "takes 'trail', which is not an analysis"),
        ({"body": "return 1", "parameters": "trial"}, "depend on each other: trial -> trial"),
        ({"body": "return 1", "name": "tests"}, "cannot be named 'tests'"),
        ({"body": "return 1", "name": "statistics"}, "'statistics' is also the name of a library"),
        ({"body": "return 1", "name": "pandas"}, "'pandas' is also the name of a library"),
    ],
)
def test_a_faulty_analysis_is_explained(project, analysis, message):
    project.analysis(**analysis)
    assert message in project.fail()


def test_two_analyses_cannot_share_a_name(project):
    project.analysis("return 1")
    project.write("scripts/twin.py", project.read("scripts/trial.py"))
    assert "scripts/twin.py:4: the analysis 'trial' is also at scripts/trial.py:4" in project.fail()


@pytest.mark.parametrize(
    ("more", "documents", "message"),
    [
        (
            'analysis = "x"',
            {},
            "pyproject.toml:2: unknown setting 'analysis'\n    hint: did you mean 'analyses'?",
        ),
        ('date = "soon"', {}, "'date' must be a date"),
        ("", {"diff": '"a.tex"'}, "pyproject.toml:4: a document cannot be named 'diff'"),
        ("", {"a": '{ main = "a.tex", pages = "9" }'}, "'pages' must be a whole number"),
        ("", {"a": '"gone.tex"'}, "gone.tex: no such file"),
    ],
)
def test_a_faulty_setting_is_explained(project, more, documents, message):
    project.settings(more, **documents)
    assert message in project.fail()


def test_a_module_outside_the_analyses_folder_gets_a_hint(project):
    project.write("lab.py", "")
    project.analysis("return {}", imports="import lab")
    assert "hint: keep your modules and packages in scripts/" in project.fail()
