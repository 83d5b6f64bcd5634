"""Other views, subgroups and cohorts, and verdicts."""

from collections.abc import Iterator

from clineval.analyses.estimates import Estimate
from clineval.analyses.results import Population
from clineval.document.blocks import Block, Column
from clineval.document.console.printer import HEADLINE, Printer, title_of, titled_table
from clineval.document.console.raters import difference_table

_CALL_VIEWS = {
    "": "all scored cases",
    "answered": "answered",
    "families": "in families",
    "target": "target mix",
    "recalibrated": "recalibrated",
    "refitted": "refitted",
    "least_cost": "least-cost calls",
    "worst_case": "unscored all wrong",
    "best_case": "unscored all right",
}
_REFERENCE_VIEWS = {"": "scored", "no_reference": "no reference", "unknown": "unknown primary"}
_BY_CLASS = {
    "target": ("Under the Target Mix", ("ppv", "npv", "oe_ratio")),
    "recalibrated": ("After Recalibration", ("oe_ratio", "calibration_intercept", "calibration_slope")),
    "refitted": ("After Refitting", ("oe_ratio", "calibration_intercept", "calibration_slope")),
    "families": ("By Family", ("sensitivity", "ppv")),
}


def views(printer: Printer, population: Population) -> Iterator[Block]:
    """For the leading model."""
    get, group = printer.results.estimates.get, population.group
    for model in population.featured[:1]:
        for heading, names, metrics in (
            ("Other Views", _CALL_VIEWS, ("accuracy", "balanced_accuracy")),
            (
                "Costs",
                {view: _CALL_VIEWS[view] for view in ("", "target", "least_cost")},
                ("expected_cost", "constant_call_cost"),
            ),
            ("With and without a Reference Diagnosis", _REFERENCE_VIEWS, ("answer_rate", "mean_confidence")),
        ):
            rows = {
                name: [get(metric, model, group=group, view=view) for metric in metrics]
                for view, name in names.items()
            }
            if sum(map(any, rows.values())) > 1:
                rate = (
                    get("answer_rate", model, group=group, view="answered") if "answered" in names else None
                )
                footnote = f"Answer rate: {printer.with_counts(rate)}" if rate else ""
                yield from printer.grid(f"{heading}: {model}", rows, footnote=footnote)
        for view, (heading, of_class) in _BY_CLASS.items():
            if view in population.views:
                cases = population.views[view].cases
                sizes = {
                    name: int(size)
                    for name, size in zip(cases.classes, cases.class_sizes, strict=True)
                    if size
                }
                rows = {
                    name: [get(metric, model, name, group=group, view=view) for metric in of_class]
                    for name in sizes
                }
                yield from printer.grid(f"{heading}: {model}", rows, sizes)
        calls = {
            name: [get("alert_rate", model, name, group=group, view="unknown")]
            for name in population.main.cases.classes
        }
        made = {name: row for name, row in calls.items() if row[0] and row[0].numerator}
        yield from printer.grid(f"Calls for Cases of Unknown Primary: {model}", made)


def _group_differences(printer: Printer, model: str, prefix: str, within: set[str]) -> Iterator[Block]:
    estimates = printer.results.estimates
    names = dict.fromkeys(
        row.group for row in estimates if row.rater == model and row.group.startswith(prefix)
    )
    for name in names:
        if any(name == f"{one} - {other}" for one in within if name.startswith(one) for other in within):
            yield from difference_table(
                printer, f"{name}: {model}", (estimates.get(metric, model, group=name) for metric in HEADLINE)
            )


def subgroups(printer: Printer, population: Population) -> Iterator[Block]:
    get = printer.results.estimates.get
    for column, levels in population.subgroups.items():
        for model in population.featured[:1]:
            rows = {
                level: [get(metric, model, group=each.group) for metric in HEADLINE]
                for level, each in levels.items()
            }
            yield from printer.grid(f"By {column}: {model}", rows)
            yield from _group_differences(
                printer, model, population.group, {each.group for each in levels.values()}
            )


def cohort_differences(printer: Printer) -> Iterator[Block]:
    populations = printer.results.populations
    for model in populations[0].featured[:1] if len(populations) > 1 else ():
        yield from _group_differences(printer, model, "", {each.group for each in populations})


def _subject(printer: Printer, row: Estimate) -> str:
    rater = row.rater if len(printer.results.study.cases.raters) > 1 else ""
    return ", ".join(filter(None, [title_of(row.metric, bool(row.label)), row.label, rater, row.group]))


def claims(printer: Printer) -> Iterator[Block]:
    rows = [
        [
            _subject(printer, claim.actual),
            claim.stated,
            f"{printer.style.interval(claim.actual, claim.digits)} {printer.style.fraction(claim.actual)}",
            "holds"
            if claim.holds
            else "; ".join(["does not hold", *(f"would fit {each}" for each in claim.explanations)]),
        ]
        for claim in printer.results.claims
    ]
    yield from titled_table(
        "Claims", [Column(title, "left") for title in ("", "Claimed", "Found", "Verdict")], rows
    )


def pass_marks(printer: Printer) -> Iterator[Block]:
    rows = [
        [
            _subject(printer, each.actual),
            f"{'at least' if each.at_least else 'at most'} {printer.style.exact(each.mark)}",
            printer.with_counts(each.actual),
            each.verdict,
        ]
        for each in printer.results.pass_marks
    ]
    yield from titled_table(
        "Pass Marks", [Column(title, "left") for title in ("", "Mark", "Found", "Verdict")], rows
    )
