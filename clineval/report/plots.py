# MOVED
from clineval.report.build import draw_plot as plot  # noqa  # fmt: skip
