"""Cohen's weighted kappa, for ordered classes.

Only the grades that occur in a sample are used, so declaring a further grade at either end changes nothing.
"""

import numpy as np

from clineval.core.cases import Floats, Ints
from clineval.measures.counts import call_counts
from clineval.measures.measure import measure
from clineval.measures.overall_calls import ONE_CLASS
from clineval.measures.sample import Sample, Tally, kept, observed
from clineval.measures.tuning import WITH_LARGER_ERROR
from clineval.measures.unseen import LOWER, NEITHER, RAISE, Unseen, any_patient_size
from clineval.results.methods import FEW_WITH_ERRORS

LINEAR, QUADRATIC = 1, 2  # the power of the distance


@kept
def _grades_in_use(sample: Sample) -> slice:
    """Return the classes from the lowest grade to the highest that the reference or the rater used."""
    used = np.concatenate([sample.truth, sample.calls[sample.calls >= 0]])
    return slice(int(used.min()), int(used.max()) + 1)


@kept
def _distances(sample: Sample) -> Ints:
    """Return the distance between each two grades in use."""
    grades = np.arange(sample.n_classes)[_grades_in_use(sample)]
    return np.abs(grades[:, None] - grades)


@kept
def _no_call_distance(sample: Sample) -> int:
    """Return the range of the grades in use, or 1 if there is only one, so that no call is always wrong."""
    return max(int(_distances(sample).max()), 1)


@kept
def _errors(sample: Sample) -> Floats:
    """Return each case's error in grades."""
    distance = np.abs(sample.truth - sample.calls)
    return np.where(sample.calls < 0, _no_call_distance(sample), distance).astype(float)


class _Disagreement:
    """The sums behind one tally's kappa. Each has a column for each replicate."""

    def __init__(self, tally: Tally, power: int) -> None:
        sample, counts = tally.sample, call_counts(tally)
        true, called = counts.true[_grades_in_use(sample)], counts.called[_grades_in_use(sample)]
        no_call = counts.total - called.sum(axis=0)
        self.weights = _distances(sample).astype(float) ** power
        self.total = counts.total
        self.observed = sample.spread(_errors(sample) ** power) @ tally.weights
        # For each grade: its disagreement with all the calls, and that of all the references with it.
        self.with_calls = self.weights @ called + _no_call_distance(sample) ** power * no_call
        self.with_references = self.weights @ true
        self.all_pairs = (true * self.with_calls).sum(axis=0, keepdims=True)

    def kappa(self) -> Floats:
        return 1 - self.observed * self.total / self.all_pairs

    def kappa_with(self, patient: Floats | float, truth: Ints | int, call: Ints | int) -> Floats:
        """Return kappa with one more patient of this weight, reference grade and call."""
        error = self.weights[truth, call, None]
        new_pairs = patient * (self.with_calls[truth] + self.with_references[call] + patient * error)
        return 1 - (self.observed + patient * error) * (self.total + patient) / (self.all_pairs + new_pairs)


@kept
def _disagreements(tally: Tally) -> dict[int, _Disagreement]:
    """Return the tally's store of sums by power, which both limits share."""
    return {}


def _disagreement(tally: Tally, power: int) -> _Disagreement:
    store = _disagreements(tally)
    if power not in store:
        store[power] = _Disagreement(tally, power)
    return store[power]


def _largest_unseen_error(sample: Sample) -> float:
    """Return the largest error seen plus one grade, or plus two if too few errors were seen to judge by.

    Allowing any error would make the limits of a rater who only makes near misses several times too wide.
    """
    errors = _errors(sample)
    patients_with_errors = len(np.unique(sample.patient[errors > 0]))
    return errors.max() + (2 if patients_with_errors < FEW_WITH_ERRORS else 1)


@kept
def _unseen_grades(sample: Sample) -> dict[tuple[int, int], tuple[int, int]]:
    """Return, by power and side, the reference grade and the call with which a patient moves kappa most."""
    truth, call = np.nonzero(_distances(sample) <= _largest_unseen_error(sample))
    grades = {}
    for power in (LINEAR, QUADRATIC):
        kappas = _disagreement(observed(sample), power).kappa_with(1.0, truth, call)
        for side, place in ((LOWER, kappas.argmin()), (RAISE, kappas.argmax())):
            grades[power, side] = (int(truth[place]), int(call[place]))
    return grades


@kept
def _unseen_shape(sample: Sample) -> float:
    """Return the Gamma shape of the weight of the unseen patient who lowers kappa.

    It is greater where patients differ in their number of slides, since the largest weigh most.
    """
    slides = np.bincount(sample.patient)
    return min(WITH_LARGER_ERROR * float(np.mean(slides**2) / np.mean(slides) ** 2), 1.0)


def _kappa(tally: Tally, unseen: Unseen, power: int) -> Floats:
    """Return 1 − observed / chance disagreement, with the unseen patient if a limit is wanted."""
    disagreement = _disagreement(tally, power)
    if unseen.side == NEITHER:
        return disagreement.kappa()
    patient = unseen.patient
    if unseen.lowers:
        patient = unseen.gamma((_unseen_shape(tally.sample),), 0) * any_patient_size(tally.sample)
    return disagreement.kappa_with(patient, *_unseen_grades(tally.sample)[power, unseen.side])


_TRAITS = {
    "bounds": (-1, 1),
    "applies": lambda sample: sample.cases.ordered,
    "undefined": ONE_CLASS,
    "is_graded": True,
}
_NO_CALL = "no answer is off by the whole range of the grades that occur"


@measure(
    "weighted_kappa",
    "Weighted kappa (quadratic)",
    f"kappa in which a disagreement weighs the square of its distance in grades; {_NO_CALL}",
    **_TRAITS,
)
def weighted_kappa(tally: Tally, unseen: Unseen) -> Floats:
    return _kappa(tally, unseen, QUADRATIC)


@measure(
    "linear_weighted_kappa",
    "Weighted kappa (linear)",
    f"kappa in which a disagreement weighs its distance in grades; {_NO_CALL}",
    **_TRAITS,
)
def linear_weighted_kappa(tally: Tally, unseen: Unseen) -> Floats:
    return _kappa(tally, unseen, LINEAR)
