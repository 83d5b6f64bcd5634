"""Results under the class mix where the model will be used."""

from collections.abc import Iterator
from functools import partial

from clineval.questions.target_mix.results import MixFinding
from clineval.report.blocks import Block
from clineval.report.phrases import Phrase, clauses, phrase, some, which_cohort
from clineval.report.references import Citations
from clineval.report.report import Report, Subject, headed, sentences
from clineval.report.statement import Priority, Statement, found, in_each
from clineval.report.tables import Caption, MeasureColumns, RowSource, across, class_rows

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


def build_target_mix_section(report: Report) -> Iterator[Block]:
    subjects = [each for each in report.subjects if "target" in each.cohort.views]
    return headed("Target mix", _body(report, subjects) if subjects else ())


def _share_of_mix(lead: Subject) -> Phrase | None:
    target = next((each for each in lead.results.cohorts if each.name == lead.results.target_cohort), None)
    own, other = lead.defined("accuracy"), target and lead.defined("accuracy", group=target.group)
    reweighted, effect = (lead.defined(name, view="target") for name in ("accuracy", "mix_effect"))
    if not (target and own and other and reweighted and effect):
        return None
    return phrase(
        "accuracy was {own:value}, and would be {reweighted:value} with the class mix of {target}, where it "
        "was {other:value}: the mix alone accounts for a change of {effect}",
        own=own,
        reweighted=reweighted,
        other=other,
        target=which_cohort(target.name),
        effect=effect,
    )


def _lacks_target_classes(lead: Subject) -> Phrase | None:
    pattern = "there is no case of {names}, so there are no results under the target mix"
    return clauses(
        [phrase(pattern, names=some(each.names)) for each in found(lead, MixFinding.LACKS_TARGET_CLASSES)]
    )


def describe_target_mix(report: Report) -> Iterator[Statement]:
    """Yield the findings on the effect of the class mix, and on classes that the target mix needs in vain."""
    yield Statement("Class mix", Priority.CLASS_MIX, in_each(report, _share_of_mix), shown_in=("target-mix",))
    yield Statement("Target mix", Priority.TARGET_MIX, in_each(report, _lacks_target_classes))


def describe_target_mix_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on reweighting to a target mix."""
    if any("target" in cohort.views for cohort in report.cohorts):
        yield (
            "For the target mix, the cases of each true class were reweighted to its share, which was held "
            "fixed."
        )
    if report.results.has_any("mix_effect"):
        yield "The interval for the effect of the class mix draws the patients of both cohorts."
