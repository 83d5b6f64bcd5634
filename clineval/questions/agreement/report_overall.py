"""The table and the map of agreement, which the first page may show too."""

from collections.abc import Iterator, Sequence

from clineval.report.blocks import Figure, Table
from clineval.report.figures.charts import draws, figures, rater_maps
from clineval.report.phrases import cohort_title, rater_title
from clineval.report.report import Report, Subject
from clineval.report.tables import Caption, MeasureColumns, RowSource, across
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

_PANELS = {AVERAGE_READER: "Readers", AVERAGE_AIDED: "Aided readers"}


def overall_table(report: Report, cohorts: Sequence[Cohort], caption: Caption) -> Iterator[Table]:
    groups = [
        (
            cohort_title(cohort.name),
            [RowSource([title], report.subject(cohort, name).get) for name, title in _PANELS.items()],
        )
        for cohort in cohorts
    ]
    return across(
        report, caption, [""], groups, list(map(MeasureColumns, report.metrics("overall", "agreement")))
    )


def paired_raters(cohort: Cohort) -> list[str]:
    return [*cohort.models_with_calls, *cohort.readers]


def about_kappa(report: Report) -> str:
    weights = ", with quadratic weights," if report.results.options.ordered else ""
    return f"Cohen's kappa{weights} on the cases for which both named a class."


@draws("agreement", "two or more raters who share cases")
def kappa_maps(report: Report) -> Iterator[Figure]:
    names = {rater_title(name): name for cohort in report.cohorts for name in paired_raters(cohort)[1:]}

    def find(column: Subject, row: str) -> Estimate | None:
        return column.defined("pairwise_kappa", versus=names[row])

    columns = {
        cohort: {name: rater_title(name) for name in paired_raters(cohort)[:-1]} for cohort in report.cohorts
    }
    caption = about_kappa(report) + " The counts and confidence intervals are in results.csv."
    drawings = rater_maps(report, list(names), columns, find, ("", "Kappa"))
    return figures("agreement-map", "Map of agreement in pairs", drawings, caption)
