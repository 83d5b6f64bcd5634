# MOVED
from clineval.questions.readers.analysis_case_level import request_teamwork as working_together  # noqa
