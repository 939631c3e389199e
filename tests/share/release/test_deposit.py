import json

import pytest

from factpress.data import http
from factpress.share.zenodo import Zenodo
from projects import pdf_text
from share.release.fake_zenodo import TOKEN, FakeZenodo, refusal
from share.release.published import CITATION, contents
from update.fake_server import Reply, cut

# The calls of a first deposit that publishes three files, by their number.
CREATE, PUBLISH = 1, 16
STEPS = {"reserve": 2, "list": 3, "declare": 4, "send": 5, "commit": 6, "check": 13, "describe": 15}


@pytest.fixture(autouse=True)
def zenodo(monkeypatch):
    monkeypatch.setattr(http, "sleep", lambda seconds: None)
    with FakeZenodo() as fake:
        monkeypatch.setenv("FACTPRESS_ZENODO_URL", f"{fake.url}/api")
        monkeypatch.setenv("ZENODO_SANDBOX_TOKEN", TOKEN)
        monkeypatch.delenv("ZENODO_TOKEN", raising=False)
        yield fake


@pytest.fixture
def bare(project):
    """With no document, a release takes no TeX."""
    project.settings()
    project.write("CITATION.cff", CITATION)
    project.commit()
    return project


def assert_holds_the_release(record, project):
    released = {path.name: path.read_bytes() for path in (project.root / "build/release").iterdir()}
    assert {name: file["content"] for name, file in record["files"].items()} == released
    assert record["metadata"] == json.loads(released["zenodo.json"])["metadata"]
    assert record["pids"]["doi"]["identifier"] == f"10.5072/zenodo.{record['id']}"


def test_a_draft_carries_its_doi_and_is_published_only_on_request(committed, zenodo):
    run = committed.build("deposit")
    [draft] = zenodo.drafts
    assert_holds_the_release(draft, committed)
    folder = committed.root / "build/release"
    assert "doi:10.5072/zenodo.1" in pdf_text(folder / "paper.pdf")
    assert b"10.5072/zenodo.1" in contents(folder / "archive.zip")["project/CITATION.cff"]
    assert f"{zenodo.url}/uploads/1" in run.out
    committed.build("clean")
    run = committed.build("deposit", "--publish")
    assert not any(task.startswith("upload") for task in run.ran)
    assert (len(zenodo.records), zenodo.drafts) == (1, [])
    assert committed.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "step", [CREATE, *STEPS.values(), PUBLISH], ids=["create", *STEPS, "publish"]
)
def test_after_a_refusal_at_any_step_the_next_run_goes_on(bare, zenodo, step):
    zenodo.faults[step] = refusal(403, "Not now.")
    assert "HTTP 403" in bare.fail("deposit", "--publish")
    assert not any(record["is_published"] for record in zenodo.records.values())
    bare.build("deposit", "--publish")
    [record] = zenodo.records.values()
    assert record["is_published"]
    assert_holds_the_release(record, bare)


@pytest.mark.parametrize("step", [*STEPS.values(), PUBLISH], ids=[*STEPS, "publish"])
def test_an_answer_lost_at_any_later_step_costs_nothing(bare, zenodo, step):
    zenodo.faults[step] = cut
    assert "Published as doi:10.5072/zenodo.1" in bare.build("deposit", "--publish").out
    assert_holds_the_release(zenodo.records["1"], bare)
    assert sum(request.path.endswith("publish") for request in zenodo.requests) == 1


def test_when_creation_has_an_unknown_outcome_it_stops_and_asks(bare, zenodo):
    zenodo.faults[CREATE] = lambda reply: Reply(504)
    for _ in range(2):
        assert "pass --draft ID" in bare.fail("deposit")
    assert len(zenodo.requests) == 1
    assert "has no unpublished draft 9" in bare.fail("deposit", "--draft", "9")
    bare.build("deposit", "--draft", "1")
    bare.build("deposit")
    assert list(zenodo.records) == ["1"]
    bare.build("deposit", "--draft", "new")
    assert list(zenodo.records) == ["1", "2"]


def test_publishing_is_not_repeated_after_a_server_error(bare, zenodo):
    zenodo.faults[PUBLISH] = Reply(503)
    assert "publish: HTTP 503" in bare.fail("deposit", "--publish")
    assert [request.path for request in zenodo.requests[PUBLISH:]] == ["/api/records/1"]


def test_a_damaged_upload_is_named_and_replaced(bare, zenodo):
    zenodo.corrupt = "archive.zip"
    assert "archive.zip: Zenodo has md5:" in bare.fail("deposit", "--publish")
    zenodo.corrupt = None
    assert bare.build("deposit").ran == {"archive", "upload:archive.zip"}
    assert_holds_the_release(zenodo.drafts[0], bare)


def test_files_that_somebody_else_put_in_a_draft_are_not_deleted(bare, zenodo):
    zenodo.create({"title": "Other work"})
    zenodo.records["1"]["files"]["theirs"] = {"key": "theirs", "status": "pending"}
    assert "no part of the release: theirs" in bare.fail("deposit", "--draft", "1", "--publish")
    assert list(zenodo.records["1"]["files"]) == ["theirs"]
    assert zenodo.records["1"]["metadata"] == {"title": "Other work"}


def test_faults_listed_in_a_successful_answer_stop_it(bare, zenodo):
    zenodo.licences = set()
    assert "metadata.rights: Invalid value." in bare.fail("deposit", "--publish")


def test_after_publishing_a_new_version_needs_the_setting(bare, zenodo):
    for _ in range(2):
        assert "Published as doi:10.5072/zenodo.1" in bare.build("deposit", "--publish").out
    bare.commit()
    assert "zenodo = { sandbox-record = 1 }" in bare.fail("deposit")
    bare.settings("zenodo = { record = 77, sandbox-record = 1 }")
    bare.commit()
    zenodo.faults[len(zenodo.requests) + 2] = cut
    bare.build("deposit")
    [draft] = zenodo.drafts
    assert (draft["id"], draft["follows"]) == ("2", "1")
    assert_holds_the_release(draft, bare)


def test_what_the_author_set_on_zenodo_survives_a_repeat_and_a_new_version(bare, zenodo):
    bare.build("deposit")
    access = {"record": "public", "files": "restricted", "embargo": {"until": "2030-01-01"}}
    parts = {"access": access, "custom_fields": {"journal:journal": {"title": "Moss"}}}
    fields = {
        "funding": [{"funder": {"name": "A funder"}}],
        "resource_type": {"id": "publication-article"},
        "publisher": "The pond",
    }
    draft = zenodo.records["1"]
    draft.update(parts, preview="archive.zip")
    draft["metadata"].update(fields, title="Typed there", subjects=[{"id": "mesh:D1"}])
    draft["metadata"]["creators"][0]["role"] = {"id": "editor"}
    zenodo.advice = [{"field": "files", "messages": ["Use open formats."], "severity": "info"}]
    citation = bare.read("CITATION.cff").replace("A trial & its data", "Moss")
    bare.write("CITATION.cff", f"{citation}keywords: [ponds]\n")
    for number, setting in (("1", ""), ("2", "zenodo = { sandbox-record = 1 }")):
        bare.settings(setting)
        bare.commit()
        bare.build("deposit", "--publish")
        record, metadata = zenodo.records[number], zenodo.records[number]["metadata"]
        assert record.items() >= parts.items()
        assert metadata.items() >= fields.items()
        assert (metadata["title"], metadata["description"]) == ("Moss", "<p>Moss</p>")
        assert metadata["subjects"] == [{"subject": "ponds"}, {"id": "mesh:D1"}]
        assert metadata["creators"][0]["role"] == {"id": "editor"}
    assert draft["preview"] == "archive.zip"


def test_each_host_has_a_draft_of_its_own(bare, zenodo):
    bare.build("deposit")
    with FakeZenodo() as other:
        bare.build("deposit", "--live", FACTPRESS_ZENODO_URL=f"{other.url}/api", ZENODO_TOKEN=TOKEN)
    bare.build("deposit")
    assert len(zenodo.drafts) == len(other.drafts) == 1


def test_the_token_comes_from_the_environment_and_is_never_shown(bare, zenodo):
    assert "ZENODO_TOKEN must hold" in bare.fail("deposit", "--live")
    for token in ("wrong-and-unseen", "broken\nunseen"):
        assert "unseen" not in bare.fail("deposit", ZENODO_SANDBOX_TOKEN=token)
    assert "unseen" not in bare.build("deposit").text + bare.read("build/deposit.json")


def test_a_dry_run_and_a_refused_release_send_nothing(bare, zenodo):
    shown = bare.build("deposit", "--dry-run", "--publish", ZENODO_SANDBOX_TOKEN="").out
    assert "archive.zip" in shown
    assert '"title": "A trial & its data"' in shown
    bare.write("CITATION.cff", "title: Changed")
    assert "not committed" in bare.fail("deposit")
    assert zenodo.requests == []


@pytest.mark.quick
def test_the_sandbox_is_the_default(monkeypatch):
    monkeypatch.delenv("FACTPRESS_ZENODO_URL")
    assert [Zenodo(live=live, report=print).host for live in (False, True)] == [
        "sandbox.zenodo.org",
        "zenodo.org",
    ]
