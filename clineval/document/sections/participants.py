"""Who was studied: the flow of cases, the size of each class, and their characteristics."""

from collections.abc import Iterator

import numpy as np

from clineval.analyses.findings.cohort import Cohort
from clineval.analyses.findings.phrases import counted, rater_title, size_of
from clineval.document.blocks import Block, Cell, Column, Figure, Heading, Listing, Paragraph, Subhead, Table
from clineval.document.charts import frame
from clineval.document.figures.flow import Stage, draw_flow
from clineval.document.numbers import NA
from clineval.document.report import MOST_SUBJECTS, Report, cohort_title
from clineval.document.tables import count_cell
from clineval.inputs.cases import NO_CALL, NO_TRUTH, NOT_GIVEN, UNKNOWN_TRUTH, Cases, Factor

_MOST_BRANCHES = 3
_MOST_COHORTS_LISTED = 20


def _count(report: Report, count: int, noun: str) -> str:
    return report.say("{count}", count=counted(count, noun))


def _size(report: Report, cases: Cases) -> str:
    return report.say("{size}", size=size_of(cases))


def _without_reference(report: Report, cases: Cases) -> list[str]:
    reasons = {"no reference diagnosis": NO_TRUTH, "diagnosis not reached": UNKNOWN_TRUTH}
    counts = {reason: int((cases.truth == code).sum()) for reason, code in reasons.items()}
    return [f"Left out, {reason}: {report.style.count(count)}" for reason, count in counts.items() if count]


def _outcomes(report: Report, cohort: Cohort) -> list[str]:
    lines = []
    for name in cohort.leaders if len(cohort.leaders) <= MOST_SUBJECTS else [cohort.lead]:
        calls = cohort.population.main.rater(name).calls
        right = calls == cohort.cases.truth
        counts = {
            "right": right,
            "wrong": (calls >= 0) & ~right,
            "no call": calls == NO_CALL,
            "not given": calls == NOT_GIVEN,
        }
        parts = (
            f"{report.style.count(flags.sum())} {what}".replace(" ", "\N{NO-BREAK SPACE}")
            for what, flags in counts.items()
            if flags.any()
        )
        lines.append(f"{rater_title(name)}: {', '.join(parts)}")
    return lines


def _scoring(report: Report, cohort: Cohort) -> list[Stage]:
    if not report.results.has_reference:
        readers = np.sum(
            [rater.calls >= 0 for rater in cohort.cases.raters if rater.role in ("model", "reader")], axis=0
        )
        lone = int((readers < 2).sum())
        left_out = [f"Left out, fewer than two calls: {report.style.count(lone)}"] * bool(lone)
        return [Stage([f"Compared: {_size(report, cohort.cases.take(readers >= 2))}"], left_out)]
    scored = Stage(
        [f"Scored: {_size(report, cohort.cases)}"], _without_reference(report, cohort.population.all_cases)
    )
    outcomes = _outcomes(report, cohort)
    return [scored, Stage(outcomes)] if outcomes else [scored]


def _reading(report: Report) -> list[Stage]:
    stages = []
    for step in report.results.study.flow:
        line = f"{step.title}: {report.style.count(step.excluded or step.remaining)}"
        remaining = _count(report, step.remaining, step.unit.removesuffix("s"))
        stages.append(Stage([remaining], [line]) if step.excluded else Stage([line]))
    return stages or [Stage([_size(report, report.results.study.cases)])]


def flow_figures(report: Report) -> Iterator[Figure]:
    trunk, cohorts, branches = _reading(report), report.cohorts, []
    if not cohorts[0].name:
        scoring = _scoring(report, cohorts[0])
        if trunk[-1].left_out and not scoring[0].left_out:
            scoring[0] = Stage(scoring[0].lines, trunk.pop().left_out)
        trunk += scoring
    elif len(cohorts) <= _MOST_BRANCHES:
        branches = [
            [Stage([cohort_title(each), _size(report, each.population.all_cases)]), *_scoring(report, each)]
            for each in cohorts
        ]
    else:
        lines = [
            f"{cohort_title(each)}, {_size(report, each.cases)}" for each in cohorts[:_MOST_COHORTS_LISTED]
        ]
        if rest := cohorts[_MOST_COHORTS_LISTED:]:
            lines.append(f"{len(rest)} more, {_count(report, sum(len(each.cases) for each in rest), 'case')}")
        left_out = _without_reference(report, report.results.study.cases) * report.results.has_reference
        trunk.append(Stage(lines, left_out))
    caption = (
        "From the input to the cases analysed. Exclusions made before the input was prepared are not shown."
    )
    yield Figure("flow", "Flow of cases", draw_flow(frame(report), trunk, branches), caption)


def _with_share(report: Report, count: int, total: int) -> str:
    return f"{report.style.count(count)} ({report.style.percent(count / total, 1)})"


def _quartiles(report: Report, factor: Factor) -> str:
    assert factor.numbers is not None
    known = factor.numbers[~np.isnan(factor.numbers)]
    if not len(known):
        return NA
    low, median, high = np.percentile(known, [25, 50, 75])
    largest = max(abs(low), abs(high))
    digits = 1 if largest >= 10 or not largest else 2 - int(np.floor(np.log10(largest)))
    return f"{report.style.number(median, digits)} ({report.style.limits(low, high, digits)})"


def _factor_rows(report: Report, name: str) -> Iterator[list[Cell] | Subhead]:
    factors = [cohort.cases.factors[name] for cohort in report.cohorts]
    measured = factors[0].numbers is not None
    yield Subhead(name)
    if measured:
        yield ["Median (quartiles)", *(_quartiles(report, factor) for factor in factors)]
    for code, level in list(enumerate(factors[0].levels))[measured:]:
        counts = [(int((factor.codes == code).sum()), len(factor.codes)) for factor in factors]
        yield [level, *(_with_share(report, *pair) for pair in counts)]


def _characteristics(report: Report) -> Table:
    study, everyone = report.results.study, [cohort.cases for cohort in report.cohorts]
    rows: list[list[Cell] | Subhead] = [
        ["Patients", *(count_cell(report, cases.n_patients) for cases in everyone)],
        ["Cases", *(count_cell(report, len(cases)) for cases in everyone)],
    ]
    for name in study.cases.factors:
        if name != study.cohort:
            rows += _factor_rows(report, name)
    if report.results.has_reference:
        rows.append(Subhead("Reference diagnosis"))
        sizes = [cases.class_sizes for cases in everyone]
        for index in np.flatnonzero(study.cases.class_sizes):
            shares = (_with_share(report, each[index], each.sum()) for each in sizes)
            rows.append([study.cases.classes[index], *shares])
    columns = [Column(cohort_title(each) or "All cases") for each in report.cohorts]
    scored = " with a reference diagnosis" * report.results.has_reference
    caption = f"Counts and percentages are of the cases{scored}."
    return Table(
        "characteristics", "Characteristics of the cases", [Column("", "left"), *columns], rows, caption
    )


def blocks(report: Report) -> Iterator[Block]:
    yield Heading("Participants")
    yield from flow_figures(report)
    if report.results.has_reference or report.results.study.cases.factors:
        yield _characteristics(report)
    study = report.results.study
    in_methods = study.model_kind == "rebalancing"
    if notes := [report.restyled(note.text) for note in study.all_notes if note.warning or not in_methods]:
        yield Paragraph("Notes from reading the input:")
        yield Listing(notes, kind="small")
