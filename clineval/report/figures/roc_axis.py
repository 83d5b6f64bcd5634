# MOVED
from clineval.report.figures.panels import open_roc_axis as opened  # noqa  # fmt: skip
