# MOVED
from clineval.questions.readers.report_findings import build_rows_on_cases_read as on_cases_read  # noqa
