"""The stratified tests between cohorts, and between subgroups, in the tables and in the methods."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from clineval.report.phrases import counted, joined
from clineval.report.references import HOLM_1979, Citations
from clineval.report.report import Report
from clineval.report.tables import MeasureColumns, RowSource
from clineval.results.estimates import Estimate
from clineval.results.methods import Method
from clineval.results.metrics import GROUP_TEST

LANDIS_1978 = (
    "Landis JR, Heyman ER, Koch GG. Average partial association in three-way contingency tables: a review"
    " and discussion of alternative tests. Int Stat Rev 1978;46:237–54."
)


def p_column(report: Report) -> MeasureColumns:
    """Return the column for the tests' p values. A table without a test leaves it out."""
    return MeasureColumns(GROUP_TEST, ["p"], f"Stratified {report.style.p_symbol}")


def with_test(rows: Iterable[RowSource], test: Estimate | None) -> list[RowSource]:
    """Return the rows of a column's levels, with the test across them on the first."""
    rows = list(rows)
    if not (rows and test and test.defined):
        return rows
    first = rows[0]

    def get(metric: str, **keys: Any) -> Estimate | None:
        return test if metric == GROUP_TEST else first.get(metric, **keys)

    return [RowSource(first.names, get), *rows[1:]]


def explain_p(report: Report, tests: Sequence[Estimate], between: str) -> str:
    """Return the caption's sentence on that column, if it has any of these tests."""
    if not any(test.defined for test in tests):
        return ""
    is_adjusted = any(Method.HOLM_OVER_TESTS in test.methods for test in tests)
    adjusted = ", with Holm's adjustment for all of a model's such tests" if is_adjusted else ""
    return (
        f"The stratified {report.style.p_symbol} value compares accuracy between the {between} within true "
        f"classes (Cochran–Mantel–Haenszel test){adjusted}."
    )


def describe(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentence of the methods that names the test, if it ran."""
    tests = [test for test in report.results.group_tests if test.defined]
    if not tests:
        return
    between = sorted({"subgroups" if test.groups[0].subgroup else "cohorts" for test in tests})
    adjustment = ""
    if Method.HOLM_OVER_TESTS in report.results.methods:
        adjustment = f", and Holm's adjustment over each model's tests between subgroups {cite(HOLM_1979)}"
    yield (
        f"Accuracy was compared {joined([f'between {noun}' for noun in between])} by the generalised "
        f"Cochran–Mantel–Haenszel test {cite(LANDIS_1978)}, stratified by true class, with patients as the "
        f"unit{adjustment}."
    )


def describe_in_full(report: Report, cite: Citations) -> Iterator[str]:
    """Yield that sentence, and the details that apply to this study."""
    results = report.results
    if Method.STRATIFIED_TEST not in results.methods:
        return
    yield from describe(report, cite)
    if results.size.patients < results.size.cases:
        yield (
            "Each patient was scored by their share of correct cases. The variance allowed for the number of "
            "those cases, and for patients in several classes or groups; that allowance is clineval's own."
        )
    if report.with_runs:
        yield "A case's score was its mean over runs."
    if Method.CONTINUITY in results.methods:
        yield "Groups in which few errors were expected had a continuity correction."
    if results.options.min_patients > 1:
        least = counted(results.options.min_patients, "patient")
        yield report.say("any group of under {least} was left out of the test.", least=least)


def describe_group_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on cohorts, subgroups and the tests between them."""
    first = report.cohorts[0]
    if first.name:
        yield "Cohorts were analysed apart and never pooled."
    if first.subgroups:
        within = ", within each cohort" if first.name else ""
        yield f"Subgroups were formed by {joined(list(first.subgroups))}{within}."
    yield from describe_in_full(report, cite)
