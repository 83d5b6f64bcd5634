# MOVED
from clineval.measures.agreement import can_use_large_sample_kappa as has_plenty, large_sample_kappa  # noqa
