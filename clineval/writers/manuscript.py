# MOVED
from clineval.writers.word import start_rendering_manuscript as start_manuscript, write_manuscript  # noqa
