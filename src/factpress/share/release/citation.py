"""CITATION.cff: the one place that states a release's title, authors, version and licence."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from packaging.licenses import canonicalize_license_expression
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode

from factpress.base.diagnostics import Diagnostic, Failure, did_you_mean, failure, has_errors
from factpress.base.files import read_text
from factpress.base.settings import CITATION_FILE

_NEEDED = ("cff-version", "message", "title", "version", "authors", "license")
_READ = (*_NEEDED, "abstract", "keywords")  # by a release, which needs them in the right shape
_ORCID = r"(?:https?://)?(?:orcid\.org/)?((?:\d{4}-){3}\d{3}[\dX])"
_DOI = r"(?:https?://(?:dx\.)?doi\.org/|doi:)?(10\.\d{4,9}(?:\.\d+)?/[\w:/;.()\[\]-]+)"
_HINTS = {"cff-version": "write cff-version: 1.2.0", "doi": "a bare DOI starts with 10."}


@dataclass(frozen=True)
class Citation:
    text: str  # with each ORCID as a URL, as CFF requires
    fields: dict[str, Any]  # scalars are all text, so that version 1.10 does not become 1.1
    warnings: list[Diagnostic] = field(default_factory=list)  # what other readers may refuse

    @property
    def licences(self) -> list[str]:
        licence = self.fields["license"]
        return licence if isinstance(licence, list) else [licence]

    def at(self, path: Sequence[Any], message: str, hint: str = "") -> Diagnostic:
        """A diagnostic on the line of the value at `path`, as in ["authors", 0, "orcid"]."""
        node, line = YAML(typ="base").compose(self.text), None
        for step in path:
            if isinstance(node, MappingNode):
                start, node = next(pair for pair in node.value if pair[0].value == step)
            else:
                start = node = node.value[step]
            line = start.start_mark.line + 1
        return Diagnostic(CITATION_FILE, line, message, hint)

    def as_released(self, doi: str | None) -> str:
        """The file's text, with `doi` in place of its own."""
        if doi is None:
            return self.text
        text = re.sub(r"""^["']?doi["']?:.*\n?(?:[ \t]+\S.*\n?)*""", "", self.text, flags=re.M)
        return re.sub(r"""^(?=["']?title["']?:)""", f'doi: "{doi}"\n', text, count=1, flags=re.M)


def bare_doi(doi: str) -> str:
    if found := re.fullmatch(_DOI, doi.strip(), re.A):
        return found[1]
    raise failure(None, None, f"'{doi}' is not a DOI", "one looks like 10.5281/zenodo.NUMBER")


def bare_orcid(orcid: str) -> str | None:
    """The ORCID without its URL, or None if its form or check digit (ISO 7064) is wrong."""
    if not (found := re.fullmatch(_ORCID, orcid)):
        return None
    total = 0
    for digit in found[1].replace("-", "")[:-1]:
        total = (total + int(digit)) * 2
    return found[1] if "0123456789X"[(12 - total) % 11] == found[1][-1] else None


@cache
def cff_schema() -> dict[str, Any]:
    """The JSON Schema of CFF 1.2.0, which includes a list of licences."""
    from check_jsonschema.builtin_schemas import get_builtin_schema

    return dict(get_builtin_schema("vendor.citation-file-format"))


def load_citation(root: Path) -> Citation:
    if not (root / CITATION_FILE).is_file():
        hint = f"commit one that gives {', '.join(_NEEDED)}"
        raise failure(CITATION_FILE, None, "a release needs this file, in the last commit", hint)
    orcid = rf"""(\borcid["']?:\s*["']?){_ORCID}"""
    text = re.sub(orcid, r"\1https://orcid.org/\2", read_text(root / CITATION_FILE))
    try:
        fields = YAML(typ="base").load(text)
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise failure(CITATION_FILE, mark and mark.line + 1, f"not valid YAML: {problem}") from None
    citation = Citation(text, fields if isinstance(fields, dict) else {})
    if lacking := [key for key in _NEEDED if not citation.fields.get(key)]:
        raise Failure(*(citation.at([], f"a release needs '{key}'") for key in lacking))
    found = list(_against_schema(citation))
    if has_errors(found) or has_errors(found := [*found, *_beyond_schema(citation)]):
        raise Failure(*(mistake for mistake in found if not mistake.warning))
    return replace(citation, warnings=found)


def _against_schema(citation: Citation) -> Iterator[Diagnostic]:
    """An error where a release could not use a field, and else a warning."""
    from jsonschema import Draft7Validator  # type: ignore[import-untyped]

    # SPDX has more licences than the schema lists, so `_beyond_schema` checks those.
    fields = citation.fields | {"license": "MIT"}
    for error in _causes(Draft7Validator(cff_schema()).iter_errors(fields)):
        path = list(error.absolute_path)
        if error.validator == "additionalProperties":
            known = error.schema["properties"]
            for key in (key for key in error.instance if key not in known):
                message, hint = f"CFF 1.2.0 has no key '{key}' here", did_you_mean(key, known)
                yield replace(citation.at([*path, key], message, hint), warning=True)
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
        found = citation.at(path, f"'{name}' is not valid in CFF 1.2.0: {said}", hint)
        yield replace(found, warning=not stops)


def _causes(errors: Iterable[Any]) -> Iterator[Any]:
    """Where the schema allows several forms, the errors against the form that fits best."""
    for error in errors:
        forms: dict[int, list[Any]] = {}
        for cause in error.context:
            forms.setdefault(cause.relative_schema_path[0], []).append(cause)
        # On a tie take the later form: an author with a `name` is an entity, not a person.
        best = min(reversed(forms.values()), key=len, default=None)
        yield from _causes(best) if best else [error]


def _beyond_schema(citation: Citation) -> Iterator[Diagnostic]:
    """The errors that Zenodo would refuse, and that the schema cannot see."""
    for licence in citation.licences:
        if (spelling := _spdx_spelling(str(licence))) != licence:
            message = f"'{licence}' is not the SPDX identifier of a licence"
            hint = f"write {spelling}" if spelling else "use one such as MIT or CC-BY-4.0"
            yield citation.at(["license"], message, hint)
    for place, author in enumerate(citation.fields["authors"]):
        path = ["authors", place]
        if not (author.get("family-names") or author.get("name")):
            yield citation.at(path, "an author has neither 'family-names' nor a 'name'")
        elif "orcid" in author and not bare_orcid(author["orcid"]):
            message = f"'{author['orcid'].rpartition('/')[2]}' is not an ORCID"
            yield citation.at([*path, "orcid"], message, "check its digits")


def _spdx_spelling(licence: str) -> str | None:
    """The identifier in its proper letter case, or None if it names no single SPDX licence."""
    try:
        spelling = canonicalize_license_expression(licence)
    except ValueError:
        return None
    return None if " " in spelling or spelling.startswith("LicenseRef") else spelling
