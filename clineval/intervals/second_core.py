# MOVED
from clineval.intervals.estimate import estimate_all  # noqa
