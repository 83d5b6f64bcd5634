# MOVED
from clineval.questions.readers.analysis_case_level import build_strict_majority as most_readers  # noqa
