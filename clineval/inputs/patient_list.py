# MOVED
from clineval.inputs.records import TUNING_PATIENTS  # noqa
