"""Report the results under the class mix where the model will be used."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from clineval.questions.target_mix.results import MixFinding
from clineval.report.blocks import Block, ReportTable
from clineval.report.descriptions import describe_result
from clineval.report.findings import Priority, Statement, describe_each_cohort, get_findings
from clineval.report.phrases import Phrase, abridge, name_cohort, phrase
from clineval.report.references import Citations
from clineval.report.report import Report, Subject, add_heading
from clineval.report.tables import Caption, MeasureColumns, RowSource, build_class_rows, tabulate_across

_VIEW_TITLES = {"": "Study mix", "target": "Target mix"}
_OVERALL_METRICS = ("accuracy", "macro_ppv", "kappa", "scaled_brier", "top_call_oe_ratio")
_CLASS_METRICS = ("ppv", "npv", "oe_ratio")


def build_target_mix_section(report: Report) -> Iterator[Block]:
    """Yield the section's heading and tables, for the cohorts that were reweighted."""
    subjects = [subject for subject in report.subjects if "target" in subject.cohort.views]
    if subjects:
        tables = chain(_build_overall_table(report, subjects), _build_class_table(report, subjects))
        yield from add_heading("Target mix", tables)


# Tables. Their captions expect no other cohort: the only one they lack is the target, which the text names.


def _build_overall_table(report: Report, subjects: Sequence[Subject]) -> Iterator[ReportTable]:
    groups = []
    for subject in subjects:
        rows = [RowSource([title], partial(subject.get, view=view)) for view, title in _VIEW_TITLES.items()]
        groups.append((subject.name, rows))
    measures = [MeasureColumns(metric) for metric in _OVERALL_METRICS]
    text = _describe_reweighting(report, subjects) + " The sensitivity of each class does not change."
    caption = Caption("target-mix", "Results under the target mix", text, expects=("models",))
    yield from tabulate_across(report, caption, ["Class mix"], groups, measures)


def _build_class_table(report: Report, subjects: Sequence[Subject]) -> Iterator[ReportTable]:
    if not report.results.has_any(*_CLASS_METRICS):
        return
    measures = [
        MeasureColumns("prevalence", ["fraction"], report.words("$Cases"), spanner=_VIEW_TITLES[""]),
        MeasureColumns("ppv", spanner=_VIEW_TITLES[""]),
    ]
    for metric in ("prevalence", *_CLASS_METRICS):
        measures.append(MeasureColumns(metric, keys={"view": "target"}, spanner=_VIEW_TITLES["target"]))
    text = _describe_reweighting(report, subjects)
    if report.subjects_with_probabilities:
        text += " Net benefit and the calibration fits under this mix are in results.csv."
    title = "Results by class under the target mix"
    caption = Caption("class-target-mix", title, text, expects=("models", "classes"))
    yield from tabulate_across(
        report, caption, ["Class"], build_class_rows(subjects, with_cases=True), measures
    )


def _describe_reweighting(report: Report, subjects: Sequence[Subject]) -> str:
    target = phrase("the authors' target mix")
    if cohort := report.results.target_cohort:
        target = phrase("the class mix of {cohort}", cohort=name_cohort(cohort))
    pattern = "results of {whose}, with the true classes reweighted to {target}."
    return report.say(pattern, whose=report.describe_subjects(subjects), target=target)


# Findings and methods


def describe_main_results(report: Report) -> list[Phrase]:
    """Return the sentence that opens the section, unless a finding on the effect of the mix does."""
    if describe_each_cohort(report, _describe_mix_effect):
        return []
    return describe_result(
        report.of_tests, "under the target mix, the {what} of {who} was", "accuracy", view="target"
    )


def describe_target_mix(report: Report) -> Iterator[Statement]:
    """Yield the findings on the effect of the class mix, and on classes of the target that have no case."""
    effects = describe_each_cohort(report, _describe_mix_effect)
    yield Statement("Class mix", Priority.CLASS_MIX, [], shown_in=("target-mix",), details=effects)
    yield Statement("Target mix", Priority.TARGET_MIX, describe_each_cohort(report, _describe_absent_classes))


def _describe_mix_effect(lead: Subject) -> Phrase | None:
    cohorts = {cohort.name: cohort for cohort in lead.results.cohorts}
    if lead.results.target_cohort not in cohorts:
        return None
    target = cohorts[lead.results.target_cohort]
    observed = lead.get_defined("accuracy")
    reweighted = lead.get_defined("accuracy", view="target")
    effect = lead.get_defined("mix_effect", view="target")
    if not (observed and reweighted and effect):
        return None
    return phrase(
        "reweighting to the class mix of {target} changed accuracy from {observed:value} to "
        "{reweighted:value} (difference {effect})",
        observed=observed,
        reweighted=reweighted,
        target=name_cohort(target.name),
        effect=effect,
    )


def _describe_absent_classes(lead: Subject) -> list[Phrase]:
    pattern = "there was no $case of {names}, so there are no results under the target mix"
    findings = get_findings(lead, MixFinding.LACKS_TARGET_CLASSES)
    return [phrase(pattern, names=abridge(finding.names)) for finding in findings]


def describe_target_mix_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on reweighting to a target mix."""
    if any("target" in cohort.views for cohort in report.cohorts):
        yield report.words(
            "For the target mix, the $cases of each true class were reweighted to a fixed proportion."
        )
    if report.results.has_any("mix_effect"):
        yield "The interval for the effect of the class mix resampled the patients of both cohorts."
