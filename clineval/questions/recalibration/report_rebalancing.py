"""What each correction for class imbalance does to one model."""

from collections.abc import Iterator

from clineval.questions.probabilities.results import ProbabilityFinding
from clineval.questions.recalibration.report import view_names
from clineval.report.blocks import Block, Figure
from clineval.report.figures.charts import draws, figures, frame, legend_of, titled
from clineval.report.figures.forest import ForestColumn, ForestRow, draw_forest
from clineval.report.phrases import cohort_title
from clineval.report.report import Report, headed
from clineval.report.tables import Caption, MeasureColumns, across, rater_rows
from clineval.results.finished import Cohort


def _measures(report: Report) -> dict[Cohort, list[MeasureColumns]]:
    return {
        cohort: [
            MeasureColumns("macro_auroc", title="Macro AUROC"),
            MeasureColumns(
                "calibration_intercept", title=f"Calibration intercept, class {rare}", keys={"label": rare}
            ),
            MeasureColumns("scaled_brier", title="Scaled Brier score"),
            MeasureColumns("balanced_accuracy", title="Balanced accuracy"),
        ]
        for cohort in report.cohorts
        for finding in report.results.found(ProbabilityFinding.CORRECTIONS, cohort)
        for rare in finding.names
    }


@draws("rebalancing", "a result of compare_rebalancing")
def _forest(report: Report) -> Iterator[Figure]:
    for cohort, measures in _measures(report).items():
        views, heading = view_names(report, cohort), cohort_title(cohort.name)
        rows = [
            ForestRow(
                name, [[get(each.metric, view=view, **each.keys) for view in views] for each in measures]
            )
            for name, get in ((name, report.subject(cohort, name).get) for name in cohort.models)
        ]
        columns = [ForestColumn(each.title, guide=0 if each.keys else None) for each in measures]
        legend = legend_of(list(views.values())) if len(views) > 1 else ()
        caption = (
            f"Out-of-fold results under each correction, with {report.level} confidence intervals. The "
            "macro AUROC (area under the receiver operating characteristic curve) measures discrimination. "
            "An intercept under 0 means that this rare class is over-predicted. Balanced accuracy can rise "
            "while the probabilities get worse."
        )
        title = titled("Discrimination, calibration and balanced accuracy by method", heading)
        yield from figures(
            "rebalancing", title, draw_forest(frame(report, heading, legend), rows, columns), caption
        )


def _body(report: Report) -> Iterator[Block]:
    for cohort, measures in _measures(report).items():
        title = titled("Results by method", cohort_title(cohort.name))
        caption = Caption("corrections", title, "Out-of-fold results.", expects=("models",))
        rows = rater_rows(report, cohort, cohort.models)
        yield from across(report, caption, ["Method"], [("", rows)], [*measures, MeasureColumns("accuracy")])
    yield from _forest(report)


def build_rebalancing_section(report: Report) -> Iterator[Block]:
    return headed("Corrections for class imbalance", _body(report))
