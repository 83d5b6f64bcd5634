# MOVED
from clineval.results.reading import ReadScales, TimeUnit  # noqa
