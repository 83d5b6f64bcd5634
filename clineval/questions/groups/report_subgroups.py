"""Results within subgroups, and the differences between them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from clineval.questions.groups.report import difference_rows, difference_table, level_measures, level_metrics
from clineval.questions.groups.report_tests import explain_p, p_column, with_test
from clineval.report.blocks import Block, Figure, Paragraph, Table
from clineval.report.figures.charts import draws, figures, frame, legend_of, overlays
from clineval.report.figures.forest import ForestColumn, ForestRow, draw_forest
from clineval.report.phrases import cohort_title, rater_title
from clineval.report.report import Report, Subject, headed, sentences
from clineval.report.tables import Caption, MeasureColumns, RowSource, across
from clineval.report.withheld import withheld_subgroups
from clineval.results.keys import AVERAGE_READER, across_levels
from clineval.results.metrics import GROUP_TEST

_STILL_COUNTED = "Adjusted p values allow for the withheld comparisons too."


def _by_column(
    subjects: Sequence[Subject], rows: Callable[[Subject, str], Iterable[RowSource]]
) -> list[tuple[str, Iterable[RowSource]]]:
    return [
        (f"{each.name}; by {column}" if each.name else f"By {column}", rows(each, column))
        for each in subjects
        for column in each.cohort.subgroups
    ]


def _rows(subject: Subject, column: str) -> Iterator[RowSource]:
    for group, size in subject.cohort.subgroups[column].items():
        get = partial(subject.get, group=group)
        if not subject.results.has_reference:
            yield RowSource([group.name, size.patients], get)
        elif own := subject.facts.subgroups.get(group):
            yield RowSource([group.name, own.patients, len(own.classes)], get)


def _tested_rows(subject: Subject, column: str) -> list[RowSource]:
    test = subject.get(GROUP_TEST, group=across_levels(column, subject.cohort.group.cohort))
    return with_test(_rows(subject, column), test)


def _results(report: Report) -> Iterator[Table]:
    text = report.say(
        "results of {whose}. An average covers the classes that the subgroup holds; results.csv has every "
        "model, reader and class.",
        whose=report.whose(report.subjects),
    )
    tests = [test for each in report.subjects for test in each.group_tests(of_subgroups=True)]
    caption = Caption(
        "subgroups", "Results by subgroup", sentences(text, explain_p(report, tests, "subgroups"))
    )
    groups, measures = _by_column(report.subjects, _tested_rows), [*level_measures(report), p_column(report)]
    return across(report, caption, ["Subgroup", "Patients", "Classes"], groups, measures)


def _differences(report: Report) -> Iterator[Table]:
    text = report.say("results of {whose}.", whose=report.whose(report.subjects))
    caption = Caption("subgroup-differences", "Differences between subgroups", text)
    groups = _by_column(report.subjects, difference_rows)
    return difference_table(report, caption, "subgroups", groups)


def _agreement(report: Report) -> Iterator[Table]:
    panels = report.named((cohort, AVERAGE_READER) for cohort in report.cohorts)
    measures = [MeasureColumns(name) for name in ("percent_agreement", "fleiss_kappa", "gwet_ac1")]
    text = "On the cases for which two or more readers named a class."
    caption = Caption("subgroups", "Agreement by subgroup", text)
    return across(report, caption, ["Subgroup", "Patients"], _by_column(panels, _rows), measures)


@draws("subgroups", "a reference standard and the option by or cohort")
def _forest(report: Report) -> Iterator[Figure]:
    metrics, raters = level_metrics(report), list(dict.fromkeys(subject.rater for subject in report.subjects))
    for names in overlays(raters) if report.cohorts[0].subgroups or report.cohorts[0].name else ():
        rows = []
        for cohort in report.cohorts:
            subjects = [report.subject(cohort, name) for name in names]
            titles = {cohort.group: cohort_title(cohort.name) or "All cases"} | {
                group: f"{column}: {group.name}"
                for column, groups in cohort.subgroups.items()
                for group in groups
            }
            for group, title in titles.items():
                estimates = [[each.get(metric, group=group) for each in subjects] for metric in metrics]
                if group == cohort.group or any(map(any, estimates)):
                    rows.append(ForestRow(title, estimates, bold=group == cohort.group))
        caption = report.say(
            "results of {whose}, with {level} confidence intervals and the number of cases.",
            whose=report.whose(report.subjects),
            level=report.level,
        )
        legend = legend_of([rater_title(name) for name in names]) if len(raters) > 1 else ()
        columns = [ForestColumn(report.title_of(name)) for name in metrics]
        drawings = draw_forest(
            frame(report, legend=legend), rows, columns, lambda row: f"n = {report.style.count(row.cases)}"
        )
        yield from figures("subgroup-forest", "Subgroups side by side", drawings, caption)


def _body(report: Report) -> Iterator[Block]:
    if withheld := withheld_subgroups(report):
        has_adjusted_pairs = report.results.compared_groups and not report.results.group_tests
        yield Paragraph(sentences(withheld, _STILL_COUNTED if has_adjusted_pairs else ""))
    for make in (_results, _forest, _differences) if report.results.has_reference else (_agreement,):
        yield from make(report)


def build_subgroups_section(report: Report) -> Iterator[Block]:
    return headed("Subgroups", _body(report) if report.cohorts[0].subgroups else ())
