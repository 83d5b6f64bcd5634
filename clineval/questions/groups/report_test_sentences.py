# MOVED
from clineval.questions.groups.report_findings import describe_clearest_gaps as clearest_gaps  # noqa
