# MOVED
from clineval.results.metrics import CLIP, FEW_CASES, FEW_WITH_ERRORS, Method  # noqa
from clineval.results.metrics import MIN_RANDOM_READERS, MIN_VOTERS, RARER_IN_READERS  # noqa
