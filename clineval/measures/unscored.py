# MOVED
from clineval.measures.cohorts import best_case_accuracy as accuracy_at_best  # noqa
