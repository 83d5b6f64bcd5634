"""Report what acting on a model would bring: decision curves, the workload at thresholds, and costs."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, product

import numpy as np

from clineval.report.blocks import Block, Figure, ReportTable
from clineval.report.cells import COUNTED
from clineval.report.descriptions import describe_result
from clineval.report.figures.axes import (
    Axes,
    fix_ticks,
    get_ink,
    plot_band,
    plot_once,
    set_range,
    stack_intervals,
)
from clineval.report.figures.charts import (
    add_class_sizes,
    build_figures,
    build_frame,
    declare_figure,
    describe_missing_curves,
    list_drawn_classes,
    qualify_title,
    select_panel_classes,
)
from clineval.report.figures.panels import Panel, lay_out_panels
from clineval.report.figures.style import LINES, MAX_SERIES, Style
from clineval.report.findings import add_value, describe_each_cohort
from clineval.report.phrases import (
    Phrase,
    describe_range,
    format_cohort,
    join_words,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.references import Citations
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.tables import (
    Caption,
    MeasureColumns,
    RowSource,
    SubheadedRows,
    build_rater_rows,
    move_long_table_to_workbook,
    tabulate_across,
)
from clineval.results.estimates import CaveatKind, Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER
from clineval.results.summaries import Curves

VICKERS_2006 = (
    "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction models. Med "
    "Decis Making 2006;26:565–74."
)

_TREAT_ALL: Style = {"linestyle": (0, (3, 1.5)), "linewidth": 0.7, "label": "Treat all"}
_TREAT_NONE: Style = {"linewidth": 0.7, "label": "Treat none"}
_READER: Style = {"color": "#B4B4B4", "linewidth": 0.4}
_USUAL_AXIS_END = 0.8  # of the thresholds
_BENEFIT_AXIS_START, _BENEFIT_AXIS_END = -0.25, 1.35  # as multiples of the prevalence
_MAX_CONSOLE_ROWS = 400
_USUAL_THRESHOLD = 0.2  # where the user chose none
# The metrics that are printed per 1000 cases, with any title in place of their own.
_PER_THOUSAND = {"alert_rate": "Flagged", "found_rate": "", "missed_rate": "", "false_alarm_rate": ""}


def build_utility_section(report: Report) -> Iterator[Block]:
    """Yield the section's heading, the decision curves, and the tables of workload and cost."""
    blocks = chain(_draw_decision_curves(report), _build_workload_table(report), _build_cost_table(report))
    yield from add_heading("Clinical utility", blocks)


def describe_main_results(report: Report) -> list[Phrase]:
    """Return the sentence that opens the section: on net benefit or, without probabilities, on cost."""
    thresholds = report.results.options.thresholds or (_USUAL_THRESHOLD,)
    threshold = min(thresholds, key=lambda value: abs(value - _USUAL_THRESHOLD))
    opening = f"at a threshold of {report.style.format_exact(threshold)}, "

    def count_useful_classes(lead: Subject) -> Phrase | None:
        if not lead.has_probabilities:
            return None
        is_useful = []
        for label, treat_all in lead.get_curves().treat_all.items():
            if row := lead.get_defined("net_benefit", label=label, threshold=threshold):
                is_useful.append(row.estimate > max(0, float(np.interp(threshold, *treat_all))))
        pattern = opening + "{who} had a higher estimated net benefit than treating all or none for"
        count = phrase(
            "{count} of {classes}",
            count=sum(is_useful),
            classes=pluralize(len(is_useful), "class", "classes"),
        )
        return add_value(phrase(pattern, who=name_rater(lead.rater)), count) if is_useful else None

    return describe_each_cohort(report.of_tests, count_useful_classes) or describe_result(
        report.of_tests, "the mean cost per $case of {who} was", "expected_cost"
    )


# Decision curves


@declare_figure("decision", "a reference standard and a leading model with probabilities")
def _draw_decision_curves(report: Report) -> Iterator[Figure]:
    if not report.results.has_reference:
        return
    for cohort in report.cohorts:
        subjects = [
            report.get_subject(cohort, name) for name in cohort.models if report.rater in (None, name)
        ]
        models = [subject for subject in subjects if subject.has_probabilities]
        # Net benefit depends on the class mix, so models share a figure only if they share that.
        by_mix: dict[tuple[tuple[str, int], ...], list[Subject]] = {}
        for model in models[:MAX_SERIES]:
            by_mix.setdefault(tuple(model.get_curves().size.classes.items()), []).append(model)
        note = "The other models are in results.csv." if len(models) > MAX_SERIES else ""
        for group in by_mix.values():
            names = join_words([model.rater for model in group]) if len(by_mix) > 1 else ""
            heading = ", ".join(filter(None, [names, format_cohort(cohort.name)]))
            yield from _draw_decision_figure(report, group, heading, note)


def _draw_decision_figure(
    report: Report, models: Sequence[Subject], heading: str, note: str
) -> Iterator[Figure]:
    """Draw models of one cohort and class mix beside its readers. `note` is a sentence for the caption."""
    first = models[0]
    readers = [report.get_subject(first.cohort, name).get_curves() for name in first.cohort.readers]
    legend = [report.title_of_rater(model.rater) for model in models]
    legend += [_TREAT_ALL["label"], _TREAT_NONE["label"]]
    text = report.say(
        "net benefit of acting on a class when its probability reaches the threshold. The band is the "
        "{level} confidence interval for {whose}, on {count} $cases. Each panel has its own vertical scale.",
        level=report.level,
        whose=first.description,
        count=first.get_curves().size.cases,
    )
    reader_text = ""
    if readers:
        legend.append(report.words("Each $reader"))
        reader_text = report.say(
            "Each $reader's diagnosis is a fixed test, on the {count} $cases that they read.",
            count=describe_range([reader.size.cases for reader in readers]),
        )
    caption = join_sentences(text, note, reader_text, describe_missing_curves(report, [first]))
    panels = [
        Panel(
            add_class_sizes(report, label, [first]),
            partial(_plot_net_benefit, report, models, readers, label),
            name=label,
        )
        for label in select_panel_classes(report, [first])
        if label in first.get_curves().treat_all and any(_list_net_benefits(model, label) for model in models)
    ]
    charts = lay_out_panels(
        build_frame(report, heading, legend), panels, "Threshold probability", "Net benefit", shared="x"
    )
    return build_figures("decision", qualify_title("Decision curves", heading), charts, caption)


def _list_net_benefits(model: Subject, label: str) -> Sequence[Estimate]:
    """Return a class's net benefit at each threshold, or nothing if it is defined at none."""
    rows = model.results.estimates.get_along_thresholds("net_benefit", label=label, **model.keys)
    return rows if any(row.is_defined for row in rows) else []


def _plot_net_benefit(
    report: Report, models: Sequence[Subject], readers: Sequence[Curves], label: str, ax: Axes
) -> None:
    """Plot one class's decision curves. The first model's has a band, and comes last to lie on top."""
    curves = models[0].get_curves()
    highest = max(report.results.options.thresholds, default=0)
    set_range(ax.xaxis, report.style, 0, _USUAL_AXIS_END if highest <= _USUAL_AXIS_END else 1, steps=5)
    ends = curves.prevalence[label] * np.array([_BENEFIT_AXIS_START, _BENEFIT_AXIS_END])
    set_range(ax.yaxis, report.style, *ends, is_share=False, steps=5)
    if not report.room.is_shared:
        fix_ticks(ax.yaxis, lowest=0)
    # These lines depend on the cohort, so in shared axes they must show whose they are.
    own_colour = {"color": "C0"} if report.room.is_shared else {}
    for reader in readers:
        if line := reader.acting_on_calls.get(label):
            plot_once(ax, *line, label=report.words("Each $reader"), **{**_READER, **own_colour})
    ax.plot([0, 1], [0, 0], color=get_ink(), **_TREAT_NONE)
    plot_once(ax, *curves.treat_all[label], **{"color": get_ink(), **_TREAT_ALL, **own_colour})
    for model, style in reversed(list(zip(models, LINES, strict=False))):
        if rows := _list_net_benefits(model, label):
            x = [row.key.threshold or 0 for row in rows]
            y, low, high = stack_intervals(rows)
            style = {**style, "label": report.title_of_rater(model.rater)}
            if model is models[0]:
                plot_band(ax, (x, y, low, high), style)
            else:
                ax.plot(x, y, **style)


# Workload


def _build_workload_table(report: Report) -> Iterator[Block]:
    """Yield the numbers flagged, found and missed at each threshold, for each cohort's leading rater."""
    options = report.results.options
    leads = [
        subject for subject in report.subjects_with_probabilities if subject.rater == subject.cohort.lead
    ]
    subjects = report.name_subjects((lead.cohort, lead.rater) for lead in leads)
    if not subjects or not options.thresholds:
        return
    measures = [MeasureColumns(metric, ["per thousand"], title) for metric, title in _PER_THOUSAND.items()]
    others = report.list_metrics("class and threshold", "decisions", but=[*_PER_THOUSAND, "net_benefit"])
    measures += [*(MeasureColumns(metric, COUNTED) for metric in others), MeasureColumns("net_benefit")]
    if report.on_console and "thresholds" not in options.model_fields_set:
        stub = f"Class, at {report.style.format_exact(_USUAL_THRESHOLD)}"
        groups = _list_rows_at_one_threshold(report, subjects)
    else:
        stub = "Threshold"
        groups = _list_rows_by_threshold(report, subjects)
    text = report.say(
        "for {whose}, $a_case is flagged if its probability is at or above the threshold. $Cases flagged, "
        "found, missed and falsely flagged are per 1000 $cases.",
        whose=report.describe_subjects(subjects),
    )
    caption = Caption("workload", "Workload at decision thresholds", text)
    for workload in tabulate_across(report, caption, [stub], groups, measures):
        yield move_long_table_to_workbook(report, workload)


def _list_rows_at_one_threshold(report: Report, subjects: Sequence[Subject]) -> SubheadedRows:
    """Return a group for each subject, with a row for each class."""
    classes = list_drawn_classes(report, subjects)
    groups = []
    for subject in subjects:
        get = partial(subject.get, threshold=_USUAL_THRESHOLD)
        groups.append((subject.name, [RowSource([label], partial(get, label=label)) for label in classes]))
    return groups


def _list_rows_by_threshold(report: Report, subjects: Sequence[Subject]) -> SubheadedRows:
    """Return a group for each class and subject, with a row for each threshold.

    The console gets the largest classes, as many as it has room for.
    """
    thresholds = report.results.options.thresholds
    classes = list_drawn_classes(report, subjects)
    if report.on_console:
        max_classes = max(2, _MAX_CONSOLE_ROWS // (len(subjects) ** 2 * len(thresholds)))
        largest = sorted(classes, key=lambda label: -report.results.size.classes[label])[:max_classes]
        classes = [label for label in classes if label in largest]
    groups = []
    for label, subject in product(classes, subjects):
        rows = [
            RowSource(
                [report.style.format_exact(threshold)], partial(subject.get, label=label, threshold=threshold)
            )
            for threshold in thresholds
        ]
        groups.append((", ".join(filter(None, [label, subject.name])), rows))
    return groups


# Costs


def _build_cost_table(report: Report) -> Iterator[ReportTable]:
    if not report.results.has_any("expected_cost"):
        return
    groups = [(format_cohort(cohort.name), _list_cost_rows(report, cohort)) for cohort in report.cohorts]
    measures = [MeasureColumns("expected_cost"), MeasureColumns("accuracy", COUNTED)]
    text = report.words("Mean cost per $case, in the units of the authors' matrix.")
    if any("least_cost" in cohort.views for cohort in report.cohorts):
        text += (
            " A least-cost prediction is the class with the lowest expected cost under the same "
            "probabilities."
        )
    # The only remark that this measure makes is about abstentions that have no price.
    costs = (row for row in report.results.estimates if row.key.metric == "expected_cost")
    has_unpriced = any(row.get_caveat(CaveatKind.REMARK) for row in costs)
    footnote = "An abstention is priced as the worst answer for its class." if has_unpriced else ""
    yield from tabulate_across(
        report, Caption("costs", "Expected cost", text, footnote, side_by_side=True), [""], groups, measures
    )


def _list_cost_rows(report: Report, cohort: Cohort) -> Iterator[RowSource]:
    """Yield two rows for each model, then the average readers, and then the best constant answer."""
    for name in cohort.models:
        get = report.get_subject(cohort, name).get
        yield RowSource([report.title_of_rater(name)], get)
        yield RowSource(
            [f"{report.title_of_rater(name)}, least-cost predictions"], partial(get, view="least_cost")
        )
    yield from build_rater_rows(report, cohort, (AVERAGE_READER, AVERAGE_AIDED))
    if constant := report.get_subject(cohort).get("constant_call_cost"):
        answer = report.render(constant.get_caveat(CaveatKind.REMARK) or "")
        yield RowSource([f"Best constant answer ({answer})"], {"expected_cost": constant}.get)


def describe_utility_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on net benefit and expected cost."""
    if report.results.has_any("net_benefit") and report.subjects_with_probabilities:
        yield report.say(
            "net benefit {citation} is true positives minus false positives weighted by the odds of the "
            "threshold, per $case. A probability at or above the threshold counted as positive.",
            citation=cite(VICKERS_2006),
        )
    if report.results.has_any("expected_cost"):
        yield "Expected cost applies the authors' cost of each diagnosis for each true class."
