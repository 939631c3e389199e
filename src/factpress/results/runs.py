"""What this machine remembers of a producer, beside its record. It is disposable."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from factpress.base.files import read_state, write_atomically
from factpress.base.settings import Project
from factpress.results.producer import Producer
from factpress.results.record import Inputs


@dataclass(frozen=True)
class Run:
    record: str = ""  # the checksum of the record that the last run here gave
    machine: Inputs = field(default_factory=dict)  # what that run read of this machine
    versions: dict[str, str] = field(default_factory=dict)
    seconds: float = 0
    at_hand: list[str] = field(default_factory=list)  # raw and outside files, at the last build
    failed_without: list[str] = field(default_factory=list)  # a record, then unset variables

    @staticmethod
    def load(project: Project, producer: Producer) -> Run:
        try:
            return Run(**read_state(run_file(project, producer)))
        except TypeError:
            return Run()

    def save(self, project: Project, producer: Producer) -> None:
        write_atomically(run_file(project, producer), json.dumps(asdict(self)))


def run_file(project: Project, producer: Producer) -> Path:
    return project.state / "runs" / f"{producer.kind}-{producer.name}.json"


def versions(project: Project, producers: Iterable[Producer]) -> dict[str, str]:
    """The programs and packages that the steps loaded when they last ran here."""
    runs = (Run.load(project, producer) for producer in producers)
    return {name: version for run in runs for name, version in run.versions.items()}
