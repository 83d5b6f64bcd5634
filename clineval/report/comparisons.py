# MOVED
from clineval.report.descriptions import MARGIN_WORDS, describe_difference, describe_shared_cases, is_on_fewer_cases, add_margin_verdict as with_verdict  # noqa  # fmt: skip
