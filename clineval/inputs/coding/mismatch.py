# MOVED
from clineval.inputs.coding.label_checks import check_classes_match  # noqa
