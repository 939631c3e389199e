import datetime
import re
import textwrap

import pytest
from ruamel.yaml import YAML

from factpress.base.diagnostics import Failure
from factpress.base.settings import load_project
from factpress.share.release.citation import Citation
from projects import TinyProject
from share.release.fake_zenodo import FakeZenodo
from share.release.published import CITATION

pytestmark = pytest.mark.quick

ORCID = "0000-0000-0000-001X"
TEXT = textwrap.dedent(CITATION)


@pytest.mark.parametrize("orcid", [ORCID, f"https://orcid.org/{ORCID}", f'"orcid.org/{ORCID}"'])
def test_each_format_gets_the_orcid_that_it_wants(project, orcid):
    project.write("CITATION.cff", TEXT.replace(ORCID, orcid))
    citation = Citation(project.root)
    archived = YAML(typ="safe").load(citation.as_released(None))
    assert archived["authors"][0]["orcid"] == f"https://orcid.org/{ORCID}"
    person = {"type": "personal", "family_name": "Example", "given_name": "Ann"}
    assert citation.for_zenodo(datetime.date(2020, 2, 3))["metadata"] == {
        "title": "A trial & its data",
        "version": "1.10",
        "publication_date": "2020-02-03",
        "publisher": "Zenodo",
        "resource_type": {"id": "software"},
        "description": "<p>A trial &amp; its data</p>",
        "creators": [
            {"person_or_org": person | {"identifiers": [{"scheme": "orcid", "identifier": ORCID}]}},
            {"person_or_org": {"type": "organizational", "name": "The Example Group"}},
        ],
        "rights": [{"id": "mit"}],
        "subjects": [],
    }


def test_a_new_doi_replaces_the_projects_own_and_no_other(project):
    cited = "references:\n  - doi: 10.5072/cited\n"
    project.write("CITATION.cff", TEXT + cited)
    assert load_project(project.root).doi is None
    project.write("CITATION.cff", f"{TEXT}doi:\n  10.5072/old\n{cited}")
    assert load_project(project.root).doi == "10.5072/old"
    text = Citation(project.root).as_released("10.5072/new")
    assert "old" not in text
    fields = YAML(typ="safe").load(text)
    assert (fields["doi"], fields["references"]) == ("10.5072/new", [{"doi": "10.5072/cited"}])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("MIT", "mit", ":10: 'mit' is not the SPDX identifier of a licence\n    hint: write MIT"),
        ("MIT", "[MIT, Mine]", "'Mine' is not the SPDX"),
        ("001X", "0011", ":7: '0000-0000-0000-0011' is not an ORCID"),
        ("version: 1.10", "", "a release needs 'version'"),
        ("family-names", "surname", "neither 'family-names' nor a 'name'"),
        (
            "  - name: The",
            "  - The",
            ":8: 'authors' is not valid in CFF 1.2.0: it is not of type 'object'",
        ),
        ("title: A", "title: A: b", ":3: not valid YAML"),
        ("MIT", "MIT\ndoi: https://doi.org/10.5072/a", "a bare DOI starts with 10."),
        ("MIT", "MIT\nkeywords: one", "'keywords' is not valid"),
        ("MIT", "MIT\ntype: paper", "'paper' is not one of its choices"),
        ("Ann", "[Ann]", ":6: 'authors.given-names' is not valid"),
        (TEXT, "[]", "a release needs 'title'"),
    ],
)
def test_invalid_metadata_is_named(project, old, new, said):
    project.write("CITATION.cff", TEXT.replace(old, new))
    with pytest.raises(Failure) as refused:
        Citation(project.root)
    assert said in str(refused.value)


@pytest.fixture
def project(tmp_path):
    """With no fork server, which these tests would only wait for."""
    return TinyProject(tmp_path)


def loaded(folder, text):
    (folder / "CITATION.cff").write_text(text)
    return Citation(folder)


def test_a_valid_file_gets_no_warning(tmp_path):
    cited = "references:\n  - {type: book, title: B, year: 2020, month: 03, authors: [name: A]}\n"
    assert loaded(tmp_path, f"{TEXT}date-released: 2026-01-31\n{cited}").warnings == []


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("1.2.0", "1.1.0", r":1: .*'cff-version' is not valid.*\n.*write cff-version: 1.2.0"),
        ("MIT", "MIT\nkeyword: [a]", r":11: .*no key 'keyword' here\n.*'keywords'"),
        ("given-names", "given-name", r":6: .*no key 'given-name' here\n.*'given-names'"),
        ("Group", "Group\n    affiliation: A", r":9: .*no key 'affiliation' here"),
        ("Ann", "Ann\n    country: Narnia", r":7: .*'authors.country'.*not one of its choices"),
        ("MIT", "MIT\nurl: example.org", r":11: .*'url' is not valid.*it does not match"),
        ("MIT", "MIT\nreferences:\n  - {type: book, title: B}", r":12: .*'authors' is a required"),
        ("MIT", "GPL-3.0", r":10: .*free text\n.*write GPL-3.0-only or GPL-3.0-or-later$"),
        ("MIT", "[MIT, LGPL-2.1+]", r"free text\n.*write LGPL-2.1-or-later$"),
        ("MIT", "CDLA-Permissive-2.0", r"not in Zenodo's or CFF's list.*free text$"),
        ("MIT", "C-UDA-1.0", r"not in Zenodo's list.*free text$"),
    ],
)
def test_what_other_readers_may_refuse_is_a_warning(tmp_path, old, new, said):
    citation = loaded(tmp_path, TEXT.replace(old, new))
    [doubt] = citation.warnings
    assert doubt.warning
    assert re.search(said, str(doubt))


def test_a_licence_that_zenodo_lacks_is_sent_as_free_text(tmp_path):
    citation = loaded(tmp_path, TEXT.replace("MIT", "[MIT, GPL-3.0, CDLA-Permissive-2.0]"))
    metadata = citation.for_zenodo(datetime.date(2020, 2, 3))["metadata"]
    as_text = [{"title": {"en": licence}} for licence in ("GPL-3.0", "CDLA-Permissive-2.0")]
    assert metadata["rights"] == [{"id": "mit"}, *as_text]
    with FakeZenodo() as zenodo:
        assert zenodo.errors({"metadata": metadata, "files": ["archive.zip"]}) == []
