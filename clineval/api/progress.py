# MOVED
from clineval.engine.run import Progress  # noqa
