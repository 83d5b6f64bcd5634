# MOVED
from clineval.questions.runs.report import describe_differences_within_run_spread as within_the_spread  # noqa
