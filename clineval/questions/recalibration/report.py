"""Report recalibrated probabilities beside the originals, and the corrections for class imbalance."""

from collections.abc import Iterator
from functools import partial

from clineval.questions.probabilities.report_calibration import draw_calibration_curves
from clineval.questions.probabilities.results import ProbabilityFinding
from clineval.report.blocks import Block, Figure, ReportTable
from clineval.report.figures.charts import (
    build_figures,
    build_frame,
    declare_figure,
    qualify_title,
)
from clineval.report.figures.forest import ForestColumn, ForestRow, lay_out_forest
from clineval.report.findings import add_value, describe_each_cohort
from clineval.report.phrases import Phrase, format_cohort, name_estimate, name_rater, phrase
from clineval.report.references import Citations
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.tables import (
    Caption,
    MeasureColumns,
    RowSource,
    build_class_rows,
    build_rater_rows,
    tabulate_across,
)
from clineval.results.finished import Cohort
from clineval.results.keys import View

_OVERALL_METRICS = ("macro_auroc", "scaled_brier", "log_loss", "top_call_oe_ratio", "balanced_accuracy")
_PRIOR_CORRECTED = "Prior-corrected"
_REFITTED = "Refitted"
_FIGURE_QUALIFIERS = {_PRIOR_CORRECTED: "after the prior correction", _REFITTED: "after refitting"}
_IDEAL_BY_CONSTRUCTION = (
    "Refitting brings each O:E to 1 and each intercept to 0 by construction, so these are not given after it."
)

SAERENS_2002 = (
    "Saerens M, Latinne P, Decaestecker C. Adjusting the outputs of a classifier to new a priori "
    "probabilities: a simple procedure. Neural Comput 2002;14:21–41."
)


def _has_prior_correction(report: Report) -> bool:
    lock, options = report.results.lock, report.results.options
    if lock and options.locked:
        recalibrations = filter(None, (model.recalibration for model in lock.models.values()))
        return any(recalibration.power is None for recalibration in recalibrations)
    return bool(options.training_mix)


def _is_recalibrated_as_tuned(report: Report, cohort: Cohort) -> bool:
    """Return whether the cohort's recalibration was made on other patients."""
    lock = report.results.lock
    return bool(report.results.options.locked or (lock and lock.made_on.cohort != cohort.name))


def _name_views(report: Report, cohort: Cohort) -> dict[View, str]:
    """Return titles for the original probabilities and each recalibration, all under the same class mix."""
    first_title = _PRIOR_CORRECTED if _has_prior_correction(report) else _REFITTED
    titles: dict[View, str] = {"recalibrated": first_title, "refitted": _REFITTED}
    titles = {view: title for view, title in titles.items() if view in cohort.views}
    original = cohort.before_recalibration if titles else ""
    return {original: "Original", **titles}


def _describe_target_mix(report: Report) -> str:
    has_target = any(cohort.before_recalibration == "target" for cohort in report.cohorts)
    return "Where there are results under a target mix, all results here are under it." if has_target else ""


def _build_overall_table(report: Report) -> Iterator[ReportTable]:
    pairs = [(model.cohort, model.rater) for model in report.all_models if model.has_probabilities]
    groups = []
    for model in report.name_subjects(pairs):
        views = _name_views(report, model.cohort)
        rows = [RowSource([title], partial(model.get, view=view)) for view, title in views.items()]
        groups.append((model.name, rows))
    as_tuned = any(_is_recalibrated_as_tuned(report, cohort) for cohort in report.cohorts)
    source = "Test cohorts use the recalibration fitted on the tuning cohort." if as_tuned else ""
    text = join_sentences(
        "The predictions follow the new probabilities.", source, _describe_target_mix(report)
    )
    caption = Caption("recalibration", "Results before and after recalibration", text)
    return tabulate_across(
        report, caption, ["Probabilities"], groups, list(map(MeasureColumns, _OVERALL_METRICS))
    )


def _build_class_table(report: Report, subject: Subject) -> Iterator[ReportTable]:
    views = _name_views(report, subject.cohort)
    is_fitted_here = _REFITTED in views.values() and not _is_recalibrated_as_tuned(report, subject.cohort)
    if is_fitted_here:
        unfitted = {view: title for view, title in views.items() if title != _REFITTED}
        views_by_metric = {"oe_ratio": unfitted, "calibration_slope": views}
    else:
        views_by_metric = {"oe_ratio": views, "calibration_intercept": views}
    measures = []
    for metric, shown in views_by_metric.items():
        spanner = report.title_of(report.results.get_metric(metric, per_class=True))
        for view, title in shown.items():
            measures.append(MeasureColumns(metric, title=title, keys={"view": view}, spanner=spanner))
    title = qualify_title("Calibration by class, before and after", subject.name)
    text = join_sentences(
        report.say("results of {whose}.", whose=subject.description),
        _IDEAL_BY_CONSTRUCTION if is_fitted_here else "",
        _describe_target_mix(report),
    )
    ((_, rows),) = build_class_rows([subject], with_cases=True)
    caption = Caption("class-recalibration", title, text, expects=("models", "classes"))
    return tabulate_across(report, caption, ["Class"], [("", rows)], measures)


def _build_recalibration_blocks(report: Report) -> Iterator[Block]:
    views = max((_name_views(report, cohort) for cohort in report.cohorts), key=len)
    _original, *recalibrated_views = views
    if not recalibrated_views:
        return
    yield from _build_overall_table(report)
    for subject in report.subjects_with_probabilities:
        yield from _build_class_table(report, subject)
    for view in recalibrated_views:
        for subject in report.subjects_with_probabilities:
            if subject.get_key(view) in report.results.curves:
                yield from draw_calibration_curves(report, subject, view, _FIGURE_QUALIFIERS[views[view]])


def build_recalibration_section(report: Report) -> Iterator[Block]:
    """Yield the section on the probabilities before and after recalibration, if there was any."""
    return add_heading("Recalibration", _build_recalibration_blocks(report))


def describe_recalibration(report: Report) -> list[Phrase]:
    """Return the sentence that opens the section: the scaled Brier score before and after."""

    def describe(lead: Subject) -> Phrase | None:
        before = lead.get_defined("scaled_brier", view=lead.cohort.before_recalibration)
        after = lead.get_defined("scaled_brier", view="recalibrated")
        if not (before and after):
            return None
        claim = phrase("recalibration changed the scaled Brier score of {who}", who=name_rater(lead.rater))
        return add_value(claim, phrase("from {before:value} to {after}", before=before, after=after))

    return describe_each_cohort(report.of_tests, describe)


def describe_rebalancing(report: Report) -> list[Phrase]:
    """Return the sentences that open the section: how far the methods differ in two measures."""

    def describe(lead: Subject) -> Iterator[Phrase]:
        for metric in ("balanced_accuracy", "scaled_brier"):
            rows = [row for name in lead.cohort.models if (row := lead.get_defined(metric, rater=name))]
            if rows:
                low, high = (pick(rows, key=lambda row: row.estimate) for pick in (min, max))
                pattern = "{what} ranged from {low} for {worst} to {high} for {best}"
                names = {"worst": name_rater(low.key.rater), "best": name_rater(high.key.rater)}
                yield phrase(pattern, what=name_estimate(low), low=low, high=high, **names)

    return describe_each_cohort(report, describe)


def _list_rebalancing_columns(report: Report) -> dict[Cohort, list[MeasureColumns]]:
    """Return the measures to show for each cohort in which corrections for class imbalance were compared."""
    columns = {}
    for cohort in report.cohorts:
        for finding in report.results.get_findings(ProbabilityFinding.CORRECTIONS, cohort):
            for rare_class in finding.names:
                title = f"Calibration intercept, class {rare_class}"
                columns[cohort] = [
                    MeasureColumns("macro_auroc", title="Macro AUROC"),
                    MeasureColumns("calibration_intercept", title=title, keys={"label": rare_class}),
                    MeasureColumns("scaled_brier", title="Scaled Brier score"),
                    MeasureColumns("balanced_accuracy", title="Balanced accuracy"),
                ]
    return columns


@declare_figure("rebalancing", "a result of compare_rebalancing")
def _draw_rebalancing(report: Report) -> Iterator[Figure]:
    caption = (
        f"Out-of-fold results under each correction, with {report.level} confidence intervals. The "
        "macro AUROC (area under the receiver operating characteristic curve) measures discrimination. "
        "An intercept under 0 means that this rare class is over-predicted. Balanced accuracy can rise "
        "while the probabilities get worse."
    )
    for cohort, measures in _list_rebalancing_columns(report).items():
        views = _name_views(report, cohort)
        rows = []
        for model in cohort.models:
            get = report.get_subject(cohort, model).get
            cells = [[get(column.metric, view=view, **column.keys) for view in views] for column in measures]
            rows.append(ForestRow(model, cells))
        # Only the intercept has keys, and its ideal value is 0.
        columns = [ForestColumn(column.title, guide=0 if column.keys else None) for column in measures]
        heading = format_cohort(cohort.name)
        legend = list(views.values()) if len(views) > 1 else ()
        charts = lay_out_forest(build_frame(report, heading, legend), rows, columns)
        title = qualify_title("Discrimination, calibration and balanced accuracy by method", heading)
        yield from build_figures("rebalancing", title, charts, caption)


def _build_rebalancing_blocks(report: Report) -> Iterator[Block]:
    for cohort, measures in _list_rebalancing_columns(report).items():
        title = qualify_title("Results by method", format_cohort(cohort.name))
        caption = Caption("corrections", title, "Out-of-fold results.", expects=("models",))
        rows = build_rater_rows(report, cohort, cohort.models)
        yield from tabulate_across(
            report, caption, ["Method"], [("", rows)], [*measures, MeasureColumns("accuracy")]
        )
    yield from _draw_rebalancing(report)


def build_rebalancing_section(report: Report) -> Iterator[Block]:
    """Yield the section on what each correction for class imbalance does to one model."""
    return add_heading("Corrections for class imbalance", _build_rebalancing_blocks(report))


def describe_recalibration_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on the prior correction and on refitting."""
    if not any("recalibrated" in cohort.views for cohort in report.cohorts):
        return
    options = report.results.options
    is_tuned = report.results.lock and (options.locked or len(report.cohorts) > 1)
    if _has_prior_correction(report):
        default_mix = "that of the tuning cohort" if is_tuned else "the study's own"
        yield (
            f"The prior correction moved the probabilities by Bayes' rule {cite(SAERENS_2002)} from the "
            f"training mix to the target mix or, without one, {default_mix}."
        )
    if options.recalibrate or not _has_prior_correction(report):
        yield (
            "Recalibration fitted an intercept for each class and one temperature. The intercepts had a weak "
            "normal prior, and the intervals treat the fits as given."
        )
        if is_tuned:
            yield "Test cohorts used the fit from the tuning cohort."
        if not options.locked:
            opening = "Within that cohort it" if is_tuned else "It"
            yield (
                f"{opening} was cross-fitted, so that each patient's probabilities come from a fit to other "
                "patients."
            )
    yield "After recalibration, each prediction is the most probable class."
