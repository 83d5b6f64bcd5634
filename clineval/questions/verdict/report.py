"""The pass marks in a table, a figure and a finding, and the two pages of an internal review."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from math import isnan

from clineval.questions.abstention.report import draw_answer_curves
from clineval.questions.choices.report import describe_answered_count
from clineval.questions.choices.report_findings import (
    AIM_NOT_SHOWN_TOPIC,
    OPERATING_POINT_TOPIC,
    describe_aims_not_shown,
    describe_lock,
)
from clineval.questions.claims.report import build_claims_table
from clineval.questions.claims.results import Claim
from clineval.questions.participants.report import INPUT_TOPIC
from clineval.questions.summary.report import (
    FirstPage,
    build_headline_table,
    describe_study,
    lay_out_summary,
)
from clineval.questions.verdict.report_changes import build_changes_table
from clineval.questions.verdict.report_evidence import (
    build_checks_table,
    build_verdict_paragraphs,
    describe_mark_counts,
)
from clineval.questions.verdict.report_figure import MarkRow, lay_out_pass_marks
from clineval.questions.verdict.results import Decision, PassMark
from clineval.report.blocks import (
    AlignedText,
    Block,
    Cell,
    Figure,
    Heading,
    Paragraph,
    ReportColumn,
    ReportTable,
)
from clineval.report.cells import COUNTED, EstimateCell, build_verdict_cell, format_value_head
from clineval.report.descriptions import describe_withheld_verdicts, name_estimate_in_full
from clineval.report.figures.charts import build_frame, declare_figure
from clineval.report.findings import Priority, Statement, collect_statements
from clineval.report.numbers import POINTS_IN_SHORT, MetricValue
from clineval.report.phrases import (
    Phrase,
    format_marked_cohort,
    lower_metric_title,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.references import Citations
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.sections import count_first_page_lines, count_page_lines, estimate_lines, find_section_of
from clineval.report.tables import (
    Caption,
    Dimension,
    MeasureColumns,
    Row,
    RowSource,
    tabulate_across,
    tabulate_rows,
)
from clineval.results.doubts import Informs
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_READER
from clineval.version import __version__

_TITLE = "Pass marks"
_RULE = "A {} is met when the whole interval reaches it, and not met when none of it does."
# Each verdict as it is printed, the worst first.
_VERDICT_WORDS = {"not met": "not met", "too few cases to say": "too few $cases to say", "met": "met"}
_MAX_FAILURES_IN_FINDING = 2

# The first page of a review.
_MIN_MARKS_IN_FIGURE, _MAX_MARKS_IN_FIGURE = 6, 14
_MAX_HEADLINE_COHORTS = 4
_MAX_WARNINGS = 3

# The second page.
_MAX_MARKS_IN_TABLE = 8
_MAX_CLASS_COHORTS = 5
_MAX_CURVES, _CURVE_INCHES = 4, 2.2
_MIN_CLASSES = 3  # even if they run over the page
_LINES_FOR_FINDINGS = 14
_LINES_OF_TITLE = 5  # which only the first page has
_CLASS_MEASURES = (
    MeasureColumns("sensitivity", COUNTED),
    MeasureColumns("ppv", COUNTED),
    MeasureColumns("auroc"),
    MeasureColumns("oe_ratio"),
)


# The pass marks.


def _rank_verdict(mark: PassMark) -> int:
    return list(_VERDICT_WORDS).index(mark.verdict)


def _to_number(mark: PassMark) -> MetricValue:
    """Return the mark's value, to be printed in the units of its measure."""
    return MetricValue(mark.mark, mark.actual.metric, mark.actual.is_difference)


def _format_cases_needed(report: Report, mark: PassMark, suffix: str = "") -> str:
    """Return the further cases that would settle a mark, with `suffix` if they would meet it.

    Empty for an aim that could not be shown, which has no estimate and needs more patients in tuning.
    """
    if not mark.is_unsettled or not mark.actual.is_defined:
        return ""
    count = "very many" if mark.more_cases is None else f"about {report.style.format_count(mark.more_cases)}"
    return count + (suffix if mark.looks_met else " to fail")


def _build_mark_cell(report: Report, mark: PassMark) -> Cell:
    number = _to_number(mark)
    if report.on_console:
        return f"{'at least' if mark.at_least else 'at most'} {report.style.format_value(number)}"
    sign = "≥" if mark.at_least else "≤"
    return AlignedText(
        f"{sign} {report.style.format_value(number)}", f"{sign} {format_value_head(report, number)}"
    )


def build_pass_mark_table(report: Report, max_rows: int | None = None) -> Iterator[ReportTable]:
    """Yield the table of the pass marks with their results and verdicts, failures first."""
    marks = sorted(report.results.get_outputs(PassMark), key=_rank_verdict)
    shown = marks[:max_rows]
    rows: list[Row] = [
        [
            report.say("{what}", what=name_estimate_in_full(report, mark.actual)),
            _build_mark_cell(report, mark),
            EstimateCell(mark.actual, "fraction"),
            EstimateCell(mark.actual),
            _format_cases_needed(report, mark),
            report.words(build_verdict_cell(report, _VERDICT_WORDS[mark.verdict])),
        ]
        for mark in shown
    ]
    columns = [
        ReportColumn("Measure", "left"),
        ReportColumn("Mark"),
        ReportColumn("n/N"),
        ReportColumn("Estimate"),
    ]
    columns += [ReportColumn(report.words("More $cases")), ReportColumn("Verdict", "left")]
    text = _RULE.format("mark")
    if any(_format_cases_needed(report, mark) for mark in shown):
        text += " More $cases: how many would settle it in that cohort, if the estimate stayed the same."
    withheld = report.write(describe_withheld_verdicts(report, "pass_marks"))
    text = join_sentences(report.words(text), withheld)
    if len(shown) < len(marks):
        text += f" The first {len(shown)} of {len(marks)} are shown, failures first."
    return tabulate_rows(report, Caption("pass-marks", _TITLE, text, expects=()), columns, rows)


def _select_worst_marks(marks: Sequence[PassMark], count: int) -> list[PassMark]:
    """Return the worst marks, in the order in which they were set.

    Those for each class must not crowd out the others, but have at least a third of the rows.
    """
    worst_first = sorted(marks, key=lambda mark: (_rank_verdict(mark), mark.looks_met))
    overall = [mark for mark in worst_first if not mark.actual.key.label]
    by_class = [mark for mark in worst_first if mark.actual.key.label]
    n_by_class = min(len(by_class), max(count - len(overall), count // 3))
    kept_ids = set(map(id, overall[: count - n_by_class] + by_class[:n_by_class]))
    return [mark for mark in marks if id(mark) in kept_ids]


def _build_figure_row(report: Report, mark: PassMark) -> MarkRow:
    row, style = mark.actual, report.style
    cases = report.say("{cases}", cases=pluralize(row.cases, "$case")) if row.cases else ""
    return MarkRow(
        mark,
        report.say(
            "{what}", what=name_estimate_in_full(report, row, report.results.get_cohort(row.key.group).lead)
        ),
        f"{'≥' if mark.at_least else '≤'} {style.format_value(_to_number(mark), POINTS_IN_SHORT)}",
        style.format_interval(row, signed=row.is_difference),
        style.format_fraction(row) or cases,
        _format_cases_needed(report, mark, report.words(" more $cases")),
    )


@declare_figure("pass_marks", "pass marks", of_runs="")
def _draw_pass_marks(report: Report, max_rows: int = _MAX_MARKS_IN_FIGURE) -> Iterator[Figure]:
    marks = report.results.get_outputs(PassMark)
    if not marks:
        return
    rows = [_build_figure_row(report, mark) for mark in _select_worst_marks(marks, max_rows)]
    caption = (
        "A mark is met when the whole interval lies on its shaded side, and not met when none of it does."
    )
    if any(row.needed for row in rows):
        caption += report.words(
            " Under an unsettled one are the further $cases that would meet or fail it, if the estimate "
            "stayed as it is."
        )
    if len(rows) < len(marks):
        caption += f" These are {len(rows)} of the {len(marks)}: the worst, overall and by class."
    yield Figure("marks", _TITLE, lay_out_pass_marks(build_frame(report), rows, report.level), caption)


def describe_pass_marks(report: Report) -> Iterator[Statement]:
    """Yield the finding on which pass marks were met, with the verdict."""
    marks = report.results.get_outputs(PassMark)
    parts = [describe_mark_counts(marks)] if marks else []
    if decision := report.results.get_output(Decision):
        parts.append(phrase("the verdict is {outcome}", outcome=decision.outcome))
    worst_first = sorted(marks, key=_rank_verdict)
    parts += [
        phrase(
            "{what} was {actual}, against a mark of {mark}",
            what=name_estimate_in_full(report, mark.actual),
            actual=mark.actual,
            mark=_to_number(mark),
        )
        for mark in worst_first[:_MAX_FAILURES_IN_FINDING]
        if mark.actual.is_defined and mark.verdict == worst_first[0].verdict != "met"
    ]
    parts += describe_withheld_verdicts(report, "pass_marks")
    yield Statement(_TITLE, Priority.PASS_MARKS, parts, shown_in=("pass-marks",))


def describe_pass_mark_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentence of the methods on how a pass mark is judged."""
    if report.results.get_outputs(PassMark):
        yield _RULE.format("pass mark")


def build_judgements_section(report: Report) -> Iterator[Block]:
    """Return the section on claims and pass marks. It has the verdict too, unless that has its own page."""
    results = report.results
    title = _TITLE
    if results.get_outputs(Claim):
        title = "Claims and pass marks" if results.get_outputs(PassMark) else "Claims"
    blocks: list[Block] = list(build_claims_table(report))
    decision = results.get_output(Decision)
    if decision and "verdict" not in report.template.whole_sections:
        blocks += build_verdict_paragraphs(report, f"Verdict: {decision.outcome}.")
        blocks += build_checks_table(report)
    return add_heading(title, [*blocks, *build_pass_mark_table(report)])


# The first page of an internal review: go, no go or not yet known, and what that rests on.


def build_verdict_section(report: Report) -> Iterator[Block]:
    """Yield the first page of an internal review."""
    yield from lay_out_verdict_page(report).blocks


@lru_cache(maxsize=1)  # other sections ask what it had room for
def lay_out_verdict_page(report: Report) -> FirstPage:
    """Return the blocks of the first page. What has no room after the decision moves to the details."""
    room = count_first_page_lines(report)
    n_marks = min(len(report.results.get_outputs(PassMark)), _MAX_MARKS_IN_FIGURE)
    for count in range(max(n_marks, _MIN_MARKS_IN_FIGURE), _MIN_MARKS_IN_FIGURE - 1, -2):
        blocks = list(_build_decision_blocks(report, count))
        if estimate_lines(blocks) <= room:
            break
    moved = list(_build_background_blocks(report))
    has_details = "review" in report.template.whole_sections
    while moved and (estimate_lines([*blocks, moved[0]]) <= room or not has_details):
        blocks.append(moved.pop(0))

    heading = Heading("What to keep in mind", level=2)
    fitting: list[Paragraph] = []
    left_over: list[Statement] = []
    for finding in _list_further_findings(report):
        paragraph = finding.build_paragraph(report)
        if not moved and estimate_lines([*blocks, heading, *fitting, paragraph]) <= room:
            fitting.append(paragraph)
        else:
            left_over.append(finding)
    return FirstPage([*blocks, heading, *fitting] if fitting else blocks, left_over, moved=moved)


def _build_decision_blocks(report: Report, max_marks: int) -> Iterator[Block]:
    decision = report.results.get_output(Decision)
    yield Heading(f"Verdict: {decision.outcome}" if decision else "No verdict")
    yield from build_verdict_paragraphs(report)
    yield from build_checks_table(report)
    yield from _draw_pass_marks(report, max_marks)
    # Warnings that block a go are in the table of checks, if there is one.
    warnings = [
        report.render(note.in_print).removesuffix(".")
        for note in report.results.reading.notes
        if note.warning and note.in_print and (note.consequence is Informs.WARNING or not decision)
    ]
    if len(warnings) > _MAX_WARNINGS:
        pattern = "the tripod template lists all {count} such warnings"
        warnings[_MAX_WARNINGS:] = [report.say(pattern, count=len(warnings))]
    if warnings:
        yield Paragraph(report.write(warnings), lead=f"{INPUT_TOPIC}.")


def _build_background_blocks(report: Report) -> Iterator[Block]:
    if choices := [*describe_lock(report), *describe_aims_not_shown(report)]:
        yield Paragraph(report.write(choices), lead=f"{OPERATING_POINT_TOPIC}.")
    cohorts = report.test_cohorts[:_MAX_HEADLINE_COHORTS]
    yield from _build_models_table(report, cohorts)
    yield from build_changes_table(report, cohorts)


def _list_further_findings(report: Report) -> list[Statement]:
    """Return a statement on the study, and each finding that the page does not already cover."""
    sentences = describe_study(report)
    if any(report.get_subject(cohort).locked_view for cohort in report.cohorts):
        sentences.append(Phrase("the further findings are about the models without the locked choices"))
    covered = (_TITLE, INPUT_TOPIC, OPERATING_POINT_TOPIC, AIM_NOT_SHOWN_TOPIC)
    findings = [finding for finding in collect_statements(report) if finding.topic not in covered]
    return [Statement("The study", Priority.HIGH, sentences), *findings]


def _build_models_table(report: Report, cohorts: Sequence[Cohort]) -> Iterator[ReportTable]:
    """Return the table of headline results, under the locked choices if those change any answer."""
    lock = report.results.lock
    if not (
        lock and report.results.is_locked and (lock.lead_choices.cut_off or lock.lead_choices.changes_calls)
    ):
        return build_headline_table(report, cohorts)
    groups = []
    for cohort in cohorts:
        models = [report.get_subject(cohort, name) for name in [*cohort.leaders, AVERAGE_READER]]
        rows = [
            RowSource([report.title_of_rater(model.rater)], partial(model.get, view=model.locked_view))
            for model in models
        ]
        groups.append((format_marked_cohort(cohort), rows))
    measures = [MeasureColumns(name, COUNTED) for name in report.list_headlines(3)]
    if lock.lead_choices.cut_off:
        locked = {"view": "locked"}
        measures = [
            *(MeasureColumns(name, spanner=report.words("All $cases")) for name in report.list_headlines(1)),
            MeasureColumns("cut_off", ["exact"], keys=locked),
            MeasureColumns("answer_rate", COUNTED, keys=locked),
            MeasureColumns("accuracy", COUNTED, "Accuracy, answered", locked),
        ]
    as_given = "on all $cases, {model} is as locked, and any other as it was given."
    footnote = join_sentences(
        report.say(as_given, model=name_rater(lock.model)) if lock.lead_choices.changes_calls else "",
        describe_answered_count(report) if lock.lead_choices.cut_off else "",
    )
    has_every_model = len(cohorts[0].models) == len(cohorts[0].list_raters("model"))
    title = "Every model" if has_every_model else "The leading models"
    caption = Caption("headline", title, footnote=footnote, numbered=False, expects=("models", "cohorts"))
    return tabulate_across(report, caption, [""], groups, measures)


# The second page: further findings, the weakest classes, and how the review was made.


def build_review_section(report: Report) -> Iterator[Block]:
    """Yield the second page of an internal review, with as many classes as it has room for."""
    sections = report.template.whole_sections
    first_page = lay_out_verdict_page(report) if "verdict" in sections else lay_out_summary(report)
    left_over = [
        finding.build_paragraph(report)
        for finding in first_page.remaining_findings
        if "findings" not in sections and not find_section_of(finding, report)
    ]
    findings = [
        finding
        for count, finding in enumerate(left_over, 1)
        if count == 1 or estimate_lines([*first_page.moved, *left_over[:count]]) <= _LINES_FOR_FINDINGS
    ]
    opening: list[Block] = [Heading("Details", new_page=bool(report.subjects)), *first_page.moved, *findings]
    if "verdict" in sections:
        leads = report.name_subjects((cohort, cohort.lead) for cohort in report.cohorts[:_MAX_CURVES])
        opening += draw_answer_curves(replace(report, room=replace(report.room, height=_CURVE_INCHES)), leads)
    else:
        opening += build_pass_mark_table(report, _MAX_MARKS_IN_TABLE)
    closing = _build_provenance_paragraph(report, omits_findings=len(findings) < len(left_over))
    room = count_page_lines(report) + _LINES_OF_TITLE - estimate_lines([*opening, closing])
    count = max(min(len(report.classes), int(room)), _MIN_CLASSES)
    class_table = list(_build_class_table(report, count))
    while count > _MIN_CLASSES and estimate_lines(class_table) > room:
        count -= 1
        class_table = list(_build_class_table(report, count))
    yield from [*opening, *class_table, closing]


def _choose_ranking_metric(subject: Subject) -> str:
    return "sensitivity" if subject.facts.makes_calls else "auroc"


def _sort_weakest_first(subject: Subject) -> list[str]:
    """Return the classes by their upper limit: 0 of 1 could still be a good class, and 12 of 40 could not."""

    def rank(label: str) -> tuple[float, float]:
        row = subject.get_defined(_choose_ranking_metric(subject), label=label, view=subject.locked_view)
        if not row:
            return 1, 1
        return 1 if isnan(row.conf_high) else row.conf_high, row.estimate

    return sorted(subject.size.classes, key=rank)


def _build_class_table(report: Report, max_classes: int) -> Iterator[ReportTable]:
    """Return the table of the leading model's weakest classes in each test cohort."""
    leads = [subject for subject in report.subjects if subject.rater == subject.cohort.lead]
    leads = [lead for lead in leads if lead.cohort in report.test_cohorts][:_MAX_CLASS_COHORTS]
    metrics = dict.fromkeys(
        lower_metric_title(report.results.get_metric(_choose_ranking_metric(lead))) for lead in leads
    )
    text = report.say(
        "results of {whose} on all $cases{locked}. The weakest come first, by the upper limit of their "
        "{metrics}.",
        whose=report.describe_subjects(leads),
        metrics=report.words(" or ".join(metrics)),
        locked=", as locked" if any(lead.locked_view for lead in leads) else "",
    )
    expected: list[Dimension] = ["models", "cohorts"]
    if any(len(lead.size.classes) > max_classes for lead in leads):
        text += f" Only the weakest {max_classes} are shown; results.csv has every class."
    else:
        expected.append("classes")
    groups = []
    for lead in leads:
        labels = _sort_weakest_first(lead)[:max_classes]
        rows = [RowSource([label], partial(lead.get, label=label, view=lead.locked_view)) for label in labels]
        groups.append((lead.name, rows))
    caption = Caption("classes", "Results by class", text, expects=expected)
    return tabulate_across(report, caption, ["Class"], groups, _CLASS_MEASURES)


def _build_provenance_paragraph(report: Report, *, omits_findings: bool) -> Paragraph:
    options = report.results.options
    interval = " + ".join(options.interval) or options.bootstrap
    hashes = "; ".join(f"{role} {sha256[:12]}" for role, sha256 in report.results.reading.hashes.items())
    return Paragraph(
        "The tripod template gives the methods and "
        f"{'the other findings' if omits_findings else 'the full results'}. Made by clineval {__version__} "
        f"with the settings interval {interval}, replicates {options.replicates} and seed "
        f"{options.seed}. SHA-256 of the input begins: {hashes}.",
        kind="small",
    )
