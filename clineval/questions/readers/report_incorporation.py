# MOVED
from clineval.questions.readers.report_findings import describe_incorporation_bias as incorporation_bias, format_incorporation_caution as incorporation_caution  # noqa
