# MOVED
from clineval.inputs.privacy import MIN_PATIENTS_FOR_LABEL as FEWEST_FOR_A_LABEL, Undeclared, collect_declared_labels as declared_labels, list_undeclared, split_publish  # noqa
