"""A copy of the study, for tests that change its data."""

import shutil
from pathlib import Path

from factpress.base.files import file_sha256
from factpress.base.settings import load_project
from factpress.data.fetch import Fetcher
from factpress.data.pins import PINS_FILE, load_pins
from factpress.results.discover import discover
from factpress.results.freshness import Run
from factpress.results.store import Store

ROOT = Path(__file__).parents[1]


def copy_study(project, monkeypatch):
    """Without the raw data, so that the analyses whose sources a test leaves alone use their records."""
    monkeypatch.delenv("FACTPRESS_MIRROR", raising=False)
    for name in ("pyproject.toml", "CITATION.cff", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, project.root)
    for name in ("data", "docs", "figures", "paper", "scripts", "slides", "templates"):
        shutil.copytree(
            ROOT / name, project.root / name, ignore=shutil.ignore_patterns("raw", "__pycache__")
        )
    # As if it had been built here before: otherwise every simulation and figure would run again.
    settings = load_project(project.root)
    store = Store(settings, discover(settings), Fetcher(settings))
    for producer in store.catalogue.producers:
        Run(store.load(producer).checksum).save(settings, producer)


def repin(project, name, content):
    """Give a source this content, and pin it."""
    pin = load_pins(project.root)[name]
    checksum = file_sha256(project.write(pin.path, content))
    project.write(PINS_FILE, project.read(PINS_FILE).replace(pin.sha256, checksum))
