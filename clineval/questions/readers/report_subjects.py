# MOVED
from clineval.questions.readers.report_findings import list_leading_models as leading_models, list_reader_cohorts as reader_cohorts  # noqa
