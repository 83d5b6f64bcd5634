# MOVED
from clineval.api.case_lists import list_locked_answers as locked_answers  # noqa
