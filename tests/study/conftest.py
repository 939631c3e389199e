"""The study's tests check its numbers against the files it was first computed from."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def original():
    """Find an original data file by its relative path, whatever has been pinned since."""

    def find(name):
        for folder in (os.environ.get("FACTPRESS_MIRROR"), ROOT / "data" / "raw"):
            if folder and (path := Path(folder, name)).is_file():
                return path
        reason = f"{name} is in neither FACTPRESS_MIRROR nor data/raw"
        if os.environ.get("FACTPRESS_REQUIRE_DATA"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)

    return find
