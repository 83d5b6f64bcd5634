# MOVED
from clineval.questions.probabilities.analysis import add_deferred_curves as with_curves  # noqa
