# MOVED
from clineval.questions.readers.analysis import choose_margin_metric as primary_among  # noqa
