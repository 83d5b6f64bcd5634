# MOVED
from clineval.report.figures.drawing import SMALL, NORMAL, LARGE, LEADING, one_line, width, wrap, lines_for_a_label  # noqa  # fmt: skip
