import datetime
import textwrap

import pytest
import yaml

from factpress.diagnostics import Failure
from factpress.release.citation import load_citation
from factpress.release.zenodo.metadata import zenodo_metadata
from factpress.settings import load_project
from release.published import CITATION

ORCID = "0000-0000-0000-001X"
TEXT = textwrap.dedent(CITATION)


@pytest.mark.parametrize("orcid", [ORCID, f"https://orcid.org/{ORCID}", f'"orcid.org/{ORCID}"'])
def test_each_format_gets_the_orcid_that_it_wants(project, orcid):
    project.write("CITATION.cff", TEXT.replace(ORCID, orcid))
    citation = load_citation(project.root)
    archived = yaml.safe_load(citation.as_released(None))
    assert archived["authors"][0]["orcid"] == f"https://orcid.org/{ORCID}"
    person = {"type": "personal", "family_name": "Example", "given_name": "Ann"}
    assert zenodo_metadata(citation, datetime.date(2020, 2, 3))["metadata"] == {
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
    text = load_citation(project.root).as_released("10.5072/new")
    assert "old" not in text
    fields = yaml.safe_load(text)
    assert (fields["doi"], fields["references"]) == ("10.5072/new", [{"doi": "10.5072/cited"}])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("MIT", "mit", ":10: 'mit' is not the SPDX identifier of a licence\n    hint: write MIT"),
        ("MIT", "[MIT, Mine]", "'Mine' is not the SPDX"),
        ("001X", "0011", ":7: '0000-0000-0000-0011' is not an ORCID"),
        ("version: 1.10", "", "a release needs 'version'"),
        ("family-names", "surname", "neither 'family-names' nor a 'name'"),
        ("  - name: The", "  - The", "'authors' must be a list"),
        ("title: A", "title: A: b", ":3: not valid YAML"),
        ("MIT", "MIT\ndoi: https://doi.org/10.5072/a", "is not a bare DOI"),
        (TEXT, "[]", "a release needs 'title'"),
    ],
)
def test_invalid_metadata_is_named(project, old, new, said):
    project.write("CITATION.cff", TEXT.replace(old, new))
    with pytest.raises(Failure) as refused:
        load_citation(project.root)
    assert said in str(refused.value)
