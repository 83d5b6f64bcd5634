# MOVED
from clineval.inputs.coding.grouping import MIXED_LEVEL, group_rows as group_by, code_units as number_units  # noqa
