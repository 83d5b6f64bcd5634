# MOVED
from clineval.report.tables import Dimension  # noqa  # fmt: skip
