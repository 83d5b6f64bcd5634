"""Report the results at each level of the families of classes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from clineval.questions.performance.report_figures import draw_family_matrices
from clineval.report.blocks import Block, Paragraph, ReportTable
from clineval.report.cells import COUNTED
from clineval.report.descriptions import describe_result
from clineval.report.phrases import Phrase, format_cohort, join_words
from clineval.report.references import Citations
from clineval.report.report import Report, add_heading, join_sentences
from clineval.report.tables import Caption, MeasureColumns, RowSource, build_rater_rows, tabulate_across
from clineval.results.keys import AVERAGE_READER, View

_Members = Mapping[str, Sequence[str]]  # by family


def build_families_section(report: Report) -> Iterator[Block]:
    """Yield the section's heading and, for each level, its families, tables and confusion matrices."""
    if report.subjects:
        yield from add_heading("Families of classes", _build_levels(report))


def describe_main_results(report: Report) -> list[Phrase]:
    """Return the sentence that opens the section, on the finest level of families."""
    views = list(report.results.hierarchy)
    return (
        describe_result(report.of_tests, "by family, the {what} of {who} was", "accuracy", view=views[0])
        if views
        else []
    )


def _build_levels(report: Report) -> Iterator[Block]:
    hierarchy = report.results.hierarchy
    leads = [
        subject
        for subject in report.subjects_with_calls
        if subject.rater == subject.cohort.lead and subject.cohort in report.test_cohorts
    ]
    level_below: _Members = {name: [name] for name in report.results.classes}
    for level, (view, families) in enumerate(hierarchy.items(), 1):
        is_finest = level == 1
        suffix = f" (level {level})" if len(hierarchy) > 1 else ""  # of the titles
        merged = _find_new_families(families, level_below)
        parts = [f"{family}: {join_words(members)}." for family, members in merged.items()]
        if len(merged) < len(families):
            parts.append(
                "Every other class is a family of its own." if is_finest else "The others stay as they were."
            )
        yield Paragraph(join_sentences(*parts), lead=f"Level {level}." if suffix else "Families.")
        yield from _build_overall_table(report, view, suffix, is_finest=is_finest)
        yield from _build_family_table(report, view, suffix, merged)
        yield from draw_family_matrices(report, leads, view, f"Confusion matrix of families{suffix}")
        level_below = families


def _find_new_families(families: _Members, level_below: _Members) -> _Members:
    """Return the families that are new at a level, each with its members at the level below."""
    new_families = {}
    for family, classes in families.items():
        members = [member for member, its_classes in level_below.items() if its_classes[0] in classes]
        if members != [family]:
            new_families[family] = members
    return new_families


def _build_overall_table(
    report: Report, view: View, suffix: str, *, is_finest: bool
) -> Iterator[ReportTable]:
    groups = [
        (format_cohort(cohort.name), build_rater_rows(report, cohort, [*cohort.leaders, AVERAGE_READER]))
        for cohort in report.cohorts
    ]
    measures = [
        MeasureColumns("accuracy", COUNTED, "Accuracy by family", keys={"view": view}),
        MeasureColumns("balanced_accuracy", title="Balanced accuracy by family", keys={"view": view}),
    ]
    text = "A diagnosis is correct if it is in the family of the true class."
    if is_finest:
        measures.append(MeasureColumns("errors_within_family", COUNTED))
    caption = Caption("families", f"Overall results by family{suffix}", text)
    yield from tabulate_across(report, caption, [""], groups, measures)


def _build_family_table(report: Report, view: View, suffix: str, families: _Members) -> Iterator[ReportTable]:
    groups = []
    for subject in report.subjects:
        rows = [RowSource([family], partial(subject.get, label=family, view=view)) for family in families]
        groups.append((subject.name, rows))
    measures = [MeasureColumns(metric, COUNTED) for metric in ("sensitivity", "ppv")]
    measures += [MeasureColumns("auroc"), MeasureColumns("oe_ratio")]
    pattern = "one-vs-rest results of {whose}, for each family of several classes."
    text = report.say(pattern, whose=report.describe_subjects(report.subjects))
    caption = Caption("each-family", f"Results for each family{suffix}", text)
    yield from tabulate_across(report, caption, ["Family"], groups, measures)


def describe_family_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentence of the methods on families of classes."""
    if report.results.hierarchy:
        yield (
            "For families of classes, each diagnosis was mapped to its family, and the members' "
            "probabilities were summed."
        )
