"""CITATION.cff: the one place that states a release's title, authors, version and licence."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from packaging.licenses import canonicalize_license_expression

from factpress.diagnostics import Diagnostic, Failure, failure
from factpress.files import read_text
from factpress.settings import CITATION_FILE

_TEXTS = ("cff-version", "message", "title", "version")
_ORCID = r"(?:https?://)?(?:orcid\.org/)?((?:\d{4}-){3}\d{3}[\dX])"
_DOI = r"(?:https?://(?:dx\.)?doi\.org/|doi:)?(10\.\d{4,9}(?:\.\d+)?/[\w:/;.()\[\]-]+)"


@dataclass(frozen=True)
class Citation:
    text: str
    fields: dict[str, Any]  # every single value is text, so version 1.10 is not 1.1

    @property
    def licences(self) -> list[Any]:
        licence = self.fields.get("license") or []
        return licence if isinstance(licence, list) else [licence]

    def as_released(self, doi: str | None) -> str:
        """The file with this DOI, and with each ORCID as the address that its format wants."""
        orcid = rf"""(\borcid["']?:\s*["']?){_ORCID}"""
        text = re.sub(orcid, r"\1https://orcid.org/\2", self.text)
        if doi is None:
            return text
        text = re.sub(r"""^["']?doi["']?:.*\n?(?:[ \t]+\S.*\n?)*""", "", text, flags=re.M)
        return re.sub(r"""^(?=["']?title["']?:)""", f'doi: "{doi}"\n', text, count=1, flags=re.M)


def bare_doi(doi: str) -> str:
    if found := re.fullmatch(_DOI, doi.strip(), re.A):
        return found[1]
    raise failure(None, None, f"'{doi}' is not a DOI", "one looks like 10.5281/zenodo.NUMBER")


def bare_orcid(orcid: str) -> str | None:
    """None unless its last character is the right check digit (ISO 7064, MOD 11-2)."""
    if not (found := re.fullmatch(_ORCID, orcid)):
        return None
    total = 0
    for digit in found[1].replace("-", "")[:-1]:
        total = (total + int(digit)) * 2
    return found[1] if "0123456789X"[(12 - total) % 11] == found[1][-1] else None


def load_citation(root: Path) -> Citation:
    if not (root / CITATION_FILE).is_file():
        hint = f"commit one that gives {', '.join(_TEXTS)}, authors and license"
        raise failure(CITATION_FILE, None, "a release needs this file", hint)
    text = read_text(root / CITATION_FILE)
    try:
        fields = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise failure(CITATION_FILE, mark and mark.line + 1, f"not valid YAML: {problem}") from None
    citation = Citation(text, fields if isinstance(fields, dict) else {})
    mistakes = [
        Diagnostic(CITATION_FILE, _line(text, word), message, hint)
        for word, message, hint in _problems(citation)
    ]
    if mistakes:
        raise Failure(*mistakes)
    return citation


def _line(text: str, word: str) -> int | None:
    found = re.search(rf"(?<![\w-]){re.escape(word)}", text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def _problems(citation: Citation) -> Iterator[tuple[str, str, str]]:
    """Each with a word that stands on its line, and a hint."""
    fields = citation.fields
    for key in (*_TEXTS, "authors", "license"):
        if not fields.get(key):
            yield f"{key}:", f"a release needs '{key}'", ""
    for key in (*_TEXTS, "abstract", "doi"):
        if not isinstance(fields.get(key, ""), str):
            yield f"{key}:", f"'{key}' must be text", ""
    if fields.get("type", "software") not in ("software", "dataset"):
        yield "type:", "'type' must be software or dataset", ""
    if not _is_list_of(fields.get("keywords", []), str):
        yield "keywords:", "'keywords' must be a list of words", ""
    if "doi" in fields and not re.fullmatch(f"(?=10){_DOI}", str(fields["doi"])):
        yield "doi:", f"'{fields['doi']}' is not a bare DOI", "one starts with 10."
    for licence in citation.licences:
        if (spelling := _spdx(str(licence))) != licence:
            hint = f"write {spelling}" if spelling else "use one such as MIT or CC-BY-4.0"
            yield "license:", f"'{licence}' is not the SPDX identifier of a licence", hint
    if not _is_list_of(authors := fields.get("authors") or [], dict):
        yield "authors:", "'authors' must be a list, with family-names or a name for each", ""
        return
    for author in authors:
        if not _is_list_of(list(author.values()), str):
            yield "authors:", "each field of an author must be text", ""
        elif not (author.get("family-names") or author.get("name")):
            yield "authors:", "an author has neither 'family-names' nor a 'name'", ""
        elif "orcid" in author and not bare_orcid(author["orcid"]):
            yield author["orcid"], f"'{author['orcid']}' is not an ORCID", "check its digits"


def _is_list_of(items: Any, kind: type) -> bool:
    return isinstance(items, list) and all(isinstance(item, kind) for item in items)


def _spdx(licence: str) -> str | None:
    try:
        spelling = canonicalize_license_expression(licence)
    except ValueError:
        return None
    return None if " " in spelling or spelling.startswith("LicenseRef") else spelling
