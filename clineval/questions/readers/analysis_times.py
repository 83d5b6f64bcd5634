# MOVED
from clineval.questions.readers.analysis_aid import request_reading_times as reading_times  # noqa
