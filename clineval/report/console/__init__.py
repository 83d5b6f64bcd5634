"""The R-style summary: caret's opening block for each model, and then the report's own tables."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import isnan

from clineval.core.labels import format_count
from clineval.core.templates import load_template
from clineval.questions import load_sections
from clineval.questions.summary.report import headline_table
from clineval.report.blocks import Block, Heading, Listing, Paragraph
from clineval.report.console.opening import opening_block
from clineval.report.findings import statements
from clineval.report.numbers import NumberStyle
from clineval.report.report import MEANS_OVER_RUNS, PATIENTS_NOT_TRAINING, Report, sentences
from clineval.report.sections import blocks_of
from clineval.results.counts import Size
from clineval.results.finished import Cohort, FinishedResults
from clineval.results.methods import Method

SMALLEST_P = 2.2e-16


class _AsR(NumberStyle):
    def p_value(self, p: float) -> str:
        if isnan(p):
            return super().p_value(p)
        return f"< {SMALLEST_P}" if p < SMALLEST_P else f"{p:.3g}"

    def p_head(self, p: float) -> str:
        """Return the text up to the first digit, since 1e-05 has no decimal point to line up on."""
        text = self.p_value(p)
        return text[: len("< 2")] if p < SMALLEST_P else text[:1]


def _on_console(results: FinishedResults) -> Report:
    """Our own signs are those that every code page of Windows has."""
    report = Report.of(results).without_nouns()
    thousands = " " if report.style.thousands.isspace() else report.style.thousands
    keys = report.style.model_dump() | {"minus": "-", "infinity": "Inf", "thousands": thousands}
    style = (_AsR if results.options.style == "r" else NumberStyle).model_validate(keys)
    return replace(report, style=style, template=load_template("tripod"), on_console=True)


def _data_line(size: Size) -> str:
    line = f"Data: {format_count(size.cases, 'case')} from {format_count(size.patients, 'patient')}"
    if not (sizes := size.classes.values()):
        return f"{line}, with no reference standard"
    return (
        f"{line}, {format_count(len(sizes), 'class', 'classes')} (largest {max(sizes)}, smallest "
        f"{min(sizes)})"
    )


def _input(report: Report, reader_names: Mapping[str, str]) -> Iterator[Block]:
    reading, first = report.results.reading, report.cohorts[0]
    lines = [] if first.name else [_data_line(first.size)]
    lines.append("Columns: " + "; ".join(f"{role} = {name}" for role, name in reading.columns_used.items()))
    if len(reading.flow) > 1:
        steps, last = (
            [f"{each.title}: {each.excluded or each.remaining}" for each in reading.flow],
            reading.flow[-1],
        )
        lines.append(f"Flow: {'; '.join(steps)}. That leaves {last.remaining} {last.unit}")
    readers = report.results.with_role("reader")
    if people := [f"{name} = {own}" for name, own in reader_names.items() if name in readers]:
        lines.append("Readers: " + "; ".join(people))
    yield Paragraph("\n".join(filter(None, [*lines, report.notice, report.of_runs(MEANS_OVER_RUNS)])))
    if notes := [note.with_advice for note in reading.notes]:
        yield Listing(notes)


def _cohort(report: Report, cohort: Cohort) -> Iterator[Block]:
    if cohort.name:
        yield Heading(f"=== {cohort.group}{' (for tuning, not a test)' if cohort.is_tuning else ''} ===")
        yield Paragraph(_data_line(cohort.size))
    if unscored := sum(cohort.unscored.values()):
        yield Paragraph(f"Left out with no reference diagnosis: {unscored} of {cohort.entered.cases} cases")
    if cohort.is_told_by_its_average:
        return
    for subject in (each for each in report.subjects if each.cohort is cohort):
        if len(cohort.raters) > 1:
            yield Heading(f"--- {subject.rater}: {format_count(subject.size.cases, 'case')} ---")
        yield from opening_block(report, subject)


def _interval_line(results: FinishedResults) -> str:
    options = results.options
    stratified = "stratified " if results.has_reference else ""
    drawn = f"{options.replicates} {stratified}bootstrap replicates of patients"
    exact_for = (
        "class shares only" if options.interval == "percentile" else "proportions of independent cases"
    )
    otherwise = "otherwise " if Method.CLOPPER_PEARSON in results.methods else ""
    words = {
        Method.PERCENTILE: f"percentiles of {drawn}",
        Method.CLOPPER_PEARSON: f"exact for {exact_for}",
        Method.REPAIRED: f"{otherwise}{drawn}, with unseen patients",
        Method.DELONG: "DeLong's for AUROCs",
        Method.SCORE: "jackknife score intervals for differences",
        Method.PROFILE: "profile likelihood for calibration fits",
        Method.DELTA: "delta method for Cohen's kappa",
        Method.RANDOM_READERS: "jackknife for the average reader",
        Method.FIXED_READERS: "jackknife for the average reader",
    }
    used = dict.fromkeys(text for method, text in words.items() if method in results.methods)
    line = f"{100 * options.level:g}% CI: {'; '.join(used) or 'none'}. Seed {options.seed}."
    has_runs = any(rater.runs for cohort in results.cohorts for rater in cohort.raters)
    return f"{line} Intervals hold {PATIENTS_NOT_TRAINING}." if has_runs else line


def _findings(report: Report, most: int | None = None) -> Iterator[Block]:
    if told := [sentences(each.text(report), each.advice) for each in statements(report)]:
        shown = told[:most]
        yield Heading("Findings" if shown == told else f"Findings: the first {most} of {len(told)}", 2)
        yield Listing(shown)


def _title(report: Report) -> str:
    if not report.results.has_reference:
        return "Agreement"
    return "Confusion Matrix and Statistics" if report.with_calls else "Statistics of Scores"


def summary_blocks(results: FinishedResults, reader_names: Mapping[str, str]) -> list[Block]:
    report = _on_console(results)
    several_raters = results.has_reference and any(len(cohort.raters) > 1 for cohort in results.cohorts)
    sections = (name for name in report.template.section_names if load_sections()[name].on_console)
    return [
        Heading(_title(report)),
        *_input(report, reader_names),
        *(headline_table(report) if several_raters else ()),
        *(block for cohort in results.cohorts for block in _cohort(report, cohort)),
        *(block for section in sections for block in blocks_of(section, report)),
        *_findings(report),
        Paragraph(_interval_line(results), kind="small"),
    ]


def brief_blocks(results: FinishedResults, reader_names: Mapping[str, str]) -> list[Block]:
    """What to say after writing a report: what was read, the headline, verdicts and the first findings."""
    report = _on_console(results)
    return [
        *_input(report, reader_names),
        *headline_table(report),
        *blocks_of("judgements", report),
        *_findings(report, most=5),
    ]
