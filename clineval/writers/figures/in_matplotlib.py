# MOVED
from clineval.writers.figure_matplotlib import to_figure as as_figure, paint_panels, paint_within, measure_axes as size_of  # noqa
