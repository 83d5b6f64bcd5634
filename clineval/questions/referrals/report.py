"""The model against the doctors who chose which cases got a diagnosis."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.questions.referrals.report_findings import ASSUMPTION, sought
from clineval.report.blocks import Block, Figure, Paragraph, Table
from clineval.report.figures.charts import draws, figures, frame, titled
from clineval.report.figures.looks import LOOKS
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.figures.scales import Scale
from clineval.report.phrases import counted, joined, phrase, which_cohort
from clineval.report.report import Report, Subject, headed, sentences
from clineval.report.tables import COUNTED, Caption, MeasureColumns, RowSource, across
from clineval.results.estimates import Estimate
from clineval.results.keys import DOCTORS, Group

_IN_DETAIL = 2  # with more classes than this, the doctors stand together
_MODEL, _DOCTOR = replace(LOOKS[0], marker=""), replace(LOOKS[1], dashes=None)
_FOUND = [
    MeasureColumns("cases_found", ["per thousand"], "Doctor", {"rater": DOCTORS}, "Found per 1000 seen"),
    MeasureColumns("cases_found", ["per thousand"], "Model", {}, "Found per 1000 seen"),
    MeasureColumns("cases_found", ["per thousand"], "Difference", {"versus": DOCTORS}, "Found per 1000 seen"),
    MeasureColumns("contraction_bound", ["per thousand"], "Bound"),
]
_WITHHELD = (
    "Results of single doctors are withheld where subtraction would give results of under {} patients."
)
_BOUND = (
    "The model's figure is that of choosing among the most lenient doctor's referrals. Had it chosen among "
    "all of that doctor's cases, its figure could differ either way by at most the bound: the cases, per "
    "1000, that it would refer and that doctor did not."
)


def _row(subject: Subject, metric: str, label: str = "", **keys: object) -> Estimate | None:
    return subject.get(metric, label="" if metric == "referral_rate" else label, view="contraction", **keys)


def _doctors(subject: Subject) -> list[Group]:
    """Those who were compared, the most lenient first."""
    rates = {
        group: row
        for group in subject.cohort.doctors
        if (row := _row(subject, "referral_rate", rater=DOCTORS, group=group))
    }
    return sorted(rates, key=lambda group: -rates[group].estimate)


def _name(report: Report, label: str) -> str:
    return label or joined(report.results.options.referred_for)


def _by_doctor(report: Report, subject: Subject, label: str) -> Iterator[Table]:
    groups = {group: group.name for group in _doctors(subject)}
    first = " The first doctor is the most lenient." if groups else ""
    if len(groups) != 2:
        groups[subject.cohort.group] = "All but the most lenient"
    rows = [
        RowSource([name], partial(_row, subject, label=label, group=group)) for group, name in groups.items()
    ]
    measures = [MeasureColumns("referral_rate", COUNTED, keys={"rater": DOCTORS}), *_FOUND]
    text = report.say(
        "cases of {name} that each doctor found, and that {whose} would find by referring the same share."
        + first,
        name=_name(report, label),
        whose=subject.described,
    )
    caption = Caption(
        "referrals", titled("The model against each doctor", subject.name), text, _BOUND, expects=()
    )
    return across(report, caption, [""], [("", rows)], measures)


def _by_class(report: Report, subject: Subject) -> Iterator[Table]:
    rows = [RowSource([name], partial(_row, subject, label=name)) for name in sought(subject)]
    seen = _row(subject, "referral_rate", rater=DOCTORS)
    text = report.say(
        "all doctors but the most lenient, who saw {cases}, against {whose} at their share of referrals. The "
        "model ranks for one class at a time, while a doctor refers for any of them, so this favours the "
        "model.",
        cases=counted(seen.cases if seen else 0, "case"),
        whose=subject.described,
    )
    caption = Caption(
        "class-referrals",
        titled("The model against the doctors, by class", subject.name),
        text,
        _BOUND,
        expects=(),
    )
    return across(report, caption, ["Class"], [("", rows)], _FOUND)


def _panel(report: Report, subject: Subject, label: str) -> Panel:
    def per_thousand(rows: Sequence[Estimate | None]) -> np.ndarray:
        return 1000 * np.transpose([(row.estimate, row.conf_low, row.conf_high) for row in rows if row])

    doctors = _doctors(subject)
    rates = (
        per_thousand([_row(subject, "referral_rate", rater=DOCTORS, group=each) for each in doctors])[0]
        / 1000
    )
    theirs = [_row(subject, "cases_found", label, rater=DOCTORS, group=each) for each in doctors]
    # At the most lenient doctor's share the model keeps every referral.
    ours = [
        _row(subject, "cases_found", label, group=each) or own
        for each, own in zip(doctors, theirs, strict=True)
    ]
    (y, low, high), (found, least, most) = per_thousand(ours), per_thousand(theirs)
    traces = [Trace(_MODEL, rates, y, (low, high)), Trace(_DOCTOR, rates, found, (least, most), points=True)]
    title = ", ".join(filter(None, [_name(report, label), subject.name]))
    return Panel(title, traces, x=Scale.over(0, rates.max()), y=Scale.over(0, max(high.max(), most.max())))


@draws("referrals", "the option referred_by, and no more than two classes sought")
def _figures(report: Report) -> Iterator[Figure]:
    panels = [
        _panel(report, each, label)
        for each in _subjects(report)
        if len(sought(each)) <= _IN_DETAIL and _doctors(each)
        for label in sought(each)
    ]
    legend = [("The model, by contraction", _MODEL), ("Each doctor", _DOCTOR)]
    drawings = draw_panels(
        frame(report, legend=legend), panels, "Share of cases referred", "Found per 1000 seen"
    )
    caption = (
        f"Cases found against the share referred, with {report.level} confidence intervals. A doctor under "
        "the line found fewer than the model would."
    )
    return figures("referrals-curve", "The model against the referring doctors", drawings, caption)


def _subjects(report: Report) -> list[Subject]:
    leads = report.named((cohort, report.rater or cohort.lead) for cohort in report.cohorts)
    return [each for each in leads if sought(each)]


def _left_out(report: Report, subject: Subject) -> str:
    few = [size.cases for group, size in subject.cohort.doctors.items() if group not in _doctors(subject)]
    pattern = "left out{where} for having seen too few patients: {doctors}, with {cases}."
    where = phrase(" in {cohort}", cohort=which_cohort(subject.cohort.name)) if subject.cohort.name else ""
    return (
        report.say(pattern, where=where, doctors=counted(len(few), "doctor"), cases=counted(sum(few), "case"))
        if few
        else ""
    )


def _body(report: Report, subjects: Sequence[Subject]) -> Iterator[Block]:
    yield Paragraph(
        sentences(
            "Only the cases that a doctor referred have a diagnosis. Of those that the most lenient doctor "
            "referred, the model keeps the ones that it ranks highest, until it refers the same share as "
            "another doctor (contraction).",
            report.say(ASSUMPTION + "."),
            *(_left_out(report, each) for each in subjects),
            "" if all(map(_doctors, subjects)) else _WITHHELD.format(report.results.options.min_patients),
        )
    )
    for subject in subjects:
        if len(labels := sought(subject)) > _IN_DETAIL:
            yield from _by_class(report, subject)
        else:
            yield from (block for label in labels for block in _by_doctor(report, subject, label))
    yield from _figures(report)


def build_referrals_section(report: Report) -> Iterator[Block]:
    subjects = _subjects(report)
    return headed("The referring doctors", _body(report, subjects) if subjects else ())
