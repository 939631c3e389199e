import pytest

from factpress.base.settings import load_project
from factpress.pipeline.documents import last_build
from factpress.share.latex import plain_files
from factpress.share.stripping import strip
from factpress.tex.lists import sorting
from factpress.tex.lists.request import Pass
from factpress.tex.stage import Stage
from factpress.tex.workspace import Workspace
from needs import needs
from projects import pdf_text

ENTRY = (
    "@misc{%s, title={%s}, author={Ann Roe}, year=2020, file={/home/roe}, annote={Dull stuff}}\n"
)
WORKS = ENTRY % ("a", "Newts") + ENTRY % ("b", "Toads") + "@misc{broken, title={T} year=1}\n"


def built(project, name="paper"):
    loaded = load_project(project.root)
    return last_build(loaded, loaded.documents[name]).load().built


def exported(project):
    """As in a release, which strips its copy of the sources first."""
    whole = project.read("refs.bib")
    files = plain_files(*strip([built(project)], project.root).documents)
    project.write("refs.bib", whole)
    return files


def test_many_lists_are_made_exported_and_dropped(project):
    needs("makeindex", tex=["multibib.sty", "imakeidx.sty", "glossaries.sty", "nomencl.sty"])
    project.write("refs.bib", WORKS)
    project.write("own.ist", 'preamble "\\\\begin{theindex}\\\\item Styled\\n"\n')
    preamble = (
        r"\usepackage{multibib,imakeidx,nomencl}\usepackage[acronym]{glossaries}\newcites{m}{Methods}"
        r"\makeindex\makeindex[name=who,options=-s own]\makenomenclature\makeglossaries"
        r"\newglossaryentry{moss}{name=moss,description=Greenery}\newacronym{p}{PH}{Acidity}"
    )
    body = r"""
        \cite{A}\citem{b}\index{pond}\index[who]{Fern}\gls{moss}\glsadd{p}\nomenclature{c}{Celerity}
        \bibliographystyle{plain}\bibliography{refs}\bibliographystylem{plain}\bibliographym{refs}
        \printindex\printindex[who]\printnomenclature\printglossaries
    """
    project.document(body, preamble=preamble)
    project.build()
    for word in ("Newts", "Toads", "pond, 1", "Styled Fern", "Greenery", "Acidity", "Celerity"):
        assert word in project.text()
    files = exported(project)
    lists = {"paper.bbl", "m.bbl", "paper.ind", "who.ind", "paper.gls", "paper.acr", "paper.nls"}
    assert lists <= files.keys()
    assert b"Toads" in files["refs.bib"]
    assert not [word for word in (b"broken", b"/home", b"Dull") if word in files["refs.bib"]]

    project.document(r"Pond.\printindex", preamble=r"\usepackage{makeidx}")
    assert "TeX asks for paper.ind, and nothing makes it" in project.fail()
    assert built(project).lists("paper") == {}


@pytest.mark.parametrize(
    ("package", "body"),
    [
        ("chapterbib", r"\include{one}\include{two}"),
        ("bibunits", r"\begin{bibunit}[plain]\cite{a}\putbib[refs]\end{bibunit}\begin{bibunit}[plain]\cite{b}\putbib[refs]\end{bibunit}"),
    ],
)  # fmt: skip
def test_each_part_has_its_own_bibliography(project, package, body):
    needs("bibtex", tex=[f"{package}.sty"])
    project.write("refs.bib", WORKS)
    for name, key in (("one", "a"), ("two", "b")):
        project.write(
            f"{name}.tex", rf"\cite{{{key}}}\bibliographystyle{{plain}}\bibliography{{refs}}"
        )
    project.document(body, preamble=rf"\usepackage{{{package}}}")
    project.build()
    assert project.text().count("[1] Ann Roe") == 2


def test_biber_knows_aliases_and_skips_an_uncited_fault_and_its_list_does_not_outlive_it(project):
    needs("biber", tex=["biblatex.sty"])
    project.write("refs.bib", WORKS + "@misc{c,\n % a comment\n ids={old}, title={Frogs}}")
    section = r"\begin{refsection}\cite{%s}\printbibliography\end{refsection}"
    body, preamble = section % "a" + section % "old", r"{biblatex}\addbibresource{refs.bib}"
    project.document(body, preamble=rf"\usepackage{preamble}")
    project.build()
    assert "Newts" in project.text() and "Frogs" in project.text()
    assert not [name for name, text in exported(project).items() if b"/home/roe" in text]

    project.document(body.replace("old", "b"), preamble=rf"\usepackage[backend=bibtex]{preamble}")
    project.build()
    assert "Toads" in project.text() and "Frogs" not in project.text()


def test_biber_places_a_fault_and_still_lists_the_entry(project):
    needs("biber", tex=["biblatex.sty"])
    project.write("refs.bib", WORKS + "@misc{c,\n title={Frogs}\n year=1}")
    preamble = r"\usepackage{biblatex}\addbibresource{refs.bib}"
    project.document(r"\cite{a,c}\printbibliography", preamble=preamble)
    assert "refs.bib:6: malformed entry 'c': a comma is missing after" in project.fail()
    assert "Frogs" in pdf_text(built(project).pdf)


def test_faults_are_findings_at_their_entries_beside_a_finished_pdf(project):
    entries = ENTRY % ("a", "Half %\n gone") + "@misc{b, title={Toads} year=1}\n"
    project.write(
        "refs.bib", entries + "@misc{c, author={A, B, C, D}, note=jan # gone}\n@misc{d,\n@misc{e,}"
    )
    body = r"\cite{a,b,c,d}\iffalse\cite{no}\fi\bibliographystyle{plain}\bibliography{refs}"
    project.document(body)
    said = project.fail()
    assert "refs.bib:1: the title of 'a' has a bare %" in said
    assert "refs.bib:3: malformed entry 'b': a comma is missing after the field 'title'" in said
    assert "refs.bib:4: BibTeX, in the entry 'c': Too many commas" in said
    assert "refs.bib:4: warning: 'c' uses the abbreviation gone" in said
    assert "malformed entry 'd'" in said
    assert built(project).compiled
    assert {found.code for found in built(project).findings} == {"bibliography"}


def test_the_authors_list_stands_when_there_is_no_database(project):
    for word, body in (("Newts", r"\bibliography{gone}"), ("Toads", r"\input{\jobname.bbl}")):
        project.write(
            "paper.bbl", rf"\begin{{thebibliography}}1\bibitem{{a}}{word}\end{{thebibliography}}"
        )
        project.document(r"\cite{a}" + body)
        project.build()
        assert f"[1] {word}" in project.text()


def test_a_feynman_diagram_is_drawn(project):
    needs("mpost", tex=["feynmp.sty"])
    graph = r"\fmfleft{i}\fmfright{o}\fmf{photon,label=Light}{i,o}"
    body = rf"\begin{{fmffile}}{{ray}}\begin{{fmfgraph*}}(60,40){graph}\end{{fmfgraph*}}\end{{fmffile}}"
    project.document(body, preamble=r"\usepackage{feynmp}\DeclareGraphicsRule{*}{mps}{*}{}")
    project.settings('checks = { typed-number = "off" }', paper='"paper.tex"')
    project.run()
    assert built(project).lists("paper").keys() == {"ray.1", "ray.t1"}
    assert "Light" in pdf_text(built(project).pdf)


@pytest.mark.parametrize(("packages", "other"), [("xr", "more"), ("xr-hyper,hyperref", "si/more")])
def test_documents_refer_to_each_other(project, packages, other):
    needs("pdflatex", tex=["xr-hyper.sty"])
    project.write(
        "pyproject.toml", f'[tool.factpress.documents]\npaper = "paper.tex"\nmore = "{other}.tex"'
    )
    load = rf"\usepackage{{{packages}}}\newcommand\see[1]{{\externaldocument{{#1}}}}\see{{%s}}"
    back = "../paper" if "/" in other else "paper"
    project.document(r"\section{A}\label{a}See \ref{b}.", preamble=load % other)
    body = r"\appendix\section{B}\label{b}Back to \ref{a}."
    project.document(body, f"{other}.tex", preamble=load % back)
    project.build("paper")
    assert "See A." in project.text()
    project.document(body.replace("ix", r"ix\section{New}"), f"{other}.tex", preamble=load % back)
    project.build()
    assert "See B." in project.text() and "Back to 1." in project.text("more")
    assert not project.build().ran
    assert list(built(project).rendering.sources) == ["paper.tex"]
    assert [name for name in plain_files(built(project, "more")) if name.endswith("paper.aux.tex")]


def test_an_embedded_database_follows_its_edits(project):
    for title in ("Newts", "Toads"):
        embedded = "\\begin{filecontents}{\\jobname.bib}\n%s\\end{filecontents}\n"
        body = r"\cite{a}\bibliographystyle{plain}\bibliography{\jobname}"
        project.document(body, preamble=embedded % (ENTRY % ("a", title)))
        project.build()
        assert title in project.text()


@pytest.mark.quick
def test_each_sorted_list_gets_the_program_and_options_that_its_package_names(project):
    written = {
        "paper.log": "runsystem(texindy -L german -M own who.idx)...disabled.\n",
        "paper.aux": "\\@newglossary{main}{glg}{gls}{glo}\n\\@istfilename{paper.xdy}\n\\@glsorder{letter}\n",
        "paper.idx": "\\indexentry{pond}{1}\n\\indexentry[site]{Fen}{2}\n",
        "who.idx": "\\indexentry{Fern}{1}\n",
        "paper.glo": "moss\n",
    }
    written["paper.fls"] = "".join(f"OUTPUT out/{name}\n" for name in written)
    for name, text in written.items():
        project.write(f"out/{name}", text)
    project.document("Moss")
    loaded = load_project(project.root)
    workspace = Workspace(loaded, loaded.documents["paper"], loaded.state)
    after = Pass(workspace, Stage("paper"), project.root / "out")
    requests = [*sorting.indexes(after), *sorting.glossaries(after)]
    assert {r.product: " ".join([r.program, *r.options]) for r in requests} == {
        "paper.ind": "makeindex",
        "paper-site.ind": "makeindex",
        "who.ind": "xindy -I latex -M texindy -L german -M own",
        "paper.gls": "xindy -I xindy -L english -C utf8 -M paper.xdy -M ord/letorder",
    }
    assert [r.text for r in requests[:2]] == ["\\indexentry{pond}{1}\n", "\\indexentry{Fen}{2}\n"]
