import pytest

from tests.verdict.reviews import make_lock


@pytest.fixture(scope="session")
def lock(tmp_path_factory):
    """Made on 600 patients, numbered from 000001."""
    return make_lock(tmp_path_factory.mktemp("first"))
