# MOVED
from clineval.inputs.independence import is_far_worse  # noqa
