# MOVED
from clineval.questions.groups.analysis import cochran_mantel_haenszel  # noqa
