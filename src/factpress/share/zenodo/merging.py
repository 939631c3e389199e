"""Put what CITATION.cff says into a draft, and keep all that its author has set on Zenodo."""

from factpress.share.release.citation import Citation
from factpress.share.zenodo.client import Json

# Fields that Zenodo gets even if the citation file lacks the key from which they come.
_OPTIONAL = {
    "description": "abstract",
    "resource_type": "type",
    "publication_date": "date-released",
    "subjects": "keywords",
    "publisher": "publisher",
}


def merged(draft: Json, ours: Json, citation: Citation, sent: Json) -> Json:
    """The body of a PUT, which replaces each of these parts whole.

    A mere default in `ours` gives way to the draft's value, unless the last deposit `sent` that.
    """
    theirs = draft.get("metadata", {})
    metadata = theirs | ours
    for name, key in _OPTIONAL.items():
        if key not in citation.fields and theirs.get(name) not in (None, sent.get(name)):
            metadata[name] = theirs[name]
    if "keywords" in citation.fields:  # they are free text, unlike the terms of a vocabulary
        terms = [subject for subject in theirs.get("subjects", []) if "id" in subject]
        metadata["subjects"] = [*ours["subjects"], *terms]
    known = {_name(creator): creator for creator in theirs.get("creators", [])}
    metadata["creators"] = [_creator(known.get(_name(one), {}), one) for one in ours["creators"]]
    files = {k: v for k, v in draft.get("files", {}).items() if k in ("default_preview", "order")}
    kept = {name: draft[name] for name in ("access", "custom_fields", "pids") if name in draft}
    return kept | {"metadata": metadata, "files": files | {"enabled": True}}


def _name(creator: Json) -> tuple[str, str]:
    who = creator["person_or_org"]
    return who.get("family_name") or who.get("name"), who.get("given_name", "")


def _creator(theirs: Json, ours: Json) -> Json:
    """A role stays, and so do identifiers and affiliations where the citation file has none."""
    who = theirs.get("person_or_org", {}) | ours["person_or_org"]
    return theirs | ours | {"person_or_org": who}
