from functools import cache

import pytest

pytest.register_assert_rewrite("tests.printed.run")

from tests.printed import study  # noqa: E402
from tests.printed.rare_studies import RARE_STUDIES  # noqa: E402
from tests.printed.run import Run  # noqa: E402
from tests.printed.small_studies import MAIN_STUDIES  # noqa: E402
from tests.printed.transcript import FORMATS, write_report  # noqa: E402

WITH_PDF = {"tuned", "locked_later", "doubts", "worst_case", "own_template"}


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    return Run(study.full_table(), study.full_options(folder), folder / "report")


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    return Run(study.plain_table(), study.PLAIN_OPTIONS, tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="session")
def report_of(request, tmp_path_factory):
    """A function from a study's name to its result and its output folder, which are made once."""
    studies = {function.__name__: function for function in MAIN_STUDIES + RARE_STUDIES}

    @cache
    def make_report(name):
        if name in ("full", "plain"):
            run = request.getfixturevalue(name)
            return run.result, run.written
        scratch = tmp_path_factory.mktemp(name)
        result = studies[name](scratch)
        formats = [*FORMATS, "pdf"] if name in WITH_PDF else FORMATS
        return result, write_report(result, scratch / "report", formats=formats)

    return make_report


@pytest.fixture(params=["full", "plain"])
def run(request):
    """Each of the two studies in turn."""
    return request.getfixturevalue(request.param)
