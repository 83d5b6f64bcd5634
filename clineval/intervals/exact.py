# MOVED
from clineval.intervals.analytic import clopper_pearson_limits as exact_limits, adjust_holm as holm, no_information_p_value as p_above_rate  # noqa
