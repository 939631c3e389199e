"""Which result a typed number is taken for, and when that is beyond doubt."""

import random
import re
from itertools import product

import pandas as pd
import pytest

from factpress.checks.source.document import check_typed
from factpress.checks.source.typed.advice import Adviser
from factpress.render.expressions.traced import Traced
from factpress.results.partial import cut, fewest, opened
from factpress.values.statistics import Statistic
from factpress.values.value import Estimate, PValue, Value
from projects import latex

pytestmark = pytest.mark.quick

SCORES = {
    "Ant": {"clean": 0.5171, "noisy": 0.4932},
    "Bee": {"clean": 0.5312, "noisy": 0.4418},
    "Cat": {"clean": 0.5443, "noisy": 0.4021},
}
CROWD = {"sizes": list(range(700, 1800, 31)), "shares": [n / 97 for n in range(97)]}


def replaced(text, edits):
    for edit in sorted(edits, key=lambda one: (one.line, one.columns), reverse=True):
        offset = len("".join(text.splitlines(keepends=True)[: edit.line - 1]))
        first, last = (offset + column for column in edit.columns)
        text = text[:first] + edit.replacement + text[last:]
    return text


@pytest.fixture
def convert(project):
    """Gives a body after the conversions that are made unasked, or after all that are offered."""

    def converted(body, *, asked=False, **values):
        project.document(body)
        offers = Adviser(*project.render(trial=values)).offers("paper.tex")
        edits = [edit for offer in offers if asked or offer.is_sure for edit in offer.edits]
        project.write("paper.tex", text := replaced(project.read("paper.tex"), edits))
        return "\n".join(text.splitlines()[3:-1])

    return converted


def table(*rows):
    return "\\begin{tabular}{lrrrr}\n" + "".join(f"{x} \\\\\n" for x in rows) + "\\end{tabular}"


@pytest.mark.parametrize(
    ("typed", "converted"),
    [
        ("$z = x,~p = 0.316$", r"$z = x,~\val{trial.p}$"),
        ("(p=0.316)", r"(\val{trial.p})"),
        ("$p$~=~0.316", r"\val{trial.p}"),
        ("$p =$ 0.316", r"\val{trial.p}"),
        (r"\textit{p} = 0.316", r"\val{trial.p}"),
        (r"$p\,=\,0.3162$", r"$\val{trial.p|pvalue(4)}$"),
        ("a & 0.316 & b", r"a & \val{trial.p|digits(3)} & b"),
        ("$p_{a} = 0.316$", r"$p_{a} = \val{trial.p|digits(3)}$"),
        ("$p < 0.316$", "$p < 0.316$"),
    ],
)
def test_a_p_value_is_converted_with_its_sign(convert, typed, converted):
    assert convert(f"It was {typed}.", asked=True, p=PValue(0.31621)) == f"It was {converted}."


@pytest.mark.parametrize(
    "sentence",
    [
        r"Of the lab mice, 43.2\% were female.",
        r"In the trial, 43.2\% were female.",  # it names only the analysis
        r"The trial kept 5,000 mice.",
    ],
)
def test_a_short_number_needs_words_that_speak_for_it(convert, sentence):
    values = {"old": Value(0.432, "percent(1)", about="accuracy before"), "steps": [2000, 5000]}
    assert convert(sentence, **values) == sentence
    assert convert(r"Accuracy was 43.2\%.", **values) == r"Accuracy was \val{trial.old}."


def test_words_choose_between_results_that_print_alike(convert):
    converted = convert("Recall is 0.812.", recall=0.8118, precision=0.8121)
    assert converted == r"Recall is \val{trial.recall|digits(3)}."
    assert convert("It is 0.812.", recall=0.8118, precision=0.8121) == "It is 0.812."


@pytest.mark.parametrize(
    ("phrase", "values", "count"),
    [
        (r"OR 1.62, 95\% CI 1.21--2.17", {"or_": 1.6203, "low": 1.2104, "high": 2.1702}, 3),
        ("a lift of 1.62 [1.21, 2.17]", {"lift": Estimate(1.6203, 1.2104, 2.1702)}, 3),
        (r"aged $41.3 \pm 2.17$", {"age": {"mean": 41.32, "sd": 2.1702}}, 2),
        (r"412 (21.7\%) were cured", {"cured": {"n": 412, "share": 0.21702}}, 2),
        ("t(412) = 2.17, p = 0.031", {"test": {"t": 2.1702, "df": 412, "p": PValue(0.0306)}}, 3),
    ],
)
def test_a_phrase_is_converted_whole_or_not_at_all(convert, phrase, values, count):
    assert convert(phrase, **values).count(r"\val") == count
    wrong = phrase.replace("2.17", "2.19").replace("21.7", "21.9")
    assert convert(wrong, asked=True, **values) == wrong


def test_each_finding_of_a_phrase_has_its_whole_replacement(project):
    project.document(r"It rose (1.62, 95\% CI 1.21--2.17) in 45 mice.")
    (line,) = check_typed(*project.render(r={"lift": Estimate(1.6203, 1.2104, 2.1702)}))
    mends = {part.subject: part for part in line.parts if part.replacement}
    assert [*mends] == ["1.62", "1.21", "2.17"]
    (text,) = {replaced(project.read("paper.tex"), [mend]) for mend in mends.values()}
    assert text.count(r"\val{r.lift.") == 3
    assert r", 95\% CI \val" in text


def test_a_transposed_part_of_a_table_is_converted_and_its_bold_follows(convert, project):
    rows = [" & Cat & Ant", r"Clean & \textbf{54.4} & 51.7", r"Noisy & 40.2 & \textbf{49.3}"]
    converted = convert(table(*rows), f1=SCORES)
    assert converted.count(r"\val") == 4
    assert "textbf" not in converted
    later = SCORES | {"Ant": {"clean": 0.6, "noisy": 0.4932}}
    page = latex(project.render(trial={"f1": later})[0])
    bold = [
        cell.strip(" \\") for row in page.splitlines() for cell in row.split("&") if "bf" in cell
    ]
    assert ["60.0" in bold[0], "49.3" in bold[1], len(bold)] == [True, True, 2]


def test_a_cell_that_only_its_words_tie_to_a_result_is_left(convert):
    cited = table(" & Clean & Noisy & Mixed", "Ant (2019) & 0.611 & 0.493 & 0.702")
    runs = {"ant_ours": {"loss": {"noisy_2": 0.4932, "noisy_3": 0.51, "noisy_4": 0.47}}}
    assert convert(cited, **runs) == cited


RUNS = pd.DataFrame(
    {
        "task": ["parse", "parse", "tag"],
        "model": ["ant", "bee", "ant"],
        "acc": [0.5171, 0.5312, 0.6168],
    }
)


def test_a_converted_cell_follows_its_row_when_the_table_is_sorted(convert, project):
    converted = convert(table("Task & Model & Accuracy", "Tag & Ant & 0.6168"), runs=RUNS)
    assert r"\val{trial.runs.acc['task=tag, model=ant']" in converted
    resorted = RUNS[::-1].reset_index(drop=True)
    assert "0.6168" in latex(project.render(trial={"runs": resorted})[0])


@pytest.mark.parametrize(
    ("rows", "error"),
    [([0, 1], "0 rows of trial.runs have"), ([2, 2], "2 rows of trial.runs have task=tag")],
)
def test_a_description_must_fit_exactly_one_row(project, rows, error):
    project.document(r"\val{trial.runs.acc['task=tag, model=ant']}")
    rendering, _ = project.render(trial={"runs": RUNS.iloc[rows].reset_index(drop=True)})
    assert error in rendering.diagnostics[0].message


def test_a_private_record_keeps_the_labels_of_a_described_row_and_no_other(project):
    project.document(r"\val{trial.runs.acc['task=tag, model=ant']|digits(4)}")
    rendering, facts = project.render(trial={"runs": RUNS})
    kept = cut(facts["trial"], "trial", fewest(rendering.needs))
    assert not re.search("parse|bee|0.5", str(kept))
    column = Traced.result("trial", opened(kept)).member("runs").member("acc")
    assert column.member("task=tag, model=ant").content == 0.6168


@pytest.mark.parametrize(
    "runs",
    [
        pd.DataFrame({"loss": [0.25, 0.75], "accuracy": [0.517123, 0.616834]}),
        pd.DataFrame({"model": ["ant", "ant"], "accuracy": [0.517123, 0.616834]}),
        pd.DataFrame({"accuracy": [0.517123, 0.616834]}, index=["ant", "ant"]),
        [{"accuracy": 0.517123}, {"accuracy": 0.616834}],
    ],
)
def test_a_row_that_only_its_place_names_is_not_converted_unasked(convert, runs):
    sentence = "The accuracy is 0.616834."
    assert convert(sentence, runs=runs) == sentence
    assert r"\val" in convert(sentence, asked=True, runs=runs)


def test_an_equal_count_that_no_word_rules_out_is_a_doubt(convert):
    sentence = "The graph has 1,207 edges, seeded by hand."
    assert convert(sentence, edges=1207, seed_edges=1207, **CROWD) == sentence
    assert "trial.edges" in convert("The graph has 1,207 edges.", edges=1207, **CROWD)


def test_a_key_goes_to_the_row_that_has_just_its_name(convert):
    scores = {"net": 0.826134, "ant": 0.612412, "bee": 0.593255}
    rows = ["& Accuracy", "net & 0.826", "net think & 0.826", "ant & 0.612", "bee & 0.593"]
    converted = convert(table(*rows), accuracy=scores)
    assert r"net & \val" in converted
    assert "net think & 0.826" in converted


def test_a_cell_is_left_if_nothing_else_in_its_column_is_of_its_series(convert):
    rows = ["& Fit", "ant & 0.991", "bee & 0.886", "big cat & 0.900", "doe & 0.903"]
    fits = {"ant": 0.9812, "bee": 0.8714, "big cat": 0.8998, "doe": 0.9121}
    assert convert(table(*rows), timed={"fit": fits}, **CROWD) == table(*rows)


def test_a_bound_for_two_tests_is_given_to_neither(convert):
    sentence = "Labels are shuffled within each year, or among seeds; $p < 0.001$."
    year = PValue(1 / 10001, about="labels shuffled within each year")
    seeds = PValue(1 / 10001, about="labels shuffled")
    assert convert(sentence, year=year, seeds=seeds, **CROWD) == sentence
    assert "trial.year" in convert(sentence, year=year, **CROWD)


def test_the_ends_of_an_interval_are_of_one_estimate(convert):
    lifts = {"all": Estimate(4.31, 2.32, 6.29), "none": Estimate(5.1, 2.61, 7.7)}
    sentence = "Over all, the lift is 4.3 [2.6, 6.3]."
    assert convert(sentence, lift=lifts) == sentence


def test_an_estimate_that_gives_a_whole_phrase_has_no_rival_in_a_part(convert):
    slopes = {"all": Estimate(0.981, 0.972, 0.991), "close": Estimate(0.979, 0.968, 0.998)}
    converted = convert("The slope is close to one, at 0.98 [0.97, 0.99].", slope=slopes, **CROWD)
    assert converted.count(r"\val{trial.slope.all.") == 3


def test_a_correlation_with_its_interval_is_no_test(convert):
    converted = convert(
        "We observe $r$ = 0.58 [0.43, 0.66].", r=Estimate(0.581, 0.432, 0.659), **CROWD
    )
    assert converted.count(r"\val{trial.r.") == 3


@pytest.mark.parametrize(("typed", "e"), [("9.9e-7", 1), ("9.9e-07", 2)])
def test_a_number_with_an_e_keeps_it(convert, project, typed, e):
    assert (
        convert(f"The loss is {typed}.", loss=9.91e-7)
        == rf"The loss is \val{{trial.loss|sci(1, e={e})}}."
    )
    assert typed in latex(project.render(trial={"loss": 9.91e-7})[0])


def test_the_ends_of_a_range_are_no_item_of_their_own(convert):
    gains = {"seed 1": 0.0641, "seed 2": 0.1153, "seed 3": 0.0982}
    for body in ("The gain runs from 0.064 to 0.115.", table("& Gain", "Seeds & 0.064 to 0.115")):
        assert convert(body, gain=gains) == body


def test_a_difference_is_offered_and_never_made_unasked(convert):
    sentence = "On clean data, Cat leads Ant by 0.027."
    assert convert(sentence, f1=SCORES) == sentence
    difference = r"\val{(trial.f1.Cat.clean - trial.f1.Ant.clean)|digits(3)}"
    assert difference in convert(sentence, asked=True, f1=SCORES)


def test_a_hint_offers_no_duration_for_a_share_or_a_factor(project):
    project.document(r"We drop 12\% of the tokens, which is $12.4\times$ more. The rate is 0.1.")
    (line,) = check_typed(*project.render(r={"seconds": 12.4}))
    assert "write" not in line.hint


def test_a_hint_offers_no_share_for_a_duration(project):
    project.document("The men slept 7--<9 hours.")
    (line,) = check_typed(*project.render(r={"men_slept": Value(0.073, "percent(1)")}))
    assert "men_slept" not in line.hint


@pytest.mark.parametrize("seed", range(5))
def test_no_cell_of_a_random_table_is_bound_to_another_key(convert, seed):
    chance = random.Random(seed)
    methods, sets = ["ant", "bee", "cat", "doe", "elk"], ["news", "maps", "code", "poem"]
    runs = {
        m: {s: {"acc": chance.random(), "loss": chance.random()} for s in sets} for m in methods
    }
    typed = {(m, s): f"{runs[m][s]['acc']:.3f}" for m, s in product(methods, sets)}
    typed["bee", "maps"] = f"{runs['elk']['code']['loss']:.3f}"  # cited, and equal by chance
    chance.shuffle(methods)
    rows = (" & ".join([m, *(typed[m, s] for s in sets)]) for m in methods)
    converted = convert(table(" & ".join(["", *sets]), *rows), runs=runs).splitlines()[2:-1]
    for method, row in zip(methods, converted, strict=True):
        for name, cell in zip(sets, row.rstrip(" \\").split(" & ")[1:], strict=True):
            is_cited = (method, name) == ("bee", "maps")
            value = rf"\val{{trial.runs.{method}.{name}.acc|digits(3)}}"
            assert cell == (typed[method, name] if is_cited else value)


def test_a_row_is_not_bound_to_a_result_that_has_only_part_of_its_name(convert):
    scores = {"net": 0.8261, "net_big": 0.7713, "ant": 0.6124, "ant_big": 0.5932}
    rows = ["& Accuracy", "net & 0.826", "ant & 0.612", "ant big & 0.593", "net big & 0.826"]
    converted = convert(table(*rows), accuracy=scores)
    assert r"ant big & \val{trial.accuracy.ant_big" in converted
    assert "net big & 0.826" in converted


def test_a_lone_number_is_not_bound_by_its_position_in_a_list(convert):
    sentence = "The unique images number 425, in 1 set."
    assert convert(sentence, unique_images=[410, 425, 433]) == sentence


def test_a_stored_test_is_converted_by_its_parts(convert):
    converted = convert("Cochran's Q(12) = 9.61, p = 0.650.", q=Statistic("Q", 9.613, 12, 0.6499))
    assert r"Q(\val{trial.q.df}) = \val{trial.q.value}, \val{trial.q.p}" in converted
