# MOVED
from clineval.inputs.names import APPARENT_RESAMPLES, BARCODES, TOOLS, Tool  # noqa
