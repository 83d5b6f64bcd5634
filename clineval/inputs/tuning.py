# MOVED
from clineval.inputs.names import infer_tuning_cohort as beyond_doubt  # noqa
