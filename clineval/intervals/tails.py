# MOVED
from clineval.intervals.bootstrap import Tail  # noqa
