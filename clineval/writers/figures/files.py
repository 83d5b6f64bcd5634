# MOVED
from clineval.writers.figure_files import start_rendering, write_figures  # noqa
