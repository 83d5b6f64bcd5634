# MOVED
from clineval.questions.groups.report import describe_stratified_test as describe  # noqa
