"""The table and the map of agreement, which the summary may show too.

They are apart from `report`, since that asks the summary what it shows, and the summary imports these.
"""

from collections.abc import Iterator, Sequence

from clineval.report.blocks import Figure, ReportTable
from clineval.report.figures.charts import build_figures, declare_figure, lay_out_rater_maps
from clineval.report.phrases import format_cohort
from clineval.report.report import Report, Subject
from clineval.report.tables import Caption, MeasureColumns, RowSource, tabulate_across
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

_PANEL_TITLES = {AVERAGE_READER: "$Readers", AVERAGE_AIDED: "Aided $readers"}


def build_agreement_table(
    report: Report, cohorts: Sequence[Cohort], caption: Caption
) -> Iterator[ReportTable]:
    """Yield the table of overall agreement among the unaided readers, and among the aided ones."""
    groups = []
    for cohort in cohorts:
        rows = [
            RowSource([report.words(title)], report.get_subject(cohort, panel).get)
            for panel, title in _PANEL_TITLES.items()
        ]
        groups.append((format_cohort(cohort.name), rows))
    measures = [MeasureColumns(metric) for metric in report.list_metrics("overall", "agreement")]
    return tabulate_across(report, caption, [""], groups, measures)


def list_paired_raters(cohort: Cohort) -> list[str]:
    """Return the raters whose agreement is given in pairs. A pair's row belongs to the earlier one."""
    return [*cohort.models_with_calls, *cohort.readers]


def describe_pairwise_kappa(report: Report) -> str:
    """Return a caption's sentence on which kappa is shown."""
    weights = ", with quadratic weights," if report.results.options.ordered else ""
    return report.words(f"Cohen's kappa{weights} on the $cases for which both named a class.")


@declare_figure("agreement", "two or more raters who share cases")
def draw_kappa_maps(report: Report) -> Iterator[Figure]:
    """Yield the heat map of kappa for every pair of raters."""
    raters_by_row: dict[str, str] = {}
    columns = {}
    for cohort in report.cohorts:
        raters = list_paired_raters(cohort)
        raters_by_row |= {report.title_of_rater(rater): rater for rater in raters[1:]}
        columns[cohort] = {rater: report.title_of_rater(rater) for rater in raters[:-1]}

    def get_kappa(column: Subject, row_title: str) -> Estimate | None:
        return column.get_defined("pairwise_kappa", versus=raters_by_row[row_title])

    caption = describe_pairwise_kappa(report) + " The counts and confidence intervals are in results.csv."
    charts = lay_out_rater_maps(report, list(raters_by_row), columns, get_kappa, ("", "Kappa"))
    return build_figures("agreement-map", "Pairwise agreement", charts, caption)
