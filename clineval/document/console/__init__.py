"""The R-style summary: caret's layout, with the intervals and counts that it lacks."""

from collections.abc import Iterator

from clineval.analyses.findings import findings
from clineval.analyses.findings.verdicts import INPUT_TOPIC
from clineval.analyses.readers import AVERAGE_READER
from clineval.analyses.results import Population, Results
from clineval.document.blocks import Block, Heading, Listing, Paragraph
from clineval.document.console import across, one_rater, raters
from clineval.document.console.printer import HEADLINE, Printer
from clineval.document.sentences import say
from clineval.inputs.cases import Cases
from clineval.labels import counted


def _data_line(cases: Cases) -> str:
    line = f"Data: {counted(len(cases), 'case')} from {counted(cases.n_patients, 'patient')}"
    sizes = cases.class_sizes[cases.class_sizes > 0]
    if not len(sizes):
        return f"{line}, with no reference standard"
    return (
        f"{line}, {counted(len(sizes), 'class', 'classes')} (largest {sizes.max()}, smallest {sizes.min()})"
    )


def _input(results: Results) -> Iterator[Block]:
    study = results.study
    lines = [] if study.cohort else [_data_line(results.populations[0].main.cases)]
    lines.append("Columns: " + "; ".join(f"{role} = {name}" for role, name in study.columns_used.items()))
    if len(study.flow) > 1:
        steps = [f"{step.title}: {step.excluded or step.remaining}" for step in study.flow]
        lines.append(
            f"Flow: {'; '.join(steps)}. That leaves {study.flow[-1].remaining} {study.flow[-1].unit}"
        )
    if people := [rater.name for rater in study.cases.with_role("reader")]:
        lines.append("Readers: " + "; ".join(f"{name} = {study.identities.readers[name]}" for name in people))
    yield Paragraph("\n".join(lines))
    if notes := [note.with_advice for note in study.all_notes]:
        yield Listing(notes)


def _population(printer: Printer, population: Population) -> Iterator[Block]:
    results, main = printer.results, population.main
    if population.name:
        yield Heading(f"=== {population.group} ===")
        yield Paragraph(_data_line(main.cases))
    if results.has_reference:
        if len(main.cases) < len(population.all_cases):
            unscored = len(population.all_cases) - len(main.cases)
            yield Paragraph(
                f"Left out with no reference diagnosis: {unscored} of {len(population.all_cases)} cases"
            )
        yield from raters.side_by_side(printer, population)
        for name in one_rater.in_detail(population):
            yield from one_rater.blocks(printer, main, name, titled=len(main.cases.raters) > 1)
        yield from raters.comparisons(printer, population)
    yield from raters.agreement(printer, population)
    yield from across.views(printer, population)
    yield from across.subgroups(printer, population)


def _interval_line(results: Results) -> str:
    options = results.options
    drawn = f"{options.replicates} stratified bootstrap replicates of patients"
    if options.interval == "percentile":
        method = f"percentiles of {drawn}"
    else:
        method = f"exact for proportions of independent cases; otherwise {drawn}, with unseen patients"
    if any(rater.probabilities for rater in results.study.cases.raters):
        method += "; profile likelihood for calibration fits"
    if results.has_reference and results.study.cases.with_role("reader"):
        method += "; jackknife for the average reader"
    return f"{100 * options.level:g}% CI: {method}. Seed {options.seed}."


def _conclusions(printer: Printer, most: int | None = None) -> Iterator[Block]:
    yield from across.claims(printer)
    yield from across.pass_marks(printer)
    # The input's own warnings already stand at the top.
    if found := [
        f"{say(finding, printer.style)} {finding.advice}".rstrip()
        for finding in findings(printer.results)
        if finding.topic != INPUT_TOPIC
    ]:
        yield Heading(
            "Findings" if len(found[:most]) == len(found) else f"Findings: the first {most} of {len(found)}",
            2,
        )
        yield Listing(found[:most])


def summary_blocks(results: Results) -> list[Block]:
    printer = Printer.of(results)
    return [
        Heading("Confusion Matrix and Statistics" if results.has_reference else "Agreement"),
        *_input(results),
        *(block for population in results.populations for block in _population(printer, population)),
        *across.cohort_differences(printer),
        *_conclusions(printer),
        Paragraph(_interval_line(results), kind="small"),
    ]


def brief_blocks(results: Results) -> list[Block]:
    """What to say after writing a report: what was read, the headline and the first findings."""
    printer = Printer.of(results)
    rows = {
        ", ".join(filter(None, [name, each.name])): [
            results.estimates.get(metric, name, group=each.group) for metric in HEADLINE[:2]
        ]
        for each in results.populations
        for name in each.featured or [AVERAGE_READER] * results.has_reference
    }
    return [*_input(results), *printer.grid("", rows), *_conclusions(printer, most=5)]
