# MOVED
from clineval.api.case_lists import list_differing_cases as differing_cases  # noqa
