# MOVED
from clineval.inputs.names import is_for_training, is_plain_training_name as is_the_training_set, is_plain_test_name as is_the_test, list_test_cohorts as named_for_testing, list_development_cohorts as used_in_development  # noqa
