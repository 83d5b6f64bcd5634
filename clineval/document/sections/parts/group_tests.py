"""The table and the methods text of the stratified tests between cohorts, and between subgroups."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clineval.document.blocks import Cell, Column, Quantity, Table
from clineval.document.numbers import NA
from clineval.document.phrases import counted, joined
from clineval.document.references import Citations
from clineval.document.report import Report, sentences
from clineval.document.tables import Caption, count_cell, table
from clineval.results.caveats import CaveatKind
from clineval.results.estimates import Estimate
from clineval.results.methods import Method


def _cells(report: Report, test: Estimate) -> list[Cell]:
    def p_cell(p_value: float) -> Quantity:
        return Quantity(report.style.p_value(p_value), (p_value,), test)

    if not (tested := test.caveat(CaveatKind.GROUPS_TESTED)):
        return ["", "", Quantity(NA, (), test), "", "", ""]
    groups, patients, freedom = (count_cell(report, float(count)) for count in tested.details)
    statistic = Quantity(report.style.interval(test), (test.estimate,), test)
    adjusted = p_cell(test.p_value) if test.caveat(CaveatKind.ADJUSTED_P) else ""
    return [groups, patients, statistic, freedom, p_cell(test.p_unadjusted), adjusted]


def table_of_tests(
    report: Report, caption: Caption, stub: str, tests: Sequence[tuple[str, Estimate]]
) -> Iterator[Table]:
    """Lay out tests, each given with the title of its row. `stub` is the heading of those titles."""
    p_symbol = report.style.p_symbol
    text = sentences(
        caption.text,
        "Generalised Cochran–Mantel–Haenszel test of correct against wrong predictions, stratified by true "
        "class, with patients as the unit. A difference in class mix alone does not make it significant.",
        f"The adjusted {p_symbol} value allows for each model's tests in all columns and cohorts (Holm)."
        if any(test.caveat(CaveatKind.ADJUSTED_P) for _, test in tests)
        else "",
    )
    reasons = [f"NA ({title}): {test.note}." for title, test in tests if not test.defined]
    caption = replace(caption, text=text, footnote=sentences(*reasons, "df, degrees of freedom."))
    titles = ["Groups", "Patients", "Chi-square", "df", f"{p_symbol} value", f"Adjusted {p_symbol}"]
    rows = [[title, *_cells(report, test)] for title, test in tests]
    if not any(test.defined for _, test in tests):
        return iter(())  # the findings say why
    return table(report, caption, [Column(stub, "left"), *map(Column, titles)], rows)


def describe(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentence of the methods that names the test, if it ran."""
    tests = [test for test in report.results.group_tests if test.defined]
    if not tests:
        return
    between = sorted({"subgroups" if test.groups[0].subgroup else "cohorts" for test in tests})
    adjustment = ""
    if Method.HOLM_OVER_TESTS in report.results.methods:
        adjustment = f", and Holm's adjustment over each model's tests between subgroups {cite('holm')}"
    yield (
        f"Accuracy was compared {joined([f'between {noun}' for noun in between])} by the generalised "
        f"Cochran–Mantel–Haenszel test {cite('landis')}, stratified by true class, with patients as the "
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
