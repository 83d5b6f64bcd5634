"""Several models side by side, and the differences between them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations

from clineval.analyses.findings.cohort import Cohort
from clineval.analyses.metrics import METRICS, describe
from clineval.document.blocks import Block, Figure, Table
from clineval.document.charts import figures, frame, key_of
from clineval.document.figures.forest import Strip, Tree, draw_forest
from clineval.document.figures.sheet import LOOKS
from clineval.document.report import MOST_SUBJECTS, Report, cohort_title, headed
from clineval.document.tables import COUNTED, TESTED, Field, Getter, Heads, across, down, rater_lines

_COMPARED = [each.name for each in METRICS if each.scope == "overall" and each.better]
_DISCORDANT = (Field("only_rater_right", COUNTED), Field("only_versus_right", COUNTED))
_BY_CLASS = ("sensitivity", "ppv", "auroc")


def _pairs(cohort: Cohort) -> list[tuple[str, Getter]]:
    """Those that were compared, each with the name of its difference."""
    return [
        (f"{first} minus {second}", partial(cohort.get, rater=first, versus=second))
        for first, second in permutations(cohort.models, 2)
        if any(cohort.get(metric, first, versus=second) for metric in _COMPARED)
    ]


def _side_by_side(report: Report) -> Iterator[Table]:
    others = [name for name in ("scaled_brier", "top_call_oe_ratio") if name in report.computed]
    metrics = list(dict.fromkeys([*report.headlines(3), *others, *report.headlines(5)]))[:5]
    groups = [(cohort_title(cohort), rater_lines(cohort, cohort.models)) for cohort in report.cohorts]
    caption = (
        "Each model on all of its own cases. Every measure of every model, by class too, is in results.csv."
    )
    return across(
        report,
        Heads("models", "The models side by side", caption),
        ["Model"],
        groups,
        [Field(name, COUNTED) for name in metrics],
    )


def _differences(report: Report, named: Sequence[tuple[str, Getter]]) -> Iterator[Table]:
    caption = "On the cases that both models had. For the Brier score, log loss and cost, lower is better."
    heads = Heads("model-differences", "Differences between models", caption)
    groups = [
        (cohort_title(cohort), [([name], get) for name, get in _pairs(cohort)]) for cohort in report.cohorts
    ]
    if len(named) <= MOST_SUBJECTS:
        yield from down(report, heads, _COMPARED, named, TESTED)
    else:
        yield from across(
            report, heads, ["Models"], groups, [Field(name, TESTED) for name in report.headlines(3)]
        )
    caption = "The shared cases that one model of a pair got right and the other did not."
    heads = Heads("model-discordance", "Cases on which the models differed", caption)
    yield from across(report, heads, ["Models"], groups, [*_DISCORDANT, Field("accuracy", TESTED)])


def difference_forest(
    report: Report, named: Sequence[tuple[str, Getter]], metrics: Sequence[str], anchor: str, title: str
) -> Iterator[Figure]:
    """Differences class by class, if they are few enough to share a figure."""
    if len(named) > len(LOOKS):
        return iter(())
    sizes = dict(zip(report.classes, report.results.study.cases.class_sizes, strict=True))
    trees = [
        Tree(name, [[get(metric, label=name) for _, get in named] for metric in metrics])
        for name in report.classes
        if sizes[name]
    ]
    strips = [
        Strip(f"Difference in {describe(metric).title.replace('Se', 'se').replace('Sp', 'sp')}", guide=0)
        for metric in metrics
    ]
    caption = (
        f"On shared cases, with {report.level} confidence intervals that are not adjusted for the number of "
        "classes; results.csv has the adjusted p values. Points to the right of the dashed line favour the "
        "first named."
    )
    return figures(
        anchor,
        title,
        draw_forest(frame(report, key=key_of([name for name, _ in named])), trees, strips),
        caption,
    )


def _body(report: Report) -> Iterator[Block]:
    named = [
        (", ".join(filter(None, [name, cohort.name])), get)
        for cohort in report.cohorts
        for name, get in _pairs(cohort)
    ]
    if report.results.study.model_kind != "rebalancing":
        yield from _side_by_side(report)
    yield from _differences(report, named)
    yield from difference_forest(
        report, named, _BY_CLASS, "model-forest", "Differences between models, by class"
    )


def blocks(report: Report) -> Iterator[Block]:
    several = report.results.has_reference and any(len(cohort.models) > 1 for cohort in report.cohorts)
    return headed("Model against model", _body(report) if several else ())
