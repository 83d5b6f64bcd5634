# MOVED
from clineval.writers.folder import unwind_on_signal as stopping_tidily  # noqa
