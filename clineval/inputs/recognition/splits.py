# MOVED
from clineval.inputs.recognition.pooling import flag_development_rows as development_rows, flag_predicted_rows as predicted_rows, can_hold_cohorts as may_hold_cohorts, list_output_columns as output_columns  # noqa
