# MOVED
from clineval.inputs.coding.grouping import MISSING_LEVEL, RECORDED  # noqa
