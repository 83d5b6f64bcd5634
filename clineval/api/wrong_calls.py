# MOVED
from clineval.api.case_lists import list_wrong_calls as wrong_calls  # noqa
