import pytest

pytest.register_assert_rewrite("tests.printed.run")

from tests.printed import study  # noqa: E402
from tests.printed.run import Run  # noqa: E402


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    return Run(study.full_table(), study.full_options(folder), folder / "report")


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    return Run(study.plain_table(), study.PLAIN_OPTIONS, tmp_path_factory.mktemp("plain"))


@pytest.fixture(params=["full", "plain"])
def run(request):
    """Each of the two studies in turn."""
    return request.getfixturevalue(request.param)
