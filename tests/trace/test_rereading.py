"""Sentences whose numbers change sides, and `why FILE:LINE`. None of it needs TeX."""

import json
import re
import shutil

import pytest

from factpress import Estimate, PValue, Value
from factpress.pipeline.rereading import between

pytestmark = pytest.mark.quick

BEATS = r"Ours beats the baseline by \val{a.x}."
GAIN, LOSS = {"x": 2.1}, {"x": -2.1}
TURNED = 'reread this sentence: "R&D beats the baseline by −2.1%."'
COLLECTOR = """
import os
from factpress import Snapshot, collector

@collector
def scores():
    return Snapshot({"gain.txt": os.environ["GAIN"]}, query="all", licence="CC0-1.0", credit="Us")
"""


def turns(project, body, old, new, name="paper.tex.j2"):
    project.settings(paper=f'"{name}"')
    project.write(name, body) if ".md" in name else project.document(body, name)
    renderings = [project.render(a=results)[0] for results in (old, new)]
    assert [found for one in renderings for found in one.diagnostics if not found.warning] == []
    return [(one.sentence, one.why) for one in between(*renderings)]


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        (2.1, -2.1, "it was positive and is negative"),
        (PValue(0.04), PValue(0.06), "the p-value was below 0.05 and is above 0.05"),
        (Estimate(2, 1, 3), Estimate(1, -1, 3), "the interval was above 0 and is across 0"),
        (Estimate(2, 1.5, 3), Estimate(2, 0.5, 3), "the interval was above 1 and is across 1"),
        (2.1, 0.3, None),
        (PValue(0.04), PValue(0.0001), None),
        (2.1, Value(-0.001, "digits(1)"), None),  # it prints as 0.0
    ],
)
def test_what_counts_as_changing_sides(project, old, new, why):
    found = turns(project, BEATS, {"x": old}, {"x": new})
    assert [reason for _, reason in found] == ([why] if why else [])


ACROSS_1 = "the interval was above 1 and is across 1"
ACROSS_0 = "the interval was below 0 and is across 0"
RATIO = (1.87, 1.37, 2.55), (1.27, 0.97, 1.66)


@pytest.mark.parametrize(
    ("words", "old", "new", "why"),
    [
        (r"OR X, 95\% CI L--H", *RATIO, ACROSS_1),
        (r"a confidence interval of $L$ to $H$", *RATIO, ACROSS_1),
        ("OR X (L–H)", *RATIO, ACROSS_1),
        ("$X$ $[L, H]$", (-2, -3, -1), (-1, -3, 1), ACROSS_0),
        ("CI L to H", (0.5, 0.2, 0.9), (0.5, 0.2, 1.1), "the interval was below 1 and is across 1"),
        (r"X\% (CI L--H\%)", *RATIO, None),
        ("a median of X (range L--H)", *RATIO, None),
        ("doses of X, L and H", (0.1, 1.2, 3), (0.1, 0.8, 3), None),
        ("CI L--H", (2, 1.5, 3), (2, 1.1, 4), None),
    ],
)
def test_plain_numbers_that_the_sentence_prints_as_an_interval(project, words, old, new, why):
    body = re.sub(r"\b[XLH]\b", r"\\val{a.\g<0>}", f"It was higher, {words}.")
    found = turns(project, body, *(dict(zip("XLH", one, strict=True)) for one in (old, new)))
    assert [reason for _, reason in found] == ([why] if why else [])


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (r"It lies between \val{a.x.low} and \val{a.x.high}.", ACROSS_1),
        (r"It is at least \val{a.x.low}.", "this end of the interval was above 1 and is below 1"),
    ],
)
def test_the_ends_of_an_estimate(project, body, why):
    [(_, found)] = turns(project, body, *({"x": Estimate(*one)} for one in RATIO))
    assert found == why


@pytest.mark.parametrize(
    ("name", "words", "count"),
    [("p.tex", "$p = @$", 1), ("p.md", "*P* = @", 1), ("p.tex", "a share of @", 0)],
)
def test_a_plain_number_that_the_sentence_prints_as_a_p_value(project, name, words, count):
    project.write("data/constants.toml", '[significance_level]\nvalue = 0.01\nsource = "plan"\n')
    body = f"It rose, {words}.".replace("@", r"\val{a.x}")
    found = turns(project, body, {"x": 0.004}, {"x": 0.02}, name)
    assert [why for _, why in found] == ["the p-value was below 0.01 and is above 0.01"] * count


def test_diff_lists_a_number_once_in_whatever_styles_it_prints(project):
    project.settings(one='"one.md"', two='{main = "two.md", style = "lancet"}')
    for name in ("one.md", "two.md"):
        project.write(name, r"It is \val{trial.x}.")
    project.analysis('return {"x": 1.25}')
    project.build()
    project.commit()
    project.analysis('return {"x": 1.75}')
    [number] = json.loads(project.build("diff", "--format", "json").out)["numbers"]
    assert [place["document"] for place in number["places"]] == ["one", "two"]


def test_a_p_value_is_held_against_the_level_of_the_project(project):
    project.write("data/constants.toml", '[significance_level]\nvalue = 0.005\nsource = "plan"\n')
    [(_, why)] = turns(project, BEATS, {"x": PValue(0.001)}, {"x": PValue(0.01)})
    assert why == "the p-value was below 0.005 and is above 0.005"


@pytest.mark.parametrize(
    ("name", "body", "sentences"),
    [
        ("p.tex", r"\holds{a.x != 0}{It moved} by \val{a.x}.", []),
        ("p.tex", r"\holds{a.x != 0}{It moved}. See Fig. 2 for \val{a.x}. So.", ["See Fig. 2 for −2.1."]),
        ("p.tex", r'It \val{"rose" if a.x > 0 else "fell"} by \val{a.x}.', []),
        ("p.tex.j2", r"It \BLOCK{if a.x > 0}rose\BLOCK{else}fell\BLOCK{endif} by \val{a.x}.", []),
        ("p.tex", r"\begin{tabular}{ll}Gain & \val{a.x}\end{tabular}", []),
        ("p.tex", "R\\&D gains % in secret\n\\val{a.x}.", ["R&D gains −2.1."]),
        ("p.md", "| Name | Gain |\n|---|---|\n| Ours | \\val{a.x} |\n", []),
        ("p.md", "# Gains\n\nR&D **gains** <!-- in secret -->\\val{a.x}.", ["R&D gains −2.1."]),
        ("p.md", "- One\n- Up \\val{a.x}\n- Three", ["- Up −2.1"]),
    ],
)  # fmt: skip
def test_which_sentences_are_named(project, name, body, sentences):
    assert [sentence for sentence, _ in turns(project, body, GAIN, LOSS, name)] == sentences


def test_of_a_loop_only_the_turn_that_changed_is_named(project):
    body = r"\BLOCK{for x in a.values()}It gains \val{x}. \BLOCK{endfor}"
    [(sentence, _)] = turns(project, body, {"x": 1, "y": -2}, {"x": -1, "y": -3})
    assert sentence == "It gains −1."


def test_a_build_puts_the_sentence_before_its_other_warnings(project):
    project.settings(letter='"letter.md"')
    project.write("letter.md", "Of \\val{trial.tiny|digits(1)}.\n\nIt gains \\val{trial.gain}.\n")
    for gain in (2, -2):
        project.analysis(f'return {{"tiny": 0.001, "gain": {gain}}}')
        warnings = project.build().err
    assert re.findall(r"letter.md:(\d): warning", warnings) == ["3", "1"]


def test_the_build_diff_and_update_ask_until_the_sentence_is_reworded(project):
    project.settings(letter='"letter.md"')
    project.write("letter.md", "Dear editor,\n\nR&D beats the\nbaseline by \\val{trial.gain}.\n")
    project.write("scripts/scores.py", COLLECTOR)
    project.analysis('return {"gain": Value(float(source("gain").read_text()), "percent(1)")}')
    assert "reread" not in project.build("update", GAIN="0.021").text
    project.commit()
    updated = project.build("update", GAIN="-0.021")
    assert updated.err.startswith(f"letter.md:4: warning: {TURNED}\n    trial.gain: 2.1% ->")
    assert updated.out.index("Sentences to reread") < updated.out.index("Numbers that moved")
    assert TURNED in project.build().err  # with nothing to do
    assert project.build("diff").out.startswith('Sentences to reread\n  "R&D beats the baseline')
    [found] = json.loads(project.build("diff", "--format", "json").out)["reread"]
    assert (found["line"], found["old"], found["new"]) == (4, "2.1%", "−2.1%")

    project.commit()
    shutil.rmtree(project.root / "build")  # as in a co-author's clone, or a release
    assert TURNED in project.build().err
    answer = project.build("why", "letter.md:3").out
    assert answer.startswith(
        "letter.md:3  R&D beats the baseline by −2.1%.\n\n  trial.gain = −2.1%"
    )
    assert "no sentence on this line has a value" in project.fail("why", "letter.md:1")
    assert "did you mean 'letter.md'" in project.fail("why", "leter.md:3")
    project.write("letter.md", r"R&D differs from the baseline by \val{trial.gain}.")
    assert "reread" not in project.build().text
