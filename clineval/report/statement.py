# MOVED
from clineval.report.findings import Priority, Statement, get_findings as found, mention_average_run as in_a_mean_run, add_consequences as followed_by, add_evidence as backed, describe_each_cohort as in_each  # noqa  # fmt: skip
