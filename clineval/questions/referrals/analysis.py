"""Compare a model with the doctors who chose which cases got a diagnosis (Lakkaraju et al. 2017).

Of the cases that the most lenient doctor referred, the model keeps those that it ranks highest, until the
share referred is that of another doctor. Every kept case has a diagnosis, so nothing is imputed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from clineval.core.cases import NO_TRUTH, Cases, Flags, Floats, Rater
from clineval.core.labels import fold_text
from clineval.engine.cohorts import CohortCases, split_by_doctor
from clineval.engine.context import Context, Output
from clineval.engine.estimates import find_direction
from clineval.engine.raters import get_runs
from clineval.inputs.study import Study
from clineval.intervals.bootstrap import Tail
from clineval.intervals.resampler import Resampler
from clineval.measures.catalogue import find_measure
from clineval.questions.referrals.results import ReferralFinding
from clineval.results.doubts import Finding
from clineval.results.estimates import CaveatKind, Estimate, Key, make_caveat
from clineval.results.keys import DOCTORS, Group
from clineval.results.metrics import Method

# A doctor who saw _ENOUGH_PATIENTS is compared. A small study asks for fewer, down to _FEWEST_PATIENTS.
_ENOUGH_PATIENTS = 30
_FEWEST_PATIENTS = 5
_SIGNIFICANCE = 0.01
_HEALTHY_LABELS = {"benign", "normal", "negative", "healthy", "control"}
_BINARY_NEGATIVE_LABELS = {"0", "false", "no", "neg"}

# Replicates for the lower and the upper limit, each doctors by replicates. An unseen patient lowers the
# first and raises the second.
LimitReplicates = tuple[Floats, Floats]


def _find_sought_classes(study: Study, cases: Cases) -> dict[str, Flags]:
    """Return a mask of classes for each label: those of `referred_for` as one, or else each disease."""
    if study.referred_for is not None:
        return {"": study.referred_for}
    healthy = _HEALTHY_LABELS | _BINARY_NEGATIVE_LABELS if len(cases.classes) == 2 else _HEALTHY_LABELS
    labels = cases.select_classes(cases.class_sizes > 0)
    return {label: np.array(cases.classes) == label for label in labels if fold_text(label) not in healthy}


def _score_cases(run: Rater, is_sought: Flags) -> Floats:
    """Return the scores by which a run ranks the cases for these classes.

    A case without a result comes last. Calls alone rank the cases called as one of them above the rest.
    """
    probabilities = run.probabilities
    if probabilities is None:
        return np.where(run.calls >= 0, is_sought[run.calls], -np.inf)
    columns = is_sought & probabilities.outputs
    all_values = probabilities.ranking_scores if columns.sum() == 1 else probabilities.values
    values = all_values[:, columns]
    scores = values.max(axis=1, initial=-np.inf) if probabilities.are_scores else values.sum(axis=1)
    return np.where(probabilities.present, scores, -np.inf)


def _count_among_highest(scores: Floats, is_counted: Flags, weights: Floats, budgets: Floats) -> Floats:
    """Return the weight of the counted cases among the highest scores, up to each budget of total weight.

    `weights` is cases by replicates, and `budgets` and the result are doctors by replicates. Ties are drawn
    by lot, so their expected weight counts.
    """
    order = np.argsort(-scores, kind="stable")
    tie_ends = np.flatnonzero(np.append(scores[order][1:] != scores[order][:-1], True))
    n_replicates = weights.shape[1]

    def accumulate(values: Floats) -> Floats:
        return np.vstack([np.zeros(n_replicates), np.cumsum(values[order], axis=0)[tie_ends]])

    kept = accumulate(weights)
    counted = accumulate(weights * is_counted[:, None])
    # The replicates lie end to end, so that one interpolation serves them all.
    offsets = np.arange(n_replicates) * (kept[-1].max() + 1)
    return np.interp(np.minimum(budgets, kept[-1]) + offsets, (kept + offsets).T.ravel(), counted.T.ravel())


def _compute_rates(count: Floats, total: Floats, unseen: Floats) -> LimitReplicates:
    return count / (total + unseen), (count + unseen) / (total + unseen)


@dataclass(frozen=True, eq=False)
class _Contraction:
    """The comparison in one cohort. Its bootstrap is our own, since it reweights patients and not cases."""

    cases: Cases
    doctors: Mapping[Group, Flags]  # each doctor's cases, the most lenient first
    pooled_group: Group  # stands for all the other doctors together
    models: Sequence[Rater]
    sought_classes: Mapping[str, Flags]

    @property
    def is_referred(self) -> Flags:
        """The mask of the cases that got a diagnosis."""
        return self.cases.truth != NO_TRUTH

    @cached_property
    def sizes(self) -> dict[Group, int]:
        """The number of cases of each doctor, the most lenient first, and then of all the others together."""
        sizes = [int(seen.sum()) for seen in self.doctors.values()]
        return dict(zip([*self.doctors, self.pooled_group], [*sizes, sum(sizes[1:])], strict=True))

    def _mark_positives(self, is_sought: Flags) -> Flags:
        return (self.cases.truth >= 0) & is_sought[np.maximum(self.cases.truth, 0)]

    def _contract(
        self, model: Rater, is_sought: Flags, weights: Floats, shares: Floats
    ) -> tuple[Floats, Floats]:
        """Let the model refer each of these shares of the most lenient doctor's cases.

        Return, as means over runs, the positives that it finds among that doctor's referrals, and the bound:
        the cases that it would refer and that doctor did not.
        """
        seen = next(iter(self.doctors.values()))
        referred = seen & self.is_referred
        is_positive = self._mark_positives(is_sought)[referred]
        budgets = shares * weights[seen].sum(axis=0)
        positives, bounds = [], []
        for run in get_runs(model):
            scores = _score_cases(run, is_sought)
            positives.append(_count_among_highest(scores[referred], is_positive, weights[referred], budgets))
            # A case with neither a diagnosis nor a score might have stood first.
            has_result = run.calls >= 0 if run.probabilities is None else run.probabilities.present
            scores = np.where(~self.is_referred & ~has_result, np.inf, scores)
            bounds.append(_count_among_highest(scores[seen], ~self.is_referred[seen], weights[seen], budgets))
        return np.mean(positives, axis=0), np.mean(bounds, axis=0)

    def _compute_replicates(self, weights: Floats, unseen: Floats) -> Iterator[tuple[Key, LimitReplicates]]:
        """Yield each result with a row for each doctor, and a last one for all but the first together."""
        doctor_cases = np.array(list(self.doctors.values()), dtype=float)
        seen = doctor_cases @ weights

        def append_total(counts: Floats) -> Floats:
            return np.vstack([counts, counts[1:].sum(axis=0)])

        def append_mean(counts: Floats) -> Floats:
            return np.vstack([counts, np.average(counts[1:], axis=0, weights=seen[1:])])

        referred = (doctor_cases * self.is_referred) @ weights
        totals = append_total(seen)
        yield Key("referral_rate", DOCTORS), _compute_rates(append_total(referred), totals, unseen)
        for label, is_sought in self.sought_classes.items():
            positives = append_total((doctor_cases * self._mark_positives(is_sought)) @ weights)
            doctors_low, doctors_high = _compute_rates(positives, totals, unseen)
            yield Key("cases_found", DOCTORS, label), (doctors_low, doctors_high)
            for model in self.models:
                positives, bound = self._contract(model, is_sought, weights, referred / seen)
                low, high = _compute_rates(append_mean(positives), seen[0], unseen)
                bound_rates = _compute_rates(append_mean(bound), seen[0], unseen)
                yield Key("cases_found", model.name, label), (low, high)
                yield Key("contraction_bound", model.name, label), bound_rates
                difference = low - doctors_high, high - doctors_low
                yield Key("cases_found", model.name, label, versus=DOCTORS), difference

    def estimate(self, resampler: Resampler) -> Iterator[Estimate]:
        """Yield the results of the doctors and of the models, and their differences, with intervals."""
        observed = self._compute_replicates(np.ones((len(self.cases), 1)), unseen=np.zeros((1, 1)))
        estimates = {key: values[:, 0] for key, (values, _) in observed}
        new_tail = partial(Tail, (1 - resampler.scheme.level) / 2, resampler.scheme.replicates)
        lower_tails = {key: new_tail() for key in estimates}
        upper_tails = {key: new_tail() for key in estimates}
        for weights, draw_gamma in resampler.draw_bootstrap():
            unseen = draw_gamma((1.0,), 0) * len(self.cases) / self.cases.n_patients
            for key, (low, high) in self._compute_replicates(weights, unseen):
                lower_tails[key].add(low)
                upper_tails[key].add(high, sign=-1)

        for key, values in estimates.items():
            lows, highs = lower_tails[key].quantile(), -upper_tails[key].quantile()
            for index, group in enumerate(self.sizes):
                # The model chooses among the most lenient doctor's referrals, so that doctor is no rival.
                if index > 0 or key.rater == DOCTORS:
                    row_key = key._replace(group=group, view="contraction")
                    yield self._build_row(row_key, values.item(index), lows.item(index), highs.item(index))

    def _build_row(self, key: Key, value: float, low: float, high: float) -> Estimate:
        lenient_size = next(iter(self.sizes.values()))
        if key.rater == DOCTORS:
            n_cases = self.sizes[key.group]
        else:
            n_cases = lenient_size + self.sizes[key.group] if key.versus else lenient_size
        n_runs = max((len(model.runs) for model in self.models if model.name == key.rater), default=0)
        return Estimate(
            key,
            find_measure(key.metric, "class" if key.label else "overall").metric,
            estimate=value,
            conf_low=min(low, value),
            conf_high=max(high, value),
            numerator=np.nan if key.versus else round(value * n_cases, 6),
            denominator=float(n_cases),
            cases=n_cases,
            methods=(Method.REPAIRED,),
            caveats=(make_caveat(CaveatKind.MEAN_OF_RUNS, n_runs),) if n_runs else (),
            is_difference=bool(key.versus),
            direction=find_direction(low, high) if key.versus else "",
        )

    def check_random_assignment(self) -> float:
        """Return the Kruskal–Wallis p value for the first model scoring all doctors' patients alike.

        It would if cases reached doctors at random. Each patient gives a doctor one case, and the p value
        has Bonferroni's adjustment for the classes.
        """
        from scipy.stats import kruskal  # slow to import

        first_cases = []
        for seen in self.doctors.values():
            _, first_of_patient = np.unique(self.cases.patient[seen], return_index=True)
            first_cases.append(np.flatnonzero(seen)[first_of_patient])
        p_values = []
        for is_sought in self.sought_classes.values():
            scores = np.nan_to_num(_score_cases(self.models[0], is_sought))
            if len(np.unique(scores[np.concatenate(first_cases)])) > 1:
                p_values.append(kruskal(*(scores[rows] for rows in first_cases)).pvalue)
        return min(1.0, min(p_values) * len(p_values)) if p_values else 1.0


def _select_doctors(cohort: CohortCases) -> tuple[dict[Group, Flags], int]:
    """Return the cases of each doctor with enough patients, the most lenient first; and how many suffice."""
    cases, sizes = cohort.entered, cohort.summary.doctors
    most_patients = max((size.patients for size in sizes.values()), default=0)
    min_patients = max(_FEWEST_PATIENTS, min(_ENOUGH_PATIENTS, most_patients // 2))
    seen = {Group(cohort.group.cohort, level): mask for level, mask in split_by_doctor(cases).items()}
    doctors = [doctor for doctor in seen if sizes[doctor].patients >= min_patients]
    doctors.sort(key=lambda doctor: -np.mean(cases.truth[seen[doctor]] != NO_TRUTH))
    return {doctor: seen[doctor] for doctor in doctors}, min_patients


def compare_with_doctors(context: Context) -> Iterator[Output]:
    """Yield each cohort's comparison of the models with the referring doctors, or why there is none."""
    if context.study.cases.doctor is None:
        return
    for cohort in context.scored_cohorts:
        cases = cohort.entered
        doctors, min_patients = _select_doctors(cohort)
        models = [cases.get_rater(name) for name in cohort.featured_models]
        has_referrals = any((cases.truth[seen] != NO_TRUTH).any() for seen in doctors.values())
        numbers = {"least": min_patients}
        if len(doctors) < 2 or not models:
            yield Finding(ReferralFinding.NO_DOCTORS_TO_COMPARE, cohort.group, numbers=numbers)
            continue
        if not has_referrals:
            yield Finding(ReferralFinding.NO_REFERRALS, cohort.group, numbers=numbers)
            continue
        sought_classes = _find_sought_classes(context.study, cases)
        contraction = _Contraction(cases, doctors, cohort.group, models, sought_classes)
        scheme = replace(cohort.main.scheme, repaired=True, fixed_mix=False)
        yield from contraction.estimate(Resampler(cases, scheme, by_class=False))
        if (p_value := contraction.check_random_assignment()) < _SIGNIFICANCE:
            yield Finding(ReferralFinding.UNLIKE_DOCTORS, cohort.group, numbers={"p": p_value})
