"""Results under the class mix where the model will be used."""

from collections.abc import Iterator
from functools import partial

from clineval.analyses.findings.phrases import phrase, which_cohort
from clineval.document.blocks import Block
from clineval.document.report import Report, Subject, headed
from clineval.document.tables import Field, Heads, across, class_lines

_VIEWS = {"": "Study mix", "target": "Target mix"}
_OVERALL = ("accuracy", "macro_ppv", "kappa", "scaled_brier", "top_call_oe_ratio")


def _body(report: Report, subjects: list[Subject]) -> Iterator[Block]:
    mix = report.results.study.target_mix
    target = (
        phrase("the class mix of {cohort}", cohort=which_cohort(mix))
        if isinstance(mix, str)
        else phrase("the authors' target mix")
    )
    opening = report.say(
        "results of {whose}, with the true classes reweighted to {target}.",
        whose=report.whose(subjects),
        target=target,
    )
    groups = [
        (each.name, [([name], partial(each.get, view=view)) for view, name in _VIEWS.items()])
        for each in subjects
    ]
    heads = Heads(
        "target-mix",
        "Results under the target mix",
        f"{opening} The sensitivity of each class does not change.",
    )
    yield from across(report, heads, ["Class mix"], groups, [Field(name) for name in _OVERALL])

    target_view = {"view": "target"}
    fields = [
        Field("prevalence", ["fraction"], "Cases", spanner=_VIEWS[""]),
        Field("ppv", spanner=_VIEWS[""]),
        *(
            Field(name, keys=target_view, spanner=_VIEWS["target"])
            for name in ("prevalence", "ppv", "npv", "oe_ratio")
        ),
    ]
    rest = " Net benefit and the calibration fits under this mix are in results.csv." * bool(
        report.with_probabilities
    )
    if report.computed & {"ppv", "npv", "oe_ratio"}:
        heads = Heads("class-target-mix", "Results by class under the target mix", opening + rest)
        yield from across(report, heads, ["Class"], class_lines(subjects, with_cases=True), fields)


def blocks(report: Report) -> Iterator[Block]:
    subjects = [each for each in report.subjects if "target" in each.cohort.population.views]
    return headed("Target mix", _body(report, subjects) if subjects else ())
