"""Several raters: side by side, their differences and their agreement."""

from collections.abc import Iterable, Iterator
from itertools import combinations

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.phrases import rater_title
from clineval.analyses.readers import AVERAGE_AIDED, AVERAGE_READER, CHANGES
from clineval.analyses.results import Population
from clineval.document.blocks import Block, Column
from clineval.document.console.printer import HEADLINE, Printer, title_of, titled_table
from clineval.measures.catalogue import CATALOGUE

MOST_RANKED = 20
MOST_PAIRS = 28
_NAMES = {name: rater_title(name).lower() for name in (AVERAGE_READER, AVERAGE_AIDED)}
_COMPARED = (*HEADLINE, "kappa", "top3_accuracy", "macro_auroc", "brier", "expected_cost")


def side_by_side(printer: Printer, population: Population) -> Iterator[Block]:
    estimates, selection = printer.results.estimates, population.selection
    if selection is not None:
        ranked = {row.rater: [row] for row in selection.ranking[:MOST_RANKED]}
        ranked[f"{selection.apparent.rater}, corrected for the choice"] = [selection.corrected]
        shown = f"The best {len(ranked) - 1} of {len(selection.ranking)}, on the cases that all share."
        yield from printer.grid("Candidates", ranked, footnote=shown)
    names = [
        rater.name
        for rater in population.main.cases.raters
        if rater.role != "model" or not selection or rater.name in population.featured
    ]
    if len(names) > 1:
        rows = {
            _NAMES.get(name, name): [
                estimates.get(metric, name, group=population.group) for metric in HEADLINE
            ]
            for name in [*names, *_NAMES]
        }
        yield from printer.grid("Models and Readers", rows)


def difference_table(
    printer: Printer, heading: str, rows: Iterable[Estimate | None], footnote: str = ""
) -> Iterator[Block]:
    columns = [Column(""), Column("Difference", "left"), Column("n"), Column("P-Value"), Column("", "left")]
    body = [
        [
            title_of(row.metric),
            printer.value(row),
            f"{row.denominator:.0f}",
            printer.p_value(row.p_value),
            row.note,
        ]
        for row in rows
        if row
    ]
    yield from titled_table(heading, columns, body, footnote)


def _between(printer: Printer, group: str, rater: str, versus: str) -> Iterator[Block]:
    def get(metric: str) -> Estimate | None:
        return printer.results.estimates.get(metric, rater, group=group, versus=versus)

    first, second = _NAMES.get(rater, rater), _NAMES.get(versus, versus)
    events = {
        "only_rater_right": f"Only {first} right",
        "only_versus_right": f"Only {second} right",
        **{metric: title_of(metric) for metric in CHANGES},
    }
    said = [
        f"{words}: {printer.style.fraction(row)}" for metric, words in events.items() if (row := get(metric))
    ]
    if accuracy := get("accuracy"):
        said.append(f"Accuracy: {accuracy.method}")
    heading = f"{first} minus {second}, on the same cases"
    yield from difference_table(printer, heading, map(get, _COMPARED), "\n".join(said))


def comparisons(printer: Printer, population: Population) -> Iterator[Block]:
    models, group = population.featured, population.group
    for first, second in combinations(models, 2):
        yield from _between(printer, group, first, second)
        yield from _between(printer, group, second, first)
    for name in (*models, AVERAGE_AIDED):
        yield from _between(printer, group, name, AVERAGE_READER)
    people = [rater.name for role in ("reader", "vote") for rater in population.main.cases.with_role(role)]
    for model in models[:1]:
        rows = {
            name: [
                printer.results.estimates.get(metric, model, group=group, versus=name) for metric in HEADLINE
            ]
            for name in people
        }
        yield from printer.grid(f"{model} minus each reader, on the cases that the reader read", rows)


def agreement(printer: Printer, population: Population) -> Iterator[Block]:
    estimates, cases, group = printer.results.estimates, population.main.cases, population.group
    measures = [each for each in CATALOGUE if each.needs == "agreement"]
    rows = [
        [each.title, printer.value(row), f"{row.denominator:.0f} {row.note}"]
        for each in measures
        if each.scope == "overall" and (row := estimates.get(each.name, AVERAGE_READER, group=group))
    ]
    yield from titled_table(
        "Agreement among Readers", [Column(""), Column("", "left"), Column("", "left")], rows
    )
    by_class = {
        name: [
            estimates.get(each.name, AVERAGE_READER, name, group=group)
            for each in measures
            if each.scope == "class"
        ]
        for name in cases.classes
    }
    yield from printer.grid("Agreement by Class", by_class)
    names = [*population.featured, *(rater.name for rater in cases.with_role("reader"))]
    pairs = [
        row
        for one, other in combinations(names, 2)
        if (row := estimates.get("pairwise_kappa", one, group=group, versus=other))
    ]
    footnote = "Quadratic weights. " * cases.ordered
    if len(pairs) > MOST_PAIRS:
        pairs.sort(key=lambda row: row.estimate if row.defined else -2)
        footnote += f"The five lowest and five highest of {len(pairs)} pairs."
        pairs = pairs[:5] + pairs[-5:]
    yield from printer.grid(
        "Agreement in Pairs", {f"{row.rater} and {row.versus}": [row] for row in pairs}, footnote=footnote
    )
