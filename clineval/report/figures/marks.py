# MOVED
from clineval.report.figures.forest import MarkRow, draw_marks  # noqa  # fmt: skip
