"""Recalibrated probabilities, beside the originals."""

from collections.abc import Iterator
from functools import partial

from clineval.questions.probabilities.report_calibration import figures_of
from clineval.report.blocks import Block, Table
from clineval.report.figures.charts import titled
from clineval.report.references import Citations
from clineval.report.report import Report, headed, sentences
from clineval.report.tables import Caption, MeasureColumns, RowSource, across, class_rows
from clineval.results.finished import Cohort
from clineval.results.keys import View

_OVERALL = ("macro_auroc", "scaled_brier", "log_loss", "top_call_oe_ratio", "balanced_accuracy")
_BY_CONSTRUCTION = (
    "Refitting brings each O:E to 1 and each intercept to 0 by construction, so these are not given after it."
)
_AFTER = {"Prior-corrected": "after the prior correction", "Refitted": "after refitting"}

SAERENS_2002 = (
    "Saerens M, Latinne P, Decaestecker C. Adjusting the outputs of a classifier to new a priori "
    "probabilities: a simple procedure. Neural Comput 2002;14:21–41."
)


def view_names(report: Report, cohort: Cohort) -> dict[View, str]:
    """The original probabilities and each recalibration of them, all under the same class mix."""
    first = "Prior-corrected" if corrects_the_prior(report) else "Refitted"
    names: dict[View, str] = {"recalibrated": first, "refitted": "Refitted"}
    adjusted = {view: name for view, name in names.items() if view in cohort.views}
    return {cohort.before_recalibration if adjusted else "": "Original", **adjusted}


def _is_as_tuned(report: Report, cohort: Cohort) -> bool:
    """Whether its recalibration was made on other patients."""
    lock = report.results.lock
    return bool(report.results.options.locked or (lock and lock.made_on.cohort != cohort.name))


def _mix_note(report: Report) -> str:
    targeted = any(cohort.before_recalibration == "target" for cohort in report.cohorts)
    return "Where there are results under a target mix, all results here are under it." if targeted else ""


def _overall(report: Report) -> Iterator[Table]:
    models = report.named((each.cohort, each.rater) for each in report.every_model if each.has_probabilities)
    groups = [
        (
            each.name,
            [
                RowSource([name], partial(each.get, view=view))
                for view, name in view_names(report, each.cohort).items()
            ],
        )
        for each in models
    ]
    as_tuned = any(_is_as_tuned(report, each) for each in report.cohorts)
    source = "The cohorts that test it take the recalibration of the tuning cohort." if as_tuned else ""
    text = sentences("The predictions follow the new probabilities.", source, _mix_note(report))
    caption = Caption("recalibration", "Results before and after recalibration", text)
    return across(report, caption, ["Probabilities"], groups, list(map(MeasureColumns, _OVERALL)))


def _by_class(report: Report) -> Iterator[Table]:
    for subject in report.with_probabilities:
        views = view_names(report, subject.cohort)
        is_as_tuned = _is_as_tuned(report, subject.cohort)
        unfitted = {view: name for view, name in views.items() if name != "Refitted" or is_as_tuned}
        measures = [
            MeasureColumns(
                metric,
                title=name,
                keys={"view": view},
                spanner=report.title_of(report.results.metric(metric, per_class=True)),
            )
            for metric, shown in (
                ("oe_ratio", unfitted),
                ("calibration_intercept", unfitted) if unfitted == views else ("calibration_slope", views),
            )
            for view, name in shown.items()
        ]
        title = titled("Calibration by class, before and after", subject.name)
        text = sentences(
            report.say("results of {whose}.", whose=subject.described),
            "" if unfitted == views else _BY_CONSTRUCTION,
            _mix_note(report),
        )
        ((_, rows),) = class_rows([subject], with_cases=True)
        caption = Caption("class-recalibration", title, text, expects=("models", "classes"))
        yield from across(report, caption, ["Class"], [("", rows)], measures)


def _body(report: Report, views: dict[View, str]) -> Iterator[Block]:
    yield from _overall(report)
    yield from _by_class(report)
    for view, name in list(views.items())[1:]:
        for subject in report.with_probabilities:
            if subject.place(view) in report.results.curves:
                yield from figures_of(report, subject, view, _AFTER[name])


def build_recalibration_section(report: Report) -> Iterator[Block]:
    views = max((view_names(report, each) for each in report.cohorts), key=len)
    return headed("Recalibration", _body(report, views) if len(views) > 1 else ())


def corrects_the_prior(report: Report) -> bool:
    lock, options = report.results.lock, report.results.options
    if lock and options.locked:
        return any(each.recalibration and each.recalibration.power is None for each in lock.models.values())
    return bool(options.training_mix)


def of_recalibration(report: Report, cite: Citations) -> Iterator[str]:
    lock, options = report.results.lock, report.results.options
    if not any("recalibrated" in cohort.views for cohort in report.cohorts):
        return
    is_tuned = lock and (options.locked or len(report.cohorts) > 1)
    if corrects_the_prior(report):
        own = "that of the tuning cohort" if is_tuned else "the study's own"
        yield (
            f"The prior correction moved the probabilities by Bayes' rule {cite(SAERENS_2002)} from the "
            f"training mix to the target mix or, without one, {own}."
        )
    if options.recalibrate or not corrects_the_prior(report):
        yield (
            "Recalibration fitted an intercept for each class and one temperature; the intercepts had a weak "
            "normal prior, and the intervals treat the fits as given."
        )
        if is_tuned:
            yield "The cohorts that test it took the fit to the tuning cohort."
        if not options.locked:
            where = "Within that cohort it" if is_tuned else "It"
            yield (
                f"{where} was cross-fitted, so that each patient's probabilities come from a fit to other "
                "patients."
            )
    yield "After recalibration, each prediction is the most probable class."
