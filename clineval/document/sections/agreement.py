"""Agreement between raters, which needs no reference standard."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.cohort import Cohort
from clineval.analyses.findings.phrases import rater_title
from clineval.analyses.readers import AVERAGE_AIDED, AVERAGE_READER
from clineval.document.blocks import Block, Figure, Table
from clineval.document.charts import figures, rater_maps
from clineval.document.report import Report, cohort_title, headed
from clineval.document.tables import Field, Heads, Line, across

_PANELS = {AVERAGE_READER: "Readers", AVERAGE_AIDED: "Aided readers"}
_OVERALL = ("percent_agreement", "fleiss_kappa", "krippendorff_alpha", "gwet_ac1")
_MOST_PAIRS = 15


def overall_table(report: Report, cohorts: Sequence[Cohort], heads: Heads) -> Iterator[Table]:
    groups = [
        (
            cohort_title(cohort),
            [([title], partial(cohort.get, rater=name)) for name, title in _PANELS.items()],
        )
        for cohort in cohorts
    ]
    fields = [Field(name) for name in _OVERALL if name in report.computed]
    counts = [Field(each.metric, ["cases"], "Cases") for each in fields[:1]]
    return across(report, heads, [""], groups, counts + fields) if fields else iter(())


def _by_class(report: Report) -> Iterator[Table]:
    fields = [
        Field(metric, keys={"group": cohort.population.group}, spanner=cohort_title(cohort))
        for cohort in report.cohorts
        for metric in ("specific_agreement", "fleiss_kappa")
    ]
    get = partial(report.cohorts[0].get, rater=AVERAGE_READER)
    lines: list[Line] = [([name], partial(get, label=name)) for name in report.classes]
    caption = (
        "Among the readers, without aid. Specific agreement is the chance that a second reader names the "
        "class when one has."
    )
    return across(
        report, Heads("class-agreement", "Agreement by class", caption), ["Class"], [("", lines)], fields
    )


def _raters(cohort: Cohort) -> list[str]:
    return [*cohort.models, *cohort.readers]


def _pairs(report: Report) -> Iterator[Table]:
    groups = [
        (
            cohort_title(cohort),
            [
                (
                    [f"{rater_title(first)} and {rater_title(second)}"],
                    partial(cohort.get, rater=first, versus=second),
                )
                for first, second in combinations(_raters(cohort), 2)
            ],
        )
        for cohort in report.cohorts
    ]
    if sum(len(lines) for _, lines in groups) <= _MOST_PAIRS:
        fields = [
            Field("pairwise_kappa", ["cases"], "Cases"),
            Field("pairwise_kappa"),
            Field("pairwise_linear_kappa"),
        ]
        heads = Heads("pairwise-agreement", "Agreement between pairs of raters", _about_kappa(report))
        yield from across(report, heads, ["Raters"], groups, fields)


def _about_kappa(report: Report) -> str:
    weights = ", with quadratic weights," if report.results.study.cases.ordered else ""
    return f"Cohen's kappa{weights} on the cases for which both raters named a class."


def kappa_maps(report: Report) -> Iterator[Figure]:
    names = {rater_title(name): name for cohort in report.cohorts for name in _raters(cohort)[1:]}

    def find(cohort: Cohort, row: str, column: str) -> Estimate | None:
        return cohort.defined("pairwise_kappa", column, versus=names[row])

    columns = {cohort: _raters(cohort)[:-1] for cohort in report.cohorts}
    caption = _about_kappa(report) + " The counts and confidence intervals are in results.csv."
    drawings = rater_maps(report, list(names), columns, find, ("", "Kappa"))
    return figures("agreement-map", "Map of agreement between raters", drawings, caption)


def _body(report: Report) -> Iterator[Block]:
    caption = "On the cases for which two or more readers named a class."
    yield from overall_table(
        report, report.cohorts, Heads("agreement", "Agreement among the readers", caption)
    )
    yield from _pairs(report)
    if any(len(_raters(cohort)) > 3 for cohort in report.cohorts):
        yield from kappa_maps(report)
    yield from _by_class(report)


def blocks(report: Report) -> Iterator[Block]:
    one_model = report.results.study.model_kind == "rebalancing"
    return headed("Agreement", () if one_model else _body(report))
