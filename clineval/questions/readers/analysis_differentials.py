# MOVED
from clineval.questions.readers.analysis_case_level import compare_differentials as on_equal_terms  # noqa
