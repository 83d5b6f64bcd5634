# MOVED
from clineval.api.pipeline import analyse_first_look as first_look  # noqa
