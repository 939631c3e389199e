"""What rendering makes of a source, without TeX."""

import math
import pickle

import pandas as pd
import pytest

from factpress import Estimate, PValue, Value
from factpress.base.tree import Disk, Edited
from factpress.checks.source.document import check_sources
from factpress.render import limits
from factpress.render.renderer import render
from factpress.syntax.latex.files import SOURCE_BYTES
from factpress.tex.stage import stage
from projects import latex

pytestmark = pytest.mark.quick

TRIAL = {
    "n": 40,
    "cured": Value(0.625, "percent(1)"),
    "name": "A&B",
    "lost": math.nan,
    "nothing": None,
    "lift": Estimate(0.139, 0.093, 0.185, "points(1)"),
    "p": PValue(0.01, family="f"),
    "q": PValue(0.04, family="f"),
    "years": {2023: 13.0, 2024: 10.7, 2025: 15.8},
    "rows": [{"k": "b", "x": 2}, {"k": "a", "x": 1}],
    "empty": [],
    "mean": 137.46,
    "shares": [0.4, 0.3],
    "fall": Value(-0.05, "points(1)"),
    "near": Value(pd.DataFrame({"p": [0.054]}), {"p": "pvalue"}),
    "doses": pd.DataFrame({"x": [5, 6, 7]}, pd.Index([1, 1, 2], name="dose")),
    "yearly": pd.DataFrame({"x": [5, 6]}, pd.Index([2023, 2024], name="year")),
    "table": pd.DataFrame({"x": [1.5, None]}, pd.Index(["u", "v"], name="site")),
}


@pytest.fixture
def rendered(project):
    project.settings(paper='"paper.tex.j2"')

    def render(source):
        (project.root / "paper.tex.j2").write_text(source)
        return project.render(trial=TRIAL)

    return render


def output(rendered, source):
    rendering, _ = rendered(source)
    assert rendering.diagnostics == []
    return latex(rendering)


def mistakes(rendered, source):
    return "\n".join(map(str, check_sources(*rendered(source))))


@pytest.mark.parametrize(
    "source",
    [
        r"\newcommand{\gene}[1]{\textit{#1}} \graphicspath{{figs/}} \mbox{%" + "\n}",
        "%% Results section\n{# not a comment #} {{ nor this }} {% nor this %}",
        "% old: \\val{gone} \\BLOCK{if}\n",
        r"\verb|\val{gone}| \lstinline{\val{gone}} \begin{verbatim}\val{gone} %\end{verbatim}",
        r"\foreach \val in {a,b} \node {\val}; \value{page} \\val{x}",
    ],
)
def test_latex_passes_through_untouched(rendered, source):
    assert output(rendered, source) == source


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"\url{https://example.org/a%2Fb} \val{trial.n}", r"\url{https://example.org/a%2Fb} 40"),
        (r"50\% \val{trial.n} \\% \val{gone}", r"50\% 40 \\% \val{gone}"),
        (r"\newcommand{\n}{\val{trial.n % 7}}", r"\newcommand{\n}{5}"),
        (r"\bfseries\val{trial.name} $x^\val{trial.n}$", r"\bfseries A\&B $x^{40}$"),
        (r"\val{trial.years[2024]} \val{trial.years['2025']} \val{trial.rows[-1].k}", "10.7 15.8 a"),
        (r"\BLOCK{for y, v in trial.years.items()}\val{y + 1}:\val{v} \BLOCK{endfor}", "2024:13 2025:10.7 2026:15.8 "),
        (r"\BLOCK{for y in trial.years}\val{loop.index}\BLOCK{endfor}", "123"),
        ("a\n  \\BLOCK{if trial.n > 1} % why\nb\n  \\BLOCK{endif}\nc", "a\nb\nc"),
        ("a \\BLOCK{if true}b\\BLOCK{endif}\nc", "a b\nc"),
        ("a \n\\BLOCK{- if true -}\n b\\BLOCK{endif}", "ab"),
        (r"\BLOCK{set half = trial.n / 2}\val{half} \val{half|words|capitalize}", "20 Twenty"),
        (r"\BLOCK{macro m(x)}<\val{x}>\BLOCK{endmacro}\val{m(trial.cured)}", r"<62.5\%>"),
        (r"\BLOCK{macro m()}[\val{caller()}]\BLOCK{endmacro}\BLOCK{call m()}\val{trial.n}\BLOCK{endcall}", "[40]"),
        (r"\val{trial.rows|sort(attribute='x')|map(attribute='k')|join(', ')}", "a, b"),
        (r"\val{trial.rows|sum(attribute='x')} \val{trial.years.values()|max} \val{trial.years|length}", "3 15.8 3"),
        (r"\val{trial.rows|selectattr('x', 'gt', 5)|list|length} \val{trial.rows[1:]|length}", "0 1"),
        (r"\val{(trial.n / 16)|round} \val{-trial.cured|abs}", r"3 62.5\%"),
        (r"\val{trial.mean|round(1)} \val{trial.fall|abs}", r"137.5 \mbox{5.0 pp}"),
        (r"\val{trial.near.p[0]|digits(2)} \val{trial.near.p[0]|round(2)} \val{(trial.near|digits(1)).p[0]|string}", "0.054 0.054 p = 0.054"),
        (r"\val{trial.doses.x[2]} \val{trial.doses.x|sum} \val{trial.yearly.x[:10]|sum}", "7 18 11"),
        (r"\SI[a=b]{\val{(trial.n * 40)|raw}}{\val{trial.name}} \num{\val{trial.n}}", r"\SI[a=b]{1600}{A\&B} \num{40}"),
        (r"\BLOCK{for y in trial.years if y != 'All' and trial.nothing == none}\val{y}\BLOCK{endfor}", "202320242025"),
        (r"\val{'rose' if trial.lift > 0 else 'fell'}", "rose"),
        (r"\val{'one two-sided test' if trial.lift > 0 else 'none'}", "one two-sided test"),
        (r"\val{ {'a': 'Alpha', 'b': 'Beta'}[trial.rows[0].k] }", "Beta"),
        (r"\BLOCK{for s, row in trial.table.items() if row.x is not none}\val{s}=\val{row.x}\BLOCK{endfor}", "u=1.5"),
        (r"\val{trial.table.x.u} \val{trial.lift|raw} \val{trial.lift.low|raw}", "1.5 0.139 0.093"),
        (r"\val{tests.count} \val{tests.holm} \val{trial.p.holm|raw} \val{trial.q.bh|raw}", "2 2 0.02 0.04"),
        (r"\holds{trial.n > 1}{\LaTeX} is \typed{why}{{\bf 20}}", r"\LaTeX{} is {\bf 20}"),
        ("a\n\\holds{trial.n > 1}{\nb\n}\nc", "a\n%\nb\n%\nc"),
    ],
)  # fmt: skip
def test_renders(rendered, source, expected):
    assert output(rendered, source) == expected


@pytest.mark.parametrize(
    "source",
    [
        r"\val{42}",
        r"\val{6 * 7|digits(0)}",
        r"\BLOCK{set n = 42}\val{n}",
        r"\BLOCK{for n in [42]}\val{n}\BLOCK{endfor}",
        r"\BLOCK{macro m(x)}\val{x}\BLOCK{endmacro}\val{m(42)}",
        r"\val{trial.gone|default(42)}",
        r"\val{42 if trial.n else 41}",
        r"\val{trial.n and 42}",
        r"\val{[42, trial.n]|max}",
        r"\val{([42, trial.n]|list)[0]}",
        r"\val{trial.name ~ ' of 42'}",
        r"\val{'42 of them' if trial.n else ''}",
        r"\val{ {'b': 42}[trial.rows[0].k] }",
        r"\val{'forty percent' if trial.n else ''}",
        r"\val{'One in a row' if trial.n else ''}",
        r"\val{trial.n ~ ' of sixty'}",
        r"\val{ {'b': 'Two'}[trial.rows[0].k] }",
    ],
)
def test_a_literal_is_refused_however_it_is_dressed(rendered, source):
    assert "it is a typed value" in mistakes(rendered, source)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (r"\val{trial.curd}", "unknown key 'trial.curd'\n    hint: did you mean 'trial.cured'?"),
        (r"\val{trail.n|digits(1)}", "unknown key 'trail'\n    hint: did you mean 'trial'?"),
        (r"\val{trial.lost}", "trial.lost cannot be printed: it is NaN"),
        (r"\val{trial.nothing}", "trial.nothing cannot be printed: it is None"),
        (r"\val{trial.years}", "holds several values"),
        (r"\val{trial.name|percent(0)}", "needs a number"),
        (r"\val{trial.n|precent}", "unknown filter 'precent'; did you mean 'percent'?"),
        (r"\val{trial.years|max}", "write .values()|max or .keys()|max"),
        (r"\val{trial.n / 0}", "division by zero"),
        (r"\val{trial.n +}", "unexpected"),
        (r"\def\x#1{\val{trial.#1}}", "#1 means nothing here"),
        (r"\val{trial.\which}", r"\which means nothing here"),
        (r"\val{trial.n", "lacks an argument or a closing brace"),
        (r"\holds{trial.n > 1} text", "lacks an argument"),
        (r"\holds{trial.n > 1}{text", "has no closing brace"),
        (r"\holds{1 < 2}{text}", "reads no result"),
        (r"\holds{trial.n}{text}", "neither true nor false"),
        (r"\holds{not trial.lost > 0}{text}", "trial.lost is NaN"),
        (r"\holds{all(trial.empty)}{text}", "at least 1 value"),
        (r"\holds{increasing(trial.years[-2:])}{text}", "write .values()[...] or .keys()[...]"),
        (r"\holds{trial.years|last > trial.years|first}{text}", "write .values()|last"),
        (r"\holds{increasing(trial.years|dictsort)}{text}", "is not a single value"),
        (r"\holds{trial.years != 0}{text}", "trial.years is not a single value"),
        (r"\holds{trial.nothing != 0}{text}", "trial.nothing is None"),
        (r"\holds{not trial.nothing}{text}", "trial.nothing is None"),
        (r"\holds{trial.n != '40'}{text}", "'40' is text and 40 is a number"),
        (r"\holds{'2024' not in trial.years}{text}", "'2024' is text"),
        (r"\holds{5 not in trial.yearly.x}{text}", ".values() or .keys()"),
        (r"\holds{all(trial.shares|select('gt', 0.35))}{text}", "values that are true or false"),
        (r"\holds{roughly(trial.n, 4, within=10)}{text}", "a share below 1"),
        (r"\val{trial.yearly.x[2023:]|sum}", "counts rows, not labels"),
        (r"\val{trial.doses.x[1]}", "there are: 1 (row 1), 1 (row 2), 2"),
        (r"\num{\val{trial.n * 40}}", "would misread '1,600'"),
        (r"\pgfmathsetmacro\x{\val{trial.n * 40} / 2}", "would misread '1,600'"),
        (r"\BLOCK{macro m()}a\BLOCK{endmacro}\val{m()|upper}", "cannot change a macro's text"),
        (r"\holds{trial.cured < 50}{text}", "50 means 5,000%; write 0.5"),
        (r"\holds{excludes(trial.lift, 10)}{text}", "10 means 1,000%; write 0.1"),
        (r"\holds{trial.n > trial.gone}{text}", "unknown key 'trial.gone'"),
        (r"\val{trial.name|round}", "round needs a single number"),
        (r"\typed{ }{20}", "needs a reason"),
        (r"\BLOCK{for x in trial.gone}\BLOCK{endfor}", "unknown key 'trial.gone'"),
        (r"\BLOCK{if trial.n}" + "\ntext\n", "endif"),
        (r"\BLOCK{include 'gone.tex'}", "no file 'gone.tex'"),
        (r"\BLOCK{print trial.n}", "cannot print"),
        (r"\newcommand{\val}[1]{#1}", 'set commands = { val = "factval" }'),
    ],
)
def test_a_mistake_is_explained_on_its_line(rendered, source, message):
    found = mistakes(rendered, f"text\n{source}")
    assert found.startswith("paper.tex.j2:2: ")
    assert message in found


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("increasing(trial.years)", False),
        ("increasing(trial.years[2024], trial.years[2025])", True),
        ("decreasing(trial.rows|map(attribute='x'))", True),
        ("excludes(trial.lift, 0)", True),
        ("excludes(trial.lift, 0.093)", False),
        ("excludes([trial.lift.low, trial.lift.high], 0.1)", False),
        ("roughly(trial.n, 42)", True),
        ("roughly(trial.n, 42, within=0.01)", False),
        ("0 < trial.cured < 0.5", False),
        ("trial.shares[0] - trial.shares[1] > 0.1", False),
        ("2024 in trial.years and 'c' not in trial.rows|map(attribute='k')", True),
        ("any(trial.n < 1, trial.p < 0.05)", True),
        ("all(trial.n > 1, not trial.q < 0.05)", False),
    ],
)
def test_conditions(rendered, condition, holds):
    for source in (
        rf"\holds{{{condition}}}{{So.}}",
        rf"\BLOCK{{set c = {condition}}}\holds{{c}}{{So.}}",
    ):
        rendering, _ = rendered(source)
        assert rendering.diagnostics == []
        assert rendering.uses[0].value is holds


def test_a_false_claim_shows_its_sentence_its_condition_and_the_values(rendered):
    assert mistakes(
        rendered, "\\holds{increasing(trial.years)}{The lift\n  grows to \\val{trial.years[2025]}.}"
    ) == (
        'paper.tex.j2:1: false claim: "The lift grows to 15.8."\n'
        "    condition: increasing(trial.years)\n"
        "    trial.years[2023] = 13\n    trial.years[2024] = 10.7\n    trial.years[2025] = 15.8\n"
        "    hint: make the sentence fit the data"
    )


def test_one_rendering_reports_every_mistake_through_includes_and_loops(project, rendered):
    project.write(
        "parts/a.tex.j2",
        "a\n\\BLOCK{for y in trial.years}\n\\val{y.gone}\n\\BLOCK{endfor}\n\\BLOCK{if gone}\\BLOCK{endif}",
    )
    project.write("parts/b.tex", "b\n\\val{trial.lost}")
    rendering, _ = rendered("\\input{parts/a}\n\\include{parts/b}\n\\val{7}")
    places = [(found.file, found.line) for found in rendering.diagnostics]
    assert places == [
        ("parts/a.tex.j2", 3),
        ("parts/a.tex.j2", 5),
        ("parts/b.tex", 2),
        ("paper.tex.j2", 3),
    ]


def test_a_file_that_is_input_in_a_loop_is_staged_once_for_each_turn(project, rendered):
    project.write("row.tex", r"\val{year}")
    rendering, _ = rendered(r"\BLOCK{for year in trial.years}\input{row}\BLOCK{endfor}")
    texts = stage(rendering).texts()
    assert texts["paper.tex"] == r"\input{row.tex}\input{row-2.tex}\input{row-3.tex}"
    assert [texts[f"row{copy}.tex"] for copy in ("", "-2", "-3")] == ["2023", "2024", "2025"]


def test_constants_print_in_their_format(project, rendered):
    project.write("data/constants.toml", '[limit]\nvalue = 5e-8\nformat = "sci(0)"\nsource = "x"')
    assert rendered(r"\val{const.limit}")[0].uses[0].text == "5 × 10⁻⁸"


def test_the_commands_can_be_renamed(project):
    project.settings('commands = { val = "fact" }', paper='"paper.tex"')
    project.write("paper.tex", r"\newcommand{\val}{v} \val{x} \fact{trial.n}")
    assert latex(project.render(trial=TRIAL)[0]) == r"\newcommand{\val}{v} \val{x} 40"


@pytest.mark.parametrize(
    "source",
    [
        r"\val{trial.__class__}",
        r"\val{trial.n.node}",
        r"\val{''.__class__.__mro__}",
        r"\val{'{0.__class__}'.format(trial)}",
        r"\val{increasing.__globals__}",
        r"\val{trial|attr('origins')}",
        r"\val{trial.name|safe}",
        r"\val{[trial]|map(attribute='__class__.__init__')|first}",
        r"\BLOCK{for x in trial.rows}\val{loop._iterable.sandbox}\BLOCK{endfor}",
        r"\BLOCK{set x = self._TemplateReference__context.environment}\val{x}",
        r"\val{cycler.__init__.__globals__.os}",
    ],
)
def test_an_expression_cannot_reach_python(rendered, source):
    rendering, _ = rendered(source)
    assert rendering.diagnostics
    assert "<" not in latex(rendering)


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        (r"\input{paper}", "an include cycle, paper.tex.j2 -> paper.tex.j2"),
        (r"\BLOCK{for a in range(99999)}\BLOCK{for b in range(99999)}\BLOCK{endfor}\BLOCK{endfor}", "loop turns"),
        (r"\BLOCK{macro m()}\BLOCK{set x = m()}\BLOCK{endmacro}\val{m()}", "calls itself"),
        (r"\val{trial.n ** (9 ** 9)}", "bits"),
        (r"\BLOCK{set s = namespace(x='a')}\BLOCK{for a in range(99)}\BLOCK{set s.x = s.x ~ s.x}\BLOCK{endfor}", "longer than"),
        (r"\BLOCK{for a in range(9999)}" + "x" * 9999 + r"\BLOCK{endfor}", "renders to over"),
        ("x" * (SOURCE_BYTES + 1), "larger than the limit"),
    ],
    ids=lambda text: text[:20],
)  # fmt: skip
def test_a_runaway_is_refused_by_the_limit_that_it_meets(rendered, source, limit):
    rendering, _ = rendered(source)
    assert not rendering.complete
    assert limit in str(rendering.diagnostics[-1])


def test_includes_have_a_depth_limit(project, rendered):
    for depth in range(limits.INCLUDE_DEPTH):
        project.write(f"f{depth}.tex", rf"\input{{f{depth + 1}}}")
    assert "nested more than" in mistakes(rendered, r"\input{f0}")


def test_a_rendering_and_its_stage_can_be_stored(project):
    project.document(r"\typed{a count}{3} \cite{a} % note")
    rendering, _ = project.render()
    stored, staged = pickle.loads(pickle.dumps((rendering, stage(rendering))))
    assert stored.uses == rendering.uses != []
    assert stage(stored).texts() == staged.texts() == stage(rendering).texts()


def test_imported_files_are_followed_on_request(project):
    project.document(r"\import{parts/}{one} % \import{parts/}{unused}")
    project.write("parts/one.tex", r"\input{two}\subimport{deep/}{three}")
    project.write("parts/two.tex", r"\import{parts/}{one}")
    project.write("parts/deep/three.tex", "We read 11,196 papers.")
    project.write("parts/unused.tex", "And 22,868 more.")
    built, facts = project.render()
    assert list(built.sources) == ["paper.tex"]
    checked = render(built.files.project, built.document, facts, follow_imports=True)
    (mistake,) = check_sources(checked, facts)
    assert (mistake.file, mistake.message) == ("parts/deep/three.tex", "typed number '11,196'")


def test_a_name_with_a_dot_is_spelled_out(project):
    project.document(r"\val{fit.p.value}")
    [mistake] = project.render(fit={"p.value": 0.3})[0].diagnostics
    assert mistake.hint == "write fit['p.value']"


def test_a_column_is_a_series_of_its_cells_not_of_its_labels(rendered):
    assert output(rendered, r"\val{trial.yearly.x|max}, \val{trial.yearly.x|sum}") == "6, 11"


def test_unsaved_text_renders_without_touching_the_disk(project):
    project.document(r"\input{part}")
    saved, facts = project.render(trial=TRIAL)
    before = set(project.root.rglob("*"))
    tree = Edited(Disk(project.root), {"part.tex": rb"All \val{trial.n}.\bibliography{refs}"})
    assert "All 40." in latex(render(saved.files.project, saved.document, facts, tree=tree))
    assert set(project.root.rglob("*")) == before


def test_a_mistake_has_its_columns_and_its_key(rendered):
    rendering, _ = rendered("a\nof \\val{trial.curd} and \\holds{trial.n}{so}")
    assert [(found.line, found.columns, found.subject) for found in rendering.diagnostics] == [
        (2, (3, 19), "trial.curd"),
        (2, (24, 40), "trial.n"),
    ]
