"""The files that describe the project agree with it."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml

import factpress
from factpress.cli import COMMANDS
from factpress.render.expressions.filters import FILTERS
from factpress.settings import RESERVED_NAMES

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_the_citation_file_is_valid_and_has_the_packages_version():
    schema = ["--builtin-schema", "vendor.citation-file-format"]
    subprocess.run(
        [sys.executable, "-m", "check_jsonschema", *schema, ROOT / "CITATION.cff"], check=True
    )
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == PROJECT["version"]


def test_every_command_is_also_doits_and_cannot_be_a_documents_name():
    assert set(PROJECT["entry-points"]["doit.COMMAND"]) == set(COMMANDS) <= RESERVED_NAMES


def test_the_reference_names_all_that_is_public():
    code = " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs/reference.md").read_text()))
    assert {*factpress.__all__, *COMMANDS, *FILTERS} - set(re.findall(r"\w+", code)) == set()


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", ROOT / "data/README.md", *ROOT.glob("docs/*.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
