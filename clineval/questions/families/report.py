"""The same results at each level of families of classes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from clineval.questions.performance.report_matrices import family_matrices
from clineval.report.blocks import Block, Paragraph
from clineval.report.phrases import cohort_title, joined
from clineval.report.references import Citations
from clineval.report.report import Report, headed, sentences
from clineval.report.tables import COUNTED, Caption, MeasureColumns, RowSource, across, rater_rows
from clineval.results.keys import AVERAGE_READER, View


def _membership(
    families: Mapping[str, Sequence[str]], finer: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """The families that are new at this level, each with its members at the level below."""
    members = {
        family: [name for name, own in finer.items() if own[0] in classes]
        for family, classes in families.items()
    }
    return {family: names for family, names in members.items() if names != [family]}


def _level(report: Report, view: View, merged: Mapping[str, Sequence[str]], level: str) -> Iterator[Block]:
    """`level` ends the titles, where there are several."""
    coarse, is_finest = {"view": view}, view == next(iter(report.results.hierarchy))
    others = ""
    if len(merged) < len(report.results.hierarchy[view]):
        others = "Every other class is a family of its own." if is_finest else "The others stay as they were."
    listed = (f"{family}: {joined(members)}." for family, members in merged.items())
    yield Paragraph(sentences(*listed, others), lead=level and f"{level.capitalize()}.")
    ending = level and f" ({level})"

    groups = [
        (cohort_title(cohort.name), rater_rows(report, cohort, [*cohort.leaders, AVERAGE_READER]))
        for cohort in report.cohorts
    ]
    measures = [
        MeasureColumns("accuracy", COUNTED, "Accuracy by family", coarse),
        MeasureColumns("balanced_accuracy", title="Balanced accuracy by family", keys=coarse),
    ]
    text = "A diagnosis is right if it is in the true class's family."
    if is_finest:
        measures.append(MeasureColumns("errors_within_family", COUNTED))
        text += " The last columns give the share of errors that stayed within the family."
    caption = Caption("families", f"Results over all families{ending}", text)
    yield from across(report, caption, [""], groups, measures)

    groups = [
        (each.name, [RowSource([name], partial(each.get, label=name, **coarse)) for name in merged])
        for each in report.subjects
    ]
    measures = [MeasureColumns(name, COUNTED) for name in ("sensitivity", "ppv")]
    measures += map(MeasureColumns, ("auroc", "oe_ratio"))
    text = report.say(
        "each family of several classes against all other cases, for {whose}.",
        whose=report.whose(report.subjects),
    )
    caption = Caption("each-family", f"Results by family{ending}", text)
    yield from across(report, caption, ["Family"], groups, measures)
    leads = [
        each for each in report.with_calls if each.rater == each.cohort.lead and each.cohort in report.tests
    ]
    yield from family_matrices(report, leads, view, f"Confusion matrix of families{ending}")


def _body(report: Report) -> Iterator[Block]:
    hierarchy = report.results.hierarchy
    finer: Mapping[str, Sequence[str]] = {name: [name] for name in report.results.classes}
    for number, (view, families) in enumerate(hierarchy.items(), 1):
        level = f"level {number}" if len(hierarchy) > 1 else ""
        yield from _level(report, view, _membership(families, finer), level)
        finer = families


def build_families_section(report: Report) -> Iterator[Block]:
    return headed(
        "Families of classes", _body(report) if report.results.hierarchy and report.subjects else ()
    )


def describe_family_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentence of the methods on families of classes."""
    if report.results.hierarchy:
        yield (
            "For families of classes, each diagnosis became its family and the members' probabilities were "
            "added."
        )
