# MOVED
from clineval.report.manuscript.text import write_abstract as for_abstract  # noqa
