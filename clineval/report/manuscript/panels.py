# MOVED
from clineval.report.manuscript.figures import draw_top_k as top_k  # noqa
