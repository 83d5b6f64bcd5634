"""Results under the class mix where the model will be used."""

from collections.abc import Iterator
from functools import partial

from clineval.document.blocks import Block
from clineval.document.phrases import phrase, which_cohort
from clineval.document.report import Report, Subject, headed, sentences
from clineval.document.tables import Caption, MeasureColumns, RowSource, across, class_rows

_VIEWS = {"": "Study mix", "target": "Target mix"}
_OVERALL = ("accuracy", "macro_ppv", "kappa", "scaled_brier", "top_call_oe_ratio")


def _body(report: Report, subjects: list[Subject]) -> Iterator[Block]:
    cohort = report.results.target_cohort
    opening = report.say(
        "results of {whose}, with the true classes reweighted to {target}.",
        whose=report.whose(subjects),
        target=phrase("the class mix of {cohort}", cohort=which_cohort(cohort))
        if cohort
        else "the authors' target mix",
    )
    groups = [
        (each.name, [RowSource([name], partial(each.get, view=view)) for view, name in _VIEWS.items()])
        for each in subjects
    ]
    # The only cohort that these tables lack is the target itself, which the caption names.
    text = f"{opening} The sensitivity of each class does not change."
    caption = Caption("target-mix", "Results under the target mix", text, expects=("models",))
    yield from across(report, caption, ["Class mix"], groups, list(map(MeasureColumns, _OVERALL)))

    measures = [
        MeasureColumns("prevalence", ["fraction"], "Cases", spanner=_VIEWS[""]),
        MeasureColumns("ppv", spanner=_VIEWS[""]),
        *(
            MeasureColumns(name, keys={"view": "target"}, spanner=_VIEWS["target"])
            for name in ("prevalence", "ppv", "npv", "oe_ratio")
        ),
    ]
    rest = "Net benefit and the calibration fits under this mix are in results.csv."
    if report.results.computed & {"ppv", "npv", "oe_ratio"}:
        text = sentences(opening, rest if report.with_probabilities else "")
        caption = Caption(
            "class-target-mix", "Results by class under the target mix", text, expects=("models", "classes")
        )
        yield from across(report, caption, ["Class"], class_rows(subjects, with_cases=True), measures)


def blocks(report: Report) -> Iterator[Block]:
    subjects = [each for each in report.subjects if "target" in each.cohort.views]
    return headed("Target mix", _body(report, subjects) if subjects else ())
