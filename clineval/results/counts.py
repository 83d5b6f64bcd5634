# MOVED
from clineval.results.summaries import Confusion, Matrix, Share, Size  # noqa
