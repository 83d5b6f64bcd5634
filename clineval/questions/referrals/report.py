"""Report the model against the doctors who chose which cases got a diagnosis."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from clineval.questions.referrals.results import ReferralFinding
from clineval.report.blocks import Block, Figure, Paragraph, ReportTable
from clineval.report.cells import COUNTED
from clineval.report.figures.axes import Axes, plot_band, plot_points, set_range, stack_intervals
from clineval.report.figures.charts import build_figures, build_frame, declare_figure, qualify_title
from clineval.report.figures.panels import Panel, lay_out_panels
from clineval.report.figures.style import LINES, MARKERS
from clineval.report.findings import Priority, Statement, add_consequences, describe_each_cohort, get_findings
from clineval.report.phrases import (
    Phrase,
    join_words,
    name_cohort,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.references import Citations
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.tables import Caption, MeasureColumns, RowSource, tabulate_across
from clineval.results.estimates import Estimate
from clineval.results.keys import DOCTORS, Group

_MOST_CLASSES_IN_DETAIL = 2  # with more classes than this, the doctors are pooled
_MODEL_LABEL, _DOCTOR_LABEL = "The model, by contraction", "Each doctor"
_FOUND_TITLE = "Found per 1000 seen"
_FOUND_COLUMNS = [
    MeasureColumns("cases_found", ["per thousand"], "Doctor", {"rater": DOCTORS}, _FOUND_TITLE),
    MeasureColumns("cases_found", ["per thousand"], "Model", {}, _FOUND_TITLE),
    MeasureColumns("cases_found", ["per thousand"], "Difference", {"versus": DOCTORS}, _FOUND_TITLE),
    MeasureColumns("contraction_bound", ["per thousand"], "Bound"),
]
_AMOUNTS = {"higher": "find more", "lower": "find fewer", "": "not clearly find more or fewer"}
_ASSUMPTION = (
    "this assumes that $cases reach the doctors as if at random, and that a referred $case gets the same "
    "diagnosis whoever referred it"
)
_WITHHELD_NOTE = (
    "Results of single doctors are withheld where subtraction would give results of under {} patients."
)
_BOUND_NOTE = (
    "The model chose among the most lenient doctor's referrals. Had it chosen among all of that doctor's "
    "$cases, its result could differ by at most the bound. The bound counts the $cases, per 1000, that it "
    "would refer and that doctor did not."
)

LAKKARAJU_2017 = (
    "Lakkaraju H, Kleinberg J, Leskovec J, Ludwig J, Mullainathan S. The selective labels problem: "
    "evaluating algorithmic predictions in the presence of unobservables. Proc KDD 2017:275–84."
)


def _get_row(subject: Subject, metric: str, label: str = "", **keys: object) -> Estimate | None:
    """Return a result of the contraction. The referral rate is the same for every label, and has none."""
    return subject.get(metric, label="" if metric == "referral_rate" else label, view="contraction", **keys)


def _list_sought_labels(subject: Subject) -> list[str]:
    """Return the classes that were sought or, where several are taken as one, the empty label."""
    return [label for label in ("", *subject.results.classes) if _get_row(subject, "cases_found", label)]


def _list_subjects(report: Report) -> list[Subject]:
    """Return the leading model of each cohort in which it was compared with the doctors."""
    leads = report.name_subjects((cohort, report.rater or cohort.lead) for cohort in report.cohorts)
    return [lead for lead in leads if _list_sought_labels(lead)]


def _list_doctors(subject: Subject) -> list[Group]:
    """Return the doctors who were compared, the most lenient first."""
    rates = {}
    for doctor in subject.cohort.doctors:
        if row := _get_row(subject, "referral_rate", rater=DOCTORS, group=doctor):
            rates[doctor] = row.estimate
    return sorted(rates, key=lambda doctor: -rates[doctor])


def _name_label(report: Report, label: str) -> str:
    return label or join_words(report.results.options.referred_for)


def _build_doctor_table(report: Report, subject: Subject, label: str) -> Iterator[ReportTable]:
    text = report.say(
        "$cases of {name} that each doctor found, and that {whose} would find by referring the same share.",
        name=_name_label(report, label),
        whose=subject.description,
    )
    names = {doctor: doctor.name for doctor in _list_doctors(subject)}
    if names:
        text += " The first doctor is the most lenient."
    if len(names) != 2:  # with two, this row would repeat the second
        names[subject.cohort.group] = "All but the most lenient"
    rows = [
        RowSource([name], partial(_get_row, subject, label=label, group=group))
        for group, name in names.items()
    ]
    measures = [MeasureColumns("referral_rate", COUNTED, keys={"rater": DOCTORS}), *_FOUND_COLUMNS]
    title = qualify_title("The model against each doctor", subject.name)
    caption = Caption("referrals", title, text, report.words(_BOUND_NOTE), expects=())
    return tabulate_across(report, caption, [""], [("", rows)], measures)


def _build_class_table(report: Report, subject: Subject, labels: Sequence[str]) -> Iterator[ReportTable]:
    rows = [RowSource([label], partial(_get_row, subject, label=label)) for label in labels]
    rate = _get_row(subject, "referral_rate", rater=DOCTORS)
    text = report.say(
        "all doctors but the most lenient, who saw {cases}, against {whose} at their share of referrals. The "
        "model ranks for one class at a time, while a doctor refers for any of them, so this favours the "
        "model.",
        cases=pluralize(rate.cases if rate else 0, "$case"),
        whose=subject.description,
    )
    title = qualify_title("The model against the doctors, by class", subject.name)
    caption = Caption("class-referrals", title, text, report.words(_BOUND_NOTE), expects=())
    return tabulate_across(report, caption, ["Class"], [("", rows)], _FOUND_COLUMNS)


def _stack_per_thousand(rows: Sequence[Estimate | None]) -> np.ndarray:
    """Return the estimates, the lower limits and the upper limits as three rows, each per 1000."""
    return 1000 * stack_intervals(filter(None, rows))


def _plot_referrals(report: Report, subject: Subject, label: str, ax: Axes) -> None:
    rate_rows, doctor_rows, model_rows = [], [], []
    for doctor in _list_doctors(subject):
        get = partial(_get_row, subject, label=label, group=doctor)
        rate_rows.append(get("referral_rate", rater=DOCTORS))
        doctor_rows.append(get("cases_found", rater=DOCTORS))
        # At the most lenient doctor's share the model keeps every referral, and so has that doctor's result.
        model_rows.append(get("cases_found") or doctor_rows[-1])
    rates = _stack_per_thousand(rate_rows)[0] / 1000
    by_model, model_low, model_high = _stack_per_thousand(model_rows)
    by_doctor, doctor_low, doctor_high = _stack_per_thousand(doctor_rows)
    set_range(ax.xaxis, report.style, 0, rates.max(), is_share=False)
    set_range(ax.yaxis, report.style, 0, max(model_high.max(), doctor_high.max()), is_share=False)
    plot_band(ax, (rates, by_model, model_low, model_high), {**LINES[0], "label": _MODEL_LABEL})
    plot_points(ax, (rates, by_doctor, doctor_low, doctor_high), {**MARKERS[1], "label": _DOCTOR_LABEL})


@declare_figure("referrals", "the option referred_by, and no more than two classes sought")
def _draw_referrals(report: Report) -> Iterator[Figure]:
    panels: list[Panel] = []
    for subject in _list_subjects(report):
        labels = _list_sought_labels(subject)
        if len(labels) <= _MOST_CLASSES_IN_DETAIL and _list_doctors(subject):
            for label in labels:
                title = ", ".join(filter(None, [_name_label(report, label), subject.name]))
                panels.append(Panel(title, partial(_plot_referrals, report, subject, label), name=label))
    legend = [_MODEL_LABEL, _DOCTOR_LABEL]
    x_title = report.words("Share of $cases referred")
    charts = lay_out_panels(build_frame(report, legend=legend), panels, x_title, _FOUND_TITLE, shared="")
    caption = report.words(
        f"$Cases found against the share referred, with {report.level} confidence intervals. A doctor under "
        "the line found fewer than the model would."
    )
    return build_figures("referrals-curve", "The model against the referring doctors", charts, caption)


def _describe_doctors_left_out(report: Report, subject: Subject) -> str:
    cohort = subject.cohort
    compared = _list_doctors(subject)
    case_counts = [size.cases for doctor, size in cohort.doctors.items() if doctor not in compared]
    if not case_counts:
        return ""
    return report.say(
        "left out{where} for having seen too few patients: {doctors}, with {cases}.",
        where=phrase(" in {cohort}", cohort=name_cohort(cohort.name)) if cohort.name else "",
        doctors=pluralize(len(case_counts), "doctor"),
        cases=pluralize(sum(case_counts), "$case"),
    )


def _build_blocks(report: Report) -> Iterator[Block]:
    subjects = _list_subjects(report)
    if not subjects:
        return
    introduction = report.words(
        "Only the $cases that a doctor referred have a diagnosis. The model keeps its highest-ranked "
        "$cases among the most lenient doctor's referrals, until it refers the same share as another doctor "
        "(contraction)."
    )
    notes = [_describe_doctors_left_out(report, subject) for subject in subjects]
    if not all(_list_doctors(subject) for subject in subjects):
        notes.append(_WITHHELD_NOTE.format(report.results.options.min_patients))
    yield Paragraph(join_sentences(introduction, *notes))
    for subject in subjects:
        labels = _list_sought_labels(subject)
        if len(labels) > _MOST_CLASSES_IN_DETAIL:
            yield from _build_class_table(report, subject, labels)
        else:
            for label in labels:
                yield from _build_doctor_table(report, subject, label)
    yield from _draw_referrals(report)


def build_referrals_section(report: Report) -> Iterator[Block]:
    """Yield the section on the model against the referring doctors, if they were compared."""
    return add_heading("The referring doctors", _build_blocks(report))


def _describe_difference(lead: Subject, row: Estimate) -> Phrase:
    label = row.key.label
    return phrase(
        "{who} would {amount} $cases{of} than the doctors at their referral rate "
        "(difference per $case seen {row}; maximum bias {bound:value})",
        who=name_rater(lead.rater),
        amount=_AMOUNTS[row.direction],
        of=phrase(" of {label}", label=label) if label else "",
        row=row,
        bound=_get_row(lead, "contraction_bound", label) or "",
    )


def _describe_comparison(lead: Subject) -> Phrase | list[Phrase]:
    """Describe the difference from the doctors in each class or, if they are many, count the clear ones."""
    labels = _list_sought_labels(lead)
    rows = [row for label in labels if (row := _get_row(lead, "cases_found", label, versus=DOCTORS))]
    if len(rows) <= _MOST_CLASSES_IN_DETAIL:
        return [_describe_difference(lead, row) for row in rows]
    return phrase(
        "at the doctors' referral rate, {who} would find clearly more $cases in {more} of {all} "
        "classes and clearly fewer in {fewer}, each class taken alone",
        who=name_rater(lead.rater),
        all=len(rows),
        more=sum(row.direction == "higher" for row in rows) or "none",
        fewer=sum(row.direction == "lower" for row in rows) or "none",
    )


def _describe_doubts(lead: Subject) -> Phrase | None:
    """Say why the cohort has no comparison with the doctors, or why it may be unfair."""
    if findings := get_findings(lead, ReferralFinding.NO_DOCTORS_TO_COMPARE):
        return phrase(
            "no comparison with the doctors was possible: it needs a model, and two doctors who each saw "
            "{least} patients",
            **findings[0].numbers,
        )
    if findings := get_findings(lead, ReferralFinding.NO_REFERRALS):
        return phrase(
            "no comparison with the doctors was possible: none who saw {least} patients or more referred any",
            **findings[0].numbers,
        )
    if get_findings(lead, ReferralFinding.UNLIKE_DOCTORS):
        return Phrase(
            "the model scores the doctors' patients differently, so they do not seem to come at random, and "
            "the comparison may be unfair"
        )
    return None


def describe_comparison_with_doctors(report: Report) -> list[Phrase]:
    """Return the sentences on what the model would find at the doctors' referral rate."""
    return describe_each_cohort(report, _describe_comparison)


def describe_referrals(report: Report) -> Iterator[Statement]:
    """Yield the finding on the model against the referring doctors, with any doubts about it."""
    comparisons = add_consequences(describe_comparison_with_doctors(report), _ASSUMPTION)
    yield Statement(
        "Comparison with the referring doctors",
        Priority.REFERRALS,
        comparisons + describe_each_cohort(report, _describe_doubts),
        shown_in=("referrals", "class-referrals"),
    )


def describe_referral_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on contraction and its assumptions."""
    if "cases_found" not in report.results.computed_metrics:
        return
    yield report.words(
        f"The model was compared with the referring doctors by contraction {cite(LAKKARAJU_2017)}. Of "
        "the $cases that the most lenient doctor referred, those that the model ranked highest were "
        "kept, until the share referred was that of another doctor. No diagnosis was imputed."
    )
    yield report.say(_ASSUMPTION + ".")
    yield (
        "The first assumption was checked by a Kruskal–Wallis test of the model's scores between "
        "doctors. Intervals come from clineval's own bootstrap, and apply to these doctors only."
    )
