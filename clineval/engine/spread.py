"""How a measure varies between runs or folds."""

import numpy as np

from clineval.core.cases import Floats
from clineval.results.estimates import Spread


def spreads(values: Floats) -> list[Spread | None]:
    """For each column, over its values that are not NaN; None if those are fewer than two."""
    defined = ~np.isnan(values)
    count, lowest, highest = defined.sum(axis=0), np.fmin.reduce(values), np.fmax.reduce(values)
    mean = np.nansum(values, axis=0) / count
    sd = np.where(lowest == highest, 0, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (count - 1)))
    numbers = zip(*(each.tolist() for each in (mean, sd, lowest, highest)), strict=True)
    return [Spread(*each) if enough else None for each, enough in zip(numbers, count > 1, strict=True)]
