"""Collect ICLR's flags, ratings and decisions, every year by one method. No review text is kept."""

import hashlib
import json
import re
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

from collectors.openreview import Conference, Thread
from factpress import Snapshot, collector

SETTINGS = Path("data/collectors/iclr.toml")
PINS = Path("data/sources.toml")
RATED_SHARE = 0.9  # of decided papers; fewer means that the review form has changed


class Phrases:
    """Flags a text that has a sentence with one of `phrases` and none from `unless`."""

    def __init__(self, phrases: list[str], unless: list[str]) -> None:
        self.wanted, self.veto = (
            re.compile(rf"\b(?:{'|'.join(patterns) or '(?!)'})\b") for patterns in (phrases, unless)
        )

    def flag(self, text: str) -> bool:
        own_words = re.sub(r"(?m)^\s*>.*", "", text)  # people quote what they answer
        plain = re.sub(r"[*_`]", "", own_words).replace("’", "'").lower()
        sentences = (" ".join(part.split()) for part in re.split(r"[.?!]\s|\n", plain))
        return any(self.wanted.search(s) and not self.veto.search(s) for s in sentences)


def outcome(thread: Thread) -> tuple[str, bool | None]:
    """Status and acceptance. A decision stands even if the authors withdrew afterwards."""
    decision = thread.decision.lower()
    if thread.shelf == "Desk_Rejected_Submission" or decision.startswith("desk"):
        return "desk_rejected", None
    if decision.startswith("reject") or thread.shelf == "Rejected_Submission":
        return "decided", False
    if decision.startswith("accept") or thread.shelf == "Accepted":
        return "decided", True
    return "withdrawn" if thread.shelf == "Withdrawn_Submission" else "undecided", None


def collect_year(conference: Conference, settings: dict[str, Any]) -> dict[str, Any]:
    demand, compliance = Phrases(**settings["demand"]), Phrases(**settings["compliance"])
    rows, scores, readable = {}, {}, False
    for thread in conference.threads():
        demands = sum(map(demand.flag, thread.reviews))
        answers = sum(map(compliance.flag, thread.answers))
        status, acceptance = outcome(thread)
        if status == "undecided" and thread.decision:
            message = f"the decision {thread.decision!r} neither accepts nor rejects {thread.id}"
            raise conference.api.reject(message)
        rows[thread.id] = {
            "paper_id": thread.id,
            "title": thread.title,
            "has_demand": demands > 0,
            "demand_count": demands,
            "has_compliance": answers > 0,
            "compliance_count": answers,
            "decision": thread.decision,
            "acceptance": acceptance,
            "status": status,
        }
        if thread.ratings:
            scores[thread.id] = thread.ratings
        readable = readable or any(thread.reviews)
    decided = [paper for paper, row in rows.items() if row["status"] == "decided"]
    if not decided:
        message = f"ICLR {conference.year} has no {'decisions' if rows else 'submissions'}"
        raise conference.api.reject(message, f"if they are not public yet, drop it from {SETTINGS}")
    if not readable or sum(paper in scores for paper in decided) < RATED_SHARE * len(decided):
        message = f"decided papers of ICLR {conference.year} came without ratings or review text"
        raise conference.api.reject(message, "the review form may have new field names")
    name = f"iclr{conference.year}"
    return {
        f"{name}_demand_compliance.csv": pd.DataFrame([rows[paper] for paper in sorted(rows)]),
        f"{name}_scores.json": dict(sorted(scores.items())),
        f"{name}_method.json": {
            "format": 1,
            "method": method_name(settings),
            "scale": scale_of(scores, settings["scales"]),
        },
    }


def method_name(settings: dict[str, Any]) -> str:
    phrases = json.dumps([settings["demand"], settings["compliance"]], sort_keys=True)
    return f"whole threads, phrase list {hashlib.sha256(phrases.encode()).hexdigest()[:8]}"


def scale_of(scores: dict[str, list[int]], known: list[list[int]]) -> list[int]:
    given = {rating for ratings in scores.values() for rating in ratings}
    return next((scale for scale in known if given <= set(scale)), sorted(given))


@collector
def iclr() -> Snapshot:
    """Flags, ratings and decisions of every ICLR year, from OpenReview."""
    settings = tomllib.loads(SETTINGS.read_text(encoding="utf-8-sig"))
    pins = tomllib.loads(PINS.read_text(encoding="utf-8-sig"))
    pinned = {int(found[1]) for name in pins if (found := re.match(r"iclr(\d{4})_", name))}
    conferences = [Conference(year) for year in sorted(pinned.union(settings["years"]))]
    files: dict[str, Any] = {}
    for conference in conferences:
        files |= collect_year(conference, settings)
    hosts = " and ".join(dict.fromkeys(conference.api.url for conference in conferences))
    return Snapshot(
        files,
        query=f"submissions to ICLR.cc/YEAR/Conference at {hosts}; {method_name(settings)}",
        licence="OpenReview Terms of Use",
        credit="OpenReview; flags from phrase matching",
    )
