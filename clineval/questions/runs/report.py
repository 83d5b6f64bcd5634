"""Each run and each fold, with their mean and spread, beside the ensemble or the pooled result."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from clineval.questions.runs.results import FoldSpread
from clineval.report.blocks import (
    Block,
    Cell,
    Column,
    Figure,
    Paragraph,
    Quantity,
    Subhead,
    Table,
)
from clineval.report.figures.charts import draws, figures, frame, legend_of, overlays, titled
from clineval.report.figures.forest import ForestColumn, ForestRow, draw_forest
from clineval.report.numbers import POINTS_IN_SHORT, Bare
from clineval.report.phrases import cohort_title, rater_title
from clineval.report.report import PATIENTS_NOT_TRAINING, Report, Subject, headed, sentences
from clineval.report.tables import Caption, EstimateCell, Row, count_cell, table
from clineval.report.tables.cells import bare_head
from clineval.report.withheld import withheld_folds
from clineval.results.counts import Size
from clineval.results.estimates import Estimate, Spread
from clineval.results.keys import Group

_MOST_LISTED = 25  # runs or folds of one model
_TOO_MANY = f"More than {_MOST_LISTED} are not listed one by one; results.csv has them all."


def _title(group: Group) -> str:
    assert group.subgroup is not None
    return f"{group.subgroup.column.capitalize()} {group.subgroup.value}"


class _Rows:
    """The rows of one table. Classes are counted only where some part lacks a class."""

    def __init__(self, report: Report, parts: Mapping[Subject, Mapping[Group, Size]]) -> None:
        self._report, self._parts = report, parts
        self._metrics = report.headlines(3)
        self._lacks_classes = any(
            len(size.classes) < len(model.size.classes) for model in parts for size in parts[model].values()
        )

    def results(self, title: str, size: Size, get: Callable[[str], Estimate | None]) -> Row:
        classes = len(size.classes) if self._lacks_classes else ""
        cells: list[Cell | EstimateCell] = [title, count_cell(self._report, size.cases), classes]
        for name in self._metrics:
            row = get(name)
            cells += [
                EstimateCell(row, "fraction"),
                EstimateCell(row, says_cases=bool(row and row.cases != size.cases)),
            ]
        return cells

    def each(self, model: Subject) -> Iterator[Row]:
        parts = self._parts[model]
        yield Subhead(model.name)
        for group, size in parts.items() if len(parts) <= _MOST_LISTED else ():
            yield self.results(_title(group), size, partial(model.get, group=group))

    def spread(self, title: str, fields: Sequence[str], of: Callable[[str], Spread | None]) -> Iterator[Row]:
        """A row of the spreads' mean, SD or ends; none if no measure has a spread."""
        cells: list[Cell] = []
        for name in self._metrics:
            values = tuple(getattr(spread, field) for field in fields) if (spread := of(name)) else ()
            metric, is_sd = self._report.results.metric(name), "sd" in fields
            text = " to ".join(
                self._report.style.bare(Bare(each, metric, is_sd, 3), POINTS_IN_SHORT) for each in values
            )
            head = bare_head(self._report, Bare(values[0], metric, is_sd, 3)) if values else None
            cells += ["", text and Quantity(text, head, values)]
        if any(cells):
            yield [title, "", "", *cells]

    def table(self, caption: Caption, rows: Sequence[Row]) -> Iterator[Table]:
        columns = [Column("", "left"), Column("Cases"), Column("Classes")]
        for title in map(self._report.title_of, self._metrics):
            columns += [Column("n/N", spanner=title), Column("Estimate", spanner=title)]
        footnote = sentences(
            "An average over classes covers only those that the row's cases hold."
            if self._lacks_classes
            else "",
            _TOO_MANY if any(len(each) > _MOST_LISTED for each in self._parts.values()) else "",
        )
        return table(
            self._report, replace(caption, footnote=footnote, explains_runs=True), columns, rows, "SD"
        )


def _of_runs(made: _Rows, model: Subject) -> Iterator[Row]:
    def spread(metric: str) -> Spread | None:
        return row.spread if (row := model.get(metric)) else None

    yield from made.each(model)
    yield made.results(f"Mean of {len(model.facts.runs)} runs", model.size, model.get)
    yield from made.spread("SD", ["sd"], spread)
    yield from made.spread("Range", ["lowest", "highest"], spread)
    yield made.results("Ensemble", model.size, partial(model.get, view="ensemble"))


def _runs(report: Report) -> Iterator[Table]:
    models = report.with_runs
    made = _Rows(report, {model: model.facts.runs for model in models})
    overlap = any(size.cases < model.size.cases for model in models for size in model.facts.runs.values())
    text = sentences(
        f"The mean is the main result. Intervals hold {PATIENTS_NOT_TRAINING}, which the SD and range show.",
        "Runs that had different cases differ by those too." if overlap else "",
        "The ensemble joins the runs into one prediction or score for each case.",
    )
    caption = Caption("runs", "Results of each run", text, expects=("models", "cohorts"))
    return made.table(caption, [row for model in models for row in _of_runs(made, model)])


def _of_folds(made: _Rows, model: Subject) -> Iterator[Row]:
    def spread(metric: str) -> Spread | None:
        return dict(model.results.all_of(FoldSpread)).get(row.key) if (row := model.get(metric)) else None

    yield from made.each(model)
    yield from made.spread(f"Mean of {len(model.facts.folds)} folds", ["mean"], spread)
    yield from made.spread("SD", ["sd"], spread)
    yield from made.spread("Range", ["lowest", "highest"], spread)
    yield made.results("Pooled", model.size, model.get)


def _with_folds(report: Report) -> list[Subject]:
    return [model for model in report.every_model if model.facts.folds]


def _folds(report: Report) -> Iterator[Table]:
    models = _with_folds(report)
    made = _Rows(report, {model: model.facts.folds for model in models})
    text = sentences(
        "The pooled result, in which each case counts once, is the main result. Folds differ both by their "
        "patients and by their training, so their SD is no standard error.",
        "With several runs, a fold's result is the mean over runs, with no interval, and its cases are those "
        "that it held in any run."
        if any(model.facts.runs for model in models)
        else "",
    )
    caption = Caption("folds", "Results of each fold", text, expects=("models", "cohorts"))
    return made.table(caption, [row for model in models for row in _of_folds(made, model)])


@draws("runs", "a model with several runs", of_runs="")
def _forest(report: Report) -> Iterator[Figure]:
    metrics = report.headlines(3)
    for cohort in report.cohorts:
        shown = [
            each for each in report.with_runs if each.cohort is cohort and report.rater in (None, each.rater)
        ]
        for models in overlays(shown):
            runs = dict.fromkeys(group for model in models for group in model.facts.runs)
            keys: dict[str, dict[str, Any]] = {_title(group): {"group": group} for group in runs}
            keys = (keys if len(runs) <= _MOST_LISTED else {}) | {
                "Mean": {},
                "Ensemble": {"view": "ensemble"},
            }
            rows = [
                ForestRow(
                    title, [[each.get(name, **own) for each in models] for name in metrics], bold=not own
                )
                for title, own in keys.items()
            ]
            caption = report.say(
                "each run of {whose}, their mean and their ensemble. Each {level} confidence interval holds "
                "the sampling of patients; the scatter between runs shows the luck of training.",
                whose=report.whose(models),
                level=report.level,
            )
            legend = legend_of([rater_title(each.rater) for each in models]) if len(shown) > 1 else ()
            columns = [ForestColumn(report.title_of(name)) for name in metrics]
            drawings = draw_forest(frame(report, cohort_title(cohort.name), legend), rows, columns)
            yield from figures(
                "runs-forest", titled("The runs side by side", cohort_title(cohort.name)), drawings, caption
            )


def _body(report: Report) -> Iterator[Block]:
    if withheld := withheld_folds(report):
        yield Paragraph(withheld)
    for make in (_runs, _forest, _folds):
        yield from make(report)


def build_runs_section(report: Report) -> Iterator[Block]:
    kinds = {"runs": report.with_runs, "folds": _with_folds(report)}
    title = " and ".join(name for name, models in kinds.items() if models).capitalize()
    return headed(title, _body(report) if title and report.results.has_reference else ())
