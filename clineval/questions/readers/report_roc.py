# MOVED
from clineval.questions.readers.report import draw_reader_roc_curves as reader_curves  # noqa
