"""Recalibrated probabilities, beside the originals."""

from collections.abc import Iterator
from functools import partial

from clineval.analyses.findings.cohort import Cohort
from clineval.document.blocks import Block, Table
from clineval.document.charts import titled
from clineval.document.report import Report, headed, subjects_of
from clineval.document.sections import calibration
from clineval.document.tables import Field, Heads, across, class_lines

_OVERALL = ("macro_auroc", "scaled_brier", "log_loss", "top_call_oe_ratio", "balanced_accuracy")


def view_names(cohort: Cohort) -> dict[str, str]:
    """The original probabilities and each recalibration of them, all under the same class mix."""
    views = cohort.population.views
    kinds = ["Prior-corrected"] * (cohort.results.study.training_mix is not None) + ["Refitted"]
    adjusted = dict(
        zip((view for view in ("recalibrated", "refitted") if view in views), kinds, strict=False)
    )
    return {"target" if "target" in views and adjusted else "": "Original"} | adjusted


def _mix_note(report: Report) -> str:
    targeted = any("target" in cohort.population.views for cohort in report.cohorts)
    return " Where there is a target mix, all results here are under it." * targeted


def _overall(report: Report) -> Iterator[Table]:
    pairs = [
        (cohort, name)
        for cohort in report.cohorts
        for name in cohort.models
        if cohort.sample(name, "probabilities")
    ]
    groups = [
        (
            each.name,
            [([name], partial(each.get, view=view)) for view, name in view_names(each.cohort).items()],
        )
        for each in subjects_of(pairs)
    ]
    heads = Heads(
        "recalibration",
        "Results before and after recalibration",
        "The calls follow the new probabilities." + _mix_note(report),
    )
    return across(report, heads, ["Probabilities"], groups, [Field(name) for name in _OVERALL])


def _by_class(report: Report) -> Iterator[Table]:
    for subject in report.with_probabilities:
        fields = [
            Field(metric, title=name, keys={"view": view}, spanner=title)
            for metric, title in (("oe_ratio", "O:E"), ("calibration_intercept", "Calibration intercept"))
            for view, name in view_names(subject.cohort).items()
        ]
        caption = report.say("results of {whose}." + _mix_note(report), whose=subject.described)
        heads = Heads(
            "class-recalibration", titled("Calibration by class, before and after", subject.name), caption
        )
        yield from across(
            report, heads, ["Class"], [("", class_lines([subject], with_cases=True)[0][1])], fields
        )


def _body(report: Report, views: dict[str, str]) -> Iterator[Block]:
    yield from _overall(report)
    yield from _by_class(report)
    for view, name in list(views.items())[1:]:
        yield from calibration.class_figures(
            report, view, "after refitting" if name == "Refitted" else "after the prior correction"
        )


def blocks(report: Report) -> Iterator[Block]:
    views = view_names(report.cohorts[0])
    return headed("Recalibration", _body(report, views) if len(views) > 1 else ())
