# MOVED
from clineval.report.descriptions import name_estimate_in_full as judged  # noqa  # fmt: skip
