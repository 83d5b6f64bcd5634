# MOVED
from clineval.report.figures.drawing import Scale, UNIT  # noqa  # fmt: skip
