"""Work out the power of a reader study, after Hillis, Obuchowski and Berbaum (Acad Radiol 2011;18:129).

A pilot gives the variance between readers and between patients. Neither SciPy nor statsmodels has this
model, so SciPy supplies only its distributions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy import stats
from scipy.special import nctdtr  # the distribution function of the noncentral t

from clineval.core.cases import Floats, Ints
from clineval.core.errors import InputError
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import CohortCases
from clineval.engine.run import run_analyses
from clineval.inputs.study import Study
from clineval.intervals.contrast import Contrast
from clineval.intervals.estimate import compute_panel_covariances
from clineval.measures.sample import Sample
from clineval.questions.readers.analysis import (
    RaterPair,
    build_panel_contrasts,
    choose_margin_metric,
    list_aided_pairs,
)
from clineval.results.keys import AVERAGE_AIDED
from clineval.results.metrics import Metric

DEFAULT_POWER = 0.8
MAX_PATIENTS = 20_000
CAUTION = 0.8  # the confidence with which the readers' spread is no larger than a cautious plan assumes
_MIN_PATIENTS = 30
_MIN_PILOT_READERS = 2
_PANEL_SIZES = (5, 6, 8, 10, 12, 15, 20, 30, 40)  # under 5, a report is about those readers only
_MAX_DEGREES_OF_FREEDOM = 1e6  # at which the t distribution is normal
_SEARCH_GROWTH = 1.5  # from the first to the last size in a batch of the search


@dataclass(frozen=True)
class PowerAim:
    """What the study must show: that the lower limit of a difference is above minus the margin."""

    margin: float
    difference: float  # as it is taken to be in truth
    power: float
    level: float

    def __post_init__(self) -> None:
        if not 0.5 <= self.power < 1:
            raise InputError(f"power must be from 0.5 to under 1, such as 0.8, got {self.power:g}.")
        if not -1 < self.difference < 1:
            raise InputError(f"difference must be between -1 and 1, such as 0.05, got {self.difference:g}.")
        if not self.difference + self.margin > 0:
            raise InputError(
                f"With a true difference of {self.difference:g} and a margin of {self.margin:g}, there is "
                "nothing true to show. Give a margin for non-inferiority, or a difference above 0."
            )


@dataclass(frozen=True)
class PilotDifference:
    """One comparison with a pilot's unaided readers, in which each reader has a difference."""

    rater: str  # a model, or the aided readers
    metric: Metric
    estimate: float
    readers: int
    patients: int
    cases: int
    share_read: float  # of the cases, by the average reader
    rarest_class: int  # its patients, where the measure averages over classes; otherwise 0
    spread: float  # the variance of the readers' differences
    variance: float  # of one reader's difference, from the sampling of patients
    covariance: float  # of two readers' differences, from the same

    @property
    def between_reader_variance(self) -> float:
        """The variance of the readers' true differences: their spread, less what their cases explain."""
        return max(self.spread - (self.variance - self.covariance), 0)

    def make_cautious(self) -> "PilotDifference":
        """Return the comparison with the readers' spread at its upper confidence limit, by `CAUTION`."""
        degrees_of_freedom = self.readers - 1
        quantile = float(stats.chi2.isf(CAUTION, degrees_of_freedom))
        return replace(self, spread=self.spread * degrees_of_freedom / quantile)


@dataclass(frozen=True)
class PanelSize:
    """A number of readers and a number of patients, with the power that they give one comparison."""

    pilot: PilotDifference
    readers: int
    is_cautious: bool
    patients: int | None  # None where no number is enough
    power: float  # with so many, or else with the most

    @property
    def cases_per_reader(self) -> int | None:
        """The cases that a reader reads in each condition; None where no number of patients is enough."""
        if self.patients is None:
            return None
        cases = self.patients * self.pilot.cases / self.pilot.patients * self.pilot.share_read
        return ceil(round(cases, 6))


@np.errstate(all="ignore")
def measure_pilot(study: Study, options: Options) -> tuple[list[PilotDifference], list[str]]:
    """Return a pilot's comparisons with its readers, and notes on them.

    They are in the primary measure, and in the first cohort with readers. A test cohort is preferred.
    """
    context = run_analyses((), study, options.model_copy(update={"metrics": ()}), lambda *_: None)
    cohorts = [cohort for cohort in context.scored_cohorts if cohort.summary.readers]
    if not cohorts:
        raise InputError(
            "A plan for power needs a pilot with a reference diagnosis and readers. Name them with the "
            "readers option.",
            option="readers",
        )
    cohort = next((cohort for cohort in cohorts if cohort.is_test), cohorts[0])
    differences = []
    for rater, pairs in _list_comparisons(cohort):
        contrasts = build_panel_contrasts(cohort.main, pairs, options.primary_metric)
        primary = choose_margin_metric((contrast.measure.metric for contrast in contrasts.values()), options)
        if primary:
            differences.append(_measure_difference(cohort.main, rater, contrasts[primary]))
    if not differences:
        raise InputError(
            f"The pilot has no difference from its readers in {options.primary_metric or 'any measure'}. A "
            "plan needs a model or aided reads, and a measure that both sides give, with higher as better.",
            option="primary_metric" if options.primary_metric else None,
        )
    notes = [note.with_advice for note in study.notes]
    if len(context.cohorts) > 1:
        notes.append(
            f'Cohorts are never pooled, so the pilot is "{cohort.group.name}". Choose another with where.'
        )
    if not options.primary_metric:
        notes.append("No primary measure was stated. To plan for another one, give primary_metric.")
    return differences, notes


def _list_comparisons(cohort: CohortCases) -> Iterator[tuple[str, Sequence[RaterPair]]]:
    """Yield the leading model and then the aided reads, each with its pairs against the unaided readers."""
    models = cohort.get_models(cohort.main)
    if models:
        yield models[0].name, [(models[0], reader) for reader in cohort.main.cases.select_raters("reader")]
    yield AVERAGE_AIDED, list_aided_pairs(cohort.main)


def _measure_difference(case_set: CaseSet, rater: str, contrast: Contrast) -> PilotDifference:
    is_defined = contrast.defined[:, 0]
    n_readers = int(is_defined.sum())
    if n_readers < _MIN_PILOT_READERS:
        raise InputError(
            f"A plan needs a pilot with {_MIN_PILOT_READERS} or more readers in each comparison, to see "
            f"how much readers differ. This one has {n_readers}."
        )
    covariances = compute_panel_covariances(contrast, case_set.resampler)
    variance = covariances.term_variances[is_defined, 0].mean()
    variance_of_mean = covariances.fixed_reader_variance[0]
    if not variance > 0:
        raise InputError("In this pilot the two sides never differ, so it tells nothing of the variance.")
    first_sample, _ = contrast.terms[0]
    rows = contrast.rows
    class_patients = Sample(first_sample.cases, first_sample.rater, rows).class_patients
    return PilotDifference(
        rater=rater,
        metric=contrast.measure.metric,
        estimate=float(contrast.estimate[0]),
        readers=n_readers,
        patients=len(np.unique(first_sample.cases.patient[rows])),
        cases=len(rows),
        share_read=float(np.mean([len(sample) for sample, _ in contrast.terms]) / len(rows)),
        rarest_class=int(class_patients[class_patients > 0].min()) if contrast.measure.rests_on_class else 0,
        spread=float(contrast.term_estimates[is_defined, 0].var(ddof=1)),
        variance=float(variance),
        covariance=max(float(n_readers * variance_of_mean - variance) / (n_readers - 1), 0),
    )


def size_panels(pilot: PilotDifference, aim: PowerAim, patients: int | None) -> list[PanelSize]:
    """Return, for each size of panel, the patients that it needs, or the power that it has with `patients`.

    Each comes twice: with the readers' spread as in the pilot, and then cautiously.
    """
    if patients is not None and patients < _MIN_PATIENTS:
        raise InputError(f"A plan for power needs {_MIN_PATIENTS} or more patients, got {patients}.")
    sizes = []
    for readers in sorted({*_PANEL_SIZES, max(pilot.readers, _PANEL_SIZES[0])}):
        for is_cautious in (False, True):
            assumed = pilot.make_cautious() if is_cautious else pilot
            n_patients = patients or _find_fewest_patients(assumed, aim, readers)
            power = compute_power(assumed, aim, readers, np.array([n_patients or MAX_PATIENTS])).item()
            sizes.append(PanelSize(pilot, readers, is_cautious, n_patients, power))
    return sizes


def compute_power(pilot: PilotDifference, aim: PowerAim, readers: int, patients: Ints) -> Floats:
    """Return the power with this many readers, for each number of patients."""
    size_ratio = pilot.patients / patients
    spread = pilot.between_reader_variance + size_ratio * (pilot.variance - pilot.covariance)
    variance = spread / readers + size_ratio * pilot.covariance
    with np.errstate(divide="ignore"):
        degrees_of_freedom = (readers - 1) * (readers * variance / spread) ** 2
    degrees_of_freedom = np.minimum(degrees_of_freedom, _MAX_DEGREES_OF_FREEDOM)
    noncentrality = (aim.difference + aim.margin) / np.sqrt(variance)
    critical_value = stats.t.ppf((1 + aim.level) / 2, degrees_of_freedom)
    chance_to_miss = nctdtr(degrees_of_freedom, noncentrality, critical_value)
    return 1 - np.nan_to_num(chance_to_miss)  # it is NaN so far into the tail that nothing is missed


def _find_fewest_patients(pilot: PilotDifference, aim: PowerAim, readers: int) -> int | None:
    """Return the fewest patients that give the wanted power, or None if no number does.

    Every size is tried, in batches. Power need not rise all the way, since more patients also mean fewer
    degrees of freedom.
    """
    start = _MIN_PATIENTS
    while start <= MAX_PATIENTS:
        stop = min(ceil(start * _SEARCH_GROWTH), MAX_PATIENTS + 1)
        is_enough = compute_power(pilot, aim, readers, np.arange(start, stop)) >= aim.power
        if is_enough.any():
            return start + int(is_enough.argmax())
        start = stop
    return None
