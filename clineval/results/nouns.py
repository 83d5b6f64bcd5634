# MOVED
from clineval.results.wording import DEFAULT_NOUNS, Nouns, check_nouns  # noqa
