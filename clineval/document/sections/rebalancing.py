"""What each correction for class imbalance does to one model."""

from collections.abc import Iterator
from functools import partial

from clineval.analyses.findings.cohort import Cohort
from clineval.document.blocks import Block, Figure, Table
from clineval.document.charts import figures, frame, key_of, titled
from clineval.document.figures.forest import Strip, Tree, draw_forest
from clineval.document.report import Report, cohort_title, headed
from clineval.document.sections.recalibration import view_names
from clineval.document.tables import Field, Heads, across
from clineval.measures.sample import FEW_CASES


def _rare_class(cohort: Cohort) -> str:
    """The rarest class that has enough cases to show its calibration."""
    sizes = {
        name: size for name, size in zip(cohort.cases.classes, cohort.cases.class_sizes, strict=True) if size
    }
    enough = {name: size for name, size in sizes.items() if size >= FEW_CASES}
    return min(enough if len(enough) > 1 else sizes, key=sizes.__getitem__)


def _fields(cohort: Cohort) -> list[Field]:
    rare = _rare_class(cohort)
    return [
        Field("macro_auroc", title="Macro AUROC"),
        Field("calibration_intercept", title=f"Calibration intercept, class {rare}", keys={"label": rare}),
        Field("scaled_brier", title="Scaled Brier score"),
        Field("balanced_accuracy", title="Balanced accuracy"),
    ]


def _cohorts(report: Report) -> list[Cohort]:
    return list(report.cohorts) if report.results.study.model_kind == "rebalancing" else []


def method_figures(report: Report) -> Iterator[Figure]:
    for cohort in _cohorts(report):
        views, fields = view_names(cohort), _fields(cohort)
        trees = [
            Tree(
                name,
                [
                    [cohort.get(each.metric, name, view=view, **each.keys) for view in views]
                    for each in fields
                ],
            )
            for name in cohort.models
        ]
        strips = [Strip(each.title, guide=0 if each.keys else None) for each in fields]
        key = key_of(list(views.values())) if len(views) > 1 else ()
        caption = (
            f"Out-of-fold results under each correction, with {report.level} confidence intervals. The "
            "macro AUROC (area under the receiver operating characteristic curve) measures discrimination. "
            "An intercept under 0 means that this rare class is over-predicted. Balanced accuracy can rise "
            "while the probabilities get worse."
        )
        drawings = draw_forest(frame(report, cohort_title(cohort), key), trees, strips)
        title = titled("Discrimination, calibration and balanced accuracy by method", cohort_title(cohort))
        yield from figures("rebalancing", title, drawings, caption)


def _method_table(report: Report, cohort: Cohort) -> Iterator[Table]:
    lines = [([name], partial(cohort.get, rater=name)) for name in cohort.models]
    caption = report.say("out-of-fold results on {count} cases.", count=len(cohort.cases))
    heads = Heads("corrections", titled("Results by method", cohort_title(cohort)), caption)
    return across(report, heads, ["Method"], [("", lines)], [*_fields(cohort), Field("accuracy")])


def _body(report: Report) -> Iterator[Block]:
    for cohort in _cohorts(report):
        yield from _method_table(report, cohort)
    yield from method_figures(report)


def blocks(report: Report) -> Iterator[Block]:
    return headed("Corrections for class imbalance", _body(report))
