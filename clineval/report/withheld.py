# MOVED
from clineval.report.descriptions import describe_withheld_verdicts as withheld_verdicts, describe_withheld_cohorts as about_withheld_cohorts, describe_withheld_folds as withheld_folds, describe_withheld_subgroups as withheld_subgroups  # noqa  # fmt: skip
