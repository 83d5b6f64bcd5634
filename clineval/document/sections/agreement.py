"""Agreement between raters, which needs no reference standard."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from clineval.document.blocks import Block, Table
from clineval.document.phrases import cohort_title, rater_title
from clineval.document.report import Report, headed, sentences
from clineval.document.sections import summary
from clineval.document.sections.parts.agreement import about_kappa, kappa_maps, overall_table, paired_raters
from clineval.document.tables import Caption, MeasureColumns, RowSource, across
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_READER

_MOST_PAIRS = 15
_EXTREME_PAIRS = 3


def _by_class(report: Report) -> Iterator[Table]:
    measures = [
        MeasureColumns(metric, keys={"group": cohort.group}, spanner=cohort_title(cohort.name))
        for cohort in report.cohorts
        for metric in report.metrics("class", "agreement")
    ]
    panel = report.subject(report.cohorts[0], AVERAGE_READER)
    rows = [RowSource([name], partial(panel.get, label=name)) for name in report.classes]
    text = (
        f"Among the {report.unaided}readers. Specific agreement is the chance that another reader names the "
        "class when one has."
    )
    return across(
        report, Caption("class-agreement", "Agreement by class", text), ["Class"], [("", rows)], measures
    )


def _kappas(report: Report, cohort: Cohort) -> list[Estimate]:
    pairs = combinations(paired_raters(cohort), 2)
    return [
        row
        for one, other in pairs
        if (row := report.subject(cohort, one).get("pairwise_kappa", versus=other))
    ]


def _pairs(report: Report) -> Iterator[Table]:
    kappas, cut = {cohort: _kappas(report, cohort) for cohort in report.cohorts}, ""
    if (count := sum(map(len, kappas.values()))) > _MOST_PAIRS:
        if not report.on_console:  # in print, the map has every pair
            return iter(())
        for cohort, rows in kappas.items():
            ranked = sorted((row for row in rows if row.defined), key=lambda row: row.estimate)
            kappas[cohort] = ranked[:_EXTREME_PAIRS] + ranked[_EXTREME_PAIRS:][-_EXTREME_PAIRS:]
        cut = f"Of {count} pairs, the lowest and highest are shown; results.csv has them all."
    groups = [
        (
            cohort_title(cohort.name),
            [
                RowSource(
                    [f"{rater_title(row.key.rater)} and {rater_title(row.key.versus)}"],
                    partial(report.subject(cohort, row.key.rater).get, versus=row.key.versus),
                )
                for row in rows
            ],
        )
        for cohort, rows in kappas.items()
    ]
    caption = Caption(
        "pairwise-agreement",
        "Agreement in pairs",
        sentences(about_kappa(report), cut),
        expects=("cohorts",) if cut else ("models", "cohorts"),
    )
    measures = [MeasureColumns("pairwise_kappa"), MeasureColumns("pairwise_linear_kappa")]
    return across(report, caption, ["Pair"], groups, measures)


def _body(report: Report) -> Iterator[Block]:
    text = "On the cases for which two or more readers named a class."
    yield from overall_table(
        report, report.cohorts, Caption("agreement", "Agreement among the readers", text)
    )
    yield from _pairs(report)
    are_many = any(len(paired_raters(cohort)) > 3 for cohort in report.cohorts)
    if are_many and not (report.on_console or summary.has_figure(report, "agreement-map")):
        yield from kappa_maps(report)
    yield from _by_class(report)


def blocks(report: Report) -> Iterator[Block]:
    return headed("Agreement", _body(report))
