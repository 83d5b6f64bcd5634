"""Report how good the calls are, overall and class by class, with the findings and the methods text."""

from collections.abc import Iterator, Sequence

from clineval.questions.performance.report_figures import (
    build_confusion_matrices,
    build_confusions_table,
    describe_mean_counts,
    draw_class_forests,
)
from clineval.questions.performance.results import PerformanceFinding
from clineval.questions.summary.report import is_on_first_page
from clineval.report.blocks import Block, ReportColumn, ReportTable, Subhead
from clineval.report.cells import COUNTED, EstimateCell, build_count_cell
from clineval.report.findings import (
    Priority,
    Statement,
    add_consequences,
    add_evidence,
    describe_each_cohort,
    get_findings,
    mention_average_run,
)
from clineval.report.phrases import Phrase, abridge, join_clauses, name_rater, phrase, pluralize
from clineval.report.references import Citations
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.tables import (
    Caption,
    MeasureColumns,
    Row,
    build_class_rows,
    tabulate_across,
    tabulate_down,
    tabulate_rows,
)
from clineval.results.estimates import Key
from clineval.results.metrics import FEW_CASES

OPITZ_2019 = "Opitz J, Burst S. Macro F1 and Macro F1. arXiv:1911.03347; 2019."

_METRICS_IN_OTHER_SECTIONS = ("errors_within_family", "expected_cost", "constant_call_cost", "prevalence")
_RATE_METRICS = ("sensitivity", "specificity", "ppv", "npv")
_TWO_BY_TWO_METRICS = ("f1", "lr_positive", "lr_negative")
_TWO_BY_TWO_CELLS = ("TP", "FN", "FP", "TN")
_MAX_CLASSES_NAMED = 20  # of those that cannot be output, or are only predicted
_MAX_SMALL_CLASSES_NAMED = 2
_MAX_MODELS_NAMED = 3


def build_calls_section(report: Report) -> Iterator[Block]:
    """Yield the section's heading, the overall table, the confusion matrices and the results by class."""
    if report.subjects_with_calls:
        title = "Statistics by Class" if report.on_console else _name_calls(report)
        yield from add_heading(title, _build_exhibits(report))


def _build_exhibits(report: Report) -> Iterator[Block]:
    if not report.on_console:  # which has these results in caret's layout
        yield from _build_overall_table(report)
    yield from build_confusion_matrices(report, report.subjects_with_calls)
    title = "Sensitivity, specificity and predictive values"
    yield from _build_class_table(report, "class-calls", title, _RATE_METRICS)
    if not report.on_console and not is_on_first_page(report, "class-forest"):
        yield from draw_class_forests(report)
    yield from _build_two_by_two_table(report)

    # With two classes a call is an alert, and there is only one way to be wrong.
    has_many_classes = len(report.classes) > 2
    left_out = [*_RATE_METRICS, *_TWO_BY_TWO_METRICS, *_METRICS_IN_OTHER_SECTIONS, "answer_rate"]
    if has_many_classes:
        left_out += ["alert_rate", "alerts_per_case_found"]
    metrics = report.list_metrics("class", "calls", but=left_out)
    yield from _build_class_table(report, "class-further-calls", "Further measures by class", metrics)
    if has_many_classes:
        yield from build_confusions_table(report, report.subjects_with_calls)


def _name_calls(report: Report) -> str:
    return "Predictions" if report.all_models else "Diagnoses"


def _has_abstentions(report: Report) -> bool:
    return any(subject.matrix.no_call for subject in report.subjects_with_calls)


# Tables


def _build_overall_table(report: Report) -> Iterator[ReportTable]:
    subjects = report.subjects_with_calls
    tests = []
    for subject in subjects:
        if accuracy := subject.get("accuracy"):
            pattern = "{accuracy:p} ({name})" if subject.name else "{accuracy:p}"
            tests.append(phrase(pattern, accuracy=accuracy, name=subject.name))
    pattern = "accuracy above the no-information rate, one-sided: {tests:clauses}."
    footnote = report.say(pattern, tests=tests) if tests else ""
    text = report.say("results of {whose}.", whose=report.describe_subjects(subjects))
    caption = Caption("overall-calls", f"{_name_calls(report)} over all classes", text, footnote)
    left_out = list(_METRICS_IN_OTHER_SECTIONS)
    if not _has_abstentions(report):
        left_out.append("answer_rate")
    metrics = report.list_metrics("overall", "calls", but=left_out)
    return tabulate_down(report, caption, metrics, [(subject.name, subject.get) for subject in subjects])


def _describe_one_vs_rest(report: Report) -> str:
    pattern = "each class against all the others, for {whose}."
    return report.say(pattern, whose=report.describe_subjects(report.subjects_with_calls))


def _build_class_table(
    report: Report, anchor: str, title: str, metrics: Sequence[str]
) -> Iterator[ReportTable]:
    measures = [MeasureColumns(metric, COUNTED) for metric in metrics]
    caption = Caption(anchor, title, _describe_one_vs_rest(report))
    return tabulate_across(report, caption, ["Class"], build_class_rows(report.subjects_with_calls), measures)


def _build_two_by_two_table(report: Report) -> Iterator[ReportTable]:
    metrics = [metric for metric in _TWO_BY_TWO_METRICS if metric in report.results.computed_metrics]
    rows: list[Row] = []
    keys = []
    for subject in report.subjects_with_calls:
        matrix = subject.matrix
        rows.append(Subhead(subject.name))
        for label, size in matrix.used_classes.items():
            index = matrix.classes.index(label)
            counts = [size, *(matrix.two_by_two[cell][index] for cell in _TWO_BY_TWO_CELLS)]
            estimates = [EstimateCell(subject.get(metric, label=label)) for metric in metrics]
            rows.append([label, *(build_count_cell(report, count) for count in counts), *estimates])
            keys.append(Key("sensitivity", label=label, **subject.keys))
    titles = [report.words("$Cases"), *_TWO_BY_TWO_CELLS, *map(report.title_of, metrics)]
    no_answer = report.words("$A_case with no answer is a false negative of its own class.")
    footnote = join_sentences(
        no_answer if _has_abstentions(report) else "",
        describe_mean_counts(report, report.subjects_with_calls),
    )
    caption = Caption("class-counts", "Two-by-two counts by class", _describe_one_vs_rest(report), footnote)
    return tabulate_rows(
        report, caption, [ReportColumn("Class", "left"), *map(ReportColumn, titles)], rows, about=keys
    )


# Findings


def describe_performance(report: Report) -> Iterator[Statement]:
    """Yield the findings on guessing, and on classes that are small, missed or only predicted."""
    phrases = describe_each_cohort(report, _describe_guessing)
    yield Statement(
        "Accuracy not above the baseline", Priority.NOT_ABOVE_BASELINE, phrases, shown_in=("overall-calls",)
    )

    consequence = "such $cases count as errors, and their classes have no AUROC or calibration"
    phrases = add_consequences(describe_each_cohort(report, _describe_classes_not_output), consequence)
    yield Statement(
        "Classes that cannot be predicted", Priority.UNPREDICTABLE_CLASSES, phrases, shown_in=("confusion",)
    )

    phrases = describe_each_cohort(report, _describe_classes_never_found)
    yield Statement("Never found", Priority.CLASSES_NEVER_FOUND, phrases, shown_in=("class-calls",))

    phrases = describe_each_cohort(report, _describe_small_classes)
    yield Statement("Small classes", Priority.SMALL_CLASSES, phrases, shown_in=("class-calls",))

    consequence = "such predictions are errors, and their classes are left out of the macro averages"
    phrases = add_consequences(describe_each_cohort(report, _describe_classes_only_predicted), consequence)
    yield Statement(
        "Classes only predicted", Priority.CLASSES_ONLY_PREDICTED, phrases, shown_in=("confusion",)
    )


def _describe_guessing(lead: Subject) -> Phrase | None:
    """Describe one rater who is not clearly above guessing with the numbers, or several without."""
    not_above = {finding.rater for finding in get_findings(lead, PerformanceFinding.NOT_ABOVE_GUESSING)}
    unclear = {finding.rater for finding in get_findings(lead, PerformanceFinding.NOT_CLEARLY_ABOVE_GUESSING)}
    raters = [name for name in lead.cohort.leaders if name in not_above | unclear]
    if not raters:
        return None
    if len(raters) > 1:
        pattern = "the accuracy of {who} is not clearly above the no-information rate"
        return phrase(pattern, who=[name_rater(rater) for rater in raters])
    accuracy = lead.get("accuracy", rater=raters[0])
    rate = lead.get("no_information_rate", rater=raters[0])
    assert accuracy and rate
    return phrase(
        "the accuracy of {who}, {accuracy}, is {verdict} above the no-information rate of {rate:value}, "
        "which always predicting the commonest class would give",
        who=name_rater(raters[0]),
        accuracy=accuracy,
        verdict="not clearly" if raters[0] in unclear else "not",
        rate=rate,
    )


def _describe_classes_not_output(lead: Subject) -> Phrase | None:
    """Describe the classes that models cannot output. Models that lack the same ones share a clause."""
    models: dict[tuple[tuple[str, ...], float], list[Phrase]] = {}
    for finding in get_findings(lead, PerformanceFinding.CANNOT_OUTPUT):
        models.setdefault((finding.names, finding.numbers["cases"]), []).append(name_rater(finding.rater))
    pattern = "{who} cannot output {names} ({cases})"
    parts = [
        phrase(
            pattern, who=raters, names=abridge(names, _MAX_CLASSES_NAMED), cases=pluralize(n_cases, "$case")
        )
        for (names, n_cases), raters in models.items()
    ]
    return join_clauses(parts)


def _describe_classes_never_found(lead: Subject) -> Phrase | None:
    findings = get_findings(lead, PerformanceFinding.NEVER_FOUND)
    parts = []
    for finding in findings[:_MAX_MODELS_NAMED]:
        rater, names, n_cases = name_rater(finding.rater), abridge(finding.names), finding.numbers["cases"]
        if len(finding.names) == 1:
            part = phrase("{who} found no $case of {names} (0 of {n})", who=rater, names=names, n=n_cases)
        else:
            pattern = "{who} missed every $case of {n} classes ({cases} in all): {names}"
            part = phrase(
                pattern, who=rater, n=len(finding.names), cases=pluralize(n_cases, "$case"), names=names
            )
        parts.append(part)
    if others := findings[_MAX_MODELS_NAMED:]:
        parts.append(
            phrase("{models} missed whole classes too", models=pluralize(len(others), "other model"))
        )
    return join_clauses(parts)


def _describe_small_classes(lead: Subject) -> Phrase | None:
    findings = get_findings(lead, PerformanceFinding.SMALL_CLASSES)
    if not findings:
        return None
    smallest, numbers = findings[0].names, findings[0].numbers
    pattern = "{names} has {cases}" if len(smallest) == 1 else "{names} have {cases} each"
    if numbers["small"] > len(smallest):
        pattern = "{small} of {classes} have fewer than {limit} $cases, and " + pattern
    if lead.size.cases < lead.cohort.size.cases:
        pattern = "among the {total} $cases that {who} had, " + pattern
    if "step" in numbers:
        pattern += ", so one $case moves balanced accuracy by {step:points}"
    names = abridge(smallest)
    if len(smallest) > _MAX_SMALL_CLASSES_NAMED:
        are_all = len(smallest) == numbers["classes"]
        names = [phrase("all {count}" if are_all else "the smallest {count}", count=len(smallest))]
    cases = pluralize(numbers["size"], "$case")
    evidence = phrase(
        pattern,
        names=names,
        cases=cases,
        limit=FEW_CASES,
        total=lead.size.cases,
        who=name_rater(lead.rater),
        **numbers,
    )
    return add_evidence(phrase("some classes rest on few $cases"), evidence)


def _describe_classes_only_predicted(lead: Subject) -> Phrase | None:
    for finding in get_findings(lead, PerformanceFinding.ONLY_PREDICTED):
        if finding.rater == lead.rater:
            return phrase(
                "{who} made {calls} of {names}"
                + mention_average_run(lead)
                + ", of which there is no true case",
                who=name_rater(finding.rater),
                calls=pluralize(finding.numbers["calls"], "prediction"),
                names=abridge(finding.names, _MAX_CLASSES_NAMED),
            )
    return None


# Methods


def describe_accuracy_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on macro averages and on the test against guessing."""
    results = report.results
    if not results.has_reference:
        return
    yield "Each class was assessed against all the others."
    macro_metrics = ("macro_f1", "macro_ppv", "macro_specificity", "macro_auroc", "macro_average_precision")
    if results.has_any("balanced_accuracy", *macro_metrics):
        yield "Macro averages weigh equally the classes that have at least one true case."
    if results.has_any("balanced_accuracy"):
        yield "Balanced accuracy is their mean sensitivity."
    if results.has_any("macro_f1"):
        yield f"Macro F1 is the mean of their F1 scores {cite(OPITZ_2019)}."
    if results.has_any("accuracy"):
        has_clusters = any(cohort.size.patients < cohort.size.cases for cohort in report.cohorts)
        yield (
            "Accuracy was tested against the no-information rate, the share of the commonest class, by a "
            "one-sided binomial test" + (" on the effective number of patients." if has_clusters else ".")
        )
    yield "An undefined value is reported as NA with its reason, never as 0."
