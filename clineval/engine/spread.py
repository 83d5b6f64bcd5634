# MOVED
from clineval.engine.estimates import compute_spreads as spreads  # noqa
