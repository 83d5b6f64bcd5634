"""Rows in which models stand beside readers, for the summary and the section on readers."""

from collections.abc import Iterable
from functools import partial

from clineval.report.phrases import rater_title
from clineval.report.report import Report
from clineval.report.tables import RowSource
from clineval.results.finished import Cohort


def on_cases_read(report: Report, cohort: Cohort, models: Iterable[str]) -> list[RowSource]:
    """A row for each of the models that had more cases than the readers read."""
    subjects = (report.subject(cohort, name) for name in models)
    return [
        RowSource(
            [f"{rater_title(each.rater)}, on the cases read"], partial(each.get, view=each.beside_readers)
        )
        for each in subjects
        if each.beside_readers
    ]
