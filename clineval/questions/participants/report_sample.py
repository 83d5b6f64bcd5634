"""Sentences on who was studied, which the summary, the main text and the section on participants share."""

from collections import Counter
from collections.abc import Sequence

from clineval.questions.groups.results import GroupFinding
from clineval.report.findings import add_value, describe_each_cohort
from clineval.report.phrases import (
    Phrase,
    abridge,
    count_in_words,
    describe_range,
    describe_size,
    describe_tuning_use,
    name_cohort,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.report import INTERVALS_OF_RUNS, Report, Subject
from clineval.results.summaries import Size


def describe_total(report: Report, sizes: Sequence[Size]) -> Phrase:
    """Return the cases of several cohorts together, with their patients unless some are in several."""
    cases = sum(size.cases for size in sizes)
    patients = sum(size.patients for size in sizes)
    if patients == cases or report.results.get_findings(GroupFinding.SHARED_PATIENTS):
        return pluralize(cases, "$case")
    return phrase(
        "{cases} from {patients}", cases=pluralize(cases, "$case"), patients=pluralize(patients, "patient")
    )


def describe_sample(report: Report) -> list[Phrase]:
    """Return a sentence on the cases and patients of the cohorts, and one on any classes."""
    cohorts = report.cohorts
    pattern = "{size} in {cohort}" if cohorts[0].name else "{size}"
    sizes = [
        phrase(pattern, size=describe_size(cohort.size), cohort=name_cohort(cohort.name))
        for cohort in cohorts
    ]
    if len(cohorts) > 2:
        sizes = [
            phrase(
                "{size} in {cohorts}",
                size=describe_total(report, [cohort.size for cohort in cohorts]),
                cohorts=count_in_words(len(cohorts), "cohort"),
            )
        ]
    return [phrase("the analysis included {sizes}", sizes=sizes), *_describe_classes(report)]


def _describe_classes(report: Report) -> list[Phrase]:
    sizes = [count for cohort in report.cohorts for count in cohort.size.classes.values()]
    if not (report.results.has_reference and sizes):
        return []
    labels = {label for cohort in report.cohorts for label in cohort.size.classes}
    if label := report.positive_class:
        count = sum(cohort.size.classes.get(label, 0) for cohort in report.cohorts)
        other = [name for name in report.results.size.classes if name != label]
        rest = sum(sizes) - count
        pattern = "the reference diagnosis was {label} in {cases} and {other} in {rest}"
        return [phrase(pattern, label=label, cases=pluralize(count, "$case"), other=other, rest=rest)]
    pattern = (
        "there was {classes}, with {sizes} "
        if len(labels) == 1
        else "there were {classes}, each with {sizes} "
    )
    pattern += "$case" if max(sizes) == 1 else "$cases"
    pattern += " per cohort" if len(report.cohorts) > 1 else ""

    def describe_fewer(lead: Subject) -> Phrase | None:
        count = len(lead.cohort.size.classes)
        claim = Phrase("macro averages covered only")
        return (
            add_value(claim, count_in_words(count, "class", "classes")) if 0 < count < len(labels) else None
        )

    fewer = describe_each_cohort(report, describe_fewer)
    pattern += " where present" if fewer else ""
    classes = count_in_words(len(labels), "class", "classes")
    return [phrase(pattern, classes=classes, sizes=describe_range(sizes)), *fewer]


def describe_tuning_cohort(report: Report) -> list[Phrase]:
    """Return the sentence on a cohort that is no test, if there is one."""
    return [describe_tuning_use(cohort.name) for cohort in report.cohorts if cohort.is_tuning and cohort.name]


def describe_runs(report: Report) -> list[Phrase]:
    """Return the sentences on results that are means over runs, if any are."""
    models = report.models_with_runs
    if not models:
        return []
    is_everyone = len(models) == len(report.all_models) and not report.results.list_raters("reader")
    means = phrase(
        ("results" if is_everyone else "results of {who}") + " are means over {runs} runs",
        who=list(map(name_rater, dict.fromkeys(model.rater for model in models))),
        runs=describe_range([len(model.facts.runs) for model in models]),
    )
    return [means, Phrase(INTERVALS_OF_RUNS)]


def describe_unequal_models(report: Report) -> list[Phrase]:
    """Return sentences on the models' own numbers of cases, if any was not given them all."""
    models = [model for model in report.all_models if model.cohort in report.test_cohorts]
    counts: Counter[str] = Counter()
    for model in models:
        counts[model.rater] += model.size.cases
    if all(model.size.cases == model.cohort.size.cases for model in models):
        return []
    parts = [
        phrase("{cases} for {who}", cases=pluralize(count, "$case"), who=name_rater(name))
        for name, count in counts.items()
    ]
    sentence = phrase("predictions were available in {parts}", parts=abridge(parts, 3))
    return [sentence, Phrase("comparisons used shared $cases")] if len(counts) > 1 else [sentence]
