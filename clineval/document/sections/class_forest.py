"""Each class's sensitivity and PPV at a glance: on the summary page if it has room, else with the calls."""

from collections.abc import Iterator

from clineval.analyses.metrics import describe
from clineval.document.blocks import Figure
from clineval.document.charts import drawn_classes, figures, overlays, whose_frame
from clineval.document.figures.forest import Strip, Tree, draw_forest
from clineval.document.report import Report


def forest_figures(report: Report) -> Iterator[Figure]:
    metrics = ("sensitivity", "ppv")
    for subjects in overlays(report.subjects):
        names = sorted(
            drawn_classes(report, subjects),
            key=lambda name: -sum(each.sizes.get(name, 0) for each in subjects),
        )
        trees = [
            Tree(name, [[each.get(metric, label=name) for each in subjects] for metric in metrics])
            for name in names
        ]
        strips = [Strip(describe(metric).title, span=(0, 1)) for metric in metrics]
        caption = report.say(
            "results of {whose}, largest class first, with {level} confidence intervals and the counts "
            "behind them. PPV, positive predictive value; a class that was never predicted has none.",
            whose=report.whose(subjects),
            level=report.level,
        )
        drawings = draw_forest(whose_frame(report, subjects), trees, strips, report.style.fraction)
        yield from figures("class-forest", "Sensitivity and PPV by size of class", drawings, caption)
