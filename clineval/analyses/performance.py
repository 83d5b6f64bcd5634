"""How well does each rater do?"""

from collections.abc import Iterable, Iterator

import numpy as np

from clineval.analyses.estimates import Estimate
from clineval.analyses.rows import Request, alone
from clineval.analyses.setting import Setting, usable
from clineval.inputs.cases import Rater
from clineval.intervals.exact import p_above_rate
from clineval.labels import listed
from clineval.measures.catalogue import CATALOGUE, find
from clineval.measures.measure import Measure

AGAINST_TRUTH = tuple(each for each in CATALOGUE if each.needs not in ("agreement", "confidence"))
OF_CALLS = tuple(each for each in CATALOGUE if each.needs == "calls")
HUNDREDTHS = tuple(step / 100 for step in range(1, 100))
LOW_THRESHOLDS = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005)
CONFIDENCE_STEPS = tuple(step / 50 for step in range(50))


def decision_grid(setting: Setting) -> tuple[float, ...]:
    """Every hundredth, the user's own thresholds, and lower ones down to a tenth of the rarest prevalence."""
    rarest = setting.mix[setting.mix > 0].min()
    return tuple(
        sorted({*HUNDREDTHS, *setting.thresholds, *(low for low in LOW_THRESHOLDS if low >= rarest / 10)})
    )


def _measures_of(rater: Rater) -> Iterator[Measure]:
    """A call has the same workload at every threshold, so there only its net benefit is tabulated."""
    for measure in AGAINST_TRUTH:
        if measure.needs != "decisions" or rater.probabilities is not None or measure.name == "net_benefit":
            yield measure


def performance(
    setting: Setting, raters: Iterable[Rater], curves_for: Iterable[str] = ()
) -> Iterator[Request]:
    """Every measure of each rater. Those named in `curves_for` get the whole decision curve."""
    for rater in raters:
        for measure, sample in setting.samples_for(_measures_of(rater), rater):
            if measure.name == "net_benefit" and rater.name in curves_for and rater.probabilities is not None:
                sample = setting.sample(rater, "decisions", thresholds=decision_grid(setting)) or sample
            yield alone(measure, sample)


def abstention(setting: Setting, raters: Iterable[Rater]) -> Iterator[Request]:
    """For those who abstain: the results among their answers, and what other cut-offs would have given."""
    for rater in raters:
        answered = rater.calls >= 0
        if (answered == rater.given).all():
            continue
        for measure, sample in setting.samples_for(OF_CALLS, rater, answered):
            if measure.name != "answer_rate":
                yield alone(measure, sample, view="answered")
        if any(setting.wants(measure.name) for measure in OF_CALLS):
            for measure, sample in setting.samples_for([find("answer_rate", "overall")], rater):
                yield alone(measure, sample, view="answered", always=True)
        if graded := setting.sample(rater, "confidence", thresholds=CONFIDENCE_STEPS):
            yield from (alone(measure, graded) for measure in CATALOGUE if measure.needs == "confidence")


def beyond_target(setting: Setting) -> Iterator[Estimate]:
    """A rater whose own cases lack a class of the target mix has no result under it, and a row says why."""
    for rater in setting.cases.raters:
        for metric in ("accuracy", "brier"):
            rows = usable(rater, find(metric).needs)
            if rows.any() and (lacking := setting.lacking(rows)):
                note = f"no such case of {listed(lacking)}, which the target mix needs"
                yield Estimate(
                    setting.group, setting.view, rater.name, metric=metric, denominator=rows.sum(), note=note
                )


def with_test_against_guessing(setting: Setting, rows: list[Estimate]) -> list[Estimate]:
    """Each rater's accuracy gets the one-sided p against the no-information rate, as caret prints it."""
    raters = {rater.name: rater for rater in setting.cases.raters}

    def tested(row: Estimate) -> Estimate:
        if (
            row.metric != "accuracy"
            or row.versus
            or row.view != setting.view
            or row.rater not in raters
            or not row.defined
        ):
            return row
        sample = setting.sample(raters[row.rater])
        assert sample is not None
        weight = np.bincount(sample.truth, sample.case_weights)
        p_value = p_above_rate(sample, row.estimate, weight.max() / weight.sum())
        return row._replace(p_value=p_value).noting("p is one-sided, against the no-information rate")

    return [tested(row) for row in rows]
