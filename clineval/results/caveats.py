# MOVED
from clineval.results.estimates import MARGIN_VERDICTS, Caveat, CaveatKind, make_caveat as caveat  # noqa
