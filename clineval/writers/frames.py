# MOVED
from clineval.writers.cells import to_frame as as_frame  # noqa
