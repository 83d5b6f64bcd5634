"""One model's thresholds, from its predictions on the tuning cohort. Its runs share them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clineval.core.cases import Cases, Flags, Floats, Rater
from clineval.engine.raters import probabilities_of
from clineval.questions.choices.analysis_aims import Aims
from clineval.questions.choices.analysis_applying import (
    NO_ANSWER,
    Level,
    answers,
    likeliest_family,
    over_expected,
)
from clineval.questions.choices.analysis_guarantees import accurate, excluding, keeping
from clineval.results.lock import ClassMetric, ModelChoices, Threshold

# Of one run: the cases that count, their scores, and whether each would be a success.
Trials = Callable[[Rater], tuple[Flags, Floats, Flags]]


def rounded(number: float) -> float:
    """As locked.toml holds it, so that the results are the same under the file."""
    return float(f"{number:.5g}")


@dataclass(frozen=True, eq=False)
class Tuner:
    cases: Cases
    runs: Sequence[Rater]
    level: float

    def _threshold(self, metric: Any, aim: float, trials: Trials) -> Threshold:
        parts = []
        for run in self.runs:
            counted, scores, successes = trials(run)
            rows = counted & run.given & ~np.isnan(scores)
            parts.append((scores[rows], successes[rows], self.cases.patient[rows]))
        scores, successes, patient = map(np.concatenate, zip(*parts, strict=True))
        if metric in ("accuracy", "ppv"):
            found = accurate(scores, successes, patient, aim, self.level)
        else:
            rule = excluding if metric == "specificity" else keeping
            found = rule(scores, patient, aim, self.level)
        return Threshold(metric, aim, found.patients, found.threshold, found.needed)

    def _cut_off(self, aim: float) -> Threshold:
        truth = self.cases.truth
        return self._threshold(
            "accuracy", aim, lambda run: (run.calls >= 0, run.top_scores, run.calls == truth)
        )

    def _for_family(self, aim: float, so_far: ModelChoices, families: Sequence[Level]) -> Threshold:
        """Among the cases that the finer levels left unanswered."""
        classes, level = self.cases.classes, families[len(so_far.family_cut_offs)]

        def trials(run: Rater) -> tuple[Flags, Floats, Flags]:
            left = (answers(run, so_far, families, classes).level == NO_ANSWER) & (run.calls >= 0)
            _, probability, members = likeliest_family(run, level, classes)
            return left, probability, members[np.arange(len(left)), self.cases.truth]

        return self._threshold("accuracy", aim, trials)

    def _for_class(self, name: str, metric: ClassMetric, aim: float) -> Threshold:
        place = self.cases.classes.index(name)
        own = self.cases.truth == place
        counted = {"sensitivity": own, "specificity": ~own, "ppv": own | ~own}[metric]
        return self._threshold(
            metric, aim, lambda run: (counted, probabilities_of(run).values[:, place], own)
        )

    def _with_differential(self, aim: float, choices: ModelChoices) -> ModelChoices:
        """The expected shares are the model's own, so the diagnoses serve the threshold alone."""
        classes, truth, every = self.cases.classes, self.cases.truth, np.arange(len(self.cases))
        values = np.vstack([probabilities_of(run).values for run in self.runs])
        # One case more, so that a class which the model all but never names is not listed for everybody.
        expected = np.nansum(values, axis=0) / max((~np.isnan(values[:, 0])).sum(), 1) + 1 / len(truth)
        shares = {name: rounded(expected[classes.index(name)]) for name in choices.classes}

        def trials(run: Rater) -> tuple[Flags, Floats, Flags]:
            scored = ~np.isnan(run.top_scores)
            return scored, over_expected(run, shares, classes)[every, truth], scored

        return replace(
            choices, differential=self._threshold("set_coverage", aim, trials), expected_shares=shares
        )

    def with_thresholds(self, choices: ModelChoices, aims: Aims, families: Sequence[Level]) -> ModelChoices:
        if aim := aims.overall.get("accuracy"):
            choices = replace(choices, cut_off=self._cut_off(aim))
            for _ in families if choices.output == "probabilities" else ():
                cut_offs = (*choices.family_cut_offs, self._for_family(aim, choices, families))
                choices = replace(choices, family_cut_offs=cut_offs)
        if aim := aims.overall.get("set_coverage"):
            choices = self._with_differential(aim, choices)
        by_class = {name: self._for_class(name, *each) for name, each in aims.by_class.items()}
        return replace(choices, class_thresholds=by_class)
