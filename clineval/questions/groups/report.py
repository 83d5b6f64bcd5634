"""The sections on cohorts and on subgroups, with their tables and figure, and their methods text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from clineval.questions.groups.results import GroupFinding
from clineval.report.blocks import AlignedText, Block, Cell, Figure, Paragraph, ReportTable
from clineval.report.cells import COUNTED, TESTED
from clineval.report.descriptions import describe_withheld_subgroups
from clineval.report.figures.charts import (
    build_figures,
    build_frame,
    declare_figure,
    split_series,
)
from clineval.report.figures.forest import ForestColumn, ForestRow, lay_out_forest
from clineval.report.phrases import format_cohort, join_words, pluralize
from clineval.report.references import HOLM_1979, Citations
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.tables import Caption, MeasureColumns, RowSource, SubheadedRows, tabulate_across
from clineval.results.doubts import WithheldFinding
from clineval.results.estimates import Caveat, CaveatKind, Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_READER, make_test_group
from clineval.results.metrics import GROUP_TEST, Method

LANDIS_1978 = (
    "Landis JR, Heyman ER, Koch GG. Average partial association in three-way contingency tables: a review"
    " and discussion of alternative tests. Int Stat Rev 1978;46:237–54."
)
_N_METRICS = 3  # of the headline metrics, in each table and in the figure

Between = Literal["cohorts", "subgroups"]


# What the two sections share.


def list_headline_columns(report: Report) -> list[MeasureColumns]:
    """Return the columns of a table with one row for each cohort or subgroup."""
    return [MeasureColumns(name, COUNTED) for name in report.list_headlines(_N_METRICS)]


def _list_tested_columns(report: Report) -> list[MeasureColumns]:
    """Return those columns, and one for the stratified p value. A table without a test leaves it out."""
    p_column = MeasureColumns(GROUP_TEST, ["p"], f"Stratified {report.style.p_symbol}")
    return [*list_headline_columns(report), p_column]


def _attach_test(rows: list[RowSource], test: Estimate | None) -> list[RowSource]:
    """Return the rows of a column's levels, with the test across them on the first."""
    if not (rows and test and test.is_defined):
        return rows

    def get(metric: str, **keys: Any) -> Estimate | None:
        return test if metric == GROUP_TEST else rows[0].get(metric, **keys)

    return [RowSource(rows[0].names, get), *rows[1:]]


def _describe_p_column(report: Report, tests: Sequence[Estimate], between: Between) -> str:
    """Return the caption's sentence on the stratified p value, if any of these tests has one."""
    if not any(test.is_defined for test in tests):
        return ""
    is_adjusted = any(Method.HOLM_OVER_TESTS in test.methods for test in tests)
    adjustment = ", with Holm's adjustment for all of a model's such tests" if is_adjusted else ""
    return (
        f"The stratified {report.style.p_symbol} value compares accuracy between the {between} within true "
        f"classes (Cochran–Mantel–Haenszel test){adjustment}."
    )


def _find_caveats(report: Report, source: RowSource, kind: CaveatKind) -> list[Caveat]:
    rows = filter(None, map(source.get, report.list_headlines(_N_METRICS)))
    return [caveat for row in rows if (caveat := row.get_caveat(kind))]


def _list_difference_rows(report: Report, subject: Subject, column: str | None = None) -> list[RowSource]:
    """Return a row for each compared pair of subgroups by this column or, with none, of cohorts."""
    results = report.results
    groups = subject.cohort.subgroups[column] if column else [cohort.group for cohort in results.cohorts]
    rows = []
    for first, second in results.compared_groups:
        if first not in groups:
            continue
        name = f"{first.name} minus {second.name}"
        source = RowSource([name], partial(subject.get, group=first, minus_group=second))
        shared_classes: Cell = ""
        if caveats := _find_caveats(report, source, CaveatKind.SHARED_CLASSES):
            in_both, in_either = caveats[0].details
            shared_classes = AlignedText(f"{in_both} of {in_either}", str(in_both))
        rows.append(RowSource([name, shared_classes], source.get))
    return rows


def _build_difference_table(
    report: Report, caption: Caption, between: Between, groups: SubheadedRows
) -> Iterator[ReportTable]:
    p_symbol = report.style.p_symbol
    notes = [f"$Cases are those of both {between}."]
    if any(model.get_group_tests(of_subgroups=between == "subgroups") for model in report.all_models):
        notes.append(
            f"Accuracy can differ through the class mix alone, so the findings use the stratified {p_symbol} "
            "value instead."
        )
    sources = [source for _, rows in groups for source in rows]
    if any(_find_caveats(report, source, CaveatKind.SHARED_CLASSES) for source in sources):
        notes.append("Macro averages use the n $cases of the shared classes.")
    if any(_find_caveats(report, source, CaveatKind.ADJUSTED_P) for source in sources):
        notes.append(
            f"Adjusted {p_symbol} values are Holm's, over each model's comparisons. Intervals are not "
            "adjusted."
        )
    caption = replace(caption, text=join_sentences(caption.text, *map(report.words, notes)))
    adjusted = {"macro_auroc", *(report.get_subject(each).metric_between_groups for each in report.cohorts)}
    measures = [
        MeasureColumns(name, [*TESTED, "adjusted p"] if name in adjusted else TESTED)
        for name in report.list_headlines(_N_METRICS)
    ]
    return tabulate_across(report, caption, [between.capitalize(), "Shared classes"], groups, measures)


# Cohorts.


def build_cohorts_section(report: Report) -> Iterator[Block]:
    """Yield the cohorts side by side, and the differences between them."""
    if report.results.has_reference and len(report.cohorts) > 1:
        yield from add_heading("Cohorts", _build_cohort_blocks(report))


def _build_cohort_blocks(report: Report) -> Iterator[Block]:
    results = report.results
    result_groups, difference_groups, all_tests = [], [], []
    for rater in dict.fromkeys([*(model.rater for model in report.all_models), AVERAGE_READER]):
        title, subject = report.title_of_rater(rater), report.get_subject(report.cohorts[0], rater)
        rows = [RowSource([cohort.name], report.get_subject(cohort, rater).get) for cohort in report.cohorts]
        tests = subject.get_group_tests(of_subgroups=False)
        result_groups.append((title, _attach_test(rows, tests[0] if tests else None)))
        difference_groups.append((title, _list_difference_rows(report, subject)))
        all_tests += tests
    text = report.words("Each is scored on their own $cases.")
    text = join_sentences(text, _describe_p_column(report, all_tests, "cohorts"))
    caption = Caption("cohorts", "Results by cohort", text)
    yield from tabulate_across(report, caption, ["Cohort"], result_groups, _list_tested_columns(report))

    text = "Averages over classes weigh each class equally."
    if results.get_findings(WithheldFinding.WITHHELD_COHORTS) and not all_tests:
        text += " Comparisons with a cohort that is withheld count in the adjustment."
    caption = Caption("cohort-differences", "Differences between cohorts", text)
    yield from _build_difference_table(report, caption, "cohorts", difference_groups)


# Subgroups.


def build_subgroups_section(report: Report) -> Iterator[Block]:
    """Yield the results within subgroups and the differences between them; or the agreement within each."""
    if report.cohorts[0].subgroups:
        yield from add_heading("Subgroups", _build_subgroup_blocks(report))


def _build_subgroup_blocks(report: Report) -> Iterator[Block]:
    if text := describe_withheld_subgroups(report):
        has_adjusted_pairs = not report.results.group_tests or report.results.has_any("macro_auroc")
        if report.results.compared_groups and has_adjusted_pairs:
            text += " Adjusted p values allow for the withheld comparisons too."
        yield Paragraph(text)
    if not report.results.has_reference:
        yield from _build_agreement_table(report)
        return
    yield from _build_subgroup_table(report)
    yield from _draw_forest_plots(report)
    text = report.say("results of {whose}.", whose=report.describe_subjects(report.subjects))
    caption = Caption("subgroup-differences", "Differences between subgroups", text)
    groups = _group_by_column(report.subjects, partial(_list_difference_rows, report))
    yield from _build_difference_table(report, caption, "subgroups", groups)


def _group_by_column(
    subjects: Iterable[Subject], list_rows: Callable[[Subject, str], list[RowSource]]
) -> SubheadedRows:
    """Return a subhead and its rows for each subject and each column of subgroups."""
    return [
        (f"{subject.name}; by {column}" if subject.name else f"By {column}", list_rows(subject, column))
        for subject in subjects
        for column in subject.cohort.subgroups
    ]


def _list_subgroup_rows(subject: Subject, column: str) -> list[RowSource]:
    rows = [
        RowSource([group.name, size.patients, len(size.classes)], partial(subject.get, group=group))
        for group in subject.cohort.subgroups[column]
        if (size := subject.facts.subgroups.get(group))
    ]
    return _attach_test(rows, subject.get(GROUP_TEST, group=make_test_group(column, subject.group.cohort)))


def _build_subgroup_table(report: Report) -> Iterator[ReportTable]:
    text = report.say(
        "results of {whose}. Macro averages cover the classes in the subgroup.",
        whose=report.describe_subjects(report.subjects),
    )
    tests = [test for subject in report.subjects for test in subject.get_group_tests(of_subgroups=True)]
    text = join_sentences(text, _describe_p_column(report, tests, "subgroups"))
    caption = Caption("subgroups", "Results by subgroup", text)
    groups = _group_by_column(report.subjects, _list_subgroup_rows)
    return tabulate_across(
        report, caption, ["Subgroup", "Patients", "Classes"], groups, _list_tested_columns(report)
    )


def _list_agreement_rows(panel: Subject, column: str) -> list[RowSource]:
    return [
        RowSource([group.name, size.patients], partial(panel.get, group=group))
        for group, size in panel.cohort.subgroups[column].items()
    ]


def _build_agreement_table(report: Report) -> Iterator[ReportTable]:
    panels = report.name_subjects((cohort, AVERAGE_READER) for cohort in report.cohorts)
    groups = _group_by_column(panels, _list_agreement_rows)
    measures = [MeasureColumns(name) for name in ("percent_agreement", "fleiss_kappa", "gwet_ac1")]
    text = report.words("On the $cases for which two or more $readers named a class.")
    caption = Caption("subgroups", "Agreement by subgroup", text)
    return tabulate_across(report, caption, ["Subgroup", "Patients"], groups, measures)


def _list_forest_rows(report: Report, cohort: Cohort, raters: Sequence[str]) -> Iterator[ForestRow]:
    """Yield a row for the whole cohort, and one for each of its subgroups that has results."""
    subjects = [report.get_subject(cohort, rater) for rater in raters]
    metrics = report.list_headlines(_N_METRICS)
    titles = {cohort.group: format_cohort(cohort.name) or report.words("All $cases")}
    for column, groups in cohort.subgroups.items():
        titles |= {group: f"{column}: {group.name}" for group in groups}
    for group, title in titles.items():
        estimates = [[subject.get(metric, group=group) for subject in subjects] for metric in metrics]
        if group == cohort.group or any(map(any, estimates)):
            yield ForestRow(title, estimates, bold=group == cohort.group)


@declare_figure("subgroups", "a reference standard and the option by or cohort")
def _draw_forest_plots(report: Report) -> Iterator[Figure]:
    if not (report.cohorts[0].subgroups or report.cohorts[0].name):
        return
    all_raters = list(dict.fromkeys(subject.rater for subject in report.subjects))
    columns = [ForestColumn(report.title_of(name)) for name in report.list_headlines(_N_METRICS)]
    for raters in split_series(all_raters):
        rows = [row for cohort in report.cohorts for row in _list_forest_rows(report, cohort, raters)]
        caption = report.say(
            "results of {whose}, with {level} confidence intervals and the number of $cases.",
            whose=report.describe_subjects(report.subjects),
            level=report.level,
        )
        legend = [report.title_of_rater(rater) for rater in raters] if len(all_raters) > 1 else ()
        charts = lay_out_forest(
            build_frame(report, legend=legend),
            rows,
            columns,
            lambda row: f"n = {report.style.format_count(row.cases)}",
        )
        yield from build_figures("subgroup-forest", "Performance by subgroup", charts, caption)


# Methods.


def _describe_stratified_test(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentence of the methods that names the test, if it ran."""
    tests = [test for test in report.results.group_tests if test.is_defined]
    if not tests:
        return
    between = sorted(
        {"between subgroups" if test.groups[0].subgroup else "between cohorts" for test in tests}
    )
    yield (
        f"Accuracy was compared {join_words(between)} by the generalised Cochran–Mantel–Haenszel test "
        f"{cite(LANDIS_1978)}, stratified by true class, with patients as the unit."
    )
    if Method.HOLM_OVER_TESTS in report.results.methods:
        yield f"Each model's tests between subgroups had Holm's adjustment {cite(HOLM_1979)}."


def describe_group_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on cohorts, subgroups and the tests between them."""
    results, first = report.results, report.cohorts[0]
    if first.name:
        yield "Cohorts were analysed separately."
    if (
        len(report.cohorts) > 1
        and results.has_patients
        and not results.get_findings(GroupFinding.SHARED_PATIENTS)
    ):
        yield "No patient was in more than one cohort."
    if first.subgroups:
        within = ", within each cohort" if first.name else ""
        yield f"Subgroups were formed by {join_words(list(first.subgroups))}{within}."
    if Method.STRATIFIED_TEST not in results.methods:
        return
    yield from _describe_stratified_test(report, cite)
    if results.size.patients < results.size.cases:
        yield report.words("Each patient was scored by their proportion of correct $cases.")
    if report.models_with_runs:
        yield report.words("$A_case's score was its mean over runs.")
    if Method.CONTINUITY in results.methods:
        yield "Groups in which few errors were expected had a continuity correction."
    if results.options.min_patients > 1:
        minimum = pluralize(results.options.min_patients, "patient")
        yield report.say("groups of fewer than {minimum} were not tested.", minimum=minimum)


def list_unpublished_parts(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the part of the stratified test that is clineval's own, if it was needed."""
    results = report.results
    if Method.STRATIFIED_TEST in results.methods and results.size.patients < results.size.cases:
        yield report.words(
            "The variance of the Cochran–Mantel–Haenszel test for patients with several $cases, classes "
            "or groups."
        )
