"""How good the calls are: overall, as a confusion matrix, and class by class."""

from collections.abc import Iterator

from clineval.questions.performance.report_forest import forest_figures
from clineval.questions.performance.report_matrices import confusions_table, matrices, mean_counts
from clineval.questions.summary.report import has_figure
from clineval.report.blocks import Block, Column, Subhead, Table
from clineval.report.phrases import phrase
from clineval.report.references import Citations
from clineval.report.report import Report, headed, sentences
from clineval.report.tables import (
    COUNTED,
    Caption,
    EstimateCell,
    MeasureColumns,
    Row,
    across,
    class_rows,
    count_cell,
    down,
    table,
)
from clineval.results.estimates import Key

_IN_OTHER_SECTIONS = ("errors_within_family", "expected_cost", "constant_call_cost", "prevalence")
_RATES = ("sensitivity", "specificity", "ppv", "npv")
_BESIDE_COUNTS = ("f1", "lr_positive", "lr_negative")
_ALERTS = ("alert_rate", "alerts_per_case_found")
_CELLS = ("TP", "FN", "FP", "TN")

OPITZ_2019 = "Opitz J, Burst S. Macro F1 and Macro F1. arXiv:1911.03347; 2019."


def _abstains(report: Report) -> bool:
    return any(each.matrix.no_call for each in report.with_calls)


def _overall(report: Report) -> Iterator[Table]:
    tests = [
        phrase(
            "{p} ({name})" if each.name else "{p}", p=report.style.p_statement(row.p_value), name=each.name
        )
        for each in report.with_calls
        if (row := each.get("accuracy"))
    ]
    caption = Caption(
        "overall-calls",
        f"{_title(report)} over all classes",
        report.say("results of {whose}.", whose=report.whose(report.with_calls)),
        report.say("accuracy above the no-information rate, one-sided: {tests:clauses}.", tests=tests)
        if tests
        else "",
    )
    left_out = _IN_OTHER_SECTIONS if _abstains(report) else (*_IN_OTHER_SECTIONS, "answer_rate")
    metrics = report.metrics("overall", "calls", but=left_out)
    return down(report, caption, metrics, [(each.name, each.get) for each in report.with_calls])


def _against_the_rest(report: Report) -> str:
    return report.say(
        "each class against all the others, for {whose}.", whose=report.whose(report.with_calls)
    )


def _by_class(report: Report, anchor: str, title: str, metrics: list[str]) -> Iterator[Table]:
    measures = [MeasureColumns(name, COUNTED) for name in metrics]
    caption = Caption(anchor, title, _against_the_rest(report))
    return across(report, caption, ["Class"], class_rows(report.with_calls), measures)


def _two_by_two(report: Report) -> Iterator[Table]:
    metrics = [name for name in _BESIDE_COUNTS if name in report.results.computed]
    rows: list[Row] = []
    for subject in report.with_calls:
        matrix = subject.matrix
        rows.append(Subhead(subject.name))
        for name, size in matrix.used.items():
            counts = (size, *(matrix.two_by_two[cell][matrix.classes.index(name)] for cell in _CELLS))
            estimates = [EstimateCell(subject.get(metric, label=name)) for metric in metrics]
            rows.append([name, *(count_cell(report, count) for count in counts), *estimates])
    titles = ["Cases", *_CELLS, *map(report.title_of, metrics)]
    footnote = sentences(
        "A case with no answer is a false negative of its own class." if _abstains(report) else "",
        mean_counts(report, report.with_calls),
    )
    caption = Caption("class-counts", "Two-by-two counts by class", _against_the_rest(report), footnote)
    about = [
        Key("sensitivity", label=name, **each.keys) for each in report.with_calls for name in each.matrix.used
    ]
    return table(report, caption, [Column("Class", "left"), *map(Column, titles)], rows, about=about)


def _body(report: Report) -> Iterator[Block]:
    if not report.on_console:  # which has these in caret's layout
        yield from _overall(report)
    yield from matrices(report, report.with_calls)
    yield from _by_class(
        report, "class-calls", "Sensitivity, specificity and predictive values", list(_RATES)
    )
    if not report.on_console and not has_figure(report, "class-forest"):
        yield from forest_figures(report)
    yield from _two_by_two(report)
    # With two classes a call is an alert, and there is only one way to be wrong.
    many_classes = len(report.classes) > 2
    placed = (
        *_RATES,
        *_BESIDE_COUNTS,
        *_IN_OTHER_SECTIONS,
        "answer_rate",
        *(_ALERTS if many_classes else ()),
    )
    further = report.metrics("class", "calls", but=placed)
    yield from _by_class(report, "class-further-calls", "Further measures by class", further)
    if many_classes:
        yield from confusions_table(report, report.with_calls)


def _title(report: Report) -> str:
    return "Predictions" if report.every_model else "Diagnoses"


def build_calls_section(report: Report) -> Iterator[Block]:
    return headed(
        "Statistics by Class" if report.on_console else _title(report),
        _body(report) if report.with_calls else (),
    )


def describe_accuracy_methods(report: Report, cite: Citations) -> Iterator[str]:
    if not report.results.has_reference:
        return
    yield "Each class was assessed against all the others."
    macro = ("macro_f1", "macro_ppv", "macro_specificity", "macro_auroc", "macro_average_precision")
    if report.results.has_any("balanced_accuracy", *macro):
        yield "Macro averages weigh equally the classes that have at least one true case."
    if report.results.has_any("balanced_accuracy"):
        yield "Balanced accuracy is their mean sensitivity."
    if report.results.has_any("macro_f1"):
        yield f"Macro F1 is the mean of their F1 scores {cite(OPITZ_2019)}."
    if report.results.has_any("accuracy"):
        yield (
            "Accuracy was tested against the no-information rate, the share of the commonest class, by a "
            "one-sided binomial test"
            + (" on the effective number of patients." if _has_clusters(report) else ".")
        )
    yield "An undefined value is reported as NA with its reason, never as 0."


def _has_clusters(report: Report) -> bool:
    return any(cohort.size.patients < cohort.size.cases for cohort in report.cohorts)
