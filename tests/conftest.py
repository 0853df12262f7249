import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Finds a file of the real data kept beside the checkout: `shared("data/piles/x.tif")`."""

    def find(name):
        path = SHARED / name
        if not path.exists():
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"needs ../shared/{name}, which is not part of the repository")
        return path

    return find
