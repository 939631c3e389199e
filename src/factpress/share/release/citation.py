"""CITATION.cff: the one place that states a release's title, authors, version and licence."""

import datetime
import html
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.licenses import canonicalize_license_expression
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode

from factpress.base.diagnostics import Diagnostic, did_you_mean, failure, refuse
from factpress.base.files import read_text
from factpress.base.settings import CITATION_FILE

_NEEDED = ("cff-version", "message", "title", "version", "authors", "license")
_READ = (*_NEEDED, "abstract", "keywords")  # by a release, which needs them in the right shape
_ORCID = r"(?:https?://)?(?:orcid\.org/)?((?:\d{4}-){3}\d{3}[\dX])"
_DOI = r"(?:https?://(?:dx\.)?doi\.org/|doi:)?(10\.\d{4,9}(?:\.\d+)?/[\w:/;.()\[\]-]+)"
_HINTS = {"cff-version": "write cff-version: 1.2.0", "doi": "a bare DOI starts with 10."}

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


class Citation:
    """A project's file. Making one fails unless a release can use it.

    Attributes:
        text: With each ORCID as a URL, as CFF requires.
        fields: Their scalars are all text, so that version 1.10 does not become 1.1.
        warnings: What other readers may refuse.
    """

    def __init__(self, root: Path) -> None:
        from check_jsonschema.builtin_schemas import get_builtin_schema

        if not (root / CITATION_FILE).is_file():
            hint = f"commit one that gives {', '.join(_NEEDED)}"
            raise failure(CITATION_FILE, None, "a release needs this file in the last commit", hint)
        orcid = rf"""(\borcid["']?:\s*["']?){_ORCID}"""
        self.text = re.sub(orcid, r"\1https://orcid.org/\2", read_text(root / CITATION_FILE))
        self.fields = _fields(self.text)
        refuse(self._at([], f"a release needs '{k}'") for k in _NEEDED if not self.fields.get(k))
        self._schema = get_builtin_schema("vendor.citation-file-format")
        licence = self.fields["license"]
        self._licences = licence if isinstance(licence, list) else [licence]
        found = list(self._against_schema())
        refuse(one for one in found if not one.warning)
        refuse(self._beyond_schema())
        self.warnings = [*self._licence_warnings(), *found]

    def as_released(self, doi: str | None) -> str:
        """The file's text, with `doi` in place of its own."""
        if doi is None:
            return self.text
        text = re.sub(r"""^["']?doi["']?:.*\n?(?:[ \t]+\S.*\n?)*""", "", self.text, flags=re.M)
        return re.sub(r"""^(?=["']?title["']?:)""", f'doi: "{doi}"\n', text, count=1, flags=re.M)

    def for_zenodo(self, date: datetime.date) -> dict[str, Any]:
        fields = self.fields
        paragraphs = (fields.get("abstract") or fields["title"]).strip().split("\n\n")
        metadata = {
            "title": fields["title"].strip(),
            "version": fields["version"],
            "publication_date": date.isoformat(),
            "publisher": "Zenodo",
            "resource_type": {"id": fields.get("type", "software")},
            "description": "".join(f"<p>{html.escape(one, quote=False)}</p>" for one in paragraphs),
            "creators": [_creator(author) for author in fields["authors"]],
            "rights": [
                {"id": one.lower()} if self._is_on_zenodo(one) else {"title": {"en": one}}
                for one in self._licences
            ],
            "subjects": [{"subject": keyword} for keyword in fields.get("keywords", [])],
        }
        access = {"record": "public", "files": "public"}
        return {"access": access, "files": {"enabled": True}, "metadata": metadata}

    def _at(self, path: Sequence[Any], message: str, hint: str = "") -> Diagnostic:
        """A diagnostic on the line of the value at `path`, as in ["authors", 0, "orcid"]."""
        node, line = YAML(typ="base").compose(self.text), None
        for step in path:
            if isinstance(node, MappingNode):
                start, node = next(pair for pair in node.value if pair[0].value == step)
            else:
                start = node = node.value[step]
            line = start.start_mark.line + 1
        return Diagnostic(CITATION_FILE, line, message, hint)

    def _against_schema(self) -> Iterator[Diagnostic]:
        """An error where a release could not use a field, and else a warning."""
        from jsonschema import Draft7Validator  # type: ignore[import-untyped]

        # SPDX has more licences than the schema lists, so `_beyond_schema` checks those.
        fields = self.fields | {"license": "MIT"}
        for error in _causes(Draft7Validator(self._schema).iter_errors(fields)):
            path = list(error.absolute_path)
            if error.validator == "additionalProperties":
                known = error.schema["properties"]
                for key in (key for key in error.instance if key not in known):
                    message, hint = f"CFF 1.2.0 has no key '{key}' here", did_you_mean(key, known)
                    yield replace(self._at([*path, key], message, hint), warning=True)
                continue
            name = ".".join(step for step in path if isinstance(step, str))
            said = textwrap.shorten(error.message.replace(repr(error.instance), "it", 1), 100)
            hint = _HINTS.get(name, "")
            if error.validator == "enum":
                if str(error.instance).lstrip("0") in error.validator_value:
                    continue  # `month: 03` is a valid number, which was read as text here
                said = f"{error.instance!r} is not one of its choices"
                hint = did_you_mean(str(error.instance), error.validator_value)
            stops = name in ("doi", "type") or (error.validator == "type" and path[0] in _READ)
            found = self._at(path, f"'{name}' is not valid in CFF 1.2.0: {said}", hint)
            yield replace(found, warning=not stops)

    def _beyond_schema(self) -> Iterator[Diagnostic]:
        """The errors that Zenodo would refuse, and that the schema cannot see."""
        for licence in self._licences:
            if (spelling := _spdx_spelling(str(licence))) != licence:
                message = f"'{licence}' is not the SPDX identifier of a licence"
                hint = f"write {spelling}" if spelling else "use one such as MIT or CC-BY-4.0"
                yield self._at(["license"], message, hint)
        for place, author in enumerate(self.fields["authors"]):
            path = ["authors", place]
            if not (author.get("family-names") or author.get("name")):
                yield self._at(path, "an author has neither 'family-names' nor a 'name'")
            elif "orcid" in author and not _bare_orcid(author["orcid"]):
                message = f"'{author['orcid'].rpartition('/')[2]}' is not an ORCID"
                yield self._at([*path, "orcid"], message, "check its digits")

    def _licence_warnings(self) -> Iterator[Diagnostic]:
        for licence in (one for one in self._licences if not self._is_on_zenodo(one)):
            lists = "Zenodo's list" if self._is_in_cff(licence) else "Zenodo's or CFF's list"
            message = f"'{licence}' is not in {lists} of licences, so Zenodo gets it as free text"
            hint = ""
            if retired := _RETIRED_GNU.fullmatch(licence):
                only = "" if retired[2] == "+" else f"{retired[1]}-only or "
                hint = f"SPDX has replaced it: write {only}{retired[1]}-or-later"
            yield replace(self._at(["license"], message, hint), warning=True)

    def _is_in_cff(self, licence: str) -> bool:
        return licence in self._schema["definitions"]["license-enum"]["enum"]

    def _is_on_zenodo(self, licence: str) -> bool:
        is_dropped = licence in _NOT_ON_ZENODO or _RETIRED_GNU.fullmatch(licence)
        return self._is_in_cff(licence) and not is_dropped


def _fields(text: str) -> dict[str, Any]:
    try:
        fields = YAML(typ="base").load(text)
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise failure(CITATION_FILE, mark and mark.line + 1, f"not valid YAML: {problem}") from None
    return fields if isinstance(fields, dict) else {}


def _causes(errors: Iterable[Any]) -> Iterator[Any]:
    """Where the schema allows several forms, the errors against the form that fits best."""
    for error in errors:
        forms: dict[int, list[Any]] = {}
        for cause in error.context:
            forms.setdefault(cause.relative_schema_path[0], []).append(cause)
        # On a tie take the later form: an author with a `name` is an entity, not a person.
        best = min(reversed(forms.values()), key=len, default=None)
        yield from _causes(best) if best else [error]


def _spdx_spelling(licence: str) -> str | None:
    """The identifier in its proper letter case, or None if it names no single SPDX licence."""
    try:
        spelling = canonicalize_license_expression(licence)
    except ValueError:
        return None
    return None if " " in spelling or spelling.startswith("LicenseRef") else spelling


def bare_doi(doi: str) -> str:
    if found := re.fullmatch(_DOI, doi.strip(), re.A):
        return found[1]
    raise failure(None, None, f"'{doi}' is not a DOI", "one looks like 10.5281/zenodo.NUMBER")


def _bare_orcid(orcid: str) -> str | None:
    """The ORCID without its URL, or None if its form or check digit (ISO 7064) is wrong."""
    if not (found := re.fullmatch(_ORCID, orcid)):
        return None
    total = 0
    for digit in found[1].replace("-", "")[:-1]:
        total = (total + int(digit)) * 2
    return found[1] if "0123456789X"[(12 - total) % 11] == found[1][-1] else None


def _creator(author: dict[str, str]) -> dict[str, Any]:
    who: dict[str, Any] = {"type": "organizational", "name": author.get("name")}
    if author.get("family-names"):
        parts = (author.get(key) for key in ("name-particle", "family-names", "name-suffix"))
        who = {"type": "personal", "family_name": " ".join(filter(None, parts))}
        if author.get("given-names"):
            who["given_name"] = author["given-names"]
    if "orcid" in author:
        who["identifiers"] = [{"scheme": "orcid", "identifier": _bare_orcid(author["orcid"])}]
    creator: dict[str, Any] = {"person_or_org": who}
    if author.get("affiliation"):
        creator["affiliations"] = [{"name": author["affiliation"]}]
    return creator
