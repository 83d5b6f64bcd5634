# MOVED
from clineval.inputs.tables.cell_values import BLANK, Labels  # noqa
