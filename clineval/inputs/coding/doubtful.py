# MOVED
from clineval.inputs.coding.label_checks import check_labels  # noqa
