"""A rendering that reuses the last one's commands equals one that evaluates them all."""

import random
import re

import pytest

from factpress import Estimate, Value
from factpress.base.settings import load_project
from factpress.render.evaluate import Evaluator
from factpress.render.renderer import render
from factpress.render.template import Templates

pytestmark = pytest.mark.quick

LINES = [
    *(rf"\BLOCK{{set x = {x}}}" for x in ("r.a", "r.b", "r.a|digits(1)", "r.a - r.b", "r.b - r.a")),
    *(rf"\BLOCK{{set x = {x}}}" for x in ("r.a if r.a > r.b else r.b", "r.a * 1", "r.a * 2")),
    *(rf"\BLOCK{{set n = {n}}}" for n in ("1", "2", "1.0", "true", "[1, 2]", "[2, 1]")),
    *(rf"\val{{{x}}}" for x in ("x", "x|digits(n)", "r.e", "r.word", "r.tiny", "r.gone")),
    r"$\val{r.word}$",
    r'\val{r.word ~ "  s"}',
    r'\val{r.word ~ " s"}',
    r"\holds{x > r.b}{More}: \val{x|digits(0)} and \val{r.b|digits(0)}",
    r"\holds{x > r.b}{More}",
    r"\holds{increasing([r.b, x])}{Rising}",
    r"\BLOCK{for one in r.all}\val{one * n} \val{loop.index}\BLOCK{endfor}",
    r"\BLOCK{set s = namespace(x=x)}\val{s.x}\BLOCK{set s.x = r.b}\val{s.x}",
    r"\BLOCK{macro say(y)}It is \val{y}\BLOCK{endmacro}\val{say(x)}",
    "",
]


def results(scale):
    single = {"a": 2.4 * scale, "b": 2.2, "word": "pond", "tiny": Value(0.001, "digits(1)")}
    return single | {"e": Estimate(1, 0.5, 2), "all": [3, 4]}


def outcome(rendering):
    found = rendering.pieces, rendering.uses, rendering.diagnostics
    return *found, rendering.needs, rendering.sources, rendering.read_set


def test_edits_of_text_results_and_language(project):
    chance = random.Random(1)
    lines = [r"\BLOCK{set x = r.a}\BLOCK{set n = 1}", *chance.sample(LINES, len(LINES))]
    project.settings(paper='"paper.tex.j2"')
    for turn in range(30):
        lines.insert(chance.randrange(1, len(lines)), lines.pop(chance.randrange(1, len(lines))))
        preamble, scale = r"\usepackage[ngerman]{babel}" * (turn > 24), 1 + (turn > 27)
        project.document("\n".join(lines), "paper.tex.j2", preamble=preamble)
        fresh, facts = project.render(r=results(scale))
        facts.stamp, loaded = str(scale), load_project(project.root)
        assert outcome(render(loaded, loaded.documents["paper"], facts)) == outcome(fresh), turn


def test_edits_of_words(project, monkeypatch):
    """Most need no template. One that opens a formula or a comment, or ends a paragraph, does."""
    chance, runs = random.Random(2), []
    run = Templates.run
    monkeypatch.setattr(Templates, "run", lambda *given: runs.append(given) or run(*given))
    lines = [
        r"\BLOCK{set x = r.a}\BLOCK{macro say(y)}It is @ \val{y}\BLOCK{endmacro}",
        r"We @ saw \val{r.word} @ and \typed{a reason}{3 @ of \val{r.all[1]}} @ \val{r.word} @ % note @",
        r"\holds{x > r.b}{More @ of it}: \val{x|digits(0)}BREAK",
        r"and @ \val{r.b|digits(1)} \verb|@|",
        r"\BLOCK{for one in r.all} @ \val{say(one)} @ \input{part} @ \BLOCK{endfor}",
        r"@ \val{r.e} @ \bibliography{works} @",
    ]
    files = {"paper.tex.j2": "\n".join(lines), "part.tex": r"In @ \val{r.a} @ parts."}
    project.settings(paper='"paper.tex.j2"')

    def words(_):
        usual, odd = ["a", "b c", "d\ne", "é", "-"], ["$", "\n\n", "%", "p =", r"\%", "}"]
        return chance.choice(odd if chance.random() < 0.02 else usual)

    for turn in range(60):
        for name, text in files.items():
            text = text.replace("BREAK", "\n" if chance.random() < 0.9 else "")
            project.write(name, re.sub("@", words, text))
        fresh, facts = project.render(r=results(1))
        runs.pop()
        facts.stamp, loaded = "one", load_project(project.root)
        assert outcome(render(loaded, loaded.documents["paper"], facts)) == outcome(fresh), turn
    assert 5 < len(runs) < 40


def test_a_new_command_evaluates_no_other(project, monkeypatch):
    project.document(r"We saw \val{r.a} and \holds{r.a > r.b}{more}.")
    facts, loaded = project.render(r=results(1))[1], load_project(project.root)
    facts.stamp = "one"
    render(loaded, loaded.documents["paper"], facts)
    project.document("And\n" + r"we saw \val{r.a} and \holds{r.a > r.b}{yet \val{r.a}}.")
    monkeypatch.delattr(Evaluator, "_evaluate")
    uses = render(loaded, loaded.documents["paper"], facts).uses
    assert [(use.line, use.text) for use in uses] == [(5, "2.4"), (5, "yet 2.4"), (5, "2.4")]
