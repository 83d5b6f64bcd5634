"""Whether a column of numbers measures the patients, or numbers or dates them."""

import numpy as np

from clineval.inputs.cases import Floats, Ints
from clineval.inputs.names import suggests

_LARGE = 10_000  # Excel's dates, dates as digits and most record numbers are larger
_LONG = 1000  # for whole numbers
_YEARS = (1900, 2100)


def may_identify(name: str, numbers: Floats, patient: Ints) -> bool:
    """A quartile is often one patient's very number, so a large number must be named as an amount."""
    known = ~np.isnan(numbers)
    values, n_patients = np.abs(numbers[known]), len(np.unique(patient[known]))
    if not len(values):
        return False
    distinct, are_whole = len(np.unique(values)), bool((values % 1 == 0).all())
    is_personal = are_whole and distinct > 0.8 * n_patients
    if suggests(name, "date", "address", "patient", "identifier") or (
        suggests(name, "numbered") and is_personal
    ):
        return not suggests(name, "amount") or bool(np.median(values) >= _LARGE)
    if suggests(name, "amount") or (_YEARS[0] <= values.min() and values.max() <= _YEARS[1]):
        return False
    is_running = is_personal and distinct >= n_patients and np.ptp(values) < 2 * distinct
    is_long = (are_whole and values.min() >= _LONG) or (is_personal and np.median(values) >= _LONG)
    return bool(np.percentile(values, 75) >= _LARGE or is_running or is_long)
