import pickle

import pytest

from factpress.checks.source.bibliography import check_bibliography

pytestmark = pytest.mark.quick

GOOD = '@article{a, author = "Doe, {J}", title = {T, {U}} # "V", journal = j, year = 2020}\n'


def mistakes(project, entries, body=r"\cite{a}"):
    project.write("refs.bib", entries)
    project.document(body + r"\bibliography{refs}")
    return [str(found) for found in check_bibliography(*project.render())]


def test_a_sound_bibliography_passes(project):
    assert (
        mistakes(
            project, "@string{j = {Journal}}\nfree text\n" + GOOD + "@article{spare, title={T}}"
        )
        == []
    )


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("\n@article{b,title={T} year={2020}}", "refs.bib:3: malformed entry 'b': a comma is missing after the field 'title'"),
        ("@article{b, title={T, year={2020}}\n", "refs.bib:2: malformed entry 'b'"),
        ("@misc{a, title={T}}", "refs.bib:2: duplicate key 'a' [bibliography]\n    hint: the one at refs.bib:1"),
        ("@misc{A, title={T}}", "refs.bib:2: duplicate key 'A'"),
    ],
)  # fmt: skip
def test_a_faulty_entry_is_placed(project, entries, message):
    (found,) = mistakes(project, GOOD + entries, r"\nocite{*}")
    assert found.startswith(message)


def test_a_cited_entry_needs_its_fields(project):
    found = mistakes(project, "@article{a, title={T}, author={}, date={2020}}")
    assert found == [
        "refs.bib:1: warning: the @article 'a' has no author and no journal [bibliography]"
    ]


def test_an_unknown_key_gets_a_suggestion(project):
    found = mistakes(
        project, "@misc{holm1979, title={T}}", "% \\cite{gone}\n\\citep[p.~2]{holm1979,\n holm1978}"
    )
    assert found == [
        "paper.tex:6: unknown citation key 'holm1978' [undefined-citation]\n    hint: did you mean 'holm1979'?"
    ]


def test_a_constant_needs_a_source_in_some_bibliography_of_the_project(project):
    project.write("other/more.bib", "@misc{elsewhere, title={T}}")
    project.write(
        "data/constants.toml",
        '[x]\nvalue = 1\nsource = "elsewhere"\n[y]\nvalue = 2\nsource = "gone"',
    )
    assert mistakes(project, GOOD) == [
        "data/constants.toml:4: the source of const.y, 'gone', is in no bibliography"
    ]


def test_the_search_for_a_constants_source_makes_no_other_file_an_input(project):
    project.write("other/more.bib", "@misc{elsewhere, title={T}}")
    project.write("reviews/library.bib", "@misc{unrelated, title={T}}")
    project.write("reviews/cover-letter.tex", "Dear editor")
    project.write("data/constants.toml", '[x]\nvalue = 1\nsource = "elsewhere"')
    project.document("Words.")
    rendering, facts = project.render()
    assert check_bibliography(rendering, facts) == []
    assert {file for file, checksum in rendering.read_set.items() if checksum} == {
        "paper.tex",
        "other/more.bib",
    }


def test_an_uncited_entry_is_not_judged(project):
    assert mistakes(project, "@misc{b, title={T} year=1}@misc{b,}" + GOOD, r"\cite{A}") == []


def test_an_edit_of_prose_loads_no_entry(project, monkeypatch):
    library = GOOD + "".join(f"@misc{{k{n}, title={{Unread}}}}\n" for n in range(50))
    before = mistakes(project, library, r"\cite{a,gone}")
    monkeypatch.setattr("factpress.render.rendering.all_entries", None)
    assert mistakes(project, library, r"More words \cite{a,gone}") == before != []
    assert b"Unread" not in pickle.dumps(project.render()[0])


def test_what_the_whole_document_cites_is_judged(project):
    project.write("old.tex", r"\cite{gone}")
    assert mistakes(project, GOOD, r"\cite{a}\iffalse\input{old}\fi") == []
    project.document(r"\cite{\val{r.key}}\bibliography{refs}")
    (found,) = check_bibliography(*project.render(r={"key": "gone"}))
    assert found.message == "unknown citation key 'gone'"
