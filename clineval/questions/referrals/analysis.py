"""Where doctors chose which cases got a diagnosis: the model against them (Lakkaraju et al. 2017).

Of the cases that the most lenient doctor referred, the model keeps those that it ranks highest, until the
share referred is that of another doctor. Every kept case has a diagnosis, so nothing is imputed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clineval.core.cases import NO_TRUTH, Cases, Flags, Floats, Rater
from clineval.core.labels import fold_text
from clineval.engine.cohorts import CohortCases, doctors_of
from clineval.engine.context import Context, Output
from clineval.engine.estimates import direction_of
from clineval.engine.raters import each_run
from clineval.inputs.study import Study
from clineval.intervals.bootstrap import Tail
from clineval.intervals.resampler import Resampler
from clineval.measures.catalogue import find_measure
from clineval.questions.referrals.results import ReferralFinding
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.estimates import Estimate, Key
from clineval.results.findings import Finding
from clineval.results.keys import DOCTORS, Group
from clineval.results.methods import Method

# A doctor is compared from so many patients on; in a small study from fewer, but never from under the second.
ENOUGH_PATIENTS, FEWEST_PATIENTS = 30, 5
SIGNIFICANCE = 0.01
_NOT_SOUGHT = {"benign", "normal", "negative", "healthy", "control"}
_NOT_SOUGHT_OF_TWO = {"0", "false", "no", "neg"}

Limits = tuple[Floats, Floats]  # rows by replicates, with an unseen patient who lowers and who raises


def _sought(study: Study, cases: Cases) -> dict[str, Flags]:
    """The classes behind each label: those of `referred_for` as one, or else each that is a disease."""
    if study.referred_for is not None:
        return {"": study.referred_for}
    unsought = _NOT_SOUGHT | (_NOT_SOUGHT_OF_TWO if len(cases.classes) == 2 else set())
    names = [name for name in cases.select_classes(cases.class_sizes > 0) if fold_text(name) not in unsought]
    return {name: np.array(cases.classes) == name for name in names}


def _has_result(run: Rater) -> Flags:
    return run.calls >= 0 if run.probabilities is None else run.probabilities.present


def _scores(run: Rater, classes: Flags) -> Floats:
    """A case without a result comes last. Calls alone rank the called cases above the rest."""
    if (held := run.probabilities) is None:
        return np.where(run.calls >= 0, classes[run.calls], -np.inf)
    own = held.values[:, classes & held.outputs]
    if own.shape[1] == 1:
        own = held.ranking_scores[:, classes & held.outputs]
    scores = own.max(axis=1, initial=-np.inf) if held.are_scores else own.sum(axis=1)
    return np.where(held.present, scores, -np.inf)


def _among_highest(scores: Floats, counted: Flags, weights: Floats, budgets: Floats) -> Floats:
    """The weight of the counted cases among the highest scores, up to each budget. Ties are drawn by lot."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.append(scores[order][1:] != scores[order][:-1], True))
    taken, found = (
        np.vstack([np.zeros(weights.shape[1]), np.cumsum(each[order], axis=0)[ends]])
        for each in (weights, weights * counted[:, None])
    )
    # The replicates lie end to end, so that one interpolation serves them all.
    offsets = np.arange(weights.shape[1]) * (taken[-1].max() + 1)
    return np.interp(np.minimum(budgets, taken[-1]) + offsets, (taken + offsets).T.ravel(), found.T.ravel())


def _rate(count: Floats, total: Floats, unseen: Floats) -> Limits:
    return count / (total + unseen), (count + unseen) / (total + unseen)


@dataclass(frozen=True, eq=False)
class _Contraction:
    cases: Cases
    doctors: Mapping[Group, Flags]  # the most lenient first
    others: Group  # the rest together
    models: Sequence[Rater]
    sought: Mapping[str, Flags]

    @property
    def referred(self) -> Flags:
        return self.cases.truth != NO_TRUTH

    def _is(self, classes: Flags) -> Flags:
        return (self.cases.truth >= 0) & classes[np.maximum(self.cases.truth, 0)]

    def _of_model(
        self, model: Rater, classes: Flags, weights: Floats, shares: Floats
    ) -> tuple[Floats, Floats]:
        """Among the lenient doctor's cases, at each of these shares referred: those found, and the bound."""
        own = next(iter(self.doctors.values()))
        sent, budgets = own & self.referred, shares * weights[own].sum(axis=0)
        found, unknown = [], []
        for run in each_run(model):
            scores = _scores(run, classes)
            found.append(_among_highest(scores[sent], self._is(classes)[sent], weights[sent], budgets))
            # A case with neither a diagnosis nor a score might have stood first.
            scores = np.where(~self.referred & ~_has_result(run), np.inf, scores)
            unknown.append(_among_highest(scores[own], ~self.referred[own], weights[own], budgets))
        return np.mean(found, axis=0), np.mean(unknown, axis=0)

    def limits(self, weights: Floats, unseen: Floats) -> Iterator[tuple[Key, Limits]]:
        """Each has a row for each doctor, and a last one for all but the first together."""
        of_doctors = np.array(list(self.doctors.values()), dtype=float)
        seen = of_doctors @ weights

        def with_total(counts: Floats) -> Floats:
            return np.vstack([counts, counts[1:].sum(axis=0)])

        def with_mean(counts: Floats) -> Floats:
            return np.vstack([counts, np.average(counts[1:], axis=0, weights=seen[1:])])

        sent = (of_doctors * self.referred) @ weights
        yield Key("referral_rate", DOCTORS), _rate(with_total(sent), with_total(seen), unseen)
        for label, classes in self.sought.items():
            found = with_total((of_doctors * self._is(classes)) @ weights)
            yield Key("cases_found", DOCTORS, label), _rate(found, with_total(seen), unseen)
            for model in self.models:
                kept, unknown = map(with_mean, self._of_model(model, classes, weights, sent / seen))
                ours, theirs = _rate(kept, seen[0], unseen), _rate(found, with_total(seen), unseen)
                yield Key("cases_found", model.name, label), ours
                yield Key("contraction_bound", model.name, label), _rate(unknown, seen[0], unseen)
                difference = ours[0] - theirs[1], ours[1] - theirs[0]
                yield Key("cases_found", model.name, label, versus=DOCTORS), difference

    def rows(self, resampler: Resampler) -> Iterator[Estimate]:
        scheme, ones = resampler.scheme, np.ones((len(self.cases), 1))
        values = {key: low[:, 0] for key, (low, _) in self.limits(ones, np.zeros((1, 1)))}
        tails = {key: [Tail((1 - scheme.level) / 2, scheme.replicates) for _ in range(2)] for key in values}
        for weights, gamma in resampler.draw_bootstrap():
            unseen = gamma((1.0,), 0) * len(self.cases) / self.cases.n_patients
            for key, (low, high) in self.limits(weights, unseen):
                tails[key][0].add(low)
                tails[key][1].add(high, sign=-1)
        sizes = [int(rows.sum()) for rows in self.doctors.values()]
        groups = dict(zip([*self.doctors, self.others], [*sizes, sum(sizes[1:])], strict=True))
        for key, estimates in values.items():
            lows, highs = tails[key][0].quantile(), -tails[key][1].quantile()
            for place, (group, size) in enumerate(groups.items()):
                if place or key.rater == DOCTORS:  # the lenient doctor cannot be set against themselves
                    value, least, most = (float(each[place]) for each in (estimates, lows, highs))
                    yield self._row(
                        key._replace(group=group, view="contraction"), value, least, most, sizes[0], size
                    )

    def _row(self, key: Key, value: float, low: float, high: float, lenient: int, own: int) -> Estimate:
        cases = own if key.rater == DOCTORS else lenient + own if key.versus else lenient
        runs = max((len(each.runs) for each in self.models if each.name == key.rater), default=0)
        return Estimate(
            key,
            find_measure(key.metric, "class" if key.label else "overall").metric,
            *(value, min(low, value), max(high, value)),
            numerator=np.nan if key.versus else round(value * cases, 6),
            denominator=float(cases),
            cases=cases,
            methods=(Method.REPAIRED,),
            caveats=(caveat(CaveatKind.MEAN_OF_RUNS, runs),) if runs else (),
            is_difference=bool(key.versus),
            direction=direction_of(low, high) if key.versus else "",
        )


def _compared(cohort: CohortCases) -> tuple[dict[Group, Flags], int]:
    """The doctors who saw enough patients, the most lenient first; and how many are enough."""
    cases, sizes = cohort.entered, cohort.finished.doctors
    most = max((each.patients for each in sizes.values()), default=0)
    least = max(FEWEST_PATIENTS, min(ENOUGH_PATIENTS, most // 2))
    doctors = {Group(cohort.group.cohort, level): rows for level, rows in doctors_of(cases).items()}
    enough = [group for group in doctors if sizes[group].patients >= least]
    by_share = sorted(enough, key=lambda group: -np.mean(cases.truth[doctors[group]] != NO_TRUTH))
    return {group: doctors[group] for group in by_share}, least


def _p_of_like_cases(each: _Contraction) -> float:
    """If cases reach doctors at random, the model scores their patients alike. Adjusted for the classes."""
    from scipy.stats import kruskal  # here: it is slow to import

    patient, p_values = each.cases.patient, []
    firsts = [
        np.flatnonzero(rows)[np.unique(patient[rows], return_index=True)[1]] for rows in each.doctors.values()
    ]
    for classes in each.sought.values():
        scores = np.nan_to_num(_scores(each.models[0], classes))
        if len(np.unique(scores[np.concatenate(firsts)])) > 1:
            p_values.append(kruskal(*(scores[rows] for rows in firsts)).pvalue)
    return min(1.0, min(p_values, default=1.0) * max(len(p_values), 1))


def against_the_doctors(context: Context) -> Iterator[Output]:
    for cohort in context.scored if context.study.cases.doctor is not None else ():
        cases, (doctors, least) = cohort.entered, _compared(cohort)
        models = list(map(cases.get_rater, cohort.featured))
        if (
            len(doctors) < 2
            or not models
            or not (cases.truth[next(iter(doctors.values()))] != NO_TRUTH).any()
        ):
            yield Finding(ReferralFinding.NO_DOCTORS_TO_COMPARE, cohort.group, numbers={"least": least})
            continue
        contraction = _Contraction(cases, doctors, cohort.group, models, _sought(context.study, cases))
        scheme = replace(cohort.main.scheme, repaired=True, fixed_mix=False)
        yield from contraction.rows(Resampler(cases, scheme, by_class=False))
        if (p_value := _p_of_like_cases(contraction)) < SIGNIFICANCE:
            yield Finding(ReferralFinding.UNLIKE_DOCTORS, cohort.group, numbers={"p": p_value})
