"""What Zenodo is told about a release, all of it from CITATION.cff."""

import datetime
import html
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from factpress.base.diagnostics import Diagnostic
from factpress.share.release.citation import Citation, bare_orcid, cff_schema

# SPDX retired these GNU identifiers, because they leave open whether later versions apply.
_RETIRED_GNU = re.compile(r"((?:[AL]?GPL|GFDL)-\d\.\d)(\+|-with-.+)?")

# Zenodo has every SPDX identifier that CFF 1.2.0 lists, except the retired ones above and these,
# and it has no others. Compared with app_data/vocabularies/licenses.csv in zenodo/zenodo-rdm, at
# commit 6386403 (August 2026). One that Zenodo adds later is still sent, as free text.
_NOT_ON_ZENODO = frozenset(
    "BSD-2-Clause-FreeBSD BSD-2-Clause-NetBSD BSD-3-Clause-Modification BSD-4-Clause-Shortened "
    "C-UDA-1.0 CC-BY-SA-2.1-JP CDL-1.0 DRL-1.0 eCos-2.0 FreeBSD-DOC GD MIT-Modern-Variant "
    "NAIST-2003 Nunit OGDL-Taiwan-1.0 StandardML-NJ".split()
)


def zenodo_metadata(citation: Citation, date: datetime.date) -> dict[str, Any]:
    fields = citation.fields
    paragraphs = (fields.get("abstract") or fields["title"]).strip().split("\n\n")
    metadata = {
        "title": fields["title"].strip(),
        "version": fields["version"],
        "publication_date": date.isoformat(),
        "publisher": "Zenodo",
        "resource_type": {"id": fields.get("type", "software")},
        "description": "".join(f"<p>{html.escape(text, quote=False)}</p>" for text in paragraphs),
        "creators": [_creator(author) for author in fields["authors"]],
        "rights": [_rights(licence) for licence in citation.licences],
        "subjects": [{"subject": keyword} for keyword in fields.get("keywords", [])],
    }
    access = {"record": "public", "files": "public"}
    return {"access": access, "files": {"enabled": True}, "metadata": metadata}


def licence_warnings(citation: Citation) -> Iterator[Diagnostic]:
    for licence in (one for one in citation.licences if not _is_on_zenodo(one)):
        lists = "Zenodo's list" if _is_in_cff(licence) else "Zenodo's or CFF's list"
        message = f"'{licence}' is not in {lists} of licences, so Zenodo gets it as free text"
        hint = ""
        if retired := _RETIRED_GNU.fullmatch(licence):
            only = "" if retired[2] == "+" else f"{retired[1]}-only or "
            hint = f"SPDX has replaced it: write {only}{retired[1]}-or-later"
        yield replace(citation.at(["license"], message, hint), warning=True)


def _is_in_cff(licence: str) -> bool:
    return licence in cff_schema()["definitions"]["license-enum"]["enum"]


def _is_on_zenodo(licence: str) -> bool:
    return _is_in_cff(licence) and not (
        licence in _NOT_ON_ZENODO or _RETIRED_GNU.fullmatch(licence)
    )


def _rights(licence: str) -> dict[str, Any]:
    return {"id": licence.lower()} if _is_on_zenodo(licence) else {"title": {"en": licence}}


def _creator(author: dict[str, str]) -> dict[str, Any]:
    who: dict[str, Any] = {"type": "organizational", "name": author.get("name")}
    if author.get("family-names"):
        parts = (author.get(key) for key in ("name-particle", "family-names", "name-suffix"))
        who = {"type": "personal", "family_name": " ".join(filter(None, parts))}
        if author.get("given-names"):
            who["given_name"] = author["given-names"]
    if "orcid" in author:
        who["identifiers"] = [{"scheme": "orcid", "identifier": bare_orcid(author["orcid"])}]
    creator: dict[str, Any] = {"person_or_org": who}
    if author.get("affiliation"):
        creator["affiliations"] = [{"name": author["affiliation"]}]
    return creator
