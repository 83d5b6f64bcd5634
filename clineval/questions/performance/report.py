"""Report how good the calls are, overall and class by class, with the methods text."""

from collections.abc import Iterator, Sequence

from clineval.questions.performance.report_figures import (
    build_confusion_matrices,
    build_confusions_table,
    describe_mean_counts,
    draw_class_forests,
)
from clineval.questions.summary.report import is_on_first_page
from clineval.report.blocks import Block, ReportColumn, ReportTable, Subhead
from clineval.report.cells import COUNTED, EstimateCell, build_count_cell
from clineval.report.phrases import phrase
from clineval.report.references import Citations
from clineval.report.report import MAX_SUBJECTS, Report, add_heading, join_sentences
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

OPITZ_2019 = "Opitz J, Burst S. Macro F1 and Macro F1. arXiv:1911.03347; 2019."

_METRICS_IN_OTHER_SECTIONS = ("errors_within_family", "expected_cost", "constant_call_cost", "prevalence")
_RATE_METRICS = ("sensitivity", "specificity", "ppv", "npv")
_TWO_BY_TWO_METRICS = ("f1", "lr_positive", "lr_negative")
_TWO_BY_TWO_CELLS = ("TP", "FN", "FP", "TN")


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
    pattern = "one-sided test of accuracy against the no-information rate: {tests:clauses}."
    if len(tests) > MAX_SUBJECTS:
        pattern = "results.csv has the test of each accuracy against the no-information rate."
    footnote = report.say(pattern, tests=tests) if tests else ""
    text = report.say("results of {whose}.", whose=report.describe_subjects(subjects))
    caption = Caption("overall-calls", "Overall performance", text, footnote)
    left_out = list(_METRICS_IN_OTHER_SECTIONS)
    if not _has_abstentions(report):
        left_out.append("answer_rate")
    metrics = report.list_metrics("overall", "calls", but=left_out)
    return tabulate_down(report, caption, metrics, [(subject.name, subject.get) for subject in subjects])


def _describe_one_vs_rest(report: Report) -> str:
    pattern = "one-vs-rest results of {whose}."
    return report.say(pattern, whose=report.describe_subjects(report.subjects_with_calls))


def _build_class_table(
    report: Report, anchor: str, title: str, metrics: Sequence[str]
) -> Iterator[ReportTable]:
    measures = [MeasureColumns(metric, COUNTED) for metric in metrics]
    caption = Caption(anchor, title, _describe_one_vs_rest(report), side_by_side=True)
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
    no_answer = report.words("An unanswered $case is a false negative for its class.")
    footnote = join_sentences(
        no_answer if _has_abstentions(report) else "",
        describe_mean_counts(report, report.subjects_with_calls),
    )
    caption = Caption(
        "class-counts",
        "Two-by-two counts by class",
        _describe_one_vs_rest(report),
        footnote,
        side_by_side=True,
    )
    return tabulate_rows(
        report, caption, [ReportColumn("Class", "left"), *map(ReportColumn, titles)], rows, about=keys
    )


# Methods


def describe_accuracy_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on macro averages and on the test against guessing."""
    results = report.results
    if not results.has_reference:
        return
    yield "Each class was assessed against all others (one-vs-rest)."
    macro_metrics = ("macro_f1", "macro_ppv", "macro_specificity", "macro_auroc", "macro_average_precision")
    if results.has_any("balanced_accuracy", *macro_metrics):
        yield report.words("Macro averages give equal weight to each class with at least one true $case.")
    if results.has_any("balanced_accuracy"):
        yield "Balanced accuracy is the mean sensitivity."
    if results.has_any("macro_f1"):
        yield f"Macro F1 is the mean F1 score {cite(OPITZ_2019)}."
    if results.has_any("accuracy"):
        has_clusters = any(cohort.size.patients < cohort.size.cases for cohort in report.cohorts)
        yield (
            "Accuracy was compared with the majority-class baseline (no-information rate) by a one-sided "
            "binomial test" + (" on the effective number of patients." if has_clusters else ".")
        )
    yield "Undefined values are reported as NA, with the reason."
