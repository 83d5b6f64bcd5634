"""The readers: each one, their average, the model against them, and the effect of aid."""

from collections.abc import Iterator, Sequence
from functools import partial

from clineval.analyses.findings.cohort import Cohort
from clineval.analyses.findings.phrases import rater_title
from clineval.analyses.metrics import describe
from clineval.analyses.readers import AVERAGE_AIDED, AVERAGE_READER, CHANGES, PANEL_METRICS
from clineval.document.blocks import Block, Figure, Table
from clineval.document.charts import figures, frame, key_of, overlays, printed, rater_maps
from clineval.document.figures.forest import Strip, Tree, draw_forest
from clineval.document.report import Report, cohort_title, headed, subjects_of
from clineval.document.sections.models import difference_forest
from clineval.document.tables import COUNTED, TESTED, Field, Heads, Line, across, down, rater_lines
from clineval.intervals.panel import MIN_RANDOM_READERS

_OVERALL = [name for name in PANEL_METRICS if describe(name).scope == "overall"]


def _averages(cohort: Cohort) -> list[str]:
    return [AVERAGE_READER] * (len(cohort.readers) > 1) + [AVERAGE_AIDED] * (
        len(cohort.with_role("aided")) > 1
    )


def _raters(cohort: Cohort) -> list[str]:
    aided = cohort.with_role("aided")
    return [
        *cohort.models,
        *_averages(cohort),
        *cohort.with_role("vote"),
        *cohort.readers,
        *aided * (len(aided) == 1),
    ]


def _cohorts(report: Report) -> list[Cohort]:
    return [cohort for cohort in report.cohorts if cohort.readers and report.results.has_reference]


def _scope(report: Report) -> str:
    if all(len(cohort.readers) >= MIN_RANDOM_READERS for cohort in _cohorts(report)):
        return "Intervals for the average reader allow for the sampling of both patients and readers."
    return f"With fewer than {MIN_RANDOM_READERS} readers, an average is about these readers only."


def _each_rater(report: Report) -> Iterator[Table]:
    kappa = "weighted_kappa" if report.results.study.cases.ordered else "kappa"
    ranks = any(rater.ranked is not None for rater in report.results.study.cases.raters)
    metrics = ["accuracy", "balanced_accuracy", "macro_f1", kappa, *["top3_accuracy"] * ranks]
    groups = [(cohort_title(cohort), rater_lines(cohort, _raters(cohort))) for cohort in _cohorts(report)]
    tie = ", as does a tied vote" * any(cohort.with_role("vote") for cohort in _cohorts(report))
    caption = f"Each rater on the cases that they had. An abstention counts as wrong{tie}. {_scope(report)}"
    fields = [Field(name, COUNTED if name == "accuracy" else ["value"]) for name in metrics]
    return across(report, Heads("readers", "Results of each rater", caption), ["Rater"], groups, fields)


def forest_figures(report: Report) -> Iterator[Figure]:
    metrics = report.headlines(2, _OVERALL)
    for cohorts in overlays(_cohorts(report)):
        names = dict.fromkeys(name for cohort in cohorts for name in _raters(cohort))
        trees = [
            Tree(
                rater_title(name),
                [[each.get(metric, name) for each in cohorts] for metric in metrics],
                name == AVERAGE_READER,
            )
            for name in names
        ]
        strips = [Strip(describe(metric).title) for metric in metrics]
        key = key_of([cohort_title(cohort) for cohort in cohorts])
        caption = (
            f"Each rater on the cases that they had, with {report.level} confidence intervals. "
            f"{_scope(report)}"
        )
        drawings = draw_forest(frame(report, key=key), trees, strips, partial(printed, report))
        yield from figures("reader-forest", "The raters side by side", drawings, caption)


def sensitivity_maps(report: Report) -> Iterator[Figure]:
    sizes = dict(zip(report.results.study.cases.classes, report.results.study.cases.class_sizes, strict=True))
    classes = [name for name in report.classes if sizes[name]]
    columns = {
        cohort: names
        for cohort in report.cohorts
        if len(names := [*cohort.models, *_averages(cohort), *cohort.readers]) > 1 and classes
    }
    drawings = rater_maps(
        report,
        classes,
        columns,
        lambda cohort, name, rater: cohort.defined("sensitivity", rater, name),
        ("Reference diagnosis", "Sensitivity"),
    )
    caption = (
        "The share of each class's cases that a rater called rightly, among those that they had. An empty "
        "cell means that they had none. Small classes give unsteady values; results.csv has the counts and "
        "intervals."
    )
    return figures("sensitivity-map", "Sensitivity by class and rater", drawings, caption)


def _against_average(report: Report) -> Iterator[Block]:
    pairs = [(cohort, name) for cohort in _cohorts(report) for name in cohort.models]
    everyone = subjects_of(sorted(pairs, key=lambda pair: pair[0].models.index(pair[1])))
    margin = report.results.options.margin
    caption = (
        "Each reader is compared with the model on the cases that both had, and the differences are "
        "averaged. "
    )
    caption += (
        "A positive difference favours the model"
        + ", except for cost" * ("expected_cost" in report.computed)
        + ". "
    )
    if margin:
        caption += f"The model is non-inferior where the lower limit is above {report.style.exact(-margin)}. "
    heads = Heads("model-readers", "Model minus the average reader", caption + _scope(report))
    sources = [(each.name, partial(each.get, versus=AVERAGE_READER)) for each in everyone]
    yield from down(report, heads, _OVERALL, sources, [*TESTED, "non-inferior"])
    named = [
        (
            ", ".join(filter(None, [f"{rater_title(each.lead)} minus the average reader", each.name])),
            partial(each.get, versus=AVERAGE_READER),
        )
        for each in _cohorts(report)
        if each.models
    ]
    yield from difference_forest(
        report,
        named,
        ("sensitivity", "specificity"),
        "model-readers-forest",
        "Model minus the average reader, by class",
    )


def _paired_fields(report: Report, counts: Sequence[Field]) -> list[Field]:
    return [*counts, *(Field(name, TESTED) for name in report.headlines(2, _OVERALL))]


def _against_each(report: Report) -> Iterator[Table]:
    subjects = [each for each in report.subjects if each.rater in each.cohort.models and each.cohort.readers]
    groups = [
        (
            each.name,
            [
                ([rater_title(name)], partial(each.get, versus=name))
                for name in [*each.cohort.readers, *each.cohort.with_role("vote")]
            ],
        )
        for each in subjects
    ]
    counts = [
        Field("only_rater_right", ["fraction"], "Only the model right"),
        Field("only_versus_right", ["fraction"], "Only the reader right"),
    ]
    caption = report.say(
        "results of {whose}, on the cases shared with a reader. The counts say who was right when only one "
        "of them was. Differences are the model minus the reader.",
        whose=report.whose(subjects),
    )
    heads = Heads("model-each-reader", "The model against each reader", caption)
    return across(report, heads, ["Reader"], groups, _paired_fields(report, counts))


def _aid_lines(cohort: Cohort) -> Iterator[Line]:
    pairs = [(each.name, each.unaided) for each in cohort.cases.with_role("aided") if each.unaided]
    for aided, unaided in [(AVERAGE_AIDED, AVERAGE_READER)] * (len(pairs) > 1) + pairs:
        yield [rater_title(unaided)], partial(cohort.get, rater=aided, versus=unaided)


def _aid(report: Report) -> Iterator[Table]:
    caption = (
        "Differences are aided minus unaided, on the cases read both ways. Counts for the average reader "
        "are over all readers' paired reads."
    )
    groups = [(cohort_title(cohort), _aid_lines(cohort)) for cohort in _cohorts(report)]
    fields = _paired_fields(report, [Field(name, ["fraction"]) for name in CHANGES])
    return across(report, Heads("aid", "The effect of aid", caption), ["Reader"], groups, fields)


def _body(report: Report) -> Iterator[Block]:
    yield from _each_rater(report)
    yield from forest_figures(report)
    yield from _against_average(report)
    yield from _against_each(report)
    yield from sensitivity_maps(report)
    yield from _aid(report)


def blocks(report: Report) -> Iterator[Block]:
    has_model = any(cohort.models for cohort in report.cohorts)
    return headed("Readers and models" if has_model else "Readers", _body(report) if _cohorts(report) else ())
