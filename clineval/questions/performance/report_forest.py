# MOVED
from clineval.questions.performance.report_figures import draw_class_forests as forest_figures  # noqa
