# MOVED
from clineval.writers.diff_settings import read_full_options as full_options  # noqa
