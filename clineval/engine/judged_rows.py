# MOVED
from clineval.engine.targets import THRESHOLD_METRICS as AT_A_THRESHOLD  # noqa
from clineval.engine.targets import find_target_rows as rows_for, list_rows_both_ways as either_way  # noqa
