"""Each class's sensitivity and PPV at a glance: on the summary page if it has room, else with the calls."""

from collections.abc import Iterator

from clineval.report.blocks import Figure
from clineval.report.figures.charts import drawn_classes, draws, figures, largest_first, overlays, whose_frame
from clineval.report.figures.forest import ForestColumn, ForestRow, draw_forest
from clineval.report.report import MEANS_OVER_RUNS, Report

_COUNTS = " Counts are means too, given where all runs share the denominator."


@draws("forest", "a reference standard and a rater who makes calls", MEANS_OVER_RUNS + _COUNTS)
def forest_figures(report: Report) -> Iterator[Figure]:
    metrics, is_graded = ("sensitivity", "ppv"), report.results.options.ordered
    for subjects in overlays(report.with_calls):
        names = drawn_classes(report, subjects)
        if not is_graded:
            names = largest_first(names, subjects)
        rows = [
            ForestRow(name, [[each.get(metric, label=name) for each in subjects] for metric in metrics])
            for name in names
        ]
        columns = [ForestColumn(report.title_of(metric), span=(0, 1)) for metric in metrics]
        caption = report.say(
            "results of {whose}, {order}with {level} confidence intervals{counts}. "
            "PPV, positive predictive value; a class that was never predicted has none.",
            whose=report.whose(subjects),
            level=report.level,
            order="" if is_graded else "largest class first, ",
            counts="" if report.as_panel else " and the counts behind them",
        )
        drawings = draw_forest(whose_frame(report, subjects), rows, columns, report.style.fraction)
        title = "Sensitivity and PPV by " + ("grade" if is_graded else "size of class")
        yield from figures("class-forest", title, drawings, caption)
