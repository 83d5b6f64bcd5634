# MOVED
from clineval.inputs.coding.readers import parse_confidences as confidences, parse_durations as durations  # noqa
