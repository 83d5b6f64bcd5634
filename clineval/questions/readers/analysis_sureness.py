# MOVED
from clineval.questions.readers.analysis_case_level import request_accuracy_by_confidence as accuracy_by_confidence  # noqa
