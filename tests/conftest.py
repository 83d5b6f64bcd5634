from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="rewrite tests/printed/snapshots/")


@pytest.fixture(scope="session")
def published():
    """The folder of published data sets, which is not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the published data sets are not beside this checkout, in ../shared/data")
    return SHARED_DATA
