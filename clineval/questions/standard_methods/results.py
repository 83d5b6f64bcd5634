"""The result type of the comparison with standard methods."""

from typing import NamedTuple

from clineval.results.estimates import Estimate

VIEW = "standard"  # of these rows in results.csv


class StandardResult(NamedTuple):
    """A headline result as `interval = "standard"` gives it. Its key is that of the default's row."""

    row: Estimate
